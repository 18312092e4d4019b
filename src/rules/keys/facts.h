// What is known of some rows at one level of a query: the values of expressions. A value is a Const, a
// placeholder, or null if it is not known.
//
// Everything here may raise a server error, and allocates in CurrentMemoryContext.
#pragma once

#include <cstdint>

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

class Lookups;

// Stands for some one value.
Expr* Placeholder(int number);
// Stands for a value that can be found from these, of which some are placeholders.
Expr* PlaceholderFor(List* inputs);
// Of a Placeholder(); -1 for any other value.
int NumberOfPlaceholder(const void* value);
// Those of all the Placeholder()s that a value comes from.
Bitmapset* PlaceholdersBehind(const void* value);

// Whether whatever equals a value under this collation has the same bytes.
bool ComparesBytes(Oid collation);
bool NamesEntry(const void* join_tree, int entry);

class Facts {
public:
    enum class Basis : uint8_t {
        kStated,    // the query compares it with a constant
        kMatched,   // it equals a value of other rows, but may be spelled otherwise; see spellings.h
        kVerbatim,  // it is that very value
    };

    // With `lookups` it can tell the values of certain subqueries.
    explicit Facts(const Query* query, Lookups* lookups = nullptr) : query_(query), lookups_(lookups) {}
    // A copy that can learn other things.
    Facts* Branch() const;

    // If so, there are no such rows.
    bool refuted() const { return refuted_; }

    // The subject equals the value, or both are null. What is known of it already prevails.
    void Add(const Expr* subject, Expr* value, Basis basis = Basis::kMatched);
    Expr* ValueOf(const Expr* expression) const;
    bool IsKnownAs(const Expr* subject, Basis basis) const;
    bool IsTrue(const Node* condition) const;
    // A certain subquery with values in place of the outer columns that it names, or a placeholder if one of
    // those is; null if one is not known.
    Node* Filled(const Query* subquery) const;
    // With a join's own columns replaced by what they stand for.
    const Expr* WithoutAliases(const Expr* expression) const;

    // The rows pass all of these conditions.
    void Assume(const List* terms);
    // The rows are combined with all that agree with them in these expressions.
    void KeepOnly(const List* keys);
    // The rows may have anything in place of those of this part of FROM.
    void Forget(const Node* join_tree);
    // They have nulls there.
    void Nullify(const Node* join_tree);
    // What concerns the queries around this one, as the next of those would put it.
    Facts* Outward(const Query* outer) const;

private:
    struct Fact {
        const Expr* subject;
        Expr* value;
        Basis basis;
    };

    struct Filling;

    const Fact* Find(const Expr* subject) const;
    Expr* Compute(const Expr* expression) const;
    void Equate(const Node* term);

    const Query* query_;
    Lookups* lookups_;
    List* facts_ = NIL;
    List* null_parts_ = NIL;  // of FROM
    bool refuted_ = false;
};

}  // namespace acer
