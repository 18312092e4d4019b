// SortOrder is a list of sort keys, by which it sorts or compares rows in slots. Its arrays are allocated in
// CurrentMemoryContext, and every method may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "executor/tuptable.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
}

namespace acer {

class SortOrder {
public:
    SortOrder() = default;
    explicit SortOrder(int capacity);

    void Add(AttrNumber column, Oid less, Oid collation, bool nulls_first);
    // By the default order of the column's type.
    void Add(TupleDesc shape, AttrNumber column, bool descending = false, bool nulls_first = false);

    int size() const { return size_; }
    // Numbered from 0.
    int column(int key) const { return columns_[key] - 1; }
    // Spills past work_mem.
    Tuplesortstate* BeginSort(TupleDesc shape) const;
    // By the first `keys` keys, which both slots must have deformed.
    pg_attribute_always_inline int Compare(const TupleTableSlot* a, const TupleTableSlot* b, int keys) const {
        return Compare(a->tts_values, a->tts_isnull, b->tts_values, b->tts_isnull, 0, keys);
    }
    // By the keys in [from, until).
    pg_attribute_always_inline int Compare(const Datum* a, const bool* a_nulls, const Datum* b,
                                           const bool* b_nulls, int from, int until) const {
        int order = 0;
        for (int key = from; key < until && order == 0; ++key) {
            const int i = column(key);
            order = CompareKey(key, {a[i], a_nulls[i]}, {b[i], b_nulls[i]});
        }
        return order;
    }
    // How many of the first `keys` keys come before the first in which the rows differ.
    pg_attribute_always_inline int CountEqualKeys(const TupleTableSlot* a, const TupleTableSlot* b,
                                                  int keys) const {
        int key = 0;
        while (key < keys &&
               Compare(a->tts_values, a->tts_isnull, b->tts_values, b->tts_isnull, key, key + 1) == 0) {
            ++key;
        }
        return key;
    }

    // Integers and times are compared in line, as tuplesort does.
    pg_attribute_always_inline int CompareKey(int key, NullableDatum a, NullableDatum b) const {
        SortSupport support = &comparators_[key];
        if (support->comparator == ssup_datum_signed_cmp) {
            return ApplySignedSortComparator(a.value, a.isnull, b.value, b.isnull, support);
        }
        return support->comparator == ssup_datum_int32_cmp
                   ? ApplyInt32SortComparator(a.value, a.isnull, b.value, b.isnull, support)
                   : ApplySortComparator(a.value, a.isnull, b.value, b.isnull, support);
    }

private:
    int size_ = 0;
    AttrNumber* columns_ = nullptr;
    Oid* operators_ = nullptr;
    Oid* collations_ = nullptr;
    bool* nulls_first_ = nullptr;
    SortSupport comparators_ = nullptr;
};

}  // namespace acer
