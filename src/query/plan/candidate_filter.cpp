#include "query/plan/candidate_filter.h"

#include <bit>

#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

// Each pair of variables costs a proof.
constexpr int kMostVariablesToDivide = 16;

// For `column op value`, or `column op ANY (array)`.
struct Choice {
    Oid operator_id;
    Oid collation;
    Expr* column;
    Expr* value;
};

std::optional<Choice> ReadChoice(List* terms) {
    const auto* call = list_length(terms) == 1 ? As<OpExpr>(linitial(terms)) : nullptr;
    if (call == nullptr || !IsA(call, OpExpr) || list_length(call->args) != 2 ||
        contain_var_clause(As(lsecond(call->args)))) {
        return std::nullopt;
    }
    return Choice{call->opno, call->inputcollid, As<Expr>(linitial(call->args)),
                  As<Expr>(lsecond(call->args))};
}

// Turns x = 1 OR x = 2 into x = ANY (ARRAY[1, 2]), which unlike an OR allows an index-only scan. Else null.
Expr* AsArrayTest(const List* alternatives) {
    std::optional<Choice> first;
    List* values = NIL;
    for (List* terms : Each<List>(alternatives)) {
        const std::optional<Choice> choice = ReadChoice(terms);
        first = first ? first : choice;
        if (!choice || choice->operator_id != first->operator_id || choice->collation != first->collation ||
            !equal(choice->column, first->column) || pg::TypeOf(choice->value) != pg::TypeOf(first->value) ||
            !OidIsValid(get_array_type(pg::TypeOf(choice->value))) ||
            type_is_rowtype(pg::TypeOf(choice->value))) {
            return nullptr;
        }
        values = lappend(values, choice->value);
    }
    if (!first) {
        return nullptr;
    }
    auto* array = As<ArrayExpr>(pg::MakeArray(pg::TypeOf(first->value), values));
    array->array_collid = exprCollation(As(first->value));
    ScalarArrayOpExpr* test = makeNode(ScalarArrayOpExpr);
    test->opno = first->operator_id;
    test->opfuncid = get_opcode(test->opno);
    test->useOr = true;
    test->inputcollid = first->collation;
    test->args = list_make2(first->column, eval_const_expressions(nullptr, As(array)));
    test->location = -1;
    return As<Expr>(test);
}

// The variables' lists of safe terms, without any that has all the terms of another.
List* AlternativesOf(const PatternFacts& facts, uint64_t variables) {
    List* alternatives = NIL;
    for (size_t id = 0; id < facts.variables.size(); ++id) {
        List* terms = facts.variables[id].safe_terms;
        bool is_needed = (variables >> id & 1) != 0;
        List* kept = NIL;
        for (List* earlier : Each<List>(is_needed ? alternatives : NIL)) {
            is_needed = is_needed && list_difference(earlier, terms) != NIL;
            kept = list_difference(terms, earlier) != NIL ? lappend(kept, earlier) : kept;
        }
        alternatives = is_needed ? lappend(kept, terms) : alternatives;
    }
    return alternatives;
}

bool AreDisjoint(List* terms, List* others) {
    return predicate_refuted_by(terms, others, true) || predicate_refuted_by(others, terms, true);
}

}  // namespace

List* QualsForAnyOf(const PatternFacts& facts, uint64_t variables) {
    List* alternatives = pg::Copy(AlternativesOf(facts, variables));
    if (variables == UINT64_MAX || list_length(alternatives) <= 1) {
        return variables == UINT64_MAX || alternatives == NIL ? NIL : As<List>(linitial(alternatives));
    }
    List* shared = list_copy(As<List>(linitial(alternatives)));
    for (const List* terms : Each<List>(alternatives)) {
        shared = list_intersection(shared, terms);
    }
    List* rests = NIL;
    List* arms = NIL;
    for (const List* terms : Each<List>(alternatives)) {
        rests = lappend(rests, list_difference(terms, shared));
        Expr* arm = make_ands_explicit(As<List>(llast(rests)));
        arms = is_orclause(arm) ? list_concat(arms, As<BoolExpr>(arm)->args) : lappend(arms, arm);
    }
    Expr* test = AsArrayTest(rests);
    return lappend(shared, test != nullptr ? test : make_orclause(arms));
}

uint64_t NeededVariables(const PatternFacts& facts) {
    uint64_t needed = 0;
    for (size_t id = 0; id < facts.variables.size(); ++id) {
        needed |= facts.variables[id].is_candidate ? uint64_t{1} << id : 0;
    }
    return facts.needs_only_candidates && needed != 0 ? needed : UINT64_MAX;
}

int DivideVariables(const PatternFacts& facts, std::span<uint64_t, kMaskBits> sets) {
    const uint64_t needed = NeededVariables(facts);
    if (std::popcount(needed) > kMostVariablesToDivide) {
        sets[0] = needed;
        return 1;
    }
    int count = 0;
    for (uint64_t left = needed; left != 0; ++count) {
        // Add the variables that may share a row with one in the set, until there are no more.
        uint64_t unvisited = sets[count] = left & -left;
        for (left &= ~unvisited; unvisited != 0;) {
            List* terms = facts.variables[std::countr_zero(unvisited)].safe_terms;
            unvisited &= unvisited - 1;
            for (uint64_t others = left; others != 0; others &= others - 1) {
                if (!AreDisjoint(terms, facts.variables[std::countr_zero(others)].safe_terms)) {
                    unvisited |= others & -others;
                }
            }
            sets[count] |= unvisited;
            left &= ~unvisited;
        }
    }
    return count;
}

}  // namespace acer
