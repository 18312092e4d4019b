// A Requirement is an AND/OR tree of the pattern variables that every match must have a row of. It is all
// that the index knows of a pattern's shape.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace acer {

struct Requirement {
    enum class Kind : uint8_t {
        kVariable,  // a row of `variable`
        kAll,       // each of `parts`; with no parts, nothing is required
        kAny,       // at least one of `parts`
    };

    Kind kind = Kind::kAll;
    int variable = 0;
    bool earliest = false;  // no row of the match has an earlier time than this one
    bool latest = false;    // no row of the match has a later time than this one
    std::vector<Requirement> parts;
    uint64_t mark = 0;     // a bit by which other requirements' `follows` name this row; or 0
    uint64_t follows = 0;  // the marks of rows that, if the match has them, are no later than this one
};

// The requirements of which every match meets each.
inline std::span<const Requirement> PartsOfAll(const Requirement& required) {
    return required.kind == Requirement::Kind::kAll ? std::span(required.parts) : std::span(&required, 1);
}

// Whether rows before this variable's row can matter to a match, which with `look_earlier` sees rows before
// its first.
inline bool NeedsEarlierRows(const Requirement& variable, bool look_earlier) {
    return !variable.earliest || look_earlier;
}

// Likewise. A variable that is both the earliest and the latest needs the rows that tie with it.
inline bool NeedsLaterRows(const Requirement& variable, bool look_later) {
    return !variable.latest || variable.earliest || look_later;
}

}  // namespace acer
