// The two walls between C++ exceptions and the server's longjmp.
//
// Enter() wraps each function that the server calls, and Call() each call to the server that may raise
// an error. Two rules keep that sound:
//   - Inside Call(), no object with a destructor is alive while a server function runs.
//   - Destructors only free memory. Locks, pins, relations and files are released by an explicit step,
//     and by the transaction's abort after an error.
// An exception may cross a server function that holds nothing while it calls back, as its tree walkers do.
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

void CatchServerErrors(void (*body)(void*), void* argument);
void RaiseExceptions(void (*body)(void*), void* argument);

template <typename Body>
auto RunBehind(void (*wall)(void (*)(void*), void*), Body& body) {
    using Result = decltype(body());
    if constexpr (std::is_void_v<Result>) {
        wall([](void* argument) { (*static_cast<Body*>(argument))(); }, &body);
    } else {
        static_assert(std::is_trivially_destructible_v<Result>, "longjmp would skip the destructor");
        Result result{};
        auto store = [&] { result = body(); };
        RunBehind(wall, store);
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
