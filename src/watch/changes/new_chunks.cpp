#include "watch/changes/new_chunks.h"

#include <optional>
#include <utility>

#include "pg/trees/nodes.h"
#include "rules/storage/own_table.h"
#include "rules/storage/relations.h"
#include "watch/changes/triggers.h"
#include "watch/storage/known_chunks.h"

extern "C" {
#include "catalog/objectaccess.h"
#include "catalog/pg_trigger.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

object_access_hook_type previous_access_hook = nullptr;

// Whether a chunk that was not older has gone since the last refresh. The new one then holds late rows, and
// must not be taken for an older chunk that was spared.
bool FollowsLoss(Oid type, const KnownChunk& chunk) {
    for (const KnownChunk* known : Each<KnownChunk>(known_chunks::Of(type))) {
        if (known->source == chunk.source && known->times.upper > chunk.times.lower &&
            !list_member_oid(AncestorsOf(known->chunk), known->source)) {
            return true;
        }
    }
    return false;
}

// A restore enables each trigger as it was.
void Adopt(const TriggerCopy& copy) {
    const bool is_restored = IsRestoringHypertables();
    if (!is_restored) {
        copy.EnableAlways();
    }
    if (copy.is_for_inserts) {
        const KnownChunk chunk = KnownChunk::Of(copy.source, TimeColumnOf(copy.source), copy.table);
        if (is_restored || !FollowsLoss(copy.type, chunk)) {
            known_chunks::Add(copy.type, chunk);
        }
    }
}

void NoteAccess(ObjectAccessType access, Oid catalog, Oid object, int part, void* argument) {
    if (previous_access_hook != nullptr) {
        previous_access_hook(access, catalog, object, part, argument);
    }
    if (access != OAT_POST_CREATE || catalog != TriggerRelationId || IsBinaryUpgrade) {
        return;
    }
    if (const std::optional<TriggerCopy> copy = TriggerCopy::Of(object);
        copy && IsChunkOf(copy->table, copy->source) && store::IsUpdated()) {
        Adopt(*copy);
    }
}

}  // namespace

void ListenForNewChunks() {
    previous_access_hook = std::exchange(object_access_hook, NoteAccess);
}

}  // namespace acer
