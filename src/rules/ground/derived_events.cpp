#include "rules/ground/derived_events.h"

#include <utility>

#include "inference/exact/exact.h"
#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "rules/run/row_image.h"

extern "C" {
#include "utils/datum.h"
}

namespace acer {
namespace {

enum AfterAttributes : uint8_t { kProbability, kLineage, kFiring, kSortedExtras };

constexpr int kEarlierEvent = -1;  // in place of a firing

TupleDesc MakeShape(const EventColumns& columns, int extras) {
    const int attributes = static_cast<int>(columns.attributes.size());
    TupleDesc shape = CreateTemplateTupleDesc(attributes + extras);
    for (int i = 0; i < shape->natts; ++i) {
        const auto number = static_cast<AttrNumber>(i + 1);
        if (i < attributes) {
            TupleDescCopyEntry(shape, number, columns.shape, columns.attributes[i]);
        } else {
            TupleDescInitEntry(shape, number, nullptr, i == attributes + kProbability ? FLOAT8OID : INT4OID,
                               -1, 0);
        }
    }
    return shape;
}

RowImage ImageOf(const TupleTableSlot* row, int columns) {
    return {row->tts_tupleDescriptor, row->tts_values, row->tts_isnull, columns};
}

}  // namespace

DerivedEvents::DerivedEvents(Oid type, EventColumns columns, Circuit& circuit, const NodeNotes& notes)
    : circuit_(circuit),
      notes_(notes),
      heap_(host::CurrentHeap()),
      memory_(CurrentMemoryContext),
      owner_(CurrentResourceOwner),
      columns_(std::move(columns)) {
    pg::Call([&] {
        row_memory_ = AllocSetContextCreate(memory_, "acer event", ALLOCSET_DEFAULT_SIZES);
        name_ = OidIsValid(type) ? get_rel_name(type) : "";
        TupleDesc shape = MakeShape(columns_, kSortedExtras);
        order_ = SortOrder(std::max(1, attribute_count()));  // a sort needs a key
        for (int column = 1; column <= std::max(1, attribute_count()); ++column) {
            order_.Add(shape, static_cast<AttrNumber>(column));
        }
        unsorted_ = MakeSingleTupleTableSlot(shape, &TTSOpsVirtual);
        sorted_ = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
        first_equal_ = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
        events_ = {MakeShape(columns_, kFiring), tuplestore_begin_heap(false, false, work_mem), type};
        event_ = MakeSingleTupleTableSlot(events_.shape, &TTSOpsMinimalTuple);
        key_order_ = RestoredOrder(shape, attribute_count(), type);
    });
    coverage_ = {{events_.shape, attribute_count()}};
    for (int i = 0; i < attribute_count(); ++i) {
        const Form_pg_attribute column = TupleDescAttr(events_.shape, i);
        if (pg::Call(
                [&] { return HasSpellings(column->atttypid, column->atttypmod, column->attcollation); })) {
            spelled_.push_back(i);
        }
    }
}

void DerivedEvents::Close() {
    pg::Call([&] {
        if (sort_ != nullptr) {
            tuplesort_end(sort_);
        }
        tuplestore_end(events_.rows);
    });
}

void DerivedEvents::BeginFiring(const char* rule, const char* subject) {
    firings_.push_back({rule, subject, KeyOfBytes(rule), coverage_.gaps.None()});
}

void DerivedEvents::Add(const TupleTableSlot* row, Literal lineage) {
    const int column = attribute_count() + kProbability;
    ACER_ASSERT(!firings_.empty() && column < row->tts_tupleDescriptor->natts);
    const NullableDatum probability{row->tts_values[column], row->tts_isnull[column]};
    if (probability.isnull || !IsProbability(DatumGetFloat8(probability.value))) {
        // Grounding also makes rows that no world has.
        if (MayHold(circuit_, lineage)) {
            const char* attributes = pg::Call([&] { return ImageOf(row, attribute_count()).Text(); });
            throw BadProbability(std::string("a row of ") + firings_.back().subject, probability)
                .Detail(std::string("Its attributes are ") + attributes + ".");
        }
    } else if (lineage != kNever && DatumGetFloat8(probability.value) > 0) {
        Put(row, DatumGetFloat8(probability.value), lineage, static_cast<int>(firings_.size()) - 1);
    }
}

void DerivedEvents::Put(const TupleTableSlot* attributes, double probability, Literal lineage, int firing) {
    pg::Call([&] {
        if (sort_ == nullptr) {
            MemoryContext caller = MemoryContextSwitchTo(memory_);
            sort_ = order_.BeginSort(unsorted_->tts_tupleDescriptor);
            MemoryContextSwitchTo(caller);
        }
        ExecClearTuple(unsorted_);
        Datum* extras = std::copy_n(attributes->tts_values, attribute_count(), unsorted_->tts_values);
        std::fill_n(std::copy_n(attributes->tts_isnull, attribute_count(), unsorted_->tts_isnull),
                    kSortedExtras, false);
        extras[kProbability] = Float8GetDatum(probability);
        extras[kLineage] = UInt32GetDatum(lineage);
        extras[kFiring] = Int32GetDatum(firing);
        ResourceOwner caller = std::exchange(CurrentResourceOwner, owner_);
        tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(unsorted_));
        CurrentResourceOwner = caller;
    });
}

const StoredRows& DerivedEvents::Events(NodeName::Role role) {
    if (sort_ != nullptr || ((notes_.names != nullptr || is_split_) && role == NodeName::Role::kAsked)) {
        ForEach([&](const TupleTableSlot* event, Literal literal) { Put(event, 1, literal, kEarlierEvent); });
    }
    if (sort_ != nullptr) {
        Merge(role);
    }
    return events_;
}

void DerivedEvents::ForEach(const std::function<void(const TupleTableSlot*, Literal)>& visit) {
    pg::Call([&] {
        tuplestore_select_read_pointer(events_.rows, 0);
        tuplestore_rescan(events_.rows);
    });
    auto next = [&] {
        CHECK_FOR_INTERRUPTS();
        return tuplestore_gettupleslot(events_.rows, true, false, event_) && (slot_getallattrs(event_), true);
    };
    while (pg::Call(next)) {
        visit(event_, DatumGetUInt32(event_->tts_values[attribute_count() + kLineage]));
    }
}

void DerivedEvents::Merge(NodeName::Role role) {
    const host::HeapScope scope(heap_);
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    pg::Call([&] {
        tuplestore_clear(events_.rows);
        tuplesort_performsort(sort_);
    });
    Vector<Literal> ways;
    bool needs_name = false;
    for (bool more = true; more;) {
        bool same = false;
        pg::Call([&] {
            CHECK_FOR_INTERRUPTS();
            more = tuplesort_gettupleslot(sort_, true, false, sorted_, nullptr);
            if (more) {
                slot_getallattrs(sorted_);
                same = !ways.empty() && order_.Compare(first_equal_, sorted_, attribute_count()) == 0;
            }
        });
        if (!same && !ways.empty()) {
            if (variants_.empty()) {
                Store(first_equal_, circuit_.Or(ways), needs_name ? &role : nullptr);
            } else {
                StoreSpellings(ways, role, needs_name);
            }
            ways.clear();
            needs_name = false;
        }
        const Literal way = more ? Fire(sorted_) : kNever;
        if (way == kNever) {
            continue;
        }
        if (ways.empty()) {
            pg::Call([&] { slot_getallattrs(ExecCopySlot(first_equal_, sorted_)); });
        }
        if (ways.empty() || LooksLikeFirst(sorted_)) {
            ways.push_back(way);
        } else {
            variants_.emplace_back(pg::Call([&] { return ExecCopySlotMinimalTuple(sorted_); }), way);
        }
        needs_name |= role == NodeName::Role::kAsked ||
                      DatumGetInt32(sorted_->tts_values[attribute_count() + kFiring]) != kEarlierEvent;
    }
    pg::Call([&] { tuplesort_end(std::exchange(sort_, nullptr)); });
    MemoryContextSwitchTo(caller);
}

bool DerivedEvents::LooksLikeFirst(const TupleTableSlot* row) const {
    return std::ranges::all_of(spelled_, [&](int i) {
        const Form_pg_attribute column = TupleDescAttr(events_.shape, i);
        return row->tts_isnull[i] || pg::Call([&] {
                   return datum_image_eq(row->tts_values[i], first_equal_->tts_values[i], column->attbyval,
                                         column->attlen);
               });
    });
}

// `ways` are the lineages of the first of the equal rows, and of all that are spelled like it.
void DerivedEvents::StoreSpellings(const Vector<Literal>& ways, NodeName::Role role, bool needs_name) {
    for (const Literal way : ways) {
        variants_.emplace_back(pg::Call([&] { return ExecCopySlotMinimalTuple(first_equal_); }), way);
    }
    auto load = [&](size_t number) {
        slot_getallattrs(ExecStoreMinimalTuple(variants_[number].first, first_equal_, false));
    };
    Vector<SpelledRow> rows;
    Vector<Literal> all;
    for (size_t number = 0; number < variants_.size(); ++number) {
        all.push_back(variants_[number].second);
        rows.push_back({{}, all.back(), number});
        pg::Call([&] {
            load(number);
            MemoryContextReset(row_memory_);
            MemoryContext caller = MemoryContextSwitchTo(row_memory_);
            for (const int i : spelled_) {
                rows.back().spelling.Add({first_equal_->tts_values[i], first_equal_->tts_isnull[i]},
                                         TupleDescAttr(events_.shape, i)->atttypid);
            }
            MemoryContextSwitchTo(caller);
        });
    }
    ChooseSpellings(circuit_, rows);
    if (role == NodeName::Role::kAsked) {
        rows.resize(1);
        rows[0].lineage = circuit_.Or(all);
    }
    is_split_ |= rows.size() > 1;
    ActiveGrounding().has_spellings |= is_split_;
    for (const SpelledRow& row : rows) {
        pg::Call([&] { load(row.number); });
        Store(first_equal_, row.lineage, needs_name ? &role : nullptr);
    }
    pg::Call([&] { ExecClearTuple(first_equal_); });
    for (const auto& [tuple, way] : std::exchange(variants_, {})) {
        pfree(tuple);
    }
}

// The condition under which a sorted row occurs.
Literal DerivedEvents::Fire(const TupleTableSlot* row) {
    const Datum* extras = row->tts_values + attribute_count();
    const Literal lineage = DatumGetUInt32(extras[kLineage]);
    const double probability = DatumGetFloat8(extras[kProbability]);
    const int number = DatumGetInt32(extras[kFiring]);
    if (number != kEarlierEvent && firings_[number].cancelled.Contains(row)) {
        return kNever;
    }
    if (probability == 1) {
        return lineage;
    }
    const uint64_t key = pg::Call([&] {
        MemoryContextReset(row_memory_);
        MemoryContext caller = MemoryContextSwitchTo(row_memory_);
        const uint64_t of_row = ImageOf(row, attribute_count()).Key(key_order_);
        MemoryContextSwitchTo(caller);
        return of_row;
    });
    const Literal fired = circuit_.AddChance(lineage, probability, MixKey(firings_[number].key, key));
    if (notes_.draws != nullptr) {
        notes_.draws->AddChance(fired, events_.derived_type, columns_, firings_[number].rule,
                                ImageOf(row, attribute_count()));
    }
    if (notes_.names != nullptr) {
        notes_.names->push_back({fired, NodeName::Role::kFiring, firings_[number].rule, NameOf(row)});
    }
    return fired;
}

void DerivedEvents::Store(const TupleTableSlot* attributes, Literal literal, const NodeName::Role* role) {
    pg::Call([&] {
        Datum* values = unsorted_->tts_values;
        bool* nulls = unsorted_->tts_isnull;
        std::copy_n(attributes->tts_values, attribute_count(), values)[kLineage] = UInt32GetDatum(literal);
        std::copy_n(attributes->tts_isnull, attribute_count(), nulls)[kProbability] = true;
        tuplestore_putvalues(events_.rows, events_.shape, values, nulls);
    });
    if (notes_.names != nullptr && role != nullptr) {
        notes_.names->push_back({literal, *role, name_, NameOf(attributes)});
    }
}

std::string_view DerivedEvents::NameOf(const TupleTableSlot* attributes) const {
    return pg::Call([&] {
        MemoryContextReset(row_memory_);
        MemoryContext caller = MemoryContextSwitchTo(row_memory_);
        const char* text = ImageOf(attributes, attribute_count()).Text();
        MemoryContextSwitchTo(caller);
        return MemoryContextStrdup(memory_, text);
    });
}

}  // namespace acer
