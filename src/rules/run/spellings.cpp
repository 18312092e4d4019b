#include "rules/run/spellings.h"

#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/run/row_image.h"
#include "rules/run/runner.h"

extern "C" {
#include "access/nbtree.h"
#include "funcapi.h"
#include "utils/fmgrprotos.h"
#include "utils/typcache.h"
}

namespace acer {

bool HasSpellings(Oid type, int32 typmod, Oid collation) {
    check_stack_depth();
    type = getBaseTypeAndTypmod(type, &typmod);
    if (OidIsValid(collation) && !get_collation_isdeterministic(collation)) {
        return true;
    }
    // The modifier fixes the places, or the trailing blanks.
    if (type == NUMERICOID || type == BPCHAROID) {
        return typmod < 0;
    }
    if (const Oid element = get_element_type(type); OidIsValid(element)) {
        return HasSpellings(element, typmod, collation);
    }
    // B-trees ask the same before they merge equal keys. Some releases answer wrongly for intervals.
    const TypeCacheEntry* entry = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);
    const Oid test =
        get_opfamily_proc(entry->btree_opf, entry->btree_opintype, entry->btree_opintype, BTEQUALIMAGE_PROC);
    return type == INTERVALOID || !OidIsValid(test) || (type_is_collatable(type) && !OidIsValid(collation)) ||
           !DatumGetBool(OidFunctionCall1Coll(test, collation, ObjectIdGetDatum(entry->btree_opintype)));
}

bool HasSpellings(const void* expression) {
    return HasSpellings(pg::TypeOf(expression), exprTypmod(As(expression)), exprCollation(As(expression)));
}

void Spelling::Add(NullableDatum value, Oid type) {
    key = MixKey(key, value.isnull ? 0 : KeyOfValue(value.value, type));
    if (!value.isnull && type == NUMERICOID) {
        LOCAL_FCINFO(call, 1);
        InitFunctionCallInfoData(*call, nullptr, 1, InvalidOid, nullptr, nullptr);
        call->args[0] = value;
        places += DatumGetInt32(numeric_scale(call));
    }
}

void ChooseSpellings(Circuit& circuit, Vector<SpelledRow>& rows) {
    std::ranges::sort(rows, std::less(), &SpelledRow::spelling);
    Vector<Literal> ways;
    Literal earlier = kNever;
    size_t kept = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
        host::PollInterrupts();
        ways.push_back(rows[i].lineage);
        if (i + 1 == rows.size() || rows[i + 1].spelling != rows[i].spelling) {
            const Literal present = circuit.Or(ways);
            rows[kept] = {rows[i].spelling, circuit.And(present, Not(earlier)), rows[i].number};
            kept += rows[kept].lineage != kNever ? 1 : 0;
            earlier = i + 1 < rows.size() ? circuit.Or(earlier, present) : kAlways;
            ways.clear();
        }
    }
    rows.resize(kept);
}

// The state is the key of the group's spelling, and never 0. A second spelling abandons the rule, which is
// then grounded again with `by_spelling`.
ACER_FUNCTION(acer_alike_step) {
    if (fcinfo->flinfo->fn_extra == nullptr) {
        const Oid type = get_fn_expr_argtype(fcinfo->flinfo, 1);
        fcinfo->flinfo->fn_extra = lookup_type_cache(type, 0);
    }
    const Oid type = As<TypeCacheEntry>(fcinfo->flinfo->fn_extra)->type_id;
    const auto key = static_cast<int64>(KeyOfValue(PG_GETARG_DATUM(1), type) | 1);
    if (PG_GETARG_INT64(0) != 0 && PG_GETARG_INT64(0) != key) {
        pg::Enter([] { ActiveGrounding().Abandon(Grounding::Failure::kSpellings); });
    }
    PG_RETURN_INT64(key);
}

// Each record has some of a row's columns, then its lineage, and then those of its keys that have spellings.
// The result has the same columns, and the lineage under which that row stands for the group.
ACER_FUNCTION(acer_spellings) {
    auto* result = As<ReturnSetInfo>(fcinfo->resultinfo);
    // Only calls made by grounding have a handle, and only their records are known to fit the result.
    RuleRunner::ObjectOf(fcinfo);
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    const int lineage = result->setDesc->natts - 1;
    TupleDesc shape = nullptr;
    const std::span<NullableDatum*> rows = ReadRecords(fcinfo->args[1], &shape);
    pg::Enter([&] {
        Vector<SpelledRow> spelled;
        for (size_t i = 0; i < rows.size(); ++i) {
            spelled.push_back({{}, ReadLineage(rows[i][lineage]), i});
            pg::Call([&] {
                for (int column = lineage + 1; column < shape->natts; ++column) {
                    spelled.back().spelling.Add(rows[i][column], TupleDescAttr(shape, column)->atttypid);
                }
            });
        }
        ChooseSpellings(ActiveGrounding().circuit, spelled);
        ActiveGrounding().has_spellings |= spelled.size() > 1;
        pg::Call([&] {
            Datum* values = palloc_array(Datum, lineage + 1);
            bool* nulls = palloc0_array(bool, lineage + 1);
            for (const SpelledRow& row : spelled) {
                for (int column = 0; column < lineage; ++column) {
                    values[column] = rows[row.number][column].value;
                    nulls[column] = rows[row.number][column].isnull;
                }
                values[lineage] = UInt32GetDatum(row.lineage);
                tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
            }
        });
    });
    return 0;
}

}  // namespace acer
