// ValuePool numbers the distinct values of one column, so that a packed row can hold a number in place of a
// value. Values are distinct if their bytes differ.
#pragma once

#include "cluster/encoding/event_batch.h"
#include "expr/sort_order.h"

namespace acer {

class ValuePool {
public:
    explicit ValuePool(const FormData_pg_attribute& type) : length_(type.attlen), by_value_(type.attbyval) {}

    bool is_varlena() const { return length_ == -1; }
    size_t size() const { return images_.size(); }
    size_t MemoryUsed() const { return images_.MemoryUsed(); }

    // `value` is not toasted. Values with the same bytes must come with the same `key`.
    uint32_t Intern(Datum value, Key key);
    // A value that is passed by reference is copied to CurrentMemoryContext. May raise a server error.
    Datum Get(uint64_t number) const;
    // By number: each value's place by that key of the order. Those that tie share one. Throws server errors.
    Vector<uint32_t> Rank(const SortOrder& order, int key) const;

private:
    int length_;
    bool by_value_;
    StringPool images_;
};

}  // namespace acer
