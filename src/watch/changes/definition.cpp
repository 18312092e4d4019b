#include "watch/changes/definition.h"

#include "pg/runtime/freshness.h"
#include "pg/runtime/guard.h"
#include "watch/changes/catalog_dependencies.h"
#include "watch/locality/object_versions.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "utils/inval.h"
}

namespace acer {
namespace {

// VersionOfUsersTypes(), as it was when last asked for.
struct {
    uint64_t version = 0;
    std::optional<pg::CatalogMoment> moment;
} users_types;

uint64_t CurrentUsersTypes() {
    if (const pg::CatalogMoment now = pg::CatalogMoment::Now(); users_types.moment != now) {
        users_types = {pg::Call(VersionOfUsersTypes), now};
    }
    return users_types.version;
}

// The state of the catalogs at some time before a definition was read.
struct Start {
    pg::CatalogMoment moment;
    uint64_t users_types;
};

CatalogDependencies CatalogDependenciesOf(const Definition& definition) {
    CatalogDependencies used;
    const std::vector<Oid> described = definition.rules.relations();
    pg::Call([&] {
        for (const std::vector<Oid>* relations : {&described, &definition.locality.locked}) {
            for (const Oid relation : *relations) {
                used.AddRelation(relation);
            }
        }
        for (const Rule& rule : definition.rules.rules()) {
            used.AddQuery(rule.statement);
        }
    });
    for (const std::vector<Oid>* tables :
         {&definition.inputs.tables(), &definition.inputs.compressed_tables()}) {
        used.relations.insert(tables->begin(), tables->end());
    }
    return used;
}

struct CacheEntry {
    CacheEntry(std::shared_ptr<const Definition> read, std::string watch_settings,
               const CatalogDependencies& used, Start before)
        : definition(std::move(read)),
          settings(std::move(watch_settings)),
          start(before),
          runs_users_code(used.runs_users_code),
          may_name_anything(used.may_name_anything),
          freshness(start.moment, std::vector(used.relations.begin(), used.relations.end()),
                    std::vector(used.types.begin(), used.types.end())) {}

    bool Holds() const {
        return (!runs_users_code || CurrentUsersTypes() == start.users_types) &&
               (!may_name_anything || pg::CatalogMoment::Now() == start.moment) && freshness.holds();
    }

    const std::shared_ptr<const Definition> definition;
    const std::string settings;
    const Start start;
    const bool runs_users_code;
    const bool may_name_anything;
    const pg::Freshness freshness;
};

std::map<Oid, CacheEntry> cache;

// The entries of types that were dropped or unwatched are never looked up again. Sweeping only when the cache
// has doubled keeps the work linear, and the memory within twice what the watches need.
void ForgetOutdated() {
    static size_t left_last_time = 0;
    if (cache.size() >= 2 * left_last_time) {
        std::erase_if(cache, [](const auto& entry) { return !entry.second.Holds(); });
        left_last_time = cache.size();
    }
}

RuleSet RulesWith(Oid type) {
    RuleSet rules = RuleSet::Load({type});
    CheckEventType(rules, type);
    rules.KeepStatements(type);
    return rules;
}

// No plan is kept if the queries hold the clock's time, or if the planner can prune a table's children.
uint64_t NewPlanOwner(const Locality& locality, const Inputs& inputs) {
    static uint64_t last_owner = 0;
    const auto has_children = [](Oid table) { return pg::Call([&] { return has_subclass(table); }); };
    return locality.waits.empty() && std::ranges::none_of(inputs.tables(), has_children) ? ++last_owner : 0;
}

bool IsOutdated(const CacheEntry& cached) {
    pg::Call(AcceptInvalidationMessages);
    return !cached.Holds();
}

// Takes the locks that reading the definition anew would, in the same order. False if it is out of date.
bool LockIfCurrent(const CacheEntry& cached) {
    const Definition& definition = *cached.definition;
    if (IsOutdated(cached)) {
        return false;
    }
    for (const Oid relation : definition.locality.locked) {
        pg::Call([&] { LockRelationOid(relation, AccessShareLock); });
    }
    return !IsOutdated(cached) && definition.inputs.LockAgain() && !IsOutdated(cached);
}

}  // namespace

Definition::Definition(Oid type)
    : rules(RulesWith(type)),
      locality(Locality::Of(rules, type)),
      inputs(locality),
      plan_owner(NewPlanOwner(locality, inputs)) {}

std::shared_ptr<const Definition> Definition::Of(const Watch& watch) {
    // This processes the invalidation messages of the transaction's own changes.
    pg::Call(CommandCounterIncrement);
    const std::string settings(reinterpret_cast<const char*>(watch.settings), VARSIZE(watch.settings));
    const auto found = cache.find(watch.type);
    if (found != cache.end() && found->second.settings == settings && LockIfCurrent(found->second)) {
        return found->second.definition;
    }
    cache.erase(watch.type);
    ForgetOutdated();
    // Few definitions need the version of the users' types, so it is not brought up to date here. A stale
    // version only makes the next refresh read the definition again.
    const Start start{pg::CatalogMoment::Now(), users_types.version};
    auto definition = std::make_shared<const Definition>(watch.type);
    // has_new_storage() is true only until the transaction ends, so such a definition cannot be cached.
    if (!definition->inputs.has_new_storage()) {
        cache.try_emplace(watch.type, definition, settings, CatalogDependenciesOf(*definition), start);
    }
    return definition;
}

bool Definition::IsCached(Oid type) {
    const auto found = cache.find(type);
    return found != cache.end() && found->second.Holds();
}

}  // namespace acer
