// Takes a rule's statement out of its policy, and fits it to the table that it produces. All is checked each
// time, because functions, views and the table can be altered after the rule is made.
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "pg/trees/query_tree.h"
#include "query/frontend/result_shape.h"
#include "rules/catalog/catalog.h"
#include "rules/catalog/own_chance.h"
#include "rules/catalog/produced_table.h"
#include "rules/catalog/reach.h"
#include "rules/catalog/store.h"
#include "rules/storage/relations.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
}

namespace acer {
namespace {

[[noreturn]] void RaiseChanged(const char* rule) {
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("could not run rule \"%s\" because of a concurrent change to its definition", rule),
            errhint("Try again."));
}

[[noreturn]] void RaiseIncomplete(const StoredRule& rule) {
    const char* table = QualifiedName(rule.produces);
    if (rule.policy == nullptr) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("rule \"%s\" of table %s has lost its statement", rule.name, table),
                errdetail("The policy \"%s\" that held it was dropped, or has not been restored.",
                          PolicyNameOf(rule.name)),
                errhint("Create the rule again, or call acer.drop_rule."));
    }
    if (!rule.is_listed) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("rule \"%s\" of table %s was restored without acer's security labels", rule.name, table),
            errdetail("They say which tables are uncertain, and which are watched."),
            errhint("Restore them. Or declare those tables again, and create the rule again with "
                    "replace => true."));
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
            errmsg("policy \"%s\" does not hold rule \"%s\" in a form that this version of acer reads",
                   rule.policy->name, rule.name),
            errhint("Create the rule again, with replace => true."));
}

// The caller's lock on the produced table keeps the policy as it is.
RuleBody LockBody(const Rule& rule) {
    const StoredRule* stored = store::FindRule(rule.produces, rule.name.c_str());
    if (stored == nullptr || (stored->policy != nullptr ? stored->policy->version : 0) != rule.version) {
        RaiseChanged(rule.name.c_str());
    }
    if (stored->policy == nullptr || !stored->is_listed || stored->policy->body.statement == nullptr) {
        RaiseIncomplete(*stored);
    }
    AcquireRewriteLocks(stored->policy->body.statement, true, false);
    return stored->policy->body;
}

// The triggering order was computed before the views were locked, so they may have changed since.
void CheckReadsUnchanged(const Rule& rule, const Query* statement) {
    List* expected = NIL;
    for (const Oid relation : rule.reads) {
        expected = lappend_oid(expected, relation);
    }
    if (!equal(RelationsRead(statement, expected, nullptr), expected)) {
        RaiseChanged(rule.name.c_str());
    }
}

// SELECT attribute::type, ..., probability::float8 FROM (statement)
class Projection {
public:
    Projection(const Rule& rule, const RuleBody& body, const EventColumns& columns)
        : rule_(rule.name.c_str()),
          produces_(rule.produces),
          table_(get_rel_name(rule.produces)),
          body_(body),
          columns_(columns),
          outputs_(OutputsOf(body.statement)) {}

    Query* Make() {
        for (const AttrNumber attribute : columns_.attributes) {
            const Form_pg_attribute column = TupleDescAttr(columns_.shape, attribute - 1);
            Add(AttributeValue(column), NameStr(column->attname));
        }
        Add(ProbabilityValue(), kProbabilityName);
        if (used_ < list_length(outputs_)) {
            ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                    errmsg("rule \"%s\" gives a column that is no longer an attribute of table \"%s\"", rule_,
                           table_),
                    errhint("No attribute can be named \"%s\" or \"%s\".", kLowName, kHighName));
        }

        ParseState* parser = make_parsestate(nullptr);
        const ParseNamespaceItem* item =
            addRangeTableEntryForSubquery(parser, body_.statement, makeAlias("statement", NIL), false, true);
        Query* query = MakeSelect();
        AddToFrom(query, item->p_rte);
        query->targetList = targets_;
        return query;
    }

private:
    // What the statement gives for that column of the table, or null.
    Var* OutputFor(AttrNumber column) {
        ACER_ASSERT(list_length(body_.targets) >= list_length(outputs_));
        for (int i = 0; i < list_length(outputs_); ++i) {
            if (list_nth_int(body_.targets, i) == column) {
                ++used_;
                return makeVarFromTargetEntry(1, list_nth_node(TargetEntry, outputs_, i));
            }
        }
        return nullptr;
    }

    static Node* Assign(Var* value, Oid type, int32 typmod) {
        return coerce_to_target_type(nullptr, As(value), value->vartype, type, typmod, COERCION_ASSIGNMENT,
                                     COERCE_IMPLICIT_CAST, -1);
    }

    Node* AttributeValue(const FormData_pg_attribute* column) {
        const char* name = NameStr(column->attname);
        Var* given = OutputFor(column->attnum);
        if (given == nullptr) {
            ereport(
                ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("rule \"%s\" gives no value for column \"%s\" of table \"%s\"", rule_, name, table_),
                errhint("Another rule of the table fills it. Add it to this rule's statement."));
        }
        if (get_attgenerated(produces_, column->attnum) != '\0') {
            ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
                    errmsg("rule \"%s\" cannot produce generated column \"%s\" of table \"%s\"", rule_, name,
                           table_),
                    errhint("Make it an ordinary column, and compute it in the rule."));
        }
        Node* value = Assign(given, column->atttypid, column->atttypmod);
        if (value == nullptr) {
            ereport(
                ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("rule \"%s\" gives type %s for column \"%s\" of table \"%s\", which is of type %s",
                       rule_, format_type_be(given->vartype), name, table_, format_type_be(column->atttypid)),
                errhint("Add a cast to the statement."));
        }
        CheckAttributeType(rule_, name, column->atttypid);
        return value;
    }

    Node* ProbabilityValue() {
        Var* given = OutputFor(columns_.probability);
        if (given == nullptr) {
            return As(makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(1), false,
                                FLOAT8PASSBYVAL));
        }
        if (!IsNumericType(given->vartype)) {
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("rule \"%s\" gives type %s for column \"%s\", which must be a number", rule_,
                           format_type_be(given->vartype), kProbabilityName),
                    errhint("Add a cast to the statement."));
        }
        return Assign(given, FLOAT8OID, -1);
    }

    void Add(Node* value, const char* name) {
        assign_expr_collations(nullptr, value);
        targets_ = lappend(targets_,
                           makeTargetEntry(As<Expr>(value), list_length(targets_) + 1, pstrdup(name), false));
    }

    const char* rule_;
    Oid produces_;
    const char* table_;
    const RuleBody& body_;
    const EventColumns& columns_;
    List* outputs_;
    int used_ = 0;
    List* targets_ = NIL;
};
static_assert(std::is_trivially_destructible_v<Projection>, "it lives inside pg::Call");

}  // namespace

Query* StatementOf(const Rule& rule) {
    if (rule.statement != nullptr) {
        return pg::Call([&] { return pg::Copy(rule.statement); });
    }
    const EventColumns columns = EventColumns::Of(rule.produces);
    return pg::Call([&] {
        const RuleBody body = LockBody(rule);
        Query* statement = Projection(rule, body, columns).Make();
        CheckRepeatable(rule.name.c_str(), statement);
        CheckReadsUnchanged(rule, statement);
        KeepOwnChance(rule, statement);
        return statement;
    });
}

}  // namespace acer
