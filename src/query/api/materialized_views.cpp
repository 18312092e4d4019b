// The event triggers that refuse a materialized view which a restore could not fill, and a change beneath one
// that would make it so.
//
// A restore refreshes it with an empty search_path, and only knows of the dependencies that the catalogs
// record. The text that is given to acer.query and its like is analysed anew then, and has none.
#include <array>

#include "pg/runtime/arguments.h"
#include "pg/trees/deep_walk.h"
#include "query/frontend/text_calls.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "parser/parse_func.h"
#include "rewrite/rewriteSupport.h"
#include "utils/array.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// In a form that lists can compare.
List* ObjectOf(Oid catalog, Oid object) {
    return list_make2_oid(catalog, object);
}

// Whether the node names a function or a type that goes with the session.
bool UsesTemporaryObject(Node* node) {
    const auto is_temporary = [](Oid function, void*) {
        return isAnyTempNamespace(get_func_namespace(function));
    };
    if (check_functions_in_node(node, is_temporary, nullptr)) {
        return true;
    }
    if (!IsA(node, Const) && !IsA(node, RowExpr) && !IsA(node, ArrayExpr) && !IsA(node, CoerceToDomain) &&
        !IsA(node, CoerceViaIO)) {
        return false;
    }
    const auto* constant = As<Const>(node);
    if (IsA(node, Const) && constant->consttype == REGCLASSOID && !constant->constisnull) {
        return isAnyTempNamespace(get_rel_namespace(DatumGetObjectId(constant->constvalue)));
    }
    HeapTuple type = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(exprType(node)));
    return isAnyTempNamespace(As<FormData_pg_type>(GETSTRUCT(type))->typnamespace);
}

// The search_path in the function's SET clause, or null.
const char* OwnSearchPath(HeapTuple function) {
    constexpr std::string_view kPrefix = "search_path=";
    bool is_null = false;
    const Datum array = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_proconfig, &is_null);
    Datum* settings = nullptr;
    int count = 0;
    if (!is_null) {
        deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &settings, nullptr,
                          &count);
    }
    for (int i = 0; i < count; ++i) {
        const char* setting = TextDatumGetCString(settings[i]);
        if (std::string_view(setting).starts_with(kPrefix)) {
            return setting + kPrefix.size();
        }
    }
    return nullptr;
}

// The query of a view or a materialized view. This takes no lock, and so waits for no refresh.
Node* StoredQueryOf(Oid view) {
    HeapTuple rule =
        SearchSysCacheCopy2(RULERELNAME, ObjectIdGetDatum(view), CStringGetDatum(ViewSelectRuleName));
    bool is_null = rule == nullptr;
    const Datum tree = is_null ? 0 : SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &is_null);
    return is_null ? nullptr : As(stringToNode(TextDatumGetCString(tree)));
}

// Follows everything that a materialized view's query runs, and raises an error at a call whose text would
// not work during a restore.
class RestoreCheck {
public:
    // If something has `changed`, only the calls in and beneath it are checked, so that an older fault
    // elsewhere is in nobody's way.
    explicit RestoreCheck(const char* name, const List* changed = NIL) : name_(name), changed_(changed) {}

    void Run(const Node* query) {
        Look({.tree = query, .is_checked = changed_ == NIL});
        for (int i = 0; i < list_length(pending_); ++i) {
            Look(*As<Part>(list_nth(pending_, i)));
        }
    }

private:
    // The materialized view's query, or something that it runs: a view, a function's body or a text.
    struct Part {
        const void* tree = nullptr;
        const TextFunction* named_by = nullptr;  // the function whose text leads to this part, if any
        const char* search_path = nullptr;       // if a function on the way sets it
        bool is_ordered = true;                  // only views lead here, so a restore fills its inputs first
        bool is_checked = true;
        bool has_stand_ins = false;
        Oid source = InvalidOid;  // of acer.match, if a restore fills that first
    };

    void Look(const Part& part) {
        WalkDeep(part.tree, [&](Node* node, int) {
            const auto* entry = As<RangeTblEntry>(node);
            if (IsA(node, RangeTblEntry) && entry->rtekind == RTE_RELATION) {
                LookAtRelation(entry->relid,
                               entry->relid != part.source ? part : Part{.search_path = part.search_path});
            }
            if (part.named_by != nullptr && UsesTemporaryObject(node)) {
                Refuse(*part.named_by, "The text uses a temporary object, which no dump has.");
            }
            for (const TextFunction& function : TextFunctionsOf(node)) {
                if (part.is_checked) {
                    LookAtCall(As<FuncExpr>(node), function, part);
                }
            }
            List* called = NIL;
            check_functions_in_node(node, AddFunction, &called);
            for (int i = 0; i < list_length(called); ++i) {
                LookAtFunction(list_nth_oid(called, i), part);
            }
            return true;
        });
    }

    static bool AddFunction(Oid function, void* list) {
        *static_cast<List**>(list) = lappend_oid(*static_cast<List**>(list), function);
        return false;
    }

    // Records a visit, and returns whether it is the first. An object that is reached with other flags or
    // another search_path counts as new, since the verdict may differ.
    bool IsNew(Oid catalog, Oid object, const Part& from) {
        const int count = list_length(seen_);
        seen_ = list_append_unique(
            seen_, list_make3(ObjectOf(catalog, object),
                              list_make3_int(from.named_by != nullptr, from.is_ordered, from.is_checked),
                              from.search_path != nullptr ? makeString(pstrdup(from.search_path)) : nullptr));
        return list_length(seen_) > count;
    }

    void Add(const Part& part) { pending_ = lappend(pending_, pg::New(part)); }

    void LookAtRelation(Oid relation, const Part& from) {
        const char kind = get_rel_relkind(relation);
        if (kind == RELKIND_MATVIEW && from.named_by != nullptr) {
            Refuse(*from.named_by, psprintf("The text reads materialized view \"%s\", which a restore might "
                                            "fill only afterwards.",
                                            get_rel_name(relation)));
        }
        if (from.named_by != nullptr && get_rel_persistence(relation) == RELPERSISTENCE_TEMP) {
            Refuse(*from.named_by, psprintf("The text reads temporary relation \"%s\", which no dump has.",
                                            get_rel_name(relation)));
        }
        if (kind == RELKIND_VIEW && IsNew(RelationRelationId, relation, from)) {
            Add({StoredQueryOf(relation), from.named_by, from.search_path, from.is_ordered,
                 from.is_checked || list_member(changed_, ObjectOf(RelationRelationId, relation))});
        }
    }

    // Only a body in standard SQL is stored as a tree. Any other is a string, of which a dump knows nothing.
    void LookAtFunction(Oid function, const Part& from) {
        if (function < FirstNormalObjectId || !IsNew(ProcedureRelationId, function, from)) {
            return;
        }
        HeapTuple row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
        bool is_null = row == nullptr;
        const Datum body = is_null ? 0 : SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosqlbody, &is_null);
        if (!is_null) {
            const char* own_path = OwnSearchPath(row);
            Add({stringToNode(TextDatumGetCString(body)), from.named_by,
                 own_path != nullptr ? own_path : from.search_path, false,
                 from.is_checked || list_member(changed_, ObjectOf(ProcedureRelationId, function))});
        }
    }

    void LookAtCall(const FuncExpr* call, const TextFunction& function, const Part& from) {
        const auto meaning_under = [&](const char* search_path) {
            return pg::Enter([&] { return MeaningOf({call, function, from.has_stand_ins}, search_path); });
        };
        const Meaning now = meaning_under(from.search_path);
        if (!now.is_constant) {
            Refuse(function, "The text is not a constant, so its names cannot be checked.");
        }
        if (now.failure != nullptr) {
            Refuse(function,
                   psprintf("The text cannot be checked%s: %s.",
                            now.has_stand_ins ? " without its parameters' values" : "", now.failure));
        }
        if (from.search_path == nullptr && !equal(now.query, meaning_under("").query)) {
            Refuse(function, "A name in the text needs the search_path, which is empty during a restore.");
        }
        const bool is_ordered = from.is_ordered && OidIsValid(now.source) &&
                                get_rel_persistence(now.source) != RELPERSISTENCE_TEMP;
        Add({now.query, &function, from.search_path, false, true, now.has_stand_ins,
             is_ordered ? now.source : InvalidOid});
    }

    [[noreturn]] void Refuse(const TextFunction& function, const char* why) const {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
            errmsg("materialized view \"%s\" could not be restored with this call of acer.%s", name_,
                   function.name.data()),
            errdetail_internal("%s", why),
            !function.has_parameters()
                ? errhint("Use a constant text that names each table with its schema, or store the result "
                          "in a table.")
                : errhint("Make a view of the statement with acer.create_view, and select from that."));
    }

    const char* name_;
    const List* changed_;
    List* pending_ = NIL;
    List* seen_ = NIL;
};

// Calls visit(row) for each row of a catalog that one or two leading columns of an index find.
template <typename Visit>
void ForEachRow(Oid catalog, Oid index, std::initializer_list<std::pair<AttrNumber, Oid>> values,
                Visit visit) {
    std::array<ScanKeyData, 2> keys{};
    int count = 0;
    for (const auto& [column, value] : values) {
        ScanKeyInit(&keys[count++], column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    }
    Relation rows = table_open(catalog, AccessShareLock);
    SysScanDesc scan = systable_beginscan(rows, index, true, nullptr, count, keys.data());
    while (HeapTuple row = systable_getnext(scan)) {
        visit(GETSTRUCT(row));
    }
    systable_endscan(scan);
    table_close(rows, AccessShareLock);
}

// The OIDs of the materialized views that use one of the objects, even through views, functions or operators.
List* MaterializedViewsOver(const List* objects) {
    List* users = list_copy(objects);
    const auto add_view = [&](const void* row) {
        const auto* rule = As<FormData_pg_rewrite>(row);
        if (strcmp(NameStr(rule->rulename), ViewSelectRuleName) == 0) {
            users = list_append_unique(users, ObjectOf(RelationRelationId, rule->ev_class));
        }
    };
    const auto add_user = [&](const void* row) {
        const auto* depend = As<FormData_pg_depend>(row);
        if (depend->classid == RewriteRelationId) {
            ForEachRow(RewriteRelationId, RewriteOidIndexId, {{Anum_pg_rewrite_oid, depend->objid}},
                       add_view);
        } else if (depend->classid == ProcedureRelationId || depend->classid == OperatorRelationId) {
            users = list_append_unique(users, ObjectOf(depend->classid, depend->objid));
        }
    };
    List* views = NIL;
    for (int i = 0; i < list_length(users); ++i) {
        const Oid catalog = linitial_oid(As<List>(list_nth(users, i)));
        const Oid object = lsecond_oid(As<List>(list_nth(users, i)));
        if (catalog == RelationRelationId && get_rel_relkind(object) == RELKIND_MATVIEW) {
            views = lappend_oid(views, object);
        } else {
            ForEachRow(DependRelationId, DependReferenceIndexId,
                       {{Anum_pg_depend_refclassid, catalog}, {Anum_pg_depend_refobjid, object}}, add_user);
        }
    }
    return views;
}

Oid ExistingRelation(const RangeVar* name) {
    return get_relname_relid(name->relname, RangeVarGetCreationNamespace(name));
}

void CheckNewView(const CreateTableAsStmt* command) {
    if (!command->if_not_exists || !OidIsValid(ExistingRelation(command->into->rel))) {
        RestoreCheck(command->into->rel->relname).Run(command->query);
    }
}

// All functions of that name, since only the server's own code can tell which one a CREATE FUNCTION meant.
List* FunctionsNamed(List* qualified_name) {
    char* name = nullptr;
    const Oid schema = QualifiedNameGetCreationNamespace(qualified_name, &name);
    CatCList* rows = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
    List* functions = NIL;
    for (int i = 0; i < rows->n_members; ++i) {
        const auto* function = As<FormData_pg_proc>(GETSTRUCT(&rows->members[i]->tuple));
        if (function->pronamespace == schema) {
            functions = lappend(functions, ObjectOf(ProcedureRelationId, function->oid));
        }
    }
    ReleaseSysCacheList(rows);
    return functions;
}

// What the command may have given another definition.
List* ChangedBy(const Node* command) {
    if (const auto* view = As<ViewStmt>(command); IsA(command, ViewStmt) && view->replace) {
        return list_make1(ObjectOf(RelationRelationId, ExistingRelation(view->view)));
    }
    if (const auto* rule = As<RuleStmt>(command); IsA(command, RuleStmt) && rule->event == CMD_SELECT) {
        return list_make1(ObjectOf(RelationRelationId, RangeVarGetRelid(rule->relation, NoLock, true)));
    }
    if (const auto* made = As<CreateFunctionStmt>(command);
        IsA(command, CreateFunctionStmt) && made->replace) {
        return FunctionsNamed(made->funcname);
    }
    if (const auto* altered = As<AlterFunctionStmt>(command); IsA(command, AlterFunctionStmt)) {
        return list_make1(
            ObjectOf(ProcedureRelationId, LookupFuncWithArgs(altered->objtype, altered->func, true)));
    }
    return NIL;
}

// A restore must not be refused, though it has yet to create some of what the texts name. Every dump opens
// with these two settings.
bool IsRestoring() {
    return fetch_search_path(false) == NIL && !check_function_bodies;
}

}  // namespace

// Runs before the command, because from PostgreSQL 17 on that fills the view with a restricted search_path,
// and would fail without naming the cause.
ACER_FUNCTION(acer_before_view) {
    const Node* command = EventTriggerCommand(fcinfo);
    if (IsA(command, CreateTableAsStmt) && !IsRestoring()) {
        CheckNewView(As<CreateTableAsStmt>(command));
    }
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_after_replace) {
    const Node* command = EventTriggerCommand(fcinfo);
    const List* changed = IsRestoring() ? NIL : ChangedBy(command);
    const List* views = MaterializedViewsOver(changed);
    for (int i = 0; i < list_length(views); ++i) {
        const Oid view = list_nth_oid(views, i);
        RestoreCheck(get_rel_name(view), changed).Run(StoredQueryOf(view));
    }
    PG_RETURN_VOID();
}

}  // namespace acer
