// Notes, while a statement is lowered, what keeps the result from serving a later call: the parameters whose
// values go into it, and literals that are read by the clock. Everything here may raise a server error.
#pragma once

#include "pattern/language/rewriter.h"
#include "pg/runtime/server.h"

namespace acer {

struct ReuseNotes {
    void NoteStatement(const RewrittenStatement& statement, Node* unanalysed);
    // `bound` is the term's _define call.
    void NoteTerm(Node* unanalysed, const Expr* bound);
    void NoteQuery(const Query* query);
    // For the text of a literal, or of an argument of type unknown.
    void NoteLiteral(const char* text);

    // Notes each parameter in the expression.
    void NeedValuesIn(Node* unanalysed);
    void NeedValue(int number) { by_value = list_append_unique_int(by_value, number); }

    List* by_value = NIL;  // the numbers of the parameters that must stay constants
    bool reads_clock = false;
};

}  // namespace acer
