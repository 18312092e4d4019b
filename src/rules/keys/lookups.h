// Lookups finds the rows of a rule's certain tables that have given values, so that a key can be followed
// through a join. It runs one query for each value, until that has cost more than reading the whole table,
// which it then does. It also runs the certain subqueries that a key is passed to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/vector.h"
#include "rules/run/runner.h"

namespace acer {

// Allocates in the memory context and the heap in which it was made. The bound queries must outlive it.
class Lookups {
public:
    static constexpr int kMostRows = 1000;

    // An entry whose rows are the same in every world.
    struct Table {
        const RangeTblEntry* entry;
        int number;
        List* columns;       // the Vars that the query reads
        bool is_correlated;  // its rows depend on those of other entries
    };
    // These four may raise a server error. `nesting` has the enclosing queries, and then the query itself.
    static List* TablesOf(const List* nesting);
    // A subquery for the table's columns, in the rows that pass these conditions of its query.
    static Query* SelectWhere(const Table& table, const List* conditions);
    static bool CanMatch(const Var* column);
    // Whether a subquery's rows depend on nothing but the outer columns that it names.
    static bool IsCertain(const Query* subquery);

    explicit Lookups(RuleRunner& runner);

    // The matching rows of an uncorrelated table, each a List of Consts; nullopt if there are more than
    // kMostRows. `wanted` has a cell for each of `table.columns`: a non-null Const, or null for any value.
    // Throws server errors.
    std::optional<List*> RowsOf(const Table& table, const List* wanted);
    // The same for a certain, uncorrelated query. Also nullopt once such queries have cost too much in total.
    std::optional<List*> RowsOf(const Query* query);
    // Evaluates an expression whose subqueries are all such queries; null where RowsOf() gives nullopt.
    Const* Evaluate(const Expr* expression);

private:
    template <typename Value>
    using ByHash = std::unordered_map<uint64_t, Value, std::hash<uint64_t>, std::equal_to<>,
                                      HostAllocator<std::pair<const uint64_t, Value>>>;

    // The rows of one table, by the values of some columns.
    struct Index {
        ByHash<List*> rows;  // by HashOf() if is_whole, and until then by KeyOfWanted()
        bool is_whole = false;
        double spent = 0;  // in the planner's units
        std::optional<double> cost_of_whole = {};
    };

    // Passes each row as a List of Consts, allocated in memory_.
    void Run(PlannedStmt* plan, const std::function<void(List*)>& consume);
    PlannedStmt* Plan(const Table& table, const List* wanted);
    void Read(const Table& table, const List* wanted, Index& index);

    RuleRunner& runner_;
    const host::Heap* heap_;
    MemoryContext memory_;
    std::map<std::pair<const RangeTblEntry*, uint64_t>, Index> indexes_;
    ByHash<List*> results_;  // of queries
    double spent_on_queries_ = 0;
};

}  // namespace acer
