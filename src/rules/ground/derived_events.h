// DerivedEvents holds the possible events of one type. The rules' rows go into a tuplesort. Reading the
// events gives each row its random draw, and merges equal rows into one event. Everything throws server
// errors.
#pragma once

#include <vector>

#include "expr/sort_order.h"
#include "rules/ground/draw_log.h"
#include "rules/keys/coverage.h"
#include "rules/run/runner.h"
#include "rules/run/spellings.h"

extern "C" {
#include "utils/resowner.h"
}

namespace acer {

class DerivedEvents {
public:
    // Keeps using the current memory context and resource owner. A condition has no `type` or attributes.
    DerivedEvents(Oid type, EventColumns columns, Circuit& circuit, const NodeNotes& notes);
    void Close();

    const EventColumns& columns() const { return columns_; }
    int attribute_count() const { return static_cast<int>(columns_.attributes.size()); }
    Coverage& coverage() { return coverage_; }

    // Attributes the rows that are added from now on to this rule.
    void BeginFiring(const char* rule, const char* subject);
    // Discards the rows added since BeginFiring(), or only those that are `among` some events.
    void CancelFiring() { firings_.back().cancelled.AddEverything(); }
    void CancelFiring(const KeySet& among) { firings_.back().cancelled.AddAll(among); }
    // The row begins with the attributes and the probability.
    void Add(const TupleTableSlot* row, Literal lineage);

    // The events so far, in order of their attributes; valid until the next call that follows an Add(). An
    // event has a row for each of its spellings, but with Role::kAsked only for the least.
    const StoredRows& Events(NodeName::Role role = NodeName::Role::kDerived);
    // Gives each event's attributes and literal, outside pg::Call().
    void ForEach(const std::function<void(const TupleTableSlot*, Literal)>& visit);

private:
    struct Firing {
        const char* rule;
        const char* subject;
        uint64_t key;
        KeySet cancelled;
    };

    void Put(const TupleTableSlot* attributes, double probability, Literal lineage, int firing);
    void Merge(NodeName::Role role);
    bool LooksLikeFirst(const TupleTableSlot* row) const;
    void StoreSpellings(const Vector<Literal>& ways, NodeName::Role role, bool needs_name);
    Literal Fire(const TupleTableSlot* row);
    void Store(const TupleTableSlot* attributes, Literal literal, const NodeName::Role* role);
    std::string_view NameOf(const TupleTableSlot* attributes) const;

    Circuit& circuit_;
    NodeNotes notes_;
    const host::Heap* heap_;
    MemoryContext memory_;
    ResourceOwner owner_;
    MemoryContext row_memory_ = nullptr;
    EventColumns columns_;
    const char* name_ = "";
    std::vector<Firing> firings_;
    Coverage coverage_{{nullptr, 0}};
    const List* key_order_ = NIL;
    ColumnSet spelled_;  // the attributes that have spellings

    // A row to be sorted has the attributes, its probability, its lineage and its firing. An event has the
    // attributes, a null in place of the probability, and its literal.
    SortOrder order_;
    Tuplesortstate* sort_ = nullptr;
    TupleTableSlot* unsorted_ = nullptr;
    TupleTableSlot* sorted_ = nullptr;
    TupleTableSlot* first_equal_ = nullptr;
    TupleTableSlot* event_ = nullptr;
    StoredRows events_;
    Vector<std::pair<MinimalTuple, Literal>> variants_;  // rows that equal the first, but look different
    bool is_split_ = false;                              // some event has several rows
};

}  // namespace acer
