#include "rules/storage/labels.h"

#include "rules/storage/own_table.h"

extern "C" {
#include "access/reloptions.h"
#include "access/xact.h"
#include "catalog/pg_seclabel.h"
#include "commands/seclabel.h"
#include "utils/array.h"
#include "utils/inval.h"
}

namespace acer {
namespace {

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

// The Labels of one relation, or with InvalidOid of all. The index keeps a relation's rows together.
List* ReadLabels(Oid relation, Snapshot snapshot) {
    store::CheckUpdated();
    const CatalogScan::Key key = {Anum_pg_seclabel_objoid, relation};
    CatalogScan scan(SecLabelRelationId, SecLabelObjectIndexId, snapshot,
                     OidIsValid(relation) ? key : CatalogScan::Key());
    List* found = NIL;
    while (HeapTuple tuple = scan.Next()) {
        const store::Row row = store::Row::Of(scan.catalog(), tuple);
        if (row.relation(Anum_pg_seclabel_classoid - 1) != RelationRelationId ||
            strcmp(row.string(Anum_pg_seclabel_provider - 1), kLabelProvider) != 0) {
            continue;
        }
        const Oid labelled = row.relation(Anum_pg_seclabel_objoid - 1);
        if (found == NIL || As<Labels>(llast(found))->relation != labelled) {
            found = lappend(found, pg::New(Labels{labelled}));
        }
        TakeLabel(*As<Labels>(llast(found)), DatumGetInt32(row.values[Anum_pg_seclabel_objsubid - 1]),
                  row.string(Anum_pg_seclabel_label - 1));
    }
    return found;
}

// A quick test before parsing: an item appears verbatim in the label, unless it needs backslash escapes.
bool MayHold(const text* label, std::string_view item) {
    const char* start = VARDATA_ANY(label);
    const size_t length = VARSIZE_ANY_EXHDR(label);
    return memmem(start, length, item.data(), item.size()) != nullptr ||
           memchr(start, '\\', length) != nullptr;
}

// The server sends no invalidation for a label, but backends cache what they derive from labels.
void SetLabel(Oid relation, AttrNumber column, const char* label) {
    const ObjectAddress address = {RelationRelationId, relation, column};
    SetSecurityLabel(&address, kLabelProvider, label);
    CacheInvalidateRelcacheByRelid(relation);
    CommandCounterIncrement();
}

}  // namespace

Labels Labels::Of(Oid relation, Snapshot snapshot) {
    const List* found = OidIsValid(relation) ? ReadLabels(relation, snapshot) : NIL;
    return found != NIL ? *As<Labels>(linitial(found)) : Labels{relation};
}

List* Labels::All(Snapshot snapshot) {
    return ReadLabels(InvalidOid, snapshot);
}

List* Labels::RelationsWith(const char* name, const char* value) {
    const std::string_view wanted = value != nullptr ? psprintf("%s=%s", name, value) : name;
    List* relations = NIL;
    store::CheckUpdated();
    CatalogScan scan(SecLabelRelationId, InvalidOid, nullptr, {});
    while (HeapTuple tuple = scan.Next()) {
        const auto* form = reinterpret_cast<const FormData_pg_seclabel*>(GETSTRUCT(tuple));
        if (form->classoid != RelationRelationId || form->objsubid != 0) {
            continue;
        }
        bool is_null = false;
        const Datum label = heap_getattr(tuple, Anum_pg_seclabel_label, scan.catalog()->rd_att, &is_null);
        if (!MayHold(DatumGetTextPP(label), wanted)) {
            continue;
        }
        for (const DefElem* item : Each<DefElem>(Of(form->objoid).items)) {
            relations = IsItem(item, name, value) ? lappend_oid(relations, form->objoid) : relations;
        }
    }
    return SortUniqueOids(relations);
}

uint64_t Labels::VersionOfAll() {
    uint64_t version = 0;
    store::CheckUpdated();
    CatalogScan scan(SecLabelRelationId, InvalidOid, nullptr, {});
    while (HeapTuple tuple = scan.Next()) {
        version += VersionOfRow(tuple);
    }
    return version;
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

// The last label parsed is cached: a refresh reads its watch's label twice, and so does the next refresh.
void Labels::Parse(const char* text) {
    static MemoryContext memory = nullptr;
    static const char* last_text = nullptr;
    static const List* last_items = NIL;
    if (last_text != nullptr && strcmp(text, last_text) == 0) {
        items = pg::Copy(last_items);
        return;
    }
    items = untransformRelOptions(OidInputFunctionCall(F_ARRAY_IN, const_cast<char*>(text), TEXTOID, -1));
    last_text = nullptr;
    if (memory == nullptr) {
        memory = AllocSetContextCreate(TopMemoryContext, "acer label", ALLOCSET_SMALL_SIZES);
    }
    MemoryContextReset(memory);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    last_items = pg::Copy(items);
    last_text = pstrdup(text);
    MemoryContextSwitchTo(caller);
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
    return values != NIL ? As<char>(linitial(values)) : nullptr;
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
    Node* argument = value != nullptr ? As(makeString(pstrdup(value))) : nullptr;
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
