// RecentRows recognises an output row that was given a short while ago, for an outer query that ignores
// duplicates. A funnel gives the same key and depth again and again. It can err only by letting one through.
#pragma once

#include <array>
#include <span>

#include "pg/runtime/server.h"

namespace acer {

class RecentRows {
public:
    // May raise a server error.
    explicit RecentRows(const List* outputs);

    // Notes the row too.
    bool Has(const Datum* values, const bool* nulls);

private:
    static constexpr size_t kMostWords = 16;
    static constexpr int kPlaceBits = 4;

    struct Storage {
        int16 length;
        bool by_value;
    };
    // A row's bytes. One that is too long for that has none, and equals no other.
    struct Image {
        size_t size = 0;
        std::array<uint64_t, kMostWords> words;
    };

    bool Describe(const Datum* values, const bool* nulls, Image& image) const;

    std::span<Storage> columns_;
    std::array<Image, size_t{1} << kPlaceBits> images_{};
};

}  // namespace acer
