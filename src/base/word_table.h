// WordTable interns sequences of 64-bit words: it numbers them 0, 1, 2, ... in order of first appearance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/vector.h"

namespace acer {

class WordTable {
public:
    using Words = std::span<const uint64_t>;

    // The sequence's number; size() - 1 if it is new.
    size_t Intern(Words words);
    bool Contains(Words words) const { return !slots_.empty() && slots_[Probe(words)] != kFree; }
    // The result is valid until the next Intern().
    Words operator[](size_t number) const;

    size_t size() const { return ends_.size(); }
    size_t bytes() const { return (words_.size() + ends_.size()) * sizeof(uint64_t) + slots_.size() * 4; }
    void Clear();

private:
    static constexpr uint32_t kFree = UINT32_MAX;

    size_t Probe(Words words) const;

    Vector<uint64_t> words_;
    Vector<size_t> ends_;
    Vector<uint32_t> slots_;  // open addressing, at most half full
};

}  // namespace acer
