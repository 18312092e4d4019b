#include "pg/runtime/subtransaction.h"

#include "pg/runtime/guard.h"

extern "C" {
#include "access/xact.h"
#include "utils/resowner.h"
}

namespace acer::pg {

std::exception_ptr TryInSubtransaction(OnSuccess on_success, const std::function<void()>& body) {
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    Call([] { BeginInternalSubTransaction(nullptr); });
    MemoryContextSwitchTo(context);
    std::exception_ptr failure;
    try {
        body();
    } catch (...) {
        failure = std::current_exception();
    }
    const bool commit = failure == nullptr && on_success == OnSuccess::kCommit;
    Call(commit ? ReleaseCurrentSubTransaction : RollbackAndReleaseCurrentSubTransaction);
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return failure;
}

std::string MessageOf(const std::exception_ptr& failure) {
    ACER_ASSERT(failure != nullptr);
    try {
        std::rethrow_exception(failure);
    } catch (const ServerError& error) {
        if (ERRCODE_TO_CATEGORY(error.data()->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION) {
            throw;
        }
        return error.what();
    } catch (const std::exception& error) {
        return error.what();
    }
}

int ErrorCodeOf(const std::exception_ptr& failure) {
    ACER_ASSERT(failure != nullptr);
    try {
        std::rethrow_exception(failure);
    } catch (const ServerError& error) {
        return error.data()->sqlerrcode;
    } catch (const Error& error) {
        const char* code = error.code();
        return MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
    } catch (const std::bad_alloc&) {
        return ERRCODE_OUT_OF_MEMORY;
    } catch (const std::exception&) {
        return ERRCODE_INTERNAL_ERROR;
    }
}

bool MayBeCausedByData(const std::exception_ptr& failure) {
    return !IsCausedByServerState(ErrorCodeOf(failure));
}

}  // namespace acer::pg
