// A ColumnTest compares one column of a row with constants, without the executor. It takes the commonest
// terms of a variable: `kind = 'view'`, `kind IN ('view', 'search')` and `amount > 400`.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "pg/runtime/server.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace acer {

// It has no destructor.
class ColumnTest {
public:
    // None for any other term. Allocates in CurrentMemoryContext, and may raise a server error.
    static std::optional<ColumnTest> Of(const Expr* term);

    // The slot has the column at the place of the term's Var. May raise a server error.
    bool Passes(TupleTableSlot* row) const;

private:
    enum class Kind : uint8_t { kInteger, kDouble, kText };

    static std::optional<ColumnTest> OfText(const Var* column, const Const* constant, Oid function,
                                            Oid collation, bool is_list);

    Kind kind_ = Kind::kInteger;
    AttrNumber column_ = InvalidAttrNumber;
    int orders_ = 0;  // the pg::Orders of the column to the constant that pass
    Datum constant_ = 0;
    Oid type_ = InvalidOid;
    std::span<std::string_view> strings_;
};

}  // namespace acer
