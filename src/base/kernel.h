// Chooses between the portable and the AVX2 form of a loop, at run time.
#pragma once

#include <cstdint>

namespace acer {

enum class Kernel : uint8_t { kPortable, kAvx2 };

inline bool enable_avx2 = true;  // acer.enable_avx2

// The fastest that this processor and that setting allow.
inline Kernel BestKernel() {
#ifdef __x86_64__
    if (enable_avx2 && __builtin_cpu_supports("avx2")) {
        return Kernel::kAvx2;
    }
#endif
    return Kernel::kPortable;
}

#ifdef __x86_64__
template <typename Body>
[[gnu::target("avx2"), gnu::flatten]] auto RunWithAvx2(const Body& body) {
    return body();
}
#endif

// Runs `body`, of which the compiler makes one copy for each kernel, with all that it can inline.
template <typename Body>
auto RunWithKernel([[maybe_unused]] Kernel kernel, const Body& body) {
#ifdef __x86_64__
    if (kernel == Kernel::kAvx2) {
        return RunWithAvx2(body);
    }
#endif
    return body();
}

}  // namespace acer
