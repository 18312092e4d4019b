#include "pattern/search/row_finder.h"

#include <algorithm>

namespace acer {

PartialMatches::PartialMatches(const MatchContext& context)
    : context_(context), nodes_(context.pager), current_path_(context.pager), missing_(context.pager) {}

NodeId PartialMatches::Add(NodeId parent, Row row, VariableId variable, StateId state) {
    ACER_ASSERT(parent >= kRoot && parent < size());
    ++context_.reached[variable];
    nodes_.Append({parent, row, parent == kRoot ? 1 : nodes_[parent].length + 1, variable, state});
    return size() - 1;
}

void PartialMatches::Truncate(int64_t size) {
    ACER_ASSERT(size <= nodes_.size());
    nodes_.Truncate(size);
    // The dropped NodeIds will be reused, so MakeCurrent() must not take them for nodes it has loaded.
    while (!current_path_.empty() && current_path_.back() >= size) {
        current_path_.RemoveLast();
    }
}

void PartialMatches::MakeCurrent(NodeId node) {
    int64_t shared = 0;
    while (node != kRoot) {
        const Node entry = nodes_[node];
        if (entry.length <= current_path_.size() && current_path_[entry.length - 1] == node) {
            shared = entry.length;
            break;
        }
        context_.budget.Spend();
        missing_.Append(node);
        node = entry.parent;
    }
    current_path_.Truncate(shared);
    context_.match.Truncate(shared);
    for (; !missing_.empty(); missing_.RemoveLast()) {
        const Node entry = nodes_[missing_.back()];
        current_path_.Append(missing_.back());
        context_.match.Append(entry.row, entry.variable);
    }
}

bool PartialMatches::IsBetter(NodeId a, NodeId b) const {
    if (nodes_[a].length != nodes_[b].length) {
        return nodes_[a].length > nodes_[b].length;
    }
    int64_t by_rows = 0;
    int by_variables = 0;
    // From the end, so the difference that is seen last is the one that counts.
    while (a != b) {
        context_.budget.Spend();
        const Node left = nodes_[a];
        const Node right = nodes_[b];
        by_rows = left.row != right.row ? left.row - right.row : by_rows;
        by_variables = left.variable != right.variable ? left.variable - right.variable : by_variables;
        a = left.parent;
        b = right.parent;
    }
    return by_rows != 0 ? by_rows < 0 : by_variables < 0;
}

RowFinder::RowFinder(const MatchContext& context, PartialMatches& partials)
    : context_(context), partials_(partials), rejected_(context.plan.pattern.variables.size()) {}

RowFinder::Cursor RowFinder::Open(NodeId node, VariableId variable, Row from) {
    Cursor cursor{};
    cursor.variable = variable;
    cursor.next = context_.partition.Seek(variable, from);
    cursor.until = INT64_MAX;
    cursor.previous = EqualityIndex::kNone;
    applying_.clear();
    for (const Check& check : context_.plan.conditions.checks[variable]) {
        if (!check.equalities.empty() && !optimistic) {
            partials_.MakeCurrent(node);
            if (Applies(check)) {
                applying_.insert(applying_.end(), check.equalities.begin(), check.equalities.end());
            }
        }
    }
    if (!applying_.empty()) {
        ++dependencies;
        const auto known = std::ranges::find(indexes_, applying_, &EqualityIndex::equalities);
        cursor.index =
            known != indexes_.end() ? &*known : &indexes_.emplace_back(context_, applying_, variable);
    }
    return cursor;
}

// Returns whether the cursor may yield a row. The history's side of an equality is not evaluated until there
// is a candidate, because the terms that select the candidates may guard it against an error.
bool RowFinder::HashHistory(NodeId node, Cursor& cursor, Row end) {
    if (cursor.index != nullptr && !cursor.hashed) {
        if (context_.partition.Candidate(cursor.variable, cursor.next, end) == kNoRow) {
            return false;
        }
        partials_.MakeCurrent(node);
        const std::optional<uint32_t> hash = cursor.index->HashHistory();
        cursor.hash = hash.value_or(0);
        cursor.hashed = true;
        cursor.hash_is_null = !hash;
    }
    return !cursor.hash_is_null;
}

Row RowFinder::Next(NodeId node, Cursor& cursor, Row end) {
    Rejected& rejected = rejected_[cursor.variable];
    while (HashHistory(node, cursor, end)) {
        context_.budget.Spend();
        if (cursor.next >= rejected.begin && cursor.next < rejected.end) {
            cursor.next = rejected.end;
        }
        if (cursor.index != nullptr) {
            const int64_t found = cursor.index->Find(cursor.hash, cursor.next, cursor.previous, end);
            if (found == EqualityIndex::kNone) {
                break;
            }
            cursor.next = found;
        }
        const Row row = context_.partition.Candidate(cursor.variable, cursor.next, end);
        if (row == kNoRow) {
            break;
        }
        cursor.previous = cursor.next++;
        const Verdict verdict = Try(node, cursor.variable, row);
        cursor.in_doubt = verdict == Verdict::kInDoubt;
        if (verdict <= Verdict::kInDoubt) {
            return row;
        }
        if (verdict == Verdict::kNotThisRow) {
            rejected = {rejected.end == cursor.previous ? rejected.begin : cursor.previous, cursor.next};
        }
    }
    return kNoRow;
}

Row RowFinder::Previous(NodeId node, Cursor& cursor, Row end) {
    Partition& partition = context_.partition;
    partition.Has(end - 1);
    cursor.until = std::min(cursor.until, partition.Seek(cursor.variable, std::min(end, partition.loaded())));
    Rejected& rejected = rejected_[cursor.variable];
    while (HashHistory(node, cursor, end)) {
        context_.budget.Spend();
        if (cursor.until > rejected.begin && cursor.until <= rejected.end) {
            cursor.until = rejected.begin;
        }
        const int64_t index = cursor.index == nullptr ? cursor.until - 1
                                                      : cursor.index->FindLast(cursor.hash, cursor.next,
                                                                               cursor.until, cursor.previous);
        if (index < cursor.next) {
            break;
        }
        cursor.until = cursor.previous = index;
        const Row row = partition.Candidate(cursor.variable, index, kNoRow);
        const Verdict verdict = Try(node, cursor.variable, row);
        if (verdict <= Verdict::kInDoubt) {
            return row;
        }
        if (verdict == Verdict::kNotThisRow) {
            rejected = {index, rejected.begin == index + 1 ? rejected.end : index + 1};
        }
    }
    return kNoRow;
}

bool RowFinder::AcceptsAtEnd(NodeId node) {
    return std::ranges::all_of(context_.plan.conditions.final_checks, [&](const FinalCheck& check) {
        ++dependencies;
        partials_.MakeCurrent(node);
        auto bound = [&](SetId set) { return context_.match.Count(set) > 0; };
        return !bound(check.owner) || std::ranges::all_of(check.others, bound) ||
               context_.evaluator.Test(check.term, partials_[node].row);
    });
}

bool RowFinder::MayStillCome(NodeId node, VariableId variable) {
    const std::vector<ClosingCheck>& checks = context_.plan.conditions.closing_checks;
    const auto check = std::ranges::find(checks, variable, &ClosingCheck::variable);
    if (check == checks.end()) {
        return false;
    }
    ++dependencies;
    partials_.MakeCurrent(node);
    return !context_.evaluator.Test(check->term, partials_[node].row);
}

RowFinder::Verdict RowFinder::Try(NodeId node, VariableId variable, Row row) {
    bool is_current = false;
    Verdict verdict = Verdict::kYes;
    for (const Check& check : context_.plan.conditions.checks[variable]) {
        if (check.on_history && optimistic) {
            break;
        }
        if (check.on_history && !std::exchange(is_current, true)) {
            ++dependencies;
            partials_.MakeCurrent(node);
            // The next MakeCurrent() removes this row again.
            if (!context_.plan.pattern.variables[variable].negated) {
                context_.match.Append(row, variable);
            }
        }
        if (!Applies(check)) {
            continue;
        }
        Evaluator& evaluator = context_.evaluator;
        const std::optional<bool> holds =
            check.tentative ? evaluator.Attempt(check.term, row) : evaluator.Test(check.term, row);
        if (!holds) {
            verdict = Verdict::kInDoubt;
        } else if (!*holds) {
            return check.on_history ? Verdict::kNotThisHistory : Verdict::kNotThisRow;
        }
    }
    return verdict;
}

bool RowFinder::Applies(const Check& check) const {
    return std::ranges::all_of(check.awaits, [&](SetId set) { return context_.match.Count(set) > 0; });
}

}  // namespace acer
