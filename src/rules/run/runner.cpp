#include "rules/run/runner.h"

#include <utility>

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "pg/trees/query_tree.h"
#include "rules/run/float_aggregates.h"
#include "rules/run/handle.h"
#include "rules/run/keyed_path.h"
#include "rules/storage/hypertables.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/sysattr.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

RuleRunner* innermost = nullptr;
set_rel_pathlist_hook_type previous_paths_hook = nullptr;
ExecutorStart_hook_type previous_start_hook = nullptr;

struct Receiver {
    DestReceiver methods;  // first, so that its callbacks can find the rest
    const RuleRunner::Consumer* consume;
};

bool Receive(TupleTableSlot* row, DestReceiver* receiver) {
    slot_getallattrs(row);
    pg::Enter([&] { (*As<Receiver>(receiver)->consume)(row); });
    return true;
}

// Runs `body` as pg::Call() does, and names the subject under any error.
template <typename Body>
auto CallFor(const char* subject, Body body) {
    return pg::Call([&] {
        ErrorContextCallback context{error_context_stack,
                                     [](void* name) { errcontext("%s", static_cast<const char*>(name)); },
                                     const_cast<char*>(subject)};
        error_context_stack = &context;
        auto result = body();
        error_context_stack = context.previous;
        return result;
    });
}

// The names of the type's columns that are the user's own, or an empty string.
const char* UsersColumnsOf(Oid type) {
    const EventColumns columns = EventColumns::Of(type);
    return pg::Call([&] {
        StringInfo names = makeStringInfo();
        for (int number = 1; number <= columns.shape->natts; ++number) {
            const Form_pg_attribute column = TupleDescAttr(columns.shape, number - 1);
            if (!column->attisdropped && !std::ranges::binary_search(columns.attributes, number) &&
                number != columns.probability && number != columns.low && number != columns.high) {
                appendStringInfo(names, "%s\"%s\"", names->len > 0 ? ", " : "", NameStr(column->attname));
            }
        }
        return names->data;
    });
}

[[noreturn]] void RaiseNotAttribute(Oid type, const char* subject) {
    const char* others = pg::Enter([&] { return UsersColumnsOf(type); });
    const char* hint = "Name the attributes that are needed, instead of * or the whole row.";
    if (*others != '\0') {
        ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
                errmsg("%s cannot read the columns of \"%s\" that are not attributes", subject,
                       get_rel_name(type)),
                errdetail("The probability columns have no value in a possible world, nor have those that no "
                          "rule fills: %s.",
                          others),
                errhint("%s", hint));
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
            errmsg("%s cannot read the probability columns of \"%s\"", subject, get_rel_name(type)),
            errdetail("In each possible world an event has simply occurred, or not."), errhint("%s", hint));
}

// Only the planner knows which columns are really read: EXISTS (SELECT * ...) reads none.
void CheckOnlyAttributesRead(const RelOptInfo* rel, const RangeTblEntry* entry, const char* subject) {
    if (entry->rtekind != RTE_NAMEDTUPLESTORE || UncertaintyMarkOf(entry) == UncertaintyMark::kUnmarked ||
        !OidIsValid(entry->relid)) {
        return;
    }
    Bitmapset* read = nullptr;
    pull_varattnos(As(rel->reltarget->exprs), rel->relid, &read);
    pull_varattnos(As(extract_actual_clauses(rel->baserestrictinfo, false)), rel->relid, &read);
    if (bms_is_member(list_length(entry->coltypes) - 1 - FirstLowInvalidHeapAttributeNumber, read)) {
        RaiseNotAttribute(entry->relid, subject);
    }
}

void ApplyConditions(Query* tree, const TableConditions& conditions) {
    FilterEntries(tree, [&](Query* query, int number, int) -> Expr* {
        const RangeTblEntry* entry = rt_fetch(number, query->rtable);
        const auto found = entry->rtekind == RTE_RELATION ? conditions.find(entry->relid) : conditions.end();
        if (found == conditions.end()) {
            return nullptr;
        }
        Expr* condition = pg::Copy(found->second);
        ChangeVarNodes(As(condition), 1, number, 0);
        return condition;
    });
}

}  // namespace

// A keyed scan removes quals from its relation, so no other extension may add paths afterwards. To run last,
// this hook is installed with the first RuleRunner, and not when the library is loaded.
void RuleRunner::AddPaths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry) {
    if (previous_paths_hook != nullptr) {
        previous_paths_hook(root, rel, index, entry);
    }
    const PlannerInfo* top = root;
    while (top->parent_root != nullptr) {
        top = top->parent_root;
    }
    // Another extension may be planning a copy of the query, or of a part of it.
    if (innermost != nullptr) {
        CheckOnlyAttributesRead(rel, entry, innermost->subject_);
        if (innermost->planning_ == top->parse && set_rel_pathlist_hook == AddPaths) {
            OfferKeyedPaths(root, rel, entry);
        }
    }
}

bool RuleRunner::OthersMakePaths() {
    return previous_paths_hook != nullptr ||
           (set_rel_pathlist_hook != nullptr && set_rel_pathlist_hook != AddPaths);
}

void InstallRuleHooks() {
    RegisterKeyedScan();
    previous_start_hook = ExecutorStart_hook;
    ExecutorStart_hook = [](QueryDesc* query, int flags) {
        if (innermost != nullptr && !innermost->runs_remote_) {
            pg::Enter([&] { innermost->CheckReads(query->plannedstmt->rtable); });
            // A parallel worker would know of no runner, and let its functions read anything.
            if (query->plannedstmt->parallelModeNeeded) {
                query->plannedstmt = pg::New(*query->plannedstmt);
                query->plannedstmt->parallelModeNeeded = false;
            }
        }
        (previous_start_hook != nullptr ? previous_start_hook : standard_ExecutorStart)(query, flags);
    };
}

RuleRunner::RuleRunner(const RuleSet& rules, const TableConditions* conditions)
    : rules_(rules),
      conditions_(conditions != nullptr ? std::optional(*conditions) : std::nullopt),
      parameters_(conditions_ ? Parameterize(*conditions_) : nullptr),
      outer_(innermost),
      memory_(CurrentMemoryContext),
      environment_(pg::Call(create_queryEnv)) {
    innermost = this;
    static bool has_paths_hook = false;
    if (!std::exchange(has_paths_hook, true)) {
        previous_paths_hook = std::exchange(set_rel_pathlist_hook, AddPaths);
    }
}

RuleRunner::~RuleRunner() {
    ACER_ASSERT(innermost == this);
    innermost = outer_;
}

void RuleRunner::CheckReads(List* range_table) {
    // Raise the error in the outermost runner's memory, so that it outlives any function that catches it.
    RuleRunner* outermost = this;
    while (outermost->outer_ != nullptr) {
        outermost = outermost->outer_;
    }
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(range_table)) {
        // From PostgreSQL 16 on, a view is a subquery with a relid.
        const bool is_relation =
            (entry->rtekind == RTE_RELATION || entry->rtekind == RTE_SUBQUERY) && OidIsValid(entry->relid);
        if (!is_relation || UncertaintyMarkOf(entry) != UncertaintyMark::kUnmarked ||
            certain_.contains(entry->relid)) {
            continue;
        }
        MemoryContext caller = MemoryContextSwitchTo(outermost->memory_);
        try {
            CheckRead(entry->relid);
        } catch (...) {
            for (RuleRunner* runner = this; runner != nullptr; runner = runner->outer_) {
                runner->refusal_ = std::current_exception();
            }
            MemoryContextSwitchTo(caller);
            throw;
        }
        MemoryContextSwitchTo(caller);
        certain_.insert(entry->relid);
    }
}

void RuleRunner::CheckInferable(Oid type) {
    if (innermost != nullptr) {
        innermost->CheckReads(pg::Call([&] { return list_make1(TableEntry(type)); }));
    }
}

void RuleRunner::CheckRead(Oid relation) {
    const List* tables = pg::Call([&] { return lcons_oid(relation, AncestorsOf(relation)); });
    for (int i = 0; i < list_length(tables); ++i) {
        const Oid table = list_nth_oid(tables, i);
        if (rules_.DeclarationOf(table) == nullptr && !rules_.IsDerived(table)) {
            continue;
        }
        pg::Call([&] {
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("%s cannot read \"%s\" through a function or a parent table", subject_,
                           get_rel_name(table)),
                    errdetail("It would see the stored rows, not those of a possible world."),
                    errhint("Name it in the statement, or in a view."));
        });
    }
}

void RuleRunner::RaiseRefusal() const {
    if (refusal_ != nullptr) {
        std::rethrow_exception(refusal_);
    }
}

Expr* RuleRunner::HandleOf(void* object) {
    Const* handle = pg::MakeInteger(list_length(objects_));
    handle->consttypmod = kHandleTypmod;
    objects_ = lappend(objects_, object);
    return As<Expr>(handle);
}

void* RuleRunner::ObjectOf(FunctionCallInfo fcinfo) {
    const auto* call = As<FuncExpr>(fcinfo->flinfo->fn_expr);
    if (innermost == nullptr || call == nullptr || !IsA(call, FuncExpr) ||
        call->funcid != fcinfo->flinfo->fn_oid || !IsHandle(linitial(call->args)) ||
        PG_GETARG_UINT32(0) >= static_cast<uint32>(list_length(innermost->objects_))) {
        RaiseMalformed();
    }
    return list_nth(innermost->objects_, PG_GETARG_INT32(0));
}

RangeTblEntry* RuleRunner::EntryFor(const StoredRows& stored) {
    EphemeralNamedRelation relation = palloc0_object(EphemeralNamedRelationData);
    relation->md.name = psprintf("events %d", ++stored_);
    relation->md.tupdesc = stored.shape;
    relation->md.enrtype = ENR_NAMED_TUPLESTORE;
    relation->reldata = stored.rows;
    register_ENR(environment_, relation);

    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_NAMEDTUPLESTORE;
    entry->enrname = relation->md.name;
    entry->enrtuples = static_cast<double>(tuplestore_tuple_count(stored.rows));
    entry->eref = makeAlias(entry->enrname, NIL);
    entry->relid = stored.derived_type;
    for (int i = 0; i < stored.shape->natts; ++i) {
        const Form_pg_attribute column = TupleDescAttr(stored.shape, i);
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(psprintf("f%d", i + 1)));
        entry->coltypes = lappend_oid(entry->coltypes, column->atttypid);
        entry->coltypmods = lappend_int(entry->coltypmods, column->atttypmod);
        entry->colcollations = lappend_oid(entry->colcollations, column->attcollation);
    }
    SetUncertaintyMark(entry, UncertaintyMark::kUncertain);
    return entry;
}

PlannedStmt* RuleRunner::Plan(Query* query, const char* subject) {
    if (!conditions_) {
        return PlanWhole(query, subject);
    }
    const TableConditions& conditions = *conditions_;
    pg::Call([&] { ApplyConditions(query, conditions); });
    // Citus writes the query that copies its table as text, which has no form for a nested FromExpr.
    if (const List* from = query->jointree->fromlist;
        query->jointree->quals == nullptr && list_length(from) == 1 && IsA(linitial(from), FromExpr)) {
        query->jointree = As<FromExpr>(linitial(from));
    }
    // A plan that reads stored rows is made for their number.
    return parameters_ == nullptr || stored_ > 0
               ? PlanWhole(query, subject)
               : KeptPlanOf(conditions.family, query, [&] { return PlanWhole(query, subject); });
}

PlannedStmt* RuleRunner::PlanWhole(Query* query, const char* subject) {
    subject_ = subject;
    planning_ = query;
    PlannedStmt* plan = CallFor(subject, [&] {
        SortFloatAggregates(query);
        pg::FinishEditing(query);
        // These fields refer to the text that the query was parsed from, not to the text that it runs under.
        query->queryId = 0;
        query->stmt_location = query->stmt_len = 0;
        PlannedStmt* planned = pg_plan_query(query, subject, 0, parameters_);
        CheckReads(planned->rtable);
        CheckRowsStayed(planned);
        return planned;
    });
    planning_ = nullptr;
    RaiseRefusal();
    // The planner much overestimates the cost of a lookup for each row, which would trigger needless JIT.
    plan->jitFlags = PGJIT_NONE;
    return plan;
}

void RuleRunner::Run(PlannedStmt* plan, const char* subject, const Consumer& consume) {
    QueryDesc* query = Start(plan, subject);
    RunAgain(query, consume);
    End(query);
}

void RuleRunner::RunRemote(PlannedStmt* plan, const char* subject, const Consumer& consume) {
    ACER_ASSERT(!runs_remote_);
    runs_remote_ = true;
    try {
        Run(plan, subject, consume);
    } catch (...) {
        runs_remote_ = false;
        throw;
    }
    runs_remote_ = false;
}

QueryDesc* RuleRunner::Start(PlannedStmt* plan, const char* subject) {
    subject_ = subject;
    return CallFor(subject, [&] {
        QueryDesc* query = CreateQueryDesc(plan, subject, GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
                                           parameters_, environment_, 0);
        ExecutorStart(query, 0);
        return query;
    });
}

void RuleRunner::RunAgain(QueryDesc* query, const Consumer& consume) {
    subject_ = query->sourceText;
    Receiver receiver{*None_Receiver, &consume};
    receiver.methods.receiveSlot = Receive;
    CallFor(subject_, [&] {
        if (query->already_executed) {
            ExecutorRewind(query);
        }
        query->dest = &receiver.methods;
        pg::RunForward(query, 0);
        return query->dest = None_Receiver;
    });
    RaiseRefusal();
}

void RuleRunner::End(QueryDesc* query) {
    pg::Call([&] {
        ExecutorFinish(query);
        ExecutorEnd(query);
        FreeQueryDesc(query);
    });
}

}  // namespace acer
