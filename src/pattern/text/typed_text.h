// Detects typing and pasting mistakes, such as curly quotes and invisible characters. A variable with no
// DEFINE matches any row, so a stray word or symbol that became a variable would silently change the answer.
#pragma once

#include <optional>
#include <string_view>

#include "base/error.h"
#include "pattern/text/lexer.h"

namespace acer {

// Throws if a name that the clause introduces is unquoted and holds a symbol, or has Unicode escapes that
// cannot be converted to the database's encoding.
void CheckNewName(const Tokens& tokens, const Token& name);

// The same for each name in PATTERN ( ... ).
void CheckPatternNames(const Tokens& tokens, TokenRange pattern);

// Throws if the alias at this token, or a column that it lists, is unquoted and holds a symbol.
void CheckAlias(const Tokens& tokens, int alias);

// Throws if the variable that this token names, which has no DEFINE, was probably not meant as one.
void CheckWildcard(const Tokens& tokens, const Token& name);

// The typing mistake behind a syntax error at this byte offset, if there is one.
std::optional<Error> FindTypo(const Tokens& tokens, int location);

// The same for an unknown column, which is how PostgreSQL reports a string in curly quotes.
std::optional<Error> FindTypoInColumn(const Tokens& tokens, int location);

// The character that probably made a value unreadable, given the server's message that quotes the value: a
// blank outside ASCII, or a variant of an ASCII character that the statement has too.
std::optional<Character> FindTypoInValue(const Tokens& tokens, std::string_view message);

}  // namespace acer
