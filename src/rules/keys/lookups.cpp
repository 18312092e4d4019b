#include "rules/keys/lookups.h"

#include <cmath>

#include "inference/circuit/circuit.h"
#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "rules/catalog/settings.h"
#include "rules/keys/facts.h"
#include "rules/run/value_key.h"
#include "rules/storage/rule_policy.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

constexpr const char* kSubject = "the rows that a key is joined to";
// In the planner's units.
constexpr double kCostOfPlanning = 20;
constexpr double kCostOfKeepingRow = 0.1;
constexpr double kMostCostOfQueries = 500'000;
constexpr size_t kBytesPerValue = 200;
constexpr size_t kWholeTableShare = 8;

// The entry, or for a WITH query a subquery that can stand for it.
const RangeTblEntry* InlineCte(const RangeTblEntry* entry, const List* nesting) {
    if (entry->rtekind != RTE_CTE) {
        return entry;
    }
    const Query* owner =
        list_nth_node(Query, nesting, list_length(nesting) - 1 - static_cast<int>(entry->ctelevelsup));
    for (const auto* with : Each<CommonTableExpr>(owner->cteList)) {
        if (strcmp(with->ctename, entry->ctename) == 0) {
            Query* copy = pg::Copy(As<Query>(with->ctequery));
            IncrementVarSublevelsUp(As(copy), static_cast<int>(entry->ctelevelsup), 1);
            return SubqueryEntry(copy);
        }
    }
    return entry;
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

// Hashes `values` in the columns that `wanted` constrains. A collision only makes more cases.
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

// Throws server errors.
uint64_t KeyOfWanted(const List* wanted) {
    return pg::Call([&] {
        uint64_t key = 0;
        for (const Const* value : Each<Const>(wanted)) {
            key = value != nullptr ? MixKey(key, KeyOfValue(value->constvalue, value->consttype)) : key;
        }
        return key;
    });
}

// Adds a LIMIT that is just high enough for UnlessTooMany() to notice an excess.
Query* Limited(Query* query) {
    query->limitCount = As(makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
                                     Int64GetDatum(Lookups::kMostRows + 1), false, FLOAT8PASSBYVAL));
    return query;
}

std::optional<List*> UnlessTooMany(List* rows) {
    return list_length(rows) <= Lookups::kMostRows ? std::optional(rows) : std::nullopt;
}

// With NIL, all rows.
Query* SelectMatching(const Lookups::Table& table, const List* wanted) {
    List* conditions = NIL;
    for (int i = 0; i < list_length(wanted); ++i) {
        Var* column = list_nth_node(Var, table.columns, i);
        if (auto* value = As<Expr>(list_nth(wanted, i))) {
            conditions =
                lappend(conditions, make_opclause(EqualityOf(column)->eq_opr, BOOLOID, false,
                                                  As<Expr>(column), value, InvalidOid, column->varcollid));
        }
    }
    Query* query = Lookups::SelectWhere(table, conditions);
    return wanted != NIL ? Limited(query) : query;
}

}  // namespace

List* Lookups::TablesOf(const List* nesting) {
    const Query* query = llast_node(Query, nesting);
    List* tables = NIL;
    for (int number = 1; number <= list_length(query->rtable); ++number) {
        const RangeTblEntry* entry = InlineCte(rt_fetch(number, query->rtable), nesting);
        if ((entry->rtekind != RTE_RELATION && entry->rtekind != RTE_SUBQUERY &&
             entry->rtekind != RTE_FUNCTION) ||
            !NamesEntry(query->jointree, number) || IsUncertain(entry->subquery)) {
            continue;
        }
        const Query* alone = SelectFromCopy(entry, 1);
        if (IsCertain(alone)) {
            tables = lappend(
                tables, pg::New(Table{entry, number, ColumnsRead(query, number), ReadsOuterColumn(alone)}));
        }
    }
    return tables;
}

Query* Lookups::SelectWhere(const Table& table, const List* conditions) {
    Query* query = SelectFromCopy(table.entry, 1);
    query->hasSubLinks |= checkExprHasSubLink(As(conditions));
    for (Var* column : Each<Var>(pg::Copy(table.columns))) {
        column->varnosyn = column->varno = 1;
        AddOutput(query, column);
    }
    for (const Node* condition : Each(conditions)) {
        AddCondition(query, MovedToCopy(condition, table.number));
    }
    return query;
}

bool Lookups::CanMatch(const Var* column) {
    const TypeCacheEntry* type = EqualityOf(column);
    return OidIsValid(type->eq_opr) && OidIsValid(type->hash_extended_proc_finfo.fn_oid);
}

bool Lookups::IsCertain(const Query* subquery) {
    return !ContainsDeep(subquery, [](Node* node, int level) {
        const auto* entry = As<RangeTblEntry>(node);
        return IsA(node, RangeTblEntry) &&
               (UncertaintyMarkOf(entry) == UncertaintyMark::kUncertain || entry->tablesample != nullptr ||
                (entry->rtekind == RTE_CTE && static_cast<int>(entry->ctelevelsup) >= level));
    });
}

Lookups::Lookups(RuleRunner& runner)
    : runner_(runner), heap_(host::CurrentHeap()), memory_(CurrentMemoryContext) {}

std::optional<List*> Lookups::RowsOf(const Table& table, const List* wanted) {
    const host::HeapScope scope(heap_);
    ACER_ASSERT(!table.is_correlated && list_length(wanted) == list_length(table.columns));
    uint64_t form = 0;
    for (const Const* value : Each<Const>(wanted)) {
        form = MixKey(form, value != nullptr ? 1 : 0);
    }
    Index& index = indexes_[{table.entry, form}];
    if (!index.is_whole && !index.rows.contains(KeyOfWanted(wanted))) {
        Read(table, wanted, index);
    }
    const auto found =
        index.rows.find(index.is_whole ? pg::Call([&] { return HashOf(table.columns, wanted, wanted); })
                                       : KeyOfWanted(wanted));
    return UnlessTooMany(found != index.rows.end() ? found->second : NIL);
}

std::optional<List*> Lookups::RowsOf(const Query* query) {
    const host::HeapScope scope(heap_);
    if (spent_on_queries_ > kMostCostOfQueries) {
        return std::nullopt;
    }
    const uint64_t hash = pg::Call([&] { return KeyOfBytes(nodeToString(query)); });
    if (!results_.contains(hash)) {
        PlannedStmt* plan = runner_.Plan(pg::Call([&] { return Limited(pg::Copy(query)); }), kSubject);
        spent_on_queries_ += kCostOfPlanning + plan->planTree->total_cost;
        List* rows = NIL;
        Run(plan, [&](List* row) { rows = pg::Call([&] { return lappend(rows, row); }); });
        results_.emplace(hash, rows);
    }
    return UnlessTooMany(results_.at(hash));
}

Const* Lookups::Evaluate(const Expr* expression) {
    const std::optional<List*> rows = RowsOf(pg::Call([&] {
        Query* select = MakeSelect();
        select->hasSubLinks = true;
        AddOutput(select, expression);
        return select;
    }));
    return rows ? linitial_node(Const, linitial_node(List, *rows)) : nullptr;
}

void Lookups::Run(PlannedStmt* plan, const std::function<void(List*)>& consume) {
    runner_.Run(plan, kSubject, [&](const TupleTableSlot* row) {
        const host::HeapScope scope(heap_);
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        consume(pg::Call([&] {
            List* values = NIL;
            for (int i = 0; i < row->tts_tupleDescriptor->natts; ++i) {
                values = lappend(values, pg::Copy(ConstantOf(*TupleDescAttr(row->tts_tupleDescriptor, i),
                                                             {row->tts_values[i], row->tts_isnull[i]})));
            }
            return values;
        }));
        MemoryContextSwitchTo(caller);
    });
}

PlannedStmt* Lookups::Plan(const Table& table, const List* wanted) {
    return runner_.Plan(pg::Call([&] { return SelectMatching(table, wanted); }), kSubject);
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
    const uint64_t key = KeyOfWanted(wanted);
    Run(plan, [&](List* row) {
        List*& equal =
            found[reads_whole ? pg::Call([&] { return HashOf(table.columns, wanted, row); }) : key];
        equal = pg::Call([&] { return lappend(equal, row); });
    });
    if (reads_whole) {
        index.rows.swap(found);
    } else {
        index.rows.emplace(key, found[key]);
    }
    index.is_whole = reads_whole;
    index.spent += kCostOfPlanning + plan->planTree->total_cost;
}

}  // namespace acer
