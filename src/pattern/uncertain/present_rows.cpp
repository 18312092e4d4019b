#include "pattern/uncertain/present_rows.h"

#include <algorithm>
#include <utility>

#include "base/word_table.h"

namespace acer {

void PresentRows::Start(Partition& partition, const std::function<Literal(Row)>& condition_of) {
    begin_ = tails_before_ = partition.begin();
    tails_.assign({{kEmpty, kAlways}});
    tail_links_ = 0;
    facts_.clear();
    Vector<std::pair<ChoiceId, Row>> alternatives;
    for (Row row = begin_; partition.Has(row); ++row) {
        facts_.push_back({condition_of(row)});
        if (const std::optional<ChoiceId> choice = circuit_.ChoiceOf(facts_.back().present)) {
            alternatives.emplace_back(*choice, row);
        }
    }
    std::ranges::sort(alternatives);
    Vector<Literal> of_one_event;
    for (size_t i = 0; i < alternatives.size(); ++i) {
        Facts& facts = facts_[alternatives[i].second - begin_];
        of_one_event.push_back(facts.present);
        facts.alternatives_follow =
            i + 1 < alternatives.size() && alternatives[i + 1].first == alternatives[i].first;
        if (!facts.alternatives_follow) {
            if (circuit_.Or(of_one_event) == kAlways) {
                facts.closes_from = alternatives[i + 1 - of_one_event.size()].second;
            }
            of_one_event.clear();
        }
    }
}

std::span<const PresentRows::Tail> PresentRows::TailsBefore(Row row) {
    ACER_ASSERT(row >= tails_before_);
    while (tail_length_ > 0 && tails_before_ < row && part_.Spend(std::ssize(tails_))) {
        ExtendTails(tails_before_++);
    }
    links_.resize(tail_links_);
    return tails_;
}

void PresentRows::ExtendTails(Row row) {
    const Facts& facts = (*this)[row];
    WordTable lists;
    Vector<Vector<Literal>> ways;
    Vector<uint64_t> words;
    auto add = [&](List list, Literal way) {
        if (part_.grounding().Sift(way) != kNever) {
            words.clear();
            Describe(list, tail_length_, words);
            const size_t number = lists.Intern(words);
            ways.resize(lists.size());
            ways[number].push_back(way);
        }
    };
    for (const Tail& tail : tails_) {
        if (Excludes(tail.rows, row)) {
            add(tail.rows, tail.condition);
            continue;
        }
        if (Last(tail.rows) >= facts.closes_from) {
            add(tail.rows, circuit_.And(tail.condition, Not(facts.present)));
        }
        // A tail of one row forgets all that came before it.
        add(Append(tail.rows, row),
            tail_length_ == 1 ? facts.present : circuit_.And(tail.condition, facts.present));
    }
    links_.clear();
    tails_.clear();
    for (size_t number = 0; number < lists.size(); ++number) {
        List list = kEmpty;
        for (size_t i = lists[number].size(); i-- > 0;) {
            list = Append(list, static_cast<Row>(lists[number][i]));
        }
        tails_.push_back({list, circuit_.Or(ways[number])});
    }
    tail_links_ = links_.size();
}

PresentRows::List PresentRows::Append(List list, Row row) {
    ACER_ASSERT(row > Last(list) && row < end());
    links_.push_back({list, row});
    return std::ssize(links_) - 1;
}

PresentRows::List PresentRows::WithoutLast(List list, int64_t rows) const {
    for (; list != kEmpty && rows > 0; --rows) {
        list = links_[list].before;
    }
    return list;
}

void PresentRows::Describe(List list, int64_t count, Vector<uint64_t>& words) const {
    for (; list != kEmpty && count > 0; --count, list = WithoutLast(list)) {
        words.push_back(Last(list));
    }
}

bool PresentRows::Excludes(List list, Row row) const {
    for (; list != kEmpty; list = WithoutLast(list)) {
        if (circuit_.Exclusive((*this)[Last(list)].present, (*this)[row].present)) {
            return true;
        }
    }
    return false;
}

Row PresentRows::Shift(List list, Row row, int64_t shift) const {
    int64_t after = 0;
    for (List rest = list; Last(rest) > row; rest = WithoutLast(rest)) {
        ++after;
    }
    const List found = shift > after ? kEmpty : WithoutLast(list, after - shift);
    return found == kEmpty ? kNoRow : Last(found);
}

}  // namespace acer
