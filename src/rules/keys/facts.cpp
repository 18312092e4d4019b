#include "rules/keys/facts.h"

#include <tuple>
#include <utility>

#include "expr/operators.h"
#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"
#include "rules/keys/lookups.h"
#include "rules/run/spellings.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
}

namespace acer {
namespace {

// Whether any equal value can be substituted for the expression.
bool HasOneSpelling(const void* expression) {
    return !HasSpellings(pg::TypeOf(expression), -1, exprCollation(As(expression)));
}

bool IsNullConstant(const Expr* value) {
    return IsA(value, Const) && As<Const>(value)->constisnull;
}

bool IsOuterColumn(const Expr* expression) {
    return IsA(expression, Var) && As<Var>(expression)->varlevelsup > 0;
}

bool IsSame(const Expr* a, const Expr* b) {
    if (!IsA(a, Var) || !IsA(b, Var)) {
        return equal(a, b);
    }
    const auto place = [](const Var* column) {
        return std::tuple(column->varno, column->varattno, column->varlevelsup);
    };
    return place(As<Var>(a)) == place(As<Var>(b));
}

// Whether its value depends on more than its operands.
bool IsInput(const Node* node) {
    return IsA(node, Var) || IsA(node, Param) || IsA(node, SubLink) || IsA(node, Aggref) ||
           IsA(node, WindowFunc) || IsA(node, GroupingFunc) || MarkerOf(node) != Marker::kNone;
}

bool HasInput(const void* expression) {
    return ContainsDeep(expression, [](Node* node, int) { return IsInput(node); });
}

// Converts an integer to another integer type; null if it is out of range.
Expr* AsInteger(Expr* value, Oid type) {
    if (value == nullptr || !IsA(value, Const)) {
        return value != nullptr ? PlaceholderFor(list_make1(value)) : nullptr;
    }
    const auto* from = As<Const>(value);
    const int64 number = from->constisnull     ? 0
                         : from->constlen == 2 ? DatumGetInt16(from->constvalue)
                         : from->constlen == 4 ? DatumGetInt32(from->constvalue)
                                               : DatumGetInt64(from->constvalue);
    Const* to = makeNullConst(type, -1, InvalidOid);
    to->constisnull = from->constisnull;
    to->constvalue = type == INT8OID ? Int64GetDatum(number) : Int32GetDatum(static_cast<int32>(number));
    const bool fits =
        type == INT8OID || (type == INT4OID ? std::in_range<int32>(number) : std::in_range<int16>(number));
    return fits ? As<Expr>(to) : nullptr;
}

// Whether it is the equality by which its operands' type is grouped.
bool IsEquality(Oid operator_id, const List* operands) {
    return IsOwnEquality(operator_id, pg::BaseTypeOf(linitial(operands)));
}

// The operands of a comparison that cannot tell equal values apart; else NIL.
List* ComparedOperands(const Node* node) {
    if (IsA(node, ScalarArrayOpExpr)) {
        const auto* test = As<ScalarArrayOpExpr>(node);
        return IsEquality(test->opno, test->args) ? test->args : NIL;
    }
    const auto* test = As<OpExpr>(node);
    return IsA(node, OpExpr) && (pg::OrdersAccepted(node) != 0 || IsEquality(test->opno, test->args))
               ? test->args
               : NIL;
}

// The operand of a RelabelType that keeps equal values equal and others apart; else null.
const Expr* RelabelledOperand(const Expr* expression) {
    const Expr* operand = IsA(expression, RelabelType) ? As<RelabelType>(expression)->arg : nullptr;
    return operand != nullptr && ((HasOneSpelling(expression) && HasOneSpelling(operand)) ||
                                  pg::BaseTypeOf(operand) == pg::BaseTypeOf(expression))
               ? operand
               : nullptr;
}

}  // namespace

Expr* Placeholder(int number) {
    Param* placeholder = makeNode(Param);
    placeholder->paramkind = PARAM_EXTERN;
    placeholder->paramid = number;
    return As<Expr>(placeholder);
}

Expr* PlaceholderFor(List* inputs) {
    List* plain = NIL;
    const Bitmapset* numbers = PlaceholdersBehind(inputs);
    for (int number = -1; (number = bms_next_member(numbers, number)) >= 0;) {
        plain = lappend(plain, Placeholder(number));
    }
    return As<Expr>(pg::MakeRow(plain, NIL));
}

int NumberOfPlaceholder(const void* value) {
    return value != nullptr && IsA(value, Param) ? As<Param>(value)->paramid : -1;
}

Bitmapset* PlaceholdersBehind(const void* value) {
    Bitmapset* numbers = nullptr;
    pg::Walk(value, [&](Node* node) {
        numbers = IsA(node, Param) ? bms_add_member(numbers, NumberOfPlaceholder(node)) : numbers;
        return true;
    });
    return numbers;
}

bool ComparesBytes(Oid collation) {
    return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

bool NamesEntry(const void* join_tree, int entry) {
    bool found = false;
    pg::Walk(join_tree, [&](Node* node) {
        found |= (IsA(node, RangeTblRef) && As<RangeTblRef>(node)->rtindex == entry) ||
                 (IsA(node, JoinExpr) && As<JoinExpr>(node)->rtindex == entry);
        return !found;
    });
    return found;
}

Facts* Facts::Branch() const {
    Facts* branch = pg::New(*this);
    branch->facts_ = list_copy(facts_);
    branch->null_parts_ = list_copy(null_parts_);
    return branch;
}

const Expr* Facts::WithoutAliases(const Expr* expression) const {
    const auto meaning_of = [&](const Node* node) -> const Expr* {
        const auto* column = As<Var>(node);
        return IsA(node, Var) && column->varlevelsup == 0 && column->varattno > 0
                   ? pg::ExpressionBehindColumn(rt_fetch(column->varno, query_->rtable), column->varattno)
                   : nullptr;
    };
    bool has_aliases = false;
    pg::Walk(expression, [&](Node* node) { return !(has_aliases |= meaning_of(node) != nullptr); });
    return !has_aliases ? expression : pg::Rebuild(expression, [&](Node* node) {
        return meaning_of(node) != nullptr ? WithoutAliases(meaning_of(node)) : nullptr;
    });
}

const Facts::Fact* Facts::Find(const Expr* subject) const {
    for (const Fact* fact : Each<Fact>(facts_)) {
        if (IsSame(fact->subject, subject)) {
            return fact;
        }
    }
    const auto* column = As<Var>(subject);
    if (IsA(subject, Var) && column->varlevelsup == 0 && NamesEntry(null_parts_, column->varno)) {
        Const* null = makeNullConst(column->vartype, column->vartypmod, column->varcollid);
        return pg::New(Fact{subject, As<Expr>(null), Basis::kVerbatim});
    }
    return nullptr;
}

void Facts::Add(const Expr* subject, Expr* value, Basis basis) {
    if (value == nullptr || IsA(subject, Const) || !ComparesBytes(exprCollation(As(subject)))) {
        return;
    }
    subject = WithoutAliases(subject);
    if (Find(subject) != nullptr) {
        return;
    }
    if (IsA(value, Const)) {
        auto* constant = As<Const>(value = pg::Copy(value));
        constant->consttype = pg::TypeOf(subject);
        constant->constcollid = exprCollation(As(subject));
    }
    facts_ = lappend(facts_, pg::New(Fact{subject, value, basis}));
    if (const Expr* operand = RelabelledOperand(subject)) {
        Add(operand, value, basis);
    }
}

bool Facts::IsKnownAs(const Expr* subject, Basis basis) const {
    const Fact* fact = Find(WithoutAliases(subject));
    return fact != nullptr && fact->basis == basis;
}

Expr* Facts::ValueOf(const Expr* expression) const {
    expression = WithoutAliases(expression);
    if (const Fact* fact = Find(expression)) {
        return fact->value;
    }
    const Expr* operand = RelabelledOperand(expression);
    return operand != nullptr ? ValueOf(operand) : Compute(expression);
}

// Puts the values that are known in place of an expression's inputs, also inside its certain subqueries.
struct Facts::Filling {
    Node* Step(Node* node);
    Node* Enter(Node* node, bool enter_query = false) {
        return pg::RebuildChildren(
            node, [this](Node* child) { return Step(child); }, enter_query);
    }
    // Null unless `subject` is known well enough to stand for the node.
    Node* ValueFor(const Node* node, const Expr* subject);
    Node* InSubLink(Node* node);

    const Facts& facts;
    List* compared = NIL;
    List* placeholders = NIL;
    bool is_known = true;
    bool has_sublinks = false;
    bool is_in_sublink = false;
    int level = 0;
};

Node* Facts::Filling::ValueFor(const Node* node, const Expr* subject) {
    const Fact* fact = facts.Find(subject);
    if (fact == nullptr || (fact->basis != Basis::kVerbatim && !IsNullConstant(fact->value) &&
                            !list_member_ptr(compared, node) && !HasOneSpelling(node))) {
        return nullptr;
    }
    placeholders = IsA(fact->value, Const) ? placeholders : lappend(placeholders, fact->value);
    return As(fact->value);
}

Node* Facts::Filling::InSubLink(Node* node) {
    if (IsA(node, Query)) {
        ++level;
        Node* filled = Enter(node, true);
        --level;
        return filled;
    }
    if (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level) {
        Var* outer = pg::Copy(As<Var>(node));
        outer->varlevelsup -= level;
        Node* value = ValueFor(node, facts.WithoutAliases(As<Expr>(outer)));
        is_known = value != nullptr;
        return is_known ? value : node;
    }
    is_known = level == 0
                   ? IsA(node, Param) || !IsInput(node)
                   : !(IsA(node, Aggref) && static_cast<int>(As<Aggref>(node)->agglevelsup) >= level) &&
                         !IsA(node, GroupingFunc);
    return Enter(node);
}

Node* Facts::Filling::Step(Node* node) {
    if (node == nullptr || !is_known) {
        return node;
    }
    compared = list_concat(compared, ComparedOperands(node));
    if (is_in_sublink) {
        return InSubLink(node);
    }
    if (Node* value = ValueFor(node, As<Expr>(node))) {
        return value;
    }
    if (IsA(node, SubLink) && Lookups::IsCertain(As<Query>(As<SubLink>(node)->subselect))) {
        has_sublinks = is_in_sublink = true;
        Node* filled = Enter(node);
        is_in_sublink = false;
        return filled;
    }
    is_known = !IsInput(node);
    return Enter(node);
}

Expr* Facts::Compute(const Expr* expression) const {
    Filling filling{*this};
    const Node* filled = filling.Step(As(expression));
    if (!filling.is_known || expression_returns_set(As(filled))) {
        return nullptr;
    }
    if (filling.placeholders != NIL) {
        return PlaceholderFor(filling.placeholders);
    }
    if (filling.has_sublinks) {
        return lookups_ != nullptr ? As<Expr>(lookups_->Evaluate(As<Expr>(filled))) : nullptr;
    }
    // A rule calls no volatile function, and a stable one gives here what it gives in the rule.
    Node* folded = eval_const_expressions(nullptr, As(filled));
    return IsA(folded, Const)
               ? As<Expr>(folded)
               : evaluate_expr(As<Expr>(folded), exprType(folded), exprTypmod(folded), exprCollation(folded));
}

Node* Facts::Filled(const Query* subquery) const {
    Filling filling{.facts = *this, .is_known = Lookups::IsCertain(subquery), .is_in_sublink = true};
    Node* filled = filling.Step(As(subquery));
    return !filling.is_known             ? nullptr
           : filling.placeholders != NIL ? As(PlaceholderFor(filling.placeholders))
                                         : filled;
}

bool Facts::IsTrue(const Node* condition) const {
    const auto* truth = As<Const>(condition != nullptr ? ValueOf(As<Expr>(condition)) : nullptr);
    return condition == nullptr ||
           (truth != nullptr && IsA(truth, Const) && !truth->constisnull && DatumGetBool(truth->constvalue));
}

void Facts::Equate(const Node* term) {
    const Node* negated = is_notclause(term) ? As(get_notclausearg(term)) : nullptr;
    const auto* test = As<OpExpr>(negated != nullptr && IsA(negated, DistinctExpr) ? negated : term);
    if ((As(test) == term && !IsA(test, OpExpr)) || list_length(test->args) != 2 ||
        !ComparesBytes(test->inputcollid)) {
        return;
    }
    const Oid left = pg::BaseTypeOf(linitial(test->args));
    const Oid right = pg::BaseTypeOf(lsecond(test->args));
    if (left == right ? !IsEquality(test->opno, test->args)
                      : !IsInteger(left) || !IsInteger(right) || pg::OrdersAccepted(test) != pg::kEqual) {
        return;
    }
    for (int side = 0; side < 2; ++side) {
        const auto* subject = As<Expr>(list_nth(test->args, side));
        const auto* other = As<Expr>(list_nth(test->args, 1 - side));
        Expr* value = left == right ? ValueOf(other) : AsInteger(ValueOf(other), pg::BaseTypeOf(subject));
        refuted_ |= value != nullptr && IsNullConstant(value) && As(test) == term && op_strict(test->opno);
        Add(subject, value, HasInput(other) ? Basis::kMatched : Basis::kStated);
    }
}

void Facts::Assume(const List* terms) {
    for (int known = -1; known != list_length(facts_);) {
        known = list_length(facts_);
        for (const Node* term : Each(terms)) {
            const auto* truth = As<Const>(refuted_ ? nullptr : ValueOf(As<Expr>(term)));
            refuted_ |= truth != nullptr && IsA(truth, Const) &&
                        (truth->constisnull || !DatumGetBool(truth->constvalue));
            if (refuted_) {
                return;
            }
            Equate(term);
        }
    }
}

void Facts::KeepOnly(const List* keys) {
    const Facts before = *this;
    facts_ = null_parts_ = NIL;
    for (Fact* fact : Each<Fact>(before.facts_)) {
        facts_ = IsOuterColumn(fact->subject) ? lappend(facts_, fact) : facts_;
    }
    for (const Expr* key : Each<Expr>(keys)) {
        Add(key, before.ValueOf(key));
    }
}

void Facts::Forget(const Node* join_tree) {
    for (Fact* fact : Each<Fact>(std::exchange(facts_, NIL))) {
        const bool is_lost = ContainsDeep(fact->subject, [&](Node* node, int level) {
            return IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) == level &&
                   NamesEntry(join_tree, As<Var>(node)->varno);
        });
        facts_ = is_lost ? facts_ : lappend(facts_, fact);
    }
}

void Facts::Nullify(const Node* join_tree) {
    Forget(join_tree);
    null_parts_ = lappend(null_parts_, As(join_tree));
}

Facts* Facts::Outward(const Query* outer) const {
    Facts* outward = pg::New(Facts(outer, lookups_));
    for (const Fact* fact : Each<Fact>(facts_)) {
        if (IsOuterColumn(fact->subject)) {
            Var* column = pg::Copy(As<Var>(fact->subject));
            --column->varlevelsup;
            outward->Add(As<Expr>(column), fact->value);
        }
    }
    return outward;
}

}  // namespace acer
