// Binder binds the columns in an analysed measure or condition to rows of the match: it turns PREV, FIRST,
// aggregates and A.x into the _pick and _over of lowered/markers.h, and refuses what the standard forbids.
#pragma once

#include <map>

#include "lowered/markers.h"
#include "pattern/language/rewriter.h"

namespace acer {

// The methods may raise a server error, and throw errors whose locations are in the rewritten text.
class Binder {
public:
    // `qualifiers` has the variable of each column that was written with one, by its location.
    Binder(const RewrittenStatement& statement, const Pattern& pattern,
           const std::map<int, const char*>& qualifiers)
        : statement_(statement), pattern_(pattern), qualifiers_(qualifiers) {}

    Expr* BindMeasure(Node* expression);
    // Returns the _define call.
    Expr* BindTerm(const char* variable, Node* term);

    // Throws on what no part of the clause may hold. `place` is the part, such as "DEFINE".
    void CheckAllowed(Node* node, const char* place) const;

private:
    const char* place() const { return defining_ != nullptr ? "DEFINE" : "MEASURES"; }

    Expr* Bind(Node* expression);
    Expr* BindNode(Node* node);
    Pick BindNavigation(FuncExpr* call);
    int64_t BindDistance(Node* written) const;
    Expr* BindAggregate(Aggref* aggregate);
    const char* QualifierOf(Node* node) const;
    const char* SoleVariable(const void* tree, const char* known, bool ignore_bare, const char* inside) const;
    void CheckPlainCall(const FuncExpr* call) const;
    bool IsSpecialAt(int location) const;
    bool IsFinal(int location) const;
    CallNote::Scope ScopeAt(int location) const;

    const RewrittenStatement& statement_;
    const Pattern& pattern_;
    const std::map<int, const char*>& qualifiers_;
    const char* defining_ = nullptr;
    List* named_ = NIL;
};

[[noreturn]] void ThrowNavigationWithoutColumn(int location);

}  // namespace acer
