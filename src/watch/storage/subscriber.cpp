#include "watch/storage/subscriber.h"

#include "rules/storage/own_table.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
}

namespace acer {
namespace {

// A subscription that writes the table, or any table if given InvalidOid. InvalidOid if there is none.
Oid SubscriptionOf(Oid table) {
    Relation catalog = table_open(SubscriptionRelRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_subscription_rel_srrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(table));
    SysScanDesc scan = systable_beginscan(catalog, SubscriptionRelSrrelidSrsubidIndexId, OidIsValid(table),
                                          nullptr, OidIsValid(table) ? 1 : 0, &key);
    HeapTuple tuple = systable_getnext(scan);
    const Oid subscription =
        tuple != nullptr ? reinterpret_cast<Form_pg_subscription_rel>(GETSTRUCT(tuple))->srsubid : InvalidOid;
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return subscription;
}

}  // namespace

const char* SubscriptionFilling(Oid table) {
    if (!OidIsValid(SubscriptionOf(InvalidOid))) {
        return nullptr;
    }
    const bool is_partitioned = get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
    const List* tables =
        list_concat(is_partitioned ? find_all_inheritors(table, NoLock, nullptr) : list_make1_oid(table),
                    get_rel_relispartition(table) ? AncestorsOf(table) : NIL);
    for (int i = 0; i < list_length(tables); ++i) {
        if (const Oid subscription = SubscriptionOf(list_nth_oid(tables, i)); OidIsValid(subscription)) {
            return get_subscription_name(subscription, true);
        }
    }
    return nullptr;
}

// The trigger that discards rows replicated to acer's own tables. It ignores session_replication_role, which
// a restore may set too. Replication by another extension is recognised by its origin.
ACER_FUNCTION(acer_skip_replicated) {
    const auto* trigger = As<TriggerData>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be called as a trigger for each row"));
    }
    if (IsLogicalWorker() || replorigin_session_origin != InvalidRepOriginId) {
        return PointerGetDatum(nullptr);
    }
    return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
                                                                      : trigger->tg_trigtuple);
}

}  // namespace acer
