#include "pattern/match/signature.h"

#include <algorithm>

namespace acer {
namespace {

// A term that looks further back than this makes partial matches too unlike to be worth comparing.
constexpr int64_t kMostLatestRows = 16;
constexpr Row kNearRows = 4;

// No row's place is described by these words.
constexpr uint64_t kValuesFollow = kMaxVariables + 1;
constexpr uint64_t kGapIsPassed = kMaxVariables + 2;

// Once a row has come after a least gap, so do all later ones, wherever the gap began.
bool IsPassedGap(const MatchContext& context, const HistoryRead& read, const SignatureScope& scope) {
    if (!read.after_least_gap) {
        return false;
    }
    const VariableSet& before = context.plan.conditions.sets[read.set];
    const bool may_begin_again = (before & scope.future).any() || (scope.next >= 0 && before[scope.next]);
    const auto last_index = [&](SetId set) {
        const int64_t rows = context.match.Count(set);
        return rows > 0 ? context.match.IndexOf(set, rows - 1) : -1;
    };
    return !may_begin_again && last_index(*read.after_least_gap) > last_index(read.set);
}

Signature AppendEntry(const MatchContext& context, const HistoryRead& read, int64_t nth,
                      const SignatureScope& scope, Vector<uint64_t>& words) {
    const Match& match = context.match;
    if (nth < 0 || nth >= match.Count(read.set)) {
        words.push_back(0);
        return Signature::kNear;
    }
    const Match::Entry entry = match[match.IndexOf(read.set, nth)];
    if (scope.by_value && read.columns) {
        const size_t before = words.size();
        words.push_back(kValuesFollow);
        if (context.evaluator.DescribeRow(entry.row, *read.columns, words)) {
            return Signature::kFar;
        }
        words.resize(before);
    }
    const Row origin = scope.origin;
    words.push_back(static_cast<uint64_t>(origin - entry.row) * 2 * kMaxVariables + entry.variable + 1);
    return origin - entry.row <= kNearRows ? Signature::kNear : Signature::kFar;
}

Signature AppendRead(const MatchContext& context, const HistoryRead& read, const SignatureScope& scope,
                     Vector<uint64_t>& words) {
    if (IsPassedGap(context, read, scope)) {
        words.push_back(kGapIsPassed);
        return Signature::kNear;
    }
    const Match& match = context.match;
    const int64_t rows = match.Count(read.set);
    switch (read.kind) {
        case HistoryRead::Kind::kNth:
            words.push_back(std::min(rows, read.count));
            return AppendEntry(context, read, read.count, scope, words);
        case HistoryRead::Kind::kLatest: {
            // The next row may push the oldest out before anything reads it.
            const bool displaced = scope.next >= 0 && !read.readers[scope.next] &&
                                   context.plan.conditions.Has(read.set, scope.next);
            Signature kind = read.count <= kMostLatestRows ? Signature::kNear : Signature::kNone;
            for (int64_t back = 1; kind != Signature::kNone && back <= read.count - (displaced ? 1 : 0);
                 ++back) {
                kind = std::min(kind, AppendEntry(context, read, rows - back, scope, words));
            }
            return kind;
        }
        case HistoryRead::Kind::kCount:
            words.push_back(std::min(rows, read.count));
            return read.count <= kMostLatestRows ? Signature::kNear : Signature::kFar;
        case HistoryRead::Kind::kAggregate:
            words.push_back(rows == 0 ? 0 : 1);
            return rows == 0 ? Signature::kNear
                   : context.evaluator.DescribeAggregate(static_cast<int>(read.count), words)
                       ? Signature::kFar
                       : Signature::kNone;
        case HistoryRead::Kind::kMatchNumber:
            words.push_back(match.number);
            return Signature::kFar;
        case HistoryRead::Kind::kEverything:
            break;
    }
    return Signature::kNone;
}

}  // namespace

Signature AppendSignature(const MatchContext& context, const SignatureScope& scope, Vector<uint64_t>& words) {
    Signature kind = Signature::kNear;
    for (const HistoryRead& read : context.plan.conditions.reads) {
        const bool live = read.IsLive(scope.future) || (scope.next >= 0 && read.readers[scope.next]);
        const bool is_ignored = scope.ignores_least_gaps && read.favours == HistoryRead::Favours::kEarlierRow;
        if (live && !is_ignored && kind != Signature::kNone) {
            kind = std::min(kind, AppendRead(context, read, scope, words));
        }
    }
    return kind;
}

}  // namespace acer
