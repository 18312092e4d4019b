#include "pg/runtime/confined.h"

#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"

extern "C" {
#include "access/xact.h"
}

namespace acer::pg {

bool RunConfined(const std::function<void()>& body) {
    const std::exception_ptr failure = TryInSubtransaction(OnSuccess::kRollBack, [&] {
        // The rollback restores the security context and XactReadOnly.
        Oid user = InvalidOid;
        int security = 0;
        GetUserIdAndSecContext(&user, &security);
        SetUserIdAndSecContext(user, security | SECURITY_RESTRICTED_OPERATION);
        XactReadOnly = true;
        Call([&] { body(); });
    });
    if (failure == nullptr) {
        return true;
    }
    try {
        std::rethrow_exception(failure);
    } catch (const ServerError& error) {
        const int code = error.data()->sqlerrcode;
        if (IsCausedByServerState(code) || ERRCODE_TO_CATEGORY(code) == ERRCODE_INTERNAL_ERROR) {
            throw;
        }
        return false;
    }
}

}  // namespace acer::pg
