// Searches text by its Unicode properties, using ICU. Texts are in the encoding that `decode` reads.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "pattern/text/characters.h"

namespace acer {

struct PlacedCharacter {
    Character character;
    size_t offset;
};

// The first character of a text that is not empty. With no decoder, a byte outside ASCII is no character.
Character FirstCharacter(std::string_view text, const Decoder& decode);

// The first character for which `wanted` is true.
std::optional<PlacedCharacter> FindCharacter(std::string_view text, const Decoder& decode,
                                             const std::function<bool(const PlacedCharacter&)>& wanted);

// XID_Start, or an underscore.
bool StartsName(Character character);
// Whether the character is invisible and, unlike a space, takes no room.
bool IsInvisibleMark(Character character);
// Whether an editor must begin a new line after this character, which is neither LF nor CR.
bool IsOddLineBreak(Character character);

// The word under NFKC_Casefold if that is all ASCII, as "then" is for a full-width THEN. Otherwise empty.
std::string FoldToAscii(std::string_view word, const Decoder& decode);

// A bracket outside ASCII that has no partner within the word.
std::optional<PlacedCharacter> FindLoneBracket(std::string_view word, const Decoder& decode);

}  // namespace acer
