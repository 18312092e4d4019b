#include "rules/ground/compared_totals.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <string_view>
#include <tuple>

#include "base/range_set.h"
#include "inference/circuit/convolution.h"
#include "lowered/lineage.h"
#include "lowered/markers.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "utils/float.h"
}

namespace acer {
namespace {

// Up to this many uncertain rows, all their sums are looked at to see whether one is near the bound.
constexpr int kMostRowsListed = 12;

bool IsSumOfFloats(Total total) {
    return total == Total::kSumOfFloat4 || total == Total::kSumOfFloat8;
}

// A numeric as its digits, and how many of them follow the point.
struct [[gnu::packed]] Decimal {
    Weight digits = 0;
    int places = 0;
    bool fits = true;

    // A float counts as the shortest decimal that stands for it.
    static Decimal Of(Datum number, Total total) {
        if (!IsSumOfFloats(total)) {
            return Of(pg::Call([&] { return DatumGetCString(DirectFunctionCall1(numeric_out, number)); }));
        }
        std::array<char, 400> text{};
        const double value = DatumGetFloat8(number);
        if (total == Total::kSumOfFloat4 && static_cast<float>(value) == value) {
            std::to_chars(text.begin(), text.end() - 1, static_cast<float>(value), std::chars_format::fixed);
        } else {
            std::to_chars(text.begin(), text.end() - 1, value, std::chars_format::fixed);
        }
        return Of(text.data());
    }

    static Decimal Of(const char* text) {
        Decimal decimal;
        bool after_point = false;
        for (const char next : std::string_view(text + (*text == '-' ? 1 : 0))) {
            if (next == '.') {
                after_point = true;
            } else {
                decimal.Shift(next - '0');
                decimal.fits &= next >= '0' && next <= '9';
                decimal.places += after_point ? 1 : 0;
            }
        }
        decimal.digits = *text == '-' ? -decimal.digits : decimal.digits;
        return decimal;
    }
    void Shift(int digit) {
        fits &= digits < kHeaviest / 20 && digits > -kHeaviest / 20;
        digits = fits ? 10 * digits + digit : 0;
    }
};

int MostPlacesOf(const Vector<Decimal>& numbers) {
    int places = 0;
    for (const Decimal& number : numbers) {
        places = number.places > places ? number.places : places;
    }
    return places;
}

// Scales the weights and the bound to the same number of places. False if one is too long or not finite.
bool Align(Vector<Decimal>& numbers) {
    const int places = MostPlacesOf(numbers);
    return std::ranges::all_of(numbers, [&](Decimal& number) {
        for (; number.fits && number.places < places; ++number.places) {
            number.Shift(0);
        }
        return number.fits;
    });
}

struct FloatRow {
    Literal lineage;
    double value;
};

// How far a sum of some of the rows, added in any order, can lie from that of their decimals.
double RoundingErrorOf(std::span<const FloatRow> rows, Total total) {
    double size = 0;
    for (const FloatRow& row : rows) {
        size += std::abs(row.value);
    }
    return size * static_cast<double>(rows.size()) * (total == Total::kSumOfFloat4 ? 0x1p-22 : 0x1p-50);
}

// False only if the decimals, which have so many `places`, compare with the bound as the floats do in every
// world.
bool RoundingMayDecide(std::span<const FloatRow> rows, int places, double bound, Total total) {
    const double error = RoundingErrorOf(rows, total);
    // Small whole numbers add up exactly. Other sums lie near a multiple of the last place.
    if ((places == 0 && error < static_cast<double>(rows.size()) && bound == std::floor(bound)) ||
        std::abs(std::remainder(bound, std::pow(10.0, -places))) > 2 * error + std::abs(bound) * 0x1p-50) {
        return false;
    }
    const auto is_uncertain = [](const FloatRow& row) { return row.lineage != kAlways; };
    if (std::ranges::count_if(rows, is_uncertain) > kMostRowsListed) {
        return true;
    }
    Vector<double> sums = {0};
    for (const FloatRow& row : rows) {
        bound -= is_uncertain(row) ? 0 : row.value;
        for (size_t i = sums.size(); is_uncertain(row) && i-- > 0;) {
            sums.push_back(sums[i] + row.value);
        }
    }
    return std::ranges::any_of(sums, [&](double sum) { return std::abs(sum - bound) <= 2 * error; });
}

// The lineage of "the comparison holds", from each value that the sum can have on its way to near the bound.
Literal CompareRounded(GroundingPart& part, Total total, int orders, double bound, Vector<FloatRow>& rows) {
    const Grounding& grounding = part.grounding();
    Circuit& circuit = part.grounding().circuit;
    std::ranges::sort(rows, {}, [&](const FloatRow& row) {
        // The greatest first, so that few sums are left undecided.
        return std::tuple(row.lineage != kAlways, ~std::bit_cast<uint64_t>(std::abs(row.value)),
                          std::signbit(row.value), grounding.PlaceByKey(row.lineage));
    });
    // What the rows after each can add, with rounding.
    const double error = 2 * RoundingErrorOf(rows, total);
    Vector<Range> rest(rows.size(), {-error, error});
    for (size_t i = rows.size() - 1; i > 0; --i) {
        rest[i - 1] = {rest[i].low + std::min(rows[i].value, 0.0),
                       rest[i].high + std::max(rows[i].value, 0.0)};
    }
    Vector<Literal> ways;
    Vector<FloatRow> sums = {{kAlways, 0}};
    for (size_t i = 0; i < rows.size() && part.Spend(std::ssize(sums)); ++i) {
        Vector<FloatRow> next;
        for (const FloatRow& sum : sums) {
            const double exact = sum.value + rows[i].value;
            const double value = total == Total::kSumOfFloat4 ? static_cast<float>(exact) : exact;
            if (std::isinf(value) && std::isfinite(sum.value) && std::isfinite(rows[i].value)) {
                part.GiveUp();  // so that the worlds that overflow raise their error
            }
            for (const FloatRow& step :
                 {FloatRow{rows[i].lineage, value}, FloatRow{Not(rows[i].lineage), sum.value}}) {
                const bool is_above = std::isfinite(error) && step.value + rest[i].low > bound;
                const bool is_below = std::isfinite(error) && step.value + rest[i].high < bound;
                if (!is_above && !is_below) {
                    next.push_back({circuit.And(sum.lineage, step.lineage), step.value});
                } else if ((orders & (is_above ? pg::kGreater : pg::kLess)) != 0) {
                    ways.push_back(circuit.And(sum.lineage, step.lineage));
                }
            }
        }
        std::erase_if(next, [](const FloatRow& sum) { return sum.lineage == kNever; });
        std::ranges::sort(next, [&](const FloatRow& a, const FloatRow& b) {
            return float8_ne(a.value, b.value) ? float8_lt(a.value, b.value)
                                               : circuit.KeyOf(a.lineage) < circuit.KeyOf(b.lineage);
        });
        sums.clear();
        for (const FloatRow& sum : next) {
            if (!sums.empty() && float8_eq(sums.back().value, sum.value)) {
                sums.back().lineage = circuit.Or(sums.back().lineage, sum.lineage);
            } else {
                sums.push_back(sum);
            }
        }
    }
    for (const FloatRow& sum : sums) {
        const int order = float8_lt(sum.value, bound)   ? pg::kLess
                          : float8_eq(sum.value, bound) ? pg::kEqual
                                                        : pg::kGreater;
        ways.push_back((orders & order) != 0 ? sum.lineage : kNever);
    }
    return part.given_up() ? kNever : circuit.Or(ways);
}

// The lineages of "the comparison is true" and "it is null".
std::array<Literal, 2> Compare(GroundingPart& part, Total total, int orders, Datum bound,
                               std::span<const Literal> rows, const Datum* weights, const bool* nulls) {
    Circuit& circuit = part.grounding().circuit;
    Vector<Literal> counted;
    Vector<Decimal> numbers;
    Vector<FloatRow> floats;
    for (size_t i = 0; i < rows.size(); ++i) {
        if (!nulls[i] && IsSumOfFloats(total)) {
            floats.push_back({rows[i], DatumGetFloat8(weights[i])});
        }
        if (!nulls[i]) {
            counted.push_back(rows[i]);
            numbers.push_back(Decimal::Of(weights[i], total));
        }
    }
    const int places = MostPlacesOf(numbers);
    numbers.push_back(Decimal::Of(bound, total));
    const bool fits = Align(numbers);
    if (!floats.empty() && (!fits || RoundingMayDecide(floats, places, DatumGetFloat8(bound), total))) {
        const Literal is_null = Not(circuit.Or(counted));
        return {circuit.And(CompareRounded(part, total, orders, DatumGetFloat8(bound), floats), Not(is_null)),
                is_null};
    }
    if (counted.empty() && total != Total::kCount) {
        return {kNever, kAlways};
    }
    if (!fits) {
        part.GiveUp();
        return {kNever, kNever};
    }
    // An average passes its bound if the differences from that add up to more than 0.
    const Weight each = total == Total::kAverage ? numbers.back().digits : 0;
    const Weight all = numbers.back().digits - each;
    Vector<Weighted> terms;
    for (size_t i = 0; i < counted.size(); ++i) {
        terms.push_back({counted[i], numbers[i].digits - each});
    }
    part.AddRows(std::ssize(terms));
    const Accepted accepted{(orders & pg::kLess) != 0, (orders & pg::kEqual) != 0,
                            (orders & pg::kGreater) != 0};
    const Literal is_null = total == Total::kCount ? kNever : Not(circuit.Or(counted));
    if (const std::optional<Literal> summary = CompareByConvolution(part, terms, all, accepted)) {
        return {circuit.And(*summary, Not(is_null)), is_null};
    }
    auto step = [&](int from, int to, Weight at) {
        return ((orders & from) != 0) != ((orders & to) != 0) ? AtLeast(part, terms, at) : kNever;
    };
    // The truth changes at up to two places.
    const Literal from_equal = step(pg::kLess, pg::kEqual, all);
    const Literal from_greater = step(pg::kEqual, pg::kGreater, all + 1);
    const Literal changed = from_equal == kNever ? from_greater : circuit.And(from_equal, Not(from_greater));
    return {circuit.And(accepted.less ? Not(changed) : changed, Not(is_null)), is_null};
}

}  // namespace

// The arrays are null for a group of no rows.
ACER_FUNCTION(acer_compared) {
    ArrayType* lineages = PG_ARGISNULL(3) ? construct_empty_array(INT4OID) : PG_GETARG_ARRAYTYPE_P(3);
    Datum* weights = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    const auto total = static_cast<Total>(PG_GETARG_INT32(0));
    const bool has_floats = IsSumOfFloats(total);
    const Oid type = has_floats ? FLOAT8OID : NUMERICOID;
    if (get_fn_expr_argtype(fcinfo->flinfo, 2) != type) {
        RaiseMalformed();
    }
    if (!PG_ARGISNULL(4)) {
        deconstruct_array(PG_GETARG_ARRAYTYPE_P(4), type, has_floats ? sizeof(float8) : -1, has_floats,
                          has_floats ? TYPALIGN_DOUBLE : TYPALIGN_INT, &weights, &nulls, &count);
    }
    const auto [is_true, is_null] = pg::Enter([&] {
        const std::span<const Literal> rows = ReadLineages(lineages);
        if (std::ssize(rows) != count || PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
            pg::Call(RaiseMalformed);
        }
        if (PG_ARGISNULL(2)) {
            return std::array{kNever, kAlways};
        }
        GroundingPart part(ActiveGrounding());
        const auto truths =
            Compare(part, total, PG_GETARG_INT32(1), PG_GETARG_DATUM(2), rows, weights, nulls);
        if (part.given_up()) {
            ReportGivenUp(fcinfo->args[5]);
        }
        return truths;
    });
    ReturnTruths(fcinfo, true, is_true, is_null);
    return 0;
}

}  // namespace acer
