#include "rules/keys/key_set.h"

#include <algorithm>

#include "inference/circuit/circuit.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "utils/typcache.h"
}

namespace acer {
namespace {

const Const* ValueIn(const List* key, int column) {
    return column < list_length(key) ? As<Const>(list_nth(key, column)) : nullptr;
}

// The `value_of` for a key's values in these columns.
auto ValuesOf(const List* key, const ColumnSet& columns) {
    return [key, &columns](size_t i) {
        const Const* value = ValueIn(key, columns[i]);
        return NullableDatum{value->constvalue, value->constisnull};
    };
}

FmgrInfo* HashFunctionOf(const FormData_pg_attribute& column) {
    return &lookup_type_cache(column.atttypid, TYPECACHE_HASH_EXTENDED_PROC_FINFO)->hash_extended_proc_finfo;
}

}  // namespace

bool KeySet::CanHash(int column) const {
    return pg::Call([&] { return OidIsValid(HashFunctionOf(*TupleDescAttr(shape_, column))->fn_oid); });
}

uint64_t KeySet::Mix(uint64_t hash, int column, NullableDatum value) const {
    const Form_pg_attribute attribute = TupleDescAttr(shape_, column);
    const uint64_t own = value.isnull ? 0 : pg::Call([&] {
        return DatumGetUInt64(FunctionCall2Coll(HashFunctionOf(*attribute), attribute->attcollation,
                                                value.value, Int64GetDatum(1)));
    });
    return MixKey(MixKey(hash, 2 * column + (value.isnull ? 1 : 0)), own);
}

bool KeySet::HasValue(const List* key, int column, NullableDatum value) const {
    const Const* own = ValueIn(key, column);
    if (own == nullptr || own->constisnull || value.isnull) {
        return own != nullptr && own->constisnull == value.isnull;
    }
    const Form_pg_attribute attribute = TupleDescAttr(shape_, column);
    return own->constvalue == value.value || pg::Call([&] {
               FmgrInfo* equals =
                   &lookup_type_cache(attribute->atttypid, TYPECACHE_EQ_OPR_FINFO)->eq_opr_finfo;
               return DatumGetBool(
                   FunctionCall2Coll(equals, attribute->attcollation, own->constvalue, value.value));
           });
}

template <typename ValueOf>
bool KeySet::HasKey(const ColumnSet& form, ValueOf value_of) const {
    const auto [first, past] = by_hash_.equal_range(Hash(form, value_of));
    return std::any_of(first, past, [&](const auto& entry) { return Matches(entry.second, form, value_of); });
}

void KeySet::Add(const List* key) {
    host::PollInterrupts();
    ColumnSet form;
    for (int column = 0; column < attributes_; ++column) {
        if (ValueIn(key, column) != nullptr && CanHash(column)) {
            form.push_back(column);
        }
    }
    if (HasKey(form, ValuesOf(key, form))) {
        return;
    }
    pg::Call([&] {
        List* copy = NIL;
        for (int column = 0; column < attributes_; ++column) {
            copy = lappend(
                copy, std::ranges::binary_search(form, column) ? pg::Copy(ValueIn(key, column)) : nullptr);
        }
        keys_ = lappend(keys_, copy);
    });
    by_hash_.emplace(Hash(form, ValuesOf(key, form)), As<List>(llast(keys_)));
    forms_.insert(std::move(form));
}

void KeySet::AddAll(const KeySet& other) {
    ACER_ASSERT(other.attributes_ == attributes_);
    for (const List* key : Each<List>(other.keys_)) {
        Add(key);
    }
}

ColumnSet KeySet::FixedColumns() const {
    ColumnSet fixed;
    for (int column = 0; column < attributes_; ++column) {
        if (std::ranges::all_of(
                forms_, [&](const ColumnSet& form) { return std::ranges::binary_search(form, column); })) {
            fixed.push_back(column);
        }
    }
    return fixed;
}

KeySet KeySet::Widened(const ColumnSet& columns) const {
    ACER_ASSERT(std::ranges::is_sorted(columns));
    KeySet widened = None();
    for (const List* key : Each<List>(keys_)) {
        widened.Add(pg::Call([&] {
            List* wider = NIL;
            for (int column = 0; column < attributes_; ++column) {
                wider = lappend(
                    wider, std::ranges::binary_search(columns, column) ? list_nth(key, column) : nullptr);
            }
            return wider;
        }));
    }
    return widened;
}

bool KeySet::Contains(const TupleTableSlot* event) const {
    return std::ranges::any_of(forms_, [&](const ColumnSet& form) {
        return HasKey(form, [&](size_t i) {
            return NullableDatum{event->tts_values[form[i]], event->tts_isnull[form[i]]};
        });
    });
}

bool KeySet::Contains(const List* key) const {
    return std::ranges::any_of(forms_, [&](const ColumnSet& form) {
        return std::ranges::all_of(form, [&](int column) { return ValueIn(key, column) != nullptr; }) &&
               HasKey(form, ValuesOf(key, form));
    });
}

}  // namespace acer
