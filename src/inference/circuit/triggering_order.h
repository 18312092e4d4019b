// The order in which rules fire. Tested against the definition in triggering_order_test.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace acer {

// Event types are identified by arbitrary numbers. A type that no rule produces is explicit.
struct RuleSignature {
    std::string_view name;
    uint32_t produces;
    std::span<const uint32_t> reads;
};

// The rules' indexes, in quasi-topological order: a rule follows every rule that produces a type it reads,
// except along a cycle. Within a cycle the next rule is one that reads an explicit type, or a type for
// which some rule has fired; if there is none, it is any. Ties go by the bytes of the names, and then by the
// order given. A cycle's rules stand together, and wait their turn under the least of their names.
std::vector<size_t> TriggeringOrder(std::span<const RuleSignature> rules);

}  // namespace acer
