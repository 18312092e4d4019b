// Runs a rule as it stands in one world after another. That is the definition of a rule, and serves where
// it cannot be grounded. What comes of it is again a lineage for each row, so later rules can be grounded.
//
// If the rule has a key, each value of that is a part with worlds of its own. One run serves a world of each,
// unless they share a row; those take turns.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>

#include "base/word_table.h"
#include "inference/circuit/sampling.h"
#include "inference/exact/world_tree.h"
#include "rules/ground/sources.h"
#include "rules/keys/world_parts.h"

namespace acer {

// Its methods throw server errors.
class WorldByWorld {
public:
    using Sink = std::function<void(const TupleTableSlot* row, Literal lineage)>;

    // Gives those of the bound query's rows that are `wanted`. Every event that it can meet must have all of
    // its alternatives.
    WorldByWorld(const Query* bound, WorldParts& keys, const KeySet& wanted, const char* subject,
                 Sources& sources, RuleRunner& runner, Circuit& circuit);

    struct Limits {
        int64_t worlds;
        double draws;  // a part that seems to rest on more is not tried
        bool all_or_none;
    };
    // Runs each part in all the worlds that it can tell apart, unless those are too many, or it has one of
    // the `gaps`. Returns the keys of the parts that are left. All is void if WorldParts::failed().
    KeySet Enumerate(const Limits& limits, const KeySet& gaps, const Sink& sink);
    // After that, the base-2 logarithm of about how many worlds the largest part has.
    int most_draws() const { return most_draws_; }
    // Runs the parts that are left; without Enumerate(), all.
    void Sample(uint64_t seed, int64_t worlds, const Sink& sink);

    // Not needed after an error.
    void Close() { RuleRunner::End(query_); }

    // For the running query: whether a row with this lineage, and these WorldParts::Arguments(), is in the
    // world.
    bool Holds(Literal lineage, const NullableDatum* arguments);

private:
    enum class Stage : uint8_t { kProbing, kListing, kSampling };
    struct Part {
        const List* key;
        bool is_left = false;
        Vector<Literal> asked = {};  // in this probe
        int draws = INT_MAX;
        std::optional<WorldTree> tree = {};  // while it is being listed
        Vector<size_t> given = {};           // in this run
        bool has_answered = false;           // its tree has
    };

    // Null for one that the probes did not meet, which has no rows in any world.
    Part* PartAt(size_t number);
    WorldTree* TreeFor(std::span<const size_t> parts);
    void Probe();
    void ListWorlds(Vector<Part*> open, const Limits& limits, const Sink& sink);
    // Runs the query, and gives the numbers of its rows in ascending order. Equal rows have one each.
    Vector<size_t> RunOnce();
    void NoteRow(const TupleTableSlot* row, Vector<size_t>& found);
    void Emit(size_t number, Literal lineage, const Sink& sink);
    uint64_t KeyOf(size_t number) const;

    WorldParts& keys_;
    const KeySet& wanted_;
    const char* subject_;
    RuleRunner& runner_;
    Circuit& circuit_;
    const host::Heap* heap_;
    MemoryContext memory_;
    MemoryContext row_memory_ = nullptr;
    QueryDesc* query_ = nullptr;
    TupleTableSlot* slot_ = nullptr;

    Stage stage_ = Stage::kSampling;
    std::optional<SampledWorld> sampled_;  // the world of the parts that are not being listed
    std::deque<Part, HostAllocator<Part>> parts_;
    Vector<Part*> waiting_;  // to be listed, once the others have been
    int most_draws_ = 0;

    WordTable images_;           // of a row's key
    Vector<MinimalTuple> rows_;  // by image
    Vector<Part*> owners_;       // by image
    WordTable numbers_;          // of (image, how many equal rows came before it)
};

}  // namespace acer
