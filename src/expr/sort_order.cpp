#include "expr/sort_order.h"

extern "C" {
#include "parser/parse_oper.h"
}

namespace acer {

SortOrder::SortOrder(int capacity)
    : columns_(palloc_array(AttrNumber, capacity)),
      operators_(palloc_array(Oid, capacity)),
      collations_(palloc_array(Oid, capacity)),
      nulls_first_(palloc_array(bool, capacity)),
      comparators_(palloc0_array(SortSupportData, capacity)) {}

void SortOrder::Add(AttrNumber column, Oid less, Oid collation, bool nulls_first) {
    columns_[size_] = column;
    operators_[size_] = less;
    collations_[size_] = collation;
    nulls_first_[size_] = nulls_first;
    SortSupport comparator = &comparators_[size_++];
    comparator->ssup_cxt = CurrentMemoryContext;
    comparator->ssup_collation = collation;
    comparator->ssup_nulls_first = nulls_first;
    PrepareSortSupportFromOrderingOp(less, comparator);
}

void SortOrder::Add(TupleDesc shape, AttrNumber column, bool descending, bool nulls_first) {
    const Form_pg_attribute attribute = TupleDescAttr(shape, column - 1);
    Oid less = InvalidOid;
    Oid greater = InvalidOid;
    get_sort_group_operators(attribute->atttypid, true, false, descending, &less, nullptr, &greater, nullptr);
    Add(column, descending ? greater : less, attribute->attcollation, nulls_first);
}

Tuplesortstate* SortOrder::BeginSort(TupleDesc shape) const {
    return tuplesort_begin_heap(shape, size_, columns_, operators_, collations_, nulls_first_, work_mem,
                                nullptr, TUPLESORT_NONE);
}

}  // namespace acer
