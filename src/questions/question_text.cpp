#include "questions/question_text.h"

#include <utility>

#include "pg/runtime/guard.h"
#include "pg/trees/oid_list.h"
#include "pg/trees/query_tree.h"
#include "query/frontend/statement.h"
#include "rules/catalog/reach.h"
#include "rules/storage/relations.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "tcop/tcopprot.h"
}

namespace acer {
namespace {

// Whether it does nothing but select and filter.
bool IsPlain(const Query* query) {
    return !IsGrouped(query) && !query->hasWindowFuncs && !query->hasTargetSRFs &&
           query->limitCount == nullptr && query->limitOffset == nullptr && query->sortClause == NIL &&
           query->distinctClause == NIL && query->setOperations == nullptr && query->rowMarks == NIL;
}

bool IsExpression(const Query* query) {
    return IsPlain(query) && list_length(query->targetList) == 1 && query->rtable == NIL &&
           query->jointree->quals == nullptr;
}

// May raise a server error.
Query* WithChanceOfOne(Query* query, const char* name) {
    AddOutput(query, makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(1), false,
                               FLOAT8PASSBYVAL));
    if (contain_volatile_functions(As(pg_rewrite_query(pg::Copy(query))))) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("%s cannot call a volatile function", name));
    }
    return query;
}

void CheckFilter(const RuleSet& rules, const Query* query) {
    if (!IsPlain(query)) {
        throw Error(sqlstate::kSyntaxError, "filter must be a single Boolean expression")
            .Hint("Write a condition on the columns, such as card = 7.");
    }
    const std::function<bool(Oid)> is_uncertain = [&](Oid relation) { return rules.IsUncertain(relation); };
    const List* read = pg::Call([&] {
        Query* alone = MakeSelect();
        AddCondition(alone, query->jointree->quals);
        return RelationsRead(alone, is_uncertain, nullptr);
    });
    for (const Oid relation : pg::OidsIn(read)) {
        if (rules.IsUncertain(relation)) {
            throw Error(sqlstate::kFeatureNotSupported, "filter cannot read uncertain events")
                .Hint("To suppose that they occur, pass the condition as \"given\".");
        }
    }
}

}  // namespace

Query* AnalyseCondition(const char* expression, const char* name) {
    Query* query =
        AnalyseStatement(pg::Call([&] { return psprintf("SELECT %s", expression); }), Parameters()).query;
    if (!IsExpression(query)) {
        throw Error(sqlstate::kSyntaxError, std::string(name) + " must be a single Boolean expression")
            .Hint("Read events in a subquery, as in EXISTS (SELECT 1 FROM flu).");
    }
    return pg::Call([&] {
        Expr* value = OutputAt(query, 1)->expr;
        const bool is_null = IsA(value, Const) && As<Const>(value)->constisnull;
        AddCondition(query,
                     is_null ? makeBoolConst(false, false) : coerce_to_boolean(nullptr, As(value), name));
        query->targetList = NIL;
        return WithChanceOfOne(query, name);
    });
}

Query* AnalyseSelection(const RuleSet& rules, Oid relation, const std::vector<AttrNumber>& columns,
                        const char* filter) {
    Query* query = AnalyseFilter(relation, filter != nullptr ? filter : "true", columns);
    CheckFilter(rules, query);
    return pg::Call([&] { return WithChanceOfOne(query, "filter"); });
}

Query* AnalyseValue(const char* text) {
    Query* query = AnalyseStatement(text, Parameters()).query;
    if (pg::Call([&] { return OutputCount(query); }) != 1) {
        throw Error(sqlstate::kSyntaxError, "query must have exactly one column")
            .Hint(
                "Select one value, as in SELECT count(*) FROM fraud, or make a row of several: SELECT (a, "
                "b).");
    }
    return pg::Call([&] {
        if (!IsExpression(query)) {
            Query* rows = std::exchange(query, MakeSelect());
            AddOutput(query, MakeSubLink(EXPR_SUBLINK, rows));
            query->hasSubLinks = true;
        }
        TargetEntry* target = OutputAt(query, 1);
        const Oid type = pg::TypeOf(target->expr);
        if (get_typtype(type) == TYPTYPE_PSEUDO || !IsSortableType(type)) {
            target->expr = As<Expr>(coerce_to_target_type(nullptr, As(target->expr), type, TEXTOID, -1,
                                                          COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
            assign_expr_collations(make_parsestate(nullptr), As(target->expr));
        }
        return WithChanceOfOne(query, "query");
    });
}

}  // namespace acer
