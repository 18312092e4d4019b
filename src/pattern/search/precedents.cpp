#include "pattern/search/precedents.h"

namespace acer {

void Precedents::Clear() {
    if (!winners_.empty()) {
        futures_.Clear();
        winners_.clear();
    }
}

// Writes future_. Returns false unless precedents can serve the search's start.
bool Precedents::DescribeStart() {
    const PartialMatches& partials = search_.partials();
    const bool has_one_root = partials.size() == 1 || (partials.size() > 1 && partials[1].length > 1);
    return has_one_root && search_.DescribeStart(0, false, future_);
}

Precedents::Advice Precedents::Consult(Row start) {
    if (winners_.empty()) {
        return {};
    }
    search_.StartAt(start);
    if (!DescribeStart() || !futures_.Contains(future_)) {
        return {};
    }
    const Winner& known = winners_[futures_.Intern(future_)];
    if (known.length > kMostRows || (known.length > 1 && known.rows[1].row <= start)) {
        return {known.length};
    }
    NodeId node = 0;
    for (const Match::Entry entry : std::span(known.rows).subspan(1, known.length - 1)) {
        // No search goes on from these, so they need no state.
        node = search_.partials().Add(node, entry.row, entry.variable, LazyDfa::kDead);
    }
    return {known.length, node};
}

void Precedents::Note(NodeId winner) {
    if (futures_.bytes() + winners_.size() * sizeof(Winner) > context_.table_bytes) {
        Clear();
    }
    if (!DescribeStart()) {
        return;
    }
    const size_t future = futures_.Intern(future_);
    winners_.resize(futures_.size());
    search_.partials().MakeCurrent(winner);
    winners_[future].length = context_.match.size();
    for (int64_t index = 0; index < std::min(context_.match.size(), kMostRows); ++index) {
        winners_[future].rows[index] = context_.match[index];
    }
}

}  // namespace acer
