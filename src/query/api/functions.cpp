// The SQL-callable functions for patterns: acer.query, acer.match, acer.explain, acer.create_view and their
// like.
#include "pg/internals/compat.h"
#include "pg/runtime/arguments.h"
#include "pg/trees/nodes.h"
#include "query/api/view_statement.h"
#include "query/frontend/plan_cache.h"
#include "query/frontend/result_shape.h"
#include "query/frontend/result_stream.h"
#include "query/frontend/statement.h"
#include "query/frontend/view.h"
#include "rules/storage/hypertables.h"

extern "C" {
#include "commands/explain.h"
#include "funcapi.h"
}

namespace acer {
namespace {

Parameters ParametersFrom(FunctionCallInfo fcinfo, int first) {
    return pg::Call([&] { return Parameters(fcinfo, first); });
}

// The statement in argument `number`, with the parameters that follow it.
Statement StatementArgument(FunctionCallInfo fcinfo, int number) {
    return AnalyseStatement(TextArgument(fcinfo, number, "statement"), ParametersFrom(fcinfo, number + 1));
}

StatementCall CallArgument(FunctionCallInfo fcinfo, int number) {
    return {std::nullopt, TextArgument(fcinfo, number, "statement"), ParametersFrom(fcinfo, number + 1)};
}

Expr* AsCallersRow(FunctionCallInfo fcinfo, const Query* query) {
    Oid type = InvalidOid;
    TupleDesc wanted = nullptr;
    const TypeFuncClass kind = get_call_result_type(fcinfo, &type, &wanted);
    if (kind == TYPEFUNC_RECORD) {
        return AsRecord(query);
    }
    if (kind != TYPEFUNC_COMPOSITE) {
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("type %s is not a row type", format_type_be(type)),
                errhint("Pass a null of a table's or a composite type, such as NULL::alerts."));
    }
    return AsRowOf(query, wanted);
}

// `read_arguments` gives the statement on the first call.
template <typename ReadArguments>
Datum ReturnRows(FunctionCallInfo fcinfo, bool as_json, ReadArguments read_arguments) {
    if (SRF_IS_FIRSTCALL()) {
        FuncCallContext* calls = SRF_FIRSTCALL_INIT();
        MemoryContext caller = MemoryContextSwitchTo(calls->multi_call_memory_ctx);
        const StatementCall call = pg::Enter(read_arguments);
        Expr* result = nullptr;
        const CallPlan planned = pg::Enter([&] {
            return PlanCall(call, [&](const Query* query) {
                result = as_json ? AsJson(query) : AsCallersRow(fcinfo, query);
            });
        });
        CheckRowsStayed(planned.plan);
        calls->user_fctx = OpenResultStream(planned.plan, planned.values, call.text, result,
                                            As<ReturnSetInfo>(fcinfo->resultinfo)->econtext);
        MemoryContextSwitchTo(caller);
    }
    FuncCallContext* calls = SRF_PERCALL_SETUP();
    Datum value = 0;
    if (NextResult(static_cast<ResultStream*>(calls->user_fctx), &value)) {
        SRF_RETURN_NEXT(calls, value);
    }
    SRF_RETURN_DONE(calls);
}

Datum Explain(FunctionCallInfo fcinfo, bool analyze) {
    instr_time start;
    instr_time planning;
    INSTR_TIME_SET_CURRENT(start);
    const Statement statement = pg::Enter([&] { return StatementArgument(fcinfo, 0); });
    PlannedStmt* plan = pg::Enter([&] { return PlanStatement(statement); });
    INSTR_TIME_SET_CURRENT(planning);
    INSTR_TIME_SUBTRACT(planning, start);

    ExplainState* explain = NewExplainState();
    explain->costs = false;
    explain->analyze = explain->timing = explain->summary = analyze;
    ExplainBeginOutput(explain);
    pg::ExplainPlan(plan, explain, statement.text, &planning);
    ExplainEndOutput(explain);

    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    const auto* result = As<ReturnSetInfo>(fcinfo->resultinfo);
    for (const char* line = explain->str->data; *line != '\0';) {
        const size_t length = strcspn(line, "\n");
        Datum value = PointerGetDatum(cstring_to_text_with_len(line, static_cast<int>(length)));
        bool is_null = false;
        tuplestore_putvalues(result->setResult, result->setDesc, &value, &is_null);
        line += length + (line[length] != '\0' ? 1 : 0);
    }
    return 0;
}

}  // namespace

ACER_FUNCTION(acer_query) {
    return ReturnRows(fcinfo, false, [&] { return CallArgument(fcinfo, 0); });
}

ACER_FUNCTION(acer_query_json) {
    return ReturnRows(fcinfo, true, [&] { return CallArgument(fcinfo, 0); });
}

ACER_FUNCTION(acer_query_as) {
    return ReturnRows(fcinfo, false, [&] { return CallArgument(fcinfo, 1); });
}

ACER_FUNCTION(acer_match) {
    return ReturnRows(fcinfo, false, [&] {
        return StatementCall{DatumGetObjectId(RequiredArgument(fcinfo, 0, "source")),
                             TextArgument(fcinfo, 1, "clause"), ParametersFrom(fcinfo, 2)};
    });
}

ACER_FUNCTION(acer_columns) {
    const Statement statement = pg::Enter([&] { return StatementArgument(fcinfo, 0); });
    CheckNamesDiffer(statement.query);
    PG_RETURN_TEXT_P(cstring_to_text(ColumnList(statement.query)));
}

ACER_FUNCTION(acer_explain) {
    return Explain(fcinfo, false);
}

ACER_FUNCTION(acer_explain_analyze) {
    return Explain(fcinfo, true);
}

ACER_FUNCTION(acer_create_view) {
    return pg::Enter([&] {
        const char* name = TextArgument(fcinfo, 0, "name");
        const bool replace = DatumGetBool(RequiredArgument(fcinfo, 2, "replace"));
        const Statement statement = AnalyseStatement(TextArgument(fcinfo, 1, "statement"), Parameters());
        return pg::Call([&] {
            const Oid view = CreateView(name, statement.query, replace);
            KeepStatement(view, statement.query, statement.text);
            return ObjectIdGetDatum(view);
        });
    });
}

}  // namespace acer
