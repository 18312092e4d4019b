#include "query/plan/stream_input.h"

#include <array>

#include "expr/time_units.h"
#include "pg/trees/nodes.h"
#include "query/plan/candidate_filter.h"
#include "query/plan/source_variants.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

using Reach = PlannedAnchor::Reach;

// A plan is tried only if it may save this many times what it costs to plan.
constexpr double kLeastGain = 4;
// A window is extended by at most this many rows; past that, whole partitions are read.
constexpr int64_t kMostNeighbours = 256;
// No plan reads a row, or makes a probe, for less. In units of cpu_tuple_cost.
constexpr double kLeastRowCost = 2;
constexpr double kLeastProbeCost = 30;

class StreamPlanner {
public:
    StreamPlanner(const PatternSource& source, double share, Cost to_beat)
        : facts_(source.facts),
          estimates_(source.estimates),
          variants_(source),
          share_(share),
          to_beat_(to_beat),
          is_forced_(query_settings.forced_input >= static_cast<int>(Input::kCandidates)) {}

    InputPlan Plan() {
        if (!MayPay(0, 1) || !variants_.AreWorthTrying()) {
            return {};
        }
        set_count_ = DivideVariables(facts_, sets_);
        // The rarest may be costly to find, or only seem rare because it has many terms.
        const VariableFacts* rarest = query_settings.enable_probes ? RarestAnchor(nullptr) : nullptr;
        for (const VariableFacts* anchor :
             {rarest, rarest != nullptr && !is_forced_ ? RarestAnchor(rarest) : nullptr}) {
            if (anchor != nullptr) {
                TryAnchor(*anchor);
            }
        }
        if (query_settings.enable_ordered_input) {
            TryStreams();
        }
        return best_;
    }

private:
    bool MayPay(Cost least, int plans) const {
        return is_forced_ || share_ * least + kLeastGain * plans * variants_.planning_cost() < to_beat_;
    }

    void Offer(const InputPlan& plan) {
        const auto rank = [&](const InputPlan& one) {
            return std::pair(!query_settings.forces(one.input), one.CostOf(share_));
        };
        if (!best_.exists() || rank(plan) < rank(best_)) {
            best_ = plan;
            to_beat_ = std::min(to_beat_, plan.CostOf(share_));
        }
    }

    // Adds a scan that is run so many times. Returns false if there is none.
    static bool Add(InputPlan& plan, ScanPath* scan, double loops = 1) {
        if (scan == nullptr) {
            return false;
        }
        const PlannedScan::Role role = scan->scan.role;
        plan.scans = lappend(plan.scans, scan);
        plan.total_cost += loops * scan->cost;
        if (role == PlannedScan::Role::kAnchors || role == PlannedScan::Role::kStream ||
            role == PlannedScan::Role::kLead) {
            plan.startup_cost += role == PlannedScan::Role::kAnchors || scan->scan.is_ordered
                                     ? scan->path->startup_cost
                                     : scan->cost;
        }
        return true;
    }

    ScanPath* StreamOf(int set) {
        return streams_[set] =
                   streams_[set] != nullptr ? streams_[set] : variants_.Stream(sets_[set], share_);
    }

    void TryStreams() {
        const uint64_t needed = NeededVariables(facts_);
        const double rows = estimates_.RowsOf(needed);
        const Cost least = rows * kLeastRowCost * cpu_tuple_cost + Estimates::MatchingCost(rows);
        const auto offer = [&](InputPlan plan) {
            const bool is_sorted_here =
                list_length(plan.scans) == 1 && !As<ScanPath>(linitial(plan.scans))->scan.is_ordered;
            plan.input = is_sorted_here ? Input::kCandidates : Input::kMerge;
            plan.total_cost += Estimates::MatchingCost(rows);
            Offer(plan);
        };
        InputPlan merged{.startup_cost = 0, .total_cost = 0};
        bool is_complete = MayPay(least, set_count_);
        for (int set = 0; set < set_count_ && is_complete; ++set) {
            is_complete = Add(merged, StreamOf(set));
        }
        if (is_complete) {
            offer(merged);
        }
        InputPlan single{.startup_cost = 0, .total_cost = 0};
        if (set_count_ > 1 && MayPay(least, 1) && Add(single, variants_.Stream(needed, share_))) {
            offer(single);
        }
    }

    double AnchorRows(const VariableFacts& anchor) const {
        return clamp_row_est(estimates_.all_rows() * estimates_.ShareMeeting(anchor.safe_terms));
    }

    // Without an anchor. Of a variable's several terms, an index may serve only the first.
    double RowsToRead() const {
        double rows = estimates_.RowsOf(NeededVariables(facts_));
        for (const VariableFacts& variable : facts_.variables) {
            if (variable.is_candidate && list_length(variable.safe_terms) > 1) {
                rows += estimates_.all_rows() *
                        estimates_.ShareMeeting(list_make1(linitial(variable.safe_terms)));
            }
        }
        return rows;
    }

    const VariableFacts* RarestAnchor(const VariableFacts* other_than) const {
        const VariableFacts* rarest = nullptr;
        double fewest = INFINITY;
        for (const VariableFacts& variable : facts_.variables) {
            if (!variable.is_anchor() || facts_.output == Output::kWithUnmatched ||
                (other_than != nullptr && equal(variable.safe_terms, other_than->safe_terms))) {
                continue;
            }
            const double rows = AnchorRows(variable);
            const double work = rows * kLeastRowCost + estimates_.WindowsOf(variable, rows) * kLeastProbeCost;
            rarest = work < fewest ? &variable : rarest;
            fewest = std::min(fewest, work);
        }
        return rarest;
    }

    // The narrowest windows that are sure to hold every match, and every row that could tell against one.
    // Without `may_count_rows`, they are not extended by a number of rows.
    PlannedAnchor WindowsAround(const VariableFacts& variable, bool may_count_rows) const {
        PlannedAnchor anchor{.variable = static_cast<int>(&variable - facts_.variables.data()),
                             .fewest_rows = variable.fewest_rows,
                             .needs_earlier = !variable.opens || facts_.looks_before_match,
                             .needs_later = !variable.closes || facts_.looks_after_match};
        // One row may be both the first and the last of a longer match's anchor rows.
        anchor.needs_later |= !anchor.needs_earlier && variable.fewest_rows == 1;
        const SortKey& time = facts_.time;
        if (time.value == nullptr || time.descending || time.nulls_first || facts_.has_edges ||
            !HasIntegerUnits(pg::BaseTypeOf(time.value))) {
            return anchor;
        }
        const bool has_span = std::isfinite(facts_.span);
        const int64_t others = has_span ? 0 : facts_.longest - 1;
        if (!has_span && (facts_.needs_only_candidates || facts_.strategy != Strategy::kContiguous ||
                          others > kMostNeighbours)) {
            return anchor;
        }
        const int64_t before = facts_.rows_behind + (anchor.needs_earlier ? others : 0);
        const int64_t after = facts_.rows_ahead + others;
        const bool counts_rows = before > 0 || after > 0 || !has_span;
        if (counts_rows &&
            (!may_count_rows || facts_.is_numbered || std::max(before, after) > kMostNeighbours)) {
            return anchor;
        }
        anchor.reach = has_span ? Reach::kSpan : Reach::kRows;
        anchor.rows_before = static_cast<int>(before);
        anchor.rows_after = static_cast<int>(after);
        anchor.parts_windows = !facts_.needs_only_candidates && !facts_.is_numbered;
        return anchor;
    }

    // The set whose own stream can stand for the anchor's rows, which then need not be read twice; or -1.
    int LeadSet(const PlannedAnchor& anchor, double rows) const {
        const auto* set = std::ranges::find_if(
            sets_, [&](uint64_t variables) { return (variables >> anchor.variable & 1) != 0; });
        return facts_.needs_only_candidates && anchor.fewest_rows == 1 && set != sets_.end() &&
                       set_count_ > 1 && estimates_.RowsOf(*set) <= 2 * rows
                   ? static_cast<int>(set - sets_.begin())
                   : -1;
    }

    static ScanPath* AsLead(const ScanPath* stream) {
        ScanPath* lead = stream != nullptr ? pg::New(*stream) : nullptr;
        if (lead != nullptr) {
            lead->scan.role = PlannedScan::Role::kLead;
        }
        return lead;
    }

    void TryAnchor(const VariableFacts& variable) {
        const double rows = AnchorRows(variable);
        const double windows = clamp_row_est(estimates_.WindowsOf(variable, rows));
        if (!is_forced_ && windows * 2 > RowsToRead()) {
            return;
        }
        if (!MayPay(rows * 2 * kLeastRowCost * cpu_tuple_cost, 2 + set_count_)) {
            return;
        }
        InputPlan plan{.input = Input::kAnchored, .startup_cost = 0, .total_cost = 0};
        plan.anchor = WindowsAround(variable, true);
        lead_set_ = LeadSet(plan.anchor, rows);
        if (!Add(plan, lead_set_ >= 0 ? AsLead(StreamOf(lead_set_)) : variants_.Anchors(variable))) {
            return;
        }
        if (plan.anchor.reach == Reach::kRows || plan.anchor.rows_before + plan.anchor.rows_after > 0) {
            TryNeighbours(plan, windows);
            plan.anchor = WindowsAround(variable, false);
        }
        if (plan.anchor.reach != Reach::kPartition) {
            TryWindows(
                plan, windows,
                estimates_.window_share() * (plan.anchor.needs_earlier && plan.anchor.needs_later ? 2 : 1));
        } else if (facts_.keys != NIL) {
            const double partitions = estimates_.partitions();
            TryWindows(plan, clamp_row_est(-partitions * std::expm1(-windows / partitions)), std::nullopt);
        }
    }

    void TryNeighbours(InputPlan plan, double windows) {
        const PlannedAnchor& anchor = plan.anchor;
        const double inside = anchor.reach == Reach::kSpan
                                  ? estimates_.RowsNear(estimates_.all_rows(), 2 * estimates_.window_share())
                                  : 0;
        const double rows = inside + anchor.rows_before + anchor.rows_after + 2;
        plan.scans = list_copy(plan.scans);
        plan.total_cost += Estimates::MatchingCost(windows * rows);
        if (MayPay(plan.total_cost + windows * kLeastProbeCost * cpu_tuple_cost, 3) &&
            Add(plan, variants_.Onward(rows, windows), windows) &&
            (anchor.rows_before == 0 ||
             Add(plan, variants_.Backward(anchor.rows_before, windows), windows))) {
            OfferProbes(plan, !facts_.has_width || anchor.rows_after > 0);
        }
    }

    // Each window covers a share of the history, or else a whole partition.
    void TryWindows(InputPlan plan, double windows, std::optional<double> share) {
        plan.scans = list_copy(plan.scans);
        bool has_probe = false;
        for (int set = 0; set < set_count_; ++set) {
            const double rows = estimates_.RowsOf(sets_[set]);
            const double own = (sets_[set] >> plan.anchor.variable & 1) != 0 ? plan.anchor.fewest_rows : 0;
            plan.total_cost += Estimates::MatchingCost(
                std::min(rows, windows * (own + estimates_.RowsNear(rows, share.value_or(1)))));
            if (set == lead_set_) {
                continue;
            }
            // Plan first what may be the cheaper, and the other only if it still may.
            const Cost least_probing = query_settings.forces(Input::kAnchored) ? INFINITY
                                       : query_settings.forces(Input::kProbe)
                                           ? 0
                                           : windows * kLeastProbeCost * cpu_tuple_cost;
            const Cost least_streaming =
                query_settings.forces(Input::kProbe) || !query_settings.enable_ordered_input
                    ? INFINITY
                    : rows * kLeastRowCost * cpu_tuple_cost;
            const auto probe_cost = [&](const ScanPath* probe) {
                return probe != nullptr ? windows * probe->cost : INFINITY;
            };
            ScanPath* probe =
                least_probing < least_streaming ? variants_.Probe(sets_[set], share, windows) : nullptr;
            ScanPath* stream = least_streaming < probe_cost(probe) ? StreamOf(set) : nullptr;
            const Cost stream_cost = stream != nullptr ? stream->cost : INFINITY;
            if (least_probing >= least_streaming && least_probing < stream_cost) {
                probe = variants_.Probe(sets_[set], share, windows);
            }
            const bool probes = probe_cost(probe) < stream_cost;
            has_probe |= probes;
            if (!(probes ? Add(plan, probe, windows) : Add(plan, stream)) || !MayPay(plan.total_cost, 0)) {
                return;
            }
        }
        if (has_probe) {
            OfferProbes(plan, share && !facts_.has_width);
        } else {
            Offer(plan);
        }
    }

    // Probes find no null, so further plans stand by in case the anchor's rows lead to one.
    void OfferProbes(InputPlan& plan, bool may_need_null_times) {
        plan.input = Input::kProbe;
        bool has_null_key = false;
        for (const Expr* key : Each<Expr>(facts_.keys)) {
            has_null_key |= !variants_.IsNeverNull(key);
        }
        if (MayPay(plan.total_cost, 0) && (!has_null_key || Add(plan, variants_.NullKeys(), 0)) &&
            (!may_need_null_times || variants_.IsNeverNull(facts_.time.value) ||
             Add(plan, variants_.NullTimes(), 0))) {
            Offer(plan);
        }
    }

    const PatternFacts& facts_;
    const Estimates& estimates_;
    SourceVariants variants_;
    double share_;
    Cost to_beat_;
    bool is_forced_;
    std::array<uint64_t, kMaskBits> sets_{};
    int set_count_ = 0;
    int lead_set_ = -1;
    std::array<ScanPath*, kMaskBits> streams_{};  // by set, once planned
    InputPlan best_;
};

}  // namespace

InputPlan PlanStreams(const PatternSource& source, double share, Cost to_beat) {
    return StreamPlanner(source, share, to_beat).Plan();
}

}  // namespace acer
