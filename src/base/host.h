// The services that the server-free folders need: memory, query cancel and temporary files. In a backend
// pg/runtime/host.cpp supplies them from the server; the unit tests link test/unit/host.cpp instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace acer::host {

// Memory aligned to 8 bytes. Throws when there is none, or when the query's limit is reached.
void* Allocate(size_t bytes);
void Free(void* memory) noexcept;
// A hint that all this memory is about to be written. Small pages would each cost a fault.
void PreferLargePages(void* memory, size_t bytes) noexcept;

// A Heap is what Allocate() draws from: in a backend, a memory context. An object that may grow while a
// shorter-lived heap is current must remember its own heap, and switch back to it with a HeapScope.
class Heap;
const Heap* CurrentHeap();
const Heap* SwitchHeap(const Heap* heap) noexcept;  // returns the one before

class HeapScope {
public:
    explicit HeapScope(const Heap* heap) : outer_(SwitchHeap(heap)) {}
    HeapScope(const HeapScope&) = delete;
    HeapScope& operator=(const HeapScope&) = delete;
    ~HeapScope() { SwitchHeap(outer_); }

private:
    const Heap* outer_;
};

// Throws if the query was cancelled. Call it in every loop whose length the data sets.
void PollInterrupts();

class TemporaryFile {
public:
    virtual ~TemporaryFile() = default;
    virtual void Write(int64_t offset, const void* bytes, size_t size) = 0;
    virtual void Read(int64_t offset, void* bytes, size_t size) = 0;
    // The destructor must not close the file, because after an error the server has already done so.
    virtual void Close() = 0;
};

std::unique_ptr<TemporaryFile> OpenTemporaryFile();

}  // namespace acer::host
