#include "index/scan/comparison.h"

#include <cmath>

#include "pg/runtime/guard.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/nbtree.h"
#include "access/table.h"
#include "catalog/pg_enum.h"
#include "datatype/timestamp.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

// An upper bound on how far a change of time zone offset moves the clock.
constexpr Key kClockChange = 2 * USECS_PER_DAY;

template <typename Integer>
constexpr KeyInterval KeysOf() {
    return {IntegerKey(std::numeric_limits<Integer>::min()), IntegerKey(std::numeric_limits<Integer>::max())};
}

KeyInterval KeysOfType(Oid type) {
    switch (type) {
        case BOOLOID:
            return KeysOf<bool>();
        case INT2OID:
            return KeysOf<int16>();
        case INT4OID:
        case DATEOID:
            return KeysOf<int32>();
        default:
            return {};
    }
}

// The integers between the finite dates or timestamps and the infinite ones stand for no value.
Key NearestValidKey(Oid type, Key key) {
    KeyInterval finite;
    if (type == DATEOID) {
        finite = {IntegerKey(DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE),
                  IntegerKey(DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)};
    } else if (type == TIMESTAMPOID || type == TIMESTAMPTZOID) {
        finite = {IntegerKey(MIN_TIMESTAMP), IntegerKey(END_TIMESTAMP - 1)};
    }
    return key < finite.low ? KeysOfType(type).low : key > finite.high ? KeysOfType(type).high : key;
}

// Zero and NaN have more than one key. So has a float4, to which the keys of the doubles around it round.
bool HasManyKeys(Oid type, Datum value) {
    return type == FLOAT4OID ||
           (type == FLOAT8OID && (DatumGetFloat8(value) == 0 || std::isnan(DatumGetFloat8(value))));
}

Intervals From(std::optional<Key> first) {
    return first ? Intervals{{*first, kMaxKey}} : Intervals{};
}

bool StrategyHolds(int strategy, int order) {
    return order < 0   ? strategy < BTEqualStrategyNumber
           : order > 0 ? strategy > BTEqualStrategyNumber
                       : strategy != BTLessStrategyNumber && strategy != BTGreaterStrategyNumber;
}

}  // namespace

bool IsMonotoneCast(Oid function) {
    static constexpr std::array kCasts = std::to_array<Oid>(
        {F_INT4_INT2, F_INT8_INT2, F_INT8_INT4, F_NUMERIC_INT2, F_NUMERIC_INT4, F_NUMERIC_INT8, F_FLOAT4_INT2,
         F_FLOAT4_INT4, F_FLOAT4_INT8, F_FLOAT8_INT2, F_FLOAT8_INT4, F_FLOAT8_INT8, F_FLOAT8_FLOAT4});
    return std::ranges::find(kCasts, function) != kCasts.end();
}

std::optional<Comparison> Comparison::Recognize(const Operand& operand, Oid operator_id, Oid collation) {
    Comparison comparison(operand);
    const bool recognized = pg::Call([&] {
        const Oid type = operand.cast != nullptr ? operand.cast->funcresulttype : operand.type;
        const Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
        int strategy = get_op_opfamily_strategy(operator_id, family);
        if (strategy == InvalidStrategy) {
            const Oid negator = get_negator(operator_id);
            if (!OidIsValid(negator) || get_op_opfamily_strategy(negator, family) != BTEqualStrategyNumber) {
                return false;
            }
            strategy = BTEqualStrategyNumber;
            comparison.negated_ = true;
        }
        comparison.strategy_ = operand.on_left ? strategy : BTCommuteStrategyNumber(strategy);

        Oid left = InvalidOid;
        Oid right = InvalidOid;
        op_input_types(operator_id, &left, &right);
        comparison.constant_type_ = operand.on_left ? right : left;
        if ((operand.on_left ? left : right) != type) {
            return false;
        }
        if (FindColumnType(operand.type)->kind == KeyKind::kString) {
            const bool collatable = type == TEXTOID || type == BPCHAROID;
            return strategy == BTEqualStrategyNumber && left == right &&
                   (!collatable || (OidIsValid(collation) && get_collation_isdeterministic(collation)));
        }
        const Oid compare = get_opfamily_proc(family, type, comparison.constant_type_, BTORDER_PROC);
        if (!OidIsValid(compare) || (operand.type == NUMERICOID && left != right)) {
            return false;
        }
        fmgr_info(compare, &comparison.compare_);
        if (operand.cast != nullptr) {
            fmgr_info(operand.cast->funcid, &comparison.cast_);
        }
        return true;
    });
    return recognized ? std::optional(comparison) : std::nullopt;
}

Translation Comparison::Translate(std::span<const Datum> constants, bool all, MemoryContext scratch) {
    ACER_ASSERT(!constants.empty());
    if (FindColumnType(operand_.type)->kind == KeyKind::kString) {
        return TranslateStrings(constants, all);
    }
    // For "all", this gathers the keys for which some constant fails.
    Intervals gathered;
    bool exact = true;
    for (const Datum constant : constants) {
        host::PollInterrupts();
        Intervals keys;
        if (operand_.type == ANYENUMOID && strategy_ != BTEqualStrategyNumber) {
            keys = EnumKeys(constant);
        } else {
            MemoryContext caller = MemoryContextSwitchTo(scratch);
            const Bounds bounds = FindBounds(constant);
            MemoryContextSwitchTo(caller);
            MemoryContextReset(scratch);
            keys = KeysFrom(bounds);
            exact = exact && bounds.exact;
        }
        std::ranges::copy(all ? Complement(keys) : keys, std::back_inserter(gathered));
    }
    gathered = Normalize(std::move(gathered));
    return {KeyPredicate::Keys(operand_.column, all ? Complement(gathered) : std::move(gathered)), exact};
}

Translation Comparison::TranslateArray(Datum constants, bool all, MemoryContext scratch) {
    Datum* elements = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    pg::Call([&] {
        ArrayType* array = DatumGetArrayTypeP(constants);
        int16 length = 0;
        bool by_value = false;
        char alignment = 0;
        get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
        deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, &nulls, &count);
    });
    Vector<Datum> values;
    for (int i = 0; i < count; ++i) {
        if (!nulls[i]) {
            values.push_back(elements[i]);
        }
    }
    // ALL of nothing holds even for a null column, and ALL with a null among them never holds.
    if (values.empty() || (all && std::ssize(values) < count)) {
        return {KeyPredicate::Constant(all && count == 0), true};
    }
    return Translate(values, all, scratch);
}

Translation Comparison::TranslateStrings(std::span<const Datum> constants, bool all) const {
    if (constants.size() > 1 && all != negated_) {
        return {};
    }
    Vector<std::string> strings;
    bool exact = true;
    for (const Datum constant : constants) {
        host::PollInterrupts();
        StringSpace space;
        const Cell cell = MakeCell(operand_.type, constant, space);
        // Two long strings may be stored alike, so a long one excludes nothing.
        const bool is_long = cell.string.size() > kMaxExactString;
        exact = exact && !is_long;
        if (!is_long || !negated_) {
            strings.emplace_back(cell.string);
        }
    }
    return {KeyPredicate::Strings(operand_.column, std::move(strings), negated_), exact};
}

// An enum's keys are OIDs, which say nothing of order. The labels are read as of now, since a transaction
// can write one that its snapshot lacks.
Intervals Comparison::EnumKeys(Datum constant) {
    Intervals keys;
    pg::Call([&] {
        ScanKeyData key;
        ScanKeyInit(&key, Anum_pg_enum_enumtypid, BTEqualStrategyNumber, F_OIDEQ,
                    ObjectIdGetDatum(getBaseType(operand_.declared_type)));
        Relation catalog = table_open(EnumRelationId, AccessShareLock);
        SysScanDesc scan = systable_beginscan(catalog, EnumTypIdLabelIndexId, true, nullptr, 1, &key);
        while (HeapTuple tuple = systable_getnext(scan)) {
            const Key label = IntegerKey(reinterpret_cast<Form_pg_enum>(GETSTRUCT(tuple))->oid);
            if (StrategyHolds(strategy_, Compare(label, constant))) {
                keys.push_back({label, label});
            }
        }
        systable_endscan(scan);
        table_close(catalog, AccessShareLock);
    });
    return Normalize(std::move(keys));
}

int Comparison::Compare(Key key, Datum constant) {
    Datum value = ValueOfKey(operand_.type, NearestValidKey(operand_.type, key));
    if (operand_.cast != nullptr) {
        value = FunctionCall1(&cast_, value);
    }
    return DatumGetInt32(FunctionCall2(&compare_, value, constant));
}

Comparison::Bounds Comparison::FindBounds(Datum constant) {
    const KeyKind kind = FindColumnType(operand_.type)->kind;
    if (operand_.cast != nullptr || constant_type_ != operand_.type || HasManyKeys(operand_.type, constant)) {
        return pg::Call([&] { return Bisect(constant); });
    }
    StringSpace unused;
    const Key key = MakeCell(operand_.type, constant, unused).key;
    return {key, key == kMaxKey ? std::nullopt : std::optional(key + 1),
            kind != KeyKind::kDecimal || IsShortDecimal(key)};
}

Comparison::Bounds Comparison::Bisect(Datum constant) {
    const KeyInterval keys = KeysOfType(operand_.type);
    Bounds bounds{FirstWhere(keys, [&](Key key) { return Compare(key, constant) >= 0; }),
                  FirstWhere(keys, [&](Key key) { return Compare(key, constant) > 0; })};
    // Local times do not convert in order: one that the clock skips lands after some that follow it.
    if (operand_.type == TIMESTAMPOID && constant_type_ == TIMESTAMPTZOID) {
        const Key low = bounds.at_least.value_or(kMaxKey);
        const Key high = bounds.above.value_or(kMaxKey);
        bounds = {low - std::min(low, kClockChange),
                  high < kMaxKey - kClockChange ? std::optional(high + kClockChange) : std::nullopt, false};
    }
    return bounds;
}

// With bounds that are not exact, the keys between them may lie on either side of the constant.
Intervals Comparison::KeysFrom(const Bounds& bounds) const {
    switch (strategy_) {
        case BTLessStrategyNumber:
            return Complement(From(bounds.exact ? bounds.at_least : bounds.above));
        case BTLessEqualStrategyNumber:
            return Complement(From(bounds.above));
        case BTGreaterEqualStrategyNumber:
            return From(bounds.at_least);
        case BTGreaterStrategyNumber:
            return From(bounds.exact ? bounds.above : bounds.at_least);
        default: {
            const Intervals equal = Intersect(From(bounds.at_least), Complement(From(bounds.above)));
            return !negated_ ? equal : bounds.exact ? Complement(equal) : From(0);
        }
    }
}

}  // namespace acer
