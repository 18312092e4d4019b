#include "query/contained_error.h"

#include "pg/subtransaction.h"

namespace acer {
namespace {

// Whether the error can come of the values that a term was given, and not of the server's state.
bool BlamesValues(const ErrorData* error) {
    switch (ERRCODE_TO_CATEGORY(error->sqlerrcode)) {
        case ERRCODE_TRANSACTION_ROLLBACK:
        case ERRCODE_INSUFFICIENT_RESOURCES:
        case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
        case ERRCODE_OPERATOR_INTERVENTION:
        case ERRCODE_SYSTEM_ERROR:
        case ERRCODE_INTERNAL_ERROR:
            return false;
        default:
            return true;
    }
}

}  // namespace

void Contain(MemoryContext memory, const std::function<void()>& body) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const std::exception_ptr failure =
        pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] { pg::Call([&] { body(); }); });
    MemoryContextSwitchTo(caller);
    if (failure == nullptr) {
        return;
    }
    try {
        std::rethrow_exception(failure);
    } catch (const pg::ServerError& error) {
        if (BlamesValues(error.data())) {
            throw ContainedError(error.data());
        }
        throw;
    }
}

}  // namespace acer
