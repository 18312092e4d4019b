// What the cores need from the program around them. In a backend pg/runtime/host.cpp supplies it, with
// memory contexts, query cancel and temporary files; the unit tests link a plain one instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace acer::host {

// Memory aligned to 8 bytes. Throws when there is none, or when the query's limit is reached.
void* Allocate(size_t bytes);
void Free(void* memory) noexcept;

// Where Allocate() draws from. An object that grows under callers with shorter-lived memory notes the
// heap in which it was made, and returns to it with a HeapScope.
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
    // Not the destructor's job: after an error the server has closed the file itself.
    virtual void Close() = 0;
};

std::unique_ptr<TemporaryFile> OpenTemporaryFile();

}  // namespace acer::host
