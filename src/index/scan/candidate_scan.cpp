// index_reader.h finds the clusters, cluster/filter/event_stream.h filters them, and row_source.h makes rows
// of what is left.
#include "index/scan/candidate_scan.h"

#include "index/scan/index_reader.h"
#include "index/scan/order_check.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"

namespace acer {
namespace {

class IndexCandidateScan final : public CandidateScan {
public:
    IndexCandidateScan(Relation table, Relation index, Snapshot snapshot, PlanState* parent,
                       CandidateQuery query)
        : reader_(table, index, snapshot, parent, std::move(query)) {}

    std::vector<int> FilterOrder() override { return reader_.FilterOrder(); }
    double ExpectedEvents(int variable) const override { return reader_.clusters().Expected(variable); }

    Intervals TimesNear(int variable) override {
        ACER_ASSERT(stream_ == nullptr);
        const std::optional<Window> window = reader_.MakeWindow();
        Intervals times;
        ReportingDamage(reader_.index(), [&] {
            reader_.ReadBufferOnce();
            StreamPlan plan;
            plan.wanted = {variable};
            plan.skip_null_times = true;
            plan.limits = BatchLimits::Within(reader_.query().memory);
            EventStream stream(reader_.clusters(), std::move(plan));
            for (std::span<Event> events = stream.Next(); !events.empty(); events = stream.Next()) {
                reader_.view().ReleasePage();
                for (const Event& event : events) {
                    Append(times, window ? KeyInterval{window->Before(event.time), window->After(event.time)}
                                         : KeyInterval{});
                }
            }
        });
        reader_.view().ReleasePage();
        return times;
    }

    bool TimeFollowsPhysicalOrder() override {
        ACER_ASSERT(stream_ == nullptr);
        return ReportingDamage(reader_.index(), [&] {
            reader_.ReadBufferOnce();
            StreamPlan plan;
            plan.wanted = reader_.WantedTests();
            plan.limits = BatchLimits::Within(reader_.query().memory);
            EventStream stream(reader_.clusters(), std::move(plan));
            const bool follows = CheckOrder(stream);
            return follows;
        });
    }

    std::optional<TimeSpread> Spread() override {
        ReportingDamage(reader_.index(), [&] { reader_.ReadBufferOnce(); });
        reader_.view().ReleasePage();
        const ClusterSet& clusters = reader_.clusters();
        KeyInterval held{kMaxKey, 0};
        for (uint32_t cluster = 0; cluster < clusters.size(); ++cluster) {
            if (!clusters[cluster].timeless) {
                held = {std::min(held.low, clusters[cluster].times.low),
                        std::max(held.high, clusters[cluster].times.high)};
            }
        }
        if (held.low > held.high) {
            return std::nullopt;
        }
        const std::optional<Window> window = reader_.MakeWindow();
        return TimeSpread{
            held, window ? KeyInterval{window->Before(held.low), window->After(held.high)} : KeyInterval{}};
    }

    void LeaveOut(Intervals times) override { left_out_ = std::move(times); }

    bool Next(Candidate* candidate) override {
        for (;;) {
            host::PollInterrupts();
            if (events_.empty() && !ReportingDamage(reader_.index(), [&] { return ReadEvents(); })) {
                reader_.CheckSnapshotAge();
                return false;
            }
            const Event& event = events_.front();
            events_ = events_.subspan(1);
            if (!left_out_.empty() && !stream_->timeless() &&
                !Overlapping(left_out_, {event.time, event.time}).empty()) {
                continue;
            }
            const bool found = reader_.rows().Read(event, candidate);
            if (found) {
                reader_.CheckSnapshotAge();
                return true;
            }
        }
    }

    int64_t heap_fetches() override { return reader_.rows().heap_fetches(); }

    CandidateStatistics Statistics() const override {
        CandidateStatistics statistics = reader_.Statistics();
        for (int variable = 0; stream_ && variable < std::ssize(statistics.variables); ++variable) {
            statistics.variables[variable] = stream_->counts(variable);
        }
        return statistics;
    }

    void Close() override { reader_.Close(); }

private:
    StreamPlan MakePlan() {
        StreamPlan plan;
        plan.wanted = reader_.WantedTests();
        plan.required = RarestFirst(reader_.query().required, reader_.clusters());
        plan.window = WindowFilterIsEnabled() ? reader_.MakeWindow() : std::nullopt;
        plan.look_earlier = reader_.query().look_earlier;
        plan.look_later = reader_.query().look_later;
        plan.skip_null_times = reader_.query().skip_null_times;
        plan.region = reader_.query().region;
        plan.partition_columns = reader_.PartitionColumns();
        std::erase(plan.partition_columns, -1);
        plan.columns = reader_.rows().decoded_columns();
        plan.limits = BatchLimits::Within(reader_.query().memory);
        return plan;
    }

    std::span<Event> NextEvents(EventStream& stream) {
        const std::span<Event> events = stream.Next();
        reader_.view().ReleasePage();
        reader_.rows().OrderTies(events, stream.timeless());
        return events;
    }

    bool ReadEvents() {
        if (!stream_) {
            reader_.ReadBufferOnce();
            stream_ = std::make_unique<EventStream>(reader_.clusters(), MakePlan());
        }
        events_ = NextEvents(*stream_);
        reader_.rows().Prepare(events_, stream_->cells(), reader_.view());
        return !events_.empty();
    }

    bool CheckOrder(EventStream& stream) {
        OrderCheck check(reader_.rows());
        for (std::span<Event> events = NextEvents(stream); !events.empty(); events = NextEvents(stream)) {
            for (const Event& event : events) {
                host::PollInterrupts();
                Candidate candidate;
                if (stream.timeless() ? reader_.rows().ReadFromHeap(event, &candidate) : !check.Add(event)) {
                    return false;
                }
            }
        }
        return true;
    }

    IndexReader reader_;
    std::unique_ptr<EventStream> stream_;
    std::span<Event> events_;
    Intervals left_out_;
};

}  // namespace

std::unique_ptr<CandidateScan> CandidateScan::Open(Relation table, Relation index, Snapshot snapshot,
                                                   PlanState* parent, CandidateQuery query) {
    return ReportingDamage(index, [&] {
        return std::make_unique<IndexCandidateScan>(table, index, snapshot, parent, std::move(query));
    });
}

}  // namespace acer
