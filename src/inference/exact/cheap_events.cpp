// InferWhereCheap() solves the events that exact inference can afford. Each event has the whole budget to
// itself, but they are tried in batches first, since events that share ancestors share most of the work.
#include <algorithm>
#include <numeric>

#include "inference/exact/exact.h"
#include "inference/exact/solver.h"

namespace acer {
namespace {

// An event with no more ancestors than this is tried alone as soon as its batch has failed.
constexpr size_t kFewAncestors = 2048;

class CheapEvents {
public:
    CheapEvents(const Circuit& circuit, std::span<const Literal> events, std::span<const uint32_t> dense,
                const ExactBudget& budget, std::span<double> probabilities);

    void Run();

private:
    using Batch = Vector<uint32_t>;  // places among the events

    void Try(const Batch& batch, Ancestry& ancestry);
    bool DropDense(const Component& component, const Batch& batch);
    void Divide(Batch unsolved);
    void MarkDense(const Component& component);

    const Circuit& circuit_;
    std::span<const Literal> events_;
    std::span<double> probabilities_;
    Ancestry all_;
    Solver solver_;
    Vector<bool> dense_;   // by node: too dense, and so is all that rests on it
    Vector<bool> probed_;  // by node: MarkDense() has tried it
    Vector<uint32_t> readers_;
    Vector<Batch> waiting_;
    Vector<double> some_;
    Vector<bool> rests_on_dense_;  // by a component's node
};

CheapEvents::CheapEvents(const Circuit& circuit, std::span<const Literal> events,
                         std::span<const uint32_t> dense, const ExactBudget& budget,
                         std::span<double> probabilities)
    : circuit_(circuit),
      events_(events),
      probabilities_(probabilities),
      all_(circuit, events),
      solver_(circuit,
              {budget.steps, budget.bytes - std::min(budget.bytes / 2, all_.bytes()), budget.sampling_cost}) {
    dense_.resize(circuit.size());
    for (const uint32_t node : dense) {
        dense_[node] = true;
    }
}

void CheapEvents::Run() {
    Batch batch(events_.size());
    std::iota(batch.begin(), batch.end(), 0);
    Try(batch, all_);
    Vector<Literal> literals;
    while (!waiting_.empty()) {
        batch = std::move(waiting_.back());
        waiting_.pop_back();
        literals.clear();
        for (const uint32_t place : batch) {
            literals.push_back(events_[place]);
        }
        Ancestry ancestry(circuit_, literals);
        Try(batch, ancestry);
    }
}

void CheapEvents::Try(const Batch& batch, Ancestry& ancestry) {
    for (Component component; ancestry.Next(component);) {
        if (DropDense(component, batch)) {
            continue;
        }
        some_.assign(component.events.size(), kUnsolved);
        solver_.Solve(component, solver_.steps(), some_);
        Batch unsolved;
        for (size_t i = 0; i < some_.size(); ++i) {
            const uint32_t place = batch[component.positions[i]];
            probabilities_[place] = std::min(some_[i], 1.0);
            if (some_[i] == kUnsolved) {
                unsolved.push_back(place);
            }
        }
        if (!unsolved.empty()) {
            some_.size() == 1 ? MarkDense(component) : Divide(std::move(unsolved));
        }
    }
}

// Returns whether the component has a dense node. If so, its events that do not rest on one are queued again.
bool CheapEvents::DropDense(const Component& component, const Batch& batch) {
    auto is_dense = [&](const Component::Node& node) {
        return dense_[node.origin] || node.kind == Circuit::Kind::kRecorded;
    };
    if (std::ranges::none_of(component.nodes, is_dense)) {
        return false;
    }
    rests_on_dense_.assign(component.size(), false);
    for (uint32_t node = 0; node < component.size(); ++node) {
        host::PollInterrupts();
        rests_on_dense_[node] = is_dense(component.nodes[node]) ||
                                std::ranges::any_of(component.OperandsOf(node), [&](Literal operand) {
                                    return static_cast<bool>(rests_on_dense_[NodeOf(operand)]);
                                });
    }
    Batch others;
    for (size_t i = 0; i < component.events.size(); ++i) {
        if (!rests_on_dense_[NodeOf(component.events[i])]) {
            others.push_back(batch[component.positions[i]]);
        }
    }
    if (!others.empty()) {
        waiting_.push_back(std::move(others));
    }
    return true;
}

// Queues a failed batch in smaller pieces. Events with many ancestors are halved, since along a chain taking
// them singly is quadratic. The oldest go first, since one that fails spares the trial of all that rest on
// it.
void CheapEvents::Divide(Batch unsolved) {
    std::ranges::sort(unsolved, std::greater(), [&](uint32_t place) { return events_[place]; });
    const auto small = std::stable_partition(unsolved.begin(), unsolved.end(), [&](uint32_t place) {
        return !HasFewAncestors(circuit_, events_[place], kFewAncestors);
    });
    const auto middle = unsolved.begin() + (small - unsolved.begin()) / 2;
    for (const auto& [first, past] : {std::pair(unsolved.begin(), middle), std::pair(middle, small)}) {
        if (first != past) {
            waiting_.emplace_back(first, past);
        }
    }
    std::for_each(small, unsolved.end(), [&](uint32_t place) { waiting_.push_back({place}); });
}

// Marks the one event of a component as dense. The cause may be an ancestor that many others have too, so
// the largest of those that other gates read gets a trial of its own.
void CheapEvents::MarkDense(const Component& component) {
    const uint32_t event = NodeOf(component.events[0]);
    dense_[component.nodes[event].origin] = true;
    if (waiting_.empty()) {
        return;
    }
    if (readers_.empty()) {
        probed_.resize(circuit_.size());
        readers_.resize(circuit_.size());
        for (uint32_t node = 1; node < circuit_.size(); ++node) {
            host::PollInterrupts();
            const std::span<const Literal> operands = circuit_.operands(node);
            for (const Literal operand : operands) {
                // A component lacks the gates that only pass their operand on.
                const std::span<const Literal> passed = circuit_.operands(NodeOf(operand));
                const bool passes =
                    passed.size() == 1 && circuit_.kind(NodeOf(operand)) == Circuit::Kind::kAnd;
                readers_[NodeOf(passes ? passed[0] : operand)] +=
                    operands.size() > 1 || circuit_.kind(node) != Circuit::Kind::kAnd ? 1 : 0;
            }
        }
    }
    const Vector<uint32_t> own_readers = component.CountReaders();
    Vector<double> paths(component.size(), 1);
    std::optional<uint32_t> suspect;
    for (uint32_t node = 0; node < event; ++node) {
        for (const Literal operand : component.OperandsOf(node)) {
            paths[node] += paths[NodeOf(operand)];
        }
        if (readers_[component.nodes[node].origin] > own_readers[node] &&
            (!suspect || paths[node] >= paths[*suspect])) {
            suspect = node;
        }
    }
    if (!suspect || probed_[component.nodes[*suspect].origin]) {
        return;
    }
    const Literal literal = 2 * component.nodes[*suspect].origin;
    double probability = kUnsolved;
    solver_.Solve(Ancestry(circuit_, {&literal, 1}).Whole(), solver_.steps(), {&probability, 1});
    probed_[NodeOf(literal)] = true;
    dense_[NodeOf(literal)] = probability == kUnsolved;
}

}  // namespace

void InferWhereCheap(const Circuit& circuit, std::span<const Literal> events, std::span<const uint32_t> dense,
                     const ExactBudget& budget, std::span<double> probabilities) {
    std::ranges::transform(events, probabilities.begin(), [](Literal event) {
        return NodeOf(event) != 0 ? kUnsolved : event == kAlways ? 1 : 0;
    });
    CheapEvents(circuit, events, dense, budget, probabilities).Run();
}

}  // namespace acer
