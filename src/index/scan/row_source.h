// Turns events into rows: tests their visibility, finds their values in the index or in the heap, and
// applies the terms that the index left undecided.
#pragma once

#include "cluster/filter/column_stream.h"
#include "cluster/filter/event_stream.h"
#include "index/scan/candidate_query.h"
#include "index/scan/cell_quals.h"
#include "index/scan/index_view.h"
#include "index/scan/visible_pages.h"

extern "C" {
#include "access/relscan.h"
}

namespace acer {

struct UndecidedTerms {
    List* filter = NIL;
    std::vector<List*> variables;
};

class RowSource {
public:
    RowSource(Relation table, Relation index, const IndexColumns& columns, Snapshot snapshot,
              PlanState* parent, ExprContext* context, const CandidateQuery& query,
              const UndecidedTerms& undecided);

    // The index's columns whose cells Read() needs.
    const std::vector<int>& decoded_columns() const { return decoded_; }
    int64_t heap_fetches() const { return heap_fetches_; }

    // Sorts the events that tie in time, among a stream's latest, into their rows' true order.
    void OrderTies(std::span<Event> events, bool timeless);
    // Prepares those events for Read(). Call it after OrderTies().
    void Prepare(std::span<const Event> events, const EventBatch& cells, IndexView& view);
    // Likewise for a batch, whose events have their places in it as `cells`, and need no order.
    void Prepare(const ColumnBatch& batch, IndexView& view);
    // Instead of Read(): drops from that batch what is no visible candidate, and settles the others'
    // variables.
    void KeepCandidates(ColumnBatch& batch);
    // False if the event is no visible candidate. The row is valid until the next call.
    bool Read(const Event& event, Candidate* candidate);
    // The same, but always from the heap, which gives the true position.
    bool ReadFromHeap(const Event& event, Candidate* candidate);
    // A value, which is not null, of a row that is visible. It is valid until the next call.
    Datum FetchValue(Tid tid, AttrNumber attribute);

    void Close();

private:
    struct Decoded {
        int column;
        int slot_index;
        ValueSpace space;
    };

    void PlanDecoding(const CandidateQuery& query, const UndecidedTerms& undecided);
    bool TryPlanDecoding(const Bitmapset* attributes);
    void ReadVisibilityMap(std::span<const Tid> tids, IndexView& view);
    void OrderByHeap(std::span<Event> events, bool by_time);
    bool FetchFromHeap(Tid tid);
    bool Test(const Event& event, Candidate* candidate);
    bool TestInHeap(Tid tid, uint64_t undecided, Candidate* candidate);
    bool FillFromIndex(const Event& event);
    bool ApplyTerms(TupleTableSlot* slot, uint64_t undecided, Candidate* candidate);

    Relation table_;
    Relation index_;
    const IndexColumns& columns_;
    Snapshot snapshot_;
    ExprContext* context_;
    bool every_row_;
    bool exact_positions_;
    bool sorts_ties_;

    ExprState* filter_ = nullptr;
    std::vector<ExprState*> variables_;
    uint64_t undecided_variables_ = 0;
    CellQuals cell_quals_;
    ExprState* time_ = nullptr;  // only for a numeric time

    bool index_has_terms_ = false;   // the index has every column that the undecided terms read
    bool index_has_output_ = false;  // and every column that the caller reads
    std::vector<int> decoded_;
    std::vector<Decoded> targets_;

    IndexFetchTableData* fetch_ = nullptr;
    TupleTableSlot* heap_slot_ = nullptr;
    TupleTableSlot* index_slot_ = nullptr;
    int64_t heap_fetches_ = 0;
    VisiblePages visible_pages_;

    // By Event::cells, for the events last prepared.
    const EventBatch* cells_ = nullptr;
    Vector<uint64_t> masks_;        // their variables, less those that `cell_quals_` has ruled out
    uint64_t still_undecided_ = 0;  // after that
    Vector<uint8_t> all_visible_;
    bool are_all_visible_ = false;
    Vector<Tid> positions_;
};

}  // namespace acer
