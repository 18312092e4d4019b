// ACER_ASSERT(condition) states what only a mistake in acer can make false. It is checked where
// ACER_ASSERTIONS is defined: in the tests, and against a server that has assertions of its own. A failure
// ends the process. Bad input and damaged pages must get an Error instead, and the condition must have no
// side effects.
#pragma once

#include <cstdio>
#include <cstdlib>

#ifdef ACER_ASSERTIONS
#define ACER_ASSERT(condition) ((condition) ? void() : ::acer::FailAssertion(#condition, __FILE__, __LINE__))
#else
#define ACER_ASSERT(condition) static_cast<void>(sizeof(!(condition)))
#endif

namespace acer {

[[noreturn]] inline void FailAssertion(const char* condition, const char* file, int line) noexcept {
    std::fprintf(stderr, "TRAP: failed ACER_ASSERT(%s), at %s:%d\n", condition, file, line);
    std::abort();
}

}  // namespace acer
