#include "pattern/text/unicode_text.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/utf16.h>

#include <array>
#include <vector>

#include "base/assertion.h"
#include "base/host.h"

namespace acer {

Character FirstCharacter(std::string_view text, const Decoder& decode) {
    ACER_ASSERT(!text.empty());
    if (static_cast<unsigned char>(text[0]) < 0x80) {
        return {text[0]};
    }
    return decode ? decode(text) : Character();
}

std::optional<PlacedCharacter> FindCharacter(std::string_view text, const Decoder& decode,
                                             const std::function<bool(const PlacedCharacter&)>& wanted) {
    for (size_t at = 0; at < text.size();) {
        host::PollInterrupts();
        const PlacedCharacter placed{FirstCharacter(text.substr(at), decode), at};
        if (wanted(placed)) {
            return placed;
        }
        at += placed.character.bytes;
    }
    return std::nullopt;
}

bool StartsName(Character character) {
    return character.code_point == '_' || u_hasBinaryProperty(character.code_point, UCHAR_XID_START) != 0;
}

bool IsInvisibleMark(Character character) {
    const Character::Kind kind = character.kind();
    return (kind == Character::Kind::kBlank || kind == Character::Kind::kJoiner) &&
           u_hasBinaryProperty(character.code_point, UCHAR_WHITE_SPACE) == 0;
}

bool IsOddLineBreak(Character character) {
    const int32_t line_break = u_getIntPropertyValue(character.code_point, UCHAR_LINE_BREAK);
    return line_break == U_LB_MANDATORY_BREAK || line_break == U_LB_NEXT_LINE;
}

// Composition never yields ASCII, so each character can be folded alone.
std::string FoldToAscii(std::string_view word, const Decoder& decode) {
    std::string ascii;
    const auto stays_outside_ascii = [&](const PlacedCharacter& placed) {
        const UChar32 code_point = placed.character.code_point;
        if (code_point == Character::kNoCodePoint) {
            return true;
        }
        std::array<UChar, U16_MAX_LENGTH> units{};
        int32_t size = 0;
        U16_APPEND_UNSAFE(units, size, code_point);
        std::array<UChar, 32> folded{};
        UErrorCode status = U_ZERO_ERROR;
        const UNormalizer2* normalizer = unorm2_getNFKCCasefoldInstance(&status);
        const int32_t length =
            unorm2_normalize(normalizer, units.data(), size, folded.data(), folded.size(), &status);
        for (int32_t i = 0; U_SUCCESS(status) != 0 && i < length; ++i) {
            if (folded[i] >= 0x80) {
                return true;
            }
            ascii += static_cast<char>(folded[i]);
        }
        return U_FAILURE(status) != 0;
    };
    return FindCharacter(word, decode, stays_outside_ascii) ? "" : ascii;
}

std::optional<PlacedCharacter> FindLoneBracket(std::string_view word, const Decoder& decode) {
    std::vector<PlacedCharacter> open;
    const auto closes_nothing = [&](const PlacedCharacter& placed) {
        const int32_t type =
            u_getIntPropertyValue(placed.character.code_point, UCHAR_BIDI_PAIRED_BRACKET_TYPE);
        if (type == U_BPT_OPEN) {
            open.push_back(placed);
        } else if (type == U_BPT_CLOSE) {
            if (open.empty()) {
                return true;
            }
            open.pop_back();
        }
        return false;
    };
    const std::optional<PlacedCharacter> closer = FindCharacter(word, decode, closes_nothing);
    return open.empty() ? closer : open.front();
}

}  // namespace acer
