// The statement that a view was made from is kept in a rewrite rule on the view, which does nothing:
//
//     CREATE RULE "acer statement" AS ON DELETE TO the view WHERE 'the statement' IS NULL DO ALSO NOTHING
//
// So only the owner can change it, it follows renames, and it is dropped and dumped with the view. It refers
// to nothing of acer's, so a restore needs no more for it than for the view. Dumps hold this shape.
//
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// `query` is what `text` means, and what the view has just been given.
void KeepStatement(Oid view, const Query* query, const char* text);

}  // namespace acer
