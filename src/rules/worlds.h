// Runs a rule as it stands in one world after another. That is the definition of a rule, and serves where
// it cannot be grounded. What comes of it is again a lineage for each row, so later rules can be grounded.
#pragma once

#include <cstdint>
#include <functional>

#include "base/word_table.h"
#include "rules/sources.h"

namespace acer {

// Its methods throw server errors.
class WorldByWorld {
public:
    using Sink = std::function<void(const TupleTableSlot* row, Literal lineage)>;

    // Uses up the bound query. Every event that it can meet must have all of its alternatives.
    WorldByWorld(Query* bound, const char* subject, Sources& sources, RuleRunner& runner, Circuit& circuit);

    // The base-2 logarithm of about how many worlds the rule can tell apart.
    int EstimateDraws();
    // Runs it in each of those. False, with no call of `sink`, if there are more than `most`.
    bool Enumerate(int64_t most, const Sink& sink);
    void Sample(uint64_t seed, int64_t worlds, const Sink& sink);

    // Not needed after an error.
    void Close() { RuleRunner::End(query_); }

    // For the running query: whether a row with this lineage is in the world.
    bool Holds(Literal lineage);

private:
    // Runs the query, and gives the numbers of its rows in ascending order. Equal rows have one each.
    Vector<size_t> RunOnce();
    size_t NumberOf(const TupleTableSlot* row);
    uint64_t KeyOf(size_t number) const;
    void Emit(size_t number, Literal lineage, const Sink& sink);

    const char* subject_;
    RuleRunner& runner_;
    Circuit& circuit_;
    const host::Heap* heap_;
    MemoryContext memory_;
    MemoryContext row_memory_ = nullptr;
    QueryDesc* query_ = nullptr;
    TupleTableSlot* slot_ = nullptr;
    std::function<bool(Literal)> world_;

    WordTable images_;
    Vector<MinimalTuple> rows_;  // by image
    WordTable numbers_;          // of (image, how many equal rows came before it)
    Vector<uint64_t> words_;
};

}  // namespace acer
