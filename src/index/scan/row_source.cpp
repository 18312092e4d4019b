#include "index/scan/row_source.h"

#include "index/scan/terms.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/sysattr.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "utils/fmgrprotos.h"
}

namespace acer {

RowSource::RowSource(Relation table, Relation index, const IndexColumns& columns, Snapshot snapshot,
                     PlanState* parent, ExprContext* context, const CandidateQuery& query,
                     const UndecidedTerms& undecided)
    : table_(table),
      index_(index),
      columns_(columns),
      snapshot_(snapshot),
      context_(context),
      every_row_(query.every_row),
      exact_positions_(query.exact_positions),
      sorts_ties_(query.sorts_ties),
      variables_(undecided.variables.size()),
      cell_quals_(index, columns),
      visible_pages_(table) {
    PlanDecoding(query, undecided);
    pg::Call([&] {
        filter_ = query.whole_filter != nullptr ? query.whole_filter : ExecInitQual(undecided.filter, parent);
        for (size_t variable = 0; variable < variables_.size(); ++variable) {
            variables_[variable] = ExecInitQual(undecided.variables[variable], parent);
            undecided_variables_ |= variables_[variable] != nullptr ? uint64_t{1} << variable : 0;
            if (variables_[variable] != nullptr && index_has_terms_) {
                cell_quals_.Add(static_cast<int>(variable), undecided.variables[variable]);
            }
        }
        if (columns.types[columns.schema.time_column()] == NUMERICOID) {
            time_ = ExecInitExpr(IndexTimeExpression(table, index), parent);
        }
        fetch_ = table_index_fetch_begin(table);
        heap_slot_ = table_slot_create(table, nullptr);
        index_slot_ = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);
        ExecStoreAllNullTuple(index_slot_);
        index_slot_->tts_tableOid = RelationGetRelid(table);
    });
}

void RowSource::Close() {
    pg::Call([&] {
        ExecDropSingleTupleTableSlot(index_slot_);
        ExecDropSingleTupleTableSlot(heap_slot_);
        table_index_fetch_end(fetch_);
    });
}

void RowSource::PlanDecoding(const CandidateQuery& query, const UndecidedTerms& undecided) {
    Bitmapset* tested = nullptr;
    Bitmapset* all = nullptr;
    pg::Call([&] {
        pull_varattnos(As(undecided.filter), 1, &tested);
        for (List* terms : undecided.variables) {
            pull_varattnos(As(terms), 1, &tested);
        }
        all = bms_copy(tested);
        for (const AttrNumber attribute : query.columns) {
            const bool is_known = attribute == TableOidAttributeNumber ||
                                  (attribute == SelfItemPointerAttributeNumber && query.ctid_may_be_root);
            all = is_known ? all : bms_add_member(all, attribute - FirstLowInvalidHeapAttributeNumber);
        }
    });
    index_has_output_ = !exact_positions_ && TryPlanDecoding(all);
    // Terms are still worth testing first: a row that fails them needs no visit to the heap.
    index_has_terms_ = index_has_output_ || (tested != nullptr && TryPlanDecoding(tested));
}

// Plans to decode these attributes, if the index has them all.
bool RowSource::TryPlanDecoding(const Bitmapset* attributes) {
    const std::span<const int16> indexed(index_->rd_index->indkey.values, columns_.schema.columns);
    for (int member = bms_next_member(attributes, -1); member >= 0;
         member = bms_next_member(attributes, member)) {
        const int attribute = member + FirstLowInvalidHeapAttributeNumber;
        const auto found = std::ranges::find(indexed, attribute);
        if (attribute <= 0 || found == indexed.end()) {
            decoded_.clear();
            targets_.clear();
            return false;
        }
        decoded_.push_back(static_cast<int>(found - indexed.begin()));
        targets_.push_back({decoded_.back(), attribute - 1, {}});
    }
    return true;
}

void RowSource::Prepare(std::span<const Event> events, const EventBatch& cells, IndexView& view) {
    cells_ = &cells;
    masks_.resize(events.size());
    for (const Event& event : events) {
        masks_[event.cells] = event.variables;
    }
    still_undecided_ = undecided_variables_ & ~cell_quals_.Test(cells, masks_);
    all_visible_.assign(events.size(), 0);
    if (index_has_terms_) {
        // A position lies on its root's page.
        ReadVisibilityMap(positions_, view);
    }
    pg::Call([&] { pgstat_count_index_tuples(index_, static_cast<int64>(events.size())); });
}

void RowSource::Prepare(const ColumnBatch& batch, IndexView& view) {
    cells_ = &batch.cells;
    positions_ = batch.tids;
    masks_ = batch.variables;
    still_undecided_ = undecided_variables_ & ~cell_quals_.Test(batch.cells, masks_);
    all_visible_.resize(batch.size());
    ReadVisibilityMap(batch.tids, view);
    pg::Call([&] { pgstat_count_index_tuples(index_, static_cast<int64>(batch.size())); });
}

void RowSource::KeepCandidates(ColumnBatch& batch) {
    if (are_all_visible_ && filter_ == nullptr && undecided_variables_ == 0) {
        return;
    }
    RawVector<uint32_t> kept;
    ListWhere(batch.size(), kept, [&](uint32_t event) {
        uint64_t& variables = batch.variables[event] = masks_[event];
        if (all_visible_[event] != 0 && filter_ == nullptr && (variables & still_undecided_) == 0) {
            return every_row_ || variables != 0;
        }
        host::PollInterrupts();
        Candidate candidate;
        const bool passes = Test({0, batch.tids[event], variables, event}, &candidate);
        variables = candidate.variables;
        return passes;
    });
    batch.Keep(kept);
}

Datum RowSource::FetchValue(Tid tid, AttrNumber attribute) {
    bool is_null = !FetchFromHeap(tid);
    const Datum value = is_null ? 0 : pg::Call([&] { return slot_getattr(heap_slot_, attribute, &is_null); });
    CheckStored(!is_null, "An event has a value that its row lacks.");
    return value;
}

// The index knows the root of a row's HOT chain, which gives its page but not its place on it.
void RowSource::OrderTies(std::span<Event> events, bool timeless) {
    positions_.resize(events.size());
    for (const Event& event : events) {
        ACER_ASSERT(event.cells < events.size());
        positions_[event.cells] = event.tid;
    }
    const bool lossy = time_ != nullptr && !timeless;
    // Read() will have each row's true position from the heap anyway.
    if (sorts_ties_ && !index_has_output_ && !lossy) {
        return;
    }
    for (auto first = events.begin(); first != events.end();) {
        const bool tied = first + 1 != events.end() && first[1].time == first->time;
        const bool by_time = tied && lossy && !IsShortDecimal(first->time);
        const auto past = std::find_if(first + 1, events.end(), [&](const Event& event) {
            return event.time != first->time || (!by_time && BlockOf(event.tid) != BlockOf(first->tid));
        });
        if (past - first > 1) {
            OrderByHeap({first, past}, by_time);
        }
        first = past;
    }
}

void RowSource::ReadVisibilityMap(std::span<const Tid> tids, IndexView& view) {
    are_all_visible_ = visible_pages_.Look(tids, all_visible_);
    // VACUUM may have removed a dead row that we still hold, and then found its page all visible.
    if (view.WasVacuumed()) {
        std::ranges::fill(all_visible_, 0);
        are_all_visible_ = false;
    }
}

void RowSource::OrderByHeap(std::span<Event> events, bool by_time) {
    // A row that is not visible is never returned, so its place in the order does not matter.
    Vector<Datum> times(by_time ? positions_.size() : 0);
    for (const Event& event : events) {
        host::PollInterrupts();
        if (!FetchFromHeap(event.tid)) {
            continue;
        }
        positions_[event.cells] = ToTid(heap_slot_->tts_tid);
        if (by_time) {
            times[event.cells] = pg::Call([&] {
                bool is_null = false;
                ResetExprContext(context_);
                context_->ecxt_scantuple = heap_slot_;
                return PointerGetDatum(
                    PG_DETOAST_DATUM_COPY(ExecEvalExprSwitchContext(time_, context_, &is_null)));
            });
        }
    }
    std::ranges::sort(events, [&](const Event& left, const Event& right) {
        int order = 0;
        if (by_time && (times[left.cells] == 0 || times[right.cells] == 0)) {
            order = static_cast<int>(times[left.cells] != 0) - static_cast<int>(times[right.cells] != 0);
        } else if (by_time) {
            host::PollInterrupts();
            order = pg::Call([&] {
                return DatumGetInt32(DirectFunctionCall2(numeric_cmp, times[left.cells], times[right.cells]));
            });
        }
        return order != 0 ? order < 0 : positions_[left.cells] < positions_[right.cells];
    });
    for (const Event& event : events) {
        if (by_time && times[event.cells] != 0) {
            pfree(DatumGetPointer(times[event.cells]));
        }
    }
}

bool RowSource::FetchFromHeap(Tid tid) {
    ++heap_fetches_;
    return pg::Call([&] {
        ItemPointerData pointer = ToItemPointer(tid);
        bool call_again = false;
        if (!table_index_fetch_tuple(fetch_, &pointer, snapshot_, heap_slot_, &call_again, nullptr)) {
            return false;
        }
        pgstat_count_heap_fetch(index_);
        return true;
    });
}

bool RowSource::FillFromIndex(const Event& event) {
    for (Decoded& target : targets_) {
        const Cell cell = cells_->cell(target.column, event.cells);
        if (cell.tag == kInexactTag) {
            return false;
        }
        index_slot_->tts_isnull[target.slot_index] = cell.is_null();
        index_slot_->tts_values[target.slot_index] =
            cell.is_null() ? 0
                           : MakeValue(columns_.types[target.column], cell, target.space,
                                       context_->ecxt_per_tuple_memory);
    }
    return true;
}

bool RowSource::ApplyTerms(TupleTableSlot* slot, uint64_t undecided, Candidate* candidate) {
    candidate->slot = slot;
    undecided &= candidate->variables;
    if (filter_ == nullptr && undecided == 0) {
        return true;
    }
    context_->ecxt_scantuple = slot;
    return pg::Call([&] {
        MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
        const bool exists = ExecQual(filter_, context_);
        for (uint64_t left = exists ? undecided : 0; left != 0; left &= left - 1) {
            const int variable = std::countr_zero(left);
            if (!ExecQual(variables_[variable], context_)) {
                candidate->variables &= ~(uint64_t{1} << variable);
            }
        }
        MemoryContextSwitchTo(caller);
        return exists && (every_row_ || candidate->variables != 0);
    });
}

// Read(), except that the row may lack the columns that no term reads.
bool RowSource::Test(const Event& event, Candidate* candidate) {
    ACER_ASSERT(cells_ != nullptr && event.cells < all_visible_.size());
    candidate->variables = masks_[event.cells];
    if (candidate->variables == 0 && !every_row_) {
        return false;
    }
    // Terms see only visible rows: on any other they might raise an error.
    ResetExprContext(context_);
    if (all_visible_[event.cells] == 0 || !index_has_terms_ || !FillFromIndex(event)) {
        return TestInHeap(event.tid, still_undecided_, candidate);
    }
    candidate->position = index_slot_->tts_tid = ToItemPointer(positions_[event.cells]);
    return ApplyTerms(index_slot_, still_undecided_, candidate);
}

bool RowSource::TestInHeap(Tid tid, uint64_t undecided, Candidate* candidate) {
    if (!FetchFromHeap(tid)) {
        return false;
    }
    candidate->position = heap_slot_->tts_tid;
    return ApplyTerms(heap_slot_, undecided, candidate);
}

bool RowSource::Read(const Event& event, Candidate* candidate) {
    if (!Test(event, candidate)) {
        return false;
    }
    if (index_has_output_ || candidate->slot == heap_slot_) {
        return true;
    }
    if (!FetchFromHeap(event.tid)) {
        return false;
    }
    candidate->slot = heap_slot_;
    candidate->position = heap_slot_->tts_tid;
    return true;
}

bool RowSource::ReadFromHeap(const Event& event, Candidate* candidate) {
    ResetExprContext(context_);
    candidate->variables = event.variables;
    return TestInHeap(event.tid, undecided_variables_, candidate);
}

}  // namespace acer
