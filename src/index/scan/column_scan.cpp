#include "index/scan/column_scan.h"

#include "index/storage/operation.h"

namespace acer {

ColumnScan::ColumnScan(Relation table, Relation index, Snapshot snapshot, PlanState* parent,
                       CandidateQuery query)
    : reader_(table, index, snapshot, parent, std::move(query)) {
    reader_.ReadBufferOnce();
    reader_.view().ReleasePage();
}

void ColumnScan::AddAnchors(int variable, const std::vector<int>& partition_columns, AnchorFilter& filter) {
    ColumnPlan plan;
    plan.wanted = {variable};
    plan.skip_null_times = filter.reads_time();
    plan.partition_columns = partition_columns;
    ReportingDamage(reader_.index(),
                    [&] { ColumnStream(reader_.clusters(), std::move(plan)).AddAllTo(filter); });
    reader_.view().ReleasePage();
}

void ColumnScan::Start(ColumnPlan plan) {
    plan.wanted = reader_.WantedTests();
    plan.skip_null_times = reader_.query().skip_null_times;
    std::ranges::copy(reader_.rows().decoded_columns(), std::back_inserter(plan.columns));
    std::ranges::sort(plan.columns);
    plan.columns.erase(std::unique(plan.columns.begin(), plan.columns.end()), plan.columns.end());
    stream_.emplace(reader_.clusters(), std::move(plan));
    batch_ = nullptr;
}

ColumnBatch* ColumnScan::ReadEvents() {
    return ReportingDamage(reader_.index(), [&] {
        ColumnBatch* batch = stream_->Next();
        reader_.view().ReleasePage();
        if (batch != nullptr) {
            reader_.rows().Prepare(*batch, reader_.view());
        }
        return batch;
    });
}

const ColumnBatch* ColumnScan::NextBatch() {
    ColumnBatch* batch = ReadEvents();
    for (; batch != nullptr; batch = ReadEvents()) {
        reader_.rows().KeepCandidates(*batch);
        if (batch->size() > 0) {
            break;
        }
    }
    reader_.CheckSnapshotAge();
    return batch;
}

bool ColumnScan::Next(Candidate* candidate) {
    bool found = false;
    while (!found) {
        host::PollInterrupts();
        if (batch_ == nullptr || next_event_ == batch_->size()) {
            batch_ = ReadEvents();
            next_event_ = 0;
        }
        if (batch_ == nullptr) {
            break;
        }
        const uint32_t event = next_event_++;
        found = reader_.rows().Read({0, batch_->tids[event], batch_->variables[event], event}, candidate);
    }
    reader_.CheckSnapshotAge();
    return found;
}

Datum ColumnScan::FetchValue(Tid tid, int column) {
    const AttrNumber attribute = reader_.index()->rd_index->indkey.values[column];
    ACER_ASSERT(attribute > 0);
    return ReportingDamage(reader_.index(), [&] { return reader_.rows().FetchValue(tid, attribute); });
}

CandidateStatistics ColumnScan::Statistics() const {
    CandidateStatistics statistics = reader_.Statistics();
    for (int variable = 0; stream_ && variable < std::ssize(statistics.variables); ++variable) {
        statistics.variables[variable] = stream_->counts(variable);
    }
    return statistics;
}

}  // namespace acer
