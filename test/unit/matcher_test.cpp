// Rows are letters. A variable takes its own letter, or any if the row is a dot. Z is a gap.
#include "pattern/match/matcher.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "base/error.h"
#include "pattern/batch/chain_batch.h"
#include "pattern/batch/run_batch.h"
#include "pattern/language/clause_parser.h"
#include "pattern/language/window_inference.h"
#include "pattern/search/create_matcher.h"

namespace acer {
namespace {

// Partitions are separated by a slash.
class Letters final : public Partition {
public:
    Letters(Pager& pager, const MatchPlan& plan, std::string rows, Row window)
        : Partition(pager, UINT64_MAX, plan.SoughtVariables()),
          plan_(plan),
          rows_(std::move(rows)),
          window_(window) {}

    bool Advance() {
        next_ += next_ < rows_.size() && rows_[next_] == '/' ? 1 : 0;
        StartPartition();
        return Has(begin());
    }
    Row WindowEnd(Row first) override {
        Row end = first;
        while (window_ >= 0 && end <= first + window_ && Has(end)) {
            ++end;
        }
        return window_ >= 0 ? end : kNoRow;
    }
    Row WindowBegin(Row last, Row first) override { return std::clamp(last - window_, begin(), first); }
    void ReleaseBefore(Row start) override {
        DiscardBefore(std::max(begin(), start - std::max<Row>(0, window_)));
    }

private:
    bool LoadMore() override {
        if (next_ == rows_.size() || rows_[next_] == '/') {
            return false;
        }
        uint64_t mask = 0;
        for (VariableId variable = 0; variable < plan_.pattern.variable_count(); ++variable) {
            const bool takes =
                rows_[next_] == '.' || rows_[next_] == plan_.pattern.variables[variable].name[0];
            mask |= static_cast<uint64_t>(takes) << variable;
        }
        ++next_;
        AddRow(mask);
        return true;
    }

    const MatchPlan& plan_;
    std::string rows_;
    Row window_;
    size_t next_ = 0;
};

// Its one term, which belongs to E if there is one, says that the match so far has 1000 rows.
class Thousand final : public Evaluator {
public:
    explicit Thousand(const Match& match) : match_(match) {}
    bool Test(TermId /*term*/, Row /*row*/) override { return match_.size() == 1000; }
    std::optional<uint32_t> HashRow(EqualityId /*equality*/, Row /*row*/) override { return 0; }
    std::optional<uint32_t> HashHistory(EqualityId /*equality*/) override { return 0; }
    bool DescribeAggregate(int /*aggregate*/, Vector<uint64_t>& /*words*/) override { return false; }
    Row FindLimit(LimitId /*limit*/, Row from, Row /*end*/) override { return from; }

private:
    const Match& match_;
};

// Each match as its variables and rows, or as its length if it is long. Throws if the search takes more
// than linear time.
std::string Matches(const std::string& clause, const std::string& rows, Row window = -1) {
    MatchPlan plan(ParsePatternOnly(clause));
    plan.windowed = window >= 0;
    if (plan.pattern.FindVariable("z", false)) {
        plan.JumpOverGaps();
    }
    plan.numbered = rows.size() < 100;
    if (const auto e = plan.pattern.FindVariable("e", false)) {
        plan.conditions.checks[*e].push_back({0, true});
        plan.conditions.reads.push_back({.readers = VariableSet().set(*e)});
    }
    plan.PlanNegations();
    Pager pager(0);
    Letters letters(pager, plan, rows, window);
    Match match(pager, plan.conditions.sets, plan.pattern.variable_count());
    Thousand evaluator(match);
    StepBudget budget(letters, pager, 1);
    std::vector<int64_t> reached(plan.pattern.variables.size());
    const auto matcher =
        CreateMatcher({plan, pager, pager, letters, match, evaluator, budget, 1 << 20, reached});
    std::string found;
    while (letters.Advance()) {
        for (matcher->StartPartition(); matcher->Next() == Matcher::Found::kMatch;) {
            found += match.size() > 9 ? "[" + std::to_string(match.size()) : "[";
            for (int64_t i = 0; match.size() <= 9 && i < match.size(); ++i) {
                found += plan.pattern.variables[match[i].variable].label + std::to_string(match[i].row);
            }
            found += "]";
        }
    }
    return found;
}

constexpr const char* kAny = "SKIP TILL ANY MATCH ";
constexpr const char* kNext = "SKIP TILL NEXT MATCH ";
constexpr const char* kWinner = "AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH ";

std::string Matches(const char* options, const std::string& pattern, const std::string& rows,
                    Row window = -1) {
    return Matches(options + ("PATTERN (" + pattern + ")"), rows, window);
}

TEST(ContiguousMatcher, FollowsPreference) {
    EXPECT_EQ(Matches("PATTERN (a* b)", "a.."), "[A0A1B2]");
    EXPECT_EQ(Matches("PATTERN (a*? b)", "a.."), "[A0B1][B2]");
    EXPECT_EQ(Matches("PATTERN (a | a b)", "ab"), "[A0]");
    // Every length of a+ is tried in one order before the next order is.
    EXPECT_EQ(Matches("PATTERN (PERMUTE(a+, b, c))", "a.cb"), "[A0B1C2]");
    EXPECT_EQ(Matches("PATTERN (PERMUTE(a+, b, c))", "a..."), "[A0A1B2C3]");
}

TEST(ContiguousMatcher, LeavesALoopAfterAnEmptyRound) {
    EXPECT_EQ(Matches("PATTERN ((a?)* b)", "aab"), "[A0A1B2]");
    EXPECT_EQ(Matches("PATTERN ((() | a)*)", "aa"), "[][]");
}

TEST(ContiguousMatcher, ForgetsThatAPartitionEnded) {
    EXPECT_EQ(Matches("PATTERN (a* b)", "aa/ab"), "[A2B3]");
    EXPECT_EQ(Matches("PATTERN (^ a+ $)", "aa/ab/a"), "[A0A1][A4]");
}

TEST(ContiguousMatcher, FailsInLinearTime) {
    const std::string rows(50000, 'a');
    EXPECT_EQ(Matches("PATTERN (a1+ a2+ a3+ b)", rows), "");
    EXPECT_EQ(Matches("PATTERN ((a1 | a2)* (a1 a2?)+ b)", rows), "");
    EXPECT_EQ(Matches("PATTERN (a1+? a2*? b)", rows), "");
    EXPECT_EQ(Matches("PATTERN ((a1 | a2)+ b)", rows + "b"), "[50001]");
}

TEST(ContiguousMatcher, DoesNotBlameARowForItsHistory) {
    EXPECT_EQ(Matches("PATTERN (a+ e)", std::string(1003, 'a').append("e")), "[1000]");
    EXPECT_THROW(Matches("PATTERN ((a1 | a2)+ e)", std::string(60, 'a') + "e"), Error);
}

TEST(GapMatcher, TakesTheRowThatEachGapPrefers) {
    EXPECT_EQ(Matches("PATTERN (a z* b z* c)", "abbccb"), "[A0B2C4]");
    EXPECT_EQ(Matches("PATTERN (a z*? b z* c)", "abbccb"), "[A0B1C4]");
    EXPECT_EQ(Matches("PATTERN (a z* (b | c) z*? d)", "abcdd"), "[A0C2D3]");
    EXPECT_EQ(Matches("PATTERN (a z* b)", "abbb", 2), "[A0B2]");
    EXPECT_EQ(Matches("PATTERN (a z* b z* c)", std::string(50000, 'a').append("c").append(50000, 'b')), "");
}

TEST(EventMatchers, DifferInWhatTheySkip) {
    EXPECT_EQ(Matches(kAny, "a b c", "abbc"), "[A0B1C3][A0B2C3]");
    EXPECT_EQ(Matches(kNext, "a b c", "abbc"), "[A0B1C3]");
    EXPECT_EQ(Matches(kNext, "a b+ c", "abbc"), "[A0B1B2C3][A0B1C3]");
    EXPECT_EQ(Matches(kAny, "a b", "abxb", 2), "[A0B1]");
}

TEST(EventEnumerator, ReportsEachMatchOnceInOrderOfRows) {
    EXPECT_EQ(Matches(kAny, "a? a? b | a b", "ab"), "[A0B1][B1]");
    EXPECT_EQ(Matches(kAny, "(a | b) c", ".cc"), "[A0C1][B0C1][A0C2][B0C2]");
}

TEST(EventEnumerator, LooksInEachGap) {
    EXPECT_EQ(Matches(kAny, "a NOT n b", "abnb"), "[A0B1]");
    EXPECT_EQ(Matches(kAny, "NOT n a NOT n", "naxxaxxan", 2), "[A4]");
    // Three rows can be read with the gap after the first or after the second.
    EXPECT_EQ(Matches(kAny, "a{1,2} NOT n a{1,2}", "anaa"), "[A0A2A3][A2A3]");
}

TEST(EventMatchers, DoNotListWhatTheyNeedNot) {
    const std::string rows(50000, 'a');
    EXPECT_EQ(Matches(kAny, "a+ b", rows), "");
    EXPECT_EQ(Matches(kNext, "a+ (b | c)", rows), "");
    EXPECT_EQ(Matches(kWinner, "a{3,} b", rows + "bb"), "[50001]");
    EXPECT_EQ(Matches(kWinner, "a+ (b | c)", rows), "");
    EXPECT_EQ(Matches(kAny, "a NOT a b", rows + "b"), "[A49999B50000]");
}

constexpr const char* kLongest = "AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH PREFER LONGEST ";

TEST(EventMatchers, TakeNotAnywhere) {
    EXPECT_EQ(Matches(kNext, "a (NOT n b (NOT n c)?)?", "abnc"), "[A0][A0B1]");
    EXPECT_EQ(Matches(kAny, "a (NOT n b | c)", "anbc"), "[A0C3]");
    // The last NOT of one round shares its gap with the first of the next.
    EXPECT_EQ(Matches(kNext, "b (NOT m a NOT n)+ c", "baamac"), "[B0A1A2C5][B0A1C5]");
    // The second A can be read in either branch, and only one has a NOT.
    EXPECT_EQ(Matches(kAny, "a (NOT n a b | a c)", "anabc"), "[A0A2C4]");
}

TEST(PreferLongest, KeepsOneMatchForEachFirstRow) {
    EXPECT_EQ(Matches("SKIP TILL NEXT MATCH PREFER LONGEST ", "a (b c?)?", "abcaba"), "[A0B1C2][A3B4][A5]");
    EXPECT_EQ(Matches(kLongest, "a{3,}", "aaxaaaaa"), "[A0A1A3A4A5A6A7]");
    EXPECT_EQ(Matches(kLongest, "a (b d | c b)", "abcbd"), "[A0C2B3]");
    EXPECT_EQ(Matches("PREFER LONGEST ", "a | a b | a c", "a.ac"), "[A0B1][A2C3]");
    EXPECT_EQ(Matches("AFTER MATCH SKIP TO NEXT ROW PREFER LONGEST ", "a+? b?", "aabx"), "[A0A1B2][A1B2]");
}

TEST(PreferLongest, DoesNotListTheOtherMatches) {
    const std::string rows(50000, 'a');
    EXPECT_EQ(Matches(kLongest, "a (NOT n a)*", rows + "n" + rows), "[50000][50000]");
    EXPECT_EQ(Matches(kLongest, "(a1 | a2)+ b?", rows), "[50000]");
    EXPECT_EQ(Matches("PREFER LONGEST ", "(a1 | a2)*? a1*?", rows + "x"), "[50000][]");
}

TEST(EventEnumerator, DoesNotTryFailedRowsAgain) {
    const std::string rows = std::string(20000, 'a').append(20000, 'b');
    EXPECT_EQ(Matches(kAny, "a b NOT d c", rows + "dc"), "");
    EXPECT_EQ(Matches(kWinner, "a b NOT d c", rows + "dc"), "");
}

std::optional<double> Window(const std::string& text, const std::vector<TimeBound>& bounds) {
    const Pattern pattern = ParsePatternOnly("PATTERN (" + text + ")");
    return InferWindow(ShapeOf(pattern.root, pattern.variable_count()), bounds);
}

TEST(InferWindow, NeedsAChainFromEachLastRowToTheFirst) {
    const TimeBound b_after_a{1, 1, 0, false, 5};
    const TimeBound c_after_b{2, 2, 1, false, 7};
    EXPECT_EQ(Window("a b c", {b_after_a, c_after_b}), 12);
    EXPECT_EQ(Window("a b?", {b_after_a}), 5);
    EXPECT_EQ(Window("a b c", {b_after_a}), std::nullopt);
    EXPECT_EQ(Window("a (b | c)", {b_after_a}), std::nullopt);
    EXPECT_EQ(Window("PERMUTE(a, b)", {b_after_a}), std::nullopt);
    EXPECT_EQ(Window("a+ b", {b_after_a}), std::nullopt);
    EXPECT_EQ(Window("a+ b", {{1, 1, 0, true, 5}}), 5);
    // Written under a variable that may stay unbound.
    EXPECT_EQ(Window("a b? c", {{1, 2, 0, false, 5}}), std::nullopt);
}

class NoTerms final : public BatchEvaluator {
public:
    bool Test(size_t /*trial*/, std::span<const BatchRow> /*rows*/, const uint32_t* /*paths*/,
              uint8_t* /*passes*/) override {
        return false;
    }
    bool ShareWindow(BatchRow /*first*/, BatchRow /*later*/) override { return false; }
};

RowBatch BatchOf(const Pattern& pattern, const std::string& rows, Row window) {
    RowBatch batch;
    uint32_t partition = 0;
    // The last element is past the batch.
    for (const char letter : rows + "/.") {
        if (letter == '/') {
            ++partition;
            continue;
        }
        batch.masks.push_back(0);
        for (VariableId variable = 0; variable < pattern.variable_count(); ++variable) {
            batch.masks.back() |= uint64_t{letter == '.' || letter == pattern.variables[variable].name[0]}
                                  << variable;
        }
        batch.times.push_back(window >= 0 ? batch.partitions.size() : 0);
        batch.partitions.push_back(partition);
    }
    batch.size = batch.starts = batch.masks.size() - 1;
    batch.inside = batch.outside = std::max<Row>(window, 0);
    return batch;
}

// As Matches() gives them, if none is long.
std::string MatchesInBatch(const std::string& clause, const std::string& rows, Row window) {
    MatchPlan plan(ParsePatternOnly(clause));
    plan.windowed = window >= 0;
    const auto matcher = plan.skips_rows() ? ChainBatch::Create(plan) : RunBatch::Create(plan);
    const RowBatch batch = BatchOf(plan.pattern, rows, window);
    MatchBatch matches;
    NoTerms evaluator;
    std::vector<int64_t> reached(plan.pattern.variables.size());
    if (!matcher ||
        matcher->Match({batch, matches, evaluator, reached, 1 << 20}) != BatchMatcher::Outcome::kDone) {
        return "left to the matcher";
    }
    std::string found;
    for (size_t match = 0; match < matches.size(); ++match) {
        found += "[";
        for (int step = 0; step < matches.lengths[match]; ++step) {
            const BatchRow first = matches.rows[step][matches.paths[match]];
            const BatchRow past =
                matcher->takes_runs() ? matches.rows[step + 1][matches.paths[match]] : first + 1;
            for (BatchRow row = first; row < past; ++row) {
                found += plan.pattern.variables[matcher->variables()[step]].label + std::to_string(row);
            }
        }
        found += "]";
    }
    return found;
}

TEST(BatchMatcher, AgreesWithTheMatcher) {
    const std::vector<std::pair<std::string, Row>> clauses = {
        {"PATTERN (A B*)", -1},
        {"PATTERN (A+ B+? C)", -1},
        {"PATTERN (A{2,3} A? B{0,2}? C*)", -1},
        {"AFTER MATCH SKIP TO NEXT ROW PATTERN (A+? B* A)", -1},
        {"SKIP TILL NEXT MATCH PATTERN (A (B (C (A (B C?)?)?)?)?)", -1},
        {"SKIP TILL NEXT MATCH PATTERN (A B? NOT C)", 3},
        {"SKIP TILL NEXT MATCH PATTERN (A{2} NOT C B)", 5},
        {"SKIP TILL ANY MATCH PATTERN (A B C)", 4},
        {"SKIP TILL ANY MATCH PATTERN (A NOT C B NOT A)", 4}};
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        std::string rows;
        for (int partition = 0; partition < 4; ++partition) {
            rows += partition > 0 ? "/" : "";
            std::generate_n(std::back_inserter(rows), 1 + random() % 9,
                            [&] { return "aabbc.."[random() % 7]; });
        }
        for (const auto& [clause, window] : clauses) {
            ASSERT_EQ(MatchesInBatch(clause, rows, window), Matches(clause, rows, window))
                << clause << " on " << rows;
        }
    }
}

}  // namespace
}  // namespace acer
