#include "query/frontend/result_stream.h"

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "tcop/dest.h"
#include "utils/snapmgr.h"
}

namespace acer {

class ResultStream {
public:
    DestReceiver receiver;  // first, so that its callbacks can find the rest
    QueryDesc* query;
    ExprState* result;
    ExprContext* context;
    ExprContext* owner;
    Datum value;
    bool has_value;
};

namespace {

bool Receive(TupleTableSlot* row, DestReceiver* receiver) {
    auto* stream = As<ResultStream>(receiver);
    bool is_null = false;
    stream->context->ecxt_outertuple = row;
    stream->value = ExecEvalExprSwitchContext(stream->result, stream->context, &is_null);
    stream->has_value = true;
    return true;
}

void Close(Datum argument) {
    auto* stream = As<ResultStream>(DatumGetPointer(argument));
    PushActiveSnapshot(stream->query->snapshot);
    ExecutorFinish(stream->query);
    ExecutorEnd(stream->query);
    PopActiveSnapshot();
    FreeQueryDesc(stream->query);
}

}  // namespace

ResultStream* OpenResultStream(PlannedStmt* plan, ParamListInfo values, const char* text, Expr* result,
                               ExprContext* owner) {
    ResultStream* stream = palloc0_object(ResultStream);
    stream->receiver = *None_Receiver;
    stream->receiver.receiveSlot = Receive;
    stream->result = ExecInitExpr(expression_planner(result), nullptr);
    stream->owner = owner;
    stream->query = CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot, &stream->receiver,
                                    values, nullptr, 0);
    ExecutorStart(stream->query, 0);
    stream->context = CreateExprContext(stream->query->estate);
    RegisterExprContextCallback(owner, Close, PointerGetDatum(stream));
    return stream;
}

bool NextResult(ResultStream* stream, Datum* value) {
    ResetExprContext(stream->context);
    stream->has_value = false;
    PushActiveSnapshot(stream->query->snapshot);
    pg::RunForward(stream->query, 1);
    PopActiveSnapshot();
    *value = stream->value;
    if (!stream->has_value) {
        UnregisterExprContextCallback(stream->owner, Close, PointerGetDatum(stream));
        Close(PointerGetDatum(stream));
    }
    return stream->has_value;
}

}  // namespace acer
