#include "query/analysis/implied_equalities.h"

#include <array>
#include <bitset>

#include "expr/operators.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/stratnum.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
}

namespace acer {
namespace {

// The work grows with the cube of this.
constexpr size_t kMostValues = 32;

// An expression over the last row of a variable that every match has.
struct Value {
    VariableId variable = 0;
    Expr* expression;       // with the variable named at each column
    const OpExpr* call;     // an equality that it is a side of
    List* families;         // the B-tree families of that, within which equality is transitive
    Oid type = InvalidOid;  // as the operator takes it
};

// The Values, and which are equated. Its methods may raise a server error.
class EqualityGraph {
public:
    EqualityGraph(const MatchPlan& plan, std::span<const VariableSet> followers)
        : plan_(plan), followers_(followers) {}

    // `condition` is the term, or one column's part of a comparison of rows.
    void Read(const Term& term, Expr* condition) {
        const auto* call = As<OpExpr>(condition);
        const Shape& shape = plan_.shape;
        if (!(shape.required & ~shape.repeating).test(term.evaluation.variable) || !IsA(call, OpExpr) ||
            list_length(call->args) != 2 || !IsDeterministic(call->inputcollid) || !op_strict(call->opno) ||
            !CannotFail(condition)) {
            return;
        }
        Value left{.expression = As<Expr>(linitial(call->args)),
                   .call = call,
                   .families = get_mergejoin_opfamilies(call->opno)};
        Value right = left;
        right.expression = As<Expr>(lsecond(call->args));
        op_input_types(call->opno, &left.type, &right.type);
        const std::optional<size_t> a = left.families != NIL ? Intern(term, left) : std::nullopt;
        const std::optional<size_t> b = a ? Intern(term, right) : std::nullopt;
        if (a && b) {
            Link(*a, *b);
        }
    }

    // Equates two values that are equal in the end, unless that is known by the time that both have their
    // rows.
    std::optional<ImpliedEquality> Imply(size_t a, size_t b) {
        const VariableId first = values_[a].variable;
        const VariableId second = values_[b].variable;
        const VariableSet later = (followers_[first] & followers_[second]).reset(first).reset(second);
        const VariableSet& repeating = plan_.shape.repeating;
        const bool can_check =
            first < second && !repeating[second] && !(repeating & followers_[second])[first];
        if (!can_check || !AreLinked(a, b, {}) || AreLinked(a, b, later)) {
            return std::nullopt;
        }
        OpExpr* call = pg::Copy(values_[a].call);
        call->opno = get_opfamily_member(linitial_oid(values_[a].families), values_[b].type, values_[a].type,
                                         BTEqualStrategyNumber);
        call->args = list_make2(values_[b].expression, values_[a].expression);
        call->opfuncid = get_opcode(call->opno);
        if (!OidIsValid(call->opfuncid) || !CannotFail(As<Expr>(call))) {
            return std::nullopt;
        }
        Link(a, b);
        return ImpliedEquality{As<Expr>(call), first, second};
    }

    size_t size() const { return size_; }

private:
    std::optional<size_t> Intern(const Term& term, Value value) {
        const Shape& shape = plan_.shape;
        VariableSet variables;
        bool is_plain = true;
        value.expression = pg::Rebuild(value.expression, [&](Node* node) -> Expr* {
            if (MarkerOf(node) != Marker::kPick) {
                is_plain &= MarkerOf(node) == Marker::kNone;
                return nullptr;
            }
            const Pick pick = ReadPick(node);
            const RowReference row = RowReferenceOf(pick, term.evaluation);
            is_plain &= pick.anchor == Pick::Anchor::kColumn;
            variables |= row.anchor == RowReference::Anchor::kCurrent
                             ? VariableSet().set(term.evaluation.variable)
                             : row.variables;
            const Variable& variable = plan_.pattern.variables[*Members(variables).begin()];
            return MakePick({pg::Copy(pick.value), variable.name.c_str(), Pick::Anchor::kColumn});
        });
        const VariableSet unsettled = shape.repeating & followers_[term.evaluation.variable];
        if (!is_plain || variables.count() != 1 || (variables & shape.required & ~unsettled).none()) {
            return std::nullopt;
        }
        value.variable = *Members(variables).begin();
        for (size_t known = 0; known < size_; ++known) {
            const Value& other = values_[known];
            if (equal(other.families, value.families) && other.type == value.type &&
                other.call->inputcollid == value.call->inputcollid &&
                equal(other.expression, value.expression)) {
                return known;
            }
        }
        if (size_ == kMostValues) {
            return std::nullopt;
        }
        values_[size_] = value;
        return size_++;
    }

    void Link(size_t a, size_t b) { links_[a][b] = links_[b][a] = true; }

    bool AreLinked(size_t from, size_t to, const VariableSet& avoided) const {
        std::bitset<kMostValues> reached;
        reached.set(from);
        for (std::bitset<kMostValues> before; before != reached;) {
            before = reached;
            for (size_t value = 0; value < size_; ++value) {
                if (reached[value] && !avoided[values_[value].variable]) {
                    reached |= links_[value];
                }
            }
        }
        return reached[to];
    }

    const MatchPlan& plan_;
    std::span<const VariableSet> followers_;  // see Analysis::followers
    std::array<Value, kMostValues> values_{};
    size_t size_ = 0;
    std::array<std::bitset<kMostValues>, kMostValues> links_{};
};

}  // namespace

std::vector<ImpliedEquality> FindImpliedEqualities(const MatchPlan& plan, std::span<const Term> terms,
                                                   std::span<const VariableSet> followers) {
    std::vector<ImpliedEquality> implied;
    EqualityGraph graph(plan, followers);
    pg::Call([&] {
        for (const Term& term : terms) {
            for (Expr* condition : Each<Expr>(make_ands_implicit(term.expression))) {
                graph.Read(term, condition);
            }
        }
    });
    for (size_t b = 0; b < graph.size(); ++b) {
        for (size_t a = 0; a < graph.size(); ++a) {
            if (const std::optional<ImpliedEquality> equality = pg::Call([&] { return graph.Imply(a, b); })) {
                implied.push_back(*equality);
            }
        }
    }
    return implied;
}

}  // namespace acer
