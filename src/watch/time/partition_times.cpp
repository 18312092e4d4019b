#include "watch/time/partition_times.h"

#include <cmath>

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/trees/query_tree.h"
#include "watch/locality/offsets.h"

extern "C" {
#include "access/table.h"
#include "utils/fmgroids.h"
#include "utils/partcache.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// Within so much of the year 2000, no key's arithmetic leaves the range of timestamps.
constexpr double kFurthestTime = 1999.0 * DAYS_PER_YEAR * USECS_PER_DAY;

// A year, a month and a day are compared as one number, such as 20250131.
constexpr double kFieldRadix = 100;

// The x of extract(field FROM x), or null.
const Expr* Extracted(const Expr* key, const char* field) {
    const Expr* bare = Uncast(key);
    if (const Expr* number =
            ArgumentOf(bare, {F_INT4_NUMERIC, F_INT8_NUMERIC, F_INT4_FLOAT8, F_INT8_FLOAT8})) {
        bare = number;
    }
    const Expr* time = ArgumentOf(bare, {F_EXTRACT_TEXT_DATE, F_EXTRACT_TEXT_TIMESTAMP, F_DATE_PART_TEXT_DATE,
                                         F_DATE_PART_TEXT_TIMESTAMP});
    const Const* name = time != nullptr ? ValueOf(linitial(As<FuncExpr>(bare)->args)) : nullptr;
    return name != nullptr && pg_strcasecmp(TextDatumGetCString(name->constvalue), field) == 0 ? time
                                                                                               : nullptr;
}

// The x of extract(year FROM x) or extract(epoch FROM x); otherwise the key itself.
const Expr* TimeIn(const Expr* key) {
    const Expr* time = Extracted(key, "year");
    time = time != nullptr ? time : Extracted(key, "epoch");
    return time != nullptr ? time : key;
}

// The first of the keys; and if that is a year, its month and day if they follow.
List* KeysOfOneTime(const List* keys) {
    constexpr const char* kFields[] = {"year", "month", "day"};
    const Expr* time = Extracted(As<Expr>(linitial(keys)), kFields[0]);
    int count = 1;
    while (time != nullptr && count < std::min<int>(list_length(keys), std::size(kFields)) &&
           equal(Extracted(As<Expr>(list_nth(keys, count)), kFields[count]), time)) {
        ++count;
    }
    return list_truncate(list_copy(keys), count);
}

double PointOf(const void* limit) {
    const auto* value = As<Const>(limit);
    return value != nullptr && !value->constisnull ? ToAxis(getBaseType(value->consttype), value->constvalue)
                                                   : INFINITY;
}

// Empty if the table has just been dropped or detached.
const PartitionBoundSpec& BoundOf(Oid partition) {
    HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(partition));
    bool is_null = true;
    const Datum stored =
        row != nullptr ? SysCacheGetAttr(RELOID, row, Anum_pg_class_relpartbound, &is_null) : 0;
    return *(is_null ? makeNode(PartitionBoundSpec)
                     : As<PartitionBoundSpec>(stringToNode(TextDatumGetCString(stored))));
}

}  // namespace

std::optional<PartitionTimes> PartitionTimes::Of(Oid table, AttrNumber column) {
    if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE) {
        return std::nullopt;
    }
    Query* query = MakeSelect();
    Relation relation = table_open(table, AccessShareLock);
    AddToFrom(query, TableEntry(table));
    const PartitionKeyData* key = RelationGetPartitionKey(relation);
    const Oid type = getBaseType(get_atttype(table, column));
    const bool is_ordered = key->strategy == PARTITION_STRATEGY_RANGE ||
                            (key->strategy == PARTITION_STRATEGY_LIST && IsTime(type));
    List* keys = NIL;
    for (int place = 0, expressions = 0; is_ordered && place < key->partnatts; ++place) {
        keys = lappend(keys, key->partattrs[place] != InvalidAttrNumber
                                 ? As(ColumnOf(query, 1, key->partattrs[place]))
                                 : pg::Copy(As(list_nth(key->partexprs, expressions++))));
    }
    table_close(relation, NoLock);

    PartitionTimes times;
    times.type_ = type;
    for (; times.place_ < list_length(keys); ++times.place_) {
        times.keys_ = KeysOfOneTime(list_copy_tail(keys, times.place_));
        const auto* first = As<Expr>(linitial(times.keys_));
        const std::optional<Offset> offset =
            IsOnAxis(pg::BaseTypeOf(first)) ? OffsetOf(TimeIn(first), {query, nullptr}) : std::nullopt;
        if (offset && offset->place.column == column) {
            times.scale_ = offset->scale;
            times.slack_ = offset->back;
            return times;
        }
    }
    return std::nullopt;
}

double PartitionTimes::KeyAt(double point) const {
    double combined = 0;
    for (const Expr* key : Each<Expr>(keys_)) {
        combined = combined * kFieldRadix + PointOf(EvaluateIfConstant(pg::Rebuild(key, [&](Node* node) {
                       return IsA(node, Var) ? ValueUpTo(type_, point) : nullptr;
                   })));
    }
    return combined;
}

// The least value of the column whose key reaches `key`, or `is_past` it.
double PartitionTimes::FirstPointWhere(double key, bool is_past) const {
    if (!IsTime(type_)) {
        return (is_past ? key + 1 : key) * scale_ + slack_;
    }
    const auto unit = static_cast<int64>(AxisUnit(type_));
    int64 from = static_cast<int64>(kFurthestTime) / unit;
    for (int64 short_of = -from; from - short_of > 1;) {
        const int64 middle = short_of + (from - short_of) / 2;
        const double found = KeyAt(static_cast<double>(middle * unit));
        (found > key || (found == key && !is_past) ? from : short_of) = middle;
    }
    return static_cast<double>(from * unit);
}

// `first` and `second` are lists of PartitionRangeDatums.
bool PartitionTimes::HaveOneTenant(const List* first, const List* second) const {
    for (int i = 0; i < place_; ++i) {
        if (first == NIL || second == NIL || !equal(list_nth(first, i), list_nth(second, i))) {
            return false;
        }
    }
    return true;
}

bool PartitionTimes::HaveOneTenant(Oid first, Oid second) const {
    return place_ == 0 || HaveOneTenant(BoundOf(first).lowerdatums, BoundOf(second).lowerdatums);
}

double PartitionTimes::UpperBoundOf(Oid partition) const {
    const PartitionBoundSpec* bound = &BoundOf(partition);
    const List* limits = bound->upperdatums;
    if (bound->is_default || !HaveOneTenant(bound->lowerdatums, limits)) {
        return INFINITY;
    }
    double key = limits != NIL ? 0 : -INFINITY;
    bool is_included = limits == NIL;
    // The keys after the time's count only if they are MAXVALUE: otherwise the next partition has rows of
    // that time.
    for (int i = 0; place_ + i < list_length(limits) && i <= list_length(keys_); ++i) {
        const auto* limit = list_nth_node(PartitionRangeDatum, limits, place_ + i);
        is_included = limit->kind == PARTITION_RANGE_DATUM_MAXVALUE;
        if (i < list_length(keys_)) {
            const double open_end = is_included ? kFieldRadix - 1 : 0;
            key = key * kFieldRadix + (i == 0 || limit->value != nullptr ? PointOf(limit->value) : open_end);
        }
    }
    for (const Const* listed : Each<Const>(bound->listdatums)) {
        key = std::max(key, PointOf(listed));
    }
    return std::isfinite(key) ? FirstPointWhere(key, is_included) : INFINITY;
}

}  // namespace acer
