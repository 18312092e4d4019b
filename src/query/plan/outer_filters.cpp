#include "query/plan/outer_filters.h"

#include "expr/operators.h"
#include "expr/time_units.h"
#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/safe_columns.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

// No time zone has ever skipped or repeated more than a day.
constexpr double kMostClockChange = 2.0 * USECS_PER_DAY;
// A wider window is taken for none, so that adding it to a time cannot overflow.
constexpr double kWidestSpan = 0x1p56;
constexpr double kMostDays = 0x1p20;

// The planner sizes its relations in this order, and plans each subquery as it does so.
RelOptInfo* FirstUnplannedSubquery(const PlannerInfo* root, RelOptInfo* rel) {
    check_stack_depth();
    if (rel == nullptr || IS_DUMMY_REL(rel) || rel->rtekind != RTE_SUBQUERY) {
        return nullptr;
    }
    if (!planner_rt_fetch(rel->relid, root)->inh) {
        return rel->subroot == nullptr ? rel : nullptr;
    }
    for (const AppendRelInfo* link : Each<AppendRelInfo>(root->append_rel_list)) {
        RelOptInfo* found = link->parent_relid == rel->relid
                                ? FirstUnplannedSubquery(root, root->simple_rel_array[link->child_relid])
                                : nullptr;
        if (found != nullptr) {
            return found;
        }
    }
    return nullptr;
}

// The _pick that is the whole of an output.
std::optional<Pick> PickBehind(const Expr* output) {
    const auto* call = As<FuncExpr>(pg::WithoutRelabel(output));
    return MarkerOf(call) == Marker::kOutput && MarkerOf(linitial(call->args)) == Marker::kPick
               ? std::optional(ReadPick(linitial(call->args)))
               : std::nullopt;
}

bool IsFixedValue(const void* expression) {
    return !contain_var_clause(As(expression)) && !contain_volatile_functions(As(expression)) &&
           !contain_subplans(As(expression));
}

// The strategy that the operator has in the type's own order, or 0.
int StrategyFor(Oid operator_id, Oid type) {
    const Oid family = lookup_type_cache(getBaseType(type), TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    for (const pg::OrderingRole* role : Each<pg::OrderingRole>(pg::OrderingRolesOf(operator_id))) {
        if (role->opfamily_id == family) {
            return pg::StrategyOf(*role);
        }
    }
    return 0;
}

// Whether the operator compares values of the key in the way that makes its partitions.
bool RespectsPartitions(Oid operator_id, Oid collation, const Expr* key) {
    const Oid own = exprCollation(As(key));
    // Under a deterministic collation equal keys are identical, so that any collation treats them alike.
    return StrategyFor(operator_id, pg::TypeOf(key)) != 0 && (collation == own || IsDeterministic(own));
}

Expr* Operator(const char* name, const void* left, const void* right) {
    return make_op(nullptr, list_make2(makeString(pstrdup("pg_catalog")), makeString(pstrdup(name))),
                   As(pg::Copy(As(left))), As(pg::Copy(As(right))), nullptr, -1);
}

Const* MakeBigint(Oid type, int64 value) {
    return makeConst(type, -1, InvalidOid, sizeof(int64), Int64GetDatum(value), false, FLOAT8PASSBYVAL);
}

// What Shifted() needs to know of a type.
struct Axis {
    Const* amount;
    Const* least;  // the values between these can be cast to the type, and shifted
    Const* greatest;
    Const* end;
};

Axis AxisOf(Oid type, int64 amount) {
    const bool is_up = amount > 0;
    const int64 margin = std::abs(amount);
    if (type == INT8OID) {
        return {MakeBigint(type, amount), MakeBigint(type, INT64_MIN + margin),
                MakeBigint(type, INT64_MAX - margin), MakeBigint(type, is_up ? INT64_MAX : INT64_MIN)};
    }
    if (type == DATEOID) {
        const auto date = [](int64 days) {
            return makeConst(DATEOID, -1, InvalidOid, sizeof(int32), Int32GetDatum(days), false, true);
        };
        return {pg::MakeInteger(static_cast<int32>(amount)),
                date(DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE + margin),
                date(DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1 - margin),
                date(is_up ? INT32_MAX : INT32_MIN)};
    }
    auto* interval = palloc0_object(::Interval);
    interval->time = amount;
    const int64 room = margin + static_cast<int64>(kMostClockChange);
    return {
        makeConst(INTERVALOID, -1, InvalidOid, sizeof(::Interval), IntervalPGetDatum(interval), false, false),
        MakeBigint(type, MIN_TIMESTAMP + room), MakeBigint(type, END_TIMESTAMP - room),
        MakeBigint(type, is_up ? DT_NOEND : DT_NOBEGIN)};
}

// The value plus so many units of `time_type`, or the end of its range on that side if the sum might
// overflow. Null if the value is of a wider type.
Expr* Shifted(Expr* value, Oid time_type, double amount) {
    if (amount == 0) {
        return value;
    }
    const Oid type = IsInteger(time_type) ? INT8OID : time_type;
    if (!HasIntegerUnits(time_type) || (type == DATEOID && pg::BaseTypeOf(value) != DATEOID) ||
        !(std::abs(amount) < (type == DATEOID ? kMostDays : kWidestSpan))) {
        return nullptr;
    }
    const Axis axis = AxisOf(type, static_cast<int64>(amount > 0 ? std::ceil(amount) : std::floor(amount)));
    Expr* is_inside =
        make_andclause(list_make2(Operator(">", value, axis.least), Operator("<", value, axis.greatest)));
    Expr* shifted = pg::NullUnless(
        is_inside, Operator("+", coerce_to_specific_type(nullptr, As(value), type, "WITHIN"), axis.amount));
    As<CaseExpr>(shifted)->defresult = As<Expr>(axis.end);
    return shifted;
}

// Whether the time is a column of a table with children by inheritance, as a hypertable is. Only a constant
// bound excludes those.
bool IsSplitByInheritance(const Query* query, const Expr* time) {
    const RangeTblEntry* entry = IsA(time, Var) ? rt_fetch(As<Var>(time)->varno, query->rtable) : nullptr;
    return entry != nullptr && entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_RELATION &&
           entry->inh && has_subclass(entry->relid);
}

// For now() - interval: a constant that it will never be below, however long the plan is kept. Else null.
Expr* EarliestOf(const Expr* value) {
    constexpr double kMostClockCorrection = USECS_PER_HOUR;
    const auto* difference = As<OpExpr>(value);
    if (!IsA(value, OpExpr) || get_opcode(difference->opno) != F_TIMESTAMPTZ_MI_INTERVAL) {
        return nullptr;
    }
    const auto* now = As<FuncExpr>(linitial(difference->args));
    const auto* age = As<Const>(lsecond(difference->args));
    if (!IsA(now, FuncExpr) || now->funcid != F_NOW || !IsA(age, Const) || age->constisnull) {
        return nullptr;
    }
    const ::Interval* span = DatumGetIntervalP(age->constvalue);
    const double slack = kMostClockCorrection + (span->day != 0 || span->month != 0 ? kMostClockChange : 0);
    const double earliest =
        static_cast<double>(GetCurrentTransactionStartTimestamp()) - Microseconds(span, 31) - slack;
    const bool is_usable = span->month >= 0 && earliest > MIN_TIMESTAMP && earliest < END_TIMESTAMP;
    return is_usable ? As<Expr>(MakeBigint(TIMESTAMPTZOID, static_cast<int64>(earliest))) : nullptr;
}

class OuterFilterTranslator {
public:
    OuterFilterTranslator(const Query* query, const PatternFacts& facts, const List* outputs, bool is_remote)
        : query_(query), facts_(facts), outputs_(outputs), is_remote_(is_remote) {}

    // Returns whether it made any qual of the filter.
    bool Add(Expr* filter) {
        const int before = list_length(found_.source_quals);
        if (Expr* qual = OnKeys(filter)) {
            found_.source_quals = lappend(found_.source_quals, qual);
        } else if (IsA(filter, OpExpr) && list_length(As<OpExpr>(filter)->args) == 2) {
            AddTimeBounds(As<OpExpr>(filter), 0);
            AddTimeBounds(As<OpExpr>(filter), 1);
        }
        return list_length(found_.source_quals) > before;
    }

    const OuterFilters& found() const { return found_; }

private:
    const Expr* OutputBehind(const void* operand) const {
        const auto* column = As<Var>(pg::WithoutRelabel(operand));
        return IsA(column, Var) && column->varattno > 0 ? As<Expr>(list_nth(outputs_, column->varattno - 1))
                                                        : nullptr;
    }

    // Null for a key that can raise an error, since a qual may run ahead of the conditions that guard it.
    Expr* KeyIn(const void* operand) const {
        const Expr* output = OutputBehind(operand);
        Expr* key = output != nullptr ? KeyBehind(output, facts_.keys) : nullptr;
        return CannotFailAnywhere(query_, key) ? key : nullptr;
    }

    // The filter as a qual that keeps or drops whole partitions, or null. Only the key's own comparisons will
    // do, since another function could tell equal keys apart, such as 1.0 and 1.00.
    Expr* OnKeys(Expr* filter) const {
        bool fits = true;
        pg::Walk(filter, [&](Node* node) {
            if (IsA(node, BoolExpr) || IsA(node, List)) {
                return true;
            }
            fits = fits && TestsKey(node);
            return false;
        });
        return !fits ? nullptr : pg::Rebuild(filter, [&](Node* node) {
            return IsA(node, Var) ? pg::Copy(KeyIn(node)) : nullptr;
        });
    }

    bool TestsKey(const Node* test) const {
        if (IsA(test, NullTest)) {
            return !As<NullTest>(test)->argisrow && KeyIn(As<NullTest>(test)->arg) != nullptr;
        }
        if (IsA(test, ScalarArrayOpExpr)) {
            const auto* call = As<ScalarArrayOpExpr>(test);
            return Compares(call->opno, call->inputcollid, linitial(call->args), lsecond(call->args));
        }
        const auto* call = As<OpExpr>(test);
        return IsA(test, OpExpr) && list_length(call->args) == 2 &&
               (Compares(call->opno, call->inputcollid, linitial(call->args), lsecond(call->args)) ||
                Compares(call->opno, call->inputcollid, lsecond(call->args), linitial(call->args)));
    }

    bool Compares(Oid operator_id, Oid collation, const void* operand, const void* value) const {
        const Expr* key = KeyIn(operand);
        // Another server may sort text in another way.
        return key != nullptr && IsFixedValue(value) && RespectsPartitions(operator_id, collation, key) &&
               !(is_remote_ && OidIsValid(collation) &&
                 StrategyFor(operator_id, pg::TypeOf(key)) != BTEqualStrategyNumber);
    }

    // For a comparison whose operand `side` may be the time of one of the match's rows.
    void AddTimeBounds(const OpExpr* call, int side) {
        const Expr* output = OutputBehind(list_nth(call->args, side));
        const std::optional<Pick> pick = output != nullptr ? PickBehind(output) : std::nullopt;
        auto* value = As<Expr>(list_nth(call->args, 1 - side));
        if (!pick || pick->shift != 0 || !MayBoundTime() || !equal(pick->value, facts_.time.value) ||
            !IsFixedValue(value) || OidIsValid(call->inputcollid)) {
            return;
        }
        const int strategy = StrategyFor(call->opno, pg::TypeOf(pick->value));
        if (strategy == 0 || strategy > BTMaxStrategyNumber || !IsComparable(value)) {
            return;
        }
        const bool says_less = strategy <= BTEqualStrategyNumber;
        const bool says_greater = strategy >= BTEqualStrategyNumber;
        if (side == 0 ? says_greater : says_less) {
            const double reach = facts_.IsFirstRow(*pick) ? 0 : Span();
            AddLowerBound(value, reach);
            if (Expr* earliest =
                    IsSplitByInheritance(query_, facts_.time.value) ? EarliestOf(value) : nullptr) {
                AddLowerBound(earliest, reach);
            }
        }
        if (side == 0 ? says_less : says_greater) {
            AddUpperBound(value);
        }
    }

    bool MayBoundTime() const {
        return facts_.time.value != nullptr && !facts_.time.descending && !facts_.time.nulls_first &&
               facts_.output != Output::kWithUnmatched && CannotFailAnywhere(query_, facts_.time.value);
    }

    // Whether the comparison needs no cast.
    bool IsComparable(const Expr* value) const {
        const Oid type = pg::BaseTypeOf(facts_.time.value);
        const Oid given = pg::BaseTypeOf(value);
        if (IsTime(type)) {
            return IsTime(given);
        }
        return IsInteger(type) ? IsInteger(given) : IsNumber(type) && given == type;
    }

    // How far a time that passes the comparison can lie on the wrong side of the value. Where the clocks
    // change, timestamps are not in the order of the timestamptz values that they are compared as.
    double Slack(const Expr* value) const {
        return pg::BaseTypeOf(facts_.time.value) == TIMESTAMPOID && pg::BaseTypeOf(value) == TIMESTAMPTZOID
                   ? kMostClockChange
                   : 0;
    }

    double Span() const {
        return facts_.span_may_change ? INFINITY
                                      : facts_.span + (facts_.span_has_days ? kMostClockChange : 0);
    }

    // A match that starts later must not depend on the rows before it.
    void AddLowerBound(Expr* value, double reach) {
        if (facts_.matches_are_independent && facts_.rows_behind == 0 && !facts_.looks_before_match) {
            AddBound(">=", Shifted(value, pg::BaseTypeOf(facts_.time.value), -(reach + Slack(value))));
        }
    }

    // Every match that starts by `value` ends within the window. One that starts later is cut short, so it
    // must have no effect on the others, and raise no error.
    void AddUpperBound(Expr* value) {
        const bool is_harmless = facts_.resume != Resume::kFirstOf && facts_.resume != Resume::kLastOf &&
                                 (facts_.matches_are_independent || !facts_.looks_after_match);
        const Oid type = pg::BaseTypeOf(facts_.time.value);
        if (is_harmless && facts_.rows_ahead == 0 && !facts_.has_edges && facts_.has_width &&
            AddBound("<=", Shifted(value, type, Span() + Slack(value)))) {
            found_.start_limits = lappend(found_.start_limits, Operator("<=", MakePick({facts_.time.value}),
                                                                        Shifted(value, type, Slack(value))));
        }
    }

    bool AddBound(const char* comparison, Expr* limit) {
        if (limit == nullptr) {
            return false;
        }
        Expr* bound = Operator(comparison, facts_.time.value, limit);
        // Rows without a time come last, where a match may run on into them.
        if (!facts_.has_width || facts_.rows_ahead > 0) {
            bound = make_orclause(list_make2(bound, IsNull(facts_.time.value)));
        }
        found_.source_quals = lappend(found_.source_quals, bound);
        return true;
    }

    const Query* query_;
    const PatternFacts& facts_;
    const List* outputs_;
    bool is_remote_;
    OuterFilters found_;
};

}  // namespace

RelOptInfo* OuterRelOf(const PlannerInfo* root) {
    const PlannerInfo* outer = root->parent_root;
    for (int index = 1; outer != nullptr && index < outer->simple_rel_array_size; ++index) {
        RelOptInfo* rel = outer->simple_rel_array[index];
        rel = rel != nullptr && rel->reloptkind == RELOPT_BASEREL ? FirstUnplannedSubquery(outer, rel)
                                                                  : nullptr;
        if (rel != nullptr) {
            const Query* subquery = planner_rt_fetch(rel->relid, outer)->subquery;
            return MarkerOf(subquery->havingQual) == Marker::kRecognize &&
                           OutputCount(subquery) == OutputCount(root->parse)
                       ? rel
                       : nullptr;
        }
    }
    return nullptr;
}

// Each plan would hash a subquery for itself, but only the first would learn that its outer values have
// changed.
bool MayReadSideBySide(const PlannerInfo* root) {
    const RelOptInfo* outer = OuterRelOf(root);
    if (outer == nullptr) {
        return false;
    }
    const Query* query = planner_rt_fetch(outer->relid, root->parent_root)->subquery;
    const bool has_sublink = ContainsDeep(query, [](const Node* node, int) { return IsA(node, SubLink); });
    const bool looks_outside = has_sublink && ContainsDeep(query, [](const Node* node, int level) {
                                   const auto* entry = As<RangeTblEntry>(node);
                                   const Index up = IsA(node, Var) ? As<Var>(node)->varlevelsup
                                                    : IsA(node, RangeTblEntry) && entry->rtekind == RTE_CTE
                                                        ? entry->ctelevelsup
                                                        : 0;
                                   return level > 0 && static_cast<int>(up) >= level;
                               });
    return !looks_outside && !contain_volatile_functions(As(query));
}

Expr* KeyBehind(const Expr* output, const List* keys) {
    const std::optional<Pick> pick = PickBehind(output);
    return pick && pick->anchor == Pick::Anchor::kRow && list_member(keys, pick->value) ? pick->value
                                                                                        : nullptr;
}

OuterFilters TranslateOuterFilters(const PlannerInfo* root, const PatternFacts& facts, const List* outputs,
                                   bool is_remote) {
    const Query* query = root->parse;
    const RelOptInfo* outer = OuterRelOf(root);
    const auto* offset = As<Const>(eval_const_expressions(nullptr, query->limitOffset));
    if (outer == nullptr || query->limitCount != nullptr || query->hasDistinctOn ||
        (offset != nullptr && (!IsA(offset, Const) || DatumGetInt64(offset->constvalue) != 0))) {
        return {};
    }
    const bool is_barrier = planner_rt_fetch(outer->relid, root->parent_root)->security_barrier;
    OuterFilterTranslator translator(query, facts, outputs, is_remote);
    for (RestrictInfo* filter : Each<RestrictInfo>(outer->baserestrictinfo)) {
        if (!filter->pseudoconstant && !(is_barrier && contain_leaked_vars(As(filter->clause))) &&
            translator.Add(filter->clause)) {
            // The estimate of the matches allows for it already.
            filter->norm_selec = 1;
        }
    }
    return translator.found();
}

}  // namespace acer
