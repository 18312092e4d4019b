// BarrenRows remembers the stretches of a variable's candidates that lead to no match, for each future that a
// branch can have. Under SKIP TILL ANY MATCH many partial matches try the same rows, and with it only the
// first pays.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "base/word_table.h"

namespace acer {

class BarrenRows {
public:
    static constexpr int64_t kNoEnd = INT64_MAX;

    // It forgets everything when it has grown to `most_bytes`.
    explicit BarrenRows(size_t most_bytes) : most_bytes_(most_bytes) {}

    bool empty() const { return begins_.empty(); }
    void Clear() {
        futures_.Clear();
        begins_.clear();
    }

    // The candidates with indexes in [begin, end).
    void Note(WordTable::Words future, int64_t begin, int64_t end) {
        if (futures_.bytes() + kBytesPerStretch * begins_.size() > most_bytes_) {
            Clear();
        }
        int64_t& known = begins_.try_emplace({futures_.Intern(future), end}, begin).first->second;
        known = std::min(known, begin);
    }

    // The end of a stretch that has this candidate.
    std::optional<int64_t> EndOf(WordTable::Words future, int64_t index) {
        if (!futures_.Contains(future)) {
            return std::nullopt;
        }
        const size_t number = futures_.Intern(future);
        const auto found = begins_.upper_bound({number, index});
        return found != begins_.end() && found->first.first == number && found->second <= index
                   ? std::optional(found->first.second)
                   : std::nullopt;
    }

private:
    static constexpr size_t kBytesPerStretch = 64;

    using Key = std::pair<size_t, int64_t>;  // the future's number, and the stretch's end

    size_t most_bytes_;
    WordTable futures_;
    std::map<Key, int64_t, std::less<>, Vector<std::pair<const Key, int64_t>>::allocator_type> begins_;
};

}  // namespace acer
