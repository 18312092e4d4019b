#include "rules/storage/rule_policy.h"

#include "pg/trees/query_tree.h"
#include "pg/trees/stored_tree.h"
#include "query/frontend/result_shape.h"
#include "rules/storage/inert_policy.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "catalog/pg_collation.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

constexpr std::string_view kPrefix = "acer rule ";

Oid HolderFunction() {
    const std::array<Oid, 4> types = {TEXTOID, TEXTOID, BOOLOID, RECORDOID};
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("_holds_rule"),
                           PointerGetDatum(buildoidvector(types.data(), types.size())),
                           ObjectIdGetDatum(store::Schema()));
}

Const* TextConstant(const char* text) {
    return makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(text), false, false);
}

const char* TextOf(const void* node) {
    const auto* constant = As<Const>(node);
    return IsA(node, Const) && !constant->constisnull ? TextDatumGetCString(constant->constvalue) : nullptr;
}

// The produced table is the first range table entry of `entry`.
Node* MakeCheck(const Query* entry, const RuleBody& body) {
    SubLink* exists = makeNode(SubLink);
    exists->subLinkType = EXISTS_SUBLINK;
    exists->subselect = As(body.statement);
    exists->location = -1;
    List* columns = NIL;
    for (int i = 0; i < list_length(body.targets); ++i) {
        columns = lappend(columns, ColumnOf(entry, 1, list_nth_int(body.targets, i)));
    }
    List* arguments =
        list_make4(TextConstant(body.name), TextConstant(body.text), exists, MakeRecord(columns));
    FuncExpr* call = makeFuncExpr(HolderFunction(), BOOLOID, arguments, InvalidOid, DEFAULT_COLLATION_OID,
                                  COERCE_EXPLICIT_CALL);
    return As(make_andclause(list_make2(makeBoolConst(false, false), call)));
}

RuleBody ReadCheck(const Node* check) {
    const List* terms = check != nullptr && is_andclause(check) ? As<BoolExpr>(check)->args : NIL;
    if (list_length(terms) != 2 || !IsA(lsecond(terms), FuncExpr) ||
        As<FuncExpr>(lsecond(terms))->funcid != HolderFunction()) {
        return {};
    }
    const List* arguments = As<FuncExpr>(lsecond(terms))->args;
    const auto* exists = As<SubLink>(lthird(arguments));
    const auto* row = As<RowExpr>(lfourth(arguments));
    RuleBody body = {TextOf(linitial(arguments)), TextOf(lsecond(arguments))};
    if (body.name == nullptr || body.text == nullptr || !IsA(exists, SubLink) || !IsA(row, RowExpr)) {
        return {};
    }
    for (const Var* column : Each<Var>(row->args)) {
        if (!IsA(column, Var) || column->varattno <= 0) {
            return {};
        }
        body.targets = list_append_unique_int(body.targets, column->varattno);
    }
    body.statement = As<Query>(exists->subselect);
    const bool fits = list_length(body.targets) >= list_length(OutputsOf(body.statement));
    return fits && !ReadsOuterColumn(body.statement) ? body : RuleBody{};
}

// Calls `visit` for each rule policy of the table, or with InvalidOid of every table.
template <typename Visit>
void ScanRulePolicies(Oid table, Snapshot snapshot, const char* name, Visit visit) {
    using Key = CatalogScan::Key;
    CatalogScan scan(PolicyRelationId, PolicyPolrelidPolnameIndexId, snapshot,
                     OidIsValid(table) ? Key{Anum_pg_policy_polrelid, table} : Key(),
                     name != nullptr ? Key{Anum_pg_policy_polname, InvalidOid, name} : Key());
    while (HeapTuple tuple = scan.Next()) {
        const auto& policy = *reinterpret_cast<Form_pg_policy>(GETSTRUCT(tuple));
        if (std::string_view(NameStr(policy.polname)).starts_with(kPrefix)) {
            visit(scan.catalog(), tuple, policy);
        }
    }
}

}  // namespace

bool ReadsOuterColumn(const Query* query) {
    return ContainsDeep(query, [](Node* node, int level) {
        return IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level;
    });
}

// A name that must be cut ends in a hash, which keeps it apart from others that begin alike.
const char* PolicyNameOf(const char* rule) {
    const int length = static_cast<int>(strlen(rule));
    const int room = NAMEDATALEN - 1 - static_cast<int>(kPrefix.size());
    if (length <= room) {
        return psprintf("%s%s", kPrefix.data(), rule);
    }
    const char* suffix = psprintf(" %08x", hash_bytes(reinterpret_cast<const unsigned char*>(rule), length));
    const int kept = pg_mbcliplen(rule, length, room - static_cast<int>(strlen(suffix)));
    return psprintf("%s%.*s%s", kPrefix.data(), kept, rule, suffix);
}

List* RulePoliciesOn(Oid table, Snapshot snapshot, const char* name) {
    List* policies = NIL;
    ScanRulePolicies(
        table, snapshot, name, [&](Relation catalog, HeapTuple tuple, const FormData_pg_policy& form) {
            bool is_null = false;
            const Datum check =
                heap_getattr(tuple, Anum_pg_policy_polwithcheck, RelationGetDescr(catalog), &is_null);
            const RuleBody body = ReadCheck(is_null ? nullptr : pg::ReadStoredTree(tuple, check));
            policies = lappend(policies, pg::New(RulePolicy{form.oid, pstrdup(NameStr(form.polname)),
                                                            VersionOfRow(tuple), body}));
        });
    return policies;
}

List* TablesWithRulePolicies(Snapshot snapshot, const char* name) {
    List* tables = NIL;
    ScanRulePolicies(InvalidOid, snapshot, name, [&](Relation, HeapTuple, const FormData_pg_policy& form) {
        tables = lappend_oid(tables, form.polrelid);
    });
    return tables;
}

void CreateRulePolicy(Oid table, const RuleBody& body) {
    Query* entry = MakeSelect();
    AddToFrom(entry, TableEntry(table));
    CreateInertPolicy(table, PolicyNameOf(body.name), MakeCheck(entry, body));
}

}  // namespace acer
