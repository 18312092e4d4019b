#include "rules/catalog/own_chance.h"

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"
#include "rules/catalog/reach.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/table.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

// Where a value comes from, as a set, since the branches of a UNION may differ. The constant 1 is the empty
// set, because it is right both as the rule's own chance and in place of a probability that is passed on.
using Origins = int;
constexpr Origins kOwn = 1;       // independent of any probability column
constexpr Origins kPassed = 2;    // a probability column, unchanged
constexpr Origins kComputed = 4;  // any other formula of a probability column

Origins FormulaOf(Origins operands) {
    return (operands & (kPassed | kComputed)) != 0 ? kComputed : kOwn;
}

// A query and its enclosing queries.
struct Scope {
    Query* query;
    const Scope* outer;

    const Scope& Up(Index levels) const { return levels == 0 ? *this : outer->Up(levels - 1); }
};

// The operand of an expression that only casts it, or picks it from a row of a match; else null.
Node* PassedOperand(Node* node) {
    switch (nodeTag(node)) {
        case T_RelabelType:
            return As(As<RelabelType>(node)->arg);
        case T_CoerceViaIO:
            return As(As<CoerceViaIO>(node)->arg);
        case T_CoerceToDomain:
            return As(As<CoerceToDomain>(node)->arg);
        case T_Aggref:
            return MarkerOf(node) == Marker::kPick ? As(ReadPick(node).value) : nullptr;
        case T_FuncExpr: {
            const auto* call = As<FuncExpr>(node);
            const bool is_cast =
                call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST;
            return is_cast || MarkerOf(node) == Marker::kOutput ? As(linitial(call->args)) : nullptr;
        }
        default:
            return nullptr;
    }
}

bool IsOne(const Const* constant) {
    if (constant->constisnull || !IsNumericType(constant->consttype)) {
        return false;
    }
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(constant->consttype, &output, &is_varlena);
    return strtod(OidOutputFunctionCall(output, constant->constvalue), nullptr) == 1;
}

// Follows values back to the columns that they are made of. What only selects or orders rows is not followed.
class Tracer {
public:
    explicit Tracer(const Rule& rule) : rule_(rule) {}

    // Column 0 is the whole row.
    Origins OfOutput(Query* query, int column, const Scope* outer) {
        check_stack_depth();
        for (const Traced* traced : Each<Traced>(traced_)) {
            if (traced->query == query && traced->column == column) {
                return traced->origins;
            }
        }
        // Recorded before tracing, so that a recursive query does not loop.
        Traced* traced = pg::New(Traced{query, column, 0});
        traced_ = lappend(traced_, traced);
        const Scope scope{query, outer};
        Origins origins = 0;
        if (column == 0) {
            for (int each = 1; each <= OutputCount(query); ++each) {
                origins |= OfOutput(query, each, outer);
            }
            origins = FormulaOf(origins);
        } else if (query->setOperations != nullptr) {
            origins = OfSetOperation(query->setOperations, column, scope);
        } else {
            List* output = pg::WithGroupedExpressions(query, list_make1(OutputAt(query, column)->expr));
            origins = OfExpression(As(linitial(output)), scope);
        }
        return traced->origins = origins;
    }

    // A declared relation whose probability column has been met.
    Oid source() const { return source_; }

private:
    struct Traced {
        const Query* query;
        int column;
        Origins origins;
    };

    struct View {
        Oid relation;
        Query* query;
    };

    Origins OfSetOperation(Node* node, int column, const Scope& scope) {
        check_stack_depth();
        if (IsA(node, RangeTblRef)) {
            return OfEntry(rt_fetch(As<RangeTblRef>(node)->rtindex, scope.query->rtable), column, scope);
        }
        const auto* operation = As<SetOperationStmt>(node);
        return OfSetOperation(operation->larg, column, scope) |
               (operation->op != SETOP_EXCEPT ? OfSetOperation(operation->rarg, column, scope) : 0);
    }

    Origins OfExpression(Node* node, const Scope& scope) {
        check_stack_depth();
        if (Node* operand = PassedOperand(node)) {
            return OfExpression(operand, scope);
        }
        if (IsA(node, Var)) {
            return OfColumn(As<Var>(node), scope);
        }
        return IsA(node, Const) && IsOne(As<Const>(node)) ? 0 : OfFormula(node, scope);
    }

    Origins OfFormula(const void* tree, const Scope& scope) {
        Origins operands = 0;
        pg::Walk(tree, [&](Node* node) {
            if (IsA(node, Var)) {
                operands |= OfColumn(As<Var>(node), scope);
            } else if (IsA(node, Query)) {
                operands |= OfOutput(As<Query>(node), 0, &scope);
            }
            return !IsA(node, SubLink) || As<SubLink>(node)->subLinkType != EXISTS_SUBLINK;
        });
        return FormulaOf(operands);
    }

    Origins OfColumn(const Var* column, const Scope& scope) {
        const Scope& home = scope.Up(column->varlevelsup);
        return column->varattno < 0
                   ? kOwn
                   : OfEntry(rt_fetch(column->varno, home.query->rtable), column->varattno, home);
    }

    Origins OfEntry(const RangeTblEntry* entry, int column, const Scope& scope) {
        switch (entry->rtekind) {
            case RTE_RELATION:
                return OfRelation(entry, column);
            case RTE_SUBQUERY:
                return OfOutput(entry->subquery, column, &scope);
            case RTE_CTE:
                return OfWithQuery(entry->ctename, column, scope.Up(entry->ctelevelsup));
            case RTE_JOIN:
                return OfItem(entry->joinaliasvars, column, scope);
            case RTE_VALUES: {
                Origins origins = 0;
                for (const List* row : Each<List>(entry->values_lists)) {
                    origins |= OfItem(row, column, scope);
                }
                return origins;
            }
            case RTE_FUNCTION:
                return OfFormula(entry->functions, scope);
            default:
                return OfFormula(entry->tablefunc, scope);
        }
    }

    Origins OfItem(const List* row, int column, const Scope& scope) {
        return column == 0 ? OfFormula(row, scope) : OfExpression(As(list_nth(row, column - 1)), scope);
    }

    Origins OfWithQuery(const char* name, int column, const Scope& home) {
        for (const CommonTableExpr* with : Each<CommonTableExpr>(home.query->cteList)) {
            if (strcmp(with->ctename, name) == 0) {
                // SEARCH and CYCLE add columns, which are made of the others.
                Query* query = As<Query>(with->ctequery);
                return OfOutput(query, column <= OutputCount(query) ? column : 0, &home);
            }
        }
        elog(ERROR, "could not find WITH query \"%s\"", name);
    }

    Origins OfRelation(const RangeTblEntry* entry, int column) {
        const auto declared = std::ranges::find(rule_.declared_reads, entry->relid, &Declaration::relation);
        if (declared == rule_.declared_reads.end()) {
            return entry->relkind == RELKIND_VIEW ? OfOutput(QueryOfView(entry->relid), column, nullptr)
                                                  : kOwn;
        }
        const Origins origins = column == 0 ? kComputed : OfDeclaredColumn(entry, *declared, column);
        source_ = FormulaOf(origins) != kOwn ? entry->relid : source_;
        return origins;
    }

    // A generated column may be made of the probability, and a view may give it twice.
    Origins OfDeclaredColumn(const RangeTblEntry* entry, const Declaration& declaration, int column) {
        if (column == declaration.probability) {
            return kPassed;
        }
        if (entry->relkind == RELKIND_VIEW && declaration.probability != InvalidAttrNumber) {
            const Query* view = QueryOfView(entry->relid);
            const Node* value = As(OutputAt(view, column)->expr);
            return contain_var_clause(As(value)) &&
                           equal(value, OutputAt(view, declaration.probability)->expr)
                       ? kPassed
                       : kOwn;
        }
        if (get_attgenerated(entry->relid, static_cast<AttrNumber>(column)) == '\0') {
            return kOwn;
        }
        Relation table = table_open(entry->relid, AccessShareLock);
        Node* generated = build_column_default(table, column);
        table_close(table, NoLock);
        Query* row = MakeSelect();
        row->rtable = list_make1(As(entry));
        return OfExpression(generated, {row, nullptr});
    }

    Query* QueryOfView(Oid relation) {
        for (const View* view : Each<View>(views_)) {
            if (view->relation == relation) {
                return view->query;
            }
        }
        views_ = lappend(views_, pg::New(View{relation, StoredQueryOf(relation, nullptr)}));
        return As<View>(llast(views_))->query;
    }

    const Rule& rule_;
    List* traced_ = NIL;
    List* views_ = NIL;
    Oid source_ = InvalidOid;
};
static_assert(std::is_trivially_destructible_v<Tracer>, "it lives inside pg::Call");

// Replaces the value by 1. A null, as from an outer join, stays and is reported like any other.
void MakeOne(TargetEntry* output) {
    Expr* value = output->expr;
    Node* one = coerce_to_target_type(nullptr, As(pg::MakeInteger(1)), INT4OID, pg::TypeOf(value),
                                      exprTypmod(As(value)), COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
    output->expr = pg::NullUnless(make_notclause(IsNull(value)), As<Expr>(one));
}

bool IsUnionOnly(const Node* node) {
    const auto* operation = As<SetOperationStmt>(node);
    return IsA(node, RangeTblRef) ||
           (operation->op == SETOP_UNION && IsUnionOnly(operation->larg) && IsUnionOnly(operation->rarg));
}

// MakeOne() in those branches of a UNION that pass a probability on. False if the statement is no plain
// UNION, or one branch mixes both kinds.
bool MakeOneInBranches(Tracer& tracer, Query* statement, int column) {
    if (statement->setOperations == nullptr || !IsUnionOnly(statement->setOperations) ||
        statement->limitCount != nullptr || statement->limitOffset != nullptr) {
        return false;
    }
    const Scope scope{statement, nullptr};
    for (RangeTblEntry* branch : Each<RangeTblEntry>(statement->rtable)) {
        const Origins origins = tracer.OfOutput(branch->subquery, column, &scope);
        if (origins == kPassed) {
            branch->subquery = Wrap(branch->subquery);
            MakeOne(OutputAt(branch->subquery, column));
        } else if ((origins & kPassed) != 0) {
            return false;
        }
    }
    return true;
}

}  // namespace

void KeepOwnChance(const Rule& rule, Query* statement) {
    if (rule.declared_reads.empty()) {
        return;
    }
    Tracer tracer(rule);
    const Origins origins = tracer.OfOutput(statement, OutputCount(statement), nullptr);
    if (FormulaOf(origins) == kOwn) {
        return;
    }
    if (origins == kPassed) {
        MakeOne(LastOutput(statement));
        return;
    }
    const char* source = get_rel_name(tracer.source());
    if ((origins & kComputed) != 0) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
            errmsg("rule \"%s\" computes its probability from that of the uncertain events \"%s\"",
                   rule.name.c_str(), source),
            errdetail("Inference already allows for the chance that those occur, so it would count twice."),
            errhint("Give only the rule's own chance, such as 0.9 for probability * 0.9, or leave the "
                    "column out."));
    }
    const Var* given = linitial_node(Var, pull_var_clause(As(LastOutput(statement)->expr), 0));
    if (!MakeOneInBranches(tracer, rt_fetch(1, statement->rtable)->subquery, given->varattno)) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
            errmsg("rule \"%s\" mixes the probability of the uncertain events \"%s\" with other chances",
                   rule.name.c_str(), source),
            errdetail("Inference already allows for the chance that those occur, so it would count twice."),
            errhint("Give 1 as the probability where \"%s\" is read, or write a rule for each case.",
                    source));
    }
}

}  // namespace acer
