#include "inference/circuit/threshold.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace acer {
namespace {

// An adder takes about as many gates for each set bit as a chain does for this many partial sums.
constexpr int64_t kSumsPerBit = 4;

struct [[gnu::packed]] Amount {
    Weight value;
    bool operator<(const Amount& other) const { return value < other.value; }
    bool operator==(const Amount& other) const { return value == other.value; }
};
struct Term {
    Literal literal;
    Amount weight;  // positive
};

uint64_t KeyOf(uint64_t key, Weight weight) {
    return MixKey(MixKey(key, static_cast<uint64_t>(weight)), static_cast<uint64_t>(weight >> 64));
}

// Element n lists, in ascending order, the sums that the first n terms might have to reach. Returns nothing
// if there are more than `most` sums in all.
std::optional<Vector<Vector<Amount>>> SumsToReach(std::span<const Term> terms, Weight total, Weight bound,
                                                  int64_t most) {
    Vector<Vector<Amount>> sums(terms.size() + 1);
    sums.back().push_back({bound});
    for (size_t count = terms.size(); count-- > 0;) {
        host::PollInterrupts();
        total -= terms[count].weight.value;
        Vector<Amount>& before = sums[count];
        for (const Weight less : {terms[count].weight.value, Weight{0}}) {
            const auto first = std::ssize(before);
            for (const Amount sum : sums[count + 1]) {
                if (sum.value - less > 0 && sum.value - less <= total) {
                    before.push_back({sum.value - less});
                }
            }
            std::inplace_merge(before.begin(), before.begin() + first, before.end());
        }
        before.erase(std::unique(before.begin(), before.end()), before.end());
        most -= std::ssize(before);
        if (most < 0) {
            return std::nullopt;
        }
    }
    return sums;
}

Literal ByChain(Circuit& circuit, std::span<const Term> terms, const Vector<Vector<Amount>>& sums) {
    Vector<Literal> earlier;
    Vector<Literal> reached;
    for (size_t count = 0; count < terms.size(); ++count) {
        host::PollInterrupts();
        std::swap(earlier, reached);
        reached.clear();
        auto reaches = [&](Weight sum) {
            const auto found = std::lower_bound(sums[count].begin(), sums[count].end(), Amount{sum});
            return sum <= 0                     ? kAlways
                   : found == sums[count].end() ? kNever
                                                : earlier[found - sums[count].begin()];
        };
        for (const Amount sum : sums[count + 1]) {
            const Literal with_term =
                circuit.And(terms[count].literal, reaches(sum.value - terms[count].weight.value));
            reached.push_back(circuit.Or(reaches(sum.value), with_term));
        }
    }
    return reached[0];
}

// From the lowest place up, adds a place's bits into one, and compares that with the bound's bit.
Literal ByAdder(Circuit& circuit, std::span<const Term> terms, Weight total, Weight bound) {
    Literal enough = kAlways;
    Vector<Literal> bits;
    Vector<Literal> carries;
    for (int place = 0; total >> place != 0; ++place) {
        std::swap(bits, carries);
        carries.clear();
        for (const Term& term : terms) {
            if ((term.weight.value >> place & 1) != 0) {
                bits.push_back(term.literal);
            }
        }
        auto add = [&](Literal a, Literal b) {
            const Literal both = circuit.And(a, b);
            return std::pair(circuit.And(Not(both), circuit.Or(a, b)), both);
        };
        Literal sum = kNever;
        for (size_t i = 0; i < bits.size(); i += 2) {
            host::PollInterrupts();
            const auto [half, carry] = add(bits[i], i + 1 < bits.size() ? bits[i + 1] : kNever);
            const auto [whole, other_carry] = add(sum, half);
            sum = whole;
            carries.push_back(circuit.Or(carry, other_carry));
        }
        std::erase(carries, kNever);
        enough = (bound >> place & 1) != 0 ? circuit.And(sum, enough) : circuit.Or(sum, enough);
    }
    return enough;
}

// AtLeast() for terms whose weights are all positive.
Literal Reaches(GroundingPart& part, Vector<Term>& terms, Weight bound) {
    Grounding& grounding = part.grounding();
    Circuit& circuit = grounding.circuit;
    Weight total = 0;
    int64_t bits = 0;
    Vector<Literal> enough_alone;
    std::erase_if(terms, [&](const Term& term) {
        const Weight weight = term.weight.value;
        if (weight >= bound) {
            enough_alone.push_back(term.literal);
            return true;
        }
        total += weight;
        bits +=
            std::popcount(static_cast<uint64_t>(weight)) + std::popcount(static_cast<uint64_t>(weight >> 64));
        return false;
    });
    if (total >= bound) {
        std::ranges::sort(terms, {}, [&](const Term& term) {
            return std::pair(grounding.PlaceInChain(term.literal), term.weight);
        });
        const int64_t free = kSumsPerBit * bits;
        if (const auto sums = SumsToReach(terms, total, bound, free + part.StepsForExactness())) {
            int64_t steps = 0;
            for (const Vector<Amount>& some : *sums) {
                steps += std::ssize(some);
            }
            part.Spend(std::max<int64_t>(0, steps - free - 1));
            grounding.has_chains |= steps > free;
            enough_alone.push_back(ByChain(circuit, terms, *sums));
        } else {
            const uint32_t first_new = circuit.size();
            enough_alone.push_back(ByAdder(circuit, terms, total, bound));
            if (NodeOf(enough_alone.back()) >= first_new) {
                grounding.dense.push_back(NodeOf(enough_alone.back()));
            }
        }
    }
    return circuit.Or(enough_alone);
}

}  // namespace

Literal AtLeast(GroundingPart& part, std::span<const Weighted> terms, Weight bound) {
    Circuit& circuit = part.grounding().circuit;
    uint64_t key = KeyOf(0, bound);
    Vector<Term> positive;
    for (const Weighted& term : terms) {
        Literal literal = term.literal;
        Weight weight = term.weight;
        key += KeyOf(circuit.KeyOf(literal), weight);
        // Make the weight positive: -w * x equals w * (not x) - w.
        if (weight < 0) {
            literal = Not(literal);
            weight = -weight;
            bound += weight;
        }
        bound -= literal == kAlways ? weight : 0;
        if (NodeOf(literal) != 0 && weight != 0) {
            positive.push_back({literal, {weight}});
        }
    }
    if (bound <= 0 || !part.Spend(0)) {
        return bound <= 0 ? kAlways : kNever;
    }
    return circuit.Rekey(Reaches(part, positive, bound), key);
}

}  // namespace acer
