#include "pg/runtime/confined.h"

#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"

extern "C" {
#include "access/xact.h"
#include "miscadmin.h"
}

namespace acer::pg {
namespace {

bool MayPass(int sqlstate) {
    return IsOfCircumstances(sqlstate) || ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_INTERNAL_ERROR;
}

}  // namespace

bool RunConfined(const std::function<void()>& body) {
    const std::exception_ptr failure = TryInSubtransaction(OnSuccess::kRollBack, [&] {
        // The rollback undoes both.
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
        if (MayPass(error.data()->sqlerrcode)) {
            throw;
        }
        return false;
    }
}

}  // namespace acer::pg
