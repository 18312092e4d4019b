#include "pattern/uncertain/possible_runs.h"

#include <algorithm>
#include <utility>

#include "pattern/match/signature.h"

namespace acer {
namespace {

using Op = Instruction::Op;

constexpr int kAtEnd = -1;  // in place of an instruction: the match is complete

// The first word of each description, which keeps the kinds apart.
enum Described : uint8_t { kSignature, kWholeMatch, kScenario };

bool Has(const Nfa& nfa, Op op) {
    return std::ranges::count(nfa.code, op, &Instruction::op) > 0;
}

// The fewest rows that a match has before its first of one of these variables.
int64_t FewestRowsBefore(const Nfa& nfa, const VariableSet& variables) {
    // Only a loop jumps back, and that leads to no shorter way.
    std::vector<int64_t> before(nfa.code.size(), kUnbounded);
    before[0] = 0;
    int64_t fewest = kUnbounded;
    for (size_t pc = 0; pc < nfa.code.size(); ++pc) {
        const Instruction& instruction = nfa.code[pc];
        auto reach = [&](size_t next, int64_t rows = 0) {
            before[next] = std::min(before[next], before[pc] + std::min<int64_t>(rows, INT32_MAX));
        };
        if (before[pc] == kUnbounded || instruction.op == Op::kAccept) {
            continue;
        }
        if (instruction.op == Op::kRows && variables[instruction.variable]) {
            fewest = std::min(fewest, before[pc]);
        }
        if (instruction.op == Op::kSplit) {
            reach(instruction.other);
        } else if (instruction.op != Op::kJump) {
            reach(pc + 1, instruction.op == Op::kRows ? instruction.min : 0);
        }
        if (instruction.op == Op::kSplit || instruction.op == Op::kJump || instruction.op == Op::kEndRound) {
            reach(instruction.target);
        }
    }
    return fewest;
}

int64_t RowsReadBeforeMatch(const MatchPlan& plan, const Nfa& nfa) {
    int64_t rows = Has(nfa, Op::kAtStart) ? 1 : 0;
    for (const NeighbourRead& read : plan.neighbour_reads) {
        if (read.shift < 0) {
            rows = std::max(rows, -read.shift - FewestRowsBefore(nfa, read.variables));
        }
    }
    return rows;
}

}  // namespace

PossibleRuns::PossibleRuns(const MatchContext& context, Grounding& grounding,
                           const RowCondition& condition_of)
    : PossibleMatcher(context, grounding, condition_of),
      nfa_(Compile(context.plan.pattern)),
      ahead_(Has(nfa_, Op::kAtEnd) ? 1 : 0),
      rows_(part_, RowsReadBeforeMatch(context.plan, nfa_)) {
    for (const NeighbourRead& read : context.plan.neighbour_reads) {
        behind_ = std::max(behind_, -read.shift);
        ahead_ = std::max(ahead_, read.shift);
        far_neighbours_ |= !read.of_row_on_trial;
    }
}

void PossibleRuns::StartPartition() {
    PossibleMatcher::StartPartition();
    rows_.Start(context_.partition, condition_of_);
}

void PossibleRuns::Search(Row start, Vector<Outcome>& outcomes) {
    window_end_ = context_.partition.WindowEnd(start);
    Begin(start);
    // NEXT and $ see past the window.
    const Row end = ahead_ > 0 ? rows_.end() : std::min(rows_.end(), window_end_);
    Vector<Scenario> earlier;
    for (Row row = start + 1; row < end && !scenarios_.empty(); ++row) {
        part_.NoteWidth(scenarios_.size());
        earlier.clear();
        std::swap(earlier, scenarios_);
        for (size_t i = 0; i < earlier.size() && part_.Spend(); ++i) {
            Split(std::move(earlier[i]), row);
        }
    }
    for (Scenario& scenario : scenarios_) {
        while (scenario.unfed > 0 && !scenario.threads.empty()) {
            Feed(scenario);
        }
        const Literal way = circuit_.Or(scenario.ways);
        scenario.threads.clear();
        scenario.ways.clear();
        Describe(scenario);
        Keep(std::move(scenario), way);  // with no threads, it goes to finished_
    }
    for (const Scenario& scenario : finished_) {
        outcomes.push_back({scenario.best.value_or(0), circuit_.Or(scenario.ways), scenario.rows});
    }
}

void PossibleRuns::Begin(Row start) {
    scenarios_.clear();
    finished_.clear();
    futures_.Clear();
    for (const PresentRows::Tail& tail : rows_.TailsBefore(start)) {
        if (rows_.Excludes(tail.rows, start) || !part_.Spend()) {
            continue;
        }
        Scenario scenario{.rows = tail.rows};
        Follow(scenario, 0, 0, PartialMatches::kRoot);
        Take(scenario, start);
        Keep(std::move(scenario), circuit_.And(tail.condition, rows_[start].present));
    }
}

void PossibleRuns::Split(Scenario scenario, Row row) {
    const Literal holds = circuit_.Or(scenario.ways);
    scenario.ways.clear();
    const PresentRows::Facts& facts = rows_[row];
    const auto decided = std::ranges::find_if(scenario.decided, [&](Literal occurred) {
        return circuit_.ChoiceOf(occurred) == circuit_.ChoiceOf(facts.present);
    });
    if (decided != scenario.decided.end()) {
        // A join may have made several rows of the alternative that occurred.
        const bool present = *decided == facts.present;
        if (present || !facts.alternatives_follow) {
            scenario.decided.erase(decided);
            present ? Take(scenario, row) : Describe(scenario);
        }
        Keep(std::move(scenario), holds);
        return;
    }
    Scenario with_row = scenario;
    Take(with_row, row);
    if (facts.closes_from >= context_.match.start) {
        Keep(std::move(with_row), circuit_.And(holds, facts.present));
    } else if (!with_row.threads.empty() && with_row.future == scenario.future) {
        Keep(std::move(scenario), holds);
    } else {
        Keep(std::move(with_row), circuit_.And(holds, facts.present));
        Keep(std::move(scenario), circuit_.And(holds, Not(facts.present)));
    }
}

void PossibleRuns::Take(Scenario& scenario, Row row) {
    scenario.rows = rows_.Append(scenario.rows, row);
    if (rows_[row].alternatives_follow) {
        scenario.decided.push_back(rows_[row].present);
    }
    if (++scenario.unfed > ahead_) {
        Feed(scenario);
    }
    Describe(scenario);
}

// Offers the earliest unfed row to each thread.
void PossibleRuns::Feed(Scenario& scenario) {
    ACER_ASSERT(scenario.unfed > 0);
    const Row row = rows_.Last(rows_.WithoutLast(scenario.rows, --scenario.unfed));
    const Vector<Thread> threads = std::exchange(scenario.threads, {});
    current_rows_ = scenario.rows;
    for (const Thread& thread : threads) {
        const Instruction& instruction = nfa_.code[thread.pc];
        if (row >= window_end_ || !context_.partition.Allows(row, instruction.variable)) {
            continue;
        }
        const NodeId match = partials_.Add(thread.match, row, instruction.variable, thread.pc);
        // Past its minimum, a loop with no maximum need not count.
        const bool counts = instruction.max != kUnbounded || thread.taken < instruction.min;
        if (!Accepts(match, row)) {
            partials_.Truncate(match);
        } else if (Follow(scenario, thread.pc, thread.taken + (counts ? 1 : 0), match)) {
            return;
        }
    }
}

bool PossibleRuns::Accepts(NodeId match, Row row) {
    partials_.MakeCurrent(match);
    return std::ranges::all_of(context_.plan.conditions.checks[partials_[match].variable],
                               [&](const Check& check) { return context_.evaluator.Test(check.term, row); });
}

// Follows a path up to each instruction that needs a row, and adds a thread there. Returns true if it reaches
// the end of the pattern, and that makes every less preferred path pointless.
bool PossibleRuns::Follow(Scenario& scenario, int pc, int64_t taken, NodeId match) {
    struct Path {
        int pc;
        int empty_rounds = 0;
        int64_t taken = 0;
        bool waits = false;
    };
    Vector<Path> paths = {{.pc = pc, .taken = taken}};  // the most preferred is last
    while (!paths.empty() && part_.Spend()) {
        const Path path = paths.back();
        paths.pop_back();
        const Instruction& instruction = nfa_.code[path.pc];
        auto go = [&](int target, int empty_rounds) { paths.push_back({target, empty_rounds}); };
        if (path.waits) {
            const size_t future = FutureOf(match, path.pc, path.taken);
            if (std::ranges::count(scenario.threads, future, &Thread::future) == 0) {
                scenario.threads.push_back({path.pc, path.taken, match, future});
            }
            continue;
        }
        switch (instruction.op) {
            case Op::kRows: {
                const auto first = std::ssize(paths);
                if (path.taken >= instruction.min) {
                    go(path.pc + 1, path.empty_rounds);
                }
                if (path.taken < instruction.max) {
                    paths.insert(instruction.greedy ? paths.end() : paths.begin() + first,
                                 {path.pc, 0, path.taken, true});
                }
                break;
            }
            case Op::kSplit:
                go(instruction.other, path.empty_rounds);
                go(instruction.target, path.empty_rounds);
                break;
            case Op::kJump:
                go(instruction.target, path.empty_rounds);
                break;
            case Op::kBeginRound:
                go(path.pc + 1, path.empty_rounds + 1);
                break;
            case Op::kEndRound:
                go(path.empty_rounds > 0 ? instruction.target : path.pc + 1,
                   std::max(0, path.empty_rounds - 1));
                break;
            case Op::kAtStart:
            case Op::kAtEnd:
                if (instruction.op == Op::kAtStart ? scenario.rows == PresentRows::kEmpty
                                                   : match != PartialMatches::kRoot && scenario.unfed == 0) {
                    go(path.pc + 1, path.empty_rounds);
                }
                break;
            default:
                if (!context_.plan.seeks_longest) {
                    scenario.best = match;
                    return true;
                }
                // Of the matches that end at one row, the first is preferred.
                if (!scenario.best || RowOf(match) > RowOf(*scenario.best)) {
                    scenario.best = match;
                }
        }
    }
    return false;
}

// Equal for two paths only if conditions, measures and AFTER MATCH SKIP can never tell them apart.
size_t PossibleRuns::FutureOf(NodeId match, int pc, int64_t taken) {
    partials_.MakeCurrent(match);
    Vector<uint64_t> words = {kSignature, static_cast<uint64_t>(pc), static_cast<uint64_t>(taken)};
    const VariableSet future = pc == kAtEnd ? VariableSet() : nfa_.may_take[pc];
    if (far_neighbours_ || AppendSignature(context_, {future}, words) == Signature::kNone) {
        words.resize(3);
        words[0] = kWholeMatch;
        words.push_back(match);
    }
    return futures_.Intern(words);
}

void PossibleRuns::Describe(Scenario& scenario) {
    words_.assign({kScenario, scenario.best ? FutureOf(*scenario.best, kAtEnd, 0) : SIZE_MAX,
                   far_neighbours_ ? static_cast<uint64_t>(scenario.rows) : 0, scenario.threads.size()});
    if (!scenario.threads.empty()) {
        for (const Thread& thread : scenario.threads) {
            words_.push_back(thread.future);
        }
        words_.push_back(scenario.unfed);
        words_.push_back(scenario.decided.size());
        words_.insert(words_.end(), scenario.decided.begin(), scenario.decided.end());
        rows_.Describe(scenario.rows, scenario.unfed + behind_, words_);
    }
    scenario.future = futures_.Intern(words_);
}

void PossibleRuns::Keep(Scenario scenario, Literal way) {
    if ((scenario.threads.empty() && !scenario.best) || grounding_.Sift(way) == kNever) {
        return;
    }
    Vector<Scenario>& kept = scenario.threads.empty() ? finished_ : scenarios_;
    places_.resize(std::max(places_.size(), futures_.size()));
    size_t& place = places_[scenario.future];
    if (place >= kept.size() || kept[place].future != scenario.future) {
        place = kept.size();
        kept.push_back(std::move(scenario));
    }
    kept[place].ways.push_back(way);
}

void PossibleRuns::MakeCurrent(const Outcome& outcome) {
    current_rows_ = outcome.neighbours;
    Vector<NodeId> path;
    for (NodeId node = outcome.match; node != PartialMatches::kRoot; node = partials_[node].parent) {
        path.push_back(node);
    }
    // MakeCurrent() cannot mark excluded rows, so append them here. Its next call removes them.
    partials_.MakeCurrent(PartialMatches::kRoot);
    for (; !path.empty(); path.pop_back()) {
        const PartialMatches::Node node = partials_[path.back()];
        context_.match.Append(node.row, node.variable, nfa_.code[node.state].excluded);
    }
}

}  // namespace acer
