// EventSearch has the steps of a search under SKIP TILL from one starting row, and its caller chooses their
// order: EventEnumerator and GapMatcher go depth first, and EventWinner row by row.
#pragma once

#include <cstdint>

#include "pattern/language/lazy_dfa.h"
#include "pattern/search/failure_memo.h"
#include "pattern/search/negation.h"
#include "pattern/search/row_finder.h"

namespace acer {

class EventSearch {
public:
    // A partial match that waits for a row of one variable.
    struct Branch {
        NodeId node;
        Row row;  // the next row that it can take, or kNoRow
        StateId target;
        bool backward;  // tries rows from the last to the first
        RowFinder::Cursor cursor;
    };

    explicit EventSearch(const MatchContext& context);

    PartialMatches& partials() { return partials_; }
    LazyDfa& automaton() { return automaton_; }

    // Replaces all partial matches by those that have only the row `start`. No row from `limit` on is taken.
    void StartAt(Row start, Row limit = kNoRow);
    // Whether that limit hides any row of the window.
    bool cut_short() const { return rows_follow_ && end_ < window_end_; }

    // While optimistic, a search ignores NOT and the terms on history. It finds every real match and more.
    bool optimistic() const { return finder_.optimistic; }
    void SetOptimistic(bool optimistic) { finder_.optimistic = optimistic; }
    // Whether a match that was found optimistically is a real one.
    bool Confirm(NodeId node);

    Branch Open(NodeId node, LazyDfa::Transition transition, bool backward = false);
    // Makes the partial match that takes the branch's row.
    NodeId Extend(const Branch& branch);
    // Moves the branch on to the next row that it can take, if the strategy allows another.
    void Advance(Branch& branch);

    // Whether the node is a match, by the pattern, the terms left to the end, and NOT.
    bool IsMatch(NodeId node);

    // A failure is absolute (see failure_memo.h) if this count has not changed since the node was made.
    uint64_t dependencies() const { return finder_.dependencies; }
    bool KnownToFail(NodeId node);
    void NoteFailure(NodeId node, uint64_t dependencies_before);

private:
    void Seek(Branch& branch, Row clear_until);
    bool CanFinish(StateId state, Row row);
    Row FailsFrom(StateId state) const;
    void NoteFailsFrom(StateId state, Row row);

    MatchContext context_;
    bool any_match_;
    LazyDfa automaton_;
    PartialMatches partials_;
    RowFinder finder_;
    Negations negations_;
    FailureMemo memo_;
    PagedVector<NodeId> path_;  // scratch
    // By state: the row from which it is known to fail. Where any row may be skipped, a state that fails from
    // some row fails from each later one.
    Vector<Row> fails_from_;
    Row window_end_ = kNoRow;
    Row end_ = kNoRow;          // the end of the window, or the limit if that is earlier
    bool rows_follow_ = false;  // the partition goes on past end_
};

}  // namespace acer
