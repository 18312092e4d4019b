// The syntax tree of a MATCH_RECOGNIZE clause. Expressions stay ranges of tokens, for PostgreSQL to parse.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pattern/text/lexer.h"

namespace acer {

inline constexpr int kMaxVariables = 256;
inline constexpr int kMaxNesting = 200;  // bounds every recursion over a pattern or a statement
inline constexpr int64_t kUnbounded = INT64_MAX;

// Variables are numbered in the order in which the pattern first names them.
using VariableId = int;
using VariableSet = std::bitset<kMaxVariables>;

// for (VariableId variable : Members(set))
class Members {
public:
    struct Iterator {
        const VariableSet* set;
        VariableId variable;

        VariableId operator*() const { return variable; }
        Iterator& operator++() {
            while (++variable < kMaxVariables && !(*set)[variable]) {
            }
            return *this;
        }
        bool operator==(const Iterator&) const = default;
    };

    explicit Members(const VariableSet& set) : set_(set) {}
    Iterator begin() const { return ++Iterator{&set_, -1}; }
    Iterator end() const { return {&set_, kMaxVariables}; }

private:
    VariableSet set_;
};

struct Variable {
    std::string name;
    std::string label;  // what CLASSIFIER() gives
    bool quoted = false;
    // A name that stands both after NOT and without it is two variables with one definition.
    bool negated = false;
};

struct Subset {
    std::string name;
    VariableSet members;
};

struct PatternNode {
    enum class Kind : uint8_t {
        kVariable,
        kNegation,
        kStart,
        kEnd,
        kSequence,  // with no children, the empty pattern
        kAlternation,
        kPermutation,
        kRepetition,
        kExclusion,
    };

    Kind kind = Kind::kSequence;
    int location = -1;
    VariableId variable = 0;
    int64_t min = 1;
    int64_t max = 1;
    bool greedy = true;
    std::vector<PatternNode> children = {};
};

enum class Strategy : uint8_t { kContiguous, kNextMatch, kAnyMatch };
enum class Output : uint8_t { kOneRow, kShowEmpty, kOmitEmpty, kWithUnmatched };
enum class Resume : uint8_t { kEveryMatch, kPastLastRow, kNextRow, kFirstOf, kLastOf };

// The parts of a clause that hold no SQL expression.
struct Pattern {
    PatternNode root;  // always a sequence
    std::vector<Variable> variables;
    std::vector<Subset> subsets;
    Strategy strategy = Strategy::kContiguous;
    Output output = Output::kOneRow;
    Resume resume = Resume::kPastLastRow;
    std::string resume_target;
    bool prefers_longest = false;

    int variable_count() const { return static_cast<int>(variables.size()); }
    std::optional<VariableId> FindVariable(std::string_view name, bool negated) const;
    // What a name means in an expression: a variable, or a subset's members. "" means them all.
    std::optional<VariableSet> Resolve(std::string_view name) const;
    [[noreturn]] void ThrowUnknownVariable(const std::string& name, int location) const;
};

struct Clause {
    struct OrderKey {
        TokenRange expression;
        bool descending = false;
        bool nulls_first = false;
    };
    struct Named {
        std::string name;
        TokenRange expression;
    };

    std::vector<Named> partition_by;  // with an empty name unless AS gives one
    std::vector<OrderKey> order_by;
    std::vector<Named> measures;
    Pattern pattern;
    std::optional<TokenRange> within;
    std::vector<Named> definitions;
};

// The pattern with every grouping in parentheses.
std::string PrintPattern(const Pattern& pattern);
// The clause's options, pattern and subsets, in a form that ParsePatternOnly() reads back.
std::string PrintWithOptions(const Pattern& pattern);

}  // namespace acer
