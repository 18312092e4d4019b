// All that conditions can still learn of a partial match, as a few words. Two partial matches in one
// state that have the same signature have the same future.
#pragma once

#include <cstdint>

#include "base/vector.h"
#include "pattern/match/matcher.h"

namespace acer {

enum class Signature : uint8_t {
    kNone,  // there is no short description
    kFar,
    kNear,  // it holds only rows just before the origin, and so recurs at other rows
};

struct Outlook {
    const VariableSet& future;  // the variables that may yet come
    Row origin = 0;             // rows are described by their distance from it
    VariableId next = -1;       // if known, the one that comes next; it need not be in `future`
};

// Appends the signature of the context's match.
Signature AppendSignature(const MatchContext& context, const Outlook& outlook, Vector<uint64_t>& words);

}  // namespace acer
