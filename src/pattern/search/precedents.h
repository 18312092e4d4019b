// Precedents remembers the latest winner for each future that a first row can have. Under SKIP TILL ANY MATCH
// with no window, a later start with that future has some of the same choices and no others. So it can do no
// better, and if it comes before the winner's second row it has the same rest.
#pragma once

#include <array>
#include <optional>

#include "base/word_table.h"
#include "pattern/search/event_search.h"

namespace acer {

class Precedents {
public:
    struct Advice {
        int64_t most_rows = kUnbounded;     // under PREFER LONGEST
        std::optional<NodeId> winner = {};  // among the search's partial matches
    };

    Precedents(const MatchContext& context, EventSearch& search) : context_(context), search_(search) {}

    // For a new partition.
    void Clear();
    // It may start the search.
    Advice Consult(Row start);
    // For the search that has just ended.
    void Note(NodeId winner);

private:
    // The rest of a longer winner is sought again.
    static constexpr int64_t kMostRows = 8;

    struct Winner {
        int64_t length;
        std::array<Match::Entry, kMostRows> rows;
    };

    bool DescribeStart();

    MatchContext context_;
    EventSearch& search_;
    WordTable futures_;
    Vector<Winner> winners_;   // by future
    Vector<uint64_t> future_;  // scratch
};

}  // namespace acer
