// EventSearch has the steps of a search under SKIP TILL from one starting row, and its caller chooses their
// order: EventEnumerator and GapMatcher go depth first, and EventWinner row by row.
#pragma once

#include <cstdint>

#include "pattern/language/lazy_dfa.h"
#include "pattern/search/barren_rows.h"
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
        bool is_guarded;          // as in LazyDfa::Transition
        bool backward;            // tries rows from the last to the first
        int16_t barren_rows = 0;  // how many of the latest rows have led to no match, up to a few
        int64_t barren_from = 0;  // the first candidate of those
        RowFinder::Cursor cursor;
        Negations::Gap gap;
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
    // Moves the branch on to the next row that it can take, if the strategy allows another. `was_fruitful`
    // says whether its row has led to a match.
    void Advance(Branch& branch, bool was_fruitful);
    // The same, for a search that wants only the winner.
    void AdvanceUnlessBest(Branch& branch);
    // Writes words that are equal only for branches with the same future, if their gaps are alike. Returns
    // false if there is no short description.
    bool DescribeFuture(NodeId node, LazyDfa::Transition transition, Vector<uint64_t>& words);

    // The same for a node of one row. A later start with the same words has some of its choices and no
    // others. Returns false if that is not sure. With `loosely`, the later one's choices may be fewer.
    bool DescribeStart(NodeId root, bool loosely, Vector<uint64_t>& words);

    // Whether the node is a match, by the pattern, the terms left to the end, and NOT.
    bool IsMatch(NodeId node);

    // A failure is absolute (see failure_memo.h) if this count has not changed since the node was made.
    uint64_t dependencies() const { return finder_.dependencies; }
    bool KnownToFail(NodeId node);
    void NoteFailure(NodeId node, uint64_t dependencies_before);

private:
    void Seek(Branch& branch);
    void SeekAcrossGap(Branch& branch);
    bool SkipDominatedRows(Branch& branch);
    bool MayShareFailures() const;
    void SkipBarrenRows(Branch& branch);
    void NoteBarrenRows(const Branch& branch, int64_t end);
    bool CanFinish(StateId state, Row row);
    bool LacksRequiredRow(NodeId node);
    Row FailsFrom(StateId state) const;
    void NoteFailsFrom(StateId state, Row row);

    MatchContext context_;
    bool any_match_;
    LazyDfa automaton_;
    PartialMatches partials_;
    RowFinder finder_;
    Negations negations_;
    FailureMemo memo_;
    BarrenRows barren_;
    WordTable hopeless_starts_;  // as DescribeStart() gives them
    Row noted_partition_ = -1;   // the first row of the one that those two are about
    int64_t steps_before_start_ = 0;
    PagedVector<NodeId> path_;  // scratch
    Vector<uint64_t> future_;   // scratch
    // By state: the row from which it is known to fail. Where any row may be skipped, a state that fails from
    // some row fails from each later one, unless it waits at a NOT.
    Vector<Row> fails_from_;
    Row window_end_ = kNoRow;
    Row end_ = kNoRow;            // the end of the window, or the limit if that is earlier
    bool sees_all_rows_ = false;  // no window ends before the partition does
    bool rows_follow_ = false;    // the partition goes on past end_
};

}  // namespace acer
