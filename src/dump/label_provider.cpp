// The provider is registered only in a session that names it. Once two providers are registered, SECURITY
// LABEL requires FOR, which would break the other provider's users.
#include "dump/label_provider.h"

#include "pg/runtime/arguments.h"
#include "rules/catalog/store.h"
#include "rules/storage/own_table.h"
#include "rules/storage/witness.h"
#include "watch/alerts/alerts.h"
#include "watch/storage/store.h"

extern "C" {
#include "commands/seclabel.h"
#include "utils/inval.h"
}

namespace acer {
namespace {

// Whether this session has created the extension or its schema, or has tried to. A restore that starts that
// way also brings the rows of acer's own tables, after the labels.
bool restores_own_rows = false;

void CheckNewLabel(const ObjectAddress* object, const char* label) {
    // As in Labels::Write(): other backends may have cached the old label.
    if (object->classId == RelationRelationId) {
        CacheInvalidateRelcacheByRelid(object->objectId);
    }
    // pg_upgrade copies what was checked before, at a time when the extension is not yet whole.
    if (label == nullptr || IsBinaryUpgrade) {
        return;
    }
    if (object->classId != RelationRelationId) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("acer's security labels are only for relations and their columns"));
    }
    if (object->objectSubId != 0) {
        if (std::ranges::count(kColumnLabels, std::string_view(label)) == 0) {
            ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
                    errmsg("\"%s\" is not a label that acer gives to a column", label));
        }
        return;
    }
    Labels labels{object->objectId};
    labels.Parse(label);
    CheckLabel(labels);
    if (!restores_own_rows && store::WatchIn(labels) != nullptr && !store::IsWatched(labels.relation)) {
        WarnOfMissingAlerts(labels.relation);
    }
}

void RegisterProvider() {
    static bool is_registered = false;
    if (!is_registered) {
        register_label_provider(kLabelProvider, CheckNewLabel);
        is_registered = true;
    }
}

bool IsAcer(const char* name) {
    return name != nullptr && strcmp(name, "acer") == 0;
}

bool DropsExtension(const DropStmt* command) {
    bool drops = false;
    for (const String* name : Each<String>(command->objects)) {
        drops = drops || IsAcer(name->sval);
    }
    return drops && (command->removeType == OBJECT_EXTENSION || command->behavior == DROP_CASCADE);
}

// Labels do not depend on the extension, so they would outlive it and make later dumps fail to restore. If
// the DROP fails, their removal is rolled back.
void RemoveAllLabels() {
    if (!store::IsUpdated() || !has_privs_of_role(GetUserId(), OwnerOf(store::OidOf("dumped_labels")))) {
        return;
    }
    for (const Labels* labels : Each<Labels>(Labels::All(nullptr))) {
        LockRelationOid(labels->relation, kDefinitionLock);
        Labels{labels->relation}.Write();
        RemoveWitness(labels->relation);
    }
}

}  // namespace

void PrepareLabelProvider() {
    // pg_upgrade creates event triggers too late to register the provider, but loads the library in time.
    if (IsBinaryUpgrade) {
        RegisterProvider();
    }
}

void CheckLabel(const Labels& labels) {
    const char kind = get_rel_relkind(labels.relation);
    const bool is_table = kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE;
    const bool is_declared = store::DeclarationIn(labels) != nullptr;
    const bool has_rules = store::IsType(labels) || store::ListsRules(labels);
    const bool is_watched = store::WatchIn(labels) != nullptr;
    if (get_rel_persistence(labels.relation) == RELPERSISTENCE_TEMP || (is_declared && has_rules) ||
        (!is_table && (has_rules || is_watched)) || !(is_declared || has_rules || is_watched)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
                errmsg("that is not a label that acer gives to \"%s\"", get_rel_name(labels.relation)),
                errhint("Use acer.declare_uncertain, acer.create_rule or acer.watch."));
    }
}

// The event trigger that runs before SECURITY LABEL, CREATE EXTENSION, CREATE SCHEMA and DROP.
ACER_FUNCTION(acer_before_command) {
    const Node* command = EventTriggerCommand(fcinfo);
    if (IsA(command, SecLabelStmt) && IsAcer(As<SecLabelStmt>(command)->provider)) {
        RegisterProvider();
    } else if (IsA(command, CreateExtensionStmt)) {
        restores_own_rows |= IsAcer(As<CreateExtensionStmt>(command)->extname);
    } else if (IsA(command, CreateSchemaStmt)) {
        restores_own_rows |= IsAcer(As<CreateSchemaStmt>(command)->schemaname);
    } else if (IsA(command, DropStmt) && DropsExtension(As<DropStmt>(command))) {
        RemoveAllLabels();
    }
    PG_RETURN_VOID();
}

// Called by the installation script, since no event trigger existed when CREATE EXTENSION began.
ACER_FUNCTION(acer_note_installation) {
    restores_own_rows = true;
    PG_RETURN_VOID();
}

}  // namespace acer
