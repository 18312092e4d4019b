#include "query/plan/source_quals.h"

#include "pg/internals/compat.h"
#include "pg/trees/deep_walk.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/settings.h"
#include "query/plan/candidate_filter.h"
#include "query/plan/outer_filters.h"

extern "C" {
#include "access/sysattr.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "optimizer/subselect.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

enum PreparedArgument : uint8_t { kCandidateQuals = 3, kStartLimits, kPreparedArguments };

bool HasForeignRows(const RangeTblEntry* entry) {
    return entry->rtekind == RTE_RELATION && IsForeign(entry->relid, entry->inh);
}

// Another access method, such as Citus's columnar, may refuse to give a row's ctid.
bool HasCtids(const RangeTblEntry* entry) {
    const List* tables = entry->inh && has_subclass(entry->relid)
                             ? find_all_inheritors(entry->relid, NoLock, nullptr)
                             : list_make1_oid(entry->relid);
    for (int i = 0; i < list_length(tables); ++i) {
        const Oid method =
            GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(list_nth_oid(tables, i)));
        if (OidIsValid(method) && GetSysCacheOid1(AMOID, Anum_pg_am_amhandler, ObjectIdGetDatum(method)) !=
                                      F_HEAP_TABLEAM_HANDLER) {
            return false;
        }
    }
    return !HasForeignRows(entry);
}

bool ReadsForeignRows(const Query* query) {
    bool found = false;
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        found = found || HasForeignRows(entry) ||
                (entry->rtekind == RTE_SUBQUERY && ContainsDeep(entry->subquery, [](const Node* node, int) {
                     return IsA(node, RangeTblEntry) && HasForeignRows(As<RangeTblEntry>(node));
                 }));
    }
    return found;
}

// The table whose physical order breaks ties: the source's only one, or in a join the one that has the time.
int PositionedTable(const Query* query, const Expr* time) {
    if (const int sole = SoleTable(query); sole != 0 || time == nullptr) {
        return sole;
    }
    const auto* column = As<Var>(pg::WithoutRelabel(time));
    if (!IsA(column, Var) || bms_membership(pg::ScannedEntries(query)) != BMS_MULTIPLE) {
        return 0;
    }
    const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
    return entry->rtekind == RTE_RELATION && HasCtids(entry) ? static_cast<int>(column->varno) : 0;
}

// A scan need not return rows in physical order, so this asks for each row's tableoid and ctid.
Expr* MakePosition(const Query* query, int table, const Expr* time) {
    const RangeTblEntry* entry = rt_fetch(table, query->rtable);
    auto column = [&](bool wanted, AttrNumber number, Oid type) {
        Var* variable = makeVar(table, number, type, -1, InvalidOid, 0);
        if (SoleTable(query) == 0) {
            pg::CopyNullingJoins(As<Var>(pg::WithoutRelabel(time)), variable);
        }
        return wanted ? MakePick({As<Expr>(variable)}) : As<Expr>(makeNullConst(type, -1, InvalidOid));
    };
    const bool has_children = entry->inh && has_subclass(entry->relid);
    return As<Expr>(MakeMarker(Marker::kPosition, BOOLOID,
                               list_make2(column(has_children, TableOidAttributeNumber, OIDOID),
                                          column(HasCtids(entry), SelfItemPointerAttributeNumber, TIDOID))));
}

// Adds those that the source does not have yet, and returns them.
List* AddQuals(PlannerInfo* root, List* quals) {
    FromExpr* from = root->parse->jointree;
    List* added = NIL;
    for (Expr* qual : Each<Expr>(quals)) {
        for (Expr* term : Each<Expr>(make_ands_implicit(As<Expr>(eval_const_expressions(root, As(qual)))))) {
            bool is_new = true;
            pg::Walk(from, [&](Node* node) { return is_new &= !equal(node, term); });
            if (is_new) {
                from->quals = As(lappend(As<List>(from->quals), term));
                added = lappend(added, pg::Copy(term));
            }
        }
    }
    return added;
}

}  // namespace

int SoleTable(const Query* query, bool may_be_foreign) {
    int index = 0;
    if (!bms_get_singleton_member(pg::ScannedEntries(query), &index)) {
        return 0;
    }
    const RangeTblEntry* entry = rt_fetch(index, query->rtable);
    return entry->rtekind == RTE_RELATION && (may_be_foreign || entry->relkind != RELKIND_FOREIGN_TABLE)
               ? index
               : 0;
}

Node* PrepareSource(PlannerInfo* root, const FuncExpr* recognize) {
    Query* query = root->parse;
    if (list_length(recognize->args) == kPreparedArguments ||
        MarkerOf(query->havingQual) != Marker::kRecognize) {
        return nullptr;
    }
    // A call written by hand anywhere else would come here before the planner is ready.
    pg::Walk(list_make2(query->targetList, query->jointree), [](Node* node) {
        if (MarkerOf(node) == Marker::kRecognize) {
            RaiseMalformed();
        }
        return true;
    });
    // The planner has finished with the source's quals and the outputs, but has yet to do this to the call.
    auto* call = As<FuncExpr>(linitial(pg::WithGroupedExpressions(query, list_make1(pg::Copy(recognize)))));
    call = root->query_level > 1 ? As<FuncExpr>(SS_replace_correlation_vars(root, As(call))) : call;
    List* outputs = pg::WithGroupedExpressions(query, get_tlist_exprs(query->targetList, false));
    const PatternFacts& facts = *pg::Enter([&] { return PatternFacts::Of(query, call, outputs); });

    List* parts = list_copy(ReadParts(recognize));
    const int table = PositionedTable(query, facts.is_uncertain ? nullptr : facts.time.value);
    if (table != 0 && (parts == NIL || MarkerOf(llast(parts)) != Marker::kPosition)) {
        parts = lappend(parts, MakePosition(query, table, facts.time.value));
    }
    List* candidate_quals = NIL;
    OuterFilters outer;
    // Where only their arrival orders the rows, a qual could change that through the plan.
    if (query_settings.enable_source_filter && !facts.is_uncertain &&
        (facts.time.value != nullptr || table != 0)) {
        const bool is_remote = ReadsForeignRows(query);
        if (facts.time.value != nullptr || !is_remote) {
            outer = TranslateOuterFilters(root, facts, outputs, is_remote);
            AddQuals(root, outer.source_quals);
        }
        // query/shard sends the conditions to those servers that would judge them alike.
        if (!is_remote && !facts.gaps_may_come_back) {
            candidate_quals = AddQuals(root, QualsForAnyOf(facts, NeededVariables(facts)));
        }
    }
    return As(
        MakeMarker(Marker::kRecognize, BOOLOID,
                   list_make5(linitial(recognize->args), MakeParts(parts), lthird(recognize->args),
                              MakeParts(candidate_quals),
                              MakeParts(As<List>(eval_const_expressions(root, As(outer.start_limits)))))));
}

PreparedSource PreparedSource::Read(const FuncExpr* call) {
    const auto elements = [&](PreparedArgument number) {
        const void* array = list_length(call->args) > number ? list_nth(call->args, number) : nullptr;
        return array != nullptr && IsA(array, ArrayExpr) ? As<ArrayExpr>(array)->elements : NIL;
    };
    return {MakeMarker(Marker::kRecognize, BOOLOID, list_truncate(list_copy(call->args), kCandidateQuals)),
            elements(kCandidateQuals), elements(kStartLimits)};
}

}  // namespace acer
