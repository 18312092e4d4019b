#include "inference/exact/compiler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace acer {
namespace {

// What a component, its variables, its orders and a builder take, without the diagram.
constexpr size_t kBytesPerNode = 104;
constexpr size_t kBytesPerOperand = 16;
constexpr size_t kMostDiagramNodes = size_t{1} << 30;

constexpr int64_t kStepsPerOperand = 32;
// Trying every order takes about this many steps, so one that needs no more is good enough.
constexpr int64_t kCheap = 250'000;
constexpr int64_t kShortestTrial = kCheap / 10;
// Even a short trial of a large component is costly, so it may get as few structural orders as this.
constexpr size_t kFewestTried = 2;
// Up to this width a rising cost is sure to level off, so no forecast is believed.
constexpr int64_t kSafeWidth = 18;
// An event that could be sampled may take this share of the budget's steps, beyond what sampling would.
constexpr int64_t kShareBesideSampling = 100;
// A forecast of more steps than this for each operand is likely to be the order's fault.
constexpr int64_t kStepsPerOperandInBadOrder = 64;

class Compiler {
public:
    Compiler(const Component& component, const Variables& variables, const ExactBudget& budget,
             const FormulaSink& sink);

    Compiled Run();

private:
    struct Candidate {
        size_t order;
        DrawPlace place;
        // Of its last trial.
        int64_t steps = 0;
        double forecast = 0;
    };

    struct RatedOrder {
        Order order;
        int64_t width = 0;
        double penalty = 0;  // its width times its stretch
    };

    RatedOrder Rate(Order order) const;
    void AddStructuralOrders();
    Candidate& Favourite();
    bool Try(Candidate& candidate, const CompileBudget::Terms& terms);
    bool TryBriefly(size_t order, DrawPlace place);
    bool TryEachBriefly();
    bool TryFavourites();
    bool TryOnceMore();
    bool TryBesideSampling();

    const Component& component_;
    const Variables& variables_;
    const FormulaSink& sink_;
    ExactBudget budget_;
    int64_t limit_;
    size_t most_nodes_;
    Vector<RatedOrder> orders_;
    Vector<Candidate> candidates_;
    int64_t steps_ = 0;
};

Compiler::Compiler(const Component& component, const Variables& variables, const ExactBudget& budget,
                   const FormulaSink& sink)
    : component_(component),
      variables_(variables),
      sink_(sink),
      budget_(budget),
      limit_(std::min(budget.steps, INT64_MAX / 4) + ExtraStepsFor(component)),
      most_nodes_(
          std::min((budget.bytes - OverheadOf(component)) / Diagram::kBytesPerNode, kMostDiagramNodes)) {}

Compiled Compiler::Run() {
    orders_.push_back({NaturalOrder(component_)});
    const bool may_be_sampled = budget_.sampling_cost != 0 && component_.events.size() == 1;
    if (may_be_sampled ? TryBesideSampling() : TryEachBriefly() || TryFavourites() || TryOnceMore()) {
        return {steps_, std::nullopt};
    }
    const int64_t width = std::ranges::min_element(orders_, {}, &RatedOrder::width)->width;
    return {steps_, TooDense{component_.size(), width}};
}

Compiler::RatedOrder Compiler::Rate(Order order) const {
    const Layout layout(component_, order);
    const int64_t width = layout.Width();
    return {std::move(order), width, (layout.Stretch() + 1.0) * width};
}

// Adds the other orders in both directions, sorted by penalty. The natural order stays first.
void Compiler::AddStructuralOrders() {
    orders_[0] = Rate(orders_[0].order);
    Vector<Order> found = StructuralOrders(component_);
    found.push_back(orders_[0].order);
    for (Order& order : found) {
        for (int direction = 0; direction < 2; ++direction, std::ranges::reverse(order)) {
            if (std::ranges::find(orders_, order, &RatedOrder::order) == orders_.end()) {
                orders_.push_back(Rate(order));
            }
        }
    }
    std::ranges::sort(std::span(orders_).subspan(1), {}, &RatedOrder::penalty);
}

// Weighs forecasts by penalty, because a short trial flatters a bad order: its diagrams have yet to grow.
Compiler::Candidate& Compiler::Favourite() {
    return *std::ranges::min_element(candidates_, {}, [&](const Candidate& candidate) {
        return candidate.forecast * orders_[candidate.order].penalty;
    });
}

bool Compiler::Try(Candidate& candidate, const CompileBudget::Terms& terms) {
    CompileBudget budget(terms);
    const Layout layout(component_, orders_[candidate.order].order);
    const bool done =
        BuildFormulas(component_, variables_, layout, candidate.place, most_nodes_, budget, sink_);
    steps_ += budget.steps();
    // If the budget did not end the trial then memory did, and more steps will not help.
    candidate.steps = budget.is_spent() ? budget.steps() : limit_;
    candidate.forecast = budget.is_spent() ? budget.forecast() : HUGE_VAL;
    return done;
}

bool Compiler::TryBriefly(size_t order, DrawPlace place) {
    const int64_t extra = ExtraStepsFor(component_);
    candidates_.push_back({order, place});
    return Try(candidates_.back(),
               {std::min(limit_, limit_ / 8 + extra), kShortestTrial, 1.0 * kCheap + extra});
}

// Most components are small or in natural order, and need not pay for rating any.
bool Compiler::TryEachBriefly() {
    if (TryBriefly(0, DrawPlace::kEither)) {
        return true;
    }
    AddStructuralOrders();
    for (size_t order = 1; order < orders_.size(); ++order) {
        if (order > kFewestTried && steps_ > limit_ / 16) {
            break;
        }
        if (TryBriefly(order, DrawPlace::kEither)) {
            return true;
        }
    }
    const size_t order = Favourite().order;
    return steps_ < limit_ / 2 &&
           (TryBriefly(order, DrawPlace::kAbove) || TryBriefly(order, DrawPlace::kBelow));
}

// A run goes on until its forecast has grown fourfold, so the restarts cost little beside the last run.
bool Compiler::TryFavourites() {
    while (steps_ < limit_ / 8 && Favourite().forecast <= limit_) {
        Candidate& favourite = Favourite();
        const double tolerance = std::min<double>(4 * favourite.forecast, limit_);
        if (Try(favourite, {limit_, 2 * favourite.steps, tolerance})) {
            return true;
        }
    }
    return false;
}

// The forecasts may have been made during a passing peak in cost. So give a narrow order the whole budget or,
// if there is none, let the favourite run for a while whatever its forecast.
bool Compiler::TryOnceMore() {
    const auto narrow = std::ranges::find_if(candidates_, [&](const Candidate& candidate) {
        return orders_[candidate.order].width <= kSafeWidth;
    });
    Candidate& last = narrow != candidates_.end() ? *narrow : Favourite();
    const int64_t patience = narrow != candidates_.end() ? limit_ : limit_ / 64;
    return last.steps < patience && Try(last, {limit_, patience, 1.0 * limit_});
}

// Rating the other orders costs more than sampling does, so it is done only if the natural one is clearly
// bad.
bool Compiler::TryBesideSampling() {
    const int64_t operands = std::ssize(component_.operands);
    const int64_t limit = std::min(limit_, budget_.steps / kShareBesideSampling +
                                               static_cast<int64_t>(budget_.sampling_cost * operands));
    const auto try_order = [&](size_t order) {
        return Try(candidates_.emplace_back(Candidate{order, DrawPlace::kEither}),
                   {.limit = limit, .patience = kShortestTrial, .tolerance = 1.0 * limit, .finishing = 1});
    };
    if (try_order(0)) {
        return true;
    }
    const double forecast = candidates_[0].forecast;
    if (forecast <= 1.0 * kStepsPerOperandInBadOrder * operands || std::isinf(forecast)) {
        return false;
    }
    AddStructuralOrders();
    for (size_t order = 1; order < orders_.size() && order <= kFewestTried; ++order) {
        if (try_order(order)) {
            return true;
        }
    }
    return false;
}

}  // namespace

int64_t ExtraStepsFor(const Component& component) {
    return kStepsPerOperand * std::ssize(component.operands);
}

size_t OverheadOf(const Component& component) {
    return component.size() * kBytesPerNode + component.operands.size() * kBytesPerOperand;
}

Compiled Compile(const Component& component, const Variables& variables, const ExactBudget& budget,
                 const FormulaSink& sink) {
    if (std::ranges::count(component.nodes, Circuit::Kind::kRecorded, &Component::Node::kind) != 0) {
        throw Error(sqlstate::kInternalError, "a sampled event has no exact probability");
    }
    ACER_ASSERT(OverheadOf(component) <= budget.bytes);
    return Compiler(component, variables, budget, sink).Run();
}

}  // namespace acer
