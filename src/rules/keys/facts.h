// Facts records the known values of expressions for some rows at one level of a query, so that Influence can
// follow a key through the query. A value is a Const, a placeholder, or null if it is not known.
//
// Everything here may raise a server error, and allocates in CurrentMemoryContext.
#pragma once

#include <cstdint>

#include "pg/runtime/server.h"

namespace acer {

class Lookups;

// Stands for one unspecified value, to find out which outputs that value determines.
Expr* Placeholder(int number);
// Stands for a value that can be computed from `inputs`, some of which are placeholders.
Expr* PlaceholderFor(List* inputs);
// The number of a Placeholder(); -1 for any other value.
int NumberOfPlaceholder(const void* value);
// The numbers of all the Placeholder()s that a value is computed from.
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
    // A copy to which facts can be added independently.
    Facts* Branch() const;

    // Whether the facts contradict the query's quals, so that there are no such rows.
    bool refuted() const { return refuted_; }

    // Records that the subject equals the value, or both are null. An earlier fact about it prevails.
    void Add(const Expr* subject, Expr* value, Basis basis = Basis::kMatched);
    Expr* ValueOf(const Expr* expression) const;
    bool IsKnownAs(const Expr* subject, Basis basis) const;
    bool IsTrue(const Node* condition) const;
    // A certain subquery with values in place of the outer columns that it names, or a placeholder if one of
    // those is; null if one is not known.
    Node* Filled(const Query* subquery) const;
    // With a join's own columns replaced by what they stand for.
    const Expr* WithoutAliases(const Expr* expression) const;

    // Adds what follows from the rows passing all of these quals.
    void Assume(const List* terms);
    // Keeps only the facts about `keys` and outer columns, as when the rows are grouped by `keys`.
    void KeepOnly(const List* keys);
    // Drops the facts about the columns of this part of FROM.
    void Forget(const Node* join_tree);
    // Records that those columns are null, as after an outer join.
    void Nullify(const Node* join_tree);
    // The facts about outer columns, translated to the level of the enclosing query.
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
