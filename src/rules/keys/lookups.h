// Finds the rows of a rule's certain tables that have given values, so that a key can be followed through a
// join. Each value takes a query, until reading the whole table would have been cheaper; then it does that.
// It also runs the certain subqueries that a key is passed to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/vector.h"
#include "rules/run/runner.h"

namespace acer {

// It keeps to the memory context and the heap in which it was made. The bound queries must outlive it.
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
    // These four may raise a server error. `nesting` has a query, after those around it.
    static List* TablesOf(const List* nesting);
    // A subquery for the table's columns, in the rows that pass these conditions of its query.
    static Query* SelectWhere(const Table& table, const List* conditions);
    static bool CanMatch(const Var* column);
    // Whether a subquery's rows depend on nothing but the outer columns that it names.
    static bool IsCertain(const Query* subquery);

    explicit Lookups(RuleRunner& runner);

    // Of a table that is not correlated. `wanted` has a cell for each of the table's columns: a Const that is
    // not null, or null for any value. Gives each such row as a List of Consts; none if they are too many.
    // Throws server errors.
    std::optional<List*> RowsOf(const Table& table, const List* wanted);
    // The same, of a certain query that names no outer column. None also once such queries have cost too
    // much.
    std::optional<List*> RowsOf(const Query* query);
    // Of an expression whose subqueries are such queries; else null.
    Const* Evaluate(const Expr* expression);

private:
    template <typename Value>
    using ByHash = std::unordered_map<uint64_t, Value, std::hash<uint64_t>, std::equal_to<>,
                                      HostAllocator<std::pair<const uint64_t, Value>>>;

    // The rows of one table, by the values of some columns.
    struct Index {
        ByHash<List*> rows;  // by the values' own hashes if it is whole, and until then by their KeyOfValue()
        bool is_whole = false;
        double spent = 0;  // in the planner's units
        std::optional<double> cost_of_whole = {};
    };

    // Gives each row as a List of Consts that last.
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
