#include "pg/runtime/freshness.h"

#include <array>
#include <set>

#include "pg/runtime/guard.h"

extern "C" {
#include "catalog/pg_policy_d.h"
#include "catalog/pg_trigger_d.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace acer::pg {
namespace {

CatalogMoment now;
// A ring of the latest changes' keys, so that a new Freshness can see what changed since its `start`.
std::array<uint64, 1024> recent;

// Each key with the flag to set when it changes. Never destroyed, since other statics may outlive it.
auto& listeners = *new std::set<std::pair<uint64, bool*>>;

uint64 KeyOfRelation(Oid relation) {
    return relation;
}

// A message about a type has only the hash of its OID.
uint64 KeyOfType(uint32 hash) {
    return uint64{1} << 32 | hash;
}

void NoteChange(uint64 key) {
    recent[now.specific++ % recent.size()] = key;
    for (auto next = listeners.lower_bound({key, nullptr}); next != listeners.end() && next->first == key;
         ++next) {
        *next->second = true;
    }
}

// Rewriting a catalog gives its rows new versions: see VersionOfRow(). pg_trigger and pg_policy have no
// syscache to report that, so their relcache invalidations must.
void OnRelation(Datum, Oid relation) {
    if (!OidIsValid(relation) || relation == TriggerRelationId || relation == PolicyRelationId) {
        ++now.global;
    } else {
        NoteChange(KeyOfRelation(relation));
    }
}

// A hash of 0 stands for all of the cache's rows.
void OnCachedRow(Datum, int cache, uint32 hash) {
    if (hash == 0 || (cache != TYPEOID && cache != RELOID && cache != RULERELNAME)) {
        ++now.global;
    } else if (cache == TYPEOID) {
        NoteChange(KeyOfType(hash));
    }
}

}  // namespace

void ListenForCatalogChanges() {
    CacheRegisterRelcacheCallback(OnRelation, 0);
    for (const int cache :
         {TYPEOID, RELOID, RULERELNAME, PROCOID, OPEROID, AMOPOPID, CASTSOURCETARGET, ENUMOID, COLLOID,
          TSCONFIGMAP, TSDICTOID, NAMESPACEOID, AUTHOID, AUTHMEMROLEMEM}) {
        CacheRegisterSyscacheCallback(cache, OnCachedRow, 0);
    }
}

CatalogMoment CatalogMoment::Now() {
    return now;
}

Freshness::Freshness(CatalogMoment start, std::span<const Oid> relations, std::span<const Oid> types)
    : sweeping_(start.global) {
    ACER_ASSERT(start.global <= now.global && start.specific <= now.specific);
    for (const Oid relation : relations) {
        keys_.push_back(KeyOfRelation(relation));
    }
    for (const Oid type : types) {
        keys_.push_back(
            KeyOfType(Call([&] { return GetSysCacheHashValue1(TYPEOID, ObjectIdGetDatum(type)); })));
    }
    std::ranges::sort(keys_);
    is_stale_ = now.specific - start.specific > recent.size();
    for (uint64 change = start.specific; change < now.specific && !is_stale_; ++change) {
        is_stale_ = std::ranges::binary_search(keys_, recent[change % recent.size()]);
    }
    // Register all the keys or none, since the destructor does not run if the constructor throws.
    std::set<std::pair<uint64, bool*>> own;
    for (const uint64 key : keys_) {
        own.emplace(key, &is_stale_);
    }
    listeners.merge(own);
}

Freshness::~Freshness() {
    for (const uint64 key : keys_) {
        listeners.erase({key, &is_stale_});
    }
}

bool Freshness::holds() const {
    return !is_stale_ && sweeping_ == now.global;
}

}  // namespace acer::pg
