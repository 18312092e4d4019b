#include "query/frontend/binding.h"

#include <string_view>

#include "base/error.h"
#include "expr/time_units.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

bool IsSourceColumn(Node* node) {
    return IsA(node, Var) && As<Var>(node)->varlevelsup == 0;
}

bool IsNavigation(const void* node) {
    return MarkerOf(node) == Marker::kNavigate || MarkerOf(node) == Marker::kNavigateBy;
}

std::string_view KindOf(const void* navigation) {
    return ReadText(linitial(As<FuncExpr>(navigation)->args));
}

int64_t ReadDistance(Node* written) {
    const int location = exprLocation(written);
    const Oid type = exprType(written);
    Node* distance =
        IsInteger(type) || type == UNKNOWNOID
            ? eval_const_expressions(nullptr, coerce_to_specific_type(nullptr, written, INT8OID, ""))
            : written;
    const auto* constant = As<Const>(distance);
    if (!IsA(distance, Const) || constant->consttype != INT8OID) {
        throw Error(sqlstate::kDatatypeMismatch, "navigation offset must be an integer constant")
            .At(location)
            .Hint("Write a whole number or a parameter, as in PREV(price, 2).");
    }
    if (constant->constisnull || DatumGetInt64(constant->constvalue) < 0) {
        throw Error(sqlstate::kInvalidParameterValue, "navigation offset must not be null or negative")
            .At(location)
            .Hint("PREV looks back and NEXT looks ahead; each takes a distance from 0 up.");
    }
    return std::min(DatumGetInt64(constant->constvalue), kMaxPickDistance);
}

// The current row's place in the match is the count of the rows so far.
Aggref* MakeCountStar(int location) {
    Aggref* call = makeNode(Aggref);
    call->aggfnoid = F_COUNT_;
    call->aggtype = INT8OID;
    call->aggstar = true;
    call->aggkind = AGGKIND_NORMAL;
    call->aggsplit = AGGSPLIT_SIMPLE;
    call->aggno = call->aggtransno = -1;
    call->location = location;
    return call;
}

}  // namespace

void ThrowNavigationWithoutColumn(int location) {
    throw Error(sqlstate::kSyntaxError, "navigation needs a column of the source")
        .At(location)
        .Hint("Name a column or CLASSIFIER() inside it, as in PREV(price).");
}

void Binder::CheckAllowed(Node* node, const char* place) const {
    // Refuse a marker call that the rewriter did not make: one that the user wrote could have any arguments.
    if (MarkerOf(node) != Marker::kNone &&
        (IsA(node, Aggref) || !IsSpecialAt(As<FuncExpr>(node)->location))) {
        RaiseMalformed();
    }
    if (IsA(node, WindowFunc) || IsA(node, GroupingFunc)) {
        throw Error(sqlstate::kWindowingError, std::string(IsA(node, WindowFunc) ? "window" : "grouping") +
                                                   " functions are not allowed in " + place)
            .At(exprLocation(node))
            .Hint("Use PREV, NEXT or an aggregate without OVER, or compute it in a subquery as the source.");
    }
    if ((IsA(node, FuncExpr) && As<FuncExpr>(node)->funcretset) ||
        (IsA(node, OpExpr) && As<OpExpr>(node)->opretset)) {
        throw Error(sqlstate::kFeatureNotSupported,
                    std::string("set-returning functions are not allowed in ") + place)
            .At(exprLocation(node))
            .Hint("Call it in the source, or on the matches in the outer query.");
    }
    if (IsA(node, SubLink) && contain_vars_of_level(As<SubLink>(node)->subselect, 1)) {
        const int location = locate_var_of_level(As<SubLink>(node)->subselect, 1);
        throw Error(sqlstate::kFeatureNotSupported,
                    std::string("a subquery in ") + place + " cannot use the columns of the source")
            .At(location)
            .Hint("Join in the source instead, or write column IN (SELECT ...).");
    }
}

Expr* Binder::BindMeasure(Node* expression) {
    defining_ = nullptr;
    return Bind(expression);
}

Expr* Binder::BindTerm(const char* variable, Node* term) {
    defining_ = variable;
    named_ = NIL;
    Expr* bound = Bind(term);
    return As<Expr>(
        MakeMarker(Marker::kDefine, BOOLOID, list_make3(MakeText(variable), bound, MakeNames(named_))));
}

Expr* Binder::Bind(Node* expression) {
    return As<Expr>(pg::Rebuild(expression, [this](Node* node) { return BindNode(node); }));
}

Expr* Binder::BindNode(Node* node) {
    CheckAllowed(node, place());
    if (IsSourceColumn(node)) {
        const char* variable = QualifierOf(node);
        named_ = lappend(named_,
                         const_cast<char*>(*variable == '\0' && defining_ != nullptr ? defining_ : variable));
        return MakePick({As<Expr>(node), variable, Pick::Anchor::kColumn});
    }
    if (IsA(node, Aggref)) {
        return BindAggregate(As<Aggref>(node));
    }
    if (IsNavigation(node)) {
        return MakePick(BindNavigation(As<FuncExpr>(node)));
    }
    if (!IsA(node, FuncExpr)) {
        return nullptr;
    }
    const int location = As<FuncExpr>(node)->location;
    if (MarkerOf(node) == Marker::kRowNumber) {
        return MakeOver({MakeCountStar(location), "", IsFinal(location)});
    }
    CheckPlainCall(As<FuncExpr>(node));
    return MarkerOf(node) == Marker::kClassifier
               ? MakePick({As<Expr>(node), QualifierOf(node), Pick::Anchor::kLast})
               : nullptr;
}

Pick Binder::BindNavigation(FuncExpr* call) {
    const std::string_view kind = KindOf(call);
    const bool physical = kind == "prev" || kind == "next";
    const int64_t distance = list_length(call->args) == 3 ? BindDistance(As(lthird(call->args)))
                             : physical                   ? 1
                                                          : 0;
    auto* value = As<Expr>(lsecond(call->args));
    if (physical && ScopeAt(call->location) != CallNote::Scope::kUnstated) {
        throw Error(sqlstate::kSyntaxError, "RUNNING and FINAL do not apply to PREV and NEXT")
            .At(call->location)
            .Hint("Move the word inward, as in PREV(FINAL LAST(price)).");
    }

    Pick pick;
    if (physical && IsNavigation(value) && (KindOf(value) == "first" || KindOf(value) == "last")) {
        pick = BindNavigation(As<FuncExpr>(value));
    } else {
        pick = {value, SoleVariable(value, nullptr, false, "navigation"), Pick::Anchor::kLast};
    }
    if (pick.variable == nullptr) {
        pg::Walk(value, [&](Node* node) {
            pick.variable = MarkerOf(node) == Marker::kRowNumber ? "" : pick.variable;
            return true;
        });
    }
    if (pick.variable == nullptr) {
        ThrowNavigationWithoutColumn(call->location);
    }
    if (physical) {
        pick.shift = kind == "prev" ? -distance : distance;
        return pick;
    }
    const bool final = IsFinal(call->location) || (kind == "end" && defining_ == nullptr);
    if (kind == "first") {
        pick.anchor = final ? Pick::Anchor::kFinalFirst : Pick::Anchor::kFirst;
    } else {
        pick.anchor = final ? Pick::Anchor::kFinalLast : Pick::Anchor::kLast;
    }
    pick.skip = distance;
    return pick;
}

int64_t Binder::BindDistance(Node* written) const {
    pg::Walk(written, [&](Node* node) {
        CheckAllowed(node, place());
        return true;
    });
    // The offset is evaluated now, before the rest of the expression is given its collations.
    assign_expr_collations(nullptr, written);
    return ReadDistance(written);
}

Expr* Binder::BindAggregate(Aggref* aggregate) {
    if (aggregate->agglevelsup > 0 || contain_vars_of_level(As(aggregate->aggdirectargs), 0)) {
        throw Error(sqlstate::kGroupingError, "aggregate does not run over the rows of the match")
            .At(aggregate->location)
            .Hint("Aggregate the source's columns, and give constants as direct arguments.");
    }
    const char* variable = QualifierOf(As(aggregate));
    variable = *variable != '\0' ? variable : nullptr;
    // A bare column may order or filter the rows of a variable, but not be aggregated beside them.
    for (TargetEntry* argument : Each<TargetEntry>(aggregate->args)) {
        variable = SoleVariable(argument, variable, argument->resjunk, "an aggregate");
    }
    variable = SoleVariable(aggregate->aggfilter, variable, true, "an aggregate");
    SoleVariable(aggregate->aggdirectargs, nullptr, true, "an aggregate");
    return MakeOver({aggregate, variable != nullptr ? variable : "", IsFinal(aggregate->location)});
}

const char* Binder::QualifierOf(Node* node) const {
    if (IsA(node, Var)) {
        const auto qualifier = qualifiers_.find(As<Var>(node)->location);
        return qualifier != qualifiers_.end() ? qualifier->second : "";
    }
    const auto note =
        statement_.calls.find(IsA(node, Aggref) ? As<Aggref>(node)->location : As<FuncExpr>(node)->location);
    return note != statement_.calls.end() ? note->second.variable.c_str() : "";
}

// The one variable whose rows an argument reads, which must agree with `known`; null if there is neither.
const char* Binder::SoleVariable(const void* tree, const char* known, bool ignore_bare,
                                 const char* inside) const {
    pg::Walk(tree, [&](Node* node) {
        CheckAllowed(node, place());
        if (IsNavigation(node) || IsA(node, Aggref)) {
            const char* what = IsA(node, Aggref)       ? "an aggregate"
                               : KindOf(node) == "end" ? "MATCH_ROWTIME()"
                                                       : "navigation";
            throw Error(sqlstate::kSyntaxError, std::string(what) + " cannot stand inside " + inside)
                .At(exprLocation(node))
                .Hint(
                    "Only FIRST or LAST may be nested, and only directly in PREV or NEXT. Compute the "
                    "inner value in the source instead, with a window function.");
        }
        if (IsA(node, FuncExpr)) {
            CheckPlainCall(As<FuncExpr>(node));
        }
        if (!IsSourceColumn(node) && MarkerOf(node) != Marker::kClassifier) {
            return true;
        }
        const char* variable = QualifierOf(node);
        if (ignore_bare && *variable == '\0') {
            return false;
        }
        if (known != nullptr && strcmp(known, variable) != 0) {
            throw Error(sqlstate::kSyntaxError, std::string(inside) + " must read the rows of one variable")
                .At(exprLocation(node))
                .Hint("Put the same variable before each column in it. A SUBSET can unite several.");
        }
        known = variable;
        return false;
    });
    return known;
}

void Binder::CheckPlainCall(const FuncExpr* call) const {
    // A cast of a call's result can have the call's location.
    if (call->funcformat == COERCE_EXPLICIT_CALL && ScopeAt(call->location) != CallNote::Scope::kUnstated) {
        throw Error(sqlstate::kSyntaxError, "RUNNING and FINAL apply only to FIRST, LAST and aggregates")
            .At(call->location)
            .Hint("Move the word inward, as in round(FINAL avg(price)).");
    }
    if (MarkerOf(call) == Marker::kMatchNumber && defining_ != nullptr &&
        pattern_.strategy != Strategy::kContiguous) {
        throw Error(sqlstate::kFeatureNotSupported, "MATCH_NUMBER() cannot be used in DEFINE with SKIP TILL")
            .At(call->location)
            .Hint("Make it a measure, and filter on that in the outer query.");
    }
}

bool Binder::IsSpecialAt(int location) const {
    const auto note = statement_.calls.find(location);
    return note != statement_.calls.end() && note->second.special;
}

CallNote::Scope Binder::ScopeAt(int location) const {
    const auto note = statement_.calls.find(location);
    return note != statement_.calls.end() ? note->second.scope : CallNote::Scope::kUnstated;
}

bool Binder::IsFinal(int location) const {
    const bool final = ScopeAt(location) == CallNote::Scope::kFinal;
    if (final && defining_ != nullptr) {
        throw Error(sqlstate::kSyntaxError, "FINAL is not allowed in DEFINE")
            .At(location)
            .Hint("A condition sees only the match so far. Test a FINAL measure in the outer query instead.");
    }
    return final;
}

}  // namespace acer
