// A partial match's signature is the part of its history that terms can still read, packed into a few words.
// Two partial matches in one state that have the same signature have the same future.
#pragma once

#include <cstdint>

#include "base/vector.h"
#include "pattern/match/matcher.h"

namespace acer {

enum class Signature : uint8_t {
    kNone,  // there is no short description
    kFar,   // any signature that is not kNear
    kNear,  // has only rows just before the origin, and so can recur at other rows
};

struct SignatureScope {
    const VariableSet& future;        // the variables that may yet come
    Row origin = 0;                   // rows are described by their distance from it
    VariableId next = -1;             // if known, the one that comes next; it need not be in `future`
    bool by_value = false;            // describe a row by what is read of it, where that is short
    bool ignores_least_gaps = false;  // leave out the reads that only favour an earlier row
};

// Appends the signature of the context's match.
Signature AppendSignature(const MatchContext& context, const SignatureScope& scope, Vector<uint64_t>& words);

}  // namespace acer
