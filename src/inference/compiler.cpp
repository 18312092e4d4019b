#include "inference/compiler.h"

#include <algorithm>
#include <limits>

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
// Up to this width a rising cost is sure to level off, so no forecast is believed.
constexpr int64_t kSafeWidth = 18;

class Compiler {
public:
    Compiler(const Component& component, const Variables& variables, const ExactBudget& budget,
             const FormulaSink& sink);

    Compiled Run();

private:
    struct Candidate {
        size_t order;
        DrawPlace place;
    };

    void AddStructuralOrders();
    bool Try(Candidate candidate, const Leash::Terms& terms);
    bool TryBriefly(Candidate candidate);

    const Component& component_;
    const Variables& variables_;
    const FormulaSink& sink_;
    int64_t limit_;
    size_t most_nodes_;
    Vector<Order> orders_;
    int64_t steps_ = 0;
    Candidate best_ = {0, DrawPlace::kEither};
    double best_forecast_ = std::numeric_limits<double>::infinity();
};

Compiler::Compiler(const Component& component, const Variables& variables, const ExactBudget& budget,
                   const FormulaSink& sink)
    : component_(component),
      variables_(variables),
      sink_(sink),
      limit_(std::min(budget.steps, INT64_MAX / 4) + AllowanceOf(component)) {
    const size_t fixed = component.size() * kBytesPerNode + component.operands.size() * kBytesPerOperand;
    most_nodes_ =
        std::min((budget.bytes - std::min(budget.bytes, fixed)) / Diagram::kBytesPerNode, kMostDiagramNodes);
}

Compiled Compiler::Run() {
    orders_.push_back(NaturalOrder(component_));
    if (most_nodes_ == 0) {
        return {0, TooDense{component_.size(), Layout(component_, orders_[0]).Width()}};
    }
    bool done = TryBriefly({0, DrawPlace::kEither});
    if (!done) {
        AddStructuralOrders();
    }
    for (size_t order = 1; !done && order < orders_.size() && steps_ < limit_ / 2; ++order) {
        done = TryBriefly({order, DrawPlace::kEither});
    }
    for (const DrawPlace place : {DrawPlace::kAbove, DrawPlace::kBelow}) {
        done = done || TryBriefly({best_.order, place});
    }
    if (done) {
        return {steps_, std::nullopt};
    }
    const int64_t width = Layout(component_, orders_[best_.order]).Width();
    done = Try(best_, {limit_, width <= kSafeWidth ? limit_ : limit_ / 32, 2.0 * limit_});
    return {steps_, done ? std::nullopt : std::optional(TooDense{component_.size(), width})};
}

// After the natural order, which is the first: all others in both directions, the least stretched first.
void Compiler::AddStructuralOrders() {
    Vector<Order> found = StructuralOrders(component_);
    found.push_back(orders_[0]);
    Vector<std::pair<int64_t, Order>> ranked;
    for (Order& order : found) {
        for (int direction = 0; direction < 2; ++direction, std::ranges::reverse(order)) {
            if (order != orders_[0]) {
                ranked.emplace_back(Layout(component_, order).Stretch(), order);
            }
        }
        order = Order();
    }
    std::ranges::sort(ranked);
    ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
    for (auto& [stretch, order] : ranked) {
        orders_.push_back(std::move(order));
    }
}

bool Compiler::Try(Candidate candidate, const Leash::Terms& terms) {
    Leash leash(terms);
    const Layout layout(component_, orders_[candidate.order]);
    const bool done =
        BuildFormulas(component_, variables_, layout, candidate.place, most_nodes_, leash, sink_);
    steps_ += leash.steps();
    if (leash.forecast() < best_forecast_) {
        best_forecast_ = leash.forecast();
        best_ = candidate;
    }
    return done;
}

bool Compiler::TryBriefly(Candidate candidate) {
    const int64_t allowance = AllowanceOf(component_);
    return Try(candidate,
               {std::min(limit_, limit_ / 8 + allowance), kShortestTrial, 1.0 * kCheap + allowance});
}

}  // namespace

int64_t AllowanceOf(const Component& component) {
    return kStepsPerOperand * std::ssize(component.operands);
}

Compiled Compile(const Component& component, const Variables& variables, const ExactBudget& budget,
                 const FormulaSink& sink) {
    return Compiler(component, variables, budget, sink).Run();
}

}  // namespace acer
