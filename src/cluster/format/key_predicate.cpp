#include "cluster/format/key_predicate.h"

#include <cmath>

namespace acer {
namespace {

// A summary counts neither nulls nor distinct values.
constexpr double kNullShare = 0.1;
constexpr double kStringShare = 0.05;
constexpr double kLeastShare = 1e-6;
constexpr double kUnknownShare = 0.5;

// The share of the values that lie before a position.
double ShareBefore(const Histogram& histogram, double position) {
    double share = 0;
    for (size_t part = 0; part < histogram.size(); ++part) {
        share += histogram[part] * std::clamp(position * histogram.size() - part, 0.0, 1.0);
    }
    return share / UINT8_MAX;
}

double ShareOfKeys(KeyKind kind, IntervalSpan keys, KeyInterval held, const Histogram& histogram) {
    keys = Overlapping(keys, held);
    if (keys.empty()) {
        return 0;
    }
    double share = 0;
    for (const auto [low, high] : keys) {
        // Half a step either way gives a single integer its share.
        const double margin = kind == KeyKind::kInteger ? 0.5 / static_cast<double>(held.high - held.low) : 0;
        const double before =
            low <= held.low ? 0 : ShareBefore(histogram, ShareOfRange(kind, low, held) - margin);
        const double through =
            high >= held.high ? 1 : ShareBefore(histogram, ShareOfRange(kind, high, held) + margin);
        share += through - before;
    }
    return std::isnan(share) ? kUnknownShare : std::clamp(share, kLeastShare, 1.0);
}

}  // namespace

KeyPredicate KeyPredicate::NotNull(const Schema& schema, int column) {
    return schema.IsString(column) ? Strings(column, {}, true) : Keys(column, {KeyInterval{}});
}

KeyPredicate KeyPredicate::Keys(int column, Intervals keys) {
    return {.kind = Kind::kKeys, .column = column, .keys = std::move(keys)};
}

KeyPredicate KeyPredicate::Strings(int column, Vector<std::string> strings, bool negated) {
    Intervals hashes;
    for (const std::string& string : strings) {
        const Key hash = HashString(string);
        hashes.push_back({hash, hash});
    }
    std::ranges::sort(strings);
    return {Kind::kStrings, column, negated, Normalize(std::move(hashes)), std::move(strings)};
}

void KeyPredicate::Add(KeyPredicate part) {
    ACER_ASSERT(kind == Kind::kAll || kind == Kind::kAny);
    if (part.kind == kind) {
        for (KeyPredicate& inner : part.parts) {
            Add(std::move(inner));
        }
        return;
    }
    for (KeyPredicate& other : parts) {
        if (part.kind == Kind::kKeys && other.kind == Kind::kKeys && part.column == other.column) {
            other.keys = kind == Kind::kAll ? Intersect(other.keys, part.keys) : Unite(other.keys, part.keys);
            return;
        }
    }
    parts.push_back(std::move(part));
}

bool KeyPredicate::Passes(const Cells& cells) const {
    const Cell& cell = cells[column];
    const auto passes = [&](const KeyPredicate& part) { return part.Passes(cells); };
    const auto has_key = [&] { return !Overlapping(keys, {cell.key, cell.key}).empty(); };
    switch (kind) {
        case Kind::kAll:
            return std::ranges::all_of(parts, passes);
        case Kind::kAny:
            return std::ranges::any_of(parts, passes);
        case Kind::kNull:
            return cell.is_null();
        case Kind::kKeys:
            return !cell.is_null() && has_key();
        case Kind::kStrings:
            return !cell.is_null() &&
                   (has_key() && std::binary_search(strings.begin(), strings.end(), cell.string)) != negated;
    }
    return true;
}

double KeyPredicate::Selectivity(const Schema& schema, const Summary& summary) const {
    double share = 0;
    switch (kind) {
        case Kind::kAll:
            share = 1;
            for (const KeyPredicate& part : parts) {
                const double factor = part.Selectivity(schema, summary);
                if (factor == 0) {
                    return 0;
                }
                share = std::max(share * factor, kLeastShare);
            }
            break;
        case Kind::kAny:
            for (const KeyPredicate& part : parts) {
                share += part.Selectivity(schema, summary);
            }
            break;
        case Kind::kNull:
            if (summary.HasNulls(column)) {
                share = summary.HasValues(column) ? kNullShare : 1;
            }
            break;
        case Kind::kKeys:
            if (summary.HasValues(column)) {
                share =
                    ShareOfKeys(schema.kinds[column], keys, summary.keys[column], summary.histograms[column]);
            }
            break;
        case Kind::kStrings:
            if (summary.HasValues(column)) {
                const KeyInterval held = summary.keys[column];
                const auto named = static_cast<double>(Overlapping(keys, held).size());
                share = held.low == held.high ? named : named * kStringShare;
                // Equal hashes do not prove that the strings are equal.
                share = negated ? std::max(1 - share, kStringShare) : share;
            }
            break;
    }
    return std::min(share, 1.0);
}

}  // namespace acer
