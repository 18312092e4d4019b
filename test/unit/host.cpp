// The cores' host when there is no server: malloc, no cancel, and temporary files in memory.
#include "base/host.h"

#include <cstring>
#include <string>

namespace acer::host {
namespace {

class MemoryFile final : public TemporaryFile {
public:
    void Write(int64_t offset, const void* bytes, size_t size) override {
        const auto start = static_cast<size_t>(offset);
        if (contents_.size() < start + size) {
            contents_.resize(start + size);
        }
        std::memcpy(&contents_[start], bytes, size);
    }
    void Read(int64_t offset, void* bytes, size_t size) override {
        contents_.copy(static_cast<char*>(bytes), size, static_cast<size_t>(offset));
    }
    void Close() override { contents_.clear(); }

private:
    std::string contents_;
};

}  // namespace

void* Allocate(size_t bytes) {
    return ::operator new(bytes);
}

void Free(void* memory) noexcept {
    ::operator delete(memory);
}

void PreferLargePages(void* /*memory*/, size_t /*bytes*/) noexcept {}

const Heap* CurrentHeap() {
    return nullptr;
}

const Heap* SwitchHeap(const Heap* /*heap*/) noexcept {
    return nullptr;
}

void PollInterrupts() {}

std::unique_ptr<TemporaryFile> OpenTemporaryFile() {
    return std::make_unique<MemoryFile>();
}

}  // namespace acer::host
