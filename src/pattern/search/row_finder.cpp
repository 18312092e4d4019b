#include "pattern/search/row_finder.h"

#include <algorithm>

namespace acer {
namespace {

constexpr int8_t kPatience = 4;

}  // namespace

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
    : context_(context), partials_(partials), rejected_(context.plan.pattern.variables.size()) {
    for (VariableId variable = 0; variable < context.plan.pattern.variable_count(); ++variable) {
        for (const Check& check : context.plan.conditions.checks[variable]) {
            has_lower_limit_[variable] = has_lower_limit_[variable] || !check.lower_limits.empty();
            has_limit_[variable] =
                has_limit_[variable] || has_lower_limit_[variable] || !check.upper_limits.empty();
        }
    }
}

RowFinder::Cursor RowFinder::Open(NodeId node, VariableId variable, Row from) {
    Cursor cursor{};
    cursor.variable = variable;
    cursor.next = context_.partition.Seek(variable, from);
    cursor.until = INT64_MAX;
    cursor.end = kNoRow;
    cursor.previous = EqualityIndex::kNone;
    cursor.index = IndexFor(node, variable, false);
    // A hash chain is best entered where its rows can begin, and with no window it is sought to the
    // partition's end.
    const bool is_urgent = cursor.index != nullptr && (has_lower_limit_[variable] || !context_.plan.windowed);
    cursor.patience = !has_limit_[variable] || optimistic ? int8_t{-1} : is_urgent ? int8_t{0} : kPatience;
    return cursor;
}

// The index for the equalities that apply, or null. A term that awaits variables is settled: none of them
// repeats.
EqualityIndex* RowFinder::IndexFor(NodeId node, VariableId variable, bool only_settled) {
    applying_.clear();
    for (const Check& check : context_.plan.conditions.checks[variable]) {
        if (!check.equalities.empty() && !optimistic && !(only_settled && check.awaits.empty())) {
            partials_.MakeCurrent(node);
            if (Applies(check)) {
                applying_.insert(applying_.end(), check.equalities.begin(), check.equalities.end());
            }
        }
    }
    if (applying_.empty()) {
        return nullptr;
    }
    ++dependencies;
    const auto known = std::ranges::find(indexes_, applying_, &EqualityIndex::equalities);
    return known != indexes_.end() ? &*known : &indexes_.emplace_back(context_, applying_, variable);
}

// With no index, simply the first candidate.
Row RowFinder::FirstEqualRow(NodeId node, VariableId variable, EqualityIndex* equal_rows, Row from, Row end) {
    Cursor cursor{};
    cursor.variable = variable;
    cursor.index = equal_rows;
    cursor.next = context_.partition.Seek(variable, from);
    if (!HashHistory(node, cursor, end)) {
        return kNoRow;
    }
    const int64_t index = cursor.index != nullptr
                              ? cursor.index->Find(cursor.hash, cursor.next, EqualityIndex::kNone, end)
                              : cursor.next;
    return index != EqualityIndex::kNone ? context_.partition.Candidate(variable, index, end) : kNoRow;
}

Row RowFinder::FirstPossibleRow(NodeId node, VariableId variable, Row from, Row end) {
    return FirstEqualRow(node, variable, IndexFor(node, variable, true), from, end);
}

bool RowFinder::LacksEqualRow(NodeId node, VariableId variable, Row end) {
    EqualityIndex* index = IndexFor(node, variable, true);
    return index != nullptr && FirstEqualRow(node, variable, index, partials_[node].row + 1, end) == kNoRow;
}

// Skips the candidates that the limits rule out, and returns whether any may be left before `end`. A limit
// that lies past `end` is not found, so it is looked up again later.
bool RowFinder::Narrow(NodeId node, Cursor& cursor, Row end) {
    Partition& partition = context_.partition;
    Row first = partition.Candidate(cursor.variable, cursor.next, end);
    if (first == kNoRow) {
        return false;
    }
    ++dependencies;
    partials_.MakeCurrent(node);
    Row past = end;
    for (const Check& check : context_.plan.conditions.checks[cursor.variable]) {
        if (Applies(check)) {
            for (const LimitId limit : check.lower_limits) {
                first = context_.evaluator.FindLimit(limit, first, past);
            }
            for (const LimitId limit : check.upper_limits) {
                past = context_.evaluator.FindLimit(limit, first, past);
            }
        }
    }
    cursor.next = partition.Seek(cursor.variable, first);
    cursor.end = past < end ? past : cursor.end;
    cursor.is_finished = first >= cursor.end;
    cursor.patience = first >= end ? 0 : INT8_MAX;
    return first < past;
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
        cursor.is_finished |= !hash;
    }
    return !cursor.is_finished;
}

Row RowFinder::Next(NodeId node, Cursor& cursor, Row end) {
    Rejected& rejected = rejected_[cursor.variable];
    while (HashHistory(node, cursor, end)) {
        context_.budget.Spend();
        if (cursor.patience == 0 && !Narrow(node, cursor, std::min(end, cursor.end))) {
            break;
        }
        if (cursor.next >= rejected.begin && cursor.next < rejected.end) {
            cursor.next = rejected.end;
        }
        if (cursor.index != nullptr) {
            const int64_t found =
                cursor.index->Find(cursor.hash, cursor.next, cursor.previous, std::min(end, cursor.end));
            if (found == EqualityIndex::kNone) {
                break;
            }
            cursor.next = found;
        }
        const Row row = context_.partition.Candidate(cursor.variable, cursor.next, std::min(end, cursor.end));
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
        cursor.is_finished = verdict == Verdict::kNoRowAtAll;
        cursor.patience = static_cast<int8_t>(cursor.patience - (cursor.patience > 0 ? 1 : 0));
    }
    cursor.is_finished |= cursor.end <= end && cursor.end != kNoRow;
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
        cursor.is_finished = verdict == Verdict::kNoRowAtAll;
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
            return !check.on_history   ? Verdict::kNotThisRow
                   : check.ignores_row ? Verdict::kNoRowAtAll
                                       : Verdict::kNotThisHistory;
        }
    }
    return verdict;
}

bool RowFinder::Applies(const Check& check) const {
    return std::ranges::all_of(check.awaits, [&](SetId set) { return context_.match.Count(set) > 0; });
}

}  // namespace acer
