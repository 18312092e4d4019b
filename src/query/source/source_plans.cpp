#include "query/source/source_plans.h"

#include "pg/internals/subplans.h"
#include "pg/trees/nodes.h"

namespace acer {
namespace {

int CountPlaces(const PlannedClause& planned) {
    int count = 1;
    for (const PlannedScan& scan : planned.scans) {
        for (int i = 0; i < list_length(scan.places); ++i) {
            count = std::max(count, list_nth_int(scan.places, i) + 1);
        }
    }
    for (const PlannedTable& table : planned.indexed_tables) {
        count = std::max(count, table.place + 1);
    }
    return count;
}

// As the join's PlanReader finds it, from the row's tableoid.
int PlaceThroughJoin(const PlannedClause& planned, const Analysis& analysis, const TableIndex& table) {
    for (int place = 0; place < list_length(planned.children) && analysis.child_table != nullptr; ++place) {
        if (list_nth_oid(planned.children, place) == RelationGetRelid(table.table())) {
            return place;
        }
    }
    return 0;
}

}  // namespace

// The gaps of a pattern can need rows that they did not when it was planned: see PatternFacts.
SourcePlans::SourcePlans(const PlannedClause& planned, const Analysis& analysis, List* stored,
                         const List* children, PlanState* parent)
    : planned_(planned),
      input_(planned.reads_only_candidates && !analysis.candidate_variables ? Input::kScan : planned.input),
      layout_(analysis, stored, analysis.child_table != nullptr || CountPlaces(planned) > 1),
      indexes_(planned, analysis, planned.fed_columns != NIL ? planned.fed_columns : layout_.expressions(),
               ReadsIndexes(input_), parent),
      roots_(parent->state->es_snapshot, std::max(CountPlaces(planned), list_length(planned.children))) {
    input_ = ReadsIndexes(input_) && !indexes_.are_used() ? Input::kScan : input_;
    for (const TableIndex& table : indexes_.tables()) {
        if (planned.feeds_roots) {
            roots_.Note(PlaceThroughJoin(planned, analysis, table), table.table());
        } else if (input_ == Input::kColumns && !indexes_feed_join()) {
            roots_.Note(table.place(), table.table());
        }
    }
    const PlanReader::Context context{planned, analysis, layout_, roots_, parent};
    for (int number = 0; number < std::ssize(planned.scans); ++number) {
        const PlannedScan& scan = planned.scans[number];
        if ((scan.role == PlannedScan::Role::kWhole) != (input_ == Input::kScan)) {
            continue;
        }
        if (number < list_length(children)) {
            readers_.emplace_back(context, scan, As<PlanState>(list_nth(children, number)), nullptr);
            continue;
        }
        const SubPlanState* subplan = pg::Call([&] {
            return pg::StartSubPlan(list_nth_node(SubPlan, planned.subplans, number - list_length(children)),
                                    parent);
        });
        if (scan.role == PlannedScan::Role::kAnchors) {
            anchors_ = subplan;
        } else if (scan.role == PlannedScan::Role::kBackward) {
            backward_ = subplan;
        } else {
            readers_.emplace_back(context, scan, subplan->planstate, subplan);
        }
    }
}

int64_t SourcePlans::CountRowsRead() const {
    int64_t rows = 0;
    for (const PlanReader& reader : readers_) {
        rows += reader.rows_read();
    }
    return rows;
}

}  // namespace acer
