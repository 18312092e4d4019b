#include "watch/changes/change_log.h"

#include <map>
#include <set>

#include "pg/runtime/arguments.h"
#include "pg/runtime/freshness.h"
#include "rules/storage/own_table.h"
#include "watch/storage/change_table.h"
#include "watch/storage/mailbox.h"
#include "watch/storage/store.h"

extern "C" {
#include "access/xact.h"
#include "replication/logicalworker.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

constexpr int kFirstColumnArgument = 2;

// What this transaction has changed in one source. Changes that a savepoint rolled back stay listed, which
// only makes the next refresh do more. One without rows is left from an earlier transaction.
struct Pending {
    Oid type;
    Oid source;
    std::vector<ValueSet> columns;
    int64 rows = 0;
    std::string bytes = {};  // the columns as they were logged, a bytea; empty until then
};
using PendingByType = std::multimap<Oid, Pending>;

// Changes that a refresh has seen in a subtransaction are still needed, should that be rolled back.
struct Consumed {
    SubTransactionId within;
    PendingByType::node_type changes;
};

PendingByType pending;
bool has_noted = false;          // in this transaction
std::vector<Consumed> consumed;  // the innermost subtransaction's last
// Incremented whenever entries may leave `pending`, which invalidates each CachedPending.
uint64 generation = 1;
OwnWrites::Writer own_writer;

int TriggerDepth() {
    return DatumGetInt32(DirectFunctionCall1(pg_trigger_depth, 0));
}

bool IsOwnWrite(Oid type) {
    return type == own_writer.type && TriggerDepth() == own_writer.trigger_depth;
}

// What the worker is told after the commit, besides the types whose changes were logged.
std::set<Oid> types_to_post;
bool has_committed_prepared = false;

ProcessUtility_hook_type previous_utility_hook = nullptr;

// Anybody may call acer._note with any relation, so check that the type is watched. The answer is cached,
// because reading the label would be a fifth of what a small commit pays.
bool IsWorthLogging(Oid type) {
    static std::set<Oid> watched;
    static pg::CatalogMoment as_of;
    if (const pg::CatalogMoment now = pg::CatalogMoment::Now(); now != as_of) {
        watched.clear();
        as_of = now;
    }
    if (watched.contains(type)) {
        return true;
    }
    // Until the extension is updated, its watches cannot be told from calls that name no watch.
    const bool is_worth = pg::Call(
        [&] { return OidIsValid(store::Schema(true)) && (!store::IsUpdated() || store::IsWatched(type)); });
    if (is_worth) {
        watched.insert(type);
    }
    return is_worth;
}

void WriteRow(Pending& changes) {
    std::string& bytes = changes.bytes;
    bytes.assign(VARHDRSZ, '\0');
    for (ValueSet& column : changes.columns) {
        column.AppendTo(bytes);
    }
    SET_VARSIZE(bytes.data(), bytes.size());
    pg::Call([&] {
        change_table::Append({changes.type, changes.source, changes.rows, PointerGetDatum(bytes.data())});
    });
}

// Allocates in TopTransactionContext, because a procedure commits in a context that lasts for its whole call.
void WritePending() {
    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
    for (auto& [type, changes] : pending) {
        if (changes.rows > 0 && IsWorthLogging(type)) {
            WriteRow(changes);
        }
    }
    MemoryContextSwitchTo(caller);
}

// A few small entries are emptied and kept, since the next transaction is likely to need the same.
void ResetPending() {
    constexpr size_t kMostKept = 16;
    constexpr int64 kMostRowsOfKept = 100;
    const auto is_large = [](const auto& entry) {
        return entry.second.rows > kMostRowsOfKept || entry.second.bytes.size() > BLCKSZ;
    };
    if (pending.size() > kMostKept || std::ranges::any_of(pending, is_large)) {
        pending.clear();
        ++generation;
    }
    for (auto& [type, changes] : pending) {
        changes.rows = 0;
        changes.bytes.clear();
        std::ranges::for_each(changes.columns, &ValueSet::Clear);
    }
    consumed.clear();
}

void TellWorker() {
    for (const auto& [type, changes] : pending) {
        if (!changes.bytes.empty()) {
            mailbox::Post(type);
        }
    }
    for (const Oid type : types_to_post) {
        mailbox::Post(type);
    }
    // An apply worker commits a prepared transaction without a utility command, so NoteCommitPrepared()
    // misses it. It does so within a transaction of its own that writes nothing.
    if (has_committed_prepared || (IsLogicalWorker() && !TransactionIdIsValid(GetTopTransactionIdIfAny()))) {
        mailbox::PostSurvey();
    }
}

void AtTransactionEnd(XactEvent event, void*) {
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        if (has_noted) {
            pg::Enter(WritePending);
        }
        return;
    }
    if (event == XACT_EVENT_COMMIT) {
        TellWorker();
    }
    types_to_post.clear();
    has_committed_prepared = false;
    if (std::exchange(has_noted, false)) {
        ResetPending();
    }
}

// It allocates nothing, so it cannot fail.
void AtSubtransactionEnd(SubXactEvent event, SubTransactionId ended, SubTransactionId parent, void*) {
    if (event != SUBXACT_EVENT_COMMIT_SUB && event != SUBXACT_EVENT_ABORT_SUB) {
        return;
    }
    const auto first = std::ranges::lower_bound(consumed, ended, {}, &Consumed::within);
    for (Consumed& entry : std::span(first, consumed.end())) {
        entry.within = parent;
        if (event == SUBXACT_EVENT_ABORT_SUB) {
            pending.insert(std::move(entry.changes));
        }
    }
    if (event == SUBXACT_EVENT_ABORT_SUB || parent == TopSubTransactionId) {
        consumed.erase(first, consumed.end());
    }
}

// Notices COMMIT PREPARED. Only the log knows which types that transaction changed, so a survey must follow.
void NoteCommitPrepared(PlannedStmt* plan, const char* text, bool is_read_only, ProcessUtilityContext context,
                        ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* receiver,
                        QueryCompletion* completion) {
    const Node* command = plan->utilityStmt;
    const bool commits_prepared =
        IsA(command, TransactionStmt) && As<TransactionStmt>(command)->kind == TRANS_STMT_COMMIT_PREPARED;
    (previous_utility_hook != nullptr ? previous_utility_hook : standard_ProcessUtility)(
        plan, text, is_read_only, context, parameters, environment, receiver, completion);
    has_committed_prepared |= commits_prepared;
}

void CountRow(Pending& changes) {
    has_noted = true;
    if (XactReadOnly) {
        pg::Call([] { PreventCommandIfReadOnly("acer._note()"); });
    }
    ++changes.rows;
}

Pending& FindPending(Pending wanted) {
    const auto [first, last] = pending.equal_range(wanted.type);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
        return entry.second.source == wanted.source &&
               std::ranges::equal(entry.second.columns, wanted.columns, {}, &ValueSet::type, &ValueSet::type);
    });
    const Oid type = wanted.type;
    return (found != last ? found : pending.emplace(type, std::move(wanted)))->second;
}

Pending& FindPending(FunctionCallInfo fcinfo) {
    Pending wanted{DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type")),
                   DatumGetObjectId(RequiredArgument(fcinfo, 1, "source")),
                   {}};
    for (int argument = kFirstColumnArgument; argument < PG_NARGS(); ++argument) {
        wanted.columns.emplace_back(
            pg::Call([&] { return getBaseType(get_fn_expr_argtype(fcinfo->flinfo, argument)); }));
    }
    return FindPending(std::move(wanted));
}

// Kept in the fn_extra of a call of acer._note, and valid while `generation` is unchanged.
struct CachedPending {
    uint64 generation;
    Pending* changes;
};

void Note(FunctionCallInfo fcinfo) {
    FmgrInfo* call = fcinfo->flinfo;
    if (call->fn_extra == nullptr) {
        call->fn_extra =
            pg::Call([&] { return MemoryContextAllocZero(call->fn_mcxt, sizeof(CachedPending)); });
    }
    auto& cached = *static_cast<CachedPending*>(call->fn_extra);
    if (cached.generation != generation) {
        cached = {generation, &FindPending(fcinfo)};
    }
    ACER_ASSERT(std::ssize(cached.changes->columns) == PG_NARGS() - kFirstColumnArgument);
    CountRow(*cached.changes);
    const NullableDatum* value = fcinfo->args + kFirstColumnArgument;
    for (ValueSet& column : cached.changes->columns) {
        column.Add(*value++);
    }
}

void VisitEntry(const change_table::Entry& entry, const ChangeVisitor& visit) {
    const bytea* stored = pg::Call([&] { return DatumGetByteaPP(entry.changes); });
    std::vector<ValueSet> columns = ValueSet::TakeAll({VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored)});
    visit(entry.source, columns);
}

}  // namespace

void InstallChangeLog() {
    RegisterXactCallback(AtTransactionEnd, nullptr);
    RegisterSubXactCallback(AtSubtransactionEnd, nullptr);
    if (process_shared_preload_libraries_in_progress) {
        previous_utility_hook = std::exchange(ProcessUtility_hook, NoteCommitPrepared);
    }
}

// Returns false, so that the trigger whose WHEN calls it is not queued.
ACER_FUNCTION(acer_note) {
    const bool is_own_write = PG_GETARG_OID(0) == PG_GETARG_OID(1) && IsOwnWrite(PG_GETARG_OID(0));
    if (!is_own_write) {
        pg::Enter([&] { Note(fcinfo); });
    }
    PG_RETURN_BOOL(false);
}

ACER_FUNCTION(acer_is_users_write) {
    PG_RETURN_BOOL(!IsOwnWrite(PG_GETARG_OID(0)));
}

void NoteWriteToType(Oid type) {
    CountRow(FindPending({type, type, {}}));
}

void RequestRefresh(Oid type) {
    types_to_post.insert(type);
}

void ConsumeChanges(Oid type, const ChangeVisitor& visit) {
    ++generation;
    const SubTransactionId current = GetCurrentSubTransactionId();
    for (auto entry = pending.find(type); entry != pending.end(); entry = pending.find(type)) {
        const bool has_rows = entry->second.rows > 0;
        if (visit && has_rows) {
            visit(entry->second.source, entry->second.columns);
        }
        if (current == TopSubTransactionId || !has_rows) {
            pending.erase(entry);
        } else {
            // Grow the vector before extracting, so that running out of memory does not lose the changes.
            ACER_ASSERT(consumed.empty() || consumed.back().within <= current);
            consumed.push_back({current, {}});
            consumed.back().changes = pending.extract(entry);
        }
    }

    const change_table::Visitor visit_entry = [&](const change_table::Entry& entry) {
        if (visit) {
            pg::Enter([&] { VisitEntry(entry, visit); });
        }
    };
    pg::Call([&] { change_table::Take(type, GetActiveSnapshot(), visit_entry); });
}

OwnWrites::OwnWrites(Oid type) : outer_(std::exchange(own_writer, {type, pg::Call(TriggerDepth)})) {}

OwnWrites::~OwnWrites() {
    own_writer = outer_;
}

}  // namespace acer
