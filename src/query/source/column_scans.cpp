#include "query/source/column_scans.h"

#include <cmath>

#include "index/storage/operation.h"
#include "index/storage/options.h"

namespace acer {
namespace {

// The filter may take this part of acer.max_memory.
constexpr size_t kFilterMemoryParts = 16;

}  // namespace

ColumnScans::ColumnScans(const SourceIndexes& indexes, const Slice* slice) : indexes_(indexes) {
    for (const TableIndex& table : indexes.tables()) {
        table.OpenColumns(scans_, slice);
        expected_rows_ += scans_.back().reader().clusters().expected_of_any();
    }
}

bool ColumnScans::KeepTo(const Slice& slice) const {
    return slice.is_whole() || std::ranges::all_of(scans_, [&](const ColumnScan& scan) {
               const CandidateQuery& query = scan.reader().query();
               return slice.by_time() ? query.times && query.skip_null_times
                                      : query.sliced != nullptr && scan.reader().ColumnOf(query.sliced) >= 0;
           });
}

double ColumnScans::RowsPastFilter() const {
    constexpr double kRowsNearAnchor = 2;
    double anchors = 0;
    const bool filters = ChooseAnchor(&anchors) != nullptr && anchors <= kMostAnchorShare * expected_rows_ &&
                         !scans_[0].reader().PartitionColumns().empty();
    return filters ? std::min(expected_rows_, (1 + kRowsNearAnchor) * anchors) : expected_rows_;
}

void ColumnScans::FillFilter() {
    ChoosePartitionColumns();
    double anchors = 0;
    const Requirement* anchor = ChooseAnchor(&anchors);
    if (anchor == nullptr || partition_columns_[0].empty() || !WindowFilterIsEnabled() ||
        anchors > kMostAnchorShare * expected_rows_) {
        return;
    }
    filter_.emplace(ReachOf(*anchor), anchors, query_settings.memory_limit() / kFilterMemoryParts);
    for (size_t table = 0; table < size(); ++table) {
        scans_[table].AddAnchors(anchor->variable, partition_columns_[table], *filter_);
    }
}

// The rarest variable that every match has, or null. Sets `expected` to the number of its events.
const Requirement* ColumnScans::ChooseAnchor(double* expected) const {
    const Requirement* rarest = nullptr;
    for (const Requirement& part : PartsOfAll(scans_[0].reader().query().required)) {
        if (part.kind != Requirement::Kind::kVariable) {
            continue;
        }
        double events = 0;
        for (const ColumnScan& scan : scans_) {
            events += scan.reader().clusters().Expected(part.variable);
        }
        if (rarest == nullptr || events < *expected) {
            rarest = &part;
            *expected = events;
        }
    }
    return rarest;
}

// Those keys that serve in every table.
void ColumnScans::ChoosePartitionColumns() {
    for (const ColumnScan& scan : scans_) {
        partition_columns_.push_back(scan.reader().PartitionColumns());
    }
    for (auto key = std::ssize(partition_columns_[0]) - 1; key >= 0; --key) {
        if (std::ranges::any_of(partition_columns_,
                                [&](const std::vector<int>& own) { return own[key] < 0; })) {
            for (std::vector<int>& own : partition_columns_) {
                own.erase(own.begin() + key);
            }
        }
    }
}

std::optional<AnchorFilter::Reach> ColumnScans::ReachOf(const Requirement& anchor) const {
    const IndexReader& reader = scans_[0].reader();
    const Schema& schema = reader.columns().schema;
    const std::optional<Window> window = reader.MakeWindow();
    if (indexes_.order() != IndexOrder::kByTime || !window ||
        schema.kinds[schema.time_column()] != KeyKind::kInteger) {
        return std::nullopt;
    }
    // Where rows must be adjacent, the matcher tries terms on them before it knows of a match. No row that it
    // can reach may be missing, lest a term fail on rows that are no neighbours.
    const CandidateQuery& query = reader.query();
    const bool before = query.every_row || NeedsEarlierRows(anchor, query.look_earlier);
    const bool after = query.every_row || NeedsLaterRows(anchor, query.look_later);
    return AnchorFilter::Reach{before ? window->steps() : 0, after ? window->steps() : 0};
}

ColumnScan& ColumnScans::Start(size_t table, std::vector<int> columns) {
    if (partition_columns_.empty()) {
        FillFilter();
    }
    ColumnPlan plan;
    plan.partition_columns = partition_columns_[table];
    plan.filter = filter_ ? &*filter_ : nullptr;
    plan.columns = std::move(columns);
    scans_[table].Start(std::move(plan));
    return scans_[table];
}

TupleTableSlot* ColumnScans::NextRow() {
    Candidate candidate;
    while (current_ == nullptr || !current_->Next(&candidate)) {
        if (tables_begun_ >= size()) {
            return nullptr;
        }
        current_ = &Start(tables_begun_++, {});
    }
    return pg::Call([&] {
        return indexes_.tables()[tables_begun_ - 1].RowOf(candidate,
                                                          static_cast<int64_t>(ToTid(candidate.position)));
    });
}

void ColumnScans::Close() {
    for (ColumnScan& scan : scans_) {
        statistics_.Add(scan.Statistics());
        scan.Close();
    }
    scans_.clear();
    current_ = nullptr;
}

}  // namespace acer
