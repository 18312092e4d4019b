// Encodes a cluster, as cluster_format.h lays it out.
#include "cluster/encoding/key_list.h"
#include "cluster/encoding/range_bitmap.h"
#include "cluster/encoding/row_set.h"
#include "cluster/format/cluster_format.h"

namespace acer {
namespace {

Histogram MakeHistogram(KeyKind kind, std::span<const Key> keys, KeyInterval held) {
    Histogram histogram{};
    for (size_t sample = 0; sample < UINT8_MAX; ++sample) {
        const double part =
            ShareOfRange(kind, keys[sample * keys.size() / UINT8_MAX], held) * histogram.size();
        ++histogram[std::isnan(part) ? 0
                                     : static_cast<size_t>(std::clamp(part, 0.0, histogram.size() - 1.0))];
    }
    return histogram;
}

class ClusterWriter {
public:
    ClusterWriter(const EventBatch& batch, std::span<const uint32_t> rows, Bytes& out, Codec codec)
        : batch_(batch),
          schema_(batch.schema()),
          rows_(rows),
          out_(out),
          codec_(codec),
          numbers_(rows.size()) {}

    Summary Write() {
        const size_t headers_size = sizeof(ClusterHeader) + schema_.columns * sizeof(ColumnHeader);
        out_.assign(headers_size, 0);
        header_.rows = static_cast<uint32_t>(rows_.size());
        summary_.rows = rows_.size();
        summary_.keys.resize(schema_.columns, {0, 0});
        summary_.histograms.resize(schema_.columns);
        for (int column = 0; column < schema_.columns; ++column) {
            host::PollInterrupts();
            ColumnHeader header;
            WriteValues(column, header);
            if (batch_.column(column).has_tags) {
                WriteTags(column, header);
            }
            std::memcpy(&out_[sizeof(ClusterHeader) + column * sizeof(ColumnHeader)], &header,
                        sizeof(header));
        }
        ACER_ASSERT(summary_.HasNulls(schema_.time_column()) != summary_.HasValues(schema_.time_column()));
        WriteTids();
        std::memcpy(out_.data(), &header_, sizeof(header_));
        header_.checksum = Checksum(std::span(out_).first(headers_size).subspan(sizeof(header_.checksum)));
        std::memcpy(out_.data(), &header_, sizeof(header_));
        return std::move(summary_);
    }

private:
    void WriteValues(int column, ColumnHeader& header) {
        const EventBatch::Column& from = batch_.column(column);
        const auto valued =
            std::ranges::find_if(rows_, [&](uint32_t row) { return from.tags[row] != kNullTag; });
        if (valued == rows_.end()) {
            std::ranges::fill(numbers_, 0);
        } else {
            // A null is stored with another row's value, so that it does not widen the range of codes.
            const bool is_string = schema_.IsString(column);
            KeyInterval keys{kMaxKey, 0};
            for (size_t i = 0; i < rows_.size(); ++i) {
                numbers_[i] =
                    from.values[from.has_tags && from.tags[rows_[i]] == kNullTag ? *valued : rows_[i]];
                const Key key = is_string ? from.strings.hash(numbers_[i]) : numbers_[i];
                keys = {std::min(keys.low, key), std::max(keys.high, key)};
            }
            summary_.keys[column] = keys;
            summary_.has_values |= uint32_t{1} << column;
            if (is_string) {
                header.dictionary = WriteDictionary(from.strings, numbers_, out_);
                header.map.max_code = header.dictionary.count - 1;
            } else {
                summary_.histograms[column] = MakeHistogram(schema_.kinds[column], numbers_, keys);
                header.map = CodeMap::Encode(schema_.kinds[column], numbers_);
            }
        }
        if (column == schema_.time_column()) {
            header_.times = WriteSequence(numbers_, out_, codec_);
        } else {
            header.codes_offset = WriteRangeBitmap(numbers_, header.map.width(), out_);
            const bool may_be_key = schema_.IsString(column) || schema_.kinds[column] == KeyKind::kInteger;
            if (schema_.has_key_lists && may_be_key && WriteKeyList(numbers_, header.map.width(), out_)) {
                header.tag_width_and_flags |= ColumnHeader::kHasKeyList;
            }
        }
    }

    void WriteTags(int column, ColumnHeader& header) {
        const Vector<uint8_t>& tags = batch_.column(column).tags;
        Vector<uint32_t> nulls;
        Vector<uint32_t> inexact;
        uint8_t least = kInexactTag;
        uint8_t greatest = 0;
        for (uint32_t i = 0; i < rows_.size(); ++i) {
            const uint8_t tag = tags[rows_[i]];
            if (tag >= kInexactTag) {
                (tag == kNullTag ? nulls : inexact).push_back(i);
            } else {
                least = std::min(least, tag);
                greatest = std::max(greatest, tag);
            }
        }
        summary_.has_nulls |= nulls.empty() ? 0 : uint32_t{1} << column;
        header.nulls = WriteRowSet(nulls, out_);
        header.inexact = WriteRowSet(inexact, out_);
        header.least_tag = least;
        if (least < greatest) {
            for (size_t i = 0; i < rows_.size(); ++i) {
                const uint8_t tag = tags[rows_[i]];
                numbers_[i] = tag >= kInexactTag ? 0 : tag - least;
            }
            header.tag_width_and_flags |= std::bit_width(static_cast<unsigned>(greatest - least));
            header.tags_offset = WriteRangeBitmap(numbers_, header.tag_width(), out_);
        }
    }

    void WriteTids() {
        uint64_t first_block = UINT32_MAX;
        uint32_t offsets = 0;
        for (size_t i = 0; i < rows_.size(); ++i) {
            numbers_[i] = batch_.tid(rows_[i]);
            first_block = std::min(first_block, BlockOf(numbers_[i]));
            offsets = std::max(offsets, OffsetOf(numbers_[i]) + 1U);
        }
        for (uint64_t& number : numbers_) {
            number = (BlockOf(number) - first_block) * offsets + OffsetOf(number);
        }
        header_.first_block = static_cast<uint32_t>(first_block);
        header_.offsets_per_block = offsets;
        header_.tids = WriteSequence(numbers_, out_, codec_);
    }

    const EventBatch& batch_;
    const Schema& schema_;
    std::span<const uint32_t> rows_;
    Bytes& out_;
    Codec codec_;
    Vector<uint64_t> numbers_;
    ClusterHeader header_;
    Summary summary_;
};

}  // namespace

Summary WriteCluster(const EventBatch& batch, std::span<const uint32_t> rows, Bytes& out, Codec codec) {
    ACER_ASSERT(!rows.empty() && rows.size() <= kMaxClusterRows);
    return ClusterWriter(batch, rows, out, codec).Write();
}

}  // namespace acer
