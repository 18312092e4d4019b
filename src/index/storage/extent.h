// Extents: strings of bytes that are written once, on pages that need not be adjacent.
//
// The head page starts with the block numbers of the others. Every page bears the extent's id and its own
// ordinal, which are checked on every read. A page's checksum is verified when the backend first finds the
// page in a shared buffer.
#pragma once

#include <span>

#include "cluster/encoding/bytes.h"
#include "index/storage/page.h"

namespace acer {

// Makes this backend check each page again. Call it before checking or rewriting an index, so that later
// damage is not passed over.
void ForgetVerifiedPages();

// Writes extents. Their pages stay unreachable until Publish() makes the metapage lead to them.
class ExtentWriter {
public:
    // A build logs all its pages at the end, and so passes false for `log`.
    ExtentWriter(Relation index, const Meta& meta, bool log)
        : index_(index), next_id_(meta.next_extent_id), head_serial_(meta.head.serial), log_(log) {}

    ExtentRef Write(std::span<const uint8_t> bytes);
    uint64_t next_id() const { return next_id_; }

private:
    BlockNumber WritePage(uint32_t ordinal, std::span<const uint8_t> prefix, std::span<const uint8_t> bytes);

    Relation index_;
    uint64_t next_id_;
    uint64_t head_serial_;
    bool log_;
};

// Holds the single page that is currently pinned, or copied, on behalf of a set of ExtentSources.
//
// No extent page is reused while a snapshot may lead to it, so a pin is all that reading needs. A standby
// has no such promise: there the page is copied under its lock.
class PageReader {
public:
    PageReader(Relation index, bool in_recovery, BufferAccessStrategy strategy = nullptr)
        : index_(index), in_recovery_(in_recovery), strategy_(strategy) {}

    // Drops the pin. Reading may go on afterwards.
    void Release();

private:
    friend class ExtentSource;

    const uint8_t* Read(ByteSource* user, BlockNumber block, uint64_t owner, uint32_t ordinal);
    Page PinOrCopy(BlockNumber block);

    Relation index_;
    bool in_recovery_;
    BufferAccessStrategy strategy_;
    BlockNumber known_blocks_ = 0;
    Buffer pinned_ = InvalidBuffer;
    ByteSource* user_ = nullptr;
    Bytes copy_;
};

// The bytes of one extent, read on demand. The PageReader must outlive this object.
class ExtentSource final : public ByteSource {
public:
    ExtentSource(PageReader& pages, const ExtentRef& extent);
    ~ExtentSource() override;

    // All its blocks, the head first.
    const Vector<BlockNumber>& Blocks();

private:
    Piece Fetch(size_t offset) override;
    Piece Expect(size_t offset) override;
    uint32_t OrdinalOf(size_t offset) const;
    Piece PieceOn(uint32_t ordinal, const uint8_t* payload) const;
    const uint8_t* ReadHead();

    PageReader& pages_;
    ExtentRef extent_;
    size_t page_count_;
    size_t prefix_size_;
    Vector<BlockNumber> blocks_;
};

}  // namespace acer
