// Finds the FROM items of a statement by its tokens alone, since PostgreSQL cannot parse it until they
// have been rewritten. Arguments are indexes of tokens.
#pragma once

#include "pattern/text/lexer.h"

namespace acer {

// The first token of the FROM item that ends before `end`.
int FromItemStart(const Tokens& tokens, int end);

// Whether the token, coming after a FROM item, is anything but its alias.
bool EndsFromItem(const Token& token);

bool OpensSubquery(const Tokens& tokens, int open);

// Whether this closes a subquery in FROM that has no alias. Other engines need none.
bool ClosesUnnamedSubquery(const Tokens& tokens, int close);

// Whether some WITH RECURSIVE of the statement might define this name.
bool NamesRecursiveQuery(const Tokens& tokens, int name);

}  // namespace acer
