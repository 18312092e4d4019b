// A statement plans the policies once for each type, and runs that plan once for each combination of the
// values that they read. With tenants, most alerts cost a lookup in a hash table.
#include "watch/alerts/alert_security.h"

#include <array>

#include "pg/internals/compat.h"
#include "pg/runtime/confined.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/storage/relations.h"
#include "watch/alerts/alert_columns.h"
#include "watch/alerts/policy_queries.h"

extern "C" {
#include "access/table.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "optimizer/optimizer.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
}

// Everything here may raise a server error.
namespace acer {
namespace {

// The cache is emptied when it grows past this.
constexpr size_t kMostBytes = size_t{16} << 20;
constexpr const char* kQueryText = "the policies of an alert's type";

// The alerts of one type that have the same columns, and the same nulls.
struct Layout {
    Oid type;
    std::span<const AttrNumber> columns;
    const Bitmapset* nulls;
};

struct Plans {
    PlannedStmt* on_event;  // null if nothing is allowed
    Bitmapset* parameters;  // that it reads
    bool is_volatile;
    PlannedStmt* on_table;  // null if it could allow nothing that `on_event` does not
};

struct Entry {
    std::string_view key;
    const Plans* plans;  // for the key of a layout
    bool is_allowed;     // for that key followed by values
};

struct Cache {
    MemoryContext memory;
    MemoryContext scratch;
    HTAB* entries;
    List* failed_types;  // that the user has been warned of
};

HTAB* MakeEntries(MemoryContext memory) {
    HASHCTL options = {};
    options.keysize = sizeof(std::string_view);
    options.entrysize = sizeof(Entry);
    options.hcxt = memory;
    options.hash = [](const void* key, Size) -> uint32 {
        const std::string_view bytes = *As<std::string_view>(key);
        return hash_bytes(As<unsigned char>(bytes.data()), static_cast<int>(bytes.size()));
    };
    options.match = [](const void* left, const void* right, Size) {
        return As<std::string_view>(left)->compare(*As<std::string_view>(right));
    };
    return hash_create("acer alert policies", 64, &options,
                       HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
}

Cache& CacheOf(FmgrInfo* caller) {
    if (caller->fn_extra == nullptr) {
        MemoryContext outer = MemoryContextSwitchTo(caller->fn_mcxt);
        caller->fn_extra = pg::New(Cache{
            AllocSetContextCreate(caller->fn_mcxt, "acer alert policies", ALLOCSET_DEFAULT_SIZES),
            AllocSetContextCreate(caller->fn_mcxt, "acer alert", ALLOCSET_DEFAULT_SIZES), nullptr, NIL});
        MemoryContextSwitchTo(outer);
    }
    Cache& cache = *As<Cache>(caller->fn_extra);
    if (cache.entries == nullptr || MemoryContextMemAllocated(cache.memory, true) > kMostBytes) {
        cache.entries = nullptr;
        cache.failed_types = NIL;
        MemoryContextReset(cache.memory);
        cache.entries = MakeEntries(cache.memory);
    }
    return cache;
}

const Entry* Find(const Cache& cache, const StringInfoData& key) {
    const std::string_view bytes(key.data, key.len);
    return As<Entry>(hash_search(cache.entries, &bytes, HASH_FIND, nullptr));
}

void Remember(Cache& cache, const StringInfoData& key, const Plans* plans, bool is_allowed) {
    const std::string_view kept(
        As<char>(memcpy(MemoryContextAlloc(cache.memory, key.len), key.data, key.len)), key.len);
    *As<Entry>(hash_search(cache.entries, &kept, HASH_ENTER, nullptr)) = {kept, plans, is_allowed};
}

template <typename Value>
void Append(StringInfo key, const Value& value) {
    appendBinaryStringInfo(key, As<char>(&value), sizeof(value));
}

void AppendBytes(StringInfo key, const void* bytes, int length) {
    Append(key, length);
    appendBinaryStringInfo(key, As<char>(bytes), length);
}

void AppendJson(StringInfo key, const JsonbValue& value) {
    Append(key, value.type);
    if (value.type == jbvString) {
        AppendBytes(key, value.val.string.val, value.val.string.len);
    } else if (value.type == jbvNumeric) {
        AppendBytes(key, value.val.numeric, static_cast<int>(VARSIZE_ANY(value.val.numeric)));
    } else if (value.type == jbvBinary) {
        AppendBytes(key, value.val.binary.data, value.val.binary.len);
    } else if (value.type == jbvBool) {
        Append(key, value.val.boolean);
    }
}

JsonbValue& ValueAt(const List* members, int index) {
    return As<EventMember>(list_nth(members, index))->value;
}

Layout LayoutOf(const AlertedEvent& alert, const List* members) {
    ArrayType* columns = DatumGetArrayTypeP(alert.columns);
    if (ARR_HASNULL(columns) ||
        ArrayGetNItems(ARR_NDIM(columns), ARR_DIMS(columns)) != list_length(members) ||
        list_length(members) > MaxHeapAttributeNumber) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("an alert must have one column for each key of its event"));
    }
    Bitmapset* nulls = nullptr;
    for (int i = 0; i < list_length(members); ++i) {
        nulls = ValueAt(members, i).type == jbvNull ? bms_add_member(nulls, i) : nulls;
    }
    return {alert.type,
            {As<AttrNumber>(ARR_DATA_PTR(columns)), static_cast<size_t>(list_length(members))},
            nulls};
}

// The layout's columns, with InvalidAttrNumber for each whose value the event does not tell: a dropped
// column, or a jsonb column with a null, which may have been SQL's null or JSON's.
std::span<const AttrNumber> KnownColumns(const Layout& layout) {
    const std::span known(palloc_array(AttrNumber, layout.columns.size()), layout.columns.size());
    for (int i = 0; i < std::ssize(known); ++i) {
        const AttrNumber column = layout.columns[i];
        const bool is_known =
            ColumnExists(layout.type, column) &&
            !(bms_is_member(i, layout.nulls) && getBaseType(get_atttype(layout.type, column)) == JSONBOID);
        known[i] = is_known ? column : InvalidAttrNumber;
    }
    return known;
}

// Runs `body` confined, and returns whether it succeeded. A reader of acer.alerts has not chosen whose
// policies run, so a policy must neither leave anything behind, nor keep the reader from other types' alerts.
// Its error is not shown, since that could contain the values of a hidden event.
template <typename Body>
bool Attempt(Cache& cache, Oid type, Body body) {
    const bool worked = pg::Enter([&] { return pg::RunConfined(std::ref(body)); });
    if (!worked && !list_member_oid(cache.failed_types, type)) {
        ereport(WARNING,
                errmsg("alerts of %s are left out, because its policies could not be tested on them",
                       QualifiedName(type)),
                errdetail(
                    "A policy fails or writes, or an event no longer fits the types of the table's columns."),
                errhint("Select from the table to see a policy's error."));
        MemoryContext outer = MemoryContextSwitchTo(cache.memory);
        cache.failed_types = lappend_oid(cache.failed_types, type);
        MemoryContextSwitchTo(outer);
    }
    return worked;
}

Plans Plan(const Layout& layout, bool to_delete) {
    Relation table = table_open(layout.type, NoLock);
    const std::span<const AttrNumber> columns = KnownColumns(layout);
    const Expr* condition = PolicyCondition(table, to_delete);
    const QueryOnValues on_event = QueryOnEvent(table, condition, columns);
    Plans plans = {nullptr, on_event.parameters, contain_volatile_functions(As(on_event.query)), nullptr};
    plans.on_event = pg_plan_query(on_event.query, kQueryText, 0, nullptr);
    if (!on_event.is_complete &&
        std::ranges::all_of(layout.columns, std::bind_front(ColumnExists, layout.type))) {
        plans.on_table = pg_plan_query(QueryOnTable(table, condition, layout.columns, layout.nulls),
                                       kQueryText, 0, nullptr);
    }
    table_close(table, NoLock);
    return plans;
}

// Locks the relations that the plans read and that are not yet in `locked`. Returns whether there were any.
bool LockMore(const Plans& plans, List** locked) {
    const int before = list_length(*locked);
    for (const PlannedStmt* plan : {plans.on_event, plans.on_table}) {
        for (const RangeTblEntry* entry : Each<RangeTblEntry>(plan != nullptr ? plan->rtable : NIL)) {
            if (OidIsValid(entry->relid) && !list_member_oid(*locked, entry->relid)) {
                LockRelationOid(entry->relid, AccessShareLock);
                *locked = lappend_oid(*locked, entry->relid);
            }
        }
    }
    return list_length(*locked) > before;
}

const Plans* MakePlans(Cache& cache, const Layout& layout, bool to_delete) {
    LockRelationOid(layout.type, AccessShareLock);
    List* locked = list_make1_oid(layout.type);
    Plans plans = {};
    // The planner's own locks end with the attempt, so a plan holds only if they were all taken before it.
    do {
        plans = {};
    } while (RelationExists(layout.type) &&
             Attempt(cache, layout.type, [&] { plans = Plan(layout, to_delete); }) &&
             LockMore(plans, &locked));
    MemoryContext outer = MemoryContextSwitchTo(cache.memory);
    const Plans* kept = pg::New(Plans{pg::Copy(plans.on_event), bms_copy(plans.parameters), plans.is_volatile,
                                      pg::Copy(plans.on_table)});
    MemoryContextSwitchTo(outer);
    return kept;
}

// Undoes to_jsonb(), by jsonb_populate_record(ROW(NULL::type), '{"f1": value}').
ParamExternData FromJson(JsonbValue* value, Oid table, AttrNumber column) {
    ParamExternData parameter = {0, true, PARAM_FLAG_CONST, InvalidOid};
    int32 typmod = -1;
    Oid collation = InvalidOid;
    get_atttypetypmodcoll(table, column, &parameter.ptype, &typmod, &collation);
    TupleDesc shape = CreateTemplateTupleDesc(1);
    TupleDescInitEntry(shape, 1, "f1", parameter.ptype, typmod, 0);
    const Datum empty =
        HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(shape), &parameter.value, &parameter.isnull));

    JsonbValue key = {jbvString, {}};
    key.val.string = {2, pstrdup("f1")};
    JsonbParseState* builder = nullptr;
    pushJsonbValue(&builder, WJB_BEGIN_OBJECT, nullptr);
    pushJsonbValue(&builder, WJB_KEY, &key);
    pushJsonbValue(&builder, WJB_VALUE, value);
    const Jsonb* object = JsonbValueToJsonb(pushJsonbValue(&builder, WJB_END_OBJECT, nullptr));

    FmgrInfo populate;
    fmgr_info(F_JSONB_POPULATE_RECORD, &populate);
    populate.fn_expr = As(makeFuncExpr(
        F_JSONB_POPULATE_RECORD, RECORDOID,
        list_make2(makeNullConst(RECORDOID, -1, InvalidOid), makeNullConst(JSONBOID, -1, InvalidOid)),
        InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
    const Datum row = FunctionCall2(&populate, empty, PointerGetDatum(object));
    parameter.value = GetAttributeByNum(DatumGetHeapTupleHeader(row), 1, &parameter.isnull);
    return parameter;
}

// The event's values at the positions in `wanted`, and then its probability.
ParamListInfo ParametersOf(const AlertedEvent& alert, const Layout& layout, const List* members,
                           const Bitmapset* wanted) {
    const int count = list_length(members);
    ACER_ASSERT(std::ssize(layout.columns) == count);
    ParamListInfo parameters = makeParamList(count + 1);
    for (int i = 0; i < count; ++i) {
        parameters->params[i] = bms_is_member(i, wanted)
                                    ? FromJson(&ValueAt(members, i), layout.type, layout.columns[i])
                                    : ParamExternData{0, true, 0, InvalidOid};
    }
    parameters->params[count] = {alert.probability, false, PARAM_FLAG_CONST, FLOAT8OID};
    return parameters;
}

bool GivesRow(PlannedStmt* plan, ParamListInfo parameters) {
    QueryDesc* query = CreateQueryDesc(plan, kQueryText, GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
                                       parameters, nullptr, 0);
    ExecutorStart(query, 0);
    pg::RunForward(query, 1);
    const bool gives = query->estate->es_processed > 0;
    ExecutorFinish(query);
    ExecutorEnd(query);
    FreeQueryDesc(query);
    return gives;
}

bool PoliciesAllow(Cache& cache, const AlertedEvent& alert, bool to_delete) {
    const List* members = MembersOf(DatumGetJsonbP(alert.event));
    const int count = list_length(members);
    const Layout layout = LayoutOf(alert, members);
    StringInfoData key;
    initStringInfo(&key);
    Append(&key, std::array<Oid, 3>{GetUserId(), alert.type, to_delete});
    AppendBytes(&key, layout.columns.data(), static_cast<int>(layout.columns.size_bytes()));
    for (int i = 0; i < count; ++i) {
        Append(&key, bms_is_member(i, layout.nulls));
    }
    const Entry* planned = Find(cache, key);
    const Plans* plans = planned != nullptr ? planned->plans : MakePlans(cache, layout, to_delete);
    if (planned == nullptr) {
        Remember(cache, key, plans, false);
    }
    if (plans->on_event == nullptr) {
        return false;
    }

    Append(&key, bms_is_member(count, plans->parameters) ? DatumGetFloat8(alert.probability) : 0.0);
    for (int i = 0; i < count; ++i) {
        if (bms_is_member(i, plans->parameters)) {
            AppendJson(&key, ValueAt(members, i));
        }
    }
    const auto allows = [&](PlannedStmt* plan, const Bitmapset* wanted) {
        bool gives = false;
        return Attempt(cache, alert.type,
                       [&] { gives = GivesRow(plan, ParametersOf(alert, layout, members, wanted)); }) &&
               gives;
    };
    const Entry* tested = Find(cache, key);
    const bool is_allowed =
        tested != nullptr ? tested->is_allowed : allows(plans->on_event, plans->parameters);
    if (tested == nullptr && !plans->is_volatile) {
        Remember(cache, key, nullptr, is_allowed);
    }
    return is_allowed ||
           (plans->on_table != nullptr && allows(plans->on_table, bms_add_range(nullptr, 0, count)));
}

bool MayUse(FmgrInfo* caller, const AlertedEvent& alert, bool to_delete) {
    const AclMode needed = ACL_SELECT | (to_delete ? ACL_DELETE : ACL_NO_RIGHTS);
    if (!RelationExists(alert.type) ||
        pg_class_aclmask(alert.type, GetUserId(), needed, ACLMASK_ALL) != needed) {
        return false;
    }
    if (check_enable_rls(alert.type, InvalidOid, true) != RLS_ENABLED) {
        return true;
    }
    // Whoever turns row_security off wants all of a type's alerts or none, as pg_dump does.
    if (!row_security) {
        return false;
    }
    // A policy may itself read acer.alerts.
    check_stack_depth();
    Cache& cache = CacheOf(caller);
    MemoryContextReset(cache.scratch);
    MemoryContext outer = MemoryContextSwitchTo(cache.scratch);
    const bool is_allowed = PoliciesAllow(cache, alert, to_delete);
    MemoryContextSwitchTo(outer);
    return is_allowed;
}

AlertedEvent AlertIn(FunctionCallInfo fcinfo) {
    return {PG_GETARG_OID(0), PG_GETARG_DATUM(1), PG_GETARG_DATUM(2), PG_GETARG_DATUM(3)};
}

}  // namespace

bool MayReadAlert(FmgrInfo* caller, const AlertedEvent& alert) {
    return MayUse(caller, alert, false);
}

ACER_FUNCTION(acer_may_read_alert) {
    PG_RETURN_BOOL(MayUse(fcinfo->flinfo, AlertIn(fcinfo), false));
}

ACER_FUNCTION(acer_may_delete_alert) {
    PG_RETURN_BOOL(MayUse(fcinfo->flinfo, AlertIn(fcinfo), true));
}

}  // namespace acer
