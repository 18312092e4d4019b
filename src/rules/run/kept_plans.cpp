#include "rules/run/kept_plans.h"

#include <array>
#include <list>

#include "pg/runtime/freshness.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/table.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "utils/datum.h"
}

namespace acer {
namespace {

// docs/functions.md states this. The plans that were used longest ago make room.
constexpr size_t kMostBytes = size_t{16} << 20;
// The executor hashes a long list only if it is a constant.
constexpr int kMostParameters = 64;
constexpr Size kLongestParameter = 1024;
// A query that costs more than this gains little by not being planned, and may lose much by a plan for other
// values. It is in units of cpu_tuple_cost.
constexpr double kMostCost = 200'000;
// An owner's plans are kept once it comes back within so many inferences. Otherwise, as among thousands of
// busy watches, they would be gone before they were used.
constexpr size_t kRecentOwners = 128;

struct Table {
    Oid oid;
    BlockNumber pages;  // when the plan was made
};

struct KeptPlan {
    KeptPlan(pg::CatalogMoment start, std::span<const Oid> relations) : freshness(start, relations, {}) {}

    pg::Freshness freshness;
    PlanFamily family = {};
    std::vector<Table> tables = {};
    MemoryContext memory = nullptr;
    Query* query = nullptr;
    PlannedStmt* plan = nullptr;
};

// The most recently used comes first.
std::list<KeptPlan> kept;
std::array<uint64_t, kRecentOwners> recent_owners;
size_t owners_seen = 0;

// It locks the table.
BlockNumber PagesOf(Oid table) {
    return pg::Call([&] {
        Relation relation = try_table_open(table, AccessShareLock);
        const bool has_pages = relation != nullptr && RELKIND_HAS_STORAGE(relation->rd_rel->relkind);
        const BlockNumber pages = has_pages ? RelationGetNumberOfBlocks(relation) : 0;
        if (relation != nullptr) {
            table_close(relation, NoLock);
        }
        return pages;
    });
}

bool StillFits(const KeptPlan& entry) {
    const auto has_grown = [](const Table& table) { return PagesOf(table.oid) / 2 > table.pages; };
    return entry.freshness.holds() && std::ranges::none_of(entry.tables, has_grown) &&
           entry.freshness.holds();
}

void Drop(std::list<KeptPlan>::iterator entry) {
    MemoryContextDelete(entry->memory);
    kept.erase(entry);
}

void Keep(const PlanFamily& family, const Query* query, const PlannedStmt* plan, pg::CatalogMoment start) {
    std::vector<Oid> relations(list_length(plan->relationOids));
    for (int i = 0; i < std::ssize(relations); ++i) {
        relations[i] = list_nth_oid(plan->relationOids, i);
    }
    std::list<KeptPlan> made;
    KeptPlan& entry = made.emplace_back(start, relations);
    entry.family = family;
    for (const Oid table : relations) {
        entry.tables.push_back({table, PagesOf(table)});
    }
    pg::Call([&] {
        entry.memory = AllocSetContextCreate(CurrentMemoryContext, "acer refresh plan", ALLOCSET_SMALL_SIZES);
        MemoryContext caller = MemoryContextSwitchTo(entry.memory);
        entry.query = pg::Copy(query);
        entry.plan = pg::Copy(plan);
        MemoryContextSwitchTo(caller);
        MemoryContextSetParent(entry.memory, CacheMemoryContext);
    });
    kept.splice(kept.begin(), made);
    size_t bytes = 0;
    for (auto other = kept.begin(); other != kept.end();) {
        bytes += MemoryContextMemAllocated(other->memory, false);
        if (const auto judged = other++; bytes > kMostBytes) {
            Drop(judged);
        }
    }
}

}  // namespace

ParamListInfo Parameterize(TableConditions& conditions) {
    const uint64_t owner = conditions.family.owner;
    const bool is_recent = std::ranges::count(recent_owners, owner) > 0;
    if (owner != 0) {
        recent_owners[owners_seen++ % kRecentOwners] = owner;
    }
    if (owner == 0 || !is_recent) {
        return nullptr;
    }
    TableConditions changed = conditions;
    ParamListInfo values = pg::Call([] { return makeParamList(kMostParameters); });
    values->numParams = 0;
    bool fits = true;
    const auto replace = [&](Node* node) -> Param* {
        const auto* constant = As<Const>(node);
        if (!IsA(node, Const) || constant->constisnull || constant->consttype == BOOLOID) {
            return nullptr;
        }
        fits &=
            values->numParams < kMostParameters &&
            datumGetSize(constant->constvalue, constant->constbyval, constant->constlen) <= kLongestParameter;
        if (!fits) {
            return nullptr;
        }
        // Without PARAM_FLAG_CONST, the planner uses a value only for its estimates.
        values->params[values->numParams++] = {constant->constvalue, false, 0, constant->consttype};
        Param* parameter = makeNode(Param);
        *parameter = {parameter->xpr,
                      PARAM_EXTERN,
                      values->numParams,
                      constant->consttype,
                      constant->consttypmod,
                      constant->constcollid,
                      -1};
        return parameter;
    };
    for (auto& entry : changed) {
        entry.second = pg::Call([&] { return pg::Rebuild(entry.second, replace); });
    }
    if (fits) {
        conditions = std::move(changed);
    }
    return fits ? values : nullptr;
}

PlannedStmt* KeptPlanOf(const PlanFamily& family, const Query* query,
                        const std::function<PlannedStmt*()>& make_plan) {
    const auto found = std::ranges::find_if(kept, [&](const KeptPlan& entry) {
        return entry.family == family && pg::Call([&] { return equal(entry.query, query); });
    });
    if (found != kept.end() && StillFits(*found)) {
        kept.splice(kept.begin(), kept, found);
        return pg::Call([&] { return pg::Copy(found->plan); });
    }
    if (found != kept.end()) {
        Drop(found);
    }
    const pg::CatalogMoment start = pg::CatalogMoment::Now();
    const Query* original = pg::Call([&] { return pg::Copy(query); });
    PlannedStmt* plan = make_plan();
    if (!plan->transientPlan && plan->planTree->total_cost <= kMostCost * cpu_tuple_cost) {
        Keep(family, original, plan, start);
    }
    return plan;
}

}  // namespace acer
