#include "rules/runner.h"

#include <utility>

#include "pg/compat.h"
#include "pg/guard.h"
#include "pg/nodes.h"
#include "rules/keyed_path.h"
#include "rules/query_tree.h"

extern "C" {
#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

using pg::As;

RuleRunner* latest = nullptr;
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

// Only the planner knows which columns are really read: EXISTS (SELECT * ...) reads none.
void CheckProbabilityUnread(const RelOptInfo* rel, const RangeTblEntry* entry, const char* subject) {
    if (entry->rtekind != RTE_NAMEDTUPLESTORE || entry->alias == nullptr) {
        return;
    }
    Bitmapset* read = nullptr;
    pull_varattnos(As(rel->reltarget->exprs), rel->relid, &read);
    pull_varattnos(As(extract_actual_clauses(rel->baserestrictinfo, false)), rel->relid, &read);
    if (bms_is_member(list_length(entry->coltypes) - 1 - FirstLowInvalidHeapAttributeNumber, read)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
                errmsg("%s cannot read the probability columns of \"%s\"", subject, entry->alias->aliasname),
                errdetail("In each possible world an event has simply occurred, or not."),
                errhint("Name the attributes that are needed, instead of * or the whole row."));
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

void InstallRuleHooks() {
    RegisterKeyedScan();
    previous_paths_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = [](PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry) {
        if (previous_paths_hook != nullptr) {
            previous_paths_hook(root, rel, index, entry);
        }
        const PlannerInfo* top = root;
        while (top->parent_root != nullptr) {
            top = top->parent_root;
        }
        if (latest != nullptr && latest->planning_ == top->parse) {
            CheckProbabilityUnread(rel, entry, latest->subject_);
            OfferKeyedPaths(root, rel, entry);
        }
    };
    previous_start_hook = ExecutorStart_hook;
    ExecutorStart_hook = [](QueryDesc* query, int flags) {
        if (latest != nullptr) {
            latest->CheckReads(query->plannedstmt->rtable);
        }
        (previous_start_hook != nullptr ? previous_start_hook : standard_ExecutorStart)(query, flags);
    };
}

RuleRunner::RuleRunner(const RuleSet& rules, const TableConditions* conditions)
    : rules_(rules), conditions_(conditions), outer_(latest), environment_(pg::Call(create_queryEnv)) {
    latest = this;
}

RuleRunner::~RuleRunner() {
    latest = outer_;
}

void RuleRunner::CheckReads(List* range_table) const {
    for (const RangeTblEntry* entry : pg::Each<RangeTblEntry>(range_table)) {
        if (entry->rtekind == RTE_RELATION && StandingOf(entry) == Standing::kUnmarked &&
            (rules_.DeclarationOf(entry->relid) != nullptr || rules_.IsDerived(entry->relid))) {
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("%s cannot read \"%s\" through a function or a parent table", subject_,
                           get_rel_name(entry->relid)),
                    errdetail("It would see the stored rows, not those of a possible world."),
                    errhint("Name it in the statement, or in a view."));
        }
    }
}

Expr* RuleRunner::Parameter(void* object) {
    objects_ = lappend(objects_, object);
    Param* parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = list_length(objects_);
    parameter->paramtype = INTERNALOID;
    parameter->paramtypmod = parameter->location = -1;
    return As<Expr>(parameter);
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
    entry->alias =
        OidIsValid(stored.derived_type) ? makeAlias(get_rel_name(stored.derived_type), NIL) : nullptr;
    for (int i = 0; i < stored.shape->natts; ++i) {
        const Form_pg_attribute column = TupleDescAttr(stored.shape, i);
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(psprintf("f%d", i + 1)));
        entry->coltypes = lappend_oid(entry->coltypes, column->atttypid);
        entry->coltypmods = lappend_int(entry->coltypmods, column->atttypmod);
        entry->colcollations = lappend_oid(entry->colcollations, column->attcollation);
    }
    SetStanding(entry, Standing::kUncertain);
    return entry;
}

PlannedStmt* RuleRunner::Plan(Query* query, const char* subject) {
    if (conditions_ != nullptr) {
        pg::Call([&] { ApplyConditions(query, *conditions_); });
    }
    return PlanWhole(query, subject);
}

PlannedStmt* RuleRunner::PlanWhole(Query* query, const char* subject) {
    subject_ = subject;
    planning_ = query;
    PlannedStmt* plan = CallFor(subject, [&] {
        pg::FinishEditing(query);
        PlannedStmt* planned = pg_plan_query(query, subject, 0, nullptr);
        CheckReads(planned->rtable);
        return planned;
    });
    planning_ = nullptr;
    // The cost of a lookup for each row is much overestimated.
    plan->jitFlags = PGJIT_NONE;
    return plan;
}

void RuleRunner::Run(PlannedStmt* plan, const char* subject, const Consumer& consume) {
    QueryDesc* query = Start(plan, subject);
    RunAgain(query, consume);
    End(query);
}

QueryDesc* RuleRunner::Start(PlannedStmt* plan, const char* subject) {
    subject_ = subject;
    return CallFor(subject, [&] {
        ParamListInfo parameters = makeParamList(list_length(objects_));
        for (int i = 0; i < list_length(objects_); ++i) {
            parameters->params[i] = {PointerGetDatum(list_nth(objects_, i)), false, 0, INTERNALOID};
        }
        QueryDesc* query = CreateQueryDesc(plan, subject, GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
                                           parameters, environment_, 0);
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
}

void RuleRunner::End(QueryDesc* query) {
    pg::Call([&] {
        ExecutorFinish(query);
        ExecutorEnd(query);
        FreeQueryDesc(query);
    });
}

}  // namespace acer
