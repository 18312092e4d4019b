#include "cluster/encoding/row_set.h"

#include <roaring/roaring.h>

#include <memory>
#include <new>

namespace acer {
namespace {

struct FreeRoaring {
    void operator()(roaring_bitmap_t* bitmap) const { roaring_bitmap_free(bitmap); }
};
using RoaringPointer = std::unique_ptr<roaring_bitmap_t, FreeRoaring>;

}  // namespace

Part WriteRowSet(std::span<const uint32_t> rows, Bytes& out) {
    if (rows.empty()) {
        return {};
    }
    const RoaringPointer bitmap(roaring_bitmap_of_ptr(rows.size(), rows.data()));
    if (!bitmap) {
        throw std::bad_alloc();
    }
    roaring_bitmap_run_optimize(bitmap.get());
    Bytes stored(roaring_bitmap_portable_size_in_bytes(bitmap.get()));
    roaring_bitmap_portable_serialize(bitmap.get(), reinterpret_cast<char*>(stored.data()));

    const uint32_t offset = Align(out, sizeof(uint32_t));
    AppendValue(out, Checksum(stored));
    AppendBytes(out, stored.data(), stored.size());
    return {offset, static_cast<uint32_t>(out.size() - offset)};
}

RowSet::RowSet(ByteSource& source, Part part, uint32_t cluster_rows) {
    if (part.size == 0) {
        return;
    }
    // CRoaring checks lengths but trusts contents, hence the checksum.
    const auto checksum = Load<uint32_t>(source.Read(part.offset, sizeof(uint32_t)));
    const Bytes stored = source.Copy({part.offset + 4, part.size - 4});
    CheckStored(Checksum(stored) == checksum, "A set of rows fails its checksum.");
    const RoaringPointer bitmap(roaring_bitmap_portable_deserialize_safe(
        reinterpret_cast<const char*>(stored.data()), stored.size()));
    CheckStored(bitmap != nullptr, "A set of rows cannot be read.");

    words_.resize(DivideUp(cluster_rows, kChunkRows) * kChunkWords);
    const auto add = [](uint32_t row, void* argument) {
        auto& words = *static_cast<Vector<uint64_t>*>(argument);
        if (row / kWordRows >= words.size()) {
            return false;
        }
        words[row / kWordRows] |= uint64_t{1} << row % kWordRows;
        return true;
    };
    CheckStored(roaring_iterate(bitmap.get(), add, &words_), "A set of rows exceeds its cluster.");
}

void RowSet::KeepIn(Selection& selection) const {
    for (SelectedChunk& selected : selection) {
        for (uint32_t word = 0; word < kChunkWords; ++word) {
            selected.mask[word] &= words_.empty() ? 0 : words_[selected.chunk * kChunkWords + word];
        }
    }
}

void RowSet::RemoveFrom(Selection& selection) const {
    if (words_.empty()) {
        return;
    }
    for (SelectedChunk& selected : selection) {
        for (uint32_t word = 0; word < kChunkWords; ++word) {
            selected.mask[word] &= ~words_[selected.chunk * kChunkWords + word];
        }
    }
}

}  // namespace acer
