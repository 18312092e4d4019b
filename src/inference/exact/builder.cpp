#include "inference/exact/builder.h"

#include <algorithm>
#include <utility>

namespace acer {
namespace {

// Small enough that the diagram's tables stay in the processor's cache.
constexpr size_t kFirstCollection = size_t{1} << 15;
constexpr size_t kFewestSummed = 4;

class Builder {
public:
    Builder(const Component& component, const Variables& variables, const Layout& layout, DrawPlace place,
            size_t most_nodes, CompileBudget& budget, const FormulaSink& sink);

    bool Run();

private:
    enum class Treatment : uint8_t {
        kPlain,
        kSummed,    // an OR that may need no diagram; see TrySum()
        kDeferred,  // a kChance that only such an OR reads
    };

    enum class Folded : uint8_t { kDone, kOverlap, kGaveUp };

    void FindSums();
    Edge ValueOf(Literal literal) const { return values_[NodeOf(literal)] ^ (literal & 1); }
    Edge AlternativeOf(uint32_t node);
    bool Build(uint32_t node);
    bool BuildSummed(uint32_t node);
    Folded TrySum(uint32_t node);
    Folded Fold(std::span<const Literal> operands, bool disjoint);
    Folded Merge(size_t into, size_t from, bool disjoint);
    void Release(uint32_t gate);
    void HandOver();
    bool MakeRoom();

    const Component& component_;
    const Variables& variables_;
    const Layout& layout_;
    CompileBudget& budget_;
    const FormulaSink& sink_;

    Vector<uint32_t> by_level_;  // from level 1
    Vector<uint32_t> levels_;
    Vector<uint32_t> readers_;  // by node: how many gates that read it are still to be built
    Vector<Treatment> treatments_;
    Groups events_;  // by node

    Diagram diagram_;
    size_t most_nodes_;
    size_t next_collection_;
    Vector<Edge> values_;
    Vector<uint32_t> live_;  // the nodes that had readers at the last collection, and those built since
    Vector<Edge> parts_;     // of the gate that is being built
    Vector<Formula::Term> finished_;
    Vector<std::pair<uint64_t, Literal>> sorted_;  // scratch
};

Builder::Builder(const Component& component, const Variables& variables, const Layout& layout,
                 DrawPlace place, size_t most_nodes, CompileBudget& budget, const FormulaSink& sink)
    : component_(component),
      variables_(variables),
      layout_(layout),
      budget_(budget),
      sink_(sink),
      by_level_(layout.Levels(place)),
      levels_(component.size()),
      readers_(component.CountReaders()),
      treatments_(component.size(), Treatment::kPlain),
      diagram_(most_nodes),
      most_nodes_(most_nodes),
      next_collection_(std::min(kFirstCollection, most_nodes / 2)),
      values_(component.size()) {
    for (uint32_t i = 0; i < by_level_.size(); ++i) {
        levels_[by_level_[i]] = i + 1;
    }
    Vector<uint32_t> asked(component.events.size());
    std::ranges::transform(component.events, asked.begin(), NodeOf);
    events_ = Groups(asked, component.size());
    FindSums();
}

void Builder::FindSums() {
    auto can_wait = [&](Literal operand) {
        const uint32_t node = NodeOf(operand);
        return IsNegated(operand) && component_.IsConditional(node) && readers_[node] == 1 &&
               events_[node].empty();
    };
    auto asks_for_or = [&](uint32_t event) { return IsNegated(component_.events[event]); };
    for (const Literal event : component_.events) {
        host::PollInterrupts();
        const uint32_t node = NodeOf(event);
        const std::span<const Literal> operands = component_.OperandsOf(node);
        if (readers_[node] != 0 || events_[node].size() > 1 || !asks_for_or(events_[node][0]) ||
            static_cast<size_t>(std::ranges::count_if(operands, can_wait)) < kFewestSummed) {
            continue;
        }
        treatments_[node] = Treatment::kSummed;
        for (const Literal operand : operands) {
            if (can_wait(operand)) {
                treatments_[NodeOf(operand)] = Treatment::kDeferred;
            }
        }
    }
}

bool Builder::Run() {
    for (const Component::Node& node : component_.nodes) {
        budget_.Expect(node.kind == Circuit::Kind::kAnd ? node.count - 1 : node.count);
    }
    for (const uint32_t node : layout_.Schedule()) {
        host::PollInterrupts();
        if (treatments_[node] != Treatment::kDeferred &&
            !(treatments_[node] == Treatment::kSummed ? BuildSummed(node) : Build(node))) {
            return false;
        }
    }
    HandOver();
    return true;
}

Edge Builder::AlternativeOf(uint32_t node) {
    Edge path = kAlways;
    for (Variables::Branch branch = variables_.links(node).to_alternative; branch != Variables::kRoot;
         branch = variables_.links(NodeOf(branch)).to_variable) {
        const uint32_t level = levels_[NodeOf(branch)];
        path =
            IsNegated(branch) ? diagram_.Decide(level, path, kNever) : diagram_.Decide(level, kNever, path);
    }
    return path;
}

bool Builder::Build(uint32_t node) {
    const Circuit::Kind kind = component_.nodes[node].kind;
    bool built = false;
    if (kind == Circuit::Kind::kAnd) {
        built = Fold(component_.OperandsOf(node), false) == Folded::kDone;
    } else if (component_.IsConditional(node)) {
        parts_ = {ValueOf(component_.OperandsOf(node)[0]), diagram_.Decide(levels_[node], kNever, kAlways)};
        built = Merge(0, 1, false) == Folded::kDone;
    } else {
        parts_ = {kind == Circuit::Kind::kAlternative ? AlternativeOf(node)
                                                      : diagram_.Decide(levels_[node], kNever, kAlways)};
        built = MakeRoom();
    }
    if (!built) {
        return false;
    }
    values_[node] = parts_[0];
    live_.push_back(node);
    for (const uint32_t event : events_[node]) {
        finished_.push_back({event, ValueOf(component_.events[event]), Formula::kNoFactor});
    }
    Release(node);
    return true;
}

bool Builder::BuildSummed(uint32_t node) {
    if (const Folded folded = TrySum(node); folded != Folded::kOverlap) {
        return folded == Folded::kDone;
    }
    for (const Literal operand : component_.OperandsOf(node)) {
        if (treatments_[NodeOf(operand)] == Treatment::kDeferred && !Build(NodeOf(operand))) {
            return false;
        }
    }
    return Build(node);
}

// The rows of an aggregate, one for each value that it may have, exclude each other. The probability of
// their OR is then a plain sum, in which each draw is a factor. That saves a copy of each row's diagram.
Builder::Folded Builder::TrySum(uint32_t node) {
    const std::span<const Literal> operands = component_.OperandsOf(node);
    auto is_deferred = [&](Literal operand) { return treatments_[NodeOf(operand)] == Treatment::kDeferred; };
    Vector<Literal> negations;
    for (const Literal operand : operands) {
        negations.push_back(is_deferred(operand) ? Not(component_.OperandsOf(NodeOf(operand))[0]) : operand);
    }
    const Folded folded = Fold(negations, true);
    if (folded != Folded::kDone) {
        return folded;
    }
    for (size_t i = 0; i < operands.size(); ++i) {
        const bool deferred = is_deferred(operands[i]);
        finished_.push_back({events_[node][0], Not(ValueOf(negations[i])),
                             deferred ? NodeOf(operands[i]) : Formula::kNoFactor});
        if (deferred) {
            Release(NodeOf(operands[i]));
            budget_.Finish(1);
        }
    }
    Release(node);
    return folded;
}

// Leaves the AND of the operands in parts_[0]. With `disjoint`, it stops if two of them can both be false.
//
// Taken from the bottom up, each operand changes only the top of the result so far. That does not hold among
// those that start at the same level, so they are first merged in pairs.
Builder::Folded Builder::Fold(std::span<const Literal> operands, bool disjoint) {
    if (operands.size() == 2) {
        parts_ = {ValueOf(operands[0]), ValueOf(operands[1])};
        return Merge(0, 1, disjoint);
    }
    sorted_.clear();
    for (const Literal operand : operands) {
        const uint64_t level = diagram_.LevelOf(ValueOf(operand));
        sorted_.emplace_back(level << 32 | layout_.bottom(NodeOf(operand)), operand);
    }
    std::ranges::sort(sorted_);
    parts_.clear();
    for (const auto& [place, operand] : sorted_) {
        parts_.push_back(ValueOf(operand));
    }
    Folded folded = Folded::kDone;
    for (size_t begin = 0, end = 0; begin < parts_.size() && folded == Folded::kDone; begin = end) {
        while (end < parts_.size() && sorted_[end].first >> 32 == sorted_[begin].first >> 32) {
            ++end;
        }
        for (size_t gap = 1; begin + gap < end; gap *= 2) {
            for (size_t i = begin; i + gap < end && folded == Folded::kDone; i += 2 * gap) {
                folded = Merge(i, i + gap, disjoint);
            }
        }
        if (begin > 0 && folded == Folded::kDone) {
            folded = Merge(0, begin, disjoint);
        }
    }
    return folded;
}

Builder::Folded Builder::Merge(size_t into, size_t from, bool disjoint) {
    const std::optional<Edge> both = diagram_.And(parts_[into], parts_[from], disjoint, budget_);
    if (!both || both == Diagram::kOverlap) {
        return both ? Folded::kOverlap : Folded::kGaveUp;
    }
    parts_[into] = *both;
    parts_[from] = kAlways;
    budget_.Finish(1);
    return MakeRoom() ? Folded::kDone : Folded::kGaveUp;
}

void Builder::Release(uint32_t gate) {
    for (const Literal operand : component_.OperandsOf(gate)) {
        ACER_ASSERT(readers_[NodeOf(operand)] > 0);
        --readers_[NodeOf(operand)];
    }
}

void Builder::HandOver() {
    if (finished_.empty()) {
        return;
    }
    Vector<Edge> roots(finished_.size());
    std::ranges::transform(finished_, roots.begin(), &Formula::Term::condition);
    Formula formula = {diagram_.Extract(roots), std::exchange(finished_, {})};
    for (size_t i = 0; i < roots.size(); ++i) {
        formula.terms[i].condition = roots[i];
    }
    for (Decision& decision : std::span(formula.nodes).subspan(1)) {
        decision.variable = by_level_[decision.variable - 1];
    }
    sink_(std::move(formula), levels_);
}

bool Builder::MakeRoom() {
    if (diagram_.size() < next_collection_) {
        return true;
    }
    HandOver();
    std::erase_if(live_, [&](uint32_t node) { return readers_[node] == 0; });
    Vector<Edge> roots = parts_;
    for (const uint32_t node : live_) {
        roots.push_back(values_[node]);
    }
    diagram_.Collect(roots);
    std::copy_n(roots.begin(), parts_.size(), parts_.begin());
    for (size_t i = 0; i < live_.size(); ++i) {
        values_[live_[i]] = roots[parts_.size() + i];
    }
    // What survives must not be copied again and again for little gain.
    next_collection_ =
        std::min(std::max(kFirstCollection, 4 * diagram_.size() + roots.size()), most_nodes_ / 8 * 7);
    return diagram_.size() < most_nodes_ / 8 * 5;
}

}  // namespace

bool BuildFormulas(const Component& component, const Variables& variables, const Layout& layout,
                   DrawPlace place, size_t most_nodes, CompileBudget& budget, const FormulaSink& sink) {
    return Builder(component, variables, layout, place, most_nodes, budget, sink).Run();
}

}  // namespace acer
