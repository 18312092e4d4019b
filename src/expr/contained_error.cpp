#include "expr/contained_error.h"

#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"

namespace acer {
namespace {

// Whether the error can come of the values that a term was given, and not of the server's state.
bool BlamesValues(const ErrorData* error) {
    return !pg::IsOfCircumstances(error->sqlerrcode) &&
           ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_INTERNAL_ERROR;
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
