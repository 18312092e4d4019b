#include "watch/time/open_derivations.h"

#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"
#include "rules/run/groundability.h"
#include "watch/time/horizon.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

// The column that the expression copies or casts, or null.
Var* CopiedColumn(const Query* query, Node* expression) {
    for (;;) {
        expression = strip_implicit_coercions(As(pg::WithoutRelabel(expression)));
        const auto* cast = As<FuncExpr>(expression);
        auto* column = As<Var>(expression);
        if (IsA(expression, FuncExpr) && cast->funcformat == COERCE_EXPLICIT_CAST) {
            expression = As(linitial(cast->args));
        } else if (!IsA(expression, Var) || column->varlevelsup != 0 || column->varattno <= 0) {
            return nullptr;
        } else if (const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
                   entry->rtekind == RTE_JOIN) {
            expression = As(list_nth(entry->joinaliasvars, column->varattno - 1));
        } else {
            return column;
        }
    }
}

// Whether one of the query's rows, or groups, can decide if another is put out.
bool HasCompetingRows(const Query* query) {
    return query->hasWindowFuncs || query->hasDistinctOn || query->limitCount != nullptr ||
           query->groupingSets != NIL || (query->limitOffset != nullptr && PatternOf(query) == nullptr);
}

bool HasOuterJoin(const Query* query) {
    bool found = false;
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        found |= entry->rtekind == RTE_JOIN && IS_OUTER_JOIN(entry->jointype);
    }
    return found;
}

// Those that are read once, by the query itself, become subqueries, which can be edited.
void InlineWithQueries(Query* query) {
    for (RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        for (int i = 0;
             entry->rtekind == RTE_CTE && entry->ctelevelsup == 0 && i < list_length(query->cteList); ++i) {
            const CommonTableExpr* with = list_nth_node(CommonTableExpr, query->cteList, i);
            if (strcmp(with->ctename, entry->ctename) == 0 && with->cterefcount == 1 && !with->cterecursive) {
                entry->rtekind = RTE_SUBQUERY;
                entry->subquery = As<Query>(with->ctequery);
                entry->ctename = nullptr;
                entry->coltypes = entry->coltypmods = entry->colcollations = NIL;
                query->cteList = list_delete_nth_cell(query->cteList, i);
            }
        }
    }
}

// count(CASE WHEN condition THEN 1 END) > 0
Expr* HoldsForSomeRow(Expr* condition) {
    Aggref* count = makeNode(Aggref);
    count->aggfnoid = F_COUNT_ANY;
    count->aggtype = INT8OID;
    count->aggargtypes = list_make1_oid(INT4OID);
    count->args = pg::MakeTargets(list_make1(pg::NullUnless(condition, As<Expr>(pg::MakeInteger(1)))));
    count->aggkind = AGGKIND_NORMAL;
    count->aggsplit = AGGSPLIT_SIMPLE;
    count->aggno = count->aggtransno = count->location = -1;
    return CompareWith(As<Expr>(count), BTGreaterEqualStrategyNumber, ValueFrom(INT8OID, 1));
}

}  // namespace

// Edits one rule's statement. Its methods may raise a server error.
class OpenDerivations::Editor {
public:
    Editor(const RuleSet& rules, const Restriction& restriction) : rules_(rules), restriction_(restriction) {}

    // Returns false if it cannot. It may have restricted some branches of a UNION even then, which is
    // harmless.
    bool Restrict(Query* query, int output) {
        check_stack_depth();
        if (HasCompetingRows(query) || PatternOf(query) != nullptr) {
            return false;
        }
        if (query->setOperations != nullptr) {
            return RestrictUnion(query, query->setOperations, output);
        }
        InlineWithQueries(query);
        const Var* id = CopiedColumn(query, As(OutputAt(query, output)->expr));
        if (id == nullptr) {
            return false;
        }
        if (Expr* time = TimeBeside(query, id)) {
            RequireOpen(query, time);
            return true;
        }
        if (query->hasAggs || HasOuterJoin(query)) {
            return false;
        }
        const RangeTblEntry* entry = rt_fetch(id->varno, query->rtable);
        if (entry->rtekind == RTE_RELATION && rules_.IsDerived(entry->relid)) {
            derived_ids_ =
                lappend(derived_ids_, list_make2_int(static_cast<int>(entry->relid), id->varattno));
            return true;
        }
        return MayEdit(entry) && Restrict(entry->subquery, id->varattno);
    }

    // Pairs of a type and its attribute: the ids that come from other rules, which must be restricted too.
    const List* derived_ids() const { return derived_ids_; }

private:
    bool RestrictUnion(Query* query, const Node* operand, int output) {
        check_stack_depth();
        if (IsA(operand, RangeTblRef)) {
            return Restrict(rt_fetch(As<RangeTblRef>(operand)->rtindex, query->rtable)->subquery, output);
        }
        const auto* operation = As<SetOperationStmt>(operand);
        return RestrictUnion(query, operation->larg, output) &&
               (operation->op != SETOP_UNION || RestrictUnion(query, operation->rarg, output));
    }

    // The rows of an uncertain view are known by their values, so it must stay as it is.
    bool MayEdit(const RangeTblEntry* entry) const {
        const RangeTblEntry* view = pg::ExpandedView(entry);
        return entry->rtekind == RTE_SUBQUERY && (view == nullptr || !rules_.IsUncertain(view->relid));
    }

    // The time of the row that supplies the id, as a column of the id's own entry; or null.
    Expr* TimeBeside(Query* query, const Var* id) {
        check_stack_depth();
        RangeTblEntry* entry = rt_fetch(id->varno, query->rtable);
        const Lookup& lookup = restriction_.id->lookup;
        int column = InvalidAttrNumber;
        if (entry->rtekind == RTE_RELATION && entry->relid == lookup.table && id->varattno == lookup.id) {
            column = lookup.via;
        } else if (MayEdit(entry) && !ReadsWholeRows(query)) {
            column = PutOutTime(entry, id->varattno);
        }
        if (column == InvalidAttrNumber) {
            return nullptr;
        }
        Var* time = ColumnOf(query, id->varno, column);
        pg::CopyNullingJoins(id, time);
        return As<Expr>(time);
    }

    static bool ReadsWholeRows(const Query* query) {
        return ContainsDeep(query, [](const Node* node, int) {
            return IsA(node, Var) && As<Var>(node)->varattno == InvalidAttrNumber;
        });
    }

    // Adds that time to a subquery's outputs, and returns its number; or InvalidAttrNumber.
    int PutOutTime(RangeTblEntry* entry, int id_output) {
        Query* query = entry->subquery;
        if (query->setOperations != nullptr || query->distinctClause != NIL) {
            return InvalidAttrNumber;
        }
        InlineWithQueries(query);
        Expr* output = OutputAt(query, id_output)->expr;
        Expr* time = nullptr;
        if (MarkerOf(output) == Marker::kOutput) {
            time = TimeInMatch(query, As<FuncExpr>(output));
        } else if (const Var* id = CopiedColumn(query, As(output)); id != nullptr && !IsGrouped(query)) {
            time = TimeBeside(query, id);
        }
        if (time == nullptr) {
            return InvalidAttrNumber;
        }
        const TargetEntry* added = AddOutput(query, time);
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(added->resname));
        return added->resno;
    }

    Expr* TimeInMatch(Query* pattern, const FuncExpr* output) {
        if (MarkerOf(linitial(output->args)) != Marker::kPick) {
            return nullptr;
        }
        Pick pick = ReadPick(linitial(output->args));
        const Var* id = CopiedColumn(pattern, As(pick.value));
        pick.value = id != nullptr ? TimeBeside(pattern, id) : nullptr;
        if (pick.value == nullptr) {
            return nullptr;
        }
        // Every row of a match has its partition's key, so the latest row may speak for it.
        pick.anchor = pick.anchor == Pick::Anchor::kRow ? Pick::Anchor::kFinalLast : pick.anchor;
        return As<Expr>(MakeMarker(Marker::kOutput, pg::TypeOf(pick.value), list_make1(MakePick(pick))));
    }

    void RequireOpen(Query* query, Expr* time) const {
        Expr* is_open = make_orclause(
            list_make2(CompareWith(time, BTGreaterEqualStrategyNumber,
                                   ValueFrom(restriction_.dating->time_type, restriction_.least_time)),
                       IsNull(time)));
        if (query->hasAggs) {
            query->havingQual = make_and_qual(query->havingQual, As(HoldsForSomeRow(is_open)));
        } else {
            AddCondition(query, is_open);
        }
    }

    const RuleSet& rules_;
    const Restriction& restriction_;
    List* derived_ids_ = NIL;
};

OpenDerivations::OpenDerivations(const RuleSet& rules, const Locality& locality, double horizon)
    : rules_(rules), behind_(rules.RulesBehind({locality.type})) {
    std::vector<Restriction> choices;
    for (const Dating& dating : locality.datings) {
        const auto reach = [&](const Dimension& id) { return ReachBack(id, dating.time_type, horizon); };
        const Dimension& id = *std::ranges::min_element(dating.ids, {}, reach);
        if (std::isfinite(horizon) && reach(id) > 0) {
            choices.push_back({&dating, &id, id.attribute, horizon + reach(id)});
        }
    }
    if (choices.empty()) {
        return;
    }
    for (const Rule* rule : behind_) {
        Query* analysed = StatementOf(*rule);
        statements_[rule] = pg::Call([&] { return pg::RewriteForEditing(analysed); });
    }
    for (const Rule* rule : behind_) {
        if (rule->produces == locality.type) {
            is_complete_ &=
                std::ranges::any_of(choices, [&](const Restriction& choice) { return Plan(*rule, choice); });
        }
    }
}

// Tries the restriction on a copy of the rule's statement, and on the rules from which it takes the id.
bool OpenDerivations::Plan(const Rule& rule, const Restriction& restriction) {
    Editor editor(rules_, restriction);
    const int output = OutputOf(rule, restriction.attribute);
    if (!pg::Call([&] { return editor.Restrict(pg::Copy(statements_.at(&rule)), output); })) {
        return false;
    }
    for (const List* derived : Each<List>(editor.derived_ids())) {
        const auto type = static_cast<Oid>(linitial_int(derived));
        Restriction inherited = restriction;
        inherited.attribute = static_cast<AttrNumber>(lsecond_int(derived));
        if (CountReads(type) > 1 || !std::ranges::all_of(behind_, [&](const Rule* producer) {
                return producer->produces != type || (producer < &rule && Plan(*producer, inherited));
            })) {
            return false;
        }
    }
    restrictions_.insert_or_assign(&rule, restriction);
    return true;
}

int OpenDerivations::OutputOf(const Rule& rule, AttrNumber attribute) const {
    const std::vector<AttrNumber> attributes = rules_.ColumnsOf(rule.produces).attributes;
    return static_cast<int>(std::ranges::find(attributes, attribute) - attributes.begin()) + 1;
}

// A type that is read in a second place must keep all its events for that.
int OpenDerivations::CountReads(Oid type) const {
    int reads = 0;
    for (const auto& statement : statements_) {
        pg::Call([&] {
            WalkDeep(statement.second, [&](const Node* node, int) {
                reads += IsA(node, RangeTblEntry) && As<RangeTblEntry>(node)->relid == type ? 1 : 0;
                return true;
            });
        });
    }
    return reads;
}

void OpenDerivations::Restrict(const Rule& rule, Query* statement) const {
    if (const auto found = restrictions_.find(&rule); found != restrictions_.end()) {
        const int output = OutputOf(rule, found->second.attribute);
        pg::Call([&] { Editor(rules_, found->second).Restrict(statement, output); });
    }
}

}  // namespace acer
