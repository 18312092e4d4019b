// Under SKIP TILL, RowFinder walks the rows that meet a variable's condition, given a partial match.
//
// PartialMatches keeps partial matches as nodes of a tree, to share their prefixes. The context's Match is
// set to a node's path only when some term reads history, so that moving between nodes is otherwise free.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "pattern/language/lazy_dfa.h"
#include "pattern/match/matcher.h"
#include "pattern/search/equality_index.h"

namespace acer {

using NodeId = int64_t;

class PartialMatches {
public:
    static constexpr NodeId kRoot = -1;  // the match of no rows

    struct Node {
        NodeId parent;
        Row row;
        int64_t length;
        VariableId variable;
        StateId state;
    };

    explicit PartialMatches(const MatchContext& context);

    int64_t size() const { return nodes_.size(); }
    Node operator[](NodeId node) const { return nodes_[node]; }
    NodeId Add(NodeId parent, Row row, VariableId variable, StateId state);
    void Truncate(int64_t size);
    // Makes the context's Match hold the node's rows.
    void MakeCurrent(NodeId node);
    // Prefers more rows, then earlier rows, then, row by row, the variable that the pattern names first.
    bool IsBetter(NodeId a, NodeId b) const;
    // The same, but of two with as many rows it first prefers the one that ends first.
    bool IsLonger(NodeId a, NodeId b) const {
        const Node left = nodes_[a];
        const Node right = nodes_[b];
        return left.length == right.length && left.row != right.row ? left.row < right.row : IsBetter(a, b);
    }

private:
    MatchContext context_;
    PagedVector<Node> nodes_;
    PagedVector<NodeId> current_path_;  // the node behind each row of the Match
    PagedVector<NodeId> missing_;       // scratch
};

class RowFinder {
public:
    struct Cursor {
        EqualityIndex* index;  // if equalities apply
        VariableId variable;
        uint32_t hash;
        bool hashed;
        bool is_finished;  // no row can pass, as when the history's side of an equality is null
        bool in_doubt;     // of the last row returned: see Evaluator::Attempt()
        int8_t patience;   // the rows that may fail before the terms' limits on time are looked up
        int64_t next;      // the candidates in [next, until) are yet to be tried
        int64_t until;
        Row end;           // no later row is within the terms' limits
        int64_t previous;  // the last candidate that was tried
    };

    RowFinder(const MatchContext& context, PartialMatches& partials);

    Cursor Open(NodeId node, VariableId variable, Row from);
    // The cursor's next row before `end` that the variable may take after `node`, or kNoRow.
    Row Next(NodeId node, Cursor& cursor, Row end);
    // The same from the other end: each call gives an earlier row.
    Row Previous(NodeId node, Cursor& cursor, Row end);
    // The variable's first candidate in [from, end) that the equalities with rows which `node` already has
    // may allow, whatever rows come between; or kNoRow.
    Row FirstPossibleRow(NodeId node, VariableId variable, Row from, Row end);
    // Whether there are such equalities, and they leave the variable no row before `end`.
    bool LacksEqualRow(NodeId node, VariableId variable, Row end);

    bool Accepts(NodeId node, VariableId variable, Row row) {
        return Try(node, variable, row) <= Verdict::kInDoubt;
    }
    // Whether a complete match meets the terms that were left to its end.
    bool AcceptsAtEnd(NodeId node);
    // Whether rows of a negated variable may yet arrive in the gap after a complete match.
    bool MayStillCome(NodeId node, VariableId variable);

    // Counts the times that history was consulted.
    uint64_t dependencies = 0;
    // Takes every term on history to be true, and those written after it, which it may guard.
    bool optimistic = false;

private:
    enum class Verdict : uint8_t { kYes, kInDoubt, kNotThisRow, kNotThisHistory, kNoRowAtAll };
    struct Rejected {  // candidates that fail whatever the history
        int64_t begin = 0;
        int64_t end = 0;
    };

    EqualityIndex* IndexFor(NodeId node, VariableId variable, bool only_settled);
    Row FirstEqualRow(NodeId node, VariableId variable, EqualityIndex* equal_rows, Row from, Row end);
    bool HashHistory(NodeId node, Cursor& cursor, Row end);
    bool Narrow(NodeId node, Cursor& cursor, Row end);
    Verdict Try(NodeId node, VariableId variable, Row row);
    bool Applies(const Check& check) const;

    MatchContext context_;
    PartialMatches& partials_;
    std::deque<EqualityIndex> indexes_;  // one for each set of equalities that have applied together
    std::vector<EqualityId> applying_;   // scratch
    std::vector<Rejected> rejected_;     // by variable
    VariableSet has_lower_limit_;
    VariableSet has_limit_;
};

}  // namespace acer
