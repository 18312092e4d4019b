// The error boundaries, which convert between C++ exceptions and the server's longjmp.
//
// Enter() wraps each function that the server calls, and Call() each call to the server that may raise
// an error. Three rules keep that sound, and scripts/check-boundaries checks the first two:
//   - While a server function that may raise runs, no object with a destructor is alive in the frames
//     between it and the nearest Call() or server frame. The longjmp would skip the destructor.
//   - No exception unwinds through a server function.
//   - Destructors only free memory. Locks, pins, relations and files are released by an explicit step,
//     and by the transaction's abort after an error.
#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "pg/runtime/server.h"

namespace acer::pg {

// A PostgreSQL error on its way through C++ frames. It must reach Enter(): never swallow one.
class ServerError : public std::exception {
public:
    explicit ServerError(ErrorData* data) : data_(data) {}
    const char* what() const noexcept override { return data_->message; }
    ErrorData* data() const { return data_; }

private:
    ErrorData* data_;
};

namespace detail {

// A callback holds an exception that it caught, and its caller rethrows it after the server function returns.
void HoldException() noexcept;
[[noreturn]] void RethrowHeldException();

void CatchServerErrors(void (*body)(void*), void* argument);
void RaiseExceptions(void (*body)(void*), void* argument);

template <typename Body>
auto RunBehind(void (*boundary)(void (*)(void*), void*), Body& body) {
    using Result = decltype(body());
    if constexpr (std::is_void_v<Result>) {
        boundary([](void* argument) { (*static_cast<Body*>(argument))(); }, &body);
    } else {
        static_assert(std::is_trivially_destructible_v<Result>, "longjmp would skip the destructor");
        Result result{};
        auto store = [&] { result = body(); };
        RunBehind(boundary, store);
        return result;
    }
}

}  // namespace detail

// Runs `body`, and throws ServerError if the server raises an error. `body` may throw too.
template <typename Body>
auto Call(Body body) {
    return detail::RunBehind(detail::CatchServerErrors, body);
}

// Runs `body`, and raises whatever it throws as a PostgreSQL error, once its frames have unwound.
template <typename Body>
auto Enter(Body body) {
    return detail::RunBehind(detail::RaiseExceptions, body);
}

// Whether an error with this code is caused by the server's state, as by a cancel, a lock or a full disk, and
// not by the values being processed.
bool IsCausedByServerState(int sqlstate);

// Converts an Error to the server's ErrorData, leaving out its position in the query text.
ErrorData* ToErrorData(const Error& error);

}  // namespace acer::pg
