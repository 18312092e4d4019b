// Makes C++ containers and objects live in the server's memory contexts.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "base/host.h"
#include "pg/runtime/guard.h"

namespace acer {

class host::Heap {
public:
    MemoryContext context;
    size_t limit;
    Error (*past_limit)();
};

}  // namespace acer

namespace acer::pg {

// While a MemoryScope is alive, host::Allocate(), and so every Vector, uses its context. Each entry point
// that uses a Vector opens one. It does not change CurrentMemoryContext, which is often a per-row context.
class MemoryScope {
public:
    // An allocation that would take the context past `limit` bytes throws what `past_limit` gives.
    explicit MemoryScope(MemoryContext context, size_t limit = SIZE_MAX, Error (*past_limit)() = nullptr)
        : heap_{context, limit, past_limit}, scope_(&heap_) {}

private:
    host::Heap heap_;
    host::HeapScope scope_;
};

// Until a process has freed one large block, glibc hands all but 128 kB of free memory back to the kernel,
// and each short query pays for fresh pages. This frees such a block, as any sort would: see
// M_MMAP_THRESHOLD.
void KeepFreedMemory();

// Makes an object that is destroyed when `context` is reset or deleted, as it is after an error. The
// server deletes child contexts first, so the object's Vectors must draw on `context` itself.
template <typename T, typename... Arguments>
T* NewInContext(MemoryContext context, Arguments&&... arguments) {
    auto object = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    auto* callback = static_cast<MemoryContextCallback*>(
        Call([&] { return MemoryContextAllocZero(context, sizeof(MemoryContextCallback)); }));
    callback->func = [](void* argument) { std::default_delete<T>()(static_cast<T*>(argument)); };
    callback->arg = object.get();
    MemoryContextRegisterResetCallback(context, callback);
    return object.release();
}

}  // namespace acer::pg
