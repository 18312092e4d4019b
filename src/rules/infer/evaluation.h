// An Evaluation fires rules in triggering order into one circuit. For each rule it chooses between grounding,
// enumerating worlds and sampling them. Everything here throws server errors.
#pragma once

#include <cstdint>
#include <exception>
#include <list>
#include <optional>

#include "inference/circuit/grounding.h"
#include "lowered/lineage.h"
#include "pg/runtime/memory.h"
#include "rules/ground/sources.h"
#include "rules/infer/inference_options.h"
#include "rules/keys/sites.h"

extern "C" {
#include "access/xact.h"
}

namespace acer {

struct WorldKey;

// While one is alive, CurrentMemoryContext and the heap are its own, within acer.max_inference_memory.
class InferenceMemory {
public:
    InferenceMemory();
    InferenceMemory(const InferenceMemory&) = delete;
    InferenceMemory& operator=(const InferenceMemory&) = delete;
    // After an error the memory goes with the caller's context.
    ~InferenceMemory();

private:
    MemoryContext context_;
    MemoryContext caller_;
    pg::MemoryScope scope_;
    int exceptions_;
};

class Evaluation {
public:
    enum class Purpose : uint8_t { kEvents, kCondition, kExplanation, kNetwork, kPlanning };

    struct Truth {
        Literal holds;
        bool is_sampled;  // and so right only in the sampled worlds
    };

    // What an evaluation may try. If its results are invalid, next_attempt() asks for less.
    struct Attempt {
        int number;          // each later one gives a part a smaller budget
        bool may_summarise;  // sums of draws; see inference/circuit/summaries.h
    };

    // Rules that must be sampled run in `worlds` worlds.
    Evaluation(const RuleSet& rules, const InferenceOptions& options, int64_t worlds, Purpose purpose,
               Attempt attempt = {0, false});
    // Not needed after an error.
    void Close();

    // Fires the rules that the types rest on.
    void FireRulesFor(const std::vector<Oid>& types);
    // Fires a statement as if it were the one rule of another type, with these columns. `type` may be
    // invalid. Call FireRulesFor() first.
    DerivedEvents& Select(Query* analysed, const char* subject, Oid type, EventColumns columns);
    // Gives each row of a statement that only filters a declared relation, with its literal last.
    void ReadRows(Query* analysed, const char* subject, const RuleRunner::Consumer& consume);
    // The condition under which a statement has a row. Its only output is a probability of 1.
    Truth Condition(Query* analysed, const char* subject);
    // Ends the firing. Until then nothing may be written, and functions run restricted.
    void Finish();
    // Set if the results are invalid, because the parts together exceeded the budget or a summary is unsound.
    // The latter is known only after Finish().
    std::optional<Attempt> next_attempt() const;

    Sources& sources() { return sources_; }
    RuleRunner& runner() { return *runner_; }
    const Circuit& circuit() const { return grounding_.circuit; }
    const Vector<NodeName>& names() const { return names_; }
    const DrawLog& draws() const { return draws_; }
    bool has_chains() const { return grounding_.has_chains; }
    bool has_spellings() const { return grounding_.has_spellings; }
    const Vector<uint32_t>& dense_nodes() const { return grounding_.dense; }

private:
    // Makes the transaction read-only and security-restricted, because rules run their authors' code.
    class Restriction {
    public:
        Restriction();
        Restriction(const Restriction&) = delete;
        Restriction& operator=(const Restriction&) = delete;
        ~Restriction() { XactReadOnly = was_read_only_; }
        // The transaction's abort does the same after an error.
        void Lift() const;

    private:
        bool was_read_only_;
        Oid user_ = InvalidOid;
        int security_ = 0;
        int settings_level_;
    };

    // Why a rule is not grounded.
    struct Obstacle {
        const char* reason;
        std::exception_ptr error = nullptr;  // to be raised after all, if the worlds are too many to tell
    };

    // One rule, while it is being fired.
    struct Firing {
        Query* bound;
        const char* rule;
        const char* subject;
        DerivedEvents& produced;
        Lookups& lookups;
        Coverage coverage;
        KeySet wanted;  // the events that are still to be found
        bool by_spelling = false;
    };

    void Fire(Query* rewritten, const char* rule, const char* subject, DerivedEvents& produced);
    std::optional<Obstacle> GroundWhereCheap(Firing& firing);
    std::optional<Obstacle> Ground(Firing& firing, WorldSieve* sieve);
    Grounding::Terms TermsFor(WorldSieve* sieve);
    std::optional<Obstacle> RunGrounded(Firing& firing);
    void NoteGivenUp(int site, const List* keys);
    void FireWorldByWorld(Firing& firing, const Obstacle& obstacle);
    bool RunWorlds(Firing& firing, const Obstacle& obstacle, const WorldKey* key);
    [[noreturn]] void RefuseWorlds(const Firing& firing, const Obstacle& obstacle, int64_t most,
                                   int draws) const;

    const RuleSet& rules_;
    InferenceOptions options_;
    int64_t worlds_;
    Purpose purpose_;
    Attempt attempt_;
    InferenceMemory memory_;
    std::optional<Restriction> restriction_;
    Grounding grounding_;
    Summaries summaries_;
    GroundingScope grounding_scope_;
    Vector<NodeName> names_;
    DrawLog draws_;
    NodeNotes notes_;
    std::optional<RuleRunner> runner_;
    Sources sources_;
    std::list<DerivedEvents> selections_;
    Sites* sites_ = nullptr;  // of the rule that was grounded last
    bool overspent_ = false;
};

// For errors, as in: rule "flu". It is in CurrentMemoryContext.
const char* SubjectOf(const Rule& rule);
// Throws if that is more than acer.max_samples.
void CheckSampleSize(int64_t worlds);

}  // namespace acer
