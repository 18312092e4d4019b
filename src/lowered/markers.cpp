#include "lowered/markers.h"

#include <array>
#include <string_view>

#include "pg/trees/nodes.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

struct Signature {
    const char* name;
    int arguments;
};

constexpr size_t kMarkers = static_cast<size_t>(Marker::kNone);
constexpr std::array<Signature, kMarkers> kSignatures = {{
    {"_recognize", 3}, {"_partition_by", 1}, {"_order_by", 3},   {"_within", 1},       {"_define", 3},
    {"_position", 2},  {"_lineage", 1},      {"_as_set", 0},     {"_time_zone", 1},    {"_closed", 2},
    {"_output", 1},    {"_over", 3},         {"_classifier", 0}, {"_match_number", 0}, {"_row_number", 0},
    {"_pick", 5},      {"_navigate", 2},     {"_navigate", 3},   {"_pick", 2},
}};
constexpr std::array kAnchors = {"row", "column", "first", "last", "final first", "final last"};

bool oids_known = false;

Oid LookUp(const Signature& signature, Oid schema) {
    Oid found = InvalidOid;
    CatCList* functions = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(signature.name));
    for (int i = 0; i < functions->n_members; ++i) {
        const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&functions->members[i]->tuple));
        if (function->pronamespace == schema && function->pronargs == signature.arguments) {
            found = function->oid;
        }
    }
    ReleaseSysCacheList(functions);
    return found;
}

// All invalid in a database that lacks the extension, where the planner's hook runs too.
const std::array<Oid, kMarkers>& MarkerOids() {
    static std::array<Oid, kMarkers> oids;
    static bool listening = false;
    if (!listening) {
        CacheRegisterSyscacheCallback(
            PROCOID, [](Datum, int, uint32) { oids_known = false; }, 0);
        listening = true;
    }
    if (!oids_known) {
        const Oid schema = get_namespace_oid("acer", true);
        for (size_t i = 0; i < kMarkers; ++i) {
            oids[i] = LookUp(kSignatures[i], schema);
        }
        oids_known = true;
    }
    return oids;
}

Datum ReadConstant(const void* node, Oid type) {
    const auto* constant = As<Const>(node);
    if (!IsA(node, Const) || constant->consttype != type || constant->constisnull) {
        RaiseMalformed();
    }
    return constant->constvalue;
}

// A marker's arguments are read by position, so named and VARIADIC arguments must be refused.
bool HasPlainArguments(const FuncExpr* call) {
    for (const Node* argument : pg::Each(call->args)) {
        if (IsA(argument, NamedArgExpr)) {
            return false;
        }
    }
    return !call->funcvariadic;
}

Expr* MakeInteger(int64_t value) {
    return As<Expr>(
        makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(value), false, FLOAT8PASSBYVAL));
}

}  // namespace

Marker MarkerOf(const void* node) {
    if (node == nullptr || !(IsA(node, FuncExpr) || IsA(node, Aggref))) {
        return Marker::kNone;
    }
    const Oid function = IsA(node, Aggref) ? As<Aggref>(node)->aggfnoid : As<FuncExpr>(node)->funcid;
    const auto& oids = MarkerOids();
    const auto marker = static_cast<Marker>(std::ranges::find(oids, function) - oids.begin());
    if (marker != Marker::kNone && IsA(node, FuncExpr) && !HasPlainArguments(As<FuncExpr>(node))) {
        RaiseMalformed();
    }
    return marker == Marker::kShortPick ? Marker::kPick : marker;
}

FuncExpr* MakeMarker(Marker marker, Oid result_type, List* arguments) {
    return makeFuncExpr(MarkerOids()[static_cast<size_t>(marker)], result_type, arguments, InvalidOid,
                        InvalidOid, COERCE_EXPLICIT_CALL);
}

Expr* MakePick(const Pick& pick) {
    const bool is_short = pick.anchor == Pick::Anchor::kColumn && pick.skip == 0 && pick.shift == 0;
    Aggref* call = makeNode(Aggref);
    call->aggfnoid = MarkerOids()[static_cast<size_t>(is_short ? Marker::kShortPick : Marker::kPick)];
    call->aggtype = pg::TypeOf(pick.value);
    call->aggkind = AGGKIND_NORMAL;
    call->aggsplit = AGGSPLIT_SIMPLE;
    call->aggno = call->aggtransno = -1;
    call->location = exprLocation(As(pick.value));
    const auto add = [&](Expr* argument) {
        const auto number = static_cast<AttrNumber>(list_length(call->args) + 1);
        call->args = lappend(call->args, makeTargetEntry(argument, number, nullptr, false));
        call->aggargtypes = lappend_oid(call->aggargtypes, pg::TypeOf(argument));
    };
    add(pick.value);
    add(MakeText(pick.variable));
    if (!is_short) {
        add(MakeText(kAnchors[static_cast<size_t>(pick.anchor)]));
        add(MakeInteger(pick.skip));
        add(MakeInteger(pick.shift));
    }
    return As<Expr>(call);
}

Pick ReadPick(const void* node) {
    const auto* call = As<Aggref>(node);
    // ORDER BY can add arguments of its own.
    if (MarkerOf(node) != Marker::kPick || call->aggorder != NIL || call->aggdistinct != NIL ||
        call->aggfilter != nullptr) {
        RaiseMalformed();
    }
    auto argument = [&](int n) { return list_nth_node(TargetEntry, call->args, n)->expr; };
    if (list_length(call->args) == 2) {
        return {argument(0), ReadText(argument(1)), Pick::Anchor::kColumn};
    }
    const std::string_view name = ReadText(argument(2));
    const auto* anchor = std::ranges::find(kAnchors, name);
    const Pick pick{argument(0), ReadText(argument(1)), static_cast<Pick::Anchor>(anchor - kAnchors.begin()),
                    DatumGetInt64(ReadConstant(argument(3), INT8OID)),
                    DatumGetInt64(ReadConstant(argument(4), INT8OID))};
    if (anchor == kAnchors.end() || pick.skip < 0 || pick.skip > kMaxPickDistance ||
        pick.shift < -kMaxPickDistance || pick.shift > kMaxPickDistance) {
        RaiseMalformed();
    }
    return pick;
}

Expr* MakeOver(const Over& over) {
    List* arguments = list_make3(over.aggregate, MakeText(over.variable), makeBoolConst(over.final, false));
    return As<Expr>(MakeMarker(Marker::kOver, over.aggregate->aggtype, arguments));
}

Over ReadOver(const void* node) {
    const List* arguments = As<FuncExpr>(node)->args;
    if (!IsA(linitial(arguments), Aggref)) {
        RaiseMalformed();
    }
    return {linitial_node(Aggref, arguments), ReadText(lsecond(arguments)), ReadBool(lthird(arguments))};
}

Expr* MakeText(const char* text) {
    return As<Expr>(makeConst(TEXTOID, -1, InvalidOid, -1, CStringGetTextDatum(text), false, false));
}

const char* ReadText(const void* node) {
    return TextDatumGetCString(ReadConstant(node, TEXTOID));
}

bool ReadBool(const void* node) {
    return DatumGetBool(ReadConstant(node, BOOLOID));
}

Expr* MakeNames(List* names) {
    auto* texts = static_cast<Datum*>(palloc(sizeof(Datum) * list_length(names)));
    for (int i = 0; i < list_length(names); ++i) {
        texts[i] = CStringGetTextDatum(static_cast<char*>(list_nth(names, i)));
    }
    ArrayType* array = construct_array(texts, list_length(names), TEXTOID, -1, false, TYPALIGN_INT);
    return As<Expr>(makeConst(TEXTARRAYOID, -1, InvalidOid, -1, PointerGetDatum(array), false, false));
}

List* ReadNames(const void* node) {
    Datum* texts = nullptr;
    int count = 0;
    deconstruct_array(DatumGetArrayTypeP(ReadConstant(node, TEXTARRAYOID)), TEXTOID, -1, false, TYPALIGN_INT,
                      &texts, nullptr, &count);
    List* names = NIL;
    for (int i = 0; i < count; ++i) {
        names = lappend(names, TextDatumGetCString(texts[i]));
    }
    return names;
}

Expr* MakeParts(List* parts) {
    return pg::MakeArray(BOOLOID, parts);
}

List* ReadParts(const FuncExpr* recognize) {
    // An empty array has been folded to a constant.
    void* parts = lsecond(recognize->args);
    return IsA(parts, ArrayExpr) ? As<ArrayExpr>(parts)->elements : NIL;
}

List* PartitionPicksOf(const FuncExpr* recognize) {
    List* picks = NIL;
    for (const FuncExpr* part : pg::Each<FuncExpr>(ReadParts(recognize))) {
        picks = MarkerOf(part) == Marker::kPartitionBy ? lappend(picks, linitial(part->args)) : picks;
    }
    return picks;
}

void RaiseMalformed() {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("acer's internal functions cannot be called directly"),
            errhint("Write MATCH_RECOGNIZE, and run it with acer.query or acer.create_view."));
}

}  // namespace acer

ACER_FUNCTION(acer_marker) {
    acer::RaiseMalformed();
}
