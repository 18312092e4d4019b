// Analyses the text argument of a function that takes a query as text, such as acer.query, without running
// it. Parameters whose values are not yet known are replaced by dummy values, called stand-ins.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "pg/runtime/server.h"

namespace acer {

enum class TextForm : uint8_t {
    kStatement,  // the values of the parameters follow it
    kClause,     // likewise, and a source comes before it
    kCondition,  // it has no parameters, and may be null
    kQuery,      // a statement that has no parameters
    kFilter,     // a condition on the rows of the relation that the first argument names, or has the type of
};

struct TextFunction {
    bool has_parameters() const { return form == TextForm::kStatement || form == TextForm::kClause; }

    std::string_view name;
    int text_argument;
    TextForm form;
};

// An entry for each text argument, if the node calls such a function. May raise a server error.
std::span<const TextFunction> TextFunctionsOf(const Node* node);

struct TextCall {
    const FuncExpr* call;
    const TextFunction& function;
    bool is_among_stand_ins;  // the call is inside a text with stand-ins, so its arguments may hold some
};

struct Meaning {
    bool is_constant = true;
    bool has_stand_ins = false;     // for parameters whose values are not known before the query runs
    Query* query = nullptr;         // null for a null condition, too
    const char* failure = nullptr;  // the message, if it has an error
    Oid source = InvalidOid;        // of a clause, if it is a literal, which the catalogs record
};

// A null `search_path` is the session's. Throws only a cancel or a timeout.
Meaning MeaningOf(const TextCall& text, const char* search_path);

}  // namespace acer
