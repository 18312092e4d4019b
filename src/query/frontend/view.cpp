// The view is made from the query's text, not from its tree: that is how a restore will make it, so a
// view that could not be dumped is never created.
#include "query/frontend/view.h"

#include "pg/internals/compat.h"

extern "C" {
#include "access/xact.h"
#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/ruleutils.h"
}

namespace acer {

const char* TextOfQuery(Query* query) {
    // Constants must read back as the values that they are.
    const int level = NewGUCNestLevel();
    set_config_option("datestyle", "ISO", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
    set_config_option("extra_float_digits", "3", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
    // Over a range table of one entry, columns are written without their table, and one in ORDER BY would
    // read back as the output column of that name.
    Query padded = *query;
    RangeTblEntry* unused = makeNode(RangeTblEntry);
    unused->rtekind = RTE_RESULT;
    unused->eref = makeAlias("*RESULT*", NIL);
    padded.rtable = lappend(list_copy(query->rtable), unused);
    const char* text = pg_get_querydef(&padded, false);
    AtEOXact_GUC(true, level);
    return text;
}

// Not by SPI, which would quote all of the command under each error.
void RunUtility(const char* command) {
    PlannedStmt* utility = makeNode(PlannedStmt);
    utility->commandType = CMD_UTILITY;
    utility->utilityStmt = linitial_node(RawStmt, pg_parse_query(command))->stmt;
    ProcessUtility(utility, command, false, PROCESS_UTILITY_QUERY, nullptr, nullptr, None_Receiver, nullptr);
    CommandCounterIncrement();
}

Oid CreateView(const char* name, Query* query, bool replace) {
    RangeVar* view = makeRangeVarFromNameList(pg::ParseQualifiedName(name));
    const char* quoted = quote_qualified_identifier(view->schemaname, view->relname);
    if (view->catalogname != nullptr) {
        quoted = psprintf("%s.%s", quote_identifier(view->catalogname), quoted);
    }
    RunUtility(psprintf("CREATE %s VIEW %s WITH (security_invoker) AS %s", replace ? "OR REPLACE" : "",
                        quoted, TextOfQuery(query)));
    // The search_path could lead to another relation of that name.
    if (isQueryUsingTempRelation(query)) {
        view->relpersistence = RELPERSISTENCE_TEMP;
    }
    return get_relname_relid(view->relname, RangeVarGetCreationNamespace(view));
}

}  // namespace acer
