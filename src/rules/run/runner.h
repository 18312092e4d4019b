// Plans and runs the queries of one inference. Everything here throws server errors.
#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <set>

#include "rules/catalog/catalog.h"
#include "rules/run/kept_plans.h"
#include "rules/run/uncertainty_mark.h"

extern "C" {
#include "executor/execdesc.h"
#include "nodes/pathnodes.h"
#include "utils/queryenvironment.h"
#include "utils/tuplestore.h"
}

namespace acer {

void InstallRuleHooks();

// Rows that queries can read. The last column is the lineage.
struct StoredRows {
    TupleDesc shape = nullptr;
    Tuplestorestate* rows = nullptr;
    Oid derived_type = InvalidOid;  // if valid, the last column but one stands for all non-attributes
};

// Allocates in CurrentMemoryContext. While a runner is the innermost one, no query may read uncertain events
// as if they were certain. An attempt fails the runner's own query, even if a function catches the error.
class RuleRunner {
public:
    using Consumer = std::function<void(TupleTableSlot*)>;

    explicit RuleRunner(const RuleSet& rules, const TableConditions* conditions = nullptr);
    RuleRunner(const RuleRunner&) = delete;
    RuleRunner& operator=(const RuleRunner&) = delete;
    ~RuleRunner();

    // Whether another extension has a say in how tables are scanned.
    static bool OthersMakePaths();

    // Refuses acer.infer within a rule or a condition, which would take every possible event to have
    // occurred.
    static void CheckInferable(Oid type);

    // These two are for use inside pg::Call(). For handles, see handle.h.
    Expr* HandleOf(void* object);
    // The entry's relid is `stored.derived_type`.
    RangeTblEntry* EntryFor(const StoredRows& stored);

    // The object whose handle is the call's first argument. Raises a server error if that is no handle.
    static void* ObjectOf(FunctionCallInfo fcinfo);

    // The query must be rewritten, and is scribbled on. `subject` is for errors, as in: rule "flu".
    PlannedStmt* Plan(Query* query, const char* subject);
    // The same, without the conditions on tables.
    PlannedStmt* PlanWhole(Query* query, const char* subject);
    bool has_conditions() const { return conditions_.has_value(); }
    // `consume` gets each row, deformed, outside pg::Call().
    void Run(PlannedStmt* plan, const char* subject, const Consumer& consume);
    // The same for a plain query over a remote table. Its shards may be tables of this server, with copies of
    // its labels, so what its plan goes on to read is not checked.
    void RunRemote(PlannedStmt* plan, const char* subject, const Consumer& consume);
    // The same in steps, for a plan that is run many times.
    QueryDesc* Start(PlannedStmt* plan, const char* subject);
    void RunAgain(QueryDesc* query, const Consumer& consume);
    static void End(QueryDesc* query);

private:
    friend void InstallRuleHooks();

    static void AddPaths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry);
    void CheckReads(List* range_table);
    void CheckRead(Oid relation);
    void RaiseRefusal() const;

    const RuleSet& rules_;
    std::optional<TableConditions> conditions_;
    ParamListInfo parameters_;  // of those, if plans are kept
    RuleRunner* outer_;
    MemoryContext memory_;
    QueryEnvironment* environment_;
    List* objects_ = NIL;
    int stored_ = 0;
    const Query* planning_ = nullptr;
    std::set<Oid> certain_;  // relations that CheckRead() has passed
    bool runs_remote_ = false;
    std::exception_ptr refusal_;
    const char* subject_ = "";
};

}  // namespace acer
