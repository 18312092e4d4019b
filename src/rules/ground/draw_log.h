// DrawLog keeps the row behind each random draw of a circuit, for acer.why. Everything here throws server
// errors.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "inference/export/network.h"
#include "rules/catalog/catalog.h"
#include "rules/run/row_image.h"

namespace acer {

// Keeps using the current memory context and heap.
class DrawLog {
public:
    struct Entry {
        uint32_t node;
        Oid source;
        const char* rule;  // null for a declared row
        Datum event;       // a record, without the probability; 0 if the user may not see it
    };

    // `row` is laid out as `table`, which is the declared relation or a child of it. It is null if it is
    // hidden.
    void AddRow(Literal literal, const Declaration& declaration, Oid table, const RowImage* row);
    void AddChance(Literal literal, Oid type, const EventColumns& columns, const char* rule,
                   const RowImage& attributes);

    // In order of their nodes.
    std::span<const Entry> entries() const { return entries_; }
    const Entry& EntryOf(uint32_t node) const;

private:
    // How a table's rows become records.
    struct Form {
        TupleDesc shape = nullptr;
        std::vector<int> places;  // of its fields in a row, from 0
    };

    Form MakeForm(TupleDesc described, std::span<const AttrNumber> columns) const;
    void Add(Entry entry, const Form& form, const RowImage* row);

    const host::Heap* heap_ = host::CurrentHeap();
    MemoryContext memory_ = CurrentMemoryContext;
    std::map<Oid, Form> forms_;  // by table
    Vector<Entry> entries_;
};

// Who is to be told what the nodes of a circuit stand for.
struct NodeNotes {
    Vector<NodeName>* names = nullptr;  // for a network
    DrawLog* draws = nullptr;           // for an explanation
};

}  // namespace acer
