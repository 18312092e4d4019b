#include "rules/labels.h"

#include "rules/own_table.h"

extern "C" {
#include "access/reloptions.h"
#include "access/xact.h"
#include "catalog/pg_seclabel.h"
#include "commands/seclabel.h"
#include "utils/array.h"
}

namespace acer {
namespace {

using pg::Each;

bool IsItem(const DefElem* item, const char* name, const char* value) {
    return strcmp(item->defname, name) == 0 &&
           (value == nullptr || (item->arg != nullptr && strcmp(strVal(item->arg), value) == 0));
}

void TakeLabel(Labels& labels, int32 column, const char* label) {
    if (column == 0) {
        labels.Parse(label);
        return;
    }
    const auto* role = std::ranges::find(kColumnLabels, std::string_view(label));
    if (role != kColumnLabels.end()) {
        labels.columns[role - kColumnLabels.begin()] = static_cast<AttrNumber>(column);
    }
}

// Those of one relation, or with InvalidOid of all. The index keeps a relation's rows together.
List* ReadLabels(Oid relation, Snapshot snapshot) {
    store::CheckUpdated();
    Relation catalog = table_open(SecLabelRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_seclabel_objoid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relation));
    SysScanDesc scan = systable_beginscan(catalog, SecLabelObjectIndexId, true, snapshot,
                                          OidIsValid(relation) ? 1 : 0, &key);
    List* found = NIL;
    while (HeapTuple tuple = systable_getnext(scan)) {
        const store::Row row = store::Row::Of(catalog, tuple);
        if (row.relation(Anum_pg_seclabel_classoid - 1) != RelationRelationId ||
            strcmp(row.string(Anum_pg_seclabel_provider - 1), kLabelProvider) != 0) {
            continue;
        }
        const Oid labelled = row.relation(Anum_pg_seclabel_objoid - 1);
        if (found == NIL || pg::As<Labels>(llast(found))->relation != labelled) {
            found = lappend(found, pg::New(Labels{labelled}));
        }
        TakeLabel(*pg::As<Labels>(llast(found)), DatumGetInt32(row.values[Anum_pg_seclabel_objsubid - 1]),
                  row.string(Anum_pg_seclabel_label - 1));
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

void SetLabel(Oid relation, AttrNumber column, const char* label) {
    const ObjectAddress address = {RelationRelationId, relation, column};
    SetSecurityLabel(&address, kLabelProvider, label);
    CommandCounterIncrement();
}

}  // namespace

Labels Labels::Of(Oid relation, Snapshot snapshot) {
    const List* found = OidIsValid(relation) ? ReadLabels(relation, snapshot) : NIL;
    return found != NIL ? *pg::As<Labels>(linitial(found)) : Labels{relation};
}

List* Labels::All(Snapshot snapshot) {
    return ReadLabels(InvalidOid, snapshot);
}

void Labels::Write() const {
    const Labels old = Of(relation);
    if (!equal(old.items, items)) {
        SetLabel(relation, 0, Text());
    }
    if (old.columns == columns) {
        return;
    }
    for (const AttrNumber column : old.columns) {
        if (column != InvalidAttrNumber) {
            SetLabel(relation, column, nullptr);
        }
    }
    for (size_t role = 0; role < columns.size(); ++role) {
        if (columns[role] != InvalidAttrNumber) {
            SetLabel(relation, columns[role], kColumnLabels[role]);
        }
    }
}

const char* Labels::Text() const {
    ArrayBuildState* array = nullptr;
    for (const DefElem* item : Each<DefElem>(items)) {
        const char* text =
            item->arg != nullptr ? psprintf("%s=%s", item->defname, strVal(item->arg)) : item->defname;
        array = accumArrayResult(array, CStringGetTextDatum(text), false, TEXTOID, CurrentMemoryContext);
    }
    return array != nullptr ? OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(array, CurrentMemoryContext))
                            : nullptr;
}

void Labels::Parse(const char* text) {
    items = untransformRelOptions(OidInputFunctionCall(F_ARRAY_IN, const_cast<char*>(text), TEXTOID, -1));
}

bool Labels::Has(const char* name) const {
    bool has = false;
    for (const DefElem* item : Each<DefElem>(items)) {
        has = has || IsItem(item, name, nullptr);
    }
    return has;
}

const char* Labels::Value(const char* name) const {
    const List* values = Values(name);
    return values != NIL ? pg::As<char>(linitial(values)) : nullptr;
}

List* Labels::Values(const char* name) const {
    List* values = NIL;
    for (const DefElem* item : Each<DefElem>(items)) {
        if (IsItem(item, name, nullptr) && item->arg != nullptr) {
            values = lappend(values, strVal(item->arg));
        }
    }
    return values;
}

void Labels::Add(const char* name, const char* value) {
    Node* argument = value != nullptr ? pg::As(makeString(pstrdup(value))) : nullptr;
    items = list_append_unique(items, makeDefElem(pstrdup(name), argument, -1));
}

void Labels::Remove(const char* name, const char* value) {
    List* kept = NIL;
    for (DefElem* item : Each<DefElem>(items)) {
        kept = IsItem(item, name, value) ? kept : lappend(kept, item);
    }
    items = kept;
}

}  // namespace acer
