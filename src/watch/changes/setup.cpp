#include "watch/changes/setup.h"

#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/oid_list.h"
#include "query/frontend/text_calls.h"
#include "rules/storage/dependents.h"
#include "rules/storage/owner_rights.h"
#include "rules/storage/relations.h"
#include "watch/changes/indexes.h"
#include "watch/changes/inputs.h"
#include "watch/changes/triggers.h"
#include "watch/storage/store.h"

namespace acer {
namespace {

// Separate from LockWatch(), which a refresh holds while it waits for a rule that is being replaced.
void LockTriggers(Oid type) {
    pg::Call([&] { LockName(type, "triggers"); });
}

void WarnOfPatternsInText(const RuleSet& rules, Oid type) {
    for (const Rule* rule : rules.RulesBehind({type})) {
        const Query* statement = StatementOf(*rule);
        pg::Call([&] {
            if (ContainsDeep(statement, [](Node* node, int) { return !TextFunctionsOf(node).empty(); })) {
                ereport(WARNING,
                        errmsg("rule \"%s\" gives a pattern as text, where the watch's clock does not reach",
                               rule->name.c_str()),
                        errdetail("A match that ends in NOT would be raised while its window is open."),
                        errhint("Write MATCH_RECOGNIZE in the rule itself, instead of calling acer.match or "
                                "acer.query."));
            }
        });
    }
}

}  // namespace

std::vector<Oid> WatchesDownstreamOf(Oid table) {
    std::set<Oid> found = {table};
    for (std::vector<Oid> open = {table}; !open.empty();) {
        const List* readers = pg::Call([&] { return PossibleReadersOf(open.back()); });
        open.pop_back();
        for (const Oid reader : pg::OidsIn(readers)) {
            if (found.insert(reader).second) {
                open.push_back(reader);
            }
        }
    }
    std::erase_if(found, [](Oid type) { return !pg::Call([&] { return store::IsWatched(type); }); });
    return {found.begin(), found.end()};
}

// Takes the two locks in the same order as acer.create_rule does.
void LockDefinition(Oid type) {
    pg::Call([&] { LockRelationOid(type, kDefinitionLock); });
    LockTriggers(type);
}

void SetUpWatch(const RuleSet& rules, Oid type) {
    const Caller caller = pg::Call([&] { return BecomeOwnerOf(type); });
    const Locality locality = Locality::Of(rules, type);
    SyncTriggers(locality);
    IndexType(locality);
    ReportUnindexedSources(locality);
    if (!locality.obstacle.empty()) {
        WarnOfPatternsInText(rules, type);
    }
    if (const std::string obstacle = Inputs(locality).obstacle(); !obstacle.empty()) {
        pg::Call([&] {
            ereport(NOTICE, errmsg("each refresh of \"%s\" will recompute it: %s", get_rel_name(type),
                                   obstacle.c_str()));
        });
    }
    pg::Call([&] { RestoreCaller(caller); });
}

// A failure is only a warning: the watch stays correct, since a refresh that finds unfit triggers recomputes.
void FollowRules(Oid table) {
    for (const Oid type : WatchesDownstreamOf(table)) {
        const RuleSet rules = RuleSet::Load({type});
        if (type != table && std::ranges::none_of(rules.RulesBehind({type}), [&](const Rule* rule) {
                return std::ranges::binary_search(rule->reads, table);
            })) {
            continue;
        }
        LockTriggers(type);
        const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] {
            if (pg::Call([&] { return store::IsWatched(type); })) {
                SetUpWatch(rules, type);
            }
        });
        if (failure != nullptr) {
            const std::string message = pg::MessageOf(failure);
            pg::Call([&] {
                ereport(WARNING,
                        errmsg("could not fit the watch on \"%s\" to its rules: %s", get_rel_name(type),
                               message.c_str()),
                        errhint("Call acer.watch again."));
            });
        }
    }
}

}  // namespace acer
