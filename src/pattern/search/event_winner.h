// EventWinner serves SKIP TILL with AFTER MATCH SKIP or PREFER LONGEST. It finds the winner, the one match
// that is reported for a starting row, without listing the others. Partial matches advance together, row by
// row, so the first to be complete ends first. Of two with the same future only the better is kept, so A+ B
// holds one, not 2^n.
#pragma once

#include <cstdint>
#include <utility>

#include "base/word_table.h"
#include "pattern/match/matcher.h"
#include "pattern/search/event_search.h"
#include "pattern/search/precedents.h"

namespace acer {

class EventWinner final : public Matcher {
public:
    explicit EventWinner(const MatchContext& context);
    void StartPartition() override;

private:
    struct Waiting {
        EventSearch::Branch branch;
        bool exhausted;  // no row is left for any partial match with this future
    };

    bool FindAt(Row start) override;
    std::optional<NodeId> FindWinner(Row start);
    std::optional<NodeId> SearchExactly(Row start, Row least_span);
    std::optional<NodeId> Search(Row start, Row limit);
    std::optional<NodeId> BestMatch(NodeId first_node, int64_t least_length);
    void NoteFailures(uint64_t dependencies_before);
    size_t PlaceFor(NodeId node, LazyDfa::Transition transition);
    void Enqueue(NodeId node);
    void Schedule(size_t waiting);
    void TakeNextRow();
    void ForgetFinished();

    EventSearch search_;
    int64_t most_rows_;
    bool tries_optimism_;

    int64_t enough_rows_ = 0;  // for this start: no match that ends later can beat one that has so many
    Precedents precedents_;

    Vector<Waiting> waiting_;
    WordTable futures_;                     // numbers what EventSearch::DescribeFuture() gives
    Vector<size_t> waiting_for_;            // by that number: an index into waiting_
    Vector<std::pair<Row, size_t>> queue_;  // a heap, with the earliest row on top
    Vector<uint64_t> key_;
};

}  // namespace acer
