// Every committed change to a catalog sends invalidation messages, so what is kept holds until one comes,
// whatever it is about. A transaction's own changes send none yet: one that has written keeps and reuses
// nothing.
#include "watch/definition.h"

#include "pg/guard.h"

extern "C" {
#include "access/xact.h"
#include "storage/sinval.h"
#include "utils/inval.h"
}

namespace acer {
namespace {

struct Kept {
    uint64 messages;       // received before it was read
    std::string settings;  // of the watch
    std::shared_ptr<const Definition> definition;
};

std::map<Oid, Kept> kept_by_type;

RuleSet RulesWith(Oid type) {
    RuleSet rules = RuleSet::Load();
    CheckEventType(rules, type);
    rules.KeepStatements(type);
    return rules;
}

bool IsOutdated(const Kept& kept) {
    pg::Call(AcceptInvalidationMessages);
    return kept.messages != SharedInvalidMessageCounter;
}

// Takes the locks that reading it anew would, in the same order.
bool LockIfCurrent(const Kept& kept) {
    const Definition& definition = *kept.definition;
    if (IsOutdated(kept)) {
        return false;
    }
    for (const Oid relation : definition.locality.locked) {
        pg::Call([&] { LockRelationOid(relation, AccessShareLock); });
    }
    if (IsOutdated(kept)) {
        return false;
    }
    definition.inputs.Lock();
    return !IsOutdated(kept);
}

}  // namespace

Definition::Definition(Oid type)
    : rules(RulesWith(type)), locality(Locality::Of(rules, type)), inputs(locality) {}

std::shared_ptr<const Definition> Definition::Of(const Watch& watch) {
    if (TransactionIdIsValid(GetTopTransactionIdIfAny())) {
        return std::make_shared<Definition>(watch.type);
    }
    const std::string settings(reinterpret_cast<const char*>(watch.settings), VARSIZE(watch.settings));
    const auto found = kept_by_type.find(watch.type);
    if (found != kept_by_type.end() && found->second.settings == settings && LockIfCurrent(found->second)) {
        return found->second.definition;
    }
    std::erase_if(kept_by_type, [](const auto& entry) { return IsOutdated(entry.second); });
    const uint64 messages = SharedInvalidMessageCounter;
    auto definition = std::make_shared<const Definition>(watch.type);
    kept_by_type[watch.type] = {messages, settings, definition};
    return definition;
}

}  // namespace acer
