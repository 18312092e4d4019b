// Decides which NOTs a search can check as it goes, and what the others need to know of a partial match.
#include <algorithm>

#include "base/host.h"
#include "pattern/match/matcher.h"

namespace acer {
namespace {

using Op = Instruction::Op;

// Unmarks the NOTs whose conditions make this read, if a later row of the match can change its result.
void UnmarkReaders(const HistoryRead& read, MatchPlan& plan) {
    host::PollInterrupts();
    const Nfa& nfa = plan.nfa;
    const VariableSet& set = read.set == kAllRows ? plan.shape.all : plan.conditions.sets[read.set];
    const bool reads_first = read.kind == HistoryRead::Kind::kNth && read.count == 0;
    const std::vector<bool> may_lack_row = reads_first ? ReachedWithout(nfa, set) : std::vector<bool>();
    for (size_t pc = 0; pc < nfa.code.size(); ++pc) {
        if (plan.early_nots[pc] && read.readers[nfa.code[pc].variable] &&
            (nfa.may_take[pc] & set & plan.shape.all).any() && (!reads_first || may_lack_row[pc])) {
            plan.early_nots[pc] = false;
        }
    }
}

// A late NOT depends on where its gaps lie. In the outermost sequence, two rows can tell that.
void AddGapReads(VariableId variable, MatchPlan& plan) {
    using Kind = HistoryRead::Kind;
    const auto is_it = [&](const PatternNode& node) {
        return node.kind == PatternNode::Kind::kNegation && node.variable == variable;
    };
    const std::vector<PatternNode>& top = plan.pattern.root.children;
    const auto place = std::ranges::find_if(top, is_it);
    VariableSet before;
    VariableSet after;
    for (auto node = top.begin(); node != top.end(); ++node) {
        (node < place ? before : after) |= ShapeOf(*node, plan.pattern.variable_count()).all;
    }
    const auto uses = std::ranges::count_if(plan.nfa.code, [&](const Instruction& instruction) {
        return instruction.op == Op::kNot && instruction.variable == variable;
    });
    Conditions& conditions = plan.conditions;
    if (place == top.end() || uses > 1 || (before & after).any()) {
        conditions.reads.push_back({.kind = Kind::kEverything, .read_at_end = true});
        return;
    }
    conditions.reads.push_back({Kind::kLatest, conditions.AddSet(before), 1, {}, true});
    conditions.reads.push_back({Kind::kNth, conditions.AddSet(after), 0, {}, true});
}

}  // namespace

void MatchPlan::PlanNegations() {
    if (std::ranges::none_of(pattern.variables, &Variable::negated)) {
        return;
    }
    // The gap before a match reaches back from its last row.
    const std::vector<bool> may_lead = ReachedWithout(nfa, shape.all);
    early_nots.resize(nfa.code.size());
    for (size_t pc = 0; pc < nfa.code.size(); ++pc) {
        const Instruction& instruction = nfa.code[pc];
        early_nots[pc] = instruction.op == Op::kNot && instruction.variable < kMaskBits &&
                         !(may_lead[pc] && shape.leading_nots[instruction.variable]);
    }
    for (const HistoryRead& read : conditions.reads) {
        if ((read.readers & ~shape.all).any()) {
            UnmarkReaders(read, *this);
        }
    }
    VariableSet late;
    for (size_t pc = 0; pc < nfa.code.size(); ++pc) {
        if (nfa.code[pc].op == Op::kNot && !early_nots[pc]) {
            late.set(nfa.code[pc].variable);
        }
    }
    has_late_nots = late.any();
    for (HistoryRead& read : conditions.reads) {
        read.read_at_end |= (read.readers & late).any();
    }
    for (const VariableId variable : Members(late)) {
        AddGapReads(variable, *this);
    }
}

}  // namespace acer
