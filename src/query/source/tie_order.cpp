#include "query/source/tie_order.h"

#include <numeric>

#include "expr/time_units.h"
#include "pg/runtime/guard.h"

namespace acer {

TieOrder::TieOrder(RowPacker& packer, PackedSorter& sorter)
    : packer_(packer),
      sorter_(sorter),
      words_(packer.format().words),
      key_words_(2 * packer.late_keys().size() + 1) {}

void TieOrder::Close() {
    if (long_group_) {
        long_group_->Close();
        long_group_.reset();
    }
}

std::span<uint64_t> TieOrder::Next() {
    if (const std::span<uint64_t> rest = NextOfLongGroup(); !rest.empty()) {
        return rest;
    }
    std::span<uint64_t> rows = sorter_.Next();
    const std::optional<RowPrefix> tied = packer_.header().tied;
    if (!tied) {
        return rows;
    }
    if (sorter_.is_amid_group()) {
        SortLongGroup(rows);
        rows = NextOfLongGroup();
    } else {
        const size_t words = words_;
        for (size_t first = 0, past = words; past < rows.size(); first = past, past += words) {
            if (tied->IsEqualIn(&rows[first], &rows[past])) [[unlikely]] {
                while (past < rows.size() && tied->IsEqualIn(&rows[first], &rows[past])) {
                    past += words;
                }
                OrderInPlace(rows.subspan(first, past - first));
            }
        }
    }
    pg::Call([&] { packer_.heap().Leave(); });
    return rows;
}

// Fills `keyed_`.
void TieOrder::ReadKeys(std::span<const uint64_t> rows) {
    keyed_.resize(rows.size() / words_ * (key_words_ + words_));
    pg::Call([&] {
        uint64_t* out = keyed_.data();
        for (size_t row = 0; row < rows.size(); row += words_) {
            CHECK_FOR_INTERRUPTS();
            const uint64_t position = packer_.heap().Visit(packer_.header().position.Read(&rows[row]));
            for (const auto& [column, type] : packer_.late_keys()) {
                const NullableDatum value = packer_.heap().Read(column);
                *out++ = value.isnull ? 1 : 0;
                *out++ = value.isnull ? 0 : IntegerKey(ToInteger(type, value.value));
            }
            *out++ = position;
            out = std::copy_n(&rows[row], words_, out);
        }
    });
}

void TieOrder::OrderInPlace(std::span<uint64_t> rows) {
    ReadKeys(rows);
    const auto keys_of = [&](size_t row) {
        return std::span(keyed_).subspan(row * (key_words_ + words_), key_words_);
    };
    order_.resize(rows.size() / words_);
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, [&](size_t left, size_t right) {
        host::PollInterrupts();
        return std::ranges::lexicographical_compare(keys_of(left), keys_of(right));
    });
    for (size_t row = 0; row < order_.size(); ++row) {
        std::copy_n(keys_of(order_[row]).data() + key_words_, words_, &rows[row * words_]);
    }
}

// `rows` are its first span.
void TieOrder::SortLongGroup(std::span<const uint64_t> rows) {
    PackedSorter& group = long_group_.emplace(
        PackedSorter::Plan{key_words_ + words_, std::nullopt, static_cast<size_t>(work_mem) * 1024});
    for (;; rows = sorter_.Next()) {
        ReadKeys(rows);
        group.Add(keyed_);
        if (!sorter_.is_amid_group()) {
            return;
        }
    }
}

// None at its end, or if there is no such group.
std::span<uint64_t> TieOrder::NextOfLongGroup() {
    if (!long_group_) {
        return {};
    }
    const std::span<uint64_t> keyed = long_group_->Next();
    spilled_bytes_ = std::max(spilled_bytes_, long_group_->spilled_bytes());
    const size_t count = keyed.size() / (key_words_ + words_);
    for (size_t row = 0; row < count; ++row) {
        std::copy_n(&keyed[row * (key_words_ + words_) + key_words_], words_, &keyed[row * words_]);
    }
    if (count == 0) {
        Close();
        return {};
    }
    return keyed.first(count * words_);
}

}  // namespace acer
