#include "index/storage/extent.h"

#include "cluster/format/cluster_builder.h"
#include "pg/internals/buffers.h"
#include "pg/runtime/guard.h"

extern "C" {
#include "access/xloginsert.h"
#include "common/hashfn.h"
}

namespace acer {
namespace {

// Keeps the bytes that follow the list of blocks aligned as a cache line.
constexpr size_t kPrefixAlignment = 64;
constexpr size_t kMaxPages = kPayloadSize / sizeof(BlockNumber);
static_assert(BLCKSZ < 8192 || kMaxClusterBytes < (kMaxPages - 1) * kPayloadSize);

// Where this backend last found a block. Only a guess: other blocks share the slot, and pages move.
struct RecentPage {
    Buffer buffer;
    uint32_t verified;  // the Fingerprint() of the page that `buffer` held when it last passed its checksum
};

uint32_t verify_round = 0;  // raised by ForgetVerifiedPages()

// Two pages share one no more often than they share a checksum.
uint32_t Fingerprint(Relation index, BlockNumber block, Page page) {
    const uint32_t place = murmurhash32(murmurhash32(RelationGetRelid(index)) + block);
    return murmurhash32(place + verify_round) ^ LabelOf(page).checksum;
}

RecentPage& RecentPageOf(Relation index, BlockNumber block) {
    static std::array<RecentPage, 1 << 16> recent;
    return recent[(RelationGetRelid(index) * 40503 + block) % recent.size()];
}

// Tries the buffer that last held the block first. A query reads a few cache lines each from a thousand
// pages, so the cache misses in the server's buffer mapping table would be a sixth of its time.
Buffer Pin(Relation index, BlockNumber block, BufferAccessStrategy strategy) {
    RecentPage& recent = RecentPageOf(index, block);
    if (recent.buffer <= 0 || !pg::PinRecentBuffer(index, block, recent.buffer)) {
        if (const Buffer buffer = ReadIndexPage(index, block, strategy); buffer != recent.buffer) {
            recent = {buffer, 0};
        }
    }
    return recent.buffer;
}

// Computing the checksum of each of those pages would double the query's time. So a backend checks a page
// once for as long as it finds it in the same buffer. Call WasVerified() and Verify() right after Pin().
bool WasVerified(Relation index, BlockNumber block) {
    const RecentPage& recent = RecentPageOf(index, block);
    return recent.verified == Fingerprint(index, block, BufferGetPage(recent.buffer));
}

// The caller holds a lock on the buffer.
void Verify(Relation index, BlockNumber block) {
    RecentPage& recent = RecentPageOf(index, block);
    Page page = BufferGetPage(recent.buffer);
    CheckPage(page);
    recent.verified = Fingerprint(index, block, page);
}

size_t PrefixSize(size_t pages) {
    return DivideUp((pages - 1) * sizeof(BlockNumber), kPrefixAlignment) * kPrefixAlignment;
}

size_t CountPages(size_t size) {
    const size_t pages = std::max<size_t>(1, DivideUp(size, kPayloadSize));
    return PrefixSize(pages) + size <= pages * kPayloadSize ? pages : pages + 1;
}

}  // namespace

void ForgetVerifiedPages() {
    ++verify_round;
}

ExtentRef ExtentWriter::Write(std::span<const uint8_t> bytes) {
    const size_t pages = CountPages(bytes.size());
    if (pages > kMaxPages) {
        throw Error(sqlstate::kProgramLimitExceeded,
                    std::string("index \"") + RelationGetRelationName(index_) + "\" has too many clusters")
            .Hint("REINDEX it, or partition the table.");
    }
    const size_t on_head = std::min(bytes.size(), kPayloadSize - PrefixSize(pages));
    ACER_ASSERT(bytes.size() <= on_head + (pages - 1) * kPayloadSize);
    Bytes prefix;
    for (uint32_t ordinal = 1; ordinal < pages; ++ordinal) {
        const auto rest = bytes.subspan(std::min(bytes.size(), on_head + (ordinal - 1) * kPayloadSize));
        AppendValue(prefix, WritePage(ordinal, {}, rest.first(std::min(rest.size(), kPayloadSize))));
    }
    Align(prefix, kPrefixAlignment);
    const BlockNumber head = WritePage(0, prefix, bytes.first(on_head));
    return {next_id_++, head, static_cast<uint32_t>(bytes.size())};
}

BlockNumber ExtentWriter::WritePage(uint32_t ordinal, std::span<const uint8_t> prefix,
                                    std::span<const uint8_t> bytes) {
    return pg::Call([&] {
        CHECK_FOR_INTERRUPTS();
        const Buffer buffer = AllocatePage(index_, head_serial_);
        Page page = BufferGetPage(buffer);
        START_CRIT_SECTION();
        InitPage(page, {.kind = PageKind::kExtent, .ordinal = ordinal, .owner = next_id_},
                 prefix.size() + bytes.size());
        std::ranges::copy(bytes, std::ranges::copy(prefix, PayloadOf(page)).out);
        SetChecksum(page);
        MarkBufferDirty(buffer);
        if (log_ && RelationNeedsWAL(index_)) {
            log_newpage_buffer(buffer, true);
        }
        END_CRIT_SECTION();
        const BlockNumber block = BufferGetBlockNumber(buffer);
        UnlockReleaseBuffer(buffer);
        return block;
    });
}

void PageReader::Release() {
    if (user_ != nullptr) {
        std::exchange(user_, nullptr)->Forget();
    }
    if (pinned_ != InvalidBuffer) {
        pg::Call([&] { ReleaseBuffer(std::exchange(pinned_, InvalidBuffer)); });
    }
}

Page PageReader::PinOrCopy(BlockNumber block) {
    if (pinned_ != InvalidBuffer) {
        ReleaseBuffer(std::exchange(pinned_, InvalidBuffer));
    }
    if (block >= known_blocks_) {
        known_blocks_ = RelationGetNumberOfBlocks(index_);
        CheckStored(block < known_blocks_, "An extent lies beyond the end of the index.");
    }
    const Buffer buffer = Pin(index_, block, strategy_);
    const bool must_verify = !WasVerified(index_, block);
    if (!in_recovery_) {
        pinned_ = buffer;
        if (must_verify) {
            LockBuffer(buffer, BUFFER_LOCK_SHARE);
            Verify(index_, block);
            LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
        }
        return BufferGetPage(buffer);
    }
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    if (must_verify) {
        Verify(index_, block);
    }
    std::memcpy(copy_.data(), BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
    return reinterpret_cast<Page>(copy_.data());
}

const uint8_t* PageReader::Read(ByteSource* user, BlockNumber block, uint64_t owner, uint32_t ordinal) {
    if (user_ != nullptr) {
        user_->Forget();
    }
    user_ = user;
    copy_.resize(in_recovery_ ? BLCKSZ : 0);
    Page page = pg::Call([&] { return PinOrCopy(block); });
    if (IsPage(page, PageKind::kExtent, owner) && LabelOf(page).ordinal == ordinal) {
        return PayloadOf(page);
    }
    CheckStored(in_recovery_, "A page does not belong to its extent.");
    throw Error(sqlstate::kSerializationFailure, "canceling statement due to conflict with recovery")
        .Detail(std::string("The primary has reused a page of index \"") + RelationGetRelationName(index_) +
                "\".")
        .Hint("Run the statement again, or turn on hot_standby_feedback.");
}

ExtentSource::ExtentSource(PageReader& pages, const ExtentRef& extent)
    : ByteSource(extent.size),
      pages_(pages),
      extent_(extent),
      page_count_(CountPages(extent.size)),
      prefix_size_(PrefixSize(page_count_)) {
    CheckStored(page_count_ <= kMaxPages, "An extent has an impossible size.");
}

ExtentSource::~ExtentSource() {
    if (pages_.user_ == this) {
        pages_.user_ = nullptr;
    }
}

const uint8_t* ExtentSource::ReadHead() {
    const uint8_t* payload = pages_.Read(this, extent_.head, extent_.id, 0);
    if (blocks_.empty()) {
        blocks_.resize(page_count_, extent_.head);
        std::memcpy(blocks_.data() + 1, payload, (page_count_ - 1) * sizeof(BlockNumber));
    }
    return payload;
}

const Vector<BlockNumber>& ExtentSource::Blocks() {
    if (blocks_.empty()) {
        ReadHead();
    }
    return blocks_;
}

uint32_t ExtentSource::OrdinalOf(size_t offset) const {
    return static_cast<uint32_t>((prefix_size_ + offset) / kPayloadSize);
}

ByteSource::Piece ExtentSource::PieceOn(uint32_t ordinal, const uint8_t* payload) const {
    const size_t end = std::min(size(), (ordinal + 1) * kPayloadSize - prefix_size_);
    if (ordinal == 0) {
        return {payload != nullptr ? payload + prefix_size_ : nullptr, 0, end};
    }
    return {payload, ordinal * kPayloadSize - prefix_size_, end};
}

ByteSource::Piece ExtentSource::Fetch(size_t offset) {
    const uint32_t ordinal = OrdinalOf(offset);
    return PieceOn(ordinal,
                   ordinal == 0 ? ReadHead() : pages_.Read(this, Blocks()[ordinal], extent_.id, ordinal));
}

ByteSource::Piece ExtentSource::Expect(size_t offset) {
    const uint32_t ordinal = OrdinalOf(offset);
    const Buffer buffer = RecentPageOf(pages_.index_, ordinal == 0 ? extent_.head : Blocks()[ordinal]).buffer;
    return PieceOn(ordinal, buffer > 0 ? PayloadOf(pg::PrefetchSharedBuffer(buffer)) : nullptr);
}

}  // namespace acer
