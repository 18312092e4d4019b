#include "base/pager.h"

namespace acer {
namespace {

// Enough for every array's working page, whatever the budget.
constexpr size_t kFewestFrames = 64;

int64_t FileOffset(int32_t file_page) {
    return file_page * static_cast<int64_t>(Pager::kPageSize);
}

}  // namespace

Pager::Pager(size_t budget_bytes) : most_frames_(std::max(kFewestFrames, budget_bytes / kPageSize)) {}

void Pager::Close() {
    if (file_) {
        file_->Close();
        file_.reset();
    }
}

int32_t Pager::ClaimFrame(PageRun& owner, uint64_t page) {
    size_t index = frames_.size();
    if (!free_frames_.empty()) {
        index = free_frames_.back();
        free_frames_.pop_back();
    } else if (frames_.size() < most_frames_) {
        frames_.push_back({.bytes = Vector<std::byte>(kPageSize)});
    } else {
        index = next_victim_;
        next_victim_ = (next_victim_ + 1) % frames_.size();
        Evict(frames_[index]);
    }
    frames_[index].owner = &owner;
    frames_[index].page = page;
    return static_cast<int32_t>(index);
}

void Pager::Evict(Frame& frame) {
    PageRun::Entry& entry = frame.owner->entries_[frame.page - frame.owner->first_entry_];
    ACER_ASSERT(entry.bytes == frame.bytes.data());
    if (entry.dirty) {
        if (!file_) {
            file_ = host::OpenTemporaryFile();
        }
        if (entry.file_page < 0 && !free_file_pages_.empty()) {
            entry.file_page = free_file_pages_.back();
            free_file_pages_.pop_back();
        } else if (entry.file_page < 0) {
            entry.file_page = static_cast<int32_t>(file_pages_++);
        }
        file_->Write(FileOffset(entry.file_page), entry.bytes, kPageSize);
    }
    entry = {.file_page = entry.file_page};
}

std::byte* PageRun::Load(uint64_t page) {
    ACER_ASSERT(page >= first_kept_ && page - first_entry_ < entries_.size());
    const int32_t frame = pager_.ClaimFrame(*this, page);
    Entry& entry = entries_[page - first_entry_];
    entry.frame = frame;
    entry.bytes = pager_.frames_[frame].bytes.data();
    if (entry.file_page >= 0) {
        ++pager_.pages_read_;
        pager_.file_->Read(FileOffset(entry.file_page), entry.bytes, Pager::kPageSize);
    }
    return entry.bytes;
}

std::byte* PageRun::MakeDirty(uint64_t page) {
    if (page - first_entry_ == entries_.size()) {
        entries_.emplace_back();
    }
    Read(page);
    Entry& entry = entries_[page - first_entry_];
    entry.dirty = true;
    return entry.bytes;
}

void PageRun::Discard(uint64_t end) {
    for (; first_kept_ < end; ++first_kept_) {
        Entry& entry = entries_[first_kept_ - first_entry_];
        if (entry.frame >= 0) {
            pager_.free_frames_.push_back(entry.frame);
        }
        if (entry.file_page >= 0) {
            pager_.free_file_pages_.push_back(entry.file_page);
        }
        entry = {};
    }
    const uint64_t discarded = first_kept_ - first_entry_;
    if (discarded > entries_.size() / 2) {
        entries_.erase(entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(discarded));
        first_entry_ = first_kept_;
    }
}

void PagedBytes::Append(const void* bytes, size_t count) {
    const auto* from = static_cast<const std::byte*>(bytes);
    while (count > 0) {
        const size_t within = size_ % Pager::kPageSize;
        const size_t part = std::min(count, Pager::kPageSize - within);
        // GCC would expand a memcpy of bounded size into an instruction that is slow to start.
        std::memmove(pages_.Write(size_ / Pager::kPageSize) + within, from, part);
        from += part;
        size_ += part;
        count -= part;
    }
}

void PagedBytes::Read(uint64_t offset, void* bytes, size_t count) const {
    auto* to = static_cast<std::byte*>(bytes);
    while (count > 0) {
        const size_t within = offset % Pager::kPageSize;
        const size_t part = std::min(count, Pager::kPageSize - within);
        std::memmove(to, pages_.Read(offset / Pager::kPageSize) + within, part);
        to += part;
        offset += part;
        count -= part;
    }
}

}  // namespace acer
