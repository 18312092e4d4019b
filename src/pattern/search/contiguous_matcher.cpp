#include "pattern/search/contiguous_matcher.h"

#include <algorithm>

namespace acer {

using Op = Instruction::Op;

// Each of a variable's terms is tried on rows that a later one may refuse, so this bounds the work that is
// wasted.
constexpr Row kMostSureRows = 64;

ContiguousMatcher::ContiguousMatcher(const MatchContext& context)
    : Matcher(context),
      memo_(context),
      stack_(context.pager),
      longest_(context.pager),
      most_rows_(MostRows(context.plan.pattern.root)) {
    if (context.plan.seeks_longest) {
        watcher_ = context.match.AddWatcher();
    }
    for (VariableId variable = 0; variable < context.plan.pattern.variable_count(); ++variable) {
        if (context.plan.windowed && context.plan.shape.required[variable]) {
            required_.push_back(variable);
        }
    }
}

bool ContiguousMatcher::FindAt(Row start) {
    context_.match.Truncate(0);
    stack_.Truncate(0);
    dependent_frames_ = 0;
    memo_.StartAt(start);
    pc_ = 0;
    row_ = start;
    empty_rounds_ = 0;
    window_end_ = context_.partition.WindowEnd(start);
    // A failure at the window's edge cannot be memoized for later starts, so rule out what we can beforehand.
    if (!context_.partition.HasCandidates(required_, row_, window_end_)) {
        return false;
    }
    if (!Search()) {
        return false;
    }
    if (context_.plan.seeks_longest) {
        FindLongest();
        memo_.ForgetHistories();
    }
    return true;
}

// Goes on until it has a match.
inline bool ContiguousMatcher::Search() {
    const std::vector<Instruction>& code = context_.plan.nfa.code;
    while (code[pc_].op != Op::kAccept) {
        context_.budget.Spend();
        if (!Step(code[pc_]) && !Backtrack()) {
            return false;
        }
    }
    return true;
}

// Begins at the first match.
void ContiguousMatcher::FindLongest() {
    Match& match = context_.match;
    longest_.Truncate(0);
    do {
        if (match.size() == most_rows_ || row_ >= window_end_ || !context_.partition.Has(row_)) {
            return;
        }
        if (match.size() > longest_.size()) {
            longest_.Truncate(std::min(longest_.size(), match.TakeUnchanged(watcher_)));
            while (longest_.size() < match.size()) {
                context_.budget.Spend();
                longest_.Append(match[longest_.size()]);
            }
        }
        // What is noted from here back holds only for this start.
        NoteDependency();
    } while (Backtrack() && Search());
    match.Truncate(0);
    while (match.size() < longest_.size()) {
        context_.budget.Spend();
        const Match::Entry entry = longest_[match.size()];
        match.Append(entry.row, entry.variable, entry.excluded);
    }
}

bool ContiguousMatcher::Step(const Instruction& instruction) {
    switch (instruction.op) {
        case Op::kRows:
            return EnterRows(instruction);
        case Op::kSplit:
            if (KnownToFail(empty_rounds_)) {
                return false;
            }
            stack_.Append({row_, pc_, row_, empty_rounds_, false});
            pc_ = instruction.target;
            return true;
        case Op::kJump:
            pc_ = instruction.target;
            return true;
        case Op::kBeginRound:
            ++empty_rounds_;
            ++pc_;
            return true;
        case Op::kEndRound:
            pc_ = empty_rounds_ > 0 ? instruction.target : pc_ + 1;
            empty_rounds_ = std::max(0, empty_rounds_ - 1);
            return true;
        case Op::kAtStart:
            ++pc_;
            return row_ == context_.partition.begin();
        case Op::kAtEnd:
            ++pc_;
            return !context_.partition.Has(row_);
        default:
            return false;
    }
}

bool ContiguousMatcher::EnterRows(const Instruction& instruction) {
    for (int64_t taken = 0; taken < instruction.min; ++taken) {
        if (!Take(instruction)) {
            return false;
        }
    }
    if (instruction.max > instruction.min) {
        if (KnownToFail(empty_rounds_)) {
            return false;
        }
        Frame frame{row_, pc_, row_, empty_rounds_, false};
        // Push the frame first, so that NoteDependency() counts it if history is what stops the loop.
        stack_.Append(frame);
        if (instruction.greedy) {
            do {
                TakeSureRows(instruction, frame.low);
            } while (TakeAnother(instruction, frame.low));
            frame.row = row_;
        }
        empty_rounds_ = frame.row == frame.low ? frame.empty_rounds : 0;
        stack_.Set(stack_.size() - 1, frame);
    }
    ++pc_;
    return true;
}

bool ContiguousMatcher::Take(const Instruction& instruction) {
    ACER_ASSERT(context_.match.size() == row_ - context_.match.start);
    context_.budget.Spend();
    if (!context_.partition.Has(row_) || !context_.partition.Allows(row_, instruction.variable)) {
        return false;
    }
    if (row_ >= window_end_) {
        NoteDependency();
        return false;
    }
    Match& match = context_.match;
    match.Append(row_, instruction.variable, instruction.excluded);
    for (const Check& check : context_.plan.conditions.checks[instruction.variable]) {
        if (!context_.evaluator.Test(check.term, row_)) {
            if (check.on_history) {
                NoteDependency();
            }
            match.Truncate(match.size() - 1);
            return false;
        }
    }
    ++context_.reached[instruction.variable];
    ++row_;
    empty_rounds_ = 0;
    return true;
}

// Takes at once the next rows for which TakeAnother() is sure to succeed, if that can be told without the
// match.
void ContiguousMatcher::TakeSureRows(const Instruction& instruction, Row low) {
    if (!memo_.IsEmptyFrom(row_ + 1)) {
        return;
    }
    const Row most = std::min(instruction.max - instruction.min - (row_ - low), kMostSureRows);
    Row end = std::min({context_.partition.loaded(), window_end_, row_ + most});
    for (const Check& check : context_.plan.conditions.checks[instruction.variable]) {
        if (check.on_history) {
            return;
        }
    }
    end = context_.partition.FirstRefusing(instruction.variable, row_, end);
    for (const Check& check : context_.plan.conditions.checks[instruction.variable]) {
        end = context_.evaluator.SkipRowsMeeting(check.term, row_, end);
    }
    if (end > row_) {
        context_.match.AppendRun(row_, end - row_, instruction.variable, instruction.excluded);
        context_.reached[instruction.variable] += end - row_;
        context_.budget.Spend(end - row_);
        row_ = end;
        empty_rounds_ = 0;
    }
}

// A loop with no upper bound is in the same state however many rows it has, so the memo serves at each.
bool ContiguousMatcher::TakeAnother(const Instruction& instruction, Row low) {
    if (row_ - low == instruction.max - instruction.min || !Take(instruction)) {
        return false;
    }
    if (instruction.max == kUnbounded && KnownToFail(0)) {
        MoveTo(row_ - 1);
        return false;
    }
    return true;
}

bool ContiguousMatcher::Backtrack() {
    while (!stack_.empty()) {
        context_.budget.Spend();
        Frame frame = stack_.back();
        if (Retry(frame)) {
            stack_.Set(stack_.size() - 1, frame);
            return true;
        }
        stack_.RemoveLast();
        dependent_frames_ = std::min(dependent_frames_, stack_.size());
    }
    return false;
}

bool ContiguousMatcher::Retry(Frame& frame) {
    const Instruction& instruction = context_.plan.nfa.code[frame.pc];
    pc_ = frame.pc;
    MoveTo(frame.row);
    if (instruction.op == Op::kSplit && !frame.exhausted) {
        frame.exhausted = true;
        empty_rounds_ = frame.empty_rounds;
        pc_ = instruction.other;
        return true;
    }
    if (instruction.op == Op::kRows && !instruction.greedy && TakeAnother(instruction, frame.low)) {
        frame.row = row_;
        ++pc_;
        return true;
    }
    while (row_ > frame.low) {
        if (instruction.max == kUnbounded) {
            NoteFailure(frame);
        }
        MoveTo(row_ - 1);
        if (instruction.greedy) {
            frame.row = row_;
            empty_rounds_ = row_ == frame.low ? frame.empty_rounds : 0;
            ++pc_;
            return true;
        }
        context_.budget.Spend();
    }
    NoteFailure(frame);
    return false;
}

void ContiguousMatcher::MoveTo(Row row) {
    ACER_ASSERT(row >= context_.match.start && row <= row_);
    row_ = row;
    context_.match.Truncate(row - context_.match.start);
}

bool ContiguousMatcher::KnownToFail(int empty_rounds) {
    const Nfa& nfa = context_.plan.nfa;
    const size_t state = nfa.code[pc_].choice + empty_rounds;
    if (memo_.FailsAlways(state, row_)) {
        return true;
    }
    const bool fails = memo_.MayFail(state, row_) && memo_.FailsForHistory(state, row_, nfa.may_take[pc_]);
    if (fails) {
        NoteDependency();
    }
    return fails;
}

void ContiguousMatcher::NoteFailure(const Frame& frame) {
    const Nfa& nfa = context_.plan.nfa;
    const size_t state = nfa.code[pc_].choice + (row_ == frame.low ? frame.empty_rounds : 0);
    if (dependent_frames_ < stack_.size()) {
        memo_.NoteAlways(state, row_);
    } else {
        memo_.NoteForHistory(state, row_, nfa.may_take[pc_]);
    }
}

}  // namespace acer
