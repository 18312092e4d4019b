// What Unicode says of words, lines and brackets, from ICU. Texts are in the encoding that `decode` reads.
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
// Whether it shows nothing, not even a gap.
bool IsInvisibleMark(Character character);
// Whether an editor must begin a new line after it, though it is neither a line feed nor a carriage return.
bool IsOddLineBreak(Character character);

// The word under NFKC_Casefold if that is all ASCII, as "then" is for a full-width THEN. Otherwise empty.
std::string FoldToAscii(std::string_view word, const Decoder& decode);

// A bracket outside ASCII that has no partner within the word.
std::optional<PlacedCharacter> FindLoneBracket(std::string_view word, const Decoder& decode);

}  // namespace acer
