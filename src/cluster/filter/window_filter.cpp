#include "cluster/filter/window_filter.h"

#include <cmath>
#include <utility>

namespace acer {
namespace {

// A decimal's key is off by up to one part in 10^14, or by 10^-300. That also covers rounding.
constexpr double kRelativeSlack = 1e-13;
constexpr double kAbsoluteSlack = 1e-299;
constexpr double kGreatest = std::numeric_limits<double>::max();

double Raise(double value, double amount) {
    // A sum of finite times can overflow, so an infinite time may lie within a window of a finite one.
    value = std::max(value, -kGreatest);
    return value * (value > 0 ? 1 + kRelativeSlack : 1 - kRelativeSlack) + amount;
}

}  // namespace

Window::Window(KeyKind kind, double length)
    : is_integer_(kind == KeyKind::kInteger),
      steps_(length < 0x1p64 ? static_cast<uint64_t>(length) : kMaxKey),
      length_(length * (1 + kRelativeSlack) + kAbsoluteSlack) {
    ACER_ASSERT(length >= 0);
}

Key Window::FloatBefore(Key time) const {
    const double value = std::isnan(FloatOf(time)) ? kGreatest : FloatOf(time);
    const double before = -Raise(-value, length_);
    return FloatKey(before == 0 ? -0.0 : before);
}

Key Window::FloatAfter(Key time) const {
    return std::isnan(FloatOf(time)) ? kMaxKey : FloatKey(Raise(FloatOf(time), length_));
}

void WindowFilter::Require(const Requirement& required, const Reader& read) {
    if (starts_.empty() || ends_.empty()) {
        return;
    }
    switch (required.kind) {
        case Requirement::Kind::kVariable:
            RequireVariable(required, read);
            break;
        case Requirement::Kind::kAll:
            for (const Requirement& part : required.parts) {
                Require(part, read);
            }
            break;
        case Requirement::Kind::kAny: {
            const WindowFilter before = *this;
            narrowed_ = true;
            starts_.clear();
            ends_.clear();
            for (const Requirement& part : required.parts) {
                WindowFilter branch = before;
                branch.Require(part, read);
                starts_ = Unite(starts_, branch.starts_);
                ends_ = Unite(ends_, branch.ends_);
            }
            break;
        }
    }
}

void WindowFilter::KeepInOrder(RowTimes& next) const {
    for (const RowTimes& other : found_) {
        const bool is_earlier = (next.follows & other.mark) != 0;
        if (!is_earlier && (other.follows & next.mark) == 0) {
            continue;
        }
        auto partner = other.times.begin();
        size_t kept = 0;
        for (const Key time : next.times) {
            const KeyInterval reach =
                is_earlier ? KeyInterval{window_.Before(time), time} : KeyInterval{time, window_.After(time)};
            partner = std::find_if(partner, other.times.end(), [&](Key key) { return key >= reach.low; });
            next.times[kept] = time;
            kept += partner != other.times.end() && *partner <= reach.high ? 1 : 0;
        }
        next.times.resize(kept);
    }
}

void WindowFilter::RequireVariable(const Requirement& required, const Reader& read) {
    host::PollInterrupts();
    const Intervals region = required.earliest ? starts_ : required.latest ? ends_ : Region();
    const std::span<const Hit> hits = read(required.variable, region);
    ACER_ASSERT(std::ranges::is_sorted(hits, {}, &Hit::time));
    RowTimes next{required.mark, required.follows, Vector<Key>(hits.size())};
    std::ranges::transform(hits, next.times.begin(), &Hit::time);
    KeepInOrder(next);
    Intervals starts;
    Intervals ends;
    starts.reserve(next.times.size());
    ends.reserve(next.times.size());
    for (const Key time : next.times) {
        Append(starts, {required.earliest ? time : window_.Before(time), time});
        Append(ends, {time, required.latest ? time : window_.After(time)});
    }
    if (required.mark != 0) {
        found_.push_back(std::move(next));
    }
    const bool is_first = !std::exchange(narrowed_, true);
    starts_ = Intersect(starts_, starts);
    ends_ = Intersect(ends_, ends);
    // A start needs an end within its window, and an end a start. After only one variable that holds already.
    if (!is_first) {
        starts_ = Intersect(starts_, BeforeEnds());
        ends_ = Intersect(ends_, AfterStarts());
    }
}

Intervals WindowFilter::AfterStarts() const {
    Intervals times;
    times.reserve(starts_.size());
    for (const KeyInterval& start : starts_) {
        Append(times, {start.low, window_.After(start.high)});
    }
    return times;
}

Intervals WindowFilter::BeforeEnds() const {
    Intervals times;
    times.reserve(ends_.size());
    for (const KeyInterval& end : ends_) {
        Append(times, {window_.Before(end.low), end.high});
    }
    return times;
}

Intervals WindowFilter::Region(bool earlier, bool later) const {
    if (earlier && later) {
        return Unite(BeforeEnds(), AfterStarts());
    }
    if (earlier || later) {
        return earlier ? BeforeEnds() : AfterStarts();
    }
    return Intersect(BeforeEnds(), AfterStarts());
}

}  // namespace acer
