// Conversion applies one SQL cast or function to many values. It lives in CurrentMemoryContext, and may raise
// a server error.
#pragma once

#include "pg/trees/nodes.h"

extern "C" {
#include "executor/executor.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
}

namespace acer {

class Conversion {
public:
    Conversion() = default;
    static Conversion Cast(Oid from, Oid to, int32 typmod = -1) {
        return Conversion(coerce_to_target_type(nullptr, Input(from), from, to, typmod, COERCION_EXPLICIT,
                                                COERCE_EXPLICIT_CAST, -1));
    }
    static Conversion RecordToJsonb() {
        return Conversion(As(makeFuncExpr(F_TO_JSONB, JSONBOID, list_make1(Input(RECORDOID)), InvalidOid,
                                          InvalidOid, COERCE_EXPLICIT_CALL)));
    }

    // The result lasts until the next call.
    NullableDatum operator()(NullableDatum value) const {
        ResetExprContext(context_);
        context_->caseValue_datum = value.value;
        context_->caseValue_isNull = value.isnull;
        value.value = ExecEvalExprSwitchContext(state_, context_, &value.isnull);
        return value;
    }

private:
    static Node* Input(Oid type) {
        CaseTestExpr* input = makeNode(CaseTestExpr);
        input->typeId = type;
        input->typeMod = -1;
        return As(input);
    }

    explicit Conversion(Node* expression) : context_(CreateStandaloneExprContext()) {
        fix_opfuncids(expression);
        state_ = ExecInitExpr(As<Expr>(expression), nullptr);
    }

    ExprContext* context_ = nullptr;
    ExprState* state_ = nullptr;
};

}  // namespace acer
