// WindowFilter is the second phase of filtering. From the events that passed each variable's own quals (the
// first phase; see cluster_set.h), it finds the stretches of time in which a match can lie.
//
// The filter keeps the times at which a match could start and those at which one could end. Each required
// variable narrows both sets, and is itself read only where a match is still possible. A variable's event
// counts only if the variables already read have events before or after it as the pattern demands. Tested
// against brute force in window_filter_test.cpp.
#pragma once

#include <functional>

#include "base/requirement.h"
#include "cluster/encoding/intervals.h"

namespace acer {

// Subtracts the window's length from a time's key, or adds it. Rounding only ever widens the window, and
// never reverses the order of two times.
class Window {
public:
    // `length` is finite and not negative.
    Window(KeyKind kind, double length);

    // For integer times: the length in keys.
    uint64_t steps() const { return steps_; }
    Key Before(Key time) const { return is_integer_ ? time - std::min(time, steps_) : FloatBefore(time); }
    Key After(Key time) const {
        return is_integer_ ? time + std::min(kMaxKey - time, steps_) : FloatAfter(time);
    }

private:
    Key FloatBefore(Key time) const;
    Key FloatAfter(Key time) const;

    bool is_integer_;
    uint64_t steps_;
    double length_;
};

// An event that passed a variable's first phase.
struct Hit {
    Key time;
    uint32_t cluster;
    uint32_t row;

    bool operator==(const Hit&) const = default;
    bool operator<(const Hit& other) const {
        return time != other.time ? time < other.time
                                  : std::pair(cluster, row) < std::pair(other.cluster, other.row);
    }
};

class WindowFilter {
public:
    // Gives at least the variable's hits in `region`, in order of time, valid until it is called again.
    using Reader = std::function<std::span<const Hit>(int variable, const Intervals& region)>;

    // Considers the matches that lie wholly in `range`.
    WindowFilter(const Window& window, KeyInterval range) : window_(window), starts_{range}, ends_{range} {}

    // Takes the parts of `required` in the order given. The pattern's parser has bounded its depth.
    void Require(const Requirement& required, const Reader& read);

    // The times from a possible match's first row to its last. `earlier` adds the whole window before its
    // last row, and `later` the whole window after its first.
    Intervals Region(bool earlier = false, bool later = false) const;

private:
    // The times of the events that can stand for a required row.
    struct RowTimes {
        uint64_t mark;
        uint64_t follows;
        Vector<Key> times;
    };

    void KeepInOrder(RowTimes& next) const;
    void RequireVariable(const Requirement& required, const Reader& read);
    Intervals AfterStarts() const;
    Intervals BeforeEnds() const;

    Window window_;
    Intervals starts_;
    Intervals ends_;
    Vector<RowTimes> found_;
    bool narrowed_ = false;
};

}  // namespace acer
