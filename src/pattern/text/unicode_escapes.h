// Reads a name that is written U&"...", perhaps with UESCAPE '!' after it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace acer {

// Whether the text begins with U& and this quote.
bool HasUnicodePrefix(std::string_view text, char quote);

// The name that such a token stands for, with its escapes in UTF-8. None if one of them is invalid.
std::optional<std::string> UnescapeName(std::string_view token);

}  // namespace acer
