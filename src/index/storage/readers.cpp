#include "index/storage/readers.h"

#include "pg/runtime/guard.h"

extern "C" {
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/procarray.h"
}

namespace acer {
namespace {

// A reader locks the index before it reads the metapage, and keeps the lock until it is done.
bool IsLockedByOthers(Relation index) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, index->rd_lockInfo.lockRelId.dbId, RelationGetRelid(index));
    int holders = 0;
    GetLockConflicts(&tag, AccessExclusiveLock, &holders);
    return holders != 0;
}

// A standby's queries hold no lock on the primary. Their hot_standby_feedback comes through a WAL sender, and
// a replication slot keeps it after the sender has gone.
bool MayHaveStandbys() {
    for (int i = 0; i < max_wal_senders; ++i) {
        WalSnd& sender = WalSndCtl->walsnds[i];
        SpinLockAcquire(&sender.mutex);
        const bool active = sender.pid != 0;
        SpinLockRelease(&sender.mutex);
        if (active) {
            return true;
        }
    }
    TransactionId slots_xmin = InvalidTransactionId;
    ProcArrayGetReplicationSlotXmin(&slots_xmin, nullptr);
    return TransactionIdIsValid(slots_xmin);
}

}  // namespace

bool MayHaveReaders(Relation index) {
    return pg::Call(
        [&] { return IsLockedByOthers(index) || (RelationNeedsWAL(index) && MayHaveStandbys()); });
}

}  // namespace acer
