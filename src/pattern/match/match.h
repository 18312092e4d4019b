// Match holds a complete or partial match: a stack of rows, each with its variable.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/pager.h"
#include "pattern/language/syntax.h"

namespace acer {

// Rows are numbered in the order in which they reach the matcher, on through all partitions.
using Row = int64_t;
inline constexpr Row kNoRow = INT64_MAX;

// An index into Conditions::sets, the sets of variables whose rows are counted or navigated to.
using SetId = int;
inline constexpr SetId kAllRows = -1;

class Match {
public:
    struct Entry {
        Row row : 48;
        VariableId variable : 15;
        bool excluded : 1;
    };

    Match(Pager& pager, std::span<const VariableSet> sets, int variable_count);

    int64_t size() const { return entries_.size(); }
    Entry operator[](int64_t index) const { return entries_[index]; }

    [[gnu::always_inline]] void Append(Row row, VariableId variable, bool excluded = false) {
        entries_.Append({row, variable, excluded});
    }
    // So many rows in a row.
    void AppendRun(Row first, size_t count, VariableId variable, bool excluded) {
        entries_.Append(count, [=](size_t i) {
            return Entry{first + static_cast<Row>(i), variable, excluded};
        });
    }

    [[gnu::always_inline]] void Truncate(int64_t new_size) {
        if (new_size < size()) {
            if (new_size < listed_) {
                Unlist(new_size);
            }
            entries_.Truncate(new_size);
            for (int64_t& mark : unchanged_) {
                mark = std::min(mark, new_size);
            }
        }
    }

    int64_t Count(SetId set) const { return set == kAllRows ? size() : MembersOf(set).size(); }
    // How many of the first `prefix` entries are the set's.
    int64_t Count(SetId set, int64_t prefix) const {
        return set == kAllRows    ? prefix
               : prefix == size() ? Count(set)
                                  : MembersOf(set).LowerBound(prefix, 0, -1);
    }
    // Where the set's `nth` entry stands, from 0.
    int64_t IndexOf(SetId set, int64_t nth) const {
        ACER_ASSERT(nth >= 0 && nth < Count(set));
        return set == kAllRows ? nth : MembersOf(set)[nth];
    }
    // Where the entry for `row` stands, or -1.
    int64_t Find(Row row) const;

    // For a caller that caches a result computed from a prefix of the match. TakeUnchanged() says how many
    // entries have stayed as they were since the same watcher last asked.
    int AddWatcher();
    int64_t TakeUnchanged(int watcher) { return std::exchange(unchanged_[watcher], size()); }

    Row start = 0;       // where the search began; an empty match has no other row
    int64_t number = 0;  // within its partition, from 1

private:
    // Many entries come and go unread, so they are listed in their sets only when one is asked for.
    const PagedVector<int64_t>& MembersOf(SetId set) const {
        if (listed_ < size()) {
            ListAll();
        }
        return *members_[set];
    }
    void ListAll() const;
    void Unlist(int64_t new_size);

    PagedVector<Entry> entries_;
    std::vector<std::unique_ptr<PagedVector<int64_t>>> members_;
    mutable int64_t listed_ = 0;  // of the entries
    std::vector<std::vector<SetId>> sets_of_;
    std::vector<int64_t> unchanged_;
};

}  // namespace acer
