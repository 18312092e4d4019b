#include "watch/time/retention.h"

#include <cmath>

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/runtime/arguments.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "pg/trees/oid_list.h"
#include "rules/storage/own_table.h"
#include "rules/storage/owner_rights.h"
#include "watch/changes/setup.h"
#include "watch/changes/users_writes.h"
#include "watch/locality/conditions.h"
#include "watch/time/horizon.h"
#include "watch/time/partition_times.h"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace acer {
namespace {

struct TimeDependency {
    const Dimension* dimension;
    const ColumnDependency* dependency;
    Oid type;  // of the source's column
};

bool IsSurelyTime(const TimeDependency& dependency) {
    return IsTime(dependency.type) || dependency.dimension->has_window();
}

// The dependencies that may be on a time. A number without a window counts only if nothing is surely a time.
std::vector<TimeDependency> TimeDependenciesOf(const Locality& locality) {
    std::vector<TimeDependency> dependencies;
    const auto add = [&](const Dimension& dimension) {
        for (const auto& [source, dependency] : dimension.dependencies) {
            if (const Oid type = BaseTypeOf(source, dependency.column); IsOnAxis(type)) {
                dependencies.push_back({&dimension, &dependency, type});
            }
        }
    };
    std::ranges::for_each(locality.dimensions, add);
    for (const Dating& dating : locality.datings) {
        add(dating.ids[0]);
    }
    if (std::ranges::any_of(dependencies, IsSurelyTime)) {
        std::erase_if(dependencies, std::not_fn(IsSurelyTime));
    }
    return dependencies;
}

// Runs `body` as the type's owner, and gives up the locks on the sources afterwards: the caller may be about
// to ask for stronger ones.
std::exception_ptr WithRules(Oid type, const std::function<void(const RuleSet&)>& body) {
    return pg::TryInSubtransaction(pg::OnSuccess::kRollBack, [&] {
        pg::Call([&] {
            BecomeOwnerOf(type);
            if (const Watch* watch = store::FindWatch(type)) {
                ApplySettings(watch->settings);
            }
        });
        body(RuleSet::Load({type}));
    });
}

bool AreOfOneTime(const StoredHorizon& first, const StoredHorizon& second) {
    return first.is_by_dating() == second.is_by_dating() &&
           (first.is_by_dating() || first.attribute.place == second.attribute.place);
}

// Returns false if the horizon is later already. May raise a server error.
bool MoveHorizon(Oid type, StoredHorizon horizon) {
    LockRelationOid(type, kDefinitionLock);
    const Watch* found = store::FindWatch(type);
    if (found == nullptr) {
        return true;
    }
    Watch watch = *found;
    watch.horizons = NIL;
    for (StoredHorizon* old : Each<StoredHorizon>(found->horizons)) {
        if (!AreOfOneTime(*old, horizon)) {
            watch.horizons = lappend(watch.horizons, old);
        } else if (old->at >= horizon.at && old->final_before >= horizon.final_before) {
            return old->at == horizon.at;
        } else if (old->at > horizon.at) {
            // The old rows of one source can affect later events than those of another.
            const double final_before = horizon.final_before;
            horizon = *old;
            horizon.final_before = final_before;
        } else {
            horizon.final_before = std::max(horizon.final_before, old->final_before);
        }
    }
    watch.horizons = lappend(watch.horizons, &horizon);
    store::Put(watch);
    return true;
}

// What a removal means to one watch.
struct Loss {
    std::vector<StoredHorizon> horizons;
    std::set<Oid> tied;  // the sources that lose their first partitions by a time that bounds a dimension
    std::set<Oid> unbounded;  // those that lose them by another time
};

// A number may be, unless the rules take it for a key. May raise a server error.
bool MayBeTime(const Locality& locality, Oid source, AttrNumber column) {
    const Oid type = getBaseType(get_atttype(source, column));
    return IsTime(type) ||
           (IsOnAxis(type) && std::ranges::none_of(locality.dimensions, [&](const Dimension& dimension) {
                const auto found = dimension.dependencies.find(source);
                return found != dimension.dependencies.end() && found->second.column == column;
            }));
}

// Nothing says whether a number is a time. But a number that the rules use only to bring equal rows together
// is a key, whose partition may well come back, so it moves no horizon.
void AddHorizon(const Removal& removal, const Locality& locality, const TimeDependency& found, Loss& loss) {
    const ColumnDependency& dependency = *found.dependency;
    const double bound = IsSurelyTime(found) || !found.dimension->combines_rows
                             ? pg::Call([&] { return removal.Bound(dependency.table, dependency.column); })
                             : -INFINITY;
    if (!std::isfinite(bound)) {
        return;
    }
    loss.tied.insert(dependency.table);
    loss.horizons.push_back(HorizonAt(locality, *found.dimension, dependency, bound));
}

// May raise a server error.
bool LosesOldRows(const Removal& removal, const Locality& locality, Oid source) {
    for (AttrNumber column = 1; get_attname(source, column, true) != nullptr; ++column) {
        if (ColumnExists(source, column) && MayBeTime(locality, source, column) &&
            std::isfinite(removal.Bound(source, column))) {
            return true;
        }
    }
    return false;
}

// A bound from below alone serves only a source that nothing else ties. It may reach back to a much older
// time than the source's own, such as a customer's first day, and would make too many events final.
Loss LossOf(const Removal& removal, const RuleSet& rules, Oid type) {
    Loss loss;
    const Locality locality = Locality::Of(rules, type, Locality::Purpose::kHorizon);
    std::set<AttrNumber> times;
    for (const TimeDependency& found : TimeDependenciesOf(locality)) {
        AddHorizon(removal, locality, found, loss);
        if (IsSurelyTime(found)) {
            times.insert(found.dimension->attribute);
        }
    }
    std::set<Oid> left = locality.sources;
    std::erase_if(left, [&](Oid source) {
        return loss.tied.contains(source) || !list_member_oid(removal.ancestors(), source);
    });
    if (left.empty()) {
        return loss;
    }
    const Locality one_sided = Locality::Of(rules, type, Locality::Purpose::kOneSidedHorizon);
    for (const TimeDependency& found : TimeDependenciesOf(one_sided)) {
        // Beside a time, a comparison such as a.id < b.id only orders the rows of a pair.
        const bool may_be_time =
            IsTime(found.type) || times.empty() || times.contains(found.dimension->attribute);
        if (may_be_time && left.contains(found.dependency->table)) {
            AddHorizon(removal, one_sided, found, loss);
        }
    }
    for (const Oid source : left) {
        if (!loss.tied.contains(source) &&
            pg::Call([&] { return LosesOldRows(removal, locality, source); })) {
            loss.unbounded.insert(source);
        }
    }
    return loss;
}

// Moves the horizons, and warns of the sources that none protects. May raise a server error.
void Apply(Oid type, const Loss& loss) {
    std::ranges::for_each(loss.horizons, std::bind_front(MoveHorizon, type));
    if (!loss.unbounded.empty()) {
        ereport(
            WARNING,
            errmsg("the watch on \"%s\" may retract or raise events for the loss of these old rows",
                   get_rel_name(type)),
            errdetail("Its rules do not tie \"%s\" by the time of its partitions.",
                      get_rel_name(*loss.unbounded.begin())),
            errhint("To keep the events as they are, bound the rules by a window, and return that time."));
    }
}

void Retain(const Removal& removal) {
    std::set<Oid> types;
    for (const Oid table : pg::OidsIn(removal.ancestors())) {
        const std::vector<Oid> watched = WatchesDownstreamOf(table);
        types.insert(watched.begin(), watched.end());
    }
    std::erase_if(types, [&](Oid type) { return removal.Takes(type); });
    for (const Oid type : types) {
        Loss loss;
        const std::exception_ptr failure =
            WithRules(type, [&](const RuleSet& rules) { loss = LossOf(removal, rules, type); });
        // A broken rule must not keep old rows from being dropped.
        const std::string message = failure != nullptr ? pg::MessageOf(failure) : "";
        if (failure != nullptr && !pg::MayBeCausedByData(failure) &&
            pg::ErrorCodeOf(failure) != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE) {
            std::rethrow_exception(failure);
        }
        pg::Call([&] {
            if (failure != nullptr) {
                ereport(WARNING,
                        errmsg("could not move the horizon of the watch on \"%s\": %s", get_rel_name(type),
                               message.c_str()),
                        errhint("Mend its rules, and call acer.set_horizon before the next refresh."));
            } else {
                Apply(type, loss);
            }
        });
    }
}

// To remove a partition of a watched type's own table is to delete its events. May raise a server error.
void NoteRemovedEvents(const Removal& removal) {
    for (int i = 0; i < list_length(removal.tables()); ++i) {
        const Oid table = list_nth_oid(removal.tables(), i);
        const List* above = get_rel_relispartition(table) ? AncestorsOf(table) : NIL;
        for (int j = 0; j < list_length(above); ++j) {
            if (const Oid type = list_nth_oid(above, j); !removal.Takes(type) && store::IsWatched(type)) {
                NoteAllDeleted(type, table);
            }
        }
    }
}

// Chooses the time to which a horizon of type `given` applies. `attribute` is null unless the user named one.
const TimeDependency& ChooseTime(Oid type, std::vector<TimeDependency>& dependencies, Oid given,
                                 const char* attribute, const Locality& locality) {
    const std::string name = pg::Call([&] { return get_rel_name(type); });
    if (dependencies.empty()) {
        throw Error(sqlstate::kObjectNotInPrerequisiteState,
                    "the rules of \"" + name + "\" tie no table by time")
            .Detail("So a row of any age can affect any event. Its refresh: " +
                    locality.Describe("", Sampling::kNone) + ".")
            .Hint("Bound the rules by a window, and put out a time.");
    }
    if (attribute != nullptr) {
        const AttrNumber named = pg::Call([&] { return get_attnum(type, attribute); });
        std::erase_if(dependencies, [&](const TimeDependency& dependency) {
            return dependency.dimension->attribute != named;
        });
    }
    if (dependencies.empty()) {
        throw Error(sqlstate::kUndefinedColumn,
                    "\"" + name + "\" is not tied by a time named \"" + attribute + "\"")
            .Detail("Its refresh: " + locality.Describe("", Sampling::kNone) + ".");
    }
    const Oid usual = dependencies[0].type;
    const bool is_text = given == TEXTOID || given == VARCHAROID;
    std::erase_if(dependencies, [&](const TimeDependency& dependency) {
        return !is_text && !(IsTime(dependency.type) ? IsTime(given) : IsNumber(given));
    });
    if (dependencies.empty()) {
        throw Error(sqlstate::kDatatypeMismatch, pg::Call([&] {
                        return psprintf(
                            "a horizon of type %s does not fit \"%s\", whose times are of type %s",
                            format_type_be(given), name.c_str(), format_type_be(usual));
                    }));
    }
    const auto weight = [](const TimeDependency& found) {
        return std::pair(
            pg::Call([&] {
                return PartitionTimes::Of(found.dependency->table, found.dependency->column).has_value();
            }),
            found.dimension->has_window());
    };
    const TimeDependency& best = *std::ranges::max_element(dependencies, {}, weight);
    if (std::ranges::any_of(dependencies, [&](const TimeDependency& other) {
            const bool share_horizon =
                OidIsValid(other.dimension->lookup.table) && OidIsValid(best.dimension->lookup.table);
            return other.dimension != best.dimension && !share_horizon && weight(other) == weight(best);
        })) {
        throw Error(sqlstate::kObjectNotInPrerequisiteState,
                    "cannot tell which attribute of \"" + name + "\" is its time")
            .Hint("Name it, as in acer.set_horizon(..., attribute => 'ts').");
    }
    return best;
}

// Whether the error is one of ChooseTime()'s.
bool FoundNoTime(const std::exception_ptr& failure) {
    const int code = pg::ErrorCodeOf(failure);
    return code == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE || code == ERRCODE_UNDEFINED_COLUMN ||
           code == ERRCODE_DATATYPE_MISMATCH;
}

// The horizon's point on the axis, read as a comparison with the column would read the value, in the caller's
// time zone. May raise a server error.
double PointFor(Oid column_type, Oid given, Datum value) {
    Node* constant =
        As(makeConst(given, -1, InvalidOid, get_typlen(given), value, false, get_typbyval(given)));
    const Oid type = column_type == TIMESTAMPTZOID ? TIMESTAMPTZOID
                     : IsTime(column_type)         ? TIMESTAMPOID
                                                   : NUMERICOID;
    const Const* converted = ValueOf(coerce_to_target_type(nullptr, constant, given, type, -1,
                                                           COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
    const double point = ToAxis(type, converted->constvalue);
    if (!std::isfinite(point)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("horizon must be finite"));
    }
    return ToAxis(column_type, ValueFrom(column_type, point)->constvalue);
}

// The horizon is for every source, and one that is bounded from below alone may reach further than those that
// are tied.
void AddOneSidedReach(const RuleSet& rules, const Locality& locality, const Dimension& time,
                      StoredHorizon& horizon) {
    const Locality one_sided = Locality::Of(rules, locality.type, Locality::Purpose::kOneSidedHorizon);
    for (const TimeDependency& found : TimeDependenciesOf(one_sided)) {
        if (found.dimension->attribute == time.attribute &&
            !time.dependencies.contains(found.dependency->table) &&
            IsTime(found.type) == IsTime(horizon.type) && !horizon.is_by_dating()) {
            const StoredHorizon own =
                HorizonAt(one_sided, *found.dimension, *found.dependency, horizon.point);
            horizon.final_before = std::max(horizon.final_before, own.final_before);
        }
    }
}

void SetHorizon(FunctionCallInfo fcinfo) {
    const Oid type = DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"));
    const Datum value = RequiredArgument(fcinfo, 1, "horizon");
    const char* attribute = PG_NARGS() > 2 && !PG_ARGISNULL(2) ? NameStr(*PG_GETARG_NAME(2)) : nullptr;
    const Oid given = pg::Call([&] {
        LockOwnRelation(type, kDefinitionLock);
        ExistingWatch(type);
        return getBaseType(get_fn_expr_argtype(fcinfo->flinfo, 1));
    });
    const auto with_time =
        [&](const std::function<void(const RuleSet&, const Locality&, const TimeDependency&)>& body) {
            const auto attempt = [&](Locality::Purpose purpose) {
                return WithRules(type, [&](const RuleSet& rules) {
                    const Locality locality = Locality::Of(rules, type, purpose);
                    std::vector<TimeDependency> dependencies = TimeDependenciesOf(locality);
                    body(rules, locality, ChooseTime(type, dependencies, given, attribute, locality));
                });
            };
            const std::exception_ptr failure = attempt(Locality::Purpose::kHorizon);
            if (failure != nullptr &&
                !(FoundNoTime(failure) && attempt(Locality::Purpose::kOneSidedHorizon) == nullptr)) {
                std::rethrow_exception(failure);
            }
        };
    // The value is read under the caller's settings, and the rules under the watch's.
    Oid column_type = InvalidOid;
    with_time([&](const RuleSet&, const Locality&, const TimeDependency& time) { column_type = time.type; });
    const double point = pg::Call([&] { return PointFor(column_type, given, value); });
    StoredHorizon horizon{};
    with_time([&](const RuleSet& rules, const Locality& locality, const TimeDependency& time) {
        horizon = HorizonAt(locality, *time.dimension, *time.dependency, point);
        AddOneSidedReach(rules, locality, *time.dimension, horizon);
    });
    pg::Call([&] {
        if (!MoveHorizon(type, horizon)) {
            ereport(NOTICE, errmsg("the horizon of \"%s\" is later already, and never goes back",
                                   get_rel_name(type)));
        }
    });
}

}  // namespace

void MoveHorizonsFor(const Removal& removal, const RuleSet& rules, Oid type) {
    const Loss loss = LossOf(removal, rules, type);
    pg::Call([&] { Apply(type, loss); });
}

ACER_FUNCTION(acer_set_horizon) {
    PreventCommandIfReadOnly("acer.set_horizon()");
    pg::Enter([&] { SetHorizon(fcinfo); });
    PG_RETURN_VOID();
}

// The event trigger. It fires before the command, while the bounds can still be read.
ACER_FUNCTION(acer_before_removal) {
    const Removal removal(EventTriggerCommand(fcinfo));
    if (removal.ancestors() != NIL && store::IsUpdated()) {
        pg::Enter([&] { Retain(removal); });
        NoteRemovedEvents(removal);
    }
    PG_RETURN_VOID();
}

}  // namespace acer
