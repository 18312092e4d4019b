#include "rules/ground/worlds.h"

#include <array>

#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
}

namespace acer {
namespace {

constexpr int kProbedWorlds = 3;

// OFFSET 0 keeps the planner from merging it with the query around it.
Query* Fenced(Query* query) {
    query->limitOffset =
        As(makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, FLOAT8PASSBYVAL));
    return query;
}

// SELECT rule.* FROM (SELECT true) AS turn, LATERAL (the rule, filtered by _present(world, turn, lineage,
// key))
//
// Each run changes `turn`, as far as the executor knows. So it does again all that depends on the world,
// and keeps the sorts, hash tables and selected rows that do not.
Query* InOneWorld(Query* bound, WorldParts& keys, Sources& sources, Expr* world) {
    const List* entries = UncertainEntries(bound);
    Query* turn = Fenced(MakeSelect());
    AddOutput(turn, makeBoolConst(true, false));
    Query* query = Wrap(Fenced(Wrap(bound)));
    linitial_node(RangeTblEntry, query->rtable)->lateral = true;
    const int turn_entry = AddToFrom(query, SubqueryEntry(turn));
    FilterEntries(query, [&](Query* inner, int entry, int level) -> Expr* {
        if (UncertaintyMarkOf(rt_fetch(entry, inner->rtable)) != UncertaintyMark::kUncertain) {
            return nullptr;
        }
        List* arguments = list_make3(pg::Copy(world), makeVar(turn_entry, 1, BOOLOID, -1, InvalidOid, level),
                                     sources.TakeLineage(inner, entry));
        int place = 0;
        while (list_nth(entries, place) != rt_fetch(entry, inner->rtable)) {
            ++place;
        }
        arguments = list_concat(arguments, keys.Arguments(inner, entry, place));
        return CallInternal("_present", BOOLOID, arguments);
    });
    return query;
}

}  // namespace

WorldByWorld::WorldByWorld(const Query* bound, WorldParts& keys, const KeySet& wanted, const char* subject,
                           Sources& sources, RuleRunner& runner, Circuit& circuit)
    : keys_(keys),
      wanted_(wanted),
      subject_(subject),
      runner_(runner),
      circuit_(circuit),
      heap_(host::CurrentHeap()),
      memory_(CurrentMemoryContext) {
    Query* query =
        pg::Call([&] { return InOneWorld(pg::Copy(bound), keys, sources, runner.HandleOf(this)); });
    query_ = runner.Start(runner.Plan(query, subject), subject);
    pg::Call([&] {
        slot_ = MakeSingleTupleTableSlot(query_->tupDesc, &TTSOpsMinimalTuple);
        row_memory_ = AllocSetContextCreate(memory_, "acer world", ALLOCSET_DEFAULT_SIZES);
    });
}

WorldByWorld::Part* WorldByWorld::PartAt(size_t number) {
    while (stage_ == Stage::kProbing && parts_.size() <= number) {
        parts_.push_back({keys_.KeyOf(parts_.size())});
    }
    return number < parts_.size() ? &parts_[number] : nullptr;
}

// A row can be in the world of only one of its parts. The others start again later.
WorldTree* WorldByWorld::TreeFor(std::span<const size_t> parts) {
    Part* chosen = nullptr;
    for (const size_t number : parts) {
        Part* part = PartAt(number);
        if (part == nullptr || !part->tree) {
            continue;
        }
        if (chosen == nullptr || (part->has_answered && !chosen->has_answered)) {
            std::swap(chosen, part);
        }
        if (part != nullptr) {
            part->tree.reset();
            waiting_.push_back(part);
        }
    }
    if (chosen == nullptr || !chosen->tree) {
        return nullptr;
    }
    chosen->has_answered = true;
    return &*chosen->tree;
}

bool WorldByWorld::Holds(Literal lineage, const NullableDatum* arguments) {
    if (NodeOf(lineage) == 0) {
        return lineage == kAlways;
    }
    const host::HeapScope scope(heap_);
    if (stage_ == Stage::kListing) {
        if (WorldTree* tree = TreeFor(keys_.OfInput(arguments))) {
            return tree->Holds(lineage);
        }
    } else if (stage_ == Stage::kProbing) {
        for (const size_t number : keys_.OfInput(arguments)) {
            Vector<Literal>& asked = PartAt(number)->asked;
            asked.push_back(lineage);
            if (asked.size() == asked.capacity()) {
                std::ranges::sort(asked);
                asked.erase(std::unique(asked.begin(), asked.end()), asked.end());
                asked.reserve(2 * asked.size());
            }
        }
    }
    ACER_ASSERT(sampled_.has_value());
    return sampled_->Holds(lineage);
}

Vector<size_t> WorldByWorld::RunOnce() {
    Vector<size_t> found;
    runner_.RunAgain(query_, [&](const TupleTableSlot* row) {
        const host::HeapScope scope(heap_);
        MemoryContext caller = MemoryContextSwitchTo(row_memory_);
        NoteRow(row, found);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(row_memory_);
    });

    std::ranges::sort(found);
    Vector<size_t> numbers;
    uint64_t repeats = 0;
    for (size_t i = 0; i < found.size(); ++i) {
        repeats = i > 0 && found[i] == found[i - 1] ? repeats + 1 : 0;
        numbers.push_back(numbers_.Intern(std::array<uint64_t, 2>{found[i], repeats}));
    }
    std::ranges::sort(numbers);
    return numbers;
}

// Adds the number of the row's image, if this run is for its part.
void WorldByWorld::NoteRow(const TupleTableSlot* row, Vector<size_t>& found) {
    const bool has_parts = stage_ != Stage::kSampling || !parts_.empty();
    Part* part = has_parts ? PartAt(keys_.OfOutput(row)) : nullptr;
    const bool counts = !has_parts || (part != nullptr &&
                                       (stage_ == Stage::kSampling ? part->is_left : part->tree.has_value()));
    if (!counts || !wanted_.Contains(row)) {
        return;
    }
    const TupleDesc shape = row->tts_tupleDescriptor;
    const uint64_t key = pg::Call([&] {
        return RowImage{shape, row->tts_values, row->tts_isnull, shape->natts}.Key();
    });
    found.push_back(images_.Intern(std::array{key}));
    if (found.back() == rows_.size()) {
        owners_.push_back(part);
        rows_.push_back(pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(memory_);
            MinimalTuple copy = ExecCopySlotMinimalTuple(const_cast<TupleTableSlot*>(row));
            MemoryContextSwitchTo(caller);
            return copy;
        }));
    }
}

uint64_t WorldByWorld::KeyOf(size_t number) const {
    return MixKey(MixKey(KeyOfBytes(subject_), numbers_[number][1]), images_[numbers_[number][0]][0]);
}

void WorldByWorld::Emit(size_t number, Literal lineage, const Sink& sink) {
    host::PollInterrupts();
    pg::Call([&] { slot_getallattrs(ExecStoreMinimalTuple(rows_[numbers_[number][0]], slot_, false)); });
    sink(slot_, lineage);
}

// Finds the parts, and estimates their draws.
void WorldByWorld::Probe() {
    stage_ = Stage::kProbing;
    sampled_.emplace(circuit_, 0);
    for (int world = 0; world < kProbedWorlds && !keys_.failed(); ++world) {
        sampled_->Select(world);
        RunOnce();
        for (Part& part : parts_) {
            part.draws = std::min(part.draws, DrawsBehind(circuit_, std::exchange(part.asked, {})));
        }
    }
}

KeySet WorldByWorld::Enumerate(const Limits& limits, const KeySet& gaps, const Sink& sink) {
    ACER_ASSERT(parts_.empty());
    Probe();
    const KeySet wanted = wanted_.Widened(keys_.attributes());
    const KeySet unknown = gaps.Widened(keys_.attributes());
    Vector<Part*> open;
    bool all = true;
    for (Part& part : parts_) {
        if (!wanted.Contains(part.key)) {
            continue;
        }
        most_draws_ = std::max(most_draws_, part.draws);
        part.is_left = true;
        if (part.draws <= limits.draws && !unknown.Contains(part.key)) {
            open.push_back(&part);
        } else {
            all = false;
        }
    }
    if (all || !limits.all_or_none) {
        stage_ = Stage::kListing;
        for (waiting_ = std::move(open); !waiting_.empty();) {
            ListWorlds(std::exchange(waiting_, {}), limits, sink);
        }
    }
    KeySet left = wanted_.None();
    for (const Part& part : parts_) {
        if (part.is_left) {
            left.Add(part.key);
        }
    }
    return left;
}

void WorldByWorld::ListWorlds(Vector<Part*> open, const Limits& limits, const Sink& sink) {
    for (Part* part : open) {
        part->tree.emplace(circuit_, limits.worlds);
        part->given.clear();
        part->has_answered = false;
    }
    while (!open.empty() && !keys_.failed()) {
        for (const size_t number : RunOnce()) {
            owners_[numbers_[number][0]]->given.push_back(number);
        }
        for (Part* part : open) {
            if (!part->tree || part->tree->Record(std::exchange(part->given, {}))) {
                continue;
            }
            part->is_left = part->tree->overflowed();
            if (part->is_left && limits.all_or_none) {
                waiting_.clear();
                return;
            }
            for (size_t i = 0; !part->is_left && i < part->tree->results().size(); ++i) {
                const auto [number, lineage] = part->tree->results()[i];
                Emit(number, circuit_.Rekey(lineage, MixKey(KeyOf(number), 0)), sink);
            }
            part->tree.reset();
        }
        std::erase_if(open, [](const Part* part) { return !part->tree; });
    }
}

void WorldByWorld::Sample(uint64_t seed, int64_t worlds, const Sink& sink) {
    stage_ = Stage::kSampling;
    sampled_.emplace(circuit_, seed);
    Vector<Vector<uint64_t>> seen_in;  // by number, a bit for each world
    for (int64_t world = 0; world < worlds; ++world) {
        sampled_->Select(world);
        for (const size_t number : RunOnce()) {
            seen_in.resize(numbers_.size());
            seen_in[number].resize((worlds + 63) / 64);
            seen_in[number][world / 64] |= uint64_t{1} << world % 64;
        }
    }
    for (size_t number = 0; number < seen_in.size(); ++number) {
        if (!seen_in[number].empty()) {
            Emit(number, circuit_.AddRecorded(std::exchange(seen_in[number], {}), KeyOf(number)), sink);
        }
    }
}

}  // namespace acer
