#include "pg/runtime/memory.h"

#include <sys/mman.h>

namespace acer::host {
namespace {
const Heap* current_heap = nullptr;
}

const Heap* CurrentHeap() {
    return current_heap;
}

const Heap* SwitchHeap(const Heap* heap) noexcept {
    return std::exchange(current_heap, heap);
}

void* Allocate(size_t bytes) {
    if (current_heap == nullptr) {
        throw Error(sqlstate::kInternalError, "allocation outside a memory scope");
    }
    const auto& [context, limit, past_limit] = *current_heap;
    if (past_limit != nullptr &&
        (bytes > limit || MemoryContextMemAllocated(context, false) > limit - bytes)) {
        throw past_limit();
    }
    void* memory = AllocHugeSizeIsValid(bytes)
                       ? MemoryContextAllocExtended(context, bytes, MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM)
                       : nullptr;
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    return memory;
}

void Free(void* memory) noexcept {
    pfree(memory);
}

void PreferLargePages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) noexcept {
#ifdef MADV_HUGEPAGE
    constexpr size_t kLargePage = size_t{2} << 20;
    if (std::align(kLargePage, kLargePage, memory, bytes) != nullptr) {
        madvise(memory, bytes - bytes % kLargePage, MADV_HUGEPAGE);
    }
#endif
}

}  // namespace acer::host

void acer::pg::KeepFreedMemory() {
    constexpr size_t kBlock = size_t{2} << 20;
    pfree(palloc(kBlock));
}
