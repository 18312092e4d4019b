// MatchWindow limits how far apart the rows of a match may lie: by WITHIN, by bounds found in DEFINE, or by
// both. Everything here but the accessors may raise a server error.
#pragma once

#include <cstdint>
#include <optional>

#include "pg/runtime/server.h"

extern "C" {
#include "parser/parse_node.h"
}

namespace acer {

// Checks what follows WITHIN against the type of the first ORDER BY key, and casts it to suit.
Node* CoerceWindowWidth(ParseState* parser, Oid key_type, Node* width);

class MatchWindow {
public:
    // `time` is an expression over the source's columns. `width` is WITHIN's, or null.
    MatchWindow(Expr* time, bool descending, Expr* width, std::optional<double> inferred);

    Expr* time() const { return time_; }
    bool has_width() const { return width_ != nullptr; }
    const Const* width() const { return width_; }
    std::optional<double> inferred() const { return inferred_; }
    // An upper bound on a match's span, if the key's type has a unit.
    std::optional<double> span() const { return span_; }
    // Whether the three methods below call no server function.
    bool is_native() const { return (width_ == nullptr || steps_) && key_type_ != NUMERICOID; }

    // If Follows() is just a comparison of ascending integers: the most that they may differ.
    std::optional<uint64_t> plain_width() const { return inferred_ || descending_ ? std::nullopt : steps_; }

    // For ascending integers or times. Two that differ by at most `inside` are sure to share a window, or may
    // be taken to; two that differ by more than `outside` do not. Between those, ask Follows().
    struct Limits {
        uint64_t inside;
        uint64_t outside;
    };
    std::optional<Limits> limits() const { return limits_; }

    // For a key whose type has a unit, in ascending order.
    bool InOrder(Datum earlier, Datum later) const;
    // Whether `key`, which sorts no earlier than `first`, lies in the window that `first` opens.
    bool Follows(Datum first, Datum key) const;
    // Whether `key`, which sorts no later than `last`, lies within the window's width of it. With `or_later`,
    // also if it may lie within that of a later row, which can reach further back since months and days vary
    // in length.
    bool Precedes(Datum last, Datum key, bool or_later) const;

private:
    void TakeWidth(Expr* width);
    void SetLimits(double inside, double outside);
    uint64_t Distance(Datum earlier, Datum later) const;
    bool InRange(Datum key, Datum base, Datum width, bool preceding) const;

    Expr* time_;
    Oid key_type_;
    bool descending_;
    Const* width_ = nullptr;
    Datum generous_width_ = 0;       // with a margin, for `or_later`
    std::optional<uint64_t> steps_;  // the width in the key's units, if keys can be compared as integers
    mutable FmgrInfo in_range_{};
    std::optional<double> inferred_;
    std::optional<double> span_;
    std::optional<Limits> limits_;
};

}  // namespace acer
