#include "query/exec/explain.h"

#include <cmath>
#include <string>

#include "index/storage/options.h"
#include "pg/internals/compat.h"
#include "pg/internals/foreign.h"
#include "pg/runtime/rights.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "utils/fmgrprotos.h"
#include "utils/ruleutils.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

constexpr const char* kHidden = "hidden, because the user may not read the whole table";

const char* ToText(Oid type, Datum value) {
    Oid function = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &function, &is_varlena);
    return OidOutputFunctionCall(function, value);
}

// A span carries a margin for rounding, which is of no interest to a reader.
const char* DescribeSpan(Oid type, double span) {
    if ((type != TIMESTAMPOID && type != TIMESTAMPTZOID) || span > 0x1p62) {
        return psprintf(span == std::floor(span) ? "%.0f%s" : "%.5g%s", span, type == DATEOID ? " days" : "");
    }
    const ::Interval interval{
        .time = static_cast<TimeOffset>(span < 1e6 ? span : std::floor(span / 1e3) * 1e3),
        .day = 0,
        .month = 0};
    return ToText(INTERVALOID, DirectFunctionCall1(interval_justify_hours, IntervalPGetDatum(&interval)));
}

bool MayReadAllOf(const List* tables) {
    bool may = true;
    for (int i = 0; i < list_length(tables); ++i) {
        may = may && pg::MayReadAllRows(list_nth_oid(tables, i));
    }
    return may;
}

class ClauseExplainer {
public:
    ClauseExplainer(const ExplainTarget& target, const PlannedClause& planned, const Analysis& analysis,
                    const SourcePlans& plans)
        : target_(target),
          planned_(planned),
          analysis_(analysis),
          pattern_(analysis.pattern()),
          input_(plans.input()),
          index_(plans.indexes()),
          sees_all_rows_(pg::Call([&] { return MayReadAllOf(planned.tables); })),
          shows_counts_(sees_all_rows_ || !index_.are_used()) {}

    void ShowPlan() const {
        Show("Pattern", PrintPattern(pattern_));
        Show("Strategy", pattern_.strategy == Strategy::kAnyMatch    ? "skip till any match"
                         : pattern_.strategy == Strategy::kNextMatch ? "skip till next match"
                         : analysis_.plan.skips_rows()               ? "contiguous, jumping over gaps"
                                                                     : "contiguous");
        if (pattern_.prefers_longest) {
            Show("Prefers", "the longest match");
        }
        std::string windows;
        for (const MatchWindow& window : analysis_.windows) {
            // Of several that might hold, the one that the index can use is the one that counts.
            if (index_.window() == nullptr || index_.window() == &window) {
                const char* description = pg::Call([&] { return Describe(window); });
                windows += (windows.empty() ? "" : "; ") + std::string(description);
            }
        }
        Show("Window", windows.empty() ? "none" : windows);
        Show("Input", DescribeInput());
        if (!index_.are_used()) {
            const char* why_not = index_.why_not() != nullptr ? index_.why_not()
                                  : planned_.no_index != nullptr
                                      ? planned_.no_index
                                      : "the pattern now needs the rows of its gaps";
            Show("Index", std::string("none, because ") + why_not);
            return;
        }
        std::string names;
        for (const TableIndex& table : index_.tables()) {
            names += names.empty() ? "" : ", ";
            names += pg::Call([&] { return quote_identifier(table.name()); });
        }
        Show("Index", names);
        Show("Filtering", DescribeFiltering());
        // Each table has its own order, which tells which variable is the rarest in it.
        if (index_.spans_tables() || !shows_counts_) {
            return;
        }
        const std::unique_ptr<CandidateScan> scan =
            index_.tables()[0].Open(index_.order() != IndexOrder::kOther, true);
        std::string order;
        for (const VariableId variable : scan->FilterOrder()) {
            order += (order.empty() ? "" : ", ") + NameOf(variable);
        }
        scan->Close();
        Show("Filter Order", order);
    }

    void ShowWorkers(int planned, const RunStatistics& statistics) const {
        Show("Split", analysis_.partition_by.empty() ? "by time, if long" : "by partition, if long");
        Show("Workers Planned", planned);
        // Whether a run is split depends on a sample of the whole table.
        if (target_.state->analyze && sees_all_rows_) {
            Show("Workers Launched", statistics.workers_launched);
        }
    }

    void ShowRun(const RunStatistics& statistics) const {
        const CandidateStatistics& index = statistics.index;
        if (!shows_counts_) {
            Show("Counts", kHidden);
            return;
        }
        if (statistics.mixed_sources && index_.window() != nullptr) {
            Show("Second Phase", "skipped, because a child without an index has candidates");
        }
        if (statistics.out_of_order) {
            Show("Second Phase", "skipped, because the time decreases in physical order");
        }
        if (index_.are_used()) {
            Show("Clusters", "read=" + std::to_string(index.clusters_read) +
                                 " skipped=" + std::to_string(index.clusters_skipped));
            Show("Buffered Events", index.buffered_events);
            for (VariableId variable = 0; variable < static_cast<int>(index.variables.size()); ++variable) {
                if (analysis_.candidate_variables.value_or(analysis_.single_row_variables)[variable]) {
                    Show("Events of " + NameOf(variable),
                         "phase 1=" + std::to_string(index.variables[variable].first_phase) +
                             " phase 2=" + std::to_string(index.variables[variable].second_phase));
                }
            }
            Show("Heap Fetches", index.heap_fetches);
        }
        Show("Rows Read", statistics.rows_read);
        Show("Rows Searched", statistics.rows_matched_on);
        if (statistics.rows_batched > 0) {
            Show("Rows Searched in Batches", statistics.rows_batched);
        }
        std::string reached;
        for (VariableId variable = 0; variable < static_cast<int>(statistics.reached.size()); ++variable) {
            if (!pattern_.variables[variable].negated) {
                reached += (reached.empty() ? "" : " ") + NameOf(variable) + "=" +
                           std::to_string(statistics.reached[variable]);
            }
        }
        Show("Partial Matches", reached);
        Show("Matches", statistics.matches);
        if (target_.state->verbose) {
            Show("Search Steps", statistics.steps);
        }
        pg::Call([&] {
            if (statistics.spilled_bytes > 0) {
                ExplainPropertyInteger("Disk Usage", "kB", statistics.spilled_bytes / 1024, target_.state);
            }
            if (target_.state->timing) {
                ExplainPropertyFloat("Reading Time", "ms", INSTR_TIME_GET_MILLISEC(statistics.reading_time),
                                     3, target_.state);
            }
        });
    }

private:
    void Show(const std::string& label, const std::string& value) const {
        pg::Call([&] { ExplainPropertyText(label.c_str(), value.c_str(), target_.state); });
    }

    void Show(const char* label, int64_t value) const {
        pg::Call([&] { ExplainPropertyInteger(label, nullptr, value, target_.state); });
    }

    std::string DescribeInput() const {
        std::string text =
            input_ == Input::kColumns ? "index, by columns" : kInputNames[static_cast<size_t>(input_)];
        if (input_ == Input::kAnchored || input_ == Input::kProbe) {
            const PlannedAnchor& anchor = planned_.anchor;
            text += anchor.reach == PlannedAnchor::Reach::kPartition ? ", for the partitions of "
                    : anchor.reach == PlannedAnchor::Reach::kSpan    ? ", for the windows of "
                                                                     : ", for the neighbours of ";
            text += NameOf(anchor.variable);
        }
        return text;
    }

    const char* DescribeFiltering() const {
        const bool by_columns = input_ == Input::kColumns;
        if (by_columns ? index_.tables()[0].query().partition_by == NIL : index_.window() == nullptr) {
            return by_columns ? "one phase, with no key to filter by"
                              : "one phase, with no window on the index's time";
        }
        return !WindowFilterIsEnabled()        ? "one phase, because acer.enable_window_filter is off"
               : by_columns                    ? "two phases, by key if a variable is rare"
               : index_.spans_tables()         ? "two phases, across the tables"
               : analysis_.candidate_variables ? "two phases"
                                               : "two phases, then every row of the windows that are left";
    }

    std::string NameOf(VariableId variable) const {
        return (pattern_.variables[variable].negated ? "NOT " : "") + pattern_.variables[variable].label;
    }

    const char* Describe(const MatchWindow& window) const {
        List* context =
            set_deparse_context_plan(target_.state->deparse_cxt, target_.node->plan, target_.ancestors);
        const char* time = deparse_expression(As(window.time()), context, false, false);
        const char* width =
            window.has_width()
                ? psprintf("%s on %s", ToText(window.width()->consttype, window.width()->constvalue), time)
                : nullptr;
        if (!window.inferred()) {
            return width;
        }
        const char* span = DescribeSpan(pg::BaseTypeOf(window.time()), *window.inferred());
        if (width != nullptr) {
            return psprintf("%s, and %s inferred from DEFINE", width, span);
        }
        return psprintf("%s on %s, inferred from DEFINE%s", span, time,
                        analysis_.order_by.empty() ? ", if that never decreases in physical order" : "");
    }

    const ExplainTarget& target_;
    const PlannedClause& planned_;
    const Analysis& analysis_;
    const Pattern& pattern_;
    const Input input_;
    const SourceIndexes& index_;
    const bool sees_all_rows_;
    const bool shows_counts_;
};

}  // namespace

void ExplainClause(const ExplainTarget& target, const PlannedClause& planned, const Analysis& analysis,
                   const SourcePlans& plans, const RunStatistics& statistics, int workers) {
    const ClauseExplainer explainer(target, planned, analysis, plans);
    explainer.ShowPlan();
    if (workers > 0) {
        explainer.ShowWorkers(workers, statistics);
    }
    if (target.state->analyze) {
        explainer.ShowRun(statistics);
    }
}

void ExplainShards(PlanState* node, const char* where, ExplainState* explain) {
    ExplainPropertyText("Matched", where, explain);
    ExplainOpenGroup("Sent", "Sent", false, explain);
    for (const ForeignScan* scan : Each<ForeignScan>(pg::RemoteScansIn(node))) {
        const char* server = GetForeignServer(scan->fs_server)->servername;
        if (explain->format == EXPLAIN_FORMAT_TEXT) {
            ExplainPropertyText(psprintf("Sent to %s", quote_identifier(server)), pg::RemoteSqlOf(scan),
                                explain);
        } else {
            ExplainOpenGroup("Query", nullptr, true, explain);
            ExplainPropertyText("Server", server, explain);
            ExplainPropertyText("SQL", pg::RemoteSqlOf(scan), explain);
            ExplainCloseGroup("Query", nullptr, true, explain);
        }
    }
    ExplainCloseGroup("Sent", "Sent", false, explain);
}

}  // namespace acer
