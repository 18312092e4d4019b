#include "watch/locality/hidden_inputs.h"

#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/trees/query_tree.h"
#include "rules/catalog/reach.h"
#include "watch/locality/object_versions.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// Whether a built-in function is STABLE only because of the time zone, or of how values are written as text.
bool DependsOnSettingsAlone(const FormData_pg_proc& function) {
    const std::string_view name = NameStr(function.proname);
    if (function.oid >= FirstNormalObjectId || function.pronargs == 0 || name.starts_with("pg_") ||
        (name == "age" && function.pronargs == 1)) {
        return false;
    }
    const std::span<const Oid> arguments(function.proargtypes.values, function.pronargs);
    constexpr std::string_view kPrefixes[] = {"anytextcat", "array_to_", "concat",  "format",
                                              "interval_",  "json",      "quote_",  "row_to_json",
                                              "textanycat", "to_char",   "to_json", "to_number"};
    return IsTime(function.prorettype) || std::ranges::any_of(arguments, IsTime) ||
           std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// For check_functions_in_node().
bool NoteFunction(Oid id, void* context) {
    auto& inputs = *static_cast<HiddenInputs*>(context);
    HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(id));
    if (tuple == nullptr) {
        return false;
    }
    const auto& function = *reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
    if (id == F_NOW || id == F_TRANSACTION_TIMESTAMP) {
        inputs.obstacle = "uses now() otherwise than in a comparison with a time, as in ts < now() - timeout";
    } else if (function.provolatile != PROVOLATILE_IMMUTABLE && !DependsOnSettingsAlone(function)) {
        inputs.obstacle = psprintf("calls %s(), which is not IMMUTABLE", NameStr(function.proname));
    }
    if (id >= FirstNormalObjectId) {
        // An aggregate is labelled immutable whatever it is made of.
        if (HeapTuple parts = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(id))) {
            NoteFunction(reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(parts))->aggtransfn, context);
            NoteFunction(reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(parts))->aggfinalfn, context);
        }
    }
    return false;
}

// A cast by way of text can be given 'now'.
void NoteCast(const CoerceViaIO* cast, HiddenInputs& inputs) {
    if (IsTime(cast->resulttype) && !contain_var_clause(As(cast->arg))) {
        inputs.obstacle = "casts a constant text to a time";
    }
}

void Search(const void* tree, HiddenInputs& inputs) {
    WalkDeep(tree, [&](Node* node, int) {
        const auto* entry = As<RangeTblEntry>(node);
        if (IsA(node, SQLValueFunction)) {
            inputs.obstacle = "reads the current time or user";
        } else if (IsA(node, RangeTblEntry) && entry->rtekind == RTE_RELATION &&
                   (entry->securityQuals != NIL || entry->tablesample != nullptr)) {
            inputs.obstacle =
                psprintf("reads \"%s\" under row security or TABLESAMPLE", get_rel_name(entry->relid));
        } else if (IsA(node, CoerceViaIO)) {
            NoteCast(As<CoerceViaIO>(node), inputs);
        } else if (MarkerOf(node) == Marker::kNone) {
            check_functions_in_node(node, NoteFunction, &inputs);
            Search(IsA(node, FuncExpr) ? DefaultArguments(As<FuncExpr>(node)) : NIL, inputs);
        }
        return true;
    });
}

}  // namespace

HiddenInputs FindHiddenInputs(const Query* query) {
    HiddenInputs inputs;
    Search(query, inputs);
    inputs.versions = VersionsBehind(query);
    return inputs;
}

}  // namespace acer
