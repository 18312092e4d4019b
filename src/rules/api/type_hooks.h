// Hooks by which rules/ notifies watch/, which it may not include. They are set when the library is loaded.
#pragma once

#include <optional>

#include "rules/infer/inference_options.h"

namespace acer {

struct TypeHooks {
    // A rule that produces the table was made, replaced or dropped. Throws.
    void (*rules_changed)(Oid table);
    // Any relation was dropped. May raise a server error.
    void (*dropped)(Oid relation);
    // Materializes a watched type, and gives the number of its events; for any other, nothing. Throws.
    std::optional<int64> (*materialize)(Oid type, const InferenceOptions& options);
};

inline TypeHooks type_hooks;

}  // namespace acer
