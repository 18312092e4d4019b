// A row that can change passes the query's conditions before the change or after it. So the conditions add to
// what is known of it, or show that there is no such row. Each step that combines rows keeps only its keys.
#include "rules/influence.h"

#include "pg/compat.h"
#include "rules/pattern_extent.h"
#include "rules/query_tree.h"
#include "rules/spellings.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

// One of the queries around the origin, and where in it the changing rows lie, if that is understood.
struct Step {
    const Query* query;
    const PatternExtent* pattern;
    int entry = 0;
    const SubLink* link = nullptr;
};

// The subject equals the value, or both are null.
struct Fact {
    const Expr* subject;
    Expr* value;
};

bool IsDeterministic(Oid collation) {
    return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

// Whether whatever equals it can stand for it.
bool HasOneSpelling(const void* expression) {
    return !HasSpellings(pg::TypeOf(expression), -1, exprCollation(As(expression)));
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

// Whether it is the equality by which its operands' type is grouped.
bool IsEquality(Oid operator_id, const List* operands) {
    const Oid type = getBaseType(pg::TypeOf(linitial(operands)));
    return operator_id == lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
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

bool NamesEntry(const void* join_tree, int entry) {
    bool found = false;
    pg::Walk(join_tree, [&](Node* node) {
        found |= (IsA(node, RangeTblRef) && As<RangeTblRef>(node)->rtindex == entry) ||
                 (IsA(node, JoinExpr) && As<JoinExpr>(node)->rtindex == entry);
        return !found;
    });
    return found;
}

// What is known of the rows that can change, at one level of the query.
class Facts {
public:
    bool refuted() const { return refuted_; }

    void Add(const Expr* subject, Expr* value);
    void AddEach(const List* subjects, const List* values);
    // Null if it is not known.
    Expr* ValueOf(const Expr* expression) const;

    // The rows pass this condition.
    void Assume(const Node* condition);
    // The rows are combined with all that agree with them in these expressions.
    void KeepOnly(const List* keys);
    // The rows may have nulls in place of those of this part of FROM.
    void Forget(const Node* join_tree);
    // What concerns the queries around this one, as the next of those would put it.
    Facts Outward() const;

private:
    Expr* Find(const Expr* subject) const;
    void Equate(const Node* term);

    List* facts_ = NIL;
    bool refuted_ = false;
};

Expr* Facts::Find(const Expr* subject) const {
    for (const Fact* fact : Each<Fact>(facts_)) {
        if (IsSame(fact->subject, subject)) {
            return fact->value;
        }
    }
    return nullptr;
}

void Facts::Add(const Expr* subject, Expr* value) {
    if (value == nullptr || IsA(subject, Const) || !IsDeterministic(exprCollation(As(subject))) ||
        Find(subject) != nullptr) {
        return;
    }
    if (IsA(value, Const)) {
        auto* constant = As<Const>(value = pg::Copy(value));
        constant->consttype = pg::TypeOf(subject);
        constant->constcollid = exprCollation(As(subject));
    }
    facts_ = lappend(facts_, pg::New(Fact{subject, value}));
    const Expr* operand = IsA(subject, RelabelType) ? As<RelabelType>(subject)->arg : nullptr;
    if (operand != nullptr &&
        (HasOneSpelling(subject) || getBaseType(pg::TypeOf(operand)) == getBaseType(pg::TypeOf(subject)))) {
        Add(operand, value);
    }
}

void Facts::AddEach(const List* subjects, const List* values) {
    for (int i = 0; i < std::min(list_length(subjects), list_length(values)); ++i) {
        Add(As<Expr>(list_nth(subjects, i)), As<Expr>(list_nth(values, i)));
    }
}

Expr* Facts::ValueOf(const Expr* expression) const {
    if (Expr* value = Find(expression)) {
        return value;
    }
    const Expr* operand = IsA(expression, RelabelType) ? As<RelabelType>(expression)->arg : nullptr;
    if (operand != nullptr && (HasOneSpelling(operand) ||
                               getBaseType(pg::TypeOf(operand)) == getBaseType(pg::TypeOf(expression)))) {
        return ValueOf(operand);
    }
    List* compared = NIL;
    bool is_known = true;
    const Node* filled = pg::Rebuild(As(expression), [&](Node* node) -> Node* {
        compared = list_concat(compared, ComparedOperands(node));
        Expr* value = Find(As<Expr>(node));
        if (value != nullptr && IsA(value, Const) &&
            (HasOneSpelling(node) || list_member_ptr(compared, node))) {
            return As(value);
        }
        const bool is_input = IsA(node, Var) || IsA(node, Param) || IsA(node, SubLink) || IsA(node, Aggref) ||
                              IsA(node, WindowFunc) || IsA(node, GroupingFunc);
        is_known &= !is_input;
        return is_input ? node : nullptr;
    });
    Node* folded = is_known ? eval_const_expressions(nullptr, As(filled)) : nullptr;
    return folded != nullptr && IsA(folded, Const) ? As<Expr>(folded) : nullptr;
}

void Facts::Equate(const Node* term) {
    const Node* negated = is_notclause(term) ? As(get_notclausearg(term)) : nullptr;
    const auto* test = As<OpExpr>(negated != nullptr && IsA(negated, DistinctExpr) ? negated : term);
    if ((As(test) == term && !IsA(test, OpExpr)) || list_length(test->args) != 2 ||
        !IsEquality(test->opno, test->args) || !IsDeterministic(test->inputcollid)) {
        return;
    }
    const auto* left = As<Expr>(linitial(test->args));
    const auto* right = As<Expr>(lsecond(test->args));
    if (getBaseType(pg::TypeOf(left)) == getBaseType(pg::TypeOf(right))) {
        Add(left, ValueOf(right));
        Add(right, ValueOf(left));
    }
}

void Facts::Assume(const Node* condition) {
    const List* terms = TermsOf(condition);
    for (int known = -1; known != list_length(facts_);) {
        known = list_length(facts_);
        for (const Node* term : Each(terms)) {
            const auto* truth = As<Const>(ValueOf(As<Expr>(term)));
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
    facts_ = NIL;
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

Facts Facts::Outward() const {
    Facts outer;
    for (const Fact* fact : Each<Fact>(facts_)) {
        if (IsOuterColumn(fact->subject)) {
            Var* column = pg::Copy(As<Var>(fact->subject));
            --column->varlevelsup;
            outer.Add(As<Expr>(column), fact->value);
        }
    }
    return outer;
}

// From an entry up through the joins of this part of FROM, which has it.
void CrossJoins(const Node* item, int entry, Facts& facts) {
    check_stack_depth();
    if (IsA(item, FromExpr)) {
        for (const Node* inner : Each(As<FromExpr>(item)->fromlist)) {
            if (NamesEntry(inner, entry)) {
                CrossJoins(inner, entry, facts);
            }
        }
        facts.Assume(As<FromExpr>(item)->quals);
    } else if (IsA(item, JoinExpr)) {
        const auto* join = As<JoinExpr>(item);
        const bool is_left = NamesEntry(join->larg, entry);
        CrossJoins(is_left ? join->larg : join->rarg, entry, facts);
        const bool is_kept =
            join->jointype == JOIN_FULL || join->jointype == (is_left ? JOIN_LEFT : JOIN_RIGHT);
        if (!is_kept) {
            facts.Assume(join->quals);
        }
        // A row of the other side may lose its partner, and get nulls instead.
        if (join->jointype != JOIN_INNER && (join->jointype == JOIN_FULL || !is_kept)) {
            facts.Forget(is_left ? join->larg : join->rarg);
        }
    }
}

// Only the subquery's rows that equal x can decide that x IN (SELECT ...) is true.
void AssumeMembership(const Step& step, const List* outputs, Facts& facts) {
    if (step.link->subLinkType != ANY_SUBLINK ||
        !list_member_ptr(TermsOf(step.query->jointree->quals), step.link)) {
        return;
    }
    pg::Walk(step.link->testexpr, [&](Node* node) {
        if (IsA(node, Param) && As<Param>(node)->paramkind == PARAM_SUBLINK) {
            facts.Add(As<Expr>(node), As<Expr>(list_nth(outputs, As<Param>(node)->paramid - 1)));
        }
        return !IsA(node, SubLink);
    });
    facts.Assume(step.link->testexpr);
}

// From the rows that have been joined and filtered to those of their groups.
void CrossGroups(const Step& step, Facts& facts) {
    const Query* query = step.query;
    if (step.pattern != nullptr) {
        facts.KeepOnly(step.pattern->keys);
    } else if (IsGrouped(query)) {
        facts.KeepOnly(query->groupingSets == NIL
                           ? get_sortgrouplist_exprs(query->groupClause, query->targetList)
                           : NIL);
    }
}

bool HasLimit(const Query* query) {
    const auto* offset = As<Const>(eval_const_expressions(nullptr, query->limitOffset));
    return query->limitCount != nullptr ||
           (offset != nullptr &&
            (!IsA(offset, Const) || (!offset->constisnull && DatumGetInt64(offset->constvalue) != 0)));
}

Expr* ValueOfMeasure(const PatternExtent& pattern, int column, const Facts& facts) {
    const Expr* output = pg::WithoutRelabel(list_nth(pattern.outputs, column));
    if (MarkerOf(output) != Marker::kOutput ||
        MarkerOf(linitial(As<FuncExpr>(output)->args)) != Marker::kPick) {
        return nullptr;
    }
    const Pick pick = ReadPick(linitial(As<FuncExpr>(output)->args));
    return pattern.AlwaysHasRow(pick) ? facts.ValueOf(pick.value) : nullptr;
}

// The values of the query's columns. `operand` has those of the changing operand of a set operation.
List* OutputsOf(const Step& step, Facts& facts, const List* operand) {
    const Query* query = step.query;
    if (step.pattern == nullptr && query->groupingSets == NIL) {
        facts.Assume(query->havingQual);
    }
    for (const WindowClause* window : Each<WindowClause>(query->windowClause)) {
        facts.KeepOnly(get_sortgrouplist_exprs(window->partitionClause, query->targetList));
    }
    if (query->hasDistinctOn) {
        facts.KeepOnly(get_sortgrouplist_exprs(query->distinctClause, query->targetList));
    }
    const bool is_lost = query->groupingSets != NIL || HasLimit(query);
    List* outputs = NIL;
    for (int column = 0; column < OutputCount(query); ++column) {
        const Expr* output = OutputAt(query, column + 1)->expr;
        Expr* value = nullptr;
        if (is_lost || !IsDeterministic(exprCollation(As(output)))) {
            value = nullptr;
        } else if (query->setOperations != nullptr) {
            const Query* inner = step.entry != 0 ? rt_fetch(step.entry, query->rtable)->subquery : nullptr;
            const bool fits =
                inner != nullptr && pg::TypeOf(OutputAt(inner, column + 1)->expr) == pg::TypeOf(output);
            value = fits ? As<Expr>(list_nth(operand, column)) : nullptr;
        } else {
            value = step.pattern != nullptr ? ValueOfMeasure(*step.pattern, column, facts)
                                            : facts.ValueOf(output);
        }
        outputs = lappend(outputs, value);
    }
    return outputs;
}

// `inner` is the range table entry or the query that it holds.
Step* StepFor(const Query* query, const void* inner) {
    Step* step = pg::New(Step{query, PatternExtent::Of(query)});
    for (int number = 1; number <= list_length(query->rtable); ++number) {
        const RangeTblEntry* entry = rt_fetch(number, query->rtable);
        step->entry = entry == inner || (inner != nullptr && entry->subquery == inner) ? number : step->entry;
    }
    if (step->pattern == nullptr && query->groupingSets == NIL) {
        pg::Walk(list_make3(query->jointree->quals, query->targetList, query->havingQual), [&](Node* node) {
            step->link =
                IsA(node, SubLink) && As<SubLink>(node)->subselect == inner ? As<SubLink>(node) : step->link;
            return true;
        });
    }
    return step;
}

// A Step for the query that is the origin or has it as an entry, and one for each query around that.
List* StepsFrom(const Query* bound, const void* origin) {
    List* around = NIL;
    List* steps = NIL;
    WalkDeep(bound, [&](Node* node, int level) {
        if (IsA(node, Query)) {
            around = lappend(list_truncate(around, level), node);
        }
        if (node == origin) {
            const void* inner = IsA(node, Query) ? nullptr : node;
            for (int i = IsA(node, Query) ? level : level - 1; i >= 0; inner = list_nth(around, i--)) {
                steps = lappend(steps, StepFor(list_nth_node(Query, around, i), inner));
            }
        }
        return steps == NIL;
    });
    return steps;
}

}  // namespace

Influence Influence::OfEntry(const Query* bound, const RangeTblEntry* entry) {
    Influence influence;
    influence.steps_ = StepsFrom(bound, entry);
    return influence;
}

Influence Influence::OfGroups(const Query* bound, const Query* grouped, const List* keys) {
    Influence influence;
    influence.steps_ = StepsFrom(bound, grouped);
    influence.subjects_ = keys;
    influence.starts_above_groups_ = true;
    return influence;
}

std::optional<List*> Influence::Follow(const List* values) const {
    Facts facts;
    List* outputs = As<List>(values);
    for (const Step* step : Each<Step>(steps_)) {
        const Query* query = step->query;
        facts = step->entry != 0 || step->link != nullptr ? facts.Outward() : Facts();
        if (starts_above_groups_ && step == linitial(steps_)) {
            facts.AddEach(subjects_, values);
        } else if (query->setOperations == nullptr) {
            if (step->entry != 0) {
                facts.AddEach(pg::ColumnsOfEntry(rt_fetch(step->entry, query->rtable), step->entry), outputs);
            } else if (step->link != nullptr) {
                AssumeMembership(*step, outputs, facts);
            }
            CrossJoins(As(query->jointree), step->entry, facts);
            CrossGroups(*step, facts);
        }
        outputs = facts.refuted() ? NIL : OutputsOf(*step, facts, outputs);
        if (facts.refuted()) {
            return std::nullopt;
        }
    }
    return outputs;
}

Expr* Placeholder(int number) {
    Param* placeholder = makeNode(Param);
    placeholder->paramkind = PARAM_EXTERN;
    placeholder->paramid = number;
    return As<Expr>(placeholder);
}

int NumberOfPlaceholder(const void* value) {
    return value != nullptr && IsA(value, Param) ? As<Param>(value)->paramid : -1;
}

}  // namespace acer
