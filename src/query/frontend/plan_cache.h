// Keeps the plans of the statements that a session repeats, each as one of the server's cached plans. A call
// gives the rows and the errors that it would give if its text were lowered and planned anew.
#pragma once

#include <functional>
#include <optional>

#include "query/frontend/statement.h"

namespace acer {

struct StatementCall {
    std::optional<Oid> source;  // if the text is the inside of a clause
    const char* text = nullptr;
    Parameters parameters;
};

struct CallPlan {
    PlannedStmt* plan = nullptr;  // other calls may share it, so it must not be changed
    ParamListInfo values = nullptr;
};

// The result lasts as long as CurrentMemoryContext. Before the statement is planned, `inspect` is shown its
// query, perhaps more than once; it must keep no pointer into that. It may raise a server error, which this
// throws.
CallPlan PlanCall(const StatementCall& call, const std::function<void(const Query*)>& inspect);

}  // namespace acer
