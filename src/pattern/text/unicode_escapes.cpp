#include "pattern/text/unicode_escapes.h"

#include <unicode/uchar.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <array>
#include <charconv>
#include <cstdint>

#include "base/assertion.h"

namespace acer {
namespace {

// Takes \XXXX or \+XXXXXX off the front of the text. Gives 0, which is no valid escape, if neither is there.
uint32_t TakeEscape(std::string_view& text, char escape) {
    const bool is_long = text.size() > 1 && text[1] == '+';
    const size_t size = is_long ? 8 : 5;
    uint32_t value = 0;
    if (text.size() < size || text[0] != escape ||
        std::from_chars(&text[is_long ? 2 : 1], text.data() + size, value, 16).ptr != text.data() + size) {
        return 0;
    }
    text.remove_prefix(size);
    return value;
}

// The same for a whole character, which may be written as two surrogates.
uint32_t TakeCodePoint(std::string_view& text, char escape) {
    const uint32_t first = TakeEscape(text, escape);
    if (!U_IS_SURROGATE(first)) {
        return first <= UCHAR_MAX_VALUE ? first : 0;
    }
    const uint32_t second = TakeEscape(text, escape);
    return U16_IS_LEAD(first) && U16_IS_TRAIL(second) ? U16_GET_SUPPLEMENTARY(first, second) : 0;
}

}  // namespace

bool HasUnicodePrefix(std::string_view text, char quote) {
    return (text.starts_with("U&") || text.starts_with("u&")) && text.substr(2).starts_with(quote);
}

std::optional<std::string> UnescapeName(std::string_view token) {
    ACER_ASSERT(HasUnicodePrefix(token, '"'));
    const char escape = token.ends_with('\'') ? token[token.size() - 2] : '\\';
    std::string name;
    for (std::string_view rest = token.substr(3); !rest.starts_with('"') || rest.starts_with("\"\"");) {
        const bool special = rest[0] == '"' || rest[0] == escape;
        if (!special || rest[1] == rest[0]) {
            name += rest[0];
            rest.remove_prefix(special ? 2 : 1);
            continue;
        }
        const uint32_t code_point = TakeCodePoint(rest, escape);
        if (code_point == 0) {
            return std::nullopt;
        }
        std::array<char, U8_MAX_LENGTH> bytes{};
        size_t size = 0;
        U8_APPEND_UNSAFE(bytes, size, code_point);
        name.append(bytes.data(), size);
    }
    return name;
}

}  // namespace acer
