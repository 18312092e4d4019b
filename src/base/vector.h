// Vector is a std::vector whose memory the server sees and limits. Use it for anything that grows with the
// data; what is bounded by the size of a statement may use the standard allocator.
#pragma once

#include <cstddef>
#include <vector>

#include "base/assertion.h"
#include "base/host.h"

namespace acer {

template <typename T>
struct HostAllocator {
    static_assert(alignof(T) <= 8, "memory contexts align to 8 bytes");
    using value_type = T;

    HostAllocator() = default;
    template <typename U>
    explicit HostAllocator(const HostAllocator<U>& /*other*/) noexcept {}

    T* allocate(size_t count) { return static_cast<T*>(host::Allocate(count * sizeof(T[1]))); }
    void deallocate(T* memory, size_t /*count*/) noexcept { host::Free(memory); }
    bool operator==(const HostAllocator&) const = default;
};

template <typename T>
using Vector = std::vector<T, HostAllocator<T>>;

}  // namespace acer
