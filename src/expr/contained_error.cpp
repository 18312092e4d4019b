#include "expr/contained_error.h"

#include "pg/runtime/subtransaction.h"

namespace acer {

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
        const int code = error.data()->sqlerrcode;
        if (!pg::IsCausedByServerState(code) && ERRCODE_TO_CATEGORY(code) != ERRCODE_INTERNAL_ERROR) {
            throw ContainedError(error.data());
        }
        throw;
    }
}

}  // namespace acer
