#include "pg/runtime/guard.h"

#include <new>

namespace acer::pg {
namespace {

// Not a local variable, whose destructor a server error could skip.
std::exception_ptr held_exception;

// Restores the server's handler stacks when an exception leaves a PG_TRY block, which PG_TRY does not expect.
class HandlerStacks {
public:
    HandlerStacks() = default;
    HandlerStacks(const HandlerStacks&) = delete;
    HandlerStacks& operator=(const HandlerStacks&) = delete;
    ~HandlerStacks() {
        PG_exception_stack = exceptions_;
        error_context_stack = contexts_;
    }

private:
    sigjmp_buf* exceptions_ = PG_exception_stack;
    ErrorContextCallback* contexts_ = error_context_stack;
};

ErrorData* CaptureError(void (*body)(void*), void* argument) {
    MemoryContext caller = CurrentMemoryContext;
    ErrorData* volatile error = nullptr;
    PG_TRY();
    { body(argument); }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
    return error;
}

ErrorData* MakeErrorData(const char* code, const char* message, const char* detail, const char* hint) {
    auto raise = [&] {
        ereport(ERROR, errcode(MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])),
                errmsg_internal("%s", message), *detail != '\0' ? errdetail_internal("%s", detail) : 0,
                *hint != '\0' ? errhint("%s", hint) : 0);
    };
    return CaptureError([](void* argument) { (*static_cast<decltype(raise)*>(argument))(); }, &raise);
}

}  // namespace

bool IsCausedByServerState(int sqlstate) {
    switch (ERRCODE_TO_CATEGORY(sqlstate)) {
        case ERRCODE_CONNECTION_EXCEPTION:
        case ERRCODE_TRANSACTION_ROLLBACK:
        case ERRCODE_INSUFFICIENT_RESOURCES:
        case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
        case ERRCODE_OPERATOR_INTERVENTION:
        case ERRCODE_SYSTEM_ERROR:
            return true;
        default:
            return false;
    }
}

ErrorData* ToErrorData(const Error& error) {
    return MakeErrorData(error.code(), error.what(), error.detail().c_str(), error.hint().c_str());
}

void detail::HoldException() noexcept {
    held_exception = std::current_exception();
}

void detail::RethrowHeldException() {
    ACER_ASSERT(held_exception != nullptr);
    std::rethrow_exception(std::exchange(held_exception, nullptr));
}

void detail::CatchServerErrors(void (*body)(void*), void* argument) {
    const HandlerStacks restore;
    if (ErrorData* error = CaptureError(body, argument)) {
        throw ServerError(error);
    }
}

void detail::RaiseExceptions(void (*body)(void*), void* argument) {
    ErrorData* data = nullptr;
    try {
        body(argument);
        return;
    } catch (const ServerError& error) {
        data = error.data();
    } catch (const Error& error) {
        data = ToErrorData(error);
    } catch (const std::bad_alloc&) {
        data = MakeErrorData("53200", "out of memory", "", "");
    } catch (const std::exception& error) {
        data = MakeErrorData(sqlstate::kInternalError, error.what(), "", "");
    }
    // Outside the handlers: a longjmp from one would leak the exception.
    ReThrowError(data);
}

}  // namespace acer::pg
