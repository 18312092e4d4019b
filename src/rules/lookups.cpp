#include "rules/lookups.h"

#include <cmath>

#include "inference/circuit.h"
#include "pg/guard.h"
#include "query/lineage.h"
#include "rules/facts.h"
#include "rules/query_tree.h"
#include "rules/settings.h"
#include "rules/value_key.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

constexpr const char* kSubject = "the rows that a key is joined to";
// In the planner's units.
constexpr double kCostOfPlanning = 20;
constexpr double kCostOfKeepingRow = 0.1;
constexpr double kMostCostOfValues = 500'000;
constexpr size_t kBytesPerValue = 200;
constexpr size_t kWholeTableShare = 8;

// Whether the node is an entry whose rows may vary. The WITH queries of so many levels around it are at hand.
bool IsUnsure(const Node* node, int levels) {
    const auto* entry = As<RangeTblEntry>(node);
    return IsA(node, RangeTblEntry) &&
           (StandingOf(entry) == Standing::kUncertain || entry->tablesample != nullptr ||
            (entry->rtekind == RTE_CTE && static_cast<int>(entry->ctelevelsup) >= levels));
}

bool IsSelfContained(const Query* query, int number) {
    const RangeTblEntry* entry = rt_fetch(number, query->rtable);
    if (entry->lateral || !NamesEntry(query->jointree, number) ||
        (entry->rtekind != RTE_RELATION && entry->rtekind != RTE_SUBQUERY &&
         entry->rtekind != RTE_FUNCTION)) {
        return false;
    }
    return !ContainsDeep(EntryTree(query, number), [](Node* node, int level) {
        return IsUnsure(node, level - 1) ||
               (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level);
    });
}

List* ColumnsRead(const Query* query, int number) {
    List* columns = NIL;
    Bitmapset* seen = nullptr;
    const List* clauses = list_make3(query->targetList, query->jointree, query->havingQual);
    WalkDeep(Facts(query).WithoutAliases(As<Expr>(clauses)), [&](Node* node, int level) {
        const auto* column = As<Var>(node);
        if (IsA(node, Var) && static_cast<int>(column->varlevelsup) == level && column->varno == number &&
            column->varattno > 0 && !bms_is_member(column->varattno, seen)) {
            seen = bms_add_member(seen, column->varattno);
            columns = lappend(columns, makeVar(number, column->varattno, column->vartype, column->vartypmod,
                                               column->varcollid, 0));
        }
        return true;
    });
    return columns;
}

TypeCacheEntry* EqualityOf(const Var* column) {
    return lookup_type_cache(getBaseType(column->vartype),
                             TYPECACHE_EQ_OPR | TYPECACHE_HASH_EXTENDED_PROC_FINFO);
}

// Of those of the values that are wanted. Rows with another one's hash only make more cases.
uint64_t HashOf(const List* columns, const List* wanted, const List* values) {
    uint64_t hash = 0;
    for (int i = 0; i < list_length(columns); ++i) {
        const Var* column = list_nth_node(Var, columns, i);
        const auto* value = As<Const>(list_nth(values, i));
        if (list_nth(wanted, i) != nullptr && !value->constisnull) {
            const Datum own = FunctionCall2Coll(&EqualityOf(column)->hash_extended_proc_finfo,
                                                column->varcollid, value->constvalue, Int64GetDatum(1));
            hash = MixKey(hash + i, DatumGetUInt64(own));
        }
    }
    return hash;
}

Const* CopyOfValue(const TupleTableSlot* row, int column) {
    return pg::Copy(ConstantOf(*TupleDescAttr(row->tts_tupleDescriptor, column),
                               {row->tts_values[column], row->tts_isnull[column]}));
}

Query* SelectRows(const Lookups::Table& table, const List* wanted) {
    Query* query = SelectFromCopy(table.entry, 0);
    for (int i = 0; i < list_length(table.columns); ++i) {
        Var* column = pg::Copy(list_nth_node(Var, table.columns, i));
        column->varnosyn = column->varno = 1;
        AddOutput(query, column);
        if (const auto* value = As<Expr>(wanted != NIL ? list_nth(wanted, i) : nullptr)) {
            Expr* test = make_opclause(EqualityOf(column)->eq_opr, BOOLOID, false, As<Expr>(pg::Copy(column)),
                                       pg::Copy(value), InvalidOid, column->varcollid);
            AddCondition(query, test);
        }
    }
    if (wanted != NIL) {
        query->limitCount = As(makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
                                         Int64GetDatum(Lookups::kMostRows + 1), false, FLOAT8PASSBYVAL));
    }
    return query;
}

}  // namespace

List* Lookups::TablesOf(const Query* query) {
    List* tables = NIL;
    for (int number = 1; number <= list_length(query->rtable); ++number) {
        if (IsSelfContained(query, number)) {
            tables = lappend(
                tables, pg::New(Table{rt_fetch(number, query->rtable), number, ColumnsRead(query, number)}));
        }
    }
    return tables;
}

bool Lookups::CanMatch(const Var* column) {
    const TypeCacheEntry* type = EqualityOf(column);
    return OidIsValid(type->eq_opr) && OidIsValid(type->hash_extended_proc_finfo.fn_oid);
}

bool Lookups::IsCertain(const Query* subquery) {
    return !ContainsDeep(subquery, IsUnsure);
}

Lookups::Lookups(RuleRunner& runner)
    : runner_(runner), heap_(host::CurrentHeap()), memory_(CurrentMemoryContext) {}

std::optional<List*> Lookups::RowsOf(const Table& table, const List* wanted) {
    const host::HeapScope scope(heap_);
    uint64_t form = 0;
    for (const Const* value : Each<Const>(wanted)) {
        form = MixKey(form, value != nullptr ? 1 : 0);
    }
    Index& index = indexes_[{table.entry, form}];
    const uint64_t hash = pg::Call([&] { return HashOf(table.columns, wanted, wanted); });
    if (!index.is_whole && !index.rows.contains(hash)) {
        Read(table, wanted, index);
        index.rows.try_emplace(hash, NIL);
    }
    const auto found = index.rows.find(hash);
    List* rows = found != index.rows.end() ? found->second : NIL;
    return list_length(rows) <= kMostRows ? std::optional(rows) : std::nullopt;
}

Const* Lookups::Evaluate(const Expr* expression) {
    const host::HeapScope scope(heap_);
    if (spent_on_values_ > kMostCostOfValues) {
        return nullptr;
    }
    Const*& value = values_[pg::Call([&] { return KeyOfBytes(nodeToString(expression)); })];
    if (value != nullptr) {
        return value;
    }
    Query* query = pg::Call([&] {
        Query* select = MakeSelect();
        select->hasSubLinks = true;
        AddOutput(select, pg::Copy(expression));
        return select;
    });
    PlannedStmt* plan = runner_.Plan(query, kSubject);
    spent_on_values_ += kCostOfPlanning + plan->planTree->total_cost;
    runner_.Run(plan, kSubject, [&](const TupleTableSlot* row) {
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        value = pg::Call([&] { return CopyOfValue(row, 0); });
        MemoryContextSwitchTo(caller);
    });
    return value;
}

// With NIL, of all rows.
PlannedStmt* Lookups::Plan(const Table& table, const List* wanted) {
    return runner_.Plan(pg::Call([&] { return SelectRows(table, wanted); }), kSubject);
}

void Lookups::Read(const Table& table, const List* wanted, Index& index) {
    if (index.spent > 0 && !index.cost_of_whole) {
        const ::Plan* whole = Plan(table, NIL)->planTree;
        const bool fits = whole->plan_rows * list_length(table.columns) * kBytesPerValue <
                          static_cast<double>(inference_settings.memory_limit()) / kWholeTableShare;
        index.cost_of_whole = fits ? whole->total_cost + whole->plan_rows * kCostOfKeepingRow : HUGE_VAL;
    }
    const bool reads_whole = index.spent > index.cost_of_whole.value_or(HUGE_VAL);
    PlannedStmt* plan = Plan(table, reads_whole ? NIL : wanted);
    // An error must not leave the index with only some of a value's rows.
    ByHash<List*> found;
    runner_.Run(plan, kSubject, [&](const TupleTableSlot* row) {
        const host::HeapScope scope(heap_);
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        List* values = NIL;
        List*& equal = found[pg::Call([&] {
            for (int i = 0; i < list_length(table.columns); ++i) {
                values = lappend(values, CopyOfValue(row, i));
            }
            return HashOf(table.columns, wanted, values);
        })];
        equal = pg::Call([&] { return lappend(equal, values); });
        MemoryContextSwitchTo(caller);
    });
    index.rows.insert(found.begin(), found.end());
    index.is_whole = reads_whole;
    index.spent += kCostOfPlanning + plan->planTree->total_cost;
}

}  // namespace acer
