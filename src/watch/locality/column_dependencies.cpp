// We start at an output column and work back to the tables, to find which input rows can affect one value of
// that column. The value bounds one input column, and quals carry that bound to other columns. Each step that
// combines rows (DISTINCT ON, a window, GROUP BY, a pattern) keeps only the bounds on its keys. The bounds
// that are left apply to the items in FROM and to the subqueries.
#include "watch/locality/column_dependencies.h"

#include <utility>

#include "expr/distance.h"
#include "expr/operators.h"
#include "expr/time_units.h"
#include "pg/trees/query_tree.h"
#include "watch/locality/bounds.h"
#include "watch/locality/wait.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
}

namespace acer {
namespace {

// Rows are combined only with those whose value is at most `spread` away.
struct Key {
    const Expr* value;
    double spread = 0;
};

// FROM items that are joined by inner joins, or are on the kept side of outer ones.
struct JoinGroup {
    Bitmapset* entries = nullptr;
    List* gaps = NIL;
    List* conditions = NIL;
    List* optional = NIL;  // the JoinGroups on the other side of its outer joins, from left to right
};

List* AddDependency(List* dependencies, const ColumnDependency& dependency) {
    ACER_ASSERT(OidIsValid(dependency.table) != (dependency.wait >= 0));
    for (ColumnDependency* known : Each<ColumnDependency>(dependencies)) {
        if (known->table != dependency.table || known->wait != dependency.wait) {
            continue;
        }
        if (known->holds() && known->column == dependency.column && known->scale == dependency.scale) {
            known->radius = std::max(known->radius, dependency.radius);
            known->back = std::max(known->back, dependency.back);
        } else if (!dependency.holds() && (known->holds() || known->why_not == nullptr)) {
            *known = dependency;
        } else if (known->holds()) {
            *known = {.table = dependency.table,
                      .why_not = "it is bounded by two different columns",
                      .wait = dependency.wait};
        }
        return dependencies;
    }
    return lappend(dependencies, pg::New(dependency));
}

bool IsBetter(const List* dependencies, const List* rival) {
    const auto score = [](const List* list) {
        std::pair<int, double> sum;
        for (const ColumnDependency* dependency : Each<ColumnDependency>(list)) {
            sum = {sum.first + (dependency->holds() ? 1 : 0), sum.second - dependency->radius};
        }
        return sum;
    };
    return score(dependencies) > score(rival);
}

bool HasLimit(const Query* query) {
    const Const* offset = query->limitOffset != nullptr ? ValueOf(query->limitOffset) : nullptr;
    return query->limitCount != nullptr ||
           (query->limitOffset != nullptr && (offset == nullptr || DatumGetInt64(offset->constvalue) != 0));
}

// A GROUP BY without aggregates only drops duplicates, as DISTINCT does.
bool Aggregates(const Query* query) {
    return query->hasAggs || query->groupingSets != NIL || query->havingQual != nullptr;
}

bool CombinesRows(const Query* query) {
    return Aggregates(query) || query->hasDistinctOn || query->hasWindowFuncs ||
           query->setOperations != nullptr;
}

const CommonTableExpr* WithQueryOf(const RangeTblEntry* entry, const QueryLevel& home) {
    for (const CommonTableExpr* with : Each<CommonTableExpr>(home.query->cteList)) {
        if (strcmp(with->ctename, entry->ctename) == 0) {
            return with;
        }
    }
    elog(ERROR, "could not find WITH query \"%s\"", entry->ctename);
}

// The result's query is null unless the entry is a subquery, or a WITH query that is not recursive.
QueryLevel LevelInside(const RangeTblEntry* entry, const QueryLevel& level) {
    if (entry->rtekind != RTE_CTE) {
        return {entry->rtekind == RTE_SUBQUERY ? entry->subquery : nullptr, &level};
    }
    const QueryLevel* home = level.Above(entry->ctelevelsup);
    const CommonTableExpr* with = WithQueryOf(entry, *home);
    return {with->cterecursive ? nullptr : As<Query>(with->ctequery), home};
}

}  // namespace

// Finds the dependencies of one query level. It is used inside pg::Call(), so it can have no destructor.
class LevelReader {
public:
    // `outer_bounds` are on the columns of the queries around it.
    LevelReader(DependencyFinder& finder, const Query* query, const QueryLevel* outer,
                const List* outer_bounds, const char* why_not)
        : finder_(finder),
          query_(query),
          level_{query, outer},
          outer_bounds_(outer_bounds),
          why_not_(why_not) {}

    List* Read(Wanted wanted) {
        check_stack_depth();
        CHECK_FOR_INTERRUPTS();
        if (--finder_.steps_left_ <= 0) {
            return NIL;
        }
        if (wanted.column != InvalidAttrNumber && HasLimit(query_)) {
            wanted = {};
            why_not_ = "it has a LIMIT or an OFFSET";
        }
        if (query_->setOperations != nullptr) {
            return MergeDependencies(ReadOperands(wanted), ReadSubLinks(outer_bounds_));
        }
        level_.pattern = finder_.ExtentOf(query_);
        Collect(As(query_->jointree), top_);
        if (wanted.column == InvalidAttrNumber) {
            return ReadSources(Spread(NIL));
        }
        const void* value = level_.pattern != nullptr ? list_nth(level_.pattern->outputs, wanted.column - 1)
                                                      : OutputAt(query_, wanted.column)->expr;
        // GREATEST and LEAST give one of their arguments.
        const bool is_choice = IsA(value, MinMaxExpr) && IsDeterministic(As<MinMaxExpr>(value)->inputcollid);
        List* dependencies = NIL;
        for (const Expr* choice :
             Each<Expr>(is_choice ? As<MinMaxExpr>(value)->args : list_make1(As(value)))) {
            dependencies =
                MergeDependencies(dependencies, ReadSources(Combine(Spread(Anchor(choice, wanted)))));
        }
        return dependencies;
    }

private:
    List* ReadInner(const Query* inner, const QueryLevel* outer, const List* bounds, Wanted wanted) const {
        return LevelReader(finder_, inner, outer, bounds, why_not_).Read(wanted);
    }

    // Rows that a set operation compares are equal in every column.
    List* ReadOperands(Wanted wanted) const {
        List* dependencies = NIL;
        for (const RangeTblEntry* entry : Each<RangeTblEntry>(query_->rtable)) {
            if (entry->rtekind == RTE_SUBQUERY) {
                const bool fits = wanted.column != InvalidAttrNumber &&
                                  pg::TypeOf(OutputAt(entry->subquery, wanted.column)->expr) ==
                                      pg::TypeOf(OutputAt(query_, wanted.column)->expr);
                dependencies = MergeDependencies(
                    dependencies,
                    ReadInner(entry->subquery, &level_, outer_bounds_, fits ? wanted : Wanted{}));
            }
        }
        return dependencies;
    }

    void AddCondition(Node* condition, JoinGroup& group) const {
        group.gaps = list_concat(group.gaps, GapsOf(As<Expr>(condition), level_));
        group.conditions = list_concat(group.conditions, make_ands_implicit(As<Expr>(condition)));
    }

    void Collect(Node* item, JoinGroup& group) {
        check_stack_depth();
        if (IsA(item, RangeTblRef)) {
            group.entries = bms_add_member(group.entries, As<RangeTblRef>(item)->rtindex);
            entries_ = bms_add_member(entries_, As<RangeTblRef>(item)->rtindex);
        } else if (IsA(item, FromExpr)) {
            for (Node* inner : Each(As<FromExpr>(item)->fromlist)) {
                Collect(inner, group);
            }
            AddCondition(As<FromExpr>(item)->quals, group);
        } else {
            CollectJoin(castNode(JoinExpr, item), group);
        }
    }

    void CollectJoin(const JoinExpr* join, JoinGroup& group) {
        if (join->jointype == JOIN_INNER) {
            Collect(join->larg, group);
            Collect(join->rarg, group);
            AddCondition(join->quals, group);
            return;
        }
        const auto add_optional = [&](Node* side) -> JoinGroup& {
            JoinGroup* optional = pg::New(JoinGroup{});
            Collect(side, *optional);
            group.optional = lappend(group.optional, optional);
            return *optional;
        };
        if (join->jointype == JOIN_FULL) {
            add_optional(join->larg);
            add_optional(join->rarg);
            return;
        }
        Collect(join->jointype == JOIN_LEFT ? join->larg : join->rarg, group);
        AddCondition(join->quals, add_optional(join->jointype == JOIN_LEFT ? join->rarg : join->larg));
    }

    std::optional<Offset> OwnOffset(const Expr* value) const {
        const std::optional<Offset> offset = OffsetOf(value, level_);
        const bool is_own =
            offset && offset->place.query == query_ && bms_is_member(offset->place.entry, top_.entries);
        return is_own ? offset : std::nullopt;
    }

    // `column` of the entry holds an id. Returns the entry's column that holds the lookup's `via` from the
    // same table row, or InvalidAttrNumber.
    AttrNumber ViaColumn(const RangeTblEntry* entry, const QueryLevel& level, AttrNumber column) const {
        check_stack_depth();
        Lookup& lookup = finder_.lookup;
        if (entry->rtekind == RTE_RELATION && !finder_.IsDerived(entry->relid)) {
            if (lookup.id == InvalidAttrNumber &&
                (!OidIsValid(lookup.table) || lookup.table == entry->relid)) {
                lookup = {entry->relid, column};
            }
            return lookup.table == entry->relid && lookup.id == column ? lookup.via : InvalidAttrNumber;
        }
        const QueryLevel inside = LevelInside(entry, level);
        const Query* view = inside.query;
        const List* from = view != nullptr && !CombinesRows(view) ? view->jointree->fromlist : NIL;
        const auto* id = list_length(from) == 1 && IsA(linitial(from), RangeTblRef)
                             ? As<Var>(OutputAt(view, column)->expr)
                             : nullptr;
        if (id == nullptr || !IsA(id, Var) || id->varlevelsup != 0 || id->varattno <= 0) {
            return InvalidAttrNumber;
        }
        const AttrNumber inner = ViaColumn(rt_fetch(id->varno, view->rtable), inside, id->varattno);
        for (AttrNumber output = 1; inner != InvalidAttrNumber && output <= OutputCount(view); ++output) {
            const auto* other = As<Var>(OutputAt(view, output)->expr);
            if (IsA(other, Var) && other->varlevelsup == 0 && other->varattno == inner) {
                return output;
            }
        }
        return InvalidAttrNumber;
    }

    // The bound that the wanted output `value` puts directly on an input column, as a list of at most one.
    List* Anchor(const Expr* value, const Wanted& wanted) {
        const std::optional<Offset> offset = OwnOffset(value);
        handed_down_ = {};
        if (!offset || (wanted.by_lookup && (offset->radius != 0 || offset->scale != 1))) {
            return NIL;
        }
        Place place = offset->place;
        if (wanted.by_lookup) {
            place.column = ViaColumn(rt_fetch(place.entry, query_->rtable), level_, place.column);
        }
        if (place.column == InvalidAttrNumber) {
            handed_down_ = CombinesRows(query_) ? Place{} : offset->place;
            return NIL;
        }
        const double radius = wanted.radius * offset->scale + offset->radius;
        anchor_ = value;
        anchor_is_earliest_ = offset->is_earliest;
        anchor_bound_ = {place, wanted.scale * offset->scale, radius, radius,
                         wanted.back * offset->scale + offset->back};
        return list_make1(pg::New(anchor_bound_));
    }

    List* Spread(const List* own) const {
        return Propagate(list_concat_copy(outer_bounds_, own), top_.gaps, query_, top_.entries);
    }

    // Whether all the rows that this key combines have the same output value, as in a time bucket.
    bool SharesAnchor(const Key& key, const Bound& bound) const {
        return key.spread == 0 && equal(key.value, anchor_) && !query_->hasDistinctOn &&
               query_->windowClause == NIL && bound.place == anchor_bound_.place &&
               bound.scale == anchor_bound_.scale;
    }

    // Turns the bounds on one row into bounds on all the rows that these Keys combine with it.
    List* Widen(const List* bounds, const List* keys, const char* why_not) {
        List* kept = NIL;
        for (const Key* key : Each<Key>(keys)) {
            const std::optional<Offset> offset = OwnOffset(key->value);
            const Bound* bound = offset ? FindBound(bounds, offset->place) : nullptr;
            if (offset && bound != nullptr && FindBound(kept, offset->place) == nullptr) {
                double radius = bound->radius() + 2 * offset->radius + key->spread * offset->scale;
                if (SharesAnchor(*key, *bound)) {
                    radius = std::min(radius, anchor_bound_.radius());
                }
                const bool goes_back = key->spread == 0 ? !equal(key->value, anchor_) : !anchor_is_earliest_;
                const double back = offset->radius + offset->back + key->spread * offset->scale;
                kept = lappend(kept, pg::New(Bound{bound->place, bound->scale, radius, radius,
                                                   bound->back + (goes_back ? back : 0)}));
            }
        }
        finder_.has_met_key |= kept != NIL;
        if (kept == NIL && list_length(bounds) > list_length(outer_bounds_)) {
            why_not_ = why_not;
        }
        return Spread(kept);
    }

    List* KeysOf(const List* clauses) const {
        List* keys = NIL;
        for (SortGroupClause* clause : Each<SortGroupClause>(clauses)) {
            keys =
                lappend(keys, pg::New(Key{As<Expr>(get_sortgroupclause_expr(clause, query_->targetList))}));
        }
        return keys;
    }

    List* WithTime(List* keys, const Expr* time, double span) const {
        const Oid type = pg::BaseTypeOf(time);
        return IsOnAxis(type) && std::isfinite(span)
                   ? lappend(keys, pg::New(Key{time, std::abs(span) * AxisUnit(type)}))
                   : keys;
    }

    // An aggregate over a RANGE frame with two limits sees only the rows within those limits.
    List* KeysOf(const WindowClause* window) const {
        List* keys = KeysOf(window->partitionClause);
        bool is_near = (window->frameOptions & FRAMEOPTION_RANGE) != 0 &&
                       list_length(window->orderClause) == 1 &&
                       (window->frameOptions &
                        (FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_UNBOUNDED_FOLLOWING)) == 0;
        pg::Walk(query_->targetList, [&](Node* node) {
            return is_near &= !IsA(node, WindowFunc) || As<WindowFunc>(node)->winref != window->winref ||
                              As<WindowFunc>(node)->winagg;
        });
        if (!is_near) {
            return keys;
        }
        const Expr* time = static_cast<Key*>(linitial(KeysOf(window->orderClause)))->value;
        const Oid type = pg::BaseTypeOf(time);
        double span = 0;
        for (const Node* limit : {window->startOffset, window->endOffset}) {
            span += limit != nullptr ? MostMoved(type, ValueOf(limit)) / AxisUnit(type) : 0;
        }
        return WithTime(keys, time, span);
    }

    List* Combine(List* bounds) {
        if (query_->hasDistinctOn) {
            bounds = Widen(bounds, KeysOf(query_->distinctClause),
                           "DISTINCT ON chooses among rows however far apart");
        }
        const List* before_windows = bounds;
        for (const WindowClause* window : Each<WindowClause>(query_->windowClause)) {
            bounds = EitherOf(bounds, Widen(before_windows, KeysOf(window),
                                            "a window function sees rows however far apart"));
        }
        if (const PatternExtent* pattern = level_.pattern) {
            List* keys = NIL;
            for (const Expr* key : Each<Expr>(pattern->keys)) {
                keys = lappend(keys, pg::New(Key{key}));
            }
            return Widen(bounds,
                         pattern->time != nullptr ? WithTime(keys, pattern->time, pattern->span) : keys,
                         pattern->why_no_time);
        }
        if (Aggregates(query_)) {
            return Widen(bounds, query_->groupingSets == NIL ? KeysOf(query_->groupClause) : NIL,
                         "an aggregate combines rows however far apart");
        }
        return bounds;
    }

    List* SpreadToOptional(List* bounds, const JoinGroup& group) {
        check_stack_depth();
        conditions_ = list_concat(conditions_, group.conditions);
        for (const JoinGroup* optional : Each<JoinGroup>(group.optional)) {
            bounds =
                SpreadToOptional(Propagate(bounds, optional->gaps, query_, optional->entries), *optional);
        }
        return bounds;
    }

    // The closed bounds on an entry's columns. If there are none and lower bounds will do, those are closed
    // just above v, so that they count as windows and not as keys. No lower bound follows from an upper one.
    List* BoundsOn(int entry, const List* bounds) const {
        List* closed = NIL;
        List* lower = NIL;
        for (Bound* bound : Each<Bound>(bounds)) {
            if (bound->place.query != query_ || bound->place.entry != entry) {
                continue;
            }
            if (bound->is_closed()) {
                closed = lappend(closed, bound);
            } else if (finder_.needs_only_lower_bounds && std::isfinite(bound->below)) {
                lower =
                    lappend(lower, pg::New(Bound{bound->place, bound->scale, bound->below, 1, bound->back}));
            }
        }
        return closed != NIL ? closed : lower;
    }

    List* ReadSources(List* bounds) {
        bounds = SpreadToOptional(bounds, top_);
        finder_.has_met_key |= list_length(bounds) > 1;
        // A pattern's conditions are also tried on rows that make no match.
        List* dependencies = ReadSubLinks(level_.pattern != nullptr ? outer_bounds_ : bounds);
        for (int number = 0; number < list_length(finder_.waits); ++number) {
            if (const auto* wait = As<Wait>(list_nth(finder_.waits, number)); wait->query == query_) {
                dependencies = AddDependency(dependencies, DependencyOfWait(*wait, number, bounds));
            }
        }
        for (int entry = -1; (entry = bms_next_member(entries_, entry)) >= 0;) {
            List* best = NIL;
            bool is_bounded = false;
            for (const Bound* bound : Each<Bound>(BoundsOn(entry, bounds))) {
                List* found = ReadEntry(entry, bounds,
                                        {bound->place.column, bound->scale, bound->radius(), bound->back});
                best = !std::exchange(is_bounded, true) || IsBetter(found, best) ? found : best;
            }
            const Wanted unbounded = entry == handed_down_.entry
                                         ? Wanted{.column = handed_down_.column, .by_lookup = true}
                                         : Wanted{};
            dependencies =
                MergeDependencies(dependencies, is_bounded ? best : ReadEntry(entry, bounds, unbounded));
        }
        return dependencies;
    }

    ColumnDependency DependencyOfWait(const Wait& wait, int number, const List* bounds) const {
        ColumnDependency best{.table = InvalidOid, .wait = number};
        AttrNumber column = 0;
        for (const Mark* mark : Each<Mark>(wait.marks)) {
            ++column;
            const std::optional<Offset> offset = OffsetOf(mark->column, level_);
            const Bound* bound = offset ? FindBound(bounds, offset->place) : nullptr;
            if (!offset || bound == nullptr) {
                continue;
            }
            const double radius = (bound->radius() + offset->radius) / offset->scale;
            if (!best.holds() || radius < best.radius) {
                best = {InvalidOid, column, bound->scale / offset->scale, radius, nullptr, radius, number};
            }
        }
        return best;
    }

    List* ReadEntry(int number, const List* bounds, const Wanted& wanted) const {
        const RangeTblEntry* entry = rt_fetch(number, query_->rtable);
        switch (entry->rtekind) {
            case RTE_RELATION:
                return ReadTable(entry->relid, wanted);
            case RTE_SUBQUERY:
                return ReadInner(entry->subquery, &level_, bounds, wanted);
            case RTE_CTE:
                return entry->self_reference ? NIL : ReadWithQuery(entry, wanted);
            default:
                return NIL;
        }
    }

    List* ReadTable(Oid table, const Wanted& wanted) const {
        if (!finder_.IsDerived(table)) {
            const AttrNumber column = wanted.by_lookup ? AttrNumber{InvalidAttrNumber} : wanted.column;
            return AddDependency(NIL, {table, column, wanted.scale, wanted.radius, why_not_, wanted.back});
        }
        List* dependencies = NIL;
        for (const ColumnDependency* dependency :
             Each<ColumnDependency>(finder_.FindDerived(table, wanted.column, wanted.by_lookup))) {
            dependencies = AddDependency(
                dependencies, {dependency->table, dependency->column, wanted.scale * dependency->scale,
                               wanted.radius * dependency->scale + dependency->radius,
                               dependency->why_not != nullptr ? dependency->why_not : why_not_,
                               wanted.back * dependency->scale + dependency->back, dependency->wait});
        }
        return dependencies;
    }

    List* ReadWithQuery(const RangeTblEntry* entry, const Wanted& wanted) const {
        const QueryLevel* home = level_.Above(entry->ctelevelsup);
        const CommonTableExpr* with = WithQueryOf(entry, *home);
        return LevelReader(finder_, As<Query>(with->ctequery), home, NIL,
                           with->cterecursive ? "it is recursive" : why_not_)
            .Read(with->cterecursive ? Wanted{} : wanted);
    }

    // Where x IN (SELECT y ...) must be true, only the rows whose y equals x matter.
    Wanted WantedOf(const SubLink* link, const List* bounds) const {
        const auto* test = As<Expr>(link->testexpr);
        if (link->subLinkType != ANY_SUBLINK || !list_member_ptr(conditions_, link) || !IsEquality(test)) {
            return {};
        }
        const Expr* right = As<Expr>(lsecond(As<OpExpr>(test)->args));
        const Expr* inner = pg::WithoutRelabel(right);
        const std::optional<Offset> offset = OffsetOf(linitial(As<OpExpr>(test)->args), level_);
        const Bound* bound = offset ? FindBound(bounds, offset->place) : nullptr;
        if (!offset || bound == nullptr || !IsA(inner, Param) ||
            !AreEquatedAlike(pg::TypeOf(inner), pg::TypeOf(right))) {
            return {};
        }
        return {1, bound->scale / offset->scale, (bound->radius() + offset->radius) / offset->scale,
                (bound->back + offset->radius) / offset->scale};
    }

    List* ReadSubLinks(const List* bounds) const {
        List* dependencies = NIL;
        WalkDeep(query_, [&](Node* node, int) {
            if (IsA(node, SubLink)) {
                const auto* link = As<SubLink>(node);
                dependencies = MergeDependencies(dependencies, ReadInner(As<Query>(link->subselect), &level_,
                                                                         bounds, WantedOf(link, bounds)));
            }
            return !IsA(node, Query) || As<Query>(node) == query_;
        });
        return dependencies;
    }

    DependencyFinder& finder_;
    const Query* query_;
    QueryLevel level_;
    const List* outer_bounds_;
    const char* why_not_;
    JoinGroup top_;
    const Expr* anchor_ = nullptr;  // the output expression that is being followed
    Bound anchor_bound_{};
    bool anchor_is_earliest_ = false;
    Place handed_down_{};           // an id whose lookup must be found inside its entry
    Bitmapset* entries_ = nullptr;  // all that FROM names
    List* conditions_ = NIL;        // quals that drop the rows for which they are not true
};
static_assert(std::is_trivially_destructible_v<LevelReader>);

List* MergeDependencies(List* dependencies, const List* more) {
    for (const ColumnDependency* dependency : Each<ColumnDependency>(more)) {
        dependencies = AddDependency(dependencies, *dependency);
    }
    return dependencies;
}

const PatternExtent* DependencyFinder::ExtentOf(const Query* query) {
    for (int i = 0; i < list_length(patterns_); ++i) {
        if (list_nth(patterns_, i) == query) {
            return As<PatternExtent>(list_nth(extents_, i));
        }
    }
    const PatternExtent* extent = PatternExtent::Of(query, takes_matches_as_independent);
    if (extent != nullptr) {
        patterns_ = lappend(patterns_, As(query));
        extents_ = lappend(extents_, As(extent));
    }
    return extent;
}

List* DependencyFinder::Find(const Query* query, const Wanted& wanted) {
    return LevelReader(*this, query, nullptr, NIL, nullptr).Read(wanted);
}

}  // namespace acer
