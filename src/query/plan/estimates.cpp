#include "query/plan/estimates.h"

#include "expr/time_units.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"

extern "C" {
#include "catalog/pg_statistic.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"
}

namespace acer {
namespace {

// A parent's statistics are often missing, so some children's stand for them.
constexpr int kChildrenSampled = 8;
// A partition's events come in bursts, so an event has about this many others in its window even if that is
// short.
constexpr double kRowsInBurst = 8;
// An event is likelier to lie in a busy partition than in an average one.
constexpr double kSkew = 3;
// Tables overlap in time if their ranges add up to this many times the whole.
constexpr double kOverlap = 1.5;
// A term that compares rows, such as B.card = A.card.
constexpr double kOtherTermSelectivity = 1.0 / 3;
// The rows in a match that has no limit to its length.
constexpr double kRowsInOpenMatch = 10;
constexpr double kMostMatchesPerStart = 1000;
// For a start and a variable. Where it has more candidates, a hash is likely to find them.
constexpr double kMostTries = 32;

// These are in units of cpu_tuple_cost.
constexpr double kReadingCost = 1;
constexpr double kTestingCost = 0.5;  // for a variable, beside what its operators cost
constexpr double kDealingCost = 2;
constexpr double kUncachedCost = 3;  // more, for so many rows that they outgrow the CPU's caches
constexpr double kSpillingCost = 20;
constexpr double kMatchingCost = 5;
constexpr double kPackingCost = 0.4;
constexpr double kPackedSpillingCost = 0.6;  // more
constexpr double kPoolingCost = 1.5;         // more, for a key that is no integer
constexpr double kPackedMatchingCost = 1.5;
constexpr double kTryCost = 3;
constexpr double kBatchedTryCost = 0.3;
constexpr double kBytesPerPackedRow = 20;
constexpr double kBytesPerSortedRow = 100;
constexpr double kCachedRows = 200000;

List* LargestTables(const PlannerInfo* root, RelOptInfo* source) {
    List* tables = LiveTables(root, source);
    list_sort(tables, [](const ListCell* a, const ListCell* b) {
        const double difference = As<RelOptInfo>(lfirst(b))->tuples - As<RelOptInfo>(lfirst(a))->tuples;
        return difference < 0 ? -1 : difference > 0 ? 1 : 0;
    });
    return list_truncate(tables, kChildrenSampled);
}

struct TimeRange {
    double least = INFINITY;
    double greatest = -INFINITY;

    void Add(const TimeRange& other) {
        *this = {std::fmin(least, other.least), std::fmax(greatest, other.greatest)};
    }
    double width() const { return greatest > least ? greatest - least : 0; }
};

// By the column's statistics; empty if there are none.
TimeRange RangeOf(PlannerInfo* root, Expr* time) {
    VariableStatData statistics;
    examine_variable(root, As(time), 0, &statistics);
    const Oid type = pg::BaseTypeOf(time);
    TimeRange range;
    for (const int kind : {STATISTIC_KIND_HISTOGRAM, STATISTIC_KIND_MCV}) {
        AttStatsSlot slot;
        if (!HeapTupleIsValid(statistics.statsTuple) ||
            !get_attstatsslot(&slot, statistics.statsTuple, kind, InvalidOid, ATTSTATSSLOT_VALUES)) {
            continue;
        }
        for (int i = 0; i < slot.nvalues && getBaseType(slot.valuetype) == type; ++i) {
            const double value = ToDouble(type, slot.values[i]);
            // An infinite timestamp says nothing of how the others are spread.
            if (std::abs(value) < 0x1p62) {
                range.Add({value, value});
            }
        }
        free_attstatsslot(&slot);
    }
    ReleaseVariableStats(statistics);
    return range;
}

}  // namespace

Estimates::Estimates(PlannerInfo* root, RelOptInfo* source, const PatternFacts& facts, List* candidate_quals)
    : root_(root),
      source_(source),
      facts_(facts),
      variable_rows_(palloc_array(double, facts.variables.size())) {
    if (IS_SIMPLE_REL(source) && !IS_DUMMY_REL(source) && planner_rt_fetch(source->relid, root)->inh) {
        sample_ = LargestTables(root, source);
    }
    const double rows = clamp_row_est(source->rows);
    all_rows_ = clamp_row_est(rows / std::max(ShareMeeting(candidate_quals), 1e-9));
    if (IS_SIMPLE_REL(source) && sample_ == NIL) {
        all_rows_ = std::min(all_rows_, std::max(source->tuples, rows));
    }
    for (size_t id = 0; id < facts.variables.size(); ++id) {
        variable_rows_[id] =
            std::min(rows, clamp_row_est(all_rows_ * ShareMeeting(facts.variables[id].terms)));
    }
    if (facts.keys != NIL && !IS_DUMMY_REL(source)) {
        List* keys =
            sample_ != NIL ? OnTable(root, linitial_node(RelOptInfo, sample_), facts.keys) : facts.keys;
        partitions_ = estimate_num_groups(root, keys, all_rows_, nullptr, nullptr);
    }
    if (std::isfinite(facts.span)) {
        const double history = MeasureHistory();
        window_share_ = history > 0 ? std::min(1.0, facts.span / history) : DEFAULT_RANGE_INEQ_SEL;
    }
}

double Estimates::ShareMeeting(List* terms) const {
    if (terms == NIL || sample_ == NIL) {
        return clauselist_selectivity(root_, terms, 0, JOIN_INNER, nullptr);
    }
    double meeting = 0;
    double all = 0;
    for (const RelOptInfo* table : Each<RelOptInfo>(sample_)) {
        auto* own = As<List>(eval_const_expressions(root_, As(OnTable(root_, table, terms))));
        meeting += clamp_row_est(table->tuples) * clauselist_selectivity(root_, own, 0, JOIN_INNER, nullptr);
        all += clamp_row_est(table->tuples);
    }
    return meeting / all;
}

// Returns its length, or 0 if that is not known. Sets `tables_overlap_`.
double Estimates::MeasureHistory() {
    if (sample_ == NIL) {
        return RangeOf(root_, facts_.time.value).width();
    }
    TimeRange all;
    double widths = 0;
    for (const RelOptInfo* table : Each<RelOptInfo>(sample_)) {
        const TimeRange own =
            RangeOf(root_, As<Expr>(linitial(OnTable(root_, table, list_make1(facts_.time.value)))));
        all.Add(own);
        widths += own.width();
    }
    tables_overlap_ = widths > 0 ? widths > kOverlap * all.width()
                                 : list_length(sample_) > 1 && source_->part_scheme != nullptr &&
                                       source_->part_scheme->strategy == PARTITION_STRATEGY_HASH;
    return tables_overlap_ ? all.width()
                           : std::max(all.width(), widths * list_length(LiveTables(root_, source_)) /
                                                       list_length(sample_));
}

double Estimates::RowsOf(uint64_t variables) const {
    if (variables == UINT64_MAX) {
        return all_rows_;
    }
    double rows = 0;
    for (size_t id = 0; id < facts_.variables.size(); ++id) {
        bool is_counted = (variables >> id & 1) == 0;
        for (size_t earlier = 0; earlier < id && !is_counted; ++earlier) {
            is_counted = (variables >> earlier & 1) != 0 &&
                         equal(facts_.variables[earlier].terms, facts_.variables[id].terms);
        }
        rows += is_counted ? 0 : variable_rows_[id];
    }
    return std::min(rows, clamp_row_est(source_->rows));
}

double Estimates::RowsNear(double rows, double share) const {
    if (facts_.keys == NIL) {
        return rows * share;
    }
    const double in_partition = std::min(rows, kSkew * rows / partitions_);
    return std::min(in_partition, in_partition * share + kRowsInBurst * rows / all_rows_);
}

double Estimates::WindowsOf(const VariableFacts& anchor, double rows) const {
    // The chance of a further row falls more slowly than it would if they were independent.
    return rows * std::pow(std::min(1.0, RowsNear(rows, window_share_)), std::sqrt(anchor.fewest_rows - 1));
}

double Estimates::MatchesPerStart(const VariableFacts& rarest) const {
    double matches = 1;
    for (const VariableFacts& variable : facts_.variables) {
        if (!variable.is_required) {
            continue;
        }
        const double chance = std::pow(kOtherTermSelectivity, variable.other_terms);
        if (&variable == &rarest) {
            matches *= chance;
        } else if (!facts_.needs_only_candidates && facts_.strategy == Strategy::kContiguous) {
            matches *= chance * RowsOf(variable) / all_rows_;
        } else {
            const double choices = chance * RowsNear(RowsOf(variable), window_share_);
            matches *= facts_.strategy == Strategy::kAnyMatch && !facts_.prefers_longest
                           ? choices
                           : std::min(1.0, choices);
        }
    }
    return std::min(matches, kMostMatchesPerStart);
}

double Estimates::Matches() const {
    if (facts_.output == Output::kWithUnmatched) {
        return all_rows_;
    }
    const VariableFacts* rarest = nullptr;
    for (const VariableFacts& variable : facts_.variables) {
        rarest = variable.is_required && (rarest == nullptr || RowsOf(variable) < RowsOf(*rarest)) ? &variable
                                                                                                   : rarest;
    }
    const double length =
        std::min(static_cast<double>(std::max<int64_t>(facts_.longest, 1)), kRowsInOpenMatch);
    double matches = rarest != nullptr ? RowsOf(*rarest) * MatchesPerStart(*rarest) : all_rows_;
    if (facts_.resume == Resume::kPastLastRow) {
        matches = std::min(matches, std::max(all_rows_ / length, std::min(partitions_, all_rows_)));
    }
    return clamp_row_est(facts_.output == Output::kOneRow ? matches : matches * length);
}

Cost Estimates::ReadingCost(double rows) {
    return rows * kReadingCost * cpu_tuple_cost;
}

Cost Estimates::TestingCost(double rows, const PlannedScan& scan) const {
    List* tests = NIL;
    for (size_t id = 0; id < facts_.variables.size(); ++id) {
        List* terms =
            (scan.variables >> id & 1) != 0 ? list_difference(facts_.variables[id].terms, scan.quals) : NIL;
        tests = terms != NIL ? list_append_unique(tests, terms) : tests;
    }
    QualCost operators;
    cost_qual_eval(&operators, tests, root_);
    return rows * (list_length(tests) * kTestingCost * cpu_tuple_cost + operators.per_tuple);
}

Cost Estimates::SortingCost(double rows) const {
    const bool spills = rows * kBytesPerSortedRow > work_mem * 1024.0;
    // Partitions are sorted too, unless their keys are integers.
    const bool is_radix = list_length(facts_.keys) == 1 && HasIntegerUnits(pg::TypeOf(linitial(facts_.keys)));
    const double groups = is_radix ? 0 : std::min(rows, partitions_);
    return rows *
               (spills ? kSpillingCost
                       : kDealingCost + kUncachedCost * std::max(0.0, 1 - kCachedRows / rows)) *
               cpu_tuple_cost +
           2 * cpu_operator_cost * groups * std::log2(groups + 1);
}

Cost Estimates::MatchingCost(double rows) {
    return rows * kMatchingCost * cpu_tuple_cost;
}

Cost Estimates::TryingCost(bool by_columns) const {
    if (!facts_.is_chain || facts_.variables.empty()) {
        return 0;
    }
    // The first variable's rows are the starts.
    double tries = 0;
    for (const VariableFacts& variable : facts_.variables.subspan(1)) {
        const double candidates = std::min(RowsNear(RowsOf(variable), window_share_), kMostTries);
        tries += variable.other_terms > 0 ? RowsOf(facts_.variables[0]) * candidates : 0;
    }
    return tries * (by_columns ? kBatchedTryCost : kTryCost) * cpu_tuple_cost;
}

Cost Estimates::PackingCost(double rows) const {
    double per_row = kPackingCost + (rows * kBytesPerPackedRow > work_mem * 1024.0 ? kPackedSpillingCost : 0);
    double ranked = 0;
    for (const Expr* key : Each<Expr>(facts_.keys)) {
        if (!HasIntegerUnits(pg::BaseTypeOf(key))) {
            per_row += kPoolingCost;
            ranked = std::min(rows, partitions_);
        }
    }
    return rows * per_row * cpu_tuple_cost + 2 * cpu_operator_cost * ranked * std::log2(ranked + 1);
}

Cost Estimates::PackedMatchingCost(double rows) {
    return rows * kPackedMatchingCost * cpu_tuple_cost;
}

}  // namespace acer
