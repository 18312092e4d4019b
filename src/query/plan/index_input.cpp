#include "query/plan/index_input.h"

#include "index/scan/terms.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"
#include "index/storage/page.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/replaced_paths.h"
#include "query/plan/candidate_filter.h"
#include "query/plan/outer_filters.h"
#include "query/plan/places.h"

extern "C" {
#include "access/genam.h"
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

// These are in units of cpu_tuple_cost: to start a scan, for a page of the buffer, and for a page's share of
// the directory; and for an event, to test it in its cluster, to filter it by window, to return it, and to
// fetch it from a cached page.
constexpr double kStartCost = 2000;
constexpr double kBufferPageCost = 50;
constexpr double kDirectoryCost = 0.1;
constexpr double kTestCost = 0.02;
constexpr double kFilterCost = 2;
constexpr double kReturnCost = 4;
constexpr double kFetchCost = 4;
// The second phase also tests some of the terms that compare rows. They are taken to leave this share.
constexpr double kTiedShare = 0.5;
// In a smaller table an index is always preferred to a scan.
constexpr double kFewestRowsToWeigh = 50000;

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

// One acer index of one table, with what it would be asked for.
class IndexOffer {
public:
    IndexOffer(const PatternSource& source, RelOptInfo* table, const IndexOptInfo* index, List* filter)
        : source_(source), facts_(source.facts), table_(table), index_(index), filter_(Local(filter)) {
        Relation relation = index_open(index->indexoid, NoLock);
        const Meta meta =
            pg::Enter([&] { return ReportingDamage(relation, [&] { return ReadMeta(relation); }); });
        index_close(relation, NoLock);
        time_column_ = meta.has_type != 0 ? 1 : 0;
        buffer_pages_ = static_cast<double>(meta.tail.serial - meta.head.serial);
        for (const TargetEntry* column : Each<TargetEntry>(index->indextlist)) {
            columns_ = lappend(columns_, pg::WithoutRelabel(column->expr));
        }
        const auto is_indexed_time = [&](Expr* time) {
            return time != nullptr && equal(pg::WithoutRelabel(linitial(Local(list_make1(time)))),
                                            list_nth(columns_, time_column_));
        };
        is_by_time_ = is_indexed_time(facts_.time.value);
        for (Expr* time : Each<Expr>(facts_.window_times)) {
            has_window_ |= is_indexed_time(time);
        }
    }

    const char* WhyUnusable() const {
        const uint64_t needed = NeededVariables(facts_);
        bool wants_any_row = needed == UINT64_MAX;
        const bool is_partial =
            index_->indpred != NIL && !predicate_implied_by(index_->indpred, filter_, false);
        if (is_partial && wants_any_row) {
            return "is partial, and the pattern needs adjacent rows";
        }
        for (const VariableFacts& variable : facts_.variables) {
            wants_any_row |= variable.is_candidate && variable.terms == NIL;
            if (is_partial && variable.is_candidate &&
                !predicate_implied_by(index_->indpred, list_concat_copy(filter_, Local(variable.terms)),
                                      false)) {
                return "is partial, and some variable's condition does not imply its predicate";
            }
        }
        return wants_any_row && !is_by_time_ && !has_window_
                   ? "has another time column than ORDER BY, and the pattern needs every row"
                   : nullptr;
    }

    bool is_by_time() const { return is_by_time_ || has_window_; }

    // To read its directory and its buffer.
    Cost OpeningCost() const {
        return (kStartCost + kDirectoryCost * index_->pages + kBufferPageCost * buffer_pages_) *
               cpu_tuple_cost;
    }

    // For the rest. Sets `rows` to how many it gives.
    Cost CostOf(double* rows) const {
        const double events = clamp_row_est(table_->tuples);
        const Estimates& estimates = source_.estimates;
        // Where tables overlap in time, only the windows of all their events together narrow each.
        const bool is_alone = !estimates.tables_overlap();
        double rarest = INFINITY;  // of the required variables
        for (const VariableFacts& variable : facts_.variables) {
            if (variable.is_required && variable.terms != NIL) {
                rarest = std::min(rarest, is_alone ? events * Share(variable.terms, list_length(columns_))
                                                   : estimates.RowsOf(variable));
            }
        }
        const bool narrows = has_window_ && std::isfinite(rarest) && WindowFilterIsEnabled();
        const double width = 2 * estimates.window_share();
        const double open =
            narrows ? std::min(1.0, rarest * width) : 1;  // the share of the history that is read
        const bool has_keys = is_alone && facts_.keys != NIL && Covers(Local(facts_.keys));

        Cost cost = 0;
        double returned = 0;
        *rows = 0;
        const auto add = [&](List* terms, bool is_tied) {
            const double passing = events * Share(terms, list_length(columns_));
            const double read = passing <= rarest ? 1 : open;
            double kept = narrows && has_keys && passing > rarest
                              ? std::min(read * passing, rarest * estimates.RowsNear(passing, width))
                              : read * passing;
            if (narrows && is_alone) {
                kept =
                    std::min(kept, passing * ShareAccompanied(terms, has_keys) * (is_tied ? kTiedShare : 1));
            }
            cost += read * (kTestCost * events * Share(terms, time_column_ + 1) + kFilterCost * passing);
            returned += kept;
            *rows += kept * Share(terms, -1) / std::max(passing / events, 1e-12);
        };
        List* seen = NIL;
        for (const VariableFacts& variable : facts_.variables) {
            if (variable.is_candidate && !list_member(seen, variable.terms)) {
                seen = lappend(seen, variable.terms);
                add(variable.terms, variable.other_terms > 0);
            }
        }
        if (!facts_.needs_only_candidates) {
            add(NIL, false);
        }
        returned = std::min(returned, events);
        *rows = std::min(*rows, returned);
        return (cost + kReturnCost * returned) * cpu_tuple_cost + CostOfFetches(returned);
    }

private:
    List* Local(List* expressions) const {
        return IS_OTHER_REL(table_) ? As<List>(eval_const_expressions(
                                          source_.root, As(OnTable(source_.root, table_, expressions))))
                                    : expressions;
    }

    // Whether the expressions read only so many of the index's first columns.
    bool Covers(const void* expressions, int count = INDEX_MAX_KEYS) const {
        const List* columns = list_truncate(list_copy(columns_), count);
        bool covers = true;
        pg::Walk(expressions, [&](Node* node) {
            const bool is_column = list_member(columns, node);
            covers &= is_column || !IsA(node, Var);
            return !is_column;
        });
        return covers;
    }

    // The share of the table's rows that pass the filter and the terms, as far as so many of the index's
    // columns can tell; or with -1, altogether.
    double Share(List* terms, int count) const {
        List* tested = NIL;
        for (Expr* term : Each<Expr>(list_concat_copy(filter_, Local(terms)))) {
            tested = count < 0 || Covers(term, count) ? lappend(tested, term) : tested;
        }
        return clauselist_selectivity(source_.root, tested, static_cast<int>(table_->relid), JOIN_INNER,
                                      nullptr);
    }

    // Of the events that meet the terms, the share that have one of each other required variable in reach.
    double ShareAccompanied(const List* terms, bool has_keys) const {
        const Estimates& estimates = source_.estimates;
        const double width = estimates.window_share();
        double share = 1;
        for (const VariableFacts& other : facts_.variables) {
            if (other.is_required && other.terms != NIL && !equal(other.terms, terms)) {
                // Half of the rows near an event lie on the wrong side of it.
                const double rows = estimates.RowsOf(other);
                const double near = has_keys ? estimates.RowsNear(rows, 2 * width) / 2 : rows * width;
                share *= -std::expm1(-near);
            }
        }
        return share;
    }

    Cost CostOfFetches(double rows) const {
        List* read = list_concat_copy(filter_, Local(facts_.matched_values));
        for (const VariableFacts& variable : facts_.variables) {
            read = list_concat(read, Local(variable.terms));
        }
        const double fetches = is_by_time() && Covers(read) ? rows * (1 - table_->allvisfrac) : rows;
        const double pages = index_pages_fetched(fetches, table_->pages, index_->pages, source_.root);
        // Events lie mostly in order of time, so the pages come nearly in order, and cheaply if they are
        // many.
        const double density = std::sqrt(std::min(1.0, pages / std::max<double>(table_->pages, 1)));
        return kFetchCost * cpu_tuple_cost * fetches +
               pages * (random_page_cost - density * (random_page_cost - seq_page_cost));
    }

    const PatternSource& source_;
    const PatternFacts& facts_;
    RelOptInfo* table_;
    const IndexOptInfo* index_;
    List* filter_;
    List* columns_ = NIL;
    int time_column_ = 1;
    double buffer_pages_ = 0;
    bool is_by_time_ = false;
    bool has_window_ = false;
};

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
        return facts_.why_no_index;
    }

    InputPlan Plan(const char** why_not) {
        InputPlan plan{.input = Input::kIndex, .startup_cost = 0, .total_cost = 0, .filter = filter_};
        double rows = 0;
        for (RelOptInfo* table : Each<RelOptInfo>(tables_)) {
            const char* obstacle = AddIndexOf(table, plan, &rows);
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
        const bool is_sorted =
            facts_.keys != NIL || list_length(tables_) > 1 || !is_by_time_ || facts_.time.descending;
        plan.total_cost += is_sorted ? source_.estimates.SortingCost(rows) : 0;
        plan.startup_cost = is_sorted ? plan.total_cost : 0;
        plan.total_cost += Estimates::MatchingCost(rows);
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
            // Not by its size, since the choice would then tell of rows that the user may not see.
            double own_rows = 0;
            const std::pair rank(!offer.is_by_time(), offer.CostOf(&own_rows));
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
        const bool beats_scan = (table->tuples < kFewestRowsToWeigh || !HasStatistics(table)) &&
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

InputPlan PlanIndexes(const PatternSource& source, const char** why_not) {
    IndexPlanner planner(source);
    *why_not = planner.FindObstacle();
    return *why_not == nullptr ? planner.Plan(why_not) : InputPlan();
}

}  // namespace acer
