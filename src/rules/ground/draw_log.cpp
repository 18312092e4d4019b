#include "rules/ground/draw_log.h"

#include <algorithm>
#include <numeric>

#include "pg/runtime/guard.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
}

namespace acer {

DrawLog::Form DrawLog::MakeForm(TupleDesc described, std::span<const AttrNumber> columns) const {
    TupleDesc shape = pg::Call([&] {
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        TupleDesc record = CreateTemplateTupleDesc(static_cast<int>(columns.size()));
        for (int i = 0; i < record->natts; ++i) {
            TupleDescCopyEntry(record, static_cast<AttrNumber>(i + 1), described, columns[i]);
        }
        MemoryContextSwitchTo(caller);
        return BlessTupleDesc(record);
    });
    return {shape, std::vector<int>(columns.size())};
}

void DrawLog::AddRow(Literal literal, const Declaration& declaration, Oid table, const RowImage* row) {
    if (!forms_.contains(table)) {
        TupleDesc declared = pg::Call([&] { return LockAndCopyShape(declaration.relation); });
        std::vector<AttrNumber> columns;
        for (int column = 1; column <= declared->natts; ++column) {
            if (!TupleDescAttr(declared, column - 1)->attisdropped && column != declaration.probability) {
                columns.push_back(static_cast<AttrNumber>(column));
            }
        }
        Form& form = forms_[table] = MakeForm(declared, columns);
        std::ranges::transform(columns, form.places.begin(), [&](AttrNumber column) {
            return pg::Call([&] { return ColumnInChild(declaration.relation, column, table); }) - 1;
        });
    }
    Add({NodeOf(literal), declaration.relation, nullptr, 0}, forms_[table], row);
}

void DrawLog::AddChance(Literal literal, Oid type, const EventColumns& columns, const char* rule,
                        const RowImage& attributes) {
    if (!forms_.contains(type)) {
        Form& form = forms_[type] = MakeForm(columns.shape, columns.attributes);
        std::iota(form.places.begin(), form.places.end(), 0);
    }
    Add({NodeOf(literal), type, rule, 0}, forms_[type], &attributes);
}

void DrawLog::Add(Entry entry, const Form& form, const RowImage* row) {
    if (entry.node == 0) {
        return;
    }
    if (row != nullptr) {
        entry.event = pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(memory_);
            Datum* values = palloc_array(Datum, form.shape->natts);
            bool* nulls = palloc_array(bool, form.shape->natts);
            for (int i = 0; i < form.shape->natts; ++i) {
                values[i] = row->values[form.places[i]];
                nulls[i] = row->nulls[form.places[i]];
            }
            const Datum record = HeapTupleGetDatum(heap_form_tuple(form.shape, values, nulls));
            pfree(values);
            pfree(nulls);
            MemoryContextSwitchTo(caller);
            return record;
        });
    }
    const host::HeapScope scope(heap_);
    ACER_ASSERT(entries_.empty() || entries_.back().node < entry.node);
    entries_.push_back(entry);
}

const DrawLog::Entry& DrawLog::EntryOf(uint32_t node) const {
    const auto found = std::ranges::lower_bound(entries_, node, {}, &Entry::node);
    ACER_ASSERT(found != entries_.end() && found->node == node);
    return *found;
}

}  // namespace acer
