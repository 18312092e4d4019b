// ExplicitEvents gives a literal of the circuit to each row of one declared relation, when a rule first reads
// that row. Rows that no rule selects cost nothing. Everything throws server errors.
#pragma once

#include <map>

#include "base/word_table.h"
#include "rules/catalog/catalog.h"
#include "rules/ground/draw_log.h"
#include "rules/run/row_image.h"

extern "C" {
#include "executor/tuptable.h"
#include "storage/itemptr.h"
#include "utils/relcache.h"
#include "utils/resowner.h"
#include "utils/sortsupport.h"
}

namespace acer {

class ExplicitEvents {
public:
    // Keeps using the current memory context, heap and resource owner.
    ExplicitEvents(const Declaration& declaration, Circuit& circuit, const NodeNotes& notes);
    void Close();

    const Declaration& declaration() const { return declaration_; }
    bool may_show_rows() const { return may_show_rows_; }

    // The row with this ctid in the declared table, or in a child of it.
    Literal OfTableRow(Oid table, ItemPointer tid);
    // The row that a declared view makes of the table row with this ctid.
    Literal OfViewRow(Oid table, ItemPointer tid, Datum record);
    // A row that has no ctid. Each call makes a new event.
    Literal OfRow(const RowImage& row);

    // Whether adding a row raised an error. The object is unusable after that.
    bool failed() const { return tids_.size() != literals_.size(); }
    // The ids that were met since the last call.
    Vector<Datum> TakeNewIds() { return std::exchange(new_ids_, {}); }

private:
    // Where the declared columns are in a row, from 0; -1 for no id.
    struct Columns {
        Oid table;
        int probability;
        int id;
        const List* order = NIL;  // see RestoredOrder()
    };
    struct IdOrder {
        SortSupport comparator;
        bool operator()(Datum a, Datum b) const;
    };

    template <typename Make>
    Literal Remember(Oid table, ItemPointer tid, Make make);
    void OpenTable(Oid table);
    Literal Add(const RowImage& row, Columns columns);
    double ProbabilityOf(const RowImage& row, Columns columns) const;
    ChoiceId ChoiceOf(const RowImage& row, int id_column, uint64_t key);
    std::string RowDetail(const RowImage& row) const;

    Declaration declaration_;
    Circuit& circuit_;
    NodeNotes notes_;
    const host::Heap* heap_;
    MemoryContext memory_;
    ResourceOwner owner_;
    MemoryContext row_memory_ = nullptr;
    const char* name_ = nullptr;
    uint64_t key_ = 0;
    bool may_show_rows_ = false;
    double rounding_ = 0;
    FmgrInfo to_double_{};  // unset for double precision
    SortSupportData id_comparator_{};

    WordTable tids_;
    Vector<Literal> literals_;  // by tid
    std::map<Datum, ChoiceId, IdOrder, HostAllocator<std::pair<const Datum, ChoiceId>>> choices_;
    Vector<Datum> new_ids_;

    std::map<Oid, const List*> orders_;  // by table, since a join may go back and forth among partitions
    Relation table_ = nullptr;           // the one that was read last
    TupleTableSlot* slot_ = nullptr;
    Columns table_columns_{};
};

}  // namespace acer
