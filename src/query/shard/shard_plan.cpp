#include "query/shard/shard_plan.h"

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/internals/foreign.h"
#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"
#include "query/analysis/replaced_paths.h"
#include "query/analysis/settings.h"
#include "query/shard/shard_layout.h"
#include "query/shard/shard_node.h"
#include "query/shard/shard_readiness.h"
#include "query/shard/shard_sql.h"
#include "query/shard/source_filter.h"

extern "C" {
#include "commands/extension.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/varlena.h"
}

namespace acer {
namespace {

// The plan was built along with the path, which has no rival.
Plan* FinishPlan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses,
                 List* children) {
    Plan* plan = As<Plan>(linitial(path->custom_private));
    plan->targetlist = targets;
    return plan;
}

const CustomPathMethods kPathMethods = {"GatherMatches", FinishPlan, nullptr};

Expr* MakeOutput(Expr* value, Oid collation) {
    FuncExpr* output = MakeMarker(Marker::kOutput, pg::TypeOf(value), list_make1(value));
    output->inputcollid = output->funccollid = collation;
    return As<Expr>(output);
}

bool ListsExtension(const ForeignServer* server, Oid extension) {
    const char* option = pg::OptionOf(server->options, "extensions");
    List* names = NIL;
    bool lists = false;
    if (option != nullptr && SplitIdentifierString(pstrdup(option), ',', &names)) {
        for (const char* name : Each<char>(names)) {
            lists |= get_extension_oid(name, true) == extension;
        }
    }
    return lists;
}

class ShardPlanner {
public:
    ShardPlanner(PlannerInfo* root, RelOptInfo* source, FuncExpr* recognize, List* outputs)
        : root_(root),
          source_(source),
          recognize_(recognize),
          outputs_(outputs),
          columns_(list_concat_unique(NIL, outputs)) {}

    // Null if the shards can match. The checks that need no connection come first.
    const char* FindObstacle(const List* tables) {
        if (!query_settings.enable_pushdown) {
            return "acer.enable_pushdown is off";
        }
        for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
            if (!OidIsValid(table->serverid) || !pg::IsPostgresFdw(table->serverid)) {
                return psprintf("\"%s\" is not a postgres_fdw table", get_rel_name(OidOf(table)));
            }
            if (ScanIsReplaced(table)) {
                return psprintf("another extension scans \"%s\"", get_rel_name(OidOf(table)));
            }
        }
        if (AppendIsReplaced(root_, source_)) {
            return psprintf("another extension scans \"%s\"", get_rel_name(OidOf(source_)));
        }
        if (planner_rt_fetch(source_->relid, root_)->securityQuals != NIL) {
            return "the table has row security";
        }
        if (!Divide()) {
            return PartitionPicksOf(recognize_) == NIL ? "it has no PARTITION BY"
                                                       : "a PARTITION BY group can lie on several shards";
        }
        BuildRemotePattern();
        return shippability_.obstacle != nullptr ? shippability_.obstacle : WhyServersCannot();
    }

    CustomPath* MakePath() const {
        List* oids = NIL;
        for (const List* tables : Each<List>(shards_)) {
            List* of_shard = NIL;
            for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
                of_shard = lappend_oid(of_shard, OidOf(table));
            }
            oids = lappend(oids, of_shard);
        }
        List* scans = NIL;
        for (const String* sql : Each<String>(MatchQueries(remote_, shippability_, oids))) {
            const int number = list_length(scans) + 1;
            List* columns =
                lcons(MakeOutput(As<Expr>(pg::MakeInteger(number)), InvalidOid), list_copy(columns_));
            scans = lappend(scans, pg::MakeRemoteScan(root_, As<List>(list_nth(shards_, number - 1)),
                                                      sql->sval, columns, shippability_.parameters));
        }
        CustomPath* path = makeNode(CustomPath);
        path->custom_private = list_make1(
            MakeGatherMatches(ReadText(linitial(recognize_->args)), scans, columns_, key_columns_));
        path->path.startup_cost = source_->cheapest_total_path->startup_cost;
        path->methods = &kPathMethods;
        return path;
    }

    // For a pattern that is matched here. Only postgres_fdw's servers can be asked whether they would judge a
    // condition as this one does; the rest send every row.
    void FetchOnlyCandidates(const List* tables) const {
        List* filter = query_settings.enable_pushdown ? CandidateFilter() : NIL;
        if (filter == NIL) {
            return;
        }
        ShippabilityCheck conditions;
        conditions.Add(filter);
        List* asked = NIL;
        List* agreeing = NIL;
        for (RelOptInfo* table : Each<RelOptInfo>(tables)) {
            const Oid server = table->serverid;
            if (!OidIsValid(server) || !pg::IsPostgresFdw(server) || ScanIsReplaced(table)) {
                continue;
            }
            if (!list_member_oid(asked, server)) {
                asked = lappend_oid(asked, server);
                const List* needs = PrerequisitesOf(conditions, OidOf(source_), OidsOn(server), false);
                if (pg::RemoteQueryHasRow(root_, table, ReadinessQuery(needs))) {
                    agreeing = lappend_oid(agreeing, server);
                }
            }
            if (list_member_oid(agreeing, server)) {
                Restrict(table, filter);
            }
        }
    }

private:
    Oid OidOf(const RelOptInfo* table) const { return planner_rt_fetch(table->relid, root_)->relid; }

    bool Divide() {
        List* picks = PartitionPicksOf(recognize_);
        List* keys = NIL;
        for (const Expr* pick : Each<Expr>(picks)) {
            keys = lappend(keys, ReadPick(pick).value);
        }
        shards_ = DivideByKeys(root_, source_, keys);
        for (int i = 0; list_length(shards_) > 1 && i < list_length(keys); ++i) {
            Expr* output = MakeOutput(As<Expr>(list_nth(picks, i)), exprCollation(As(list_nth(keys, i))));
            key_columns_ = lappend_int(key_columns_, pg::Intern(&columns_, output));
        }
        return shards_ != NIL;
    }

    // The WHERE of the remote query. It includes the variables' conditions only if a shard reads a UNION ALL:
    // in a single table the shard finds the candidates better by itself.
    List* Filter() const {
        List* filter = QualsOf(source_);
        for (const List* tables : Each<List>(shards_)) {
            if (list_length(tables) > 1) {
                return list_concat_unique(filter, CandidateFilter());
            }
        }
        return filter;
    }

    List* CandidateFilter() const {
        return pg::Enter(
            [&] { return SourceFilterOf(root_->parse, recognize_, outputs_, Shards::kPostgresFdw); });
    }

    List* OidsOn(Oid server) const {
        List* oids = NIL;
        for (const RelOptInfo* table : Each<RelOptInfo>(LiveTables(root_, source_))) {
            oids = table->serverid == server ? lappend_oid(oids, OidOf(table)) : oids;
        }
        return oids;
    }

    // postgres_fdw sorts a scan's conditions into remote and local ones again when it makes the plan.
    void Restrict(RelOptInfo* table, List* filter) const {
        for (Expr* condition : Each<Expr>(OnTable(root_, table, filter))) {
            RestrictInfo* restriction = make_simple_restrictinfo(root_, condition);
            restriction->security_level = root_->qual_security_level;
            table->baserestrictinfo = lappend(table->baserestrictinfo, restriction);
        }
    }

    void BuildRemotePattern() {
        // Leave out _position: the shard's planner adds its own.
        List* parts = NIL;
        for (Node* part : Each(ReadParts(recognize_))) {
            parts = MarkerOf(part) != Marker::kPosition ? lappend(parts, part) : parts;
        }
        remote_ = {OidOf(source_), shippability_.Add(columns_), shippability_.Add(Filter()), nullptr};
        parts = shippability_.Add(parts);
        if (shippability_.needs_time_zone()) {
            auto* zone = makeFuncExpr(F_CURRENT_SETTING_TEXT, TEXTOID, list_make1(MakeText("TimeZone")),
                                      InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
            parts = lappend(parts, MakeMarker(Marker::kTimeZone, BOOLOID,
                                              list_make1(shippability_.AddParameter(As<Expr>(zone)))));
        }
        remote_.recognize = As<Expr>(
            MakeMarker(Marker::kRecognize, BOOLOID,
                       list_make3(linitial(recognize_->args), MakeParts(parts), lthird(recognize_->args))));
    }

    const char* WhyServersCannot() const {
        List* asked = NIL;
        for (const List* tables : Each<List>(shards_)) {
            RelOptInfo* table = linitial_node(RelOptInfo, tables);
            if (list_member_oid(asked, table->serverid)) {
                continue;
            }
            asked = lappend_oid(asked, table->serverid);
            const ForeignServer* server = GetForeignServer(table->serverid);
            for (int i = 0; i < list_length(shippability_.extensions); ++i) {
                if (const Oid extension = list_nth_oid(shippability_.extensions, i);
                    !ListsExtension(server, extension)) {
                    return psprintf("server \"%s\" does not list \"%s\" in its option \"extensions\"",
                                    server->servername, get_extension_name(extension));
                }
            }
            if (const char* failure = AskServerOf(table)) {
                return psprintf("server \"%s\" %s", server->servername, failure);
            }
        }
        return nullptr;
    }

    // Returns null if the server meets all prerequisites, which takes one query. Otherwise bisects them, and
    // returns the failure of the first that it does not meet.
    const char* AskServerOf(RelOptInfo* table) const {
        List* suspects = PrerequisitesOf(shippability_, OidOf(source_), OidsOn(table->serverid), true);
        if (pg::RemoteQueryHasRow(root_, table, ReadinessQuery(suspects))) {
            return nullptr;
        }
        while (list_length(suspects) > 1) {
            const int half = list_length(suspects) / 2;
            List* first = list_truncate(list_copy(suspects), half);
            suspects = pg::RemoteQueryHasRow(root_, table, ReadinessQuery(first))
                           ? list_copy_tail(suspects, half)
                           : first;
        }
        return As<Prerequisite>(linitial(suspects))->failure;
    }

    PlannerInfo* root_;
    RelOptInfo* source_;
    FuncExpr* recognize_;
    List* outputs_;
    List* columns_;            // a shard's output: outputs_, and any keys that are not among them
    List* key_columns_ = NIL;  // their places there
    List* shards_ = NIL;       // lists of RelOptInfos
    ShippabilityCheck shippability_;
    RemotePattern remote_{};
};

}  // namespace

ShardChoice PlanOnShards(PlannerInfo* root, RelOptInfo* source, FuncExpr* recognize, List* outputs) {
    const List* tables = IS_DUMMY_REL(source) ? NIL : LiveTables(root, source);
    bool is_foreign = false;
    for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
        is_foreign |= OidIsValid(table->serverid);
    }
    if (!is_foreign) {
        return {};
    }
    ShardPlanner planner(root, source, recognize, outputs);
    if (const char* obstacle = planner.FindObstacle(tables)) {
        planner.FetchOnlyCandidates(tables);
        return {nullptr, obstacle};
    }
    return {planner.MakePath(), nullptr};
}

}  // namespace acer
