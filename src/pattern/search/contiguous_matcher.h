// ContiguousMatcher does SQL:2016 matching, by backtracking in order of preference with a FailureMemo. If no
// term reads history, each choice of the NFA is tried at most once for each row between two matches.
// Under PREFER LONGEST it goes on past each match as if that had failed, and keeps the first of the longest.
#pragma once

#include <cstdint>

#include "pattern/match/matcher.h"
#include "pattern/search/failure_memo.h"

namespace acer {

class ContiguousMatcher final : public Matcher {
public:
    explicit ContiguousMatcher(const MatchContext& context);

private:
    // A choice point: a kSplit, or a kRows that can take more or fewer rows.
    struct Frame {
        Row low : 42;  // the rows at which the instruction may end: the first, and the one on trial
        int pc : 22;   // an element of a pattern makes fewer than eight instructions
        Row row : 42;
        int empty_rounds : 16;  // at `low`
        bool exhausted : 1;     // a kSplit whose second path has begun
    };
    static_assert(sizeof(Frame) == 16 && 8 * kMaxNfaSize < 1 << 21);

    bool FindAt(Row start) override;
    bool Search();
    void FindLongest();
    bool Step(const Instruction& instruction);
    bool EnterRows(const Instruction& instruction);
    bool Take(const Instruction& instruction);
    void TakeSureRows(const Instruction& instruction, Row low);
    bool TakeAnother(const Instruction& instruction, Row low);
    bool Backtrack();
    bool Retry(Frame& frame);
    void MoveTo(Row row);
    void NoteDependency() { dependent_frames_ = stack_.size(); }
    bool KnownToFail(int empty_rounds);
    void NoteFailure(const Frame& frame);

    FailureMemo memo_;
    PagedVector<Frame> stack_;
    std::vector<VariableId> required_;
    PagedVector<Match::Entry> longest_;
    int watcher_ = -1;  // of how much the match has in common with longest_
    int64_t most_rows_;
    Row window_end_ = kNoRow;
    int pc_ = 0;
    Row row_ = 0;           // the next row to take
    int empty_rounds_ = 0;  // open rounds of loops that have taken no row yet
    // This many frames, from the bottom, have met a failure that another history might have avoided.
    int64_t dependent_frames_ = 0;
};

}  // namespace acer
