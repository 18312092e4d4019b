// The boundaries between C++ exceptions and the server's longjmp.
//
// Enter() wraps each function that the server calls, and Call() each call to the server that may raise
// an error. Three rules keep that sound, and scripts/check-boundaries checks the first two:
//   - No object with a destructor is alive between Call(), or the server's own frame, and a server function
//   that may raise.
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

// For a callback that has caught an exception, and for its caller once the server function has returned.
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

// Whether an error of this code comes of the server's state, as a cancel, a lock or a full disk does, and not
// of the values that were being worked on.
bool IsOfCircumstances(int sqlstate);

// The server's form of one of our errors, without its location.
ErrorData* ToErrorData(const Error& error);

}  // namespace acer::pg
