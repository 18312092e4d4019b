#include "rules/ground/explicit_events.h"

#include <array>
#include <cfloat>

#include "index/storage/columns.h"
#include "pg/runtime/guard.h"
#include "pg/runtime/rights.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "parser/parse_coerce.h"
#include "parser/parse_oper.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

// Alternatives may sum to this much more than 1, as thirds do that are rounded up to six places.
constexpr double kExcessByRounding = 2e-6;
// A sum that falls short of 1 by this many units in the last tid is 1.
constexpr double kShortfallByRounding = 16;

// By name, so that a seed gives the same answer after a dump and restore.
uint64_t KeyOfRelation(Oid relation) {
    const Oid schema = get_rel_namespace(relation);
    return MixKey(KeyOfBytes(isAnyTempNamespace(schema) ? "pg_temp" : get_namespace_name(schema)),
                  KeyOfBytes(get_rel_name(relation)));
}

}  // namespace

bool ExplicitEvents::IdOrder::operator()(Datum a, Datum b) const {
    return pg::Call([&] { return ApplySortComparator(a, false, b, false, comparator) < 0; });
}

ExplicitEvents::ExplicitEvents(const Declaration& declaration, Circuit& circuit, const NodeNotes& notes)
    : declaration_(declaration),
      circuit_(circuit),
      notes_(notes),
      heap_(host::CurrentHeap()),
      memory_(CurrentMemoryContext),
      owner_(CurrentResourceOwner),
      choices_(IdOrder{&id_comparator_}) {
    pg::Call([&] {
        const Oid relation = declaration.relation;
        row_memory_ = AllocSetContextCreate(memory_, "acer event", ALLOCSET_DEFAULT_SIZES);
        name_ = get_rel_name(relation);
        key_ = KeyOfRelation(relation);
        may_show_rows_ = pg::MayReadAllRows(relation);

        const Oid type = getBaseType(get_atttype(relation, declaration.probability));
        rounding_ = type == FLOAT4OID ? FLT_EPSILON : kShortfallByRounding * DBL_EPSILON;
        Oid cast = InvalidOid;
        if (find_coercion_pathway(FLOAT8OID, type, COERCION_IMPLICIT, &cast) == COERCION_PATH_FUNC) {
            fmgr_info(cast, &to_double_);
        } else if (type != FLOAT8OID) {
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("probability column of \"%s\" is not a number", name_));
        }
        if (declaration.id != InvalidAttrNumber) {
            Oid id_type = InvalidOid;
            int32 typmod = 0;
            Oid less = InvalidOid;
            get_atttypetypmodcoll(relation, declaration.id, &id_type, &typmod,
                                  &id_comparator_.ssup_collation);
            get_sort_group_operators(id_type, true, false, false, &less, nullptr, nullptr, nullptr);
            id_comparator_.ssup_cxt = memory_;
            PrepareSortSupportFromOrderingOp(less, &id_comparator_);
        }
    });
}

void ExplicitEvents::Close() {
    if (table_ != nullptr) {
        pg::Call([&] {
            ExecDropSingleTupleTableSlot(slot_);
            table_close(std::exchange(table_, nullptr), NoLock);
        });
    }
}

template <typename Make>
Literal ExplicitEvents::Remember(Oid table, ItemPointer tid, Make make) {
    if (!ItemPointerIsValid(tid)) {
        throw Error(sqlstate::kFeatureNotSupported,
                    std::string("cannot tell the events of \"") + name_ + "\" apart")
            .Detail("Another extension scans the table for this rule, and gives rows that have no ctid.")
            .Hint("Declare a materialized view of the table uncertain, and read that.");
    }
    const host::HeapScope scope(heap_);
    const std::array<uint64_t, 2> words = {ToTid(*tid), table};
    const size_t number = tids_.Intern(std::span(words).first(table == declaration_.relation ? 1 : 2));
    if (number == literals_.size()) {
        ResourceOwner caller = std::exchange(CurrentResourceOwner, owner_);
        literals_.push_back(make());
        CurrentResourceOwner = caller;
    }
    return literals_[number];
}

void ExplicitEvents::OpenTable(Oid table) {
    Close();
    pg::Call([&] {
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        table_ = table_open(table, NoLock);
        slot_ = table_slot_create(table_, nullptr);
        const TupleDesc shape = RelationGetDescr(table_);
        const List* order =
            orders_.contains(table) ? orders_[table] : RestoredOrder(shape, shape->natts, table);
        orders_[table] = order;
        MemoryContextSwitchTo(caller);
        auto find = [&](AttrNumber declared) {
            return declared == InvalidAttrNumber ? -1
                                                 : ColumnInChild(declaration_.relation, declared, table) - 1;
        };
        table_columns_ = {table, find(declaration_.probability), find(declaration_.id), order};
    });
}

// Fetching the row again spares the plan carrying all of it through every join.
Literal ExplicitEvents::OfTableRow(Oid table, ItemPointer tid) {
    return Remember(table, tid, [&] {
        if (table_ == nullptr || RelationGetRelid(table_) != table) {
            OpenTable(table);
        }
        pg::Call([&] {
            if (!table_tuple_fetch_row_version(table_, tid, SnapshotAny, slot_)) {
                elog(ERROR, "could not fetch an event of \"%s\" again", name_);
            }
            slot_getallattrs(slot_);
        });
        const TupleDesc shape = slot_->tts_tupleDescriptor;
        return Add({shape, slot_->tts_values, slot_->tts_isnull, shape->natts}, table_columns_);
    });
}

Literal ExplicitEvents::OfViewRow(Oid table, ItemPointer tid, Datum record) {
    return Remember(table, tid, [&] {
        return OfRow(pg::Call([&] {
            HeapTupleHeader header = DatumGetHeapTupleHeader(record);
            const TupleDesc shape = lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(header),
                                                                HeapTupleHeaderGetTypMod(header));
            HeapTupleData tuple{HeapTupleHeaderGetDatumLength(header), {}, InvalidOid, header};
            Datum* values = palloc_array(Datum, shape->natts);
            bool* nulls = palloc_array(bool, shape->natts);
            heap_deform_tuple(&tuple, shape, values, nulls);
            return RowImage{shape, values, nulls, shape->natts};
        }));
    });
}

Literal ExplicitEvents::OfRow(const RowImage& row) {
    const host::HeapScope scope(heap_);
    return Add(row, {declaration_.relation, declaration_.probability - 1, declaration_.id - 1});
}

Literal ExplicitEvents::Add(const RowImage& row, Columns columns) {
    MemoryContextReset(row_memory_);
    MemoryContext caller = MemoryContextSwitchTo(row_memory_);
    const double probability = ProbabilityOf(row, columns);
    const uint64_t key = MixKey(key_, pg::Call([&] { return row.Key(columns.order); }));
    Literal literal = kNever;
    if (columns.id < 0 || row.nulls[columns.id]) {
        literal = circuit_.AddChance(kAlways, probability, key);
    } else {
        // Use this row's spelling of the id, because which alternative is read first depends on the plan.
        const uint64_t id_key = MixKey(key_, pg::Call([&] {
                                           return KeyOfValue(row.values[columns.id],
                                                             TupleDescAttr(row.shape, columns.id)->atttypid);
                                       }));
        const ChoiceId choice = ChoiceOf(row, columns.id, id_key);
        literal = circuit_.AddAlternative(choice, probability, MixKey(id_key, key));
        if (const double total = circuit_.choice(choice).total; total > 1 + kExcessByRounding) {
            throw Error(sqlstate::kDataException, std::string("alternatives of an event in \"") + name_ +
                                                      "\" have probabilities that sum to more than 1")
                .Detail(RowDetail(row) + " With it they reach " + NumberText(total) + ".")
                .Hint("At most one of the rows that share an id can occur.");
        }
    }
    if (notes_.draws != nullptr) {
        notes_.draws->AddRow(literal, declaration_, columns.table, may_show_rows_ ? &row : nullptr);
    }
    if (notes_.names != nullptr) {
        const char* values = pg::Call([&] {
            return MemoryContextStrdup(memory_, may_show_rows_ ? row.Text(columns.probability) : "()");
        });
        notes_.names->push_back({literal, NodeName::Role::kExplicit, name_, values});
    }
    MemoryContextSwitchTo(caller);
    return literal;
}

double ExplicitEvents::ProbabilityOf(const RowImage& row, Columns columns) const {
    const bool is_null = row.nulls[columns.probability];
    Datum value = row.values[columns.probability];
    if (!is_null && OidIsValid(to_double_.fn_oid)) {
        value = pg::Call([&] { return FunctionCall1(const_cast<FmgrInfo*>(&to_double_), value); });
    }
    const double probability = is_null ? 0 : DatumGetFloat8(value);
    if (is_null || !IsProbability(probability)) {
        throw BadProbability(std::string("an event in \"") + name_ + "\"", {value, is_null})
            .Detail(RowDetail(row));
    }
    return probability;
}

ChoiceId ExplicitEvents::ChoiceOf(const RowImage& row, int id_column, uint64_t key) {
    const Datum id = row.values[id_column];
    const auto next = choices_.lower_bound(id);
    if (next != choices_.end() && !choices_.key_comp()(id, next->first)) {
        return next->second;
    }
    const Form_pg_attribute column = TupleDescAttr(row.shape, id_column);
    new_ids_.push_back(pg::Call([&] {
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        const Datum copy = column->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(id))
                                                : datumCopy(id, column->attbyval, column->attlen);
        MemoryContextSwitchTo(caller);
        return copy;
    }));
    return choices_.emplace_hint(next, new_ids_.back(), circuit_.AddChoice(key, rounding_))->second;
}

std::string ExplicitEvents::RowDetail(const RowImage& row) const {
    if (may_show_rows_) {
        return std::string("Failing row contains ") + pg::Call([&] { return row.Text(); }) + ".";
    }
    return "Only a user who may read all of the relation is shown the row.";
}

}  // namespace acer
