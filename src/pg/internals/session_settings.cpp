#include "pg/internals/session_settings.h"

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "pg/runtime/guard.h"

extern "C" {
#include "pgtime.h"
#include "utils/guc_tables.h"
#include "utils/plancache.h"
}

namespace acer::pg {
namespace {

// The variables that hold the settings' values. The server never frees one.
struct SettingVariables {
    Size libraries = 0;  // grows with each library that is loaded, and may have defined more
    std::vector<const bool*> booleans;
    std::vector<const int*> integers;
    std::vector<const double*> reals;
    std::vector<char* const*> strings;
};

std::span<config_generic*> AllSettings() {
#if PG_VERSION_NUM >= 160000
    int count = 0;
    config_generic** settings = get_guc_variables(&count);
#else
    const int count = GetNumConfigOptions();
    config_generic** settings = get_guc_variables();
#endif
    return {settings, static_cast<size_t>(count)};
}

SettingVariables FindSettingVariables(Size libraries) {
    SettingVariables found;
    found.libraries = libraries;
    for (const config_generic* setting : Call(AllSettings)) {
        if (setting->context < PGC_SUSET || (setting->flags & GUC_CUSTOM_PLACEHOLDER) != 0 ||
            std::string_view(setting->name) == "application_name") {
            continue;
        }
        switch (setting->vartype) {
            case PGC_BOOL:
                found.booleans.push_back(reinterpret_cast<const config_bool*>(setting)->variable);
                break;
            case PGC_INT:
                found.integers.push_back(reinterpret_cast<const config_int*>(setting)->variable);
                break;
            case PGC_ENUM:
                found.integers.push_back(reinterpret_cast<const config_enum*>(setting)->variable);
                break;
            case PGC_REAL:
                found.reals.push_back(reinterpret_cast<const config_real*>(setting)->variable);
                break;
            case PGC_STRING:
                found.strings.push_back(reinterpret_cast<const config_string*>(setting)->variable);
                break;
        }
    }
    return found;
}

template <typename Value>
void AppendSettingValues(std::string& bytes, const std::vector<const Value*>& variables) {
    size_t end = bytes.size();
    bytes.resize(end + variables.size() * sizeof(Value));
    for (const Value* variable : variables) {
        memcpy(&bytes[end], variable, sizeof(Value));
        end += sizeof(Value);
    }
}

GucStringAssignHook assign_time_zone = nullptr;

// The server does likewise for session_replication_role.
void AssignTimeZone(const char* name, void* extra) {
    const pg_tz* before = session_timezone;
    assign_time_zone(name, extra);
    if (session_timezone != before) {
        ResetPlanCache();
    }
}

}  // namespace

void ReplanWhenTimeZoneChanges() {
    if (assign_time_zone != nullptr) {
        return;
    }
    for (config_generic* setting : AllSettings()) {
        if (std::string_view(setting->name) == "TimeZone") {
            assign_time_zone =
                std::exchange(reinterpret_cast<config_string*>(setting)->assign_hook, AssignTimeZone);
        }
    }
}

void AppendSessionSettings(std::string& bytes) {
    static SettingVariables variables;
    const Size libraries = Call(EstimateLibraryStateSpace);
    if (libraries != variables.libraries) {
        variables = FindSettingVariables(libraries);
    }
    AppendSettingValues(bytes, variables.booleans);
    AppendSettingValues(bytes, variables.integers);
    AppendSettingValues(bytes, variables.reals);
    for (char* const* variable : variables.strings) {
        bytes.append(*variable != nullptr ? *variable : "").push_back('\0');
    }
}

}  // namespace acer::pg
