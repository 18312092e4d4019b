#include "rules/rule_policy.h"

#include "pg/stored_tree.h"
#include "query/result_shape.h"
#include "rules/own_table.h"
#include "rules/query_tree.h"

extern "C" {
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "commands/policy.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

using pg::As;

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

// `entry` has the produced table as its first.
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

bool ReadsOuterColumn(const Query* statement) {
    return ContainsDeep(statement, [](Node* node, int level) {
        return IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level;
    });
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
    for (const Var* column : pg::Each<Var>(row->args)) {
        if (!IsA(column, Var) || column->varattno <= 0) {
            return {};
        }
        body.targets = list_append_unique_int(body.targets, column->varattno);
    }
    body.statement = As<Query>(exists->subselect);
    const bool fits = list_length(body.targets) >= list_length(ColumnsOf(body.statement));
    return fits && !ReadsOuterColumn(body.statement) ? body : RuleBody{};
}

// Calls `visit` with the catalog and each such policy of the table, or with InvalidOid of every table.
template <typename Visit>
void ScanRulePolicies(Oid table, Snapshot snapshot, const char* name, Visit visit) {
    Relation catalog = table_open(PolicyRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_policy_polrelid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(table));
    SysScanDesc scan = systable_beginscan(catalog, PolicyPolrelidPolnameIndexId, true, snapshot,
                                          OidIsValid(table) ? 1 : 0, &key);
    while (HeapTuple tuple = systable_getnext(scan)) {
        const auto& policy = *reinterpret_cast<Form_pg_policy>(GETSTRUCT(tuple));
        const std::string_view found = NameStr(policy.polname);
        if (name != nullptr ? found == name : found.starts_with(kPrefix)) {
            visit(catalog, tuple, policy);
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
}

}  // namespace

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

// Not by CreatePolicy(), which takes only text and locks out the table's readers.
void CreateRulePolicy(Oid table, const RuleBody& body) {
    NameData name;
    namestrcpy(&name, PolicyNameOf(body.name));
    if (OidIsValid(get_relation_policy_oid(table, NameStr(name), true))) {
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                errmsg("policy \"%s\" for table \"%s\" already exists", NameStr(name), get_rel_name(table)));
    }
    Query* entry = MakeSelect();
    AddToFrom(entry, TableEntry(table));
    Node* check = MakeCheck(entry, body);

    Relation catalog = table_open(PolicyRelationId, RowExclusiveLock);
    const ObjectAddress policy = {PolicyRelationId,
                                  GetNewOidWithIndex(catalog, PolicyOidIndexId, Anum_pg_policy_oid), 0};
    Datum everybody = ObjectIdGetDatum(ACL_ID_PUBLIC);
    std::array<Datum, Natts_pg_policy> values = {};
    std::array<bool, Natts_pg_policy> nulls = {};
    values[Anum_pg_policy_oid - 1] = ObjectIdGetDatum(policy.objectId);
    values[Anum_pg_policy_polname - 1] = NameGetDatum(&name);
    values[Anum_pg_policy_polrelid - 1] = ObjectIdGetDatum(table);
    values[Anum_pg_policy_polcmd - 1] = CharGetDatum(ACL_INSERT_CHR);
    values[Anum_pg_policy_polpermissive - 1] = BoolGetDatum(true);
    values[Anum_pg_policy_polroles - 1] =
        PointerGetDatum(construct_array(&everybody, 1, OIDOID, sizeof(Oid), true, TYPALIGN_INT));
    nulls[Anum_pg_policy_polqual - 1] = true;
    values[Anum_pg_policy_polwithcheck - 1] = CStringGetTextDatum(nodeToString(check));
    CatalogTupleInsert(catalog, heap_form_tuple(RelationGetDescr(catalog), values.data(), nulls.data()));
    table_close(catalog, RowExclusiveLock);

    const ObjectAddress owner = {RelationRelationId, table, 0};
    recordDependencyOn(&policy, &owner, DEPENDENCY_AUTO);
    recordDependencyOnExpr(&policy, check, entry->rtable, DEPENDENCY_NORMAL);
    InvokeObjectPostCreateHook(PolicyRelationId, policy.objectId, 0);
    CacheInvalidateRelcacheByRelid(table);
    CommandCounterIncrement();
}

void DropRulePolicy(Oid policy) {
    const ObjectAddress address = {PolicyRelationId, policy, 0};
    performDeletion(&address, DROP_RESTRICT, 0);
    CommandCounterIncrement();
}

}  // namespace acer
