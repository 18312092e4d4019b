// Puts the pieces of a scan together: terms.h makes the tests, index_view.h finds the clusters,
// cluster/filter/event_stream.h filters them, and row_source.h makes rows of what is left.
#include "index/scan/candidate_scan.h"

#include <cmath>

#include "expr/operators.h"
#include "index/scan/order_check.h"
#include "index/scan/terms.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"
#include "pg/internals/old_snapshot.h"

extern "C" {
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/predicate.h"
}

namespace acer {
namespace {

void ListVariables(const Requirement& required, std::vector<int>& variables) {
    if (required.kind == Requirement::Kind::kVariable &&
        std::ranges::find(variables, required.variable) == variables.end()) {
        variables.push_back(required.variable);
    }
    for (const Requirement& part : required.parts) {
        ListVariables(part, variables);
    }
}

class IndexCandidateScan final : public CandidateScan {
public:
    IndexCandidateScan(Relation table, Relation index, Snapshot snapshot, PlanState* parent,
                       CandidateQuery query)
        : table_(table),
          index_(index),
          snapshot_(snapshot),
          parent_(parent),
          query_(std::move(query)),
          columns_(ReadColumns(index)),
          context_(query_.explain_only ? nullptr : LockAndMakeContext()),
          view_(index, columns_.schema, MakeTests(), snapshot != nullptr && snapshot->takenDuringRecovery,
                query_.memory / query_.open_scans) {
        statistics_.variables.resize(query_.variables.size());
    }

    std::vector<int> FilterOrder() override {
        ReportingDamage(index_, [&] { ReadBufferOnce(); });
        view_.ReleasePage();
        std::vector<int> order;
        ListVariables(RarestFirst(query_.required, view_.clusters()), order);
        const auto required = std::ssize(order);
        for (int variable = 0; variable < std::ssize(query_.variables); ++variable) {
            if (std::ranges::find(order, variable) == order.end()) {
                order.push_back(variable);
            }
        }
        std::ranges::stable_sort(order.begin() + required, order.end(), {},
                                 [&](int variable) { return view_.clusters().Expected(variable); });
        std::erase_if(order, [&](int variable) { return !IsWanted(variable); });
        return order;
    }

    double ExpectedEvents(int variable) const override { return view_.clusters().Expected(variable); }

    Intervals TimesNear(int variable) override {
        ACER_ASSERT(stream_ == nullptr);
        const std::optional<Window> window = MakeWindow();
        Intervals times;
        ReportingDamage(index_, [&] {
            ReadBufferOnce();
            StreamPlan plan;
            plan.wanted = {variable};
            plan.skip_null_times = true;
            plan.limits = BatchLimits::Within(query_.memory);
            EventStream stream(view_.clusters(), std::move(plan));
            for (std::span<Event> events = stream.Next(); !events.empty(); events = stream.Next()) {
                view_.ReleasePage();
                for (const Event& event : events) {
                    Append(times, window ? KeyInterval{window->Before(event.time), window->After(event.time)}
                                         : KeyInterval{});
                }
            }
        });
        view_.ReleasePage();
        return times;
    }

    bool TimeFollowsPhysicalOrder() override {
        ACER_ASSERT(stream_ == nullptr);
        return ReportingDamage(index_, [&] {
            Start();
            StreamPlan plan;
            plan.wanted = WantedTests();
            plan.limits = BatchLimits::Within(query_.memory);
            EventStream stream(view_.clusters(), std::move(plan));
            const bool follows = CheckOrder(stream);
            UpdateStatistics();
            return follows;
        });
    }

    std::optional<TimeSpread> Spread() override {
        ReportingDamage(index_, [&] { ReadBufferOnce(); });
        view_.ReleasePage();
        const ClusterSet& clusters = view_.clusters();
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
        const std::optional<Window> window = MakeWindow();
        return TimeSpread{
            held, window ? KeyInterval{window->Before(held.low), window->After(held.high)} : KeyInterval{}};
    }

    void LeaveOut(Intervals times) override { left_out_ = std::move(times); }

    bool Next(Candidate* candidate) override {
        for (;;) {
            host::PollInterrupts();
            if (events_.empty() && !ReportingDamage(index_, [&] { return ReadEvents(); })) {
                pg::CheckSnapshotAge(snapshot_, table_);
                return false;
            }
            const Event& event = events_.front();
            events_ = events_.subspan(1);
            if (!left_out_.empty() && !stream_->timeless() &&
                !Overlapping(left_out_, {event.time, event.time}).empty()) {
                continue;
            }
            const bool found = rows_->Read(event, candidate);
            statistics_.heap_fetches = rows_->heap_fetches();
            if (found) {
                pg::CheckSnapshotAge(snapshot_, table_);
                return true;
            }
        }
    }

    const CandidateStatistics& statistics() const override { return statistics_; }

    void Close() override {
        view_.Close();
        if (rows_) {
            std::exchange(rows_, nullptr)->Close();
        }
        if (context_ != nullptr) {
            pg::Call([&] { FreeExprContext(std::exchange(context_, nullptr), true); });
        }
    }

private:
    // The predicate locks must precede the first read of the index. The table's lock catches a DELETE, and
    // the index's catches an insert that has reached the table but not yet the index.
    ExprContext* LockAndMakeContext() {
        return pg::Call([&] {
            PredicateLockRelation(table_, snapshot_);
            PredicateLockRelation(index_, snapshot_);
            return parent_ != nullptr ? CreateExprContext(parent_->state) : CreateStandaloneExprContext();
        });
    }

    bool IsWanted(int variable) const { return (query_.wanted >> variable & 1) != 0; }

    // A test for each variable, then one for any row.
    std::span<const KeyPredicate> MakeTests() {
        TermTranslator translator(table_, index_, columns_, parent_, context_);
        KeyPredicate filter;
        if (query_.times) {
            filter.Add(KeyPredicate::Keys(columns_.schema.time_column(), *query_.times));
        }
        List* undecided_filter = translator.Translate(query_.filter, filter);
        undecided_.filter = query_.whole_filter != nullptr ? query_.filter : undecided_filter;
        std::vector<int> required;
        ListVariables(query_.required, required);
        undecided_.variables.resize(query_.variables.size());
        for (int variable = 0; variable < std::ssize(query_.variables); ++variable) {
            const bool needed = IsWanted(variable) || std::ranges::find(required, variable) != required.end();
            KeyPredicate& test = tests_.emplace_back(needed ? filter : KeyPredicate::Constant(false));
            List* undecided = needed ? translator.Translate(query_.variables[variable], test) : NIL;
            undecided_.variables[variable] = IsWanted(variable) ? undecided : NIL;
        }
        tests_.push_back(query_.every_row ? filter : KeyPredicate::Constant(false));
        return tests_;
    }

    std::vector<int> WantedTests() const {
        std::vector<int> tests;
        for (int variable = 0; variable < std::ssize(query_.variables); ++variable) {
            if (IsWanted(variable)) {
                tests.push_back(variable);
            }
        }
        if (query_.every_row) {
            tests.push_back(static_cast<int>(query_.variables.size()));
        }
        return tests;
    }

    void ReadBufferOnce() {
        if (!std::exchange(has_read_buffer_, true)) {
            view_.ReadBuffer();
            view_.clusters().CountMixedClusters();
        }
    }

    void Start() {
        ACER_ASSERT(!query_.explain_only);
        if (!rows_) {
            pgstat_count_index_scan(index_);
            ReadBufferOnce();
            rows_ = std::make_unique<RowSource>(table_, index_, columns_, snapshot_, parent_, context_,
                                                query_, undecided_);
        }
    }

    // The index's columns that are partition keys, and whose equal values have equal keys.
    std::vector<int> PartitionColumns() const {
        std::vector<int> found;
        pg::Call([&] {
            for (const Expr* key : Each<Expr>(query_.partition_by)) {
                const Oid type = pg::BaseTypeOf(key);
                const Oid stored = type == VARCHAROID ? TEXTOID : type_is_enum(type) ? ANYENUMOID : type;
                if (type == FLOAT4OID || type == FLOAT8OID || !IsDeterministic(exprCollation(As(key)))) {
                    continue;
                }
                for (int column = 0; column < columns_.schema.columns; ++column) {
                    if (column != columns_.schema.time_column() && columns_.types[column] == stored &&
                        equal(pg::WithoutRelabel(key), IndexColumnExpression(table_, index_, column))) {
                        found.push_back(column);
                        break;
                    }
                }
            }
        });
        std::ranges::sort(found);
        found.erase(std::unique(found.begin(), found.end()), found.end());
        return found;
    }

    std::optional<Window> MakeWindow() const {
        if (!query_.window || !std::isfinite(*query_.window)) {
            return std::nullopt;
        }
        return Window(columns_.schema.kinds[columns_.schema.time_column()], std::max(*query_.window, 0.0));
    }

    StreamPlan MakePlan() const {
        StreamPlan plan;
        plan.wanted = WantedTests();
        plan.required = RarestFirst(query_.required, view_.clusters());
        plan.window = WindowFilterIsEnabled() ? MakeWindow() : std::nullopt;
        plan.look_earlier = query_.look_earlier;
        plan.look_later = query_.look_later;
        plan.skip_null_times = query_.skip_null_times;
        plan.region = query_.region;
        plan.partition_columns = PartitionColumns();
        plan.columns = rows_->decoded_columns();
        plan.limits = BatchLimits::Within(query_.memory);
        return plan;
    }

    std::span<Event> NextEvents(EventStream& stream) {
        const std::span<Event> events = stream.Next();
        view_.ReleasePage();
        rows_->OrderTies(events, stream.timeless());
        return events;
    }

    bool ReadEvents() {
        if (!stream_) {
            Start();
            stream_ = std::make_unique<EventStream>(view_.clusters(), MakePlan());
        }
        events_ = NextEvents(*stream_);
        rows_->Prepare(events_, stream_->cells(), view_);
        UpdateStatistics();
        return !events_.empty();
    }

    bool CheckOrder(EventStream& stream) {
        OrderCheck check(*rows_);
        for (std::span<Event> events = NextEvents(stream); !events.empty(); events = NextEvents(stream)) {
            for (const Event& event : events) {
                host::PollInterrupts();
                Candidate candidate;
                if (stream.timeless() ? rows_->ReadFromHeap(event, &candidate) : !check.Add(event)) {
                    return false;
                }
            }
        }
        return true;
    }

    void UpdateStatistics() {
        for (int variable = 0; stream_ && variable < std::ssize(query_.variables); ++variable) {
            const EventStream::Counts& counts = stream_->counts(variable);
            statistics_.variables[variable] = {counts.first_phase, counts.second_phase};
        }
        statistics_.clusters_read = view_.clusters_read();
        statistics_.clusters_skipped = view_.stored_clusters() - statistics_.clusters_read;
        statistics_.buffered_events = view_.buffered_events();
        statistics_.heap_fetches = rows_->heap_fetches();
    }

    Relation table_;
    Relation index_;
    Snapshot snapshot_;
    PlanState* parent_;
    CandidateQuery query_;
    IndexColumns columns_;
    ExprContext* context_;
    std::vector<KeyPredicate> tests_;
    UndecidedTerms undecided_;
    IndexView view_;
    bool has_read_buffer_ = false;
    std::unique_ptr<RowSource> rows_;
    std::unique_ptr<EventStream> stream_;
    std::span<Event> events_;
    Intervals left_out_;
    CandidateStatistics statistics_;
};

}  // namespace

std::unique_ptr<CandidateScan> CandidateScan::Open(Relation table, Relation index, Snapshot snapshot,
                                                   PlanState* parent, CandidateQuery query) {
    ACER_ASSERT(query.variables.size() <= 64 && query.open_scans > 0);
    return ReportingDamage(index, [&] {
        return std::make_unique<IndexCandidateScan>(table, index, snapshot, parent, std::move(query));
    });
}

}  // namespace acer
