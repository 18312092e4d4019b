// The inference functions that SQL calls.
#include <array>

#include "pg/runtime/arguments.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "query/frontend/statement.h"
#include "rules/infer/inference.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "tcop/tcopprot.h"
}

namespace acer {
namespace {

// A Boolean expression, as: SELECT 1::float8 WHERE expression
Query* AnalyseCondition(const char* expression, const char* name) {
    Query* query =
        AnalyseStatement(pg::Call([&] { return psprintf("SELECT %s", expression); }), Parameters()).query;
    if (list_length(query->targetList) != 1 || query->rtable != NIL || query->jointree->quals != nullptr ||
        IsGrouped(query) || query->hasWindowFuncs || query->hasTargetSRFs || query->limitCount != nullptr ||
        query->limitOffset != nullptr || query->sortClause != NIL || query->distinctClause != NIL) {
        throw Error(sqlstate::kSyntaxError, std::string(name) + " must be a single Boolean expression")
            .Hint("Read events in a subquery, as in EXISTS (SELECT 1 FROM flu).");
    }
    return pg::Call([&] {
        TargetEntry* target = OutputAt(query, 1);
        const auto* constant = As<Const>(target->expr);
        const bool is_null = IsA(constant, Const) && constant->constisnull;
        AddCondition(query, is_null ? makeBoolConst(false, false)
                                    : coerce_to_boolean(nullptr, As(target->expr), name));
        target->expr = As<Expr>(
            makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(1), false, FLOAT8PASSBYVAL));
        if (contain_volatile_functions(As(pg_rewrite_query(pg::Copy(query))))) {
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("%s cannot call a volatile function", name));
        }
        return query;
    });
}

}  // namespace

ACER_FUNCTION(acer_infer) {
    const Oid row_type = get_fn_expr_argtype(fcinfo->flinfo, 0);
    const Oid type = get_typ_typrelid(row_type);
    if (!OidIsValid(type)) {
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("type %s is not an event type", format_type_be(row_type)),
                errhint("Pass a null of the type of a table that rules produce, such as NULL::anthrax."));
    }
    InitMaterializedSRF(fcinfo, 0);
    Tuplestorestate* result = As<ReturnSetInfo>(fcinfo->resultinfo)->setResult;
    pg::Enter([&] {
        RuleRunner::CheckInferable(type);
        InferType(RuleSet::Load({type}), type, InferenceOptions::Read(fcinfo, 1),
                  [&](TupleTableSlot* row) { pg::Call([&] { tuplestore_puttupleslot(result, row); }); });
    });
    return 0;
}

ACER_FUNCTION(acer_probability) {
    const ConditionEstimate found = pg::Enter([&] {
        const InferenceOptions options = InferenceOptions::Read(fcinfo, 2);
        const Query* condition = AnalyseCondition(TextArgument(fcinfo, 0, "condition"), "condition");
        const Query* given =
            PG_ARGISNULL(1) ? nullptr : AnalyseCondition(TextArgument(fcinfo, 1, "given"), "given");
        return InferCondition(RuleSet::Load(), condition, given, options);
    });
    TupleDesc shape = nullptr;
    get_call_result_type(fcinfo, nullptr, &shape);
    const bool exact = found.samples == 0;
    std::array values = {Float8GetDatum(found.estimate.probability), Float8GetDatum(found.estimate.low),
                         Float8GetDatum(found.estimate.high), CStringGetTextDatum(exact ? "exact" : "sample"),
                         Int64GetDatum(found.samples)};
    std::array nulls = {false, false, false, false, exact};
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(shape), values.data(), nulls.data()));
}

ACER_FUNCTION(acer_network) {
    return PointerGetDatum(pg::Enter([&] {
        const Oid type = DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"));
        const bool dot = ChoiceArgument(fcinfo, 1, "format", {"dot", "bif"}) == 0;
        return NetworkOf(RuleSet::Load({type}), type, dot ? WriteDot : WriteBif);
    }));
}

}  // namespace acer
