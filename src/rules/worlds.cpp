#include "rules/worlds.h"

#include <array>
#include <numeric>

#include "inference/sampling.h"
#include "inference/world_tree.h"
#include "pg/guard.h"
#include "rules/query_tree.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "utils/memutils.h"
}

namespace acer {
namespace {

using pg::As;

constexpr int kProbedWorlds = 3;

// OFFSET 0 keeps the planner from merging it with the query around it.
Query* Fenced(Query* query) {
    query->limitOffset =
        As(makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, FLOAT8PASSBYVAL));
    return query;
}

// SELECT rule.* FROM (SELECT true) AS turn, LATERAL (the rule, filtered by _present(world, turn, lineage))
//
// Each run changes `turn`, as far as the executor knows. So it does again all that depends on the world,
// and keeps the sorts, hash tables and selected rows that do not.
Query* InOneWorld(Query* bound, Sources& sources, Expr* world) {
    Query* turn = Fenced(MakeSelect());
    AddOutput(turn, makeBoolConst(true, false));
    Query* query = Wrap(Fenced(Wrap(bound)));
    linitial_node(RangeTblEntry, query->rtable)->lateral = true;
    const int turn_entry = AddToFrom(query, SubqueryEntry(turn));
    FilterEntries(query, [&](Query* inner, int entry, int level) -> Expr* {
        if (StandingOf(rt_fetch(entry, inner->rtable)) != Standing::kUncertain) {
            return nullptr;
        }
        return CallInternal(
            "_present", BOOLOID,
            list_make3(pg::Copy(world), makeVar(turn_entry, 1, BOOLOID, -1, InvalidOid, level),
                       sources.TakeLineage(inner, entry)));
    });
    return query;
}

}  // namespace

WorldByWorld::WorldByWorld(Query* bound, const char* subject, Sources& sources, RuleRunner& runner,
                           Circuit& circuit)
    : subject_(subject),
      runner_(runner),
      circuit_(circuit),
      heap_(host::CurrentHeap()),
      memory_(CurrentMemoryContext) {
    Query* query = pg::Call([&] { return InOneWorld(bound, sources, runner.Parameter(this)); });
    query_ = runner.Start(runner.Plan(query, subject), subject);
    pg::Call([&] {
        slot_ = MakeSingleTupleTableSlot(query_->tupDesc, &TTSOpsMinimalTuple);
        row_memory_ = AllocSetContextCreate(memory_, "acer world", ALLOCSET_DEFAULT_SIZES);
    });
}

bool WorldByWorld::Holds(Literal lineage) {
    const host::HeapScope scope(heap_);
    return NodeOf(lineage) == 0 ? lineage == kAlways : world_(lineage);
}

Vector<size_t> WorldByWorld::RunOnce() {
    Vector<size_t> found;
    runner_.RunAgain(query_, [&](const TupleTableSlot* row) {
        const host::HeapScope scope(heap_);
        MemoryContext caller = MemoryContextSwitchTo(row_memory_);
        found.push_back(NumberOf(row));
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

// The number of the row's image.
size_t WorldByWorld::NumberOf(const TupleTableSlot* row) {
    words_.clear();
    for (int i = 0; i < row->tts_tupleDescriptor->natts; ++i) {
        const std::string_view bytes = row->tts_isnull[i] ? "" : pg::Call([&] {
            return BytesOf(row->tts_values[i], *TupleDescAttr(row->tts_tupleDescriptor, i));
        });
        words_.push_back(row->tts_isnull[i] ? UINT64_MAX : bytes.size());
        const size_t first = words_.size();
        words_.resize(first + (bytes.size() + sizeof(uint64_t) - 1) / sizeof(uint64_t));
        bytes.copy(reinterpret_cast<char*>(words_.data() + first), bytes.size());
    }
    const size_t image = images_.Intern(words_);
    if (image == rows_.size()) {
        rows_.push_back(pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(memory_);
            MinimalTuple copy = ExecCopySlotMinimalTuple(const_cast<TupleTableSlot*>(row));
            MemoryContextSwitchTo(caller);
            return copy;
        }));
    }
    return image;
}

uint64_t WorldByWorld::KeyOf(size_t number) const {
    const WordTable::Words image = images_[numbers_[number][0]];
    return std::accumulate(image.begin(), image.end(), MixKey(KeyOfBytes(subject_), numbers_[number][1]),
                           MixKey);
}

void WorldByWorld::Emit(size_t number, Literal lineage, const Sink& sink) {
    host::PollInterrupts();
    pg::Call([&] { slot_getallattrs(ExecStoreMinimalTuple(rows_[numbers_[number][0]], slot_, false)); });
    sink(slot_, lineage);
}

int WorldByWorld::EstimateDraws() {
    SampledWorld sampled(circuit_, 0);
    Vector<Literal> asked;
    world_ = [&](Literal lineage) {
        asked.push_back(lineage);
        if (asked.size() == asked.capacity()) {
            std::ranges::sort(asked);
            asked.erase(std::unique(asked.begin(), asked.end()), asked.end());
            asked.reserve(2 * asked.size());
        }
        return sampled.Holds(lineage);
    };
    int fewest = INT_MAX;
    for (int world = 0; world < kProbedWorlds; ++world) {
        sampled.Select(world);
        asked.clear();
        RunOnce();
        fewest = std::min(fewest, DrawsBehind(circuit_, asked));
    }
    return fewest;
}

bool WorldByWorld::Enumerate(int64_t most, const Sink& sink) {
    WorldTree tree(circuit_, most);
    world_ = [&](Literal lineage) { return tree.Holds(lineage); };
    while (tree.Record(RunOnce())) {
    }
    if (tree.overflowed()) {
        return false;
    }
    for (const auto& [number, lineage] : tree.results()) {
        Emit(number, circuit_.Rekey(lineage, MixKey(KeyOf(number), 0)), sink);
    }
    return true;
}

void WorldByWorld::Sample(uint64_t seed, int64_t worlds, const Sink& sink) {
    SampledWorld sampled(circuit_, seed);
    world_ = [&](Literal lineage) { return sampled.Holds(lineage); };
    Vector<Vector<uint64_t>> seen_in;  // by number, a bit for each world
    for (int64_t world = 0; world < worlds; ++world) {
        sampled.Select(world);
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
