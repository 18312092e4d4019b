// The event trigger that refuses a materialized view which a restore could not fill.
//
// A restore refreshes it with an empty search_path, and only knows of the dependencies that the catalogs
// record. The text that is given to acer.query and its like is analysed anew then, and has none.
#include <array>
#include <string_view>

#include "pg/arguments.h"
#include "pg/deep_walk.h"
#include "pg/subtransaction.h"
#include "query/statement.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_rewrite.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteSupport.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

struct TextFunction {
    std::string_view name;
    int text_argument;  // the values of the parameters follow it
    bool takes_clause;  // and a source before it
};

constexpr std::array<TextFunction, 7> kTextFunctions = {{{"query", 0, false},
                                                         {"query_json", 0, false},
                                                         {"query_as", 1, false},
                                                         {"match", 1, true},
                                                         {"columns", 0, false},
                                                         {"explain", 0, false},
                                                         {"explain_analyze", 0, false}}};

const TextFunction* TextFunctionOf(const Node* node) {
    const Oid function = IsA(node, FuncExpr) ? As<FuncExpr>(node)->funcid : InvalidOid;
    if (function < FirstNormalObjectId || get_func_namespace(function) != get_namespace_oid("acer", true)) {
        return nullptr;
    }
    const auto* found = std::ranges::find(kTextFunctions, get_func_name(function), &TextFunction::name);
    return found != kTextFunctions.end() ? found : nullptr;
}

// Null if its value is not known before the query runs.
const Const* ValueOf(Expr* argument) {
    const bool varies = ContainsDeep(argument, [](const Node* node, int) {
        return IsA(node, Var) || IsA(node, Param) || IsA(node, SubLink) || IsA(node, Aggref) ||
               IsA(node, WindowFunc) || IsA(node, GroupingFunc);
    });
    if (varies || expression_returns_set(As(argument)) || contain_volatile_functions(As(argument))) {
        return nullptr;
    }
    return IsA(argument, Const)
               ? As<Const>(argument)
               : As<Const>(evaluate_expr(argument, pg::TypeOf(argument), -1, exprCollation(As(argument))));
}

// What a call means under one search_path.
struct Meaning {
    bool is_constant = true;
    Query* query = nullptr;  // null if it has an error
    Oid source = InvalidOid;
};

// Only the type of a parameter bears on names. A number may be a quantifier's bound, which cannot be null.
NullableDatum StandInFor(Oid type) {
    return {1, type != INT2OID && type != INT4OID && type != INT8OID};
}

Meaning Analyse(const FuncExpr* written, const TextFunction& function) {
    FmgrInfo info{};
    FunctionCallInfo fcinfo = nullptr;
    Meaning meaning;
    pg::Call([&] {
        // This also puts named arguments in order.
        const auto* call = As<FuncExpr>(eval_const_expressions(nullptr, As(pg::Copy(written))));
        info.fn_expr = As(call);
        fcinfo = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(list_length(call->args))));
        fcinfo->flinfo = &info;
        for (Expr* argument : Each<Expr>(call->args)) {
            const int number = fcinfo->nargs++;
            const Const* value = ValueOf(argument);
            const bool is_needed = number == function.text_argument || (function.takes_clause && number == 0);
            meaning.is_constant &= value != nullptr || !is_needed;
            fcinfo->args[number] = value != nullptr ? NullableDatum{value->constvalue, value->constisnull}
                                                    : StandInFor(pg::TypeOf(argument));
        }
    });
    if (!meaning.is_constant) {
        return meaning;
    }
    const char* text = TextArgument(fcinfo, function.text_argument, "statement");
    const Parameters parameters = pg::Call([&] { return Parameters(fcinfo, function.text_argument + 1); });
    if (function.takes_clause) {
        meaning.source = DatumGetObjectId(RequiredArgument(fcinfo, 0, "source"));
        meaning.query = AnalyseClause(meaning.source, text, parameters).query;
    } else {
        meaning.query = AnalyseStatement(text, parameters).query;
    }
    return meaning;
}

Meaning MeaningOf(const FuncExpr* call, const TextFunction& function, bool in_restore) {
    Meaning meaning;
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kRollBack, [&] {
        if (in_restore) {
            pg::Call([] {
                set_config_option("search_path", "", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
                                  false);
            });
        }
        meaning = Analyse(call, function);
    });
    if (failure != nullptr) {
        pg::MessageOf(failure);  // a cancel is thrown again
    }
    return meaning;
}

// Its methods may raise a server error.
class RestoreCheck {
public:
    explicit RestoreCheck(const char* name) : name_(name) {}

    void Run(const Query* query) {
        Look(query, nullptr);
        for (int i = 0; i < list_length(pending_); ++i) {
            const Part& part = *As<Part>(list_nth(pending_, i));
            Look(part.query, part.named_by, part.source);
        }
    }

private:
    struct Part {
        const Query* query;
        const TextFunction* named_by;  // if the catalogs do not lead to it
        Oid source;                    // of acer.match, which they do lead to
    };

    void Look(const Query* query, const TextFunction* named_by, Oid source = InvalidOid) {
        WalkDeep(query, [&](Node* node, int) {
            const auto* entry = As<RangeTblEntry>(node);
            if (IsA(node, RangeTblEntry) && entry->rtekind == RTE_RELATION) {
                LookAtRelation(entry->relid, entry->relid != source ? named_by : nullptr);
            } else if (const TextFunction* function = TextFunctionOf(node)) {
                LookAtCall(As<FuncExpr>(node), *function, named_by == nullptr);
            }
            return true;
        });
    }

    void LookAtRelation(Oid relation, const TextFunction* named_by) {
        List*& seen = named_by != nullptr ? named_views_ : recorded_views_;
        const char kind = get_rel_relkind(relation);
        if (kind == RELKIND_MATVIEW && named_by != nullptr) {
            Refuse(*named_by, psprintf("The text reads materialized view \"%s\", which a restore might fill "
                                       "only afterwards.",
                                       get_rel_name(relation)));
        }
        if (kind == RELKIND_VIEW && !list_member_oid(seen, relation)) {
            seen = lappend_oid(seen, relation);
            Relation view = table_open(relation, AccessShareLock);
            pending_ = lappend(pending_, pg::New(Part{pg::Copy(get_view_query(view)), named_by, InvalidOid}));
            table_close(view, NoLock);
        }
    }

    void LookAtCall(const FuncExpr* call, const TextFunction& function, bool is_recorded) {
        const Meaning now = pg::Enter([&] { return MeaningOf(call, function, false); });
        if (!now.is_constant) {
            Refuse(function, "The text is not a constant, so its names cannot be checked.");
        }
        // Such a text fails as soon as the view is filled, with an error of its own.
        if (now.query == nullptr) {
            return;
        }
        if (!equal(now.query, pg::Enter([&] { return MeaningOf(call, function, true); }).query)) {
            Refuse(function, "A name in the text needs the search_path, which is empty during a restore.");
        }
        pending_ =
            lappend(pending_, pg::New(Part{now.query, &function, is_recorded ? now.source : InvalidOid}));
    }

    [[noreturn]] void Refuse(const TextFunction& function, const char* why) const {
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("materialized view \"%s\" could not be restored with this call of acer.%s", name_,
                       function.name.data()),
                errdetail_internal("%s", why),
                errhint("Make a view of the statement with acer.create_view, and select from that."));
    }

    const char* name_;
    List* pending_ = NIL;
    List* recorded_views_ = NIL;  // OIDs, as are the next
    List* named_views_ = NIL;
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

// One that reads the view, directly or through others. InvalidOid if there is none.
Oid MaterializedViewOver(Oid view) {
    List* readers = list_make1_oid(view);
    const auto add_reader = [&](const void* dependency) {
        const auto* depend = As<FormData_pg_depend>(dependency);
        if (depend->classid == RewriteRelationId) {
            ForEachRow(RewriteRelationId, RewriteOidIndexId, {{Anum_pg_rewrite_oid, depend->objid}},
                       [&](const void* row) {
                           const auto* rule = As<FormData_pg_rewrite>(row);
                           if (strcmp(NameStr(rule->rulename), ViewSelectRuleName) == 0) {
                               readers = list_append_unique_oid(readers, rule->ev_class);
                           }
                       });
        }
    };
    for (int i = 0; i < list_length(readers); ++i) {
        const Oid relation = list_nth_oid(readers, i);
        if (get_rel_relkind(relation) == RELKIND_MATVIEW) {
            return relation;
        }
        ForEachRow(DependRelationId, DependReferenceIndexId,
                   {{Anum_pg_depend_refclassid, RelationRelationId}, {Anum_pg_depend_refobjid, relation}},
                   add_reader);
    }
    return InvalidOid;
}

Oid ExistingRelation(const RangeVar* name) {
    return get_relname_relid(name->relname, RangeVarGetCreationNamespace(name));
}

void CheckNewView(const CreateTableAsStmt* command) {
    if (!command->if_not_exists || !OidIsValid(ExistingRelation(command->into->rel))) {
        RestoreCheck(command->into->rel->relname).Run(As<Query>(command->query));
    }
}

void CheckReplacedView(const ViewStmt* command) {
    const Oid view = command->replace ? ExistingRelation(command->view) : InvalidOid;
    const Oid reader = get_rel_relkind(view) == RELKIND_VIEW ? MaterializedViewOver(view) : InvalidOid;
    if (OidIsValid(reader)) {
        RawStmt* statement = makeNode(RawStmt);
        statement->stmt = pg::Copy(command->query);
        RestoreCheck(get_rel_name(reader)).Run(parse_analyze_fixedparams(statement, "", nullptr, 0, nullptr));
    }
}

}  // namespace

// Before the command, since from 17 on it fills the view with a restricted search_path, and would fail
// without a word of the cause.
ACER_FUNCTION(acer_before_view) {
    const Node* command = EventTriggerCommand(fcinfo);
    // A restore must go through, and has yet to make some of what the texts name.
    if (fetch_search_path(false) == NIL) {
        PG_RETURN_VOID();
    }
    if (IsA(command, CreateTableAsStmt)) {
        CheckNewView(As<CreateTableAsStmt>(command));
    } else if (IsA(command, ViewStmt)) {
        CheckReplacedView(As<ViewStmt>(command));
    }
    PG_RETURN_VOID();
}

}  // namespace acer
