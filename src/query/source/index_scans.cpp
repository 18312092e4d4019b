#include "query/source/index_scans.h"

#include <cmath>

#include "index/storage/options.h"
#include "query/source/overlap.h"

namespace acer {
namespace {

// Each can add an interval to the region, which is kept in memory.
constexpr double kMostEventsForRegion = 100'000;

}  // namespace

IndexScans::IndexScans(const SourceIndexes& indexes, bool other_rows, std::optional<Intervals> times)
    : indexes_(indexes) {
    ACER_ASSERT(indexes.are_used() && !(times && indexes.spans_tables()));
    const MatchWindow* window = indexes.window();
    if (!indexes.spans_tables()) {
        OpenSoleTable(std::move(times));
    } else if (!other_rows && window != nullptr && std::isfinite(window->span().value_or(INFINITY))) {
        OpenWithWindow();
    } else {
        for (int table = 0; table < std::ssize(indexes.tables()); ++table) {
            scans_.push_back({table, indexes.tables()[table].order() == IndexOrder::kByTime, nullptr, {}});
        }
    }
}

void IndexScans::OpenSoleTable(std::optional<Intervals> times) {
    const TableIndex& table = indexes_.tables()[0];
    bool by_time = table.order() != IndexOrder::kOther;
    std::unique_ptr<CandidateScan> scan =
        table.Open(by_time, false, table.order() == IndexOrder::kByTime ? std::move(times) : std::nullopt);
    if (table.order() == IndexOrder::kPerhapsByTime && !scan->TimeFollowsPhysicalOrder()) {
        scan->Close();
        by_time = false;
        scan = table.Open(false);
    }
    scans_.push_back({0, by_time, std::move(scan), {}});
}

void IndexScans::OpenWithWindow() {
    const auto tables = static_cast<int>(indexes_.tables().size());
    std::vector<std::optional<TimeSpread>> spreads;
    for (int table = 0; table < tables; ++table) {
        scans_.push_back({table, true, indexes_.tables()[table].Open(true), {}});
        spreads.push_back(scans_.back().scan->Spread());
    }
    std::vector<Overlap> overlaps = FindOverlaps(spreads);
    if (std::ranges::any_of(overlaps, &Overlap::whole) && WindowFilterIsEnabled()) {
        FindRegion();
    }
    for (int table = 0; table < tables; ++table) {
        Overlap& overlap = overlaps[table];
        if (overlap.whole) {
            std::exchange(scans_[table].scan, nullptr)->Close();
        } else if (!overlap.times.empty()) {
            scans_[table].scan->LeaveOut(overlap.times);
            scans_.push_back({table, true, nullptr, std::move(overlap.times)});
        }
    }
}

// While each table has just its first scan.
void IndexScans::FindRegion() {
    std::pair<double, int> rarest(kMostEventsForRegion, -1);
    for (const Requirement& part : PartsOfAll(indexes_.tables()[0].query().required)) {
        if (part.kind == Requirement::Kind::kVariable) {
            double events = 0;
            for (const Scan& scan : scans_) {
                events += scan.scan->ExpectedEvents(part.variable);
            }
            rarest = std::min(rarest, {events, part.variable});
        }
    }
    if (rarest.second < 0) {
        return;
    }
    region_.emplace();
    for (const Scan& scan : scans_) {
        region_ = Unite(*region_, scan.scan->TimesNear(rarest.second));
    }
}

bool IndexScans::Next(Candidate* candidate) {
    for (; current_ < scans_.size(); ++current_) {
        Scan& scan = scans_[current_];
        if (!scan.scan) {
            scan.scan = indexes_.tables()[scan.table].OpenFirstPhase(std::move(scan.times),
                                                                     region_ ? &*region_ : nullptr);
        }
        if (scan.scan->Next(candidate)) {
            return true;
        }
        CloseScan(scan);
    }
    return false;
}

void IndexScans::Close() {
    for (Scan& scan : scans_) {
        CloseScan(scan);
    }
}

void IndexScans::CloseScan(Scan& scan) {
    if (scan.scan) {
        statistics_.Add(scan.scan->Statistics());
        std::exchange(scan.scan, nullptr)->Close();
    }
}

}  // namespace acer
