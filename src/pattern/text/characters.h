// Classifies and names the characters outside ASCII, for the lexer and its error messages. The classes and
// names come from ICU, and so depend on no locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace acer {

struct Character {
    enum class Kind : uint8_t {
        kLetter,   // of any script, with its digits and accents
        kBlank,    // white space, or an invisible mark
        kJoiner,   // invisible too, but some scripts spell words with it
        kSymbol,   // or punctuation
        kUnknown,  // anything else, such as a superscript or an invalid byte
    };
    static constexpr int32_t kNoCodePoint = -1;

    Kind kind() const;
    // As in "U+00A0 NO-BREAK SPACE".
    std::string Name() const;
    // A sentence that says what to type instead; empty if nothing in ASCII is like it.
    std::string Advice() const;

    int32_t code_point = kNoCodePoint;
    size_t bytes = 1;
};

// Reads the first character of a text that is not empty.
using Decoder = std::function<Character(std::string_view)>;

Character DecodeUtf8(std::string_view text);

}  // namespace acer
