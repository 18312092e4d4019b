#include "query/plan/index_offer.h"

#include "expr/time_units.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"
#include "index/storage/page.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/plan/candidate_filter.h"

extern "C" {
#include "access/genam.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
}

namespace acer {
namespace {

// These are in units of cpu_tuple_cost: to start a scan, for a page of the buffer, and for a page's share of
// the directory; and for an event, to test it in its cluster, to filter it by window, to return it, and to
// fetch it from a cached page.
constexpr double kStartCost = 2000;
constexpr double kBufferPageCost = 50;
constexpr double kDirectoryCost = 0.1;
constexpr double kTestCost = 0.02;
constexpr double kFilterCost = 2;
constexpr double kReturnCost = 4;
constexpr double kFetchCost = 4;
// The second phase also tests some of the terms that compare rows. They are taken to leave this share.
constexpr double kTiedShare = 0.5;
// By columns, in the same units: to test an event against the anchor's, and to decode it.
constexpr double kAnchorFilterCost = 0.2;
constexpr double kDecodingCost = 0.3;
// The share of events that the anchor's filter keeps by mistake.
constexpr double kFalseShare = 0.1;
// Each type of event makes its own pass over the table, so visits to that cost this many times as much.
constexpr double kScatteredFetchCost = 2;
// The rows of a match that its measures are taken to read, and the most of the candidates that those make up.
constexpr int64_t kRowsMeasured = 3;
constexpr double kMeasuredShare = 0.25;

}  // namespace

IndexOffer::IndexOffer(const PatternSource& source, RelOptInfo* table, const IndexOptInfo* index,
                       List* filter)
    : source_(source), facts_(source.facts), table_(table), index_(index), filter_(Local(filter)) {
    Relation relation = index_open(index->indexoid, NoLock);
    const Meta meta =
        pg::Enter([&] { return ReportingDamage(relation, [&] { return ReadMeta(relation); }); });
    index_close(relation, NoLock);
    time_column_ = meta.has_type != 0 ? 1 : 0;
    buffer_pages_ = static_cast<double>(meta.tail.serial - meta.head.serial);
    for (const TargetEntry* column : Each<TargetEntry>(index->indextlist)) {
        columns_ = lappend(columns_, pg::WithoutRelabel(column->expr));
    }
    const auto is_indexed_time = [&](Expr* time) {
        return time != nullptr &&
               equal(pg::WithoutRelabel(linitial(Local(list_make1(time)))), list_nth(columns_, time_column_));
    };
    is_by_time_ = is_indexed_time(facts_.time.value);
    for (Expr* time : Each<Expr>(facts_.window_times)) {
        has_window_ |= is_indexed_time(time);
    }
}

const char* IndexOffer::WhyUnusable() const {
    const uint64_t needed = NeededVariables(facts_);
    bool wants_any_row = needed == UINT64_MAX;
    const bool is_partial = index_->indpred != NIL && !predicate_implied_by(index_->indpred, filter_, false);
    if (is_partial && wants_any_row) {
        return "is partial, and the pattern needs adjacent rows";
    }
    for (const VariableFacts& variable : facts_.variables) {
        wants_any_row |= variable.is_candidate && variable.terms == NIL;
        if (is_partial && variable.is_candidate &&
            !predicate_implied_by(index_->indpred, list_concat_copy(filter_, Local(variable.terms)), false)) {
            return "is partial, and some variable's condition does not imply its predicate";
        }
    }
    return wants_any_row && !is_by_time_ && !has_window_
               ? "has another time column than ORDER BY, and the pattern needs every row"
               : nullptr;
}

Cost IndexOffer::OpeningCost() const {
    return (kStartCost + kDirectoryCost * index_->pages + kBufferPageCost * buffer_pages_) * cpu_tuple_cost;
}

bool IndexOffer::ServesColumns() const {
    bool serves = is_by_time_ && facts_.is_ascending && !facts_.is_uncertain;
    for (const Expr* value :
         Each<Expr>(Local(list_concat_copy(facts_.keys, ColumnsIn(facts_.searched_values))))) {
        serves &= IsA(pg::WithoutRelabel(value), Var) && list_member(columns_, pg::WithoutRelabel(value));
    }
    // The table has the rest.
    for (const Expr* value :
         Each<Expr>(Local(list_concat_copy(facts_.order_keys, ColumnsIn(facts_.matched_values))))) {
        serves &= IsA(pg::WithoutRelabel(value), Var) && As<Var>(pg::WithoutRelabel(value))->varattno > 0;
    }
    // Other values would all have to be ranked.
    for (const Expr* key : Each<Expr>(facts_.order_keys)) {
        serves &= HasIntegerUnits(pg::BaseTypeOf(key));
    }
    return serves;
}

// With how many others a row ties in all the keys that the index has, if ORDER BY has more.
double IndexOffer::TiesPerRow() const {
    if (Covers(Local(facts_.order_keys))) {
        return 0;
    }
    const double events = clamp_row_est(table_->tuples);
    const double times =
        estimate_num_groups(source_.root, Local(list_make1(facts_.time.value)), events, nullptr, nullptr);
    const Estimates& estimates = source_.estimates;
    return (events / times - 1) * estimates.RowsOf(NeededVariables(facts_)) / estimates.all_rows() /
           estimates.partitions();
}

Cost IndexOffer::CostOfRows(double* rows) const {
    const double events = clamp_row_est(table_->tuples);
    const Estimates& estimates = source_.estimates;
    // Where tables overlap in time, only the windows of all their events together narrow each.
    const bool is_alone = !estimates.tables_overlap();
    double rarest = INFINITY;  // of the required variables
    for (const VariableFacts& variable : facts_.variables) {
        if (variable.is_required && variable.terms != NIL) {
            rarest = std::min(rarest, is_alone ? events * Share(variable.terms, list_length(columns_))
                                               : estimates.RowsOf(variable));
        }
    }
    const bool narrows = has_window_ && std::isfinite(rarest) && WindowFilterIsEnabled();
    const double width = 2 * estimates.window_share();
    const double open = narrows ? std::min(1.0, rarest * width) : 1;  // the share of the history that is read
    const bool has_keys = is_alone && facts_.keys != NIL && Covers(Local(facts_.keys));

    Tally tally;
    for (List* terms : Each<List>(TermsOfCandidates())) {
        const double passing = events * Share(terms, list_length(columns_));
        const double read = passing <= rarest ? 1 : open;
        double kept = narrows && has_keys && passing > rarest
                          ? std::min(read * passing, rarest * estimates.RowsNear(passing, width))
                          : read * passing;
        if (narrows && is_alone) {
            const auto own = std::ranges::find(facts_.variables, terms, &VariableFacts::terms);
            const bool is_tied = facts_.needs_only_candidates && own->other_terms > 0;
            kept = std::min(kept, passing * ShareAccompanied(terms, has_keys) * (is_tied ? kTiedShare : 1));
        }
        tally.cost += read * kFilterCost * passing;
        AddEvents(tally, terms, read, kept);
    }
    *rows = tally.rows;
    return (tally.cost + kReturnCost * tally.returned) * cpu_tuple_cost +
           CostOfFetches(FetchesFor(tally.returned, facts_.matched_values));
}

// For testing a share of the events of the terms' types, of which so many are kept.
void IndexOffer::AddEvents(Tally& tally, List* terms, double read_share, double kept) const {
    const double events = clamp_row_est(table_->tuples);
    tally.cost += read_share * kTestCost * events * Share(terms, time_column_ + 1);
    tally.returned = std::min(tally.returned + kept, events);
    tally.rows =
        std::min(tally.rows + kept * Share(terms, -1) / std::max(Share(terms, list_length(columns_)), 1e-12),
                 tally.returned);
}

Cost IndexOffer::CostOfColumns(double* rows) const {
    const double events = clamp_row_est(table_->tuples);
    const Estimates& estimates = source_.estimates;
    double anchors = INFINITY;
    for (const VariableFacts& variable : facts_.variables) {
        anchors = variable.is_required && variable.terms != NIL
                      ? std::min(anchors, estimates.RowsOf(variable))
                      : anchors;
    }
    const bool filters = facts_.keys != NIL && facts_.output != Output::kWithUnmatched &&
                         WindowFilterIsEnabled() &&
                         anchors <= kMostAnchorShare * estimates.RowsOf(NeededVariables(facts_));
    const double width =
        facts_.why_partitions_stay_whole == nullptr ? std::min(1.0, 2 * estimates.window_share()) : 1;

    Tally tally;
    for (List* terms : Each<List>(TermsOfCandidates())) {
        const double passing = events * Share(terms, list_length(columns_));
        const double near = anchors * estimates.RowsNear(passing, width) + kFalseShare * passing;
        tally.cost += filters ? kAnchorFilterCost * passing : 0;
        AddEvents(tally, terms, 1, filters && passing > anchors ? std::min(passing, near) : passing);
    }
    *rows = tally.rows;
    // The rows of matches are among those that a scan by time would fetch.
    double late_fetches = -tally.rows * std::expm1(-TiesPerRow());
    if (!Covers(Local(facts_.matched_values))) {
        double rows_by_time = 0;
        CostOfRows(&rows_by_time);
        late_fetches +=
            std::min(estimates.Matches() * static_cast<double>(std::min(facts_.longest, kRowsMeasured)),
                     kMeasuredShare * rows_by_time);
    }
    return (tally.cost + kDecodingCost * tally.returned) * cpu_tuple_cost +
           kScatteredFetchCost * CostOfFetches(FetchesFor(tally.returned, facts_.searched_values)) +
           CostOfFetches(std::min(late_fetches, tally.rows));
}

// The distinct lists of terms by which rows are wanted. NIL among them stands for every row.
List* IndexOffer::TermsOfCandidates() const {
    List* lists = facts_.needs_only_candidates ? NIL : list_make1(NIL);
    for (const VariableFacts& variable : facts_.variables) {
        lists = variable.is_candidate ? list_append_unique(lists, variable.terms) : lists;
    }
    return lists;
}

List* IndexOffer::Local(List* expressions) const {
    return IS_OTHER_REL(table_) ? As<List>(eval_const_expressions(
                                      source_.root, As(OnTable(source_.root, table_, expressions))))
                                : expressions;
}

// Whether the expressions read only so many of the index's first columns.
bool IndexOffer::Covers(const void* expressions, int count) const {
    const List* columns = list_truncate(list_copy(columns_), count);
    bool covers = true;
    pg::Walk(expressions, [&](Node* node) {
        const bool is_column = list_member(columns, node);
        covers &= is_column || !IsA(node, Var);
        return !is_column;
    });
    return covers;
}

// The share of the table's rows that pass the filter and the terms, as far as so many of the index's
// columns can tell; or with -1, altogether.
double IndexOffer::Share(List* terms, int count) const {
    List* tested = NIL;
    for (Expr* term : Each<Expr>(list_concat_copy(filter_, Local(terms)))) {
        tested = count < 0 || Covers(term, count) ? lappend(tested, term) : tested;
    }
    for (const KnownShare* known : Each<KnownShare>(known_shares_)) {
        if (equal(known->terms, tested)) {
            return known->share;
        }
    }
    const double share =
        clauselist_selectivity(source_.root, tested, static_cast<int>(table_->relid), JOIN_INNER, nullptr);
    known_shares_ = lappend(known_shares_, pg::New(KnownShare{tested, share}));
    return share;
}

// Of the events that meet the terms, the share that have one of each other required variable in reach.
double IndexOffer::ShareAccompanied(const List* terms, bool has_keys) const {
    const Estimates& estimates = source_.estimates;
    const double width = estimates.window_share();
    double share = 1;
    for (const VariableFacts& other : facts_.variables) {
        if (other.is_required && other.terms != NIL && !equal(other.terms, terms)) {
            // Half of the rows near an event lie on the wrong side of it.
            const double rows = estimates.RowsOf(other);
            const double near = has_keys ? estimates.RowsNear(rows, 2 * width) / 2 : rows * width;
            share *= -std::expm1(-near);
        }
    }
    return share;
}

// How many of so many events take a visit to the table, for their terms, their visibility and these values.
double IndexOffer::FetchesFor(double rows, const List* values) const {
    List* read = list_concat_copy(filter_, Local(list_copy(values)));
    for (const VariableFacts& variable : facts_.variables) {
        read = list_concat(read, Local(variable.terms));
    }
    return is_by_time() && Covers(read) ? rows * (1 - table_->allvisfrac) : rows;
}

Cost IndexOffer::CostOfFetches(double fetches) const {
    const double pages = index_pages_fetched(fetches, table_->pages, index_->pages, source_.root);
    // Events lie mostly in order of time, so the pages come nearly in order, and cheaply if they are
    // many.
    const double density = std::sqrt(std::min(1.0, pages / std::max<double>(table_->pages, 1)));
    return kFetchCost * cpu_tuple_cost * fetches +
           pages * (random_page_cost - density * (random_page_cost - seq_page_cost));
}

}  // namespace acer
