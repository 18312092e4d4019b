#include "pg/runtime/become_owner.h"

extern "C" {
#include "utils/guc.h"
}

namespace acer {

Caller BecomeOwner(Oid owner) {
    Caller caller = {};
    GetUserIdAndSecContext(&caller.user, &caller.security);
    SetUserIdAndSecContext(owner, caller.security | SECURITY_RESTRICTED_OPERATION);
    caller.settings_level = NewGUCNestLevel();
    // Another role's search_path must not decide what the names in the owner's functions mean.
    if (!has_privs_of_role(caller.user, owner)) {
        set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
                          true, 0, false);
    }
    return caller;
}

void RestoreCaller(const Caller& caller) {
    AtEOXact_GUC(false, caller.settings_level);
    SetUserIdAndSecContext(caller.user, caller.security);
}

}  // namespace acer
