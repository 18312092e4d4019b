// A statement's first call is planned for its own values, and leaves only a hash behind, so that a text that
// is never repeated costs no copies and evicts nothing. The second call makes an entry.
//
// The server would analyse a cached statement again after an invalidation, but it cannot lower one. So it
// is given an empty SELECT as the raw statement, and an entry that it has invalidated is dropped.
#include "query/frontend/plan_cache.h"

#include <array>
#include <list>
#include <string>
#include <vector>

#include "pg/internals/session_settings.h"
#include "pg/runtime/freshness.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"

extern "C" {
#include "access/xact.h"
#include "tcop/tcopprot.h"
#include "utils/datum.h"
#include "utils/inval.h"
#include "utils/plancache.h"
}

namespace acer {
namespace {

// docs/functions.md states these.
constexpr size_t kMostEntries = 128;
constexpr size_t kMostBytes = size_t{32} << 20;
constexpr size_t kMostBytesOfEntry = size_t{4} << 20;

using Inspect = std::function<void(const Query*)>;

struct Entry {
    std::string
        key;  // all that lowering and planning depend on, but for the catalogs and the arguments' values
    size_t hash = 0;                     // of the key
    std::vector<int> by_value;           // the numbers of the parameters that are constants in the query
    std::string values;                  // of those
    pg::CatalogMoment checked;           // when the text was last known to mean this query
    CachedPlanSource* source = nullptr;  // null if the statement must be planned at each call
    size_t bytes = 0;
    bool is_busy =
        false;  // being lowered or planned, which can run any function, and so reach the cache again
    bool was_planned = false;
    bool was_emptied = false;  // the server has analysed the empty SELECT
};
using Entries = std::list<Entry>;

// The most recently used comes first.
Entries entries;

// The hashes of the latest calls that found no entry.
std::array<size_t, kMostEntries> sightings;
size_t sighting_count = 0;

class BusyScope {
public:
    explicit BusyScope(Entry& entry) : entry_(entry) { entry_.is_busy = true; }
    BusyScope(const BusyScope&) = delete;
    BusyScope& operator=(const BusyScope&) = delete;
    ~BusyScope() { entry_.is_busy = false; }

private:
    Entry& entry_;
};

template <typename Value>
void AppendBytes(std::string& bytes, Value value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::string ValuesOf(const Parameters& parameters, const std::vector<int>& numbers) {
    std::string bytes;
    for (const int number : numbers) {
        const Const* value = pg::Call([&] { return parameters.Get(number, -1); });
        AppendBytes(bytes, value->constisnull);
        if (value->constisnull) {
            continue;
        }
        if (value->constbyval) {
            AppendBytes(bytes, value->constvalue);
        } else {
            bytes.append(DatumGetPointer(value->constvalue),
                         pg::Call([&] { return datumGetSize(value->constvalue, false, value->constlen); }));
        }
    }
    return bytes;
}

// Any setting may bear on a plan, if only through another extension's hooks.
std::string KeyOf(const StatementCall& call) {
    std::string key(call.text);
    key.reserve(key.size() + 1024);
    key.push_back('\0');
    AppendBytes(key, call.source.has_value());
    AppendBytes(key, call.source.value_or(InvalidOid));
    AppendBytes(key, call.parameters.count());
    for (int number = 1; number <= call.parameters.count(); ++number) {
        AppendBytes(key, call.parameters.type(number));
    }
    Oid user = InvalidOid;
    int restrictions = 0;
    GetUserIdAndSecContext(&user, &restrictions);
    AppendBytes(key, user);
    AppendBytes(key, restrictions);
    pg::AppendSessionSettings(key);
    return key;
}

// Calls that are running keep their plans.
void DropSource(Entry& entry) {
    if (entry.source != nullptr) {
        pg::Call([&] { DropCachedPlan(std::exchange(entry.source, nullptr)); });
    }
}

Entries::iterator Evict(Entries::iterator entry) {
    DropSource(*entry);
    return entries.erase(entry);
}

void KeepWithinLimits() {
    size_t count = 0;
    size_t bytes = 0;
    for (auto entry = entries.begin(); entry != entries.end();) {
        if (!entry->is_busy && (count >= kMostEntries || bytes + entry->bytes > kMostBytes)) {
            entry = Evict(entry);
        } else {
            ++count;
            bytes += (entry++)->bytes;
        }
    }
}

size_t BytesOf(const Entry& entry) {
    size_t bytes = sizeof(Entry) + entry.key.capacity() + entry.values.capacity();
    if (const CachedPlanSource* source = entry.source) {
        bytes += MemoryContextMemAllocated(source->context, true);
        bytes += source->gplan != nullptr ? MemoryContextMemAllocated(source->gplan->context, true) : 0;
    }
    return bytes;
}

Statement AnalyseCall(const StatementCall& call, const Parameters& parameters, ReuseNotes* notes = nullptr) {
    return call.source ? AnalyseClause(*call.source, call.text, parameters, notes)
                       : AnalyseStatement(call.text, parameters, notes);
}

// Throws a cancel and its like.
bool Succeeds(const std::function<void()>& step) {
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kCommit, step);
    if (failure != nullptr && !pg::MayBeCausedByData(failure)) {
        std::rethrow_exception(failure);
    }
    return failure == nullptr;
}

// The rewritten query, with a Param for each parameter but those `by_value`. NIL if that is an error, which
// it can be where constants would do: GROUP BY x + $1 covers x + $2 only if their values are known.
List* TryWithParams(const StatementCall& call, const std::vector<int>& by_value) {
    List* queries = NIL;
    const bool succeeds = Succeeds([&] {
        Query* query = AnalyseCall(call, call.parameters.WithConstantsOnly(by_value)).query;
        queries = pg::Call([&] { return pg_rewrite_query(query); });
    });
    return succeeds ? queries : NIL;
}

void SaveQueries(Entry& entry, const char* text, List* queries) {
    pg::Call([&] {
        RawStmt* empty = makeNode(RawStmt);
        empty->stmt = As(makeNode(SelectStmt));
        CachedPlanSource* source = CreateCachedPlan(empty, text, CMDTAG_SELECT);
        const ParserSetupHook note_emptying = [](ParseState*, void* flag) {
            *static_cast<bool*>(flag) = true;
        };
        CompleteCachedPlan(source, queries, nullptr, nullptr, 0, note_emptying, &entry.was_emptied, 0, false);
        SaveCachedPlan(source);
        entry.source = source;
    });
}

Entries::iterator MakeEntry(const StatementCall& call, std::string key, size_t hash) {
    const pg::CatalogMoment start = pg::CatalogMoment::Now();
    ReuseNotes notes;
    Query* query = AnalyseCall(call, call.parameters, &notes).query;
    std::vector<int> all;
    std::vector<int> by_value;
    for (int number = 1; number <= call.parameters.count(); ++number) {
        const Oid type = call.parameters.type(number);
        pg::Call([&] {
            const Const* value = call.parameters.Get(number, -1);
            if (type == UNKNOWNOID && !value->constisnull) {
                notes.NoteLiteral(DatumGetCString(value->constvalue));
            }
        });
        // The value of a pseudo-type, such as unknown or record, decides what its type is.
        if (pg::Call([&] {
                return list_member_int(notes.by_value, number) || get_typtype(type) == TYPTYPE_PSEUDO;
            })) {
            by_value.push_back(number);
        }
        all.push_back(number);
    }

    List* queries = notes.reads_clock || by_value == all ? NIL : TryWithParams(call, by_value);
    if (queries != NIL) {
        // pg_stat_statements would count a query with Params apart from the first call's.
        As<Query>(linitial(queries))->queryId = query->queryId;
    } else if (!notes.reads_clock) {
        by_value = all;
        queries = pg::Call([&] { return pg_rewrite_query(query); });
    }
    std::string values = ValuesOf(call.parameters, by_value);
    entries.push_front({std::move(key), hash, std::move(by_value), std::move(values), start});
    if (queries != NIL) {
        SaveQueries(entries.front(), call.text, queries);
    }
    entries.front().bytes = BytesOf(entries.front());
    return entries.begin();
}

// The server watches only what a query reads. But a new table or type can shadow one of those, and a row type
// can gain a field. So after a change to any other, the text is lowered again, and must give the same query.
bool IsCurrent(Entry& entry, const StatementCall& call) {
    const pg::CatalogMoment now = pg::CatalogMoment::Now();
    if (entry.source == nullptr) {
        return now == entry.checked;
    }
    const auto is_valid = [&] { return entry.source->is_valid && !entry.was_emptied; };
    if (now.global != entry.checked.global || !is_valid()) {
        return false;
    }
    if (now != entry.checked) {
        const BusyScope busy(entry);
        const List* queries = TryWithParams(call, entry.by_value);
        if (!is_valid() || !pg::Call([&] { return equal(queries, entry.source->query_list); })) {
            return false;
        }
        entry.checked = now;
    }
    return true;
}

bool HasForeignTable(const List* relations, bool or_beneath) {
    for (int i = 0; i < list_length(relations); ++i) {
        if (IsForeign(list_nth_oid(relations, i), or_beneath)) {
            return true;
        }
    }
    return false;
}

// The plan is held by CurrentMemoryContext. No resource owner is sure to last as long as a cursor's calls.
PlannedStmt* HoldPlan(CachedPlanSource* source, ParamListInfo values) {
    MemoryContextCallback* release = palloc0_object(MemoryContextCallback);
    CachedPlan* plan = GetCachedPlan(source, values, nullptr, nullptr);
    release->func = [](void* held) { ReleaseCachedPlan(static_cast<CachedPlan*>(held), nullptr); };
    release->arg = plan;
    MemoryContextRegisterResetCallback(CurrentMemoryContext, release);
    PlannedStmt* statement = linitial_node(PlannedStmt, plan->stmt_list);
    CheckLocksNoRows(statement);
    return statement;
}

// Planning asks foreign servers what no invalidation reports. A first plan may have pruned them, but the one
// for all values would ask each.
bool MayAskForeignServers(const Entry& entry, const PlannedStmt* plan) {
    return HasForeignTable(plan->relationOids, !entry.was_planned) ||
           (!entry.was_planned && HasForeignTable(entry.source->relationOids, true));
}

CallPlan PlanOnce(const StatementCall& call, const Inspect& inspect) {
    const Statement statement = AnalyseCall(call, call.parameters);
    pg::Call([&] { inspect(statement.query); });
    return {PlanStatement(statement)};
}

CallPlan PlanByEntry(Entry& entry, const StatementCall& call, const Inspect& inspect) {
    const BusyScope busy(entry);
    CachedPlanSource* source = entry.source;
    if (source != nullptr) {
        // This takes the locks, and with them any news of the tables.
        pg::Call([&] { CachedPlanGetTargetList(source, nullptr); });
    }
    if (source == nullptr || entry.was_emptied) {
        return PlanOnce(call, inspect);
    }
    pg::Call([&] { inspect(linitial_node(Query, source->query_list)); });

    const int generation = source->generation;
    const bool has_params = std::ssize(entry.by_value) < call.parameters.count();
    CallPlan planned;
    const auto plan = [&] {
        planned.values = has_params ? pg::Call([&] { return call.parameters.AsList(); }) : nullptr;
        planned.plan = pg::Call([&] { return HoldPlan(source, planned.values); });
    };
    // Until there has been a plan for all values, one may be tried, and fail where this call's would not. It
    // evaluates the constants in a branch of CASE that the values rule out.
    if (!has_params || source->generic_cost >= 0) {
        plan();
    } else if (!Succeeds(plan)) {
        planned = PlanOnce(call, inspect);
        DropSource(entry);
        return planned;
    }

    if (source->generation != generation) {
        if (pg::Call([&] { return MayAskForeignServers(entry, planned.plan); }) ||
            BytesOf(entry) > kMostBytesOfEntry) {
            DropSource(entry);
        }
        entry.was_planned = true;
        entry.bytes = BytesOf(entry);
    }
    // The catalogs may have changed while it waited for a lock.
    const bool is_current = !entry.was_emptied && pg::CatalogMoment::Now() == entry.checked;
    return is_current ? planned : PlanOnce(call, inspect);
}

}  // namespace

CallPlan PlanCall(const StatementCall& call, const Inspect& inspect) {
    // No subtransaction can start there.
    if (IsInParallelMode()) {
        return PlanOnce(call, inspect);
    }
    pg::Call(AcceptInvalidationMessages);
    std::string key = KeyOf(call);
    const size_t hash = std::hash<std::string>()(key);

    // An entry for other values tells which of them matter. If those never repeat, no more entries are made.
    std::vector<int> by_value;
    std::string values;
    auto entry = std::ranges::find_if(entries, [&](const Entry& candidate) {
        if (candidate.hash != hash || candidate.key != key) {
            return false;
        }
        if (candidate.by_value != by_value) {
            by_value = candidate.by_value;
            values = ValuesOf(call.parameters, by_value);
        }
        return candidate.values == values;
    });
    if (entry != entries.end() && entry->is_busy) {
        return PlanOnce(call, inspect);
    }
    if (entry != entries.end() && !IsCurrent(*entry, call)) {
        Evict(entry);
        entry = entries.end();
    }

    if (entry == entries.end()) {
        const size_t sighting = hash ^ (std::hash<std::string>()(values) * 3);
        auto* const earlier = std::ranges::find(sightings, sighting);
        if (earlier == sightings.end()) {
            const CallPlan planned = PlanOnce(call, inspect);
            sightings[sighting_count++ % sightings.size()] = sighting;
            return planned;
        }
        *earlier = 0;
        // Also here, since planning may fail.
        KeepWithinLimits();
        entry = MakeEntry(call, std::move(key), hash);
    }
    entries.splice(entries.begin(), entries, entry);
    const CallPlan planned = PlanByEntry(*entry, call, inspect);
    KeepWithinLimits();
    return planned;
}

}  // namespace acer
