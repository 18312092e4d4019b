#include "inference/circuit/convolution.h"

#include <algorithm>
#include <cfloat>
#include <utility>

namespace acer {
namespace {

// Gates for fewer draws cost too little to risk firing the rules twice.
constexpr size_t kFewestDraws = 12;
constexpr int64_t kCellsPerStep = 16;

// Adds `weight`, which is not negative, in the worlds where the draw occurs, or else in those where it does
// not.
struct Addend {
    double probability;
    size_t weight;
    bool adds_if_absent;
};

// The distribution of a sum. The last cell holds all that is beyond the others. The world in which no draw
// occurs is kept apart, since subtracting it afterwards would lose digits.
class Sums {
public:
    explicit Sums(size_t cells) : chances_(cells), next_(cells) {}

    void Add(const Addend& addend) {
        const size_t last = chances_.size() - 1;
        const size_t shift = std::min(addend.weight, last);
        const double absent = 1 - addend.probability;
        const double moves = addend.adds_if_absent ? absent : addend.probability;
        const double stays = addend.adds_if_absent ? addend.probability : absent;
        double beyond = 0;
        for (size_t sum = 0; sum < shift; ++sum) {
            next_[sum] = stays * chances_[sum];
            beyond += chances_[last - 1 - sum];
        }
        for (size_t sum = shift; sum < last; ++sum) {
            next_[sum] = stays * chances_[sum] + moves * chances_[sum - shift];
        }
        next_[last] = chances_[last] + moves * beyond;
        std::swap(chances_, next_);

        const size_t moved = std::min(empty_sum_ + shift, last);
        chances_[addend.adds_if_absent ? empty_sum_ : moved] += addend.probability * empty_chance_;
        empty_sum_ = addend.adds_if_absent ? moved : empty_sum_;
        empty_chance_ *= absent;
    }

    void IncludeEmptyWorld() { chances_[empty_sum_] += std::exchange(empty_chance_, 0); }

    std::span<const double> chances() const { return chances_; }
    size_t empty_sum() const { return empty_sum_; }

private:
    Vector<double> chances_;
    Vector<double> next_;
    size_t empty_sum_ = 0;
    double empty_chance_ = 1;
};

bool IsPlainDraw(const Circuit& circuit, Literal literal) {
    return !IsNegated(literal) && circuit.kind(NodeOf(literal)) == Circuit::Kind::kChance &&
           circuit.operands(NodeOf(literal)).empty();
}

}  // namespace

std::optional<Literal> CompareByConvolution(GroundingPart& part, std::span<const Weighted> terms,
                                            Weight bound, Accepted accepted) {
    Summaries* summaries = part.grounding().summaries();
    Circuit& circuit = part.grounding().circuit;
    if (summaries == nullptr || terms.size() < kFewestDraws) {
        return std::nullopt;
    }
    // A negative weight w on x is the weight -w on "not x", less -w.
    Vector<Weighted> uncertain;
    Weight total = 0;
    bool has_certain = false;
    for (const Weighted& term : terms) {
        const Weight weight = term.weight;
        if (term.literal == kAlways) {
            bound -= weight;
            has_certain = true;
        } else if (IsPlainDraw(circuit, term.literal)) {
            uncertain.push_back(term);
            bound -= std::min<Weight>(weight, 0);
            total += weight < 0 ? -weight : weight;
        } else {
            return std::nullopt;
        }
    }
    if (uncertain.size() < kFewestDraws || bound < 0 || bound > total ||
        bound > kCellsPerStep * part.StepsForExactness() / std::ssize(uncertain)) {
        return std::nullopt;
    }
    // The rounding must not depend on the order in which the rows came.
    std::ranges::sort(uncertain, {}, [&](const Weighted& term) { return circuit.KeyOf(term.literal); });
    if (std::ranges::adjacent_find(uncertain, {}, [](const Weighted& term) { return term.literal; }) !=
        uncertain.end()) {
        return std::nullopt;
    }

    const auto equal_sum = static_cast<size_t>(bound);
    Sums sums(equal_sum + 2);
    Vector<Literal> draws;
    for (const Weighted& term : uncertain) {
        host::PollInterrupts();
        const Weight weight = term.weight;
        const auto size = static_cast<size_t>(std::min(weight < 0 ? -weight : weight, bound + 1));
        sums.Add({circuit.probability(NodeOf(term.literal)), size, weight < 0});
        draws.push_back(Literal{term.literal});
    }
    if (has_certain) {
        sums.IncludeEmptyWorld();
    }
    const auto is_accepted = [&](size_t sum) {
        return sum < equal_sum ? accepted.less : sum == equal_sum ? accepted.equal : accepted.greater;
    };
    double holds = 0;
    double fails = 0;
    for (size_t sum = 0; sum < sums.chances().size(); ++sum) {
        (is_accepted(sum) ? holds : fails) += sums.chances()[sum];
    }
    // Gates can tell what is impossible from what has underflowed.
    if (std::min(holds, fails) < DBL_MIN) {
        return std::nullopt;
    }
    const Literal some = has_certain ? kAlways : circuit.Or(draws);
    const Literal summary = summaries->Add(circuit, draws, some, holds, fails);
    return is_accepted(sums.empty_sum()) ? circuit.Or(summary, Not(some)) : summary;
}

}  // namespace acer
