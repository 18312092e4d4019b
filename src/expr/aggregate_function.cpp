#include "expr/aggregate_function.h"

#include <array>

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "parser/parse_agg.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

constexpr size_t kLargestSaved = 256;

void CheckExecute(Oid function, Oid role, ObjectType kind) {
    const AclResult result = pg::CheckFunctionAcl(function, role);
    if (result != ACLCHECK_OK) {
        aclcheck_error(result, kind, get_func_name(function));
    }
    InvokeFunctionExecuteHook(function);
}

NullableDatum Invoke(FunctionCallInfo call) {
    for (int i = 0; call->flinfo->fn_strict && i < call->nargs; ++i) {
        if (call->args[i].isnull) {
            return {0, true};
        }
    }
    call->isnull = false;
    const Datum value = FunctionCallInvoke(call);
    return {value, call->isnull};
}

}  // namespace

void AggregateFunction::Initialize(Aggref* call, EState* estate, ExprContext* row_context) {
    CheckExecute(call->aggfnoid, GetUserId(), OBJECT_AGGREGATE);
    node_ = makeNode(AggState);
    node_->ss.ps.state = estate;
    node_->curaggcontext = CreateExprContext(estate);
    node_->tmpcontext = row_context;
    node_->curpertrans = static_cast<AggStatePerTrans>(palloc0(sizeof(AggStatePerTransData)));
    node_->curpertrans->aggref = call;
    saved_memory_ = CurrentMemoryContext;

    std::array<Oid, FUNC_MAX_ARGS> types{};
    const int arguments = get_aggregate_argtypes(call, types.data());
    const Oid state_type = call->aggtranstype;
    const Oid owner = GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner, ObjectIdGetDatum(call->aggfnoid));
    direct_arguments_ = list_length(call->aggdirectargs);
    internal_ = state_type == INTERNALOID;
    get_typlenbyval(state_type, &length_, &by_value_);
    get_typlenbyval(call->aggtype, &result_length_, &result_by_value_);

    HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(call->aggfnoid));
    if (!HeapTupleIsValid(tuple)) {
        elog(ERROR, "cache lookup failed for aggregate %u", call->aggfnoid);
    }
    const auto* form = reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(tuple));
    finishing_spoils_ = form->aggfinalmodify != AGGMODIFY_READ_ONLY;
    Expr* expression = nullptr;
    build_aggregate_transfn_expr(types.data(), arguments, direct_arguments_, call->aggvariadic, state_type,
                                 call->inputcollid, form->aggtransfn, InvalidOid, &expression, nullptr);
    transition_ =
        Prepare(form->aggtransfn, expression, 1 + arguments - direct_arguments_, call->inputcollid, owner);
    if (OidIsValid(form->aggfinalfn)) {
        const int final_arguments = 1 + (form->aggfinalextra ? arguments : direct_arguments_);
        build_aggregate_finalfn_expr(types.data(), final_arguments, state_type, call->aggtype,
                                     call->inputcollid, form->aggfinalfn, &expression);
        final_ = Prepare(form->aggfinalfn, expression, final_arguments, call->inputcollid, owner);
    }
    if (internal_ && OidIsValid(form->aggserialfn) && OidIsValid(form->aggdeserialfn) &&
        OidIsValid(form->aggcombinefn)) {
        build_aggregate_transfn_expr(std::array<Oid, 2>{state_type, state_type}.data(), 1, 0, false,
                                     state_type, call->inputcollid, form->aggcombinefn, InvalidOid,
                                     &expression, nullptr);
        combine_ = Prepare(form->aggcombinefn, expression, 2, call->inputcollid, owner);
        build_aggregate_serialfn_expr(form->aggserialfn, &expression);
        serialize_ = Prepare(form->aggserialfn, expression, 1, InvalidOid, owner);
        build_aggregate_deserialfn_expr(form->aggdeserialfn, &expression);
        deserialize_ = Prepare(form->aggdeserialfn, expression, 2, InvalidOid, owner);
    }
    const Datum written =
        SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &initial_.value.isnull);
    if (!initial_.value.isnull) {
        Oid input = InvalidOid;
        Oid parameter = InvalidOid;
        getTypeInputInfo(state_type, &input, &parameter);
        initial_ = {{OidInputFunctionCall(input, TextDatumGetCString(written), parameter, -1), false}, true};
    }
    ReleaseSysCache(tuple);
}

FunctionCallInfo AggregateFunction::Prepare(Oid function, Expr* expression, int arguments, Oid collation,
                                            Oid owner) {
    CheckExecute(function, owner, OBJECT_FUNCTION);
    auto* info = static_cast<FmgrInfo*>(palloc(sizeof(FmgrInfo)));
    fmgr_info(function, info);
    fmgr_info_set_expr(As(expression), info);
    auto* call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(arguments)));
    InitFunctionCallInfoData(*call, info, static_cast<int16>(arguments), collation, As(node_), nullptr);
    return call;
}

void AggregateFunction::Advance(const NullableDatum* arguments) {
    const bool strict = transition_->flinfo->fn_strict;
    for (int i = 1; i < transition_->nargs; ++i) {
        if (strict && arguments[i - 1].isnull) {
            return;
        }
        transition_->args[i] = arguments[i - 1];
    }
    MemoryContext caller = MemoryContextSwitchTo(node_->tmpcontext->ecxt_per_tuple_memory);
    const NullableDatum old = transition_->args[0] = state_.value;
    NullableDatum next = strict && !state_.started ? transition_->args[1] : Invoke(transition_);
    if (!by_value_ && (next.isnull || next.value != old.value)) {
        MemoryContextSwitchTo(state_memory());
        const bool expanded = DatumIsReadWriteExpandedObject(next.value, next.isnull, length_);
        if (!next.isnull &&
            !(expanded && MemoryContextGetParent(DatumGetEOHP(next.value)->eoh_context) == state_memory())) {
            next.value = datumCopy(next.value, false, length_);
        }
        if (DatumIsReadWriteExpandedObject(old.value, old.isnull, length_)) {
            DeleteExpandedObject(old.value);
        } else if (!old.isnull) {
            pfree(DatumGetPointer(old.value));
        }
    }
    state_ = {next, true};
    MemoryContextSwitchTo(caller);
}

NullableDatum AggregateFunction::Finish(const NullableDatum* direct_arguments) {
    NullableDatum result = state_.value;
    result.value = MakeExpandedObjectReadOnly(result.value, result.isnull, length_);
    if (final_ != nullptr) {
        final_->args[0] = result;
        for (int i = 1; i < final_->nargs; ++i) {
            final_->args[i] = i <= direct_arguments_ ? direct_arguments[i - 1] : NullableDatum{0, true};
        }
        result = Invoke(final_);
    }
    // The result may point into the state, which the next row of the same output changes.
    if (!result.isnull) {
        result.value = datumCopy(result.value, result_by_value_, result_length_);
    }
    return result;
}

std::optional<AggregateFunction::Saved> AggregateFunction::Save() {
    if (is_word() || state_.value.isnull) {
        return state_;
    }
    if (!can_save() || too_large_) {
        return std::nullopt;
    }
    Saved saved = state_;
    MemoryContext caller = MemoryContextSwitchTo(node_->tmpcontext->ecxt_per_tuple_memory);
    if (internal_) {
        serialize_->args[0] = state_.value;
        saved.value = Invoke(serialize_);
    }
    too_large_ = saved.value.isnull ||
                 (saved_length() == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(saved.value.value))) ||
                 datumGetSize(saved.value.value, false, saved_length()) > kLargestSaved;
    MemoryContextSwitchTo(saved_memory_);
    saved.value.value = too_large_ ? 0 : datumCopy(saved.value.value, false, saved_length());
    MemoryContextSwitchTo(caller);
    return too_large_ ? std::nullopt : std::optional(saved);
}

void AggregateFunction::Restore(const Saved& saved) {
    // This also ends the sort of an ordered-set aggregate.
    ReScanExprContext(node_->curaggcontext);
    too_large_ = false;
    state_ = saved;
    if (is_word() || saved.value.isnull) {
        return;
    }
    MemoryContext caller = MemoryContextSwitchTo(state_memory());
    if (internal_) {
        // A deserialized state may only be passed to the combine function, so combine it with an empty state.
        deserialize_->args[0] = saved.value;
        combine_->args[0] = {0, true};
        combine_->args[1] = Invoke(deserialize_);
        state_.value = Invoke(combine_);
    } else {
        state_.value.value = datumCopy(saved.value.value, false, length_);
    }
    MemoryContextSwitchTo(caller);
}

void AggregateFunction::Free(const Saved& saved) const {
    if (!is_word() && !saved.value.isnull) {
        pfree(DatumGetPointer(saved.value.value));
    }
}

bool AggregateFunction::Describe(Vector<uint64_t>& words) {
    const std::optional<Saved> saved = Save();
    if (!saved) {
        return false;
    }
    const NullableDatum value = saved->value;
    const size_t bytes = value.isnull ? 0
                         : is_word()  ? sizeof(Datum)
                                      : datumGetSize(value.value, false, saved_length());
    words.push_back(2 * bytes + (saved->started ? 1 : 0));
    const size_t first = words.size();
    words.resize(first + (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t));
    if (bytes > 0) {
        memcpy(&words[first],
               is_word() ? static_cast<const void*>(&value.value) : DatumGetPointer(value.value), bytes);
    }
    Free(*saved);
    return true;
}

}  // namespace acer
