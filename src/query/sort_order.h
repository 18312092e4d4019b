// Keys by which rows in slots are sorted or compared. It lives in CurrentMemoryContext, and every method
// may raise a server error.
#pragma once

#include "pg/server.h"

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
    // Spills past work_mem.
    Tuplesortstate* BeginSort(TupleDesc shape) const;
    // By the first `keys` keys, which both slots must have deformed.
    int Compare(const TupleTableSlot* a, const TupleTableSlot* b, int keys) const;
    // The first key's place in a slot's values, and how a value of it stands to one that is not null.
    int first_column() const { return columns_[0] - 1; }
    int CompareFirst(NullableDatum left, Datum right) const {
        return ApplySortComparator(left.value, left.isnull, right, false, comparators_);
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
