// Catches the slips of text that was typed or pasted. A variable with no DEFINE takes any row, so a stray
// word or symbol that became one would change the answer with no error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "pattern/text/lexer.h"

namespace acer {

// Throws if a name that the clause introduces is unquoted and holds a symbol, or has escapes that it cannot
// read.
void CheckNewName(const Tokens& tokens, const Token& name);

// The same for each name in PATTERN ( ... ).
void CheckPatternNames(const Tokens& tokens, TokenRange pattern);

// Throws if the alias at this token, or a column that it lists, is unquoted and holds a symbol.
void CheckAlias(const Tokens& tokens, int alias);

// Throws if the variable that this token names, which has no DEFINE, was probably not meant as one.
void CheckWildcard(const Tokens& tokens, const Token& name);

// The slip behind a syntax error at this byte offset, if there is one.
std::optional<Error> FindSlip(const Tokens& tokens, int location);

// The same for an unknown column, which a string in curly quotes is to PostgreSQL.
std::optional<Error> FindSlipInColumn(const Tokens& tokens, int location);

// The character that probably made a value unreadable, given the server's message that quotes the value: a
// blank outside ASCII, or a variant of an ASCII character that the statement has too.
std::optional<Character> FindSlipInValue(const Tokens& tokens, std::string_view message);

}  // namespace acer
