// Vector is a std::vector whose memory the server sees and limits. Use it for anything that grows with the
// data; what is bounded by the size of a statement may use the standard allocator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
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

template <typename T>
struct RawAllocator : HostAllocator<T> {
    static_assert(std::is_trivial_v<T>);

    RawAllocator() = default;
    template <typename U>
    explicit RawAllocator(const RawAllocator<U>& /*other*/) noexcept {}

    void construct(T* /*element*/) noexcept {}
};

// A Vector that does not clear the elements which resize() adds.
template <typename T>
using RawVector = std::vector<T, RawAllocator<T>>;

// Lists the numbers below `count` that are accepted, without a branch.
template <typename Accepts>
void ListWhere(size_t count, RawVector<uint32_t>& list, Accepts accepts) {
    list.resize(count + 1);
    uint32_t* next = list.data();
    for (uint32_t number = 0; number < count; ++number) {
        *next = number;
        next += accepts(number) ? 1 : 0;
    }
    list.resize(next - list.data());
}

}  // namespace acer
