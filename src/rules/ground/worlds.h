// WorldByWorld runs a rule's query unchanged in one world after another. That is how a rule is defined, and
// is the fallback where it cannot be grounded. The result is again a lineage for each row, so later rules can
// be grounded.
//
// If the rule has a WorldKey, each value of the key is a part with worlds of its own. One run evaluates one
// world of every part, except that parts which share a row take turns.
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

    // Yields the bound query's rows that are `wanted`. Call Sources::CompleteEvents(true) first.
    WorldByWorld(const Query* bound, WorldParts& keys, const KeySet& wanted, const char* subject,
                 Sources& sources, RuleRunner& runner, Circuit& circuit);

    struct Limits {
        int64_t worlds;
        double draws;  // a part that seems to rest on more is not tried
        bool all_or_none;
    };
    // Runs each part in all the worlds that it can tell apart, unless those are too many or it overlaps
    // `gaps`. Returns the keys of the parts that are left. The results are invalid if WorldParts::failed().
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
        bool has_answered = false;           // its tree has been asked about a row
    };

    // Null for a part that the probes did not meet, which has no rows in any world.
    Part* PartAt(size_t number);
    WorldTree* TreeFor(std::span<const size_t> parts);
    void Probe();
    void ListWorlds(Vector<Part*> open, const Limits& limits, const Sink& sink);
    // Runs the query, and returns its rows' numbers in ascending order. Duplicates get distinct numbers.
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
