#include "pattern/text/characters.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdio>

namespace acer {
namespace {

// The ASCII text that a compatibility character stands for, such as + for a full-width plus; else empty.
std::string AsciiForm(UChar32 code_point) {
    std::array<UChar, 8> form{};
    UErrorCode status = U_ZERO_ERROR;
    const UNormalizer2* normalizer = unorm2_getNFKCInstance(&status);
    const int32_t length = unorm2_getDecomposition(normalizer, code_point, form.data(), form.size(), &status);
    std::string ascii;
    for (int32_t i = 0; U_SUCCESS(status) != 0 && i < length; ++i) {
        if (form[i] <= ' ' || form[i] > '~') {
            return "";
        }
        ascii += static_cast<char>(form[i]);
    }
    return ascii;
}

}  // namespace

Character::Kind Character::kind() const {
    if (code_point == kNoCodePoint) {
        return Kind::kUnknown;
    }
    const auto has = [&](UProperty property) { return u_hasBinaryProperty(code_point, property) != 0; };
    const uint32_t category = U_GET_GC_MASK(code_point);
    if (has(UCHAR_JOIN_CONTROL)) {
        return Kind::kJoiner;
    }
    if (has(UCHAR_WHITE_SPACE) || has(UCHAR_DEFAULT_IGNORABLE_CODE_POINT) ||
        (category & (U_GC_CC_MASK | U_GC_CF_MASK)) != 0) {
        return Kind::kBlank;
    }
    if ((category & (U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK | U_GC_NL_MASK)) != 0) {
        return Kind::kLetter;
    }
    return (category & (U_GC_S_MASK | U_GC_P_MASK)) != 0 ? Kind::kSymbol : Kind::kUnknown;
}

std::string Character::Name() const {
    std::array<char, 16> number{};
    (void)std::snprintf(number.data(), number.size(), "U+%04X", static_cast<unsigned>(code_point));
    std::array<char, 128> name{};
    UErrorCode status = U_ZERO_ERROR;
    const int32_t length = u_charName(code_point, U_UNICODE_CHAR_NAME, name.data(), name.size() - 1, &status);
    return number.data() + (U_SUCCESS(status) != 0 && length > 0 ? " " + std::string(name.data()) : "");
}

std::string Character::Advice() const {
    if (const std::string ascii = AsciiForm(code_point); !ascii.empty()) {
        return "Write " + ascii + " instead.";
    }
    if (const int32_t digit = u_charDigitValue(code_point); digit >= 0) {
        return "Write " + std::to_string(digit) + " instead.";
    }
    if (u_hasBinaryProperty(code_point, UCHAR_QUOTATION_MARK) != 0) {
        return "Write straight quotes: \" around a name, and ' around a string.";
    }
    return u_hasBinaryProperty(code_point, UCHAR_DASH) != 0 ? "Write - instead." : "";
}

Character DecodeUtf8(std::string_view text) {
    const auto size = static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
    int32_t length = 0;
    UChar32 code_point = 0;
    U8_NEXT(bytes, length, size, code_point);
    return {code_point < 0 ? Character::kNoCodePoint : code_point, static_cast<size_t>(length)};
}

}  // namespace acer
