#include "query/source/plan_reader.h"

#include <bit>

#include "pg/internals/scan_tracker.h"
#include "pg/internals/subplans.h"
#include "pg/trees/nodes.h"

namespace acer {
namespace {

template <typename T>
T* OnPlan(const T* expression) {
    return pg::Rebuild(expression, [](Node* node) -> Var* {
        Var* column = IsA(node, Var) ? pg::Copy(As<Var>(node)) : nullptr;
        if (column != nullptr) {
            column->varno = OUTER_VAR;
        }
        return column;
    });
}

int LookUpPlace(const std::vector<std::pair<uint32_t, int>>& places, uint32_t id) {
    const auto found = std::ranges::lower_bound(places, std::pair(id, 0));
    return found != places.end() ? found->second : 0;
}

}  // namespace

PlanReader::PlanReader(const Context& context, const PlannedScan& scan, PlanState* plan,
                       const SubPlanState* subplan)
    : scan_(scan),
      plan_(plan),
      subplan_(subplan),
      roots_(context.roots),
      builder_(pg::Call([&] { return OnPlan(context.layout.expressions()); }), context.parent) {
    pg::Call([&] {
        PrepareConditions(context.analysis, context.parent);
        PreparePositions(context);
    });
    std::ranges::sort(places_);
    if (context.analysis.candidate_variables) {
        candidate_variables_ = context.analysis.candidate_variables->to_ullong();
    }
}

// A ColumnTest raises no error, so it may come before the terms that were written ahead of it.
PlanReader::Condition PlanReader::MakeCondition(uint64_t variables, const List* terms, PlanState* parent) {
    ColumnTest* tests = palloc_array(ColumnTest, list_length(terms));
    size_t count = 0;
    List* others = NIL;
    for (Expr* term : Each<Expr>(terms)) {
        if (const std::optional<ColumnTest> test = ColumnTest::Of(term)) {
            tests[count++] = *test;
        } else {
            others = lappend(others, term);
        }
    }
    return {variables, {tests, count}, ExecInitQual(OnPlan(others), parent)};
}

// Variables with the same terms share one test, and the terms that the plan has applied need none.
void PlanReader::PrepareConditions(const Analysis& analysis, PlanState* parent) {
    sure_variables_ = ~analysis.single_row_variables;
    List* tests = NIL;
    for (uint64_t bits = analysis.single_row_variables & scan_.variables; bits != 0; bits &= bits - 1) {
        List* terms = list_difference(analysis.SingleRowTerms(std::countr_zero(bits)), scan_.quals);
        if (terms == NIL) {
            sure_variables_ |= bits & -bits;
        } else if (const int number = pg::Intern(&tests, terms); number < std::ssize(conditions_)) {
            conditions_[number].variables |= bits & -bits;
        } else {
            conditions_.push_back(MakeCondition(bits & -bits, terms, parent));
        }
    }
}

void PlanReader::PreparePositions(const Context& context) {
    if (scan_.tracks_scans) {
        auto add = [&](const Plan* scan) {
            if (std::ssize(places_) == list_length(scan_.places)) {
                elog(ERROR, "a pattern's plan has more scans than its path had");
            }
            places_.emplace_back(scan->plan_node_id,
                                 list_nth_int(scan_.places, static_cast<int>(places_.size())));
        };
        pg::ForEachScan(plan_->plan, add);
        return;
    }
    if (scan_.places != NIL) {
        place_ = linitial_int(scan_.places);
    } else if (context.analysis.child_table != nullptr) {
        child_table_ = RowBuilder::Field::Of(OnPlan(context.analysis.child_table), context.parent);
        for (int place = 0; place < list_length(context.planned.children); ++place) {
            places_.emplace_back(list_nth_oid(context.planned.children, place), place);
        }
    }
    if (context.analysis.ctid != nullptr) {
        ctid_ = RowBuilder::Field::Of(OnPlan(context.analysis.ctid), context.parent);
    }
}

void PlanReader::Restart(const NullableDatum* parameters) const {
    pg::RestartSubPlan(subplan_, parameters);
}

TupleTableSlot* PlanReader::Next() {
    while (TupleTableSlot* input = pg::NextRowOf(plan_)) {
        ++rows_read_;
        builder_.SetInput(input);
        uint64_t mask = sure_variables_;
        for (const Condition& condition : conditions_) {
            const bool holds =
                std::ranges::all_of(condition.column_tests,
                                    [&](const ColumnTest& test) { return test.Passes(input); }) &&
                ExecQual(condition.other_terms, builder_.context());
            mask |= holds ? condition.variables : 0;
        }
        if (!candidate_variables_ || (mask & *candidate_variables_) != 0) {
            return scan_.tracks_scans ? BuildAtScan(mask) : BuildAtColumns(mask);
        }
    }
    return nullptr;
}

inline TupleTableSlot* PlanReader::BuildAtScan(uint64_t mask) {
    const ScanState* scan = pg::ScanOfLatestRow(plan_);
    if (scan != latest_scan_) {
        latest_scan_ = scan;
        place_ = LookUpPlace(places_, scan->ps.plan->plan_node_id);
        if (IsA(scan, IndexOnlyScanState)) {
            roots_.Note(place_, scan->ss_currentRelation);
        }
    }
    return builder_.Build(mask, place_, static_cast<int64_t>(ToTid(pg::PositionOfLatestRow(scan))));
}

TupleTableSlot* PlanReader::BuildAtColumns(uint64_t mask) const {
    const int place = child_table_
                          ? LookUpPlace(places_, DatumGetObjectId(builder_.Evaluate(*child_table_).value))
                          : place_;
    const NullableDatum ctid = ctid_ ? builder_.Evaluate(*ctid_) : NullableDatum{0, true};
    const auto* position = ctid.isnull ? nullptr : As<ItemPointerData>(DatumGetPointer(ctid.value));
    // Another extension's scan can give rows that have no place in the heap. They come first, as they arrive.
    return builder_.Build(
        mask, place,
        ItemPointerIsValid(position) ? static_cast<int64_t>(ToTid(*position)) : INT64_MIN + rows_read_);
}

}  // namespace acer
