#include "watch/definition.h"

#include "pg/deep_walk.h"
#include "pg/freshness.h"
#include "pg/guard.h"
#include "rules/reach.h"

extern "C" {
#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// The relations and the users' types that a definition was read from. Its methods may raise a server error.
class Ingredients {
public:
    void AddRelation(Oid relation) {
        if (!OidIsValid(relation) || !relations.insert(relation).second) {
            return;
        }
        for (AttrNumber column = 1;
             HeapTuple row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relation), Int16GetDatum(column));
             ++column) {
            const Oid type = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row))->atttypid;
            ReleaseSysCache(row);
            AddType(type);
        }
        if (get_rel_relkind(relation) == RELKIND_VIEW) {
            AddTypesIn(StoredQueryOf(relation, nullptr));
        }
    }

    void AddTypesIn(const Query* query) {
        WalkDeep(query, [&](Node* node, int) {
            if (MayBringType(node)) {
                AddType(pg::TypeOf(node));
            }
            return true;
        });
    }

    std::set<Oid> relations;
    std::set<Oid> types;

private:
    // Other expressions have the type of an operand, or one of the server's own.
    static bool MayBringType(const Node* node) {
        return IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
               IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, RowExpr) || IsA(node, ArrayExpr) ||
               IsA(node, RelabelType) || IsA(node, CoerceViaIO) || IsA(node, CoerceToDomain) ||
               IsA(node, ArrayCoerceExpr) || IsA(node, ConvertRowtypeExpr);
    }

    void AddType(Oid type) {
        if (type < FirstNormalObjectId || !types.insert(type).second) {
            return;
        }
        check_stack_depth();
        if (HeapTuple row = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type))) {
            const auto* form = reinterpret_cast<Form_pg_type>(GETSTRUCT(row));
            AddRelation(form->typrelid);
            for (const Oid part :
                 {form->typbasetype, form->typelem, get_range_subtype(type), get_multirange_range(type)}) {
                AddType(part);
            }
        }
    }
};

pg::Freshness FreshnessOf(const Definition& definition, pg::CatalogMoment start) {
    Ingredients used;
    const std::vector<Oid> described = definition.rules.relations();
    pg::Call([&] {
        for (const std::vector<Oid>* relations : {&described, &definition.locality.locked}) {
            for (const Oid relation : *relations) {
                used.AddRelation(relation);
            }
        }
        for (const Rule& rule : definition.rules.rules()) {
            used.AddTypesIn(rule.statement);
        }
    });
    std::vector<Oid> relations = definition.inputs.tables();
    relations.insert(relations.end(), used.relations.begin(), used.relations.end());
    return {start, relations, std::vector(used.types.begin(), used.types.end())};
}

struct Kept {
    Kept(std::shared_ptr<const Definition> read, std::string watch_settings, pg::CatalogMoment start)
        : definition(std::move(read)),
          settings(std::move(watch_settings)),
          freshness(FreshnessOf(*definition, start)) {}

    const std::shared_ptr<const Definition> definition;
    const std::string settings;
    const pg::Freshness freshness;
};

std::map<Oid, Kept> kept_by_type;

// Nobody asks again for those of types that were dropped or unwatched. Looking for them only whenever the
// number has doubled keeps the work linear, and the memory within twice what the watches need.
void ForgetOutdated() {
    static size_t left_last_time = 0;
    if (kept_by_type.size() >= 2 * left_last_time) {
        std::erase_if(kept_by_type, [](const auto& entry) { return !entry.second.freshness.holds(); });
        left_last_time = kept_by_type.size();
    }
}

RuleSet RulesWith(Oid type) {
    RuleSet rules = RuleSet::Load({type});
    CheckEventType(rules, type);
    rules.KeepStatements(type);
    return rules;
}

bool IsOutdated(const Kept& kept) {
    pg::Call(AcceptInvalidationMessages);
    return !kept.freshness.holds();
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
    return !IsOutdated(kept) && definition.inputs.LockAgain() && !IsOutdated(kept);
}

}  // namespace

Definition::Definition(Oid type)
    : rules(RulesWith(type)), locality(Locality::Of(rules, type)), inputs(locality) {}

std::shared_ptr<const Definition> Definition::Of(const Watch& watch) {
    // The transaction hears of its own changes only now.
    pg::Call(CommandCounterIncrement);
    const std::string settings(reinterpret_cast<const char*>(watch.settings), VARSIZE(watch.settings));
    const auto found = kept_by_type.find(watch.type);
    if (found != kept_by_type.end() && found->second.settings == settings && LockIfCurrent(found->second)) {
        return found->second.definition;
    }
    kept_by_type.erase(watch.type);
    ForgetOutdated();
    const pg::CatalogMoment start = pg::CatalogMoment::Now();
    auto definition = std::make_shared<const Definition>(watch.type);
    // New storage is so only until the transaction ends.
    if (!definition->inputs.has_new_storage()) {
        kept_by_type.try_emplace(watch.type, definition, settings, start);
    }
    return definition;
}

bool Definition::IsKept(Oid type) {
    const auto found = kept_by_type.find(type);
    return found != kept_by_type.end() && found->second.freshness.holds();
}

}  // namespace acer
