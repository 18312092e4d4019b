#include "query/plan/index_input.h"

#include "index/scan/terms.h"
#include "index/storage/options.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/replaced_paths.h"
#include "query/plan/candidate_filter.h"
#include "query/plan/index_offer.h"
#include "query/plan/outer_filters.h"
#include "query/plan/places.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace acer {
namespace {

// In a smaller table an index is always preferred to a scan.
constexpr double kFewestRowsToWeigh = 50000;
// Of the source, after its own conditions.
constexpr double kFewestRowsForColumns = 5000;
// What a scan by columns needs of acer.max_memory: its buffers, and the list of the pages that have spilled.
constexpr double kColumnsBytes = 8 << 20;
constexpr double kColumnsBytesPerRow = 0.5;

// The source's own quals, in the order in which row security needs them.
List* OwnQuals(const PatternSource& source) {
    List* quals = NIL;
    for (Index level = 0; level <= source.root->qual_security_level; ++level) {
        for (const bool pseudoconstant : {true, false}) {
            for (RestrictInfo* qual : Each<RestrictInfo>(source.rel->baserestrictinfo)) {
                const bool is_added = level == source.root->qual_security_level &&
                                      list_member(source.prepared.candidate_quals, qual->clause);
                if (qual->security_level == level && qual->pseudoconstant == pseudoconstant && !is_added) {
                    quals = lappend(quals, qual->clause);
                }
            }
        }
    }
    return quals;
}

class IndexPlanner {
public:
    explicit IndexPlanner(const PatternSource& source)
        : source_(source), root_(source.root), facts_(source.facts) {}

    const char* FindObstacle() {
        RelOptInfo* rel = source_.rel;
        if (!IS_SIMPLE_REL(rel) || (rel->rtekind != RTE_RELATION && !EntryOf(rel)->inh) ||
            EntryOf(rel)->relkind == RELKIND_FOREIGN_TABLE) {
            return "the source is not a local table, nor a UNION ALL or a join of some";
        }
        if (IS_DUMMY_REL(rel)) {
            return "the source's conditions leave no row";
        }
        tables_ = LiveTables(root_, rel);
        bool has_index = false;
        for (const RelOptInfo* table : Each<RelOptInfo>(tables_)) {
            has_index |= AcerIndexesOf(table) != NIL;
        }
        if (!has_index) {
            return "the table has no valid acer index";
        }
        if (!IndexesAreEnabled()) {
            return "acer.enable_index is off";
        }
        filter_ = OwnQuals(source_);
        if (contain_volatile_functions(As(filter_))) {
            return "the source has a volatile condition";
        }
        if (list_length(tables_) > 1 && contain_subplans(As(filter_)) && !MayReadSideBySide(root_)) {
            return "the source has several tables, and a subquery in a correlated query";
        }
        if (AppendIsReplaced(root_, rel)) {
            return "another extension scans the table";
        }
        return nullptr;
    }

    // Few rows are left to the other plans, which begin sooner, and may give their first match sooner.
    bool MayReadColumns() const {
        const bool has_many = source_.estimates.all_rows() > kFewestRowsForColumns;
        const bool has_room =
            kColumnsBytes + kColumnsBytesPerRow * source_.estimates.RowsOf(NeededVariables(facts_)) <=
            static_cast<double>(query_settings.memory_limit());
        return !facts_.variables.empty() &&
               ((has_many && has_room) || query_settings.forces(Input::kColumns));
    }

    InputPlan Plan(Input input, const char** why_not) {
        InputPlan plan{.input = input, .startup_cost = 0, .total_cost = 0, .filter = filter_};
        double rows = 0;
        for (RelOptInfo* table : Each<RelOptInfo>(tables_)) {
            const char* obstacle = AddIndexOf(table, plan, &rows);
            if (obstacle != nullptr && input == Input::kColumns) {
                return {};
            }
            if (obstacle != nullptr) {
                *why_not = *why_not == nullptr || AcerIndexesOf(table) != NIL ? obstacle : *why_not;
                ScanPath* scan = PlanPlainScan(source_, table, PlannedScan::Role::kTable);
                plan.scans = lappend(plan.scans, scan);
                plan.total_cost += scan->cost;
                rows += table->rows;
            }
        }
        if (plan.indexed_tables == NIL) {
            return {};
        }
        *why_not = nullptr;
        // The estimate for each variable counts a row again that an earlier one has.
        rows = std::min(rows, source_.estimates.RowsOf(NeededVariables(facts_)));
        plan.index_cost = plan.total_cost;
        plan.index_rows = rows;
        if (input == Input::kColumns) {
            plan.startup_cost = plan.total_cost + source_.estimates.PackingCost(rows);
            plan.total_cost =
                plan.startup_cost + Estimates::PackedMatchingCost(rows) + source_.estimates.TryingCost(true);
            return plan;
        }
        const bool is_sorted =
            facts_.keys != NIL || list_length(tables_) > 1 || !is_by_time_ || facts_.time.descending;
        plan.total_cost +=
            is_sorted || list_length(facts_.order_keys) > 1 ? source_.estimates.SortingCost(rows) : 0;
        plan.startup_cost = is_sorted ? plan.total_cost : 0;
        plan.total_cost += Estimates::MatchingCost(rows) + source_.estimates.TryingCost(false);
        return plan;
    }

private:
    const RangeTblEntry* EntryOf(const RelOptInfo* table) const {
        return planner_rt_fetch(table->relid, root_);
    }

    // The clause's columns as the executor wants them, or NIL if an index scan cannot give them.
    List* ColumnsOf(const RelOptInfo* table) const {
        List* columns = NIL;
        for (Node* column : Each(list_concat_unique(list_copy(source_.columns), ColumnsIn(filter_)))) {
            const bool is_joined = !bms_is_subset(pull_varnos(root_, column), source_.rel->relids);
            columns = lappend(columns, is_joined ? nullptr : column);
        }
        columns = pg::Copy(OnTable(root_, table, columns));
        bool are_plain = true;
        pg::Walk(columns, [&](Node* node) {
            const AttrNumber number = IsA(node, Var) ? As<Var>(node)->varattno : AttrNumber{1};
            return are_plain &= (number > 0 || number == SelfItemPointerAttributeNumber ||
                                 number == TableOidAttributeNumber) &&
                                !IsA(node, Param) && !IsA(node, PlaceHolderVar) && !IsA(node, SubPlan) &&
                                !IsA(node, AlternativeSubPlan);
        });
        if (!are_plain || contain_volatile_functions(As(columns))) {
            return NIL;
        }
        ChangeVarNodes(As(columns), static_cast<int>(table->relid), 1, 0);
        fix_opfuncids(As(columns));
        return columns;
    }

    const char* WhyNotIndexed(const RelOptInfo* table) const {
        const RangeTblEntry* entry = EntryOf(table);
        if (AcerIndexesOf(table) == NIL) {
            return "the table has no valid acer index";
        }
        if (ScanIsReplaced(table)) {
            return "another extension scans the table";
        }
        Relation relation = table_open(entry->relid, NoLock);
        const bool is_heap = relation->rd_tableam == GetHeapamTableAmRoutine();
        table_close(relation, NoLock);
        if (!is_heap || entry->tablesample != nullptr) {
            return is_heap ? "the source is a sample" : "the table is not a heap";
        }
        // The filter is the whole source's, so it lacks the policies of one branch.
        for (Index above = table->relid; above != source_.rel->relid;
             above = root_->append_rel_array[above]->parent_relid) {
            if (planner_rt_fetch(above, root_)->securityQuals != NIL) {
                return "a table in the UNION ALL has row security";
            }
        }
        return nullptr;
    }

    // Returns why the table is left to a scan, or null.
    const char* AddIndexOf(RelOptInfo* table, InputPlan& plan, double* rows) {
        if (const char* obstacle = WhyNotIndexed(table)) {
            return obstacle;
        }
        List* columns = ColumnsOf(table);
        if (columns == NIL) {
            return "the query reads a system column or a whole row";
        }
        const char* why_not = nullptr;
        const bool by_columns = plan.input == Input::kColumns;
        const IndexOptInfo* best = nullptr;
        std::pair<bool, Cost> least;
        double best_rows = 0;
        Cost opening = 0;
        for (const IndexOptInfo* index : Each<IndexOptInfo>(AcerIndexesOf(table))) {
            const IndexOffer offer(source_, table, index, filter_);
            if (const char* obstacle = offer.WhyUnusable()) {
                obstacle = psprintf("\"%s\" %s", get_rel_name(index->indexoid), obstacle);
                why_not = why_not == nullptr ? obstacle : psprintf("%s; %s", why_not, obstacle);
                continue;
            }
            if (by_columns && !offer.ServesColumns() && !query_settings.forces(Input::kColumns)) {
                why_not = "no index has the pattern's columns";
                continue;
            }
            // Not by its size, since the choice would then tell of rows that the user may not see.
            double own_rows = 0;
            const std::pair rank(!offer.is_by_time(),
                                 by_columns ? offer.CostOfColumns(&own_rows) : offer.CostOfRows(&own_rows));
            if (best == nullptr || rank < least) {
                best = index;
                least = rank;
                best_rows = own_rows;
                opening = offer.OpeningCost();
            }
        }
        if (best == nullptr) {
            return why_not;
        }
        is_by_time_ &= !least.first;
        least.second += opening;
        // Where the choice matters little, the plan should not turn on a few rows, nor on missing statistics.
        const bool beats_scan = !by_columns &&
                                (table->tuples < kFewestRowsToWeigh || !HasStatistics(table)) &&
                                ReadsWholeTable(table->cheapest_total_path);
        plan.total_cost +=
            beats_scan ? std::min(least.second, table->cheapest_total_path->total_cost / 2) : least.second;
        *rows += beats_scan ? std::min(best_rows, source_.estimates.RowsOf(NeededVariables(facts_)) /
                                                      list_length(tables_))
                            : best_rows;
        plan.indexed_tables = lappend(
            plan.indexed_tables, pg::New(IndexedTable{{EntryOf(table)->relid, best->indexoid, 0, columns},
                                                      PlaceOf(root_, table)}));
        return nullptr;
    }

    bool HasStatistics(const RelOptInfo* table) const {
        bool has_some = false;
        for (AttrNumber column = 1; column <= table->max_attr && !has_some; ++column) {
            has_some = get_attavgwidth(EntryOf(table)->relid, column) > 0;
        }
        return has_some;
    }

    // Or does no better than the acer index's own first phase.
    static bool ReadsWholeTable(const Path* path) {
        path = IsA(path, ProjectionPath) ? As<ProjectionPath>(path)->subpath : path;
        const Path* bitmap = IsA(path, BitmapHeapPath) ? As<BitmapHeapPath>(path)->bitmapqual : nullptr;
        return path->pathtype == T_SeqScan ||
               (bitmap != nullptr &&
                (!IsA(bitmap, IndexPath) || IsAcerIndex(As<IndexPath>(bitmap)->indexinfo)));
    }

    const PatternSource& source_;
    PlannerInfo* root_;
    const PatternFacts& facts_;
    List* tables_ = NIL;
    List* filter_ = NIL;
    bool is_by_time_ = true;  // every index so far
};

}  // namespace

ScanPath* PlanPlainScan(const PatternSource& source, RelOptInfo* rel, PlannedScan::Role role) {
    PlannerInfo* root = source.root;
    PathTarget* target = create_empty_pathtarget();
    target->exprs = OnTable(root, rel, source.columns);
    ScanPath scan{.scan = {.role = role, .quals = source.prepared.candidate_quals}};
    scan.path =
        &create_projection_path(root, rel, rel->cheapest_total_path, set_pathtarget_cost_width(root, target))
             ->path;
    scan.cost = scan.path->total_cost + Estimates::ReadingCost(scan.path->rows) +
                source.estimates.TestingCost(scan.path->rows, scan.scan);
    // One table's rows have their positions as columns, which a UNION ALL or a security barrier cannot give.
    scan.scan.tracks_scans = IS_SIMPLE_REL(source.rel) && source.rel->rtekind == RTE_SUBQUERY &&
                             ListScannedPlaces(root, scan.path, &scan.scan.places);
    if (!scan.scan.tracks_scans) {
        scan.scan.places = role == PlannedScan::Role::kTable ? list_make1(PlaceOf(root, rel)) : NIL;
    }
    return pg::New(scan);
}

InputPlan PlanIndexes(const PatternSource& source, double share, const char** why_not) {
    constexpr double kColumnsHandicap = 1.2;
    IndexPlanner planner(source);
    *why_not = planner.FindObstacle();
    if (*why_not != nullptr) {
        return {};
    }
    *why_not = source.facts.why_partitions_stay_whole;
    const InputPlan by_time = *why_not == nullptr ? planner.Plan(Input::kIndex, why_not) : InputPlan();
    const InputPlan by_columns =
        planner.MayReadColumns() ? planner.Plan(Input::kColumns, why_not) : InputPlan();
    // Without partitions, a scan in order of time holds just a window of rows, and one by columns holds all.
    const double handicap = source.facts.keys == NIL ? kColumnsHandicap : 1;
    InputPlan handicapped = by_columns;
    handicapped.startup_cost *= handicap;
    handicapped.total_cost *= handicap;
    return IsPreferred(handicapped, by_time, share) ? by_columns : by_time;
}

}  // namespace acer
