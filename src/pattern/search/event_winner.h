// EventWinner serves SKIP TILL with AFTER MATCH SKIP. It finds the winner, the one match that is reported for
// a starting row, without listing the others. Partial matches advance together, row by row, so the first to
// be complete ends first. Of two with the same future only the better is kept, so A+ B holds one, not 2^n.
#pragma once

#include <cstdint>
#include <utility>

#include "base/word_table.h"
#include "pattern/match/matcher.h"
#include "pattern/search/event_search.h"

namespace acer {

class EventWinner final : public Matcher {
public:
    explicit EventWinner(const MatchContext& context);

private:
    struct Waiting {
        EventSearch::Branch branch;
        bool exhausted;  // no row is left for any partial match with this future
    };

    bool FindAt(Row start) override;
    std::optional<NodeId> SearchExactly(Row start, Row least_span);
    std::optional<NodeId> Search(Row start, Row limit);
    std::optional<NodeId> BestMatch(NodeId first_node);
    void Enqueue(NodeId node);
    void Schedule(size_t waiting);
    void TakeNextRow();
    void ForgetFinished();

    EventSearch search_;

    Vector<Waiting> waiting_;
    WordTable futures_;                     // numbers each (variable, target, signature)
    Vector<size_t> waiting_for_;            // by that number: an index into waiting_
    Vector<std::pair<Row, size_t>> queue_;  // a heap, with the earliest row on top
    Vector<uint64_t> key_;
};

}  // namespace acer
