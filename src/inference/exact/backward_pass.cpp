// A path to the true leaf either skips a draw's variables, and then is independent of the draw, or leaves
// them by one branch. So it is enough to know the probability of each such set of paths. The variables of a
// choice have adjacent levels, and a path that tests any of them begins with the root of their tree.
#include "inference/exact/backward_pass.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "inference/exact/compiler.h"

namespace acer {
namespace {

using Branch = Variables::Branch;

// Adds amounts to ranges of levels, in a segment tree.
class RangeSums {
public:
    explicit RangeSums(size_t size) : size_(size), sums_(2 * size) {}

    void Add(size_t from, size_t past, const Scaled& amount) {
        for (from += size_, past += size_; from < past; from /= 2, past /= 2) {
            if (from % 2 != 0) {
                sums_[from++] += amount;
            }
            if (past % 2 != 0) {
                sums_[--past] += amount;
            }
        }
    }
    // The sum at each level. It uses up the tree.
    std::span<const Scaled> Finish() {
        for (size_t place = 2; place < sums_.size(); ++place) {
            sums_[place] += sums_[place / 2];
        }
        return std::span(sums_).subspan(size_);
    }

private:
    size_t size_;
    Vector<Scaled> sums_;
};

// The paths on which one function is true.
class Paths {
public:
    // Of a constant function.
    explicit Paths(bool value = false) : total_(value ? 1 : 0) {}
    // `by_edge` has the probabilities of the formula's edges.
    Paths(const Component& component, const Variables& variables, const Formula& formula, Levels levels,
          std::span<const Scaled> by_edge, Edge root);

    const Scaled& total() const { return total_; }
    bool Tests(uint32_t variable) const { return !is_tested_.empty() && is_tested_[variable] != 0; }
    // The probability that the function is true and the variables take this branch, and all that lead to it.
    Scaled Through(const Component& component, const Variables& variables, Branch branch) const;

private:
    Scaled total_;
    Vector<uint8_t> is_tested_;  // by variable
    Vector<Scaled> skipping_;
    Vector<Scaled> leaving_;  // by branch
};

double WeightOf(const Variables& variables, Branch branch) {
    const VariableWeight weight = variables.weights()[NodeOf(branch)];
    return IsNegated(branch) ? weight.no : weight.yes;
}

// The branch that leads to this one's variable.
Branch Above(const Component& component, const Variables& variables, Branch branch) {
    return component.nodes[NodeOf(branch)].kind == Circuit::Kind::kAlternative
               ? variables.links(NodeOf(branch)).to_variable
               : Variables::kRoot;
}

Paths::Paths(const Component& component, const Variables& variables, const Formula& formula, Levels levels,
             std::span<const Scaled> by_edge, Edge root)
    : total_(by_edge[root]),
      is_tested_(component.size()),
      skipping_(component.size()),
      leaving_(2 * size_t{component.size()}) {
    const auto variable_of = [&](Edge edge) { return formula.nodes[NodeOf(edge)].variable; };
    const auto level_of = [&](Edge edge) { return NodeOf(edge) == 0 ? 0 : levels[variable_of(edge)]; };
    const size_t top = std::ranges::max(levels) + 1;
    RangeSums skipped(top);
    skipped.Add(level_of(root) + 1, top, total_);
    Vector<Scaled> reached(2 * formula.nodes.size());
    reached[root] = Scaled(1);
    for (Edge edge = root | 1; NodeOf(edge) > 0; --edge) {
        host::PollInterrupts();
        if (reached[edge].is_zero()) {
            continue;
        }
        const Decision node = formula.nodes[NodeOf(edge)];
        is_tested_[node.variable] = 1;
        for (const Branch branch : {2 * node.variable, 2 * node.variable + 1}) {
            const Edge child = (IsNegated(branch) ? node.low : node.high) ^ (edge & 1);
            const Scaled flow = reached[edge] * Scaled(WeightOf(variables, branch));
            reached[child] += flow;
            const bool stays_in_choice = NodeOf(child) != 0 && component.nodes[variable_of(child)].leader ==
                                                                   component.nodes[node.variable].leader;
            if (child != kNever && !stays_in_choice) {
                const Scaled mass = flow * by_edge[child];
                leaving_[branch] += mass;
                skipped.Add(level_of(child) + 1, level_of(edge), mass);
            }
        }
    }
    const std::span<const Scaled> by_level = skipped.Finish();
    std::ranges::transform(levels, skipping_.begin(), [&](uint32_t level) { return by_level[level]; });
}

Scaled Paths::Through(const Component& component, const Variables& variables, Branch branch) const {
    Scaled sum;
    Scaled below(1);
    uint32_t root = 0;
    for (; branch != Variables::kRoot; branch = Above(component, variables, branch)) {
        sum += leaving_.empty() ? Scaled() : leaving_[branch] * below;
        below = below * Scaled(WeightOf(variables, branch));
        root = NodeOf(branch);
    }
    return sum + (skipping_.empty() ? total_ : skipping_[root]) * below;
}

// The probabilities that an outcome of a draw occurs along with the evidence, and along with the condition
// too.
struct Joint {
    Joint operator+(const Joint& other) const { return {evidence + other.evidence, both + other.both}; }
    Joint operator*(double share) const { return {evidence * Scaled(share), both * Scaled(share)}; }

    Scaled evidence;
    Scaled both;
};

double Share(const Scaled& part, const Scaled& whole) {
    return whole.is_zero() ? NAN : std::min(part / whole, 1.0);
}

Bearing BearingOf(uint32_t node, const Joint& present, const Joint& absent) {
    return {node, Share(present.both, present.both + absent.both), Share(present.both, present.evidence),
            Share(absent.both, absent.evidence)};
}

class BackwardPass {
public:
    BackwardPass(const Circuit& circuit, Literal condition, Literal evidence);

    std::optional<TooDense> Run(const ExactBudget& budget);
    bool is_possible() const { return !paths_[kEvidence].total().is_zero(); }
    Vector<Bearing> Bearings() const;

private:
    enum Function : uint8_t { kEvidence, kBoth, kCondition };

    bool Matters(uint32_t variable) const {
        return std::ranges::any_of(paths_, [&](const Paths& paths) { return paths.Tests(variable); });
    }
    Joint Through(Branch branch) const {
        return {paths_[kEvidence].Through(component_, variables_, branch),
                paths_[both_].Through(component_, variables_, branch)};
    }
    void AddAlternatives(std::span<const uint32_t> members, Vector<Bearing>& bearings) const;

    const Circuit& circuit_;
    Component component_;
    Variables variables_;
    std::array<Paths, 3> paths_ = {Paths(true), Paths(), Paths()};
    Vector<Function> functions_;  // by the component's event
    Function both_ = kBoth;       // or kEvidence, if that is the same
};

// Each function gets a gate of its own, which keeps the builder from splitting it into a sum.
BackwardPass::BackwardPass(const Circuit& circuit, Literal condition, Literal evidence) : circuit_(circuit) {
    const std::array literals = {evidence, condition};
    component_ = Ancestry(circuit, literals).Whole();
    const Literal all = component_.AddGate(component_.events);
    if (component_.events.size() == 2) {
        component_.events.push_back(all);
        functions_ = {kEvidence, kCondition, kBoth};
        return;
    }
    component_.events = {all};
    functions_ = {evidence == kAlways ? kBoth : kEvidence};
    both_ = condition == kAlways ? kEvidence : kBoth;
}

std::optional<TooDense> BackwardPass::Run(const ExactBudget& budget) {
    if (OverheadOf(component_) > budget.bytes) {
        return TooDense{component_.size(), 0};
    }
    variables_.Load(circuit_, component_);
    Vector<Scaled> by_edge;
    Vector<Scaled> totals(functions_.size());
    return Compile(component_, variables_, budget,
                   [&](Formula&& formula, Levels levels) {
                       Evaluate<Scaled>(formula, variables_.weights(), by_edge, totals);
                       for (const Formula::Term& term : formula.terms) {
                           ACER_ASSERT(term.factor == Formula::kNoFactor);
                           paths_[functions_[term.event]] =
                               Paths(component_, variables_, formula, levels, by_edge, term.condition);
                       }
                   })
        .refusal;
}

Vector<Bearing> BackwardPass::Bearings() const {
    Vector<Bearing> bearings;
    Vector<uint32_t> leaders(component_.size(), Groups::kNone);
    for (uint32_t node = 0; node < component_.size(); ++node) {
        host::PollInterrupts();
        const Component::Node& draw = component_.nodes[node];
        if (draw.kind == Circuit::Kind::kAlternative) {
            leaders[node] = draw.leader;
        } else if (draw.kind == Circuit::Kind::kChance && Matters(node)) {
            bearings.push_back(BearingOf(draw.origin, Through(2 * node), Through(2 * node + 1)));
        }
    }
    const Groups choices(leaders, component_.size());
    for (uint32_t leader = 0; leader < component_.size(); ++leader) {
        if (std::ranges::any_of(choices[leader], [&](uint32_t member) { return Matters(member); })) {
            AddAlternatives(choices[leader], bearings);
        }
    }
    return bearings;
}

// The alternatives that the component does not use share one leaf, with the outcome that there is none.
void BackwardPass::AddAlternatives(std::span<const uint32_t> members, Vector<Bearing>& bearings) const {
    const auto origin_of = [&](uint32_t member) { return component_.nodes[member].origin; };
    const auto member_of = [&](uint32_t node) -> std::optional<uint32_t> {
        const auto member = std::ranges::lower_bound(members, node, {}, origin_of);
        return member != members.end() && origin_of(*member) == node ? std::optional(*member) : std::nullopt;
    };
    const Outcomes outcomes(circuit_, *circuit_.ChoiceOf(2 * origin_of(members[0])));
    double rest = outcomes.none;
    for (const auto& [node, probability] : outcomes.alternatives) {
        rest += member_of(node) ? 0 : probability;
    }
    const Joint of_rest = rest > 0 ? Through(variables_.links(members[0]).to_rest) : Joint();

    Vector<Joint> own;
    Vector<Joint> before = {rest > 0 ? of_rest * (outcomes.none / rest) : Joint()};
    for (const auto& [node, probability] : outcomes.alternatives) {
        host::PollInterrupts();
        const std::optional<uint32_t> member = member_of(node);
        own.push_back(member ? Through(variables_.links(*member).to_alternative)
                             : of_rest * (probability / rest));
        before.push_back(before.back() + own.back());
    }
    Joint after;
    for (size_t i = own.size(); i-- > 0; after = after + own[i]) {
        bearings.push_back(BearingOf(outcomes.alternatives[i].node, own[i], before[i] + after));
    }
}

}  // namespace

std::variant<Vector<Bearing>, ImpossibleEvidence, TooDense> ExactBearings(const Circuit& circuit,
                                                                          Literal condition, Literal evidence,
                                                                          const ExactBudget& budget) {
    if (evidence == kNever) {
        return ImpossibleEvidence{};
    }
    if (evidence == kAlways && NodeOf(condition) == 0) {
        return Vector<Bearing>();
    }
    BackwardPass pass(circuit, condition, evidence);
    if (const std::optional<TooDense> refusal = pass.Run(budget)) {
        return *refusal;
    }
    if (!pass.is_possible()) {
        return ImpossibleEvidence{};
    }
    return pass.Bearings();
}

}  // namespace acer
