// One pass of PostgreSQL's analyser types everything. When it reaches the marker in a clause's select
// list, the source's columns are in scope; the column hook then analyses the clause's expressions, and
// answers with a row of nulls that has the output's names and types. Once the whole statement is
// analysed, the real expressions take the place of those nulls.
#include "query/frontend/lowering.h"

#include <map>

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/nodes.h"
#include "query/analysis/window.h"
#include "query/frontend/binding.h"
#include "query/frontend/edge_negations.h"
#include "query/frontend/raw_calls.h"

extern "C" {
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parse_oper.h"
#include "parser/parse_relation.h"
#include "parser/parse_target.h"
#include "parser/parser.h"
#include "utils/datum.h"
}

namespace acer {
namespace {

// The clause whose expressions are being analysed.
struct Scope {
    ParseState* parser;
    const Pattern* pattern;
    bool sees_variables;
    const Scope* outer;
};

struct Lowering {
    const RewrittenStatement& statement;
    const Parameters& parameters;
    ReuseNotes* notes;
    std::map<int, List*> expressions = {};  // each clause's, unanalysed, by its marker's location
    std::map<int, const char*> qualifiers = {};
    const Scope* scope = nullptr;
    Node* having = nullptr;  // from a clause's select list to its HAVING, which is analysed next
};

// Like pg::Call(), but also turns acer's own errors into server errors, with their locations as cursors in
// the rewritten text.
template <typename Body>
auto CallWithCursor(const Lowering& lowering, Body body) {
    try {
        return pg::Call(body);
    } catch (const Error& error) {
        ErrorData* data = pg::ToErrorData(error);
        data->cursorpos =
            error.location() < 0 ? 0 : 1 + pg::Call([&] {
                                           return pg_mbstrlen_with_len(lowering.statement.text.c_str(),
                                                                       error.location());
                                       });
        throw pg::ServerError(data);
    }
}

const char* FieldName(const ColumnRef* column, int index) {
    void* field = list_nth(column->fields, index);
    return IsA(field, String) ? strVal(field) : "*";
}

ParseNamespaceItem* SourceOf(const ParseState* parser) {
    return As<ParseNamespaceItem>(llast(parser->p_namespace));
}

[[noreturn]] void ThrowUnknownColumn(const ParseState* parser, const char* name, int location) {
    constexpr int kMostListed = 30;
    StringInfo list = makeStringInfo();
    int listed = 0;
    for (String* column : Each<String>(SourceOf(parser)->p_names->colnames)) {
        if (*column->sval != '\0' && ++listed <= kMostListed) {
            appendStringInfo(list, "%s%s", listed > 1 ? ", " : "", quote_identifier(column->sval));
        }
    }
    throw Error(sqlstate::kUndefinedColumn, std::string("column \"") + name + "\" does not exist")
        .At(location)
        .Hint(std::string("The source's columns are ") + list->data +
              (listed > kMostListed ? " and others." : "."));
}

Node* ResolveUnknown(ParseState* parser, Node* expression) {
    return exprType(expression) != UNKNOWNOID ? expression
                                              : coerce_to_specific_type(parser, expression, TEXTOID, "");
}

class ClauseLowering {
public:
    ClauseLowering(Lowering& lowering, ParseState* parser, int location)
        : lowering_(lowering),
          parser_(parser),
          clause_(lowering.statement.clauses.at(location)),
          unanalysed_(pg::Copy(lowering.expressions.at(location))),
          scope_{parser, &clause_.pattern, false, lowering.scope},
          binder_(lowering.statement, clause_.pattern, lowering.qualifiers) {}

    // Returns the row of nulls.
    Node* Run() {
        lowering_.scope = &scope_;
        const bool all_rows = clause_.pattern.output != Output::kOneRow;
        for (const Clause::Named& key : clause_.partition_by) {
            Expr* value = AnalyseKey("PARTITION BY", key.name.empty());
            if (!key.name.empty()) {
                AddOutput(pstrdup(key.name.c_str()), MakePick({pg::Copy(value)}), As(value));
            }
            AddPart(Marker::kPartitionBy, list_make1(MakePick({value})));
        }
        Expr* time = nullptr;
        for (const Clause::OrderKey& key : clause_.order_by) {
            Expr* value = AnalyseKey("ORDER BY", all_rows && IsA(Upcoming(), ColumnRef));
            time = time != nullptr ? time : value;
            AddPart(Marker::kOrderBy, list_make3(MakePick({value}), makeBoolConst(key.descending, false),
                                                 makeBoolConst(key.nulls_first, false)));
        }
        scope_.sees_variables = true;
        for (const Clause::Named& measure : clause_.measures) {
            Node* value = ResolveUnknown(parser_, Analyse(TakeNext()));
            AddOutput(pstrdup(measure.name.c_str()), binder_.BindMeasure(value), value);
        }
        if (clause_.within) {
            NeedValuesIn(Upcoming());
            AddPart(Marker::kWithin,
                    list_make1(CoerceWindowWidth(parser_, pg::TypeOf(time), Analyse(TakeNext()))));
        }
        for (const Clause::Named& definition : clause_.definitions) {
            AddTerms(definition.name.c_str(), TakeNext());
        }
        if (!clause_.within) {
            CheckEdgeNegations(clause_, parts_, time);
        }
        if (all_rows) {
            AddSourceColumns();
        }
        lowering_.scope = scope_.outer;
        lowering_.having = MakeHaving();
        return As(pg::MakeRow(nulls_, names_));
    }

private:
    Node* Upcoming() const { return As(list_nth(unanalysed_, next_)); }
    Node* TakeNext() { return As(list_nth(unanalysed_, next_++)); }
    Node* Analyse(Node* expression) { return transformExpr(parser_, expression, EXPR_KIND_SELECT_TARGET); }
    void NeedValuesIn(Node* expression) {
        if (lowering_.notes != nullptr) {
            lowering_.notes->NeedValuesIn(expression);
        }
    }
    void AddPart(Marker marker, List* arguments) {
        parts_ = lappend(parts_, MakeMarker(marker, BOOLOID, arguments));
    }

    Expr* AnalyseKey(const char* place, bool is_output) {
        Node* written = TakeNext();
        const int location = exprLocation(written);
        if (IsA(written, A_Const) && IsA(&As<A_Const>(written)->val, Integer)) {
            throw Error(sqlstate::kSyntaxError,
                        std::string(place) + " in MATCH_RECOGNIZE takes no column number")
                .At(location)
                .Hint("Name the column.");
        }
        // Keys are compared with each other, and with the expressions of indexes and partitions.
        NeedValuesIn(written);
        Node* key = ResolveUnknown(parser_, Analyse(written));
        pg::Walk(key, [&](Node* node) {
            binder_.CheckAllowed(node, place);
            if (IsA(node, Aggref)) {
                throw Error(sqlstate::kGroupingError,
                            std::string("aggregate functions are not allowed in ") + place)
                    .At(exprLocation(node))
                    .Hint("Aggregate in a subquery, and make that the source.");
            }
            return true;
        });
        ParseCallbackState position;
        setup_parser_errposition_callback(&position, parser_, location);
        get_sort_group_operators(exprType(key), true, false, false, nullptr, nullptr, nullptr, nullptr);
        cancel_parser_errposition_callback(&position);
        if (is_output) {
            AddColumnOnce(FigureColname(written), key);
        }
        return As<Expr>(key);
    }

    // Splits a condition at its ANDs as written, before the planner can merge or simplify the terms.
    void AddTerms(const char* variable, Node* condition) {
        if (IsA(condition, BoolExpr) && As<BoolExpr>(condition)->boolop == AND_EXPR) {
            check_stack_depth();
            for (Node* term : Each(As<BoolExpr>(condition)->args)) {
                AddTerms(variable, term);
            }
            return;
        }
        // Analysis changes a subquery in place.
        Node* term = Analyse(lowering_.notes != nullptr ? pg::Copy(condition) : condition);
        Node* boolean = coerce_to_target_type(parser_, term, exprType(term), BOOLOID, -1, COERCION_ASSIGNMENT,
                                              COERCE_IMPLICIT_CAST, -1);
        if (boolean == nullptr) {
            const char* type = format_type_be(exprType(term));
            throw Error(sqlstate::kDatatypeMismatch,
                        std::string("condition must be type boolean, not type ") + type)
                .At(exprLocation(term))
                .Hint("Compare it with something, as in A AS A.price > 10.");
        }
        Expr* bound = binder_.BindTerm(variable, boolean);
        if (lowering_.notes != nullptr) {
            lowering_.notes->NoteTerm(condition, bound);
        }
        parts_ = lappend(parts_, bound);
    }

    void AddSourceColumns() {
        List* names = NIL;
        List* columns = pg::VarsOfItem(parser_, SourceOf(parser_), &names);
        for (int i = 0; i < list_length(columns); ++i) {
            markVarForSelectPriv(parser_, list_nth_node(Var, columns, i));
            AddColumnOnce(strVal(list_nth(names, i)), As(list_nth(columns, i)));
        }
    }

    void AddColumnOnce(char* name, Node* column) {
        if (!list_member(columns_, column)) {
            columns_ = lappend(columns_, column);
            AddOutput(name, MakePick({As<Expr>(pg::Copy(column))}), column);
        }
    }

    void AddOutput(char* name, Expr* bound, Node* written) {
        const Oid type = exprType(written);
        const bool navigates =
            MarkerOf(written) == Marker::kNavigate || MarkerOf(written) == Marker::kNavigateBy;
        const int32 typmod = exprTypmod(navigates ? As(ReadPick(bound).value) : written);
        Node* output = As(MakeMarker(Marker::kOutput, type, list_make1(bound)));
        if (typmod >= 0) {
            output = As(makeRelabelType(As<Expr>(output), type, typmod, InvalidOid, COERCE_EXPLICIT_CAST));
        }
        assign_expr_collations(parser_, output);
        names_ = lappend(names_, makeString(name));
        outputs_ = lappend(outputs_, output);
        nulls_ = lappend(nulls_, makeNullConst(type, typmod, exprCollation(output)));
    }

    // The outputs travel as a fourth argument, until MoveOutputs().
    Node* MakeHaving() {
        FuncCall* count_star = makeFuncCall(SystemFuncName(pstrdup("count")), NIL, COERCE_EXPLICIT_CALL, -1);
        count_star->agg_star = true;
        Node* count = Analyse(As(count_star));
        Expr* pattern = nullptr;
        {
            const std::string text = PrintWithOptions(clause_.pattern);
            pattern = pg::Call([&] { return MakeText(text.c_str()); });
        }
        return As(
            MakeMarker(Marker::kRecognize, BOOLOID,
                       list_make4(pattern, MakeParts(parts_), count, As(pg::MakeRow(outputs_, names_)))));
    }

    Lowering& lowering_;
    ParseState* parser_;
    const Clause& clause_;
    List* unanalysed_;
    int next_ = 0;
    Scope scope_;
    Binder binder_;
    List* parts_ = NIL;
    List* columns_ = NIL;  // the keys and source columns that are already put out
    List* names_ = NIL;
    List* outputs_ = NIL;
    List* nulls_ = NIL;
};
static_assert(std::is_trivially_destructible_v<ClauseLowering>, "it lives inside pg::Call");

Node* ResolveVariableColumn(Lowering& lowering, ParseState* parser, const ColumnRef* column) {
    lowering.qualifiers[column->location] = FieldName(column, 0);
    if (IsA(lsecond(column->fields), A_Star)) {
        Var* row = makeWholeRowVar(SourceOf(parser)->p_rte, SourceOf(parser)->p_rtindex, 0, true);
        row->location = column->location;
        markVarForSelectPriv(parser, row);
        return As(row);
    }
    Node* value = colNameToVar(parser, FieldName(column, 1), true, column->location);
    if (value == nullptr) {
        ThrowUnknownColumn(parser, FieldName(column, 1), column->location);
    }
    if (list_length(column->fields) > 2) {
        throw Error(sqlstate::kSyntaxError, "too many dotted names after a pattern variable")
            .At(column->location)
            .Hint("For a field of a composite column, write (A.column).field.");
    }
    return value;
}

Node* BeforeColumn(Lowering& lowering, ParseState* parser, ColumnRef* column) {
    if (lowering.expressions.contains(column->location)) {
        return list_length(column->fields) == 1 ? lowering.having
                                                : ClauseLowering(lowering, parser, column->location).Run();
    }
    const Scope* scope = lowering.scope;
    if (scope != nullptr && scope->parser == parser && scope->sees_variables &&
        list_length(column->fields) > 1 && scope->pattern->Resolve(FieldName(column, 0))) {
        return ResolveVariableColumn(lowering, parser, column);
    }
    return nullptr;
}

// PostgreSQL would blame a missing FROM item.
void ExplainUnknownColumn(const Lowering& lowering, ParseState* parser, const ColumnRef* column) {
    const Scope* scope = lowering.scope;
    const int names = list_length(column->fields);
    if (scope == nullptr || names > 2) {
        return;
    }
    const char* first = FieldName(column, 0);
    int levels_up = 0;
    const bool is_table =
        names == 2 && refnameNamespaceItem(parser, nullptr, first, column->location, &levels_up) != nullptr;
    if (names == 2 && !is_table && scope->pattern->Resolve(first)) {
        const bool in_subquery = scope->parser != parser;
        throw Error(sqlstate::kFeatureNotSupported,
                    std::string("pattern variable \"") + first + "\" cannot be used " +
                        (in_subquery ? "in a subquery" : "before rows are matched"))
            .At(column->location)
            .Hint(in_subquery ? "Join in the source instead, or write A.column IN (SELECT ...)."
                              : "In PARTITION BY and ORDER BY, name the column alone.");
    }
    if (scope->parser != parser || (is_table && levels_up > 0)) {
        return;
    }
    if (names == 1 || is_table) {
        ThrowUnknownColumn(parser, FieldName(column, names - 1), column->location);
    }
    scope->pattern->ThrowUnknownVariable(first, column->location);
}

template <typename Body>
Node* RunHook(ParseState* parser, Body body) {
    Lowering& lowering = *static_cast<Lowering*>(parser->p_ref_hook_state);
    return pg::Enter([&] { return CallWithCursor(lowering, [&]() -> Node* { return body(lowering); }); });
}

void InstallHooks(ParseState* top, void* state) {
    top->p_ref_hook_state = state;
    top->p_paramref_hook = [](ParseState* parser, ParamRef* parameter) {
        return RunHook(parser, [&](Lowering& lowering) {
            return lowering.parameters.Reference(parameter->number, parameter->location);
        });
    };
    top->p_pre_columnref_hook = [](ParseState* parser, ColumnRef* column) {
        return RunHook(parser, [&](Lowering& lowering) { return BeforeColumn(lowering, parser, column); });
    };
    top->p_post_columnref_hook = [](ParseState* parser, ColumnRef* column, Node* found) {
        return found != nullptr ? nullptr : RunHook(parser, [&](Lowering& lowering) {
            ExplainUnknownColumn(lowering, parser, column);
            return nullptr;
        });
    };
}

// Takes each clause's expressions out of its HAVING, and leaves the marker there.
void DetachExpressions(Lowering& lowering, Node* tree) {
    pg::WalkRaw(tree, [&](Node* node) {
        auto* select = As<SelectStmt>(node);
        if (!IsA(node, SelectStmt) || select->targetList == NIL) {
            return;
        }
        const int location = linitial_node(ResTarget, select->targetList)->location;
        if (!lowering.statement.clauses.contains(location)) {
            return;
        }
        if (select->havingClause == nullptr || !IsA(select->havingClause, RowExpr) ||
            select->whereClause != nullptr) {
            throw Error(sqlstate::kSyntaxError, "MATCH_RECOGNIZE must directly follow a FROM item")
                .At(location)
                .Hint("To filter first, write FROM (SELECT * FROM events WHERE ...) MATCH_RECOGNIZE (...).");
        }
        lowering.expressions[location] = As<RowExpr>(select->havingClause)->args;
        ColumnRef* marker = makeNode(ColumnRef);
        marker->fields = list_make1(makeString(pstrdup(kClauseMarker)));
        marker->location = location;
        select->havingClause = As(marker);
    });
}

// Puts a clause's outputs in the place of its nulls. Any other query is left as it is.
void MoveOutputs(Query* query) {
    auto* recognize = As<FuncExpr>(query->havingQual);
    if (MarkerOf(recognize) != Marker::kRecognize || list_length(recognize->args) != 4) {
        return;
    }
    List* outputs = As<RowExpr>(llast(recognize->args))->args;
    recognize->args = list_delete_last(recognize->args);
    for (int i = 0; i < list_length(outputs); ++i) {
        list_nth_node(TargetEntry, query->targetList, i)->expr = As<Expr>(list_nth(outputs, i));
    }
}

// The server leaves constants out of a query's id. Markers hold the pattern and its variables as constants,
// so different patterns would otherwise share an id.
void MixIntoQueryId(Query* query, const Node* call) {
    const bool picks = IsA(call, Aggref);
    for (Node* argument : Each(picks ? As<Aggref>(call)->args : As<FuncExpr>(call)->args)) {
        const auto* constant = picks ? As<Const>(As<TargetEntry>(argument)->expr) : As<Const>(argument);
        // The user's own constants have a location.
        if (IsA(constant, Const) && constant->location < 0 && !constant->constisnull) {
            query->queryId = hash_combine64(
                query->queryId,
                datum_image_hash(constant->constvalue, constant->constbyval, constant->constlen));
        }
    }
}

[[noreturn]] void ThrowNotOneSelect(int location) {
    throw Error(sqlstate::kFeatureNotSupported, "statement must be a single SELECT")
        .At(location)
        .Hint("To store matches, write INSERT INTO ... SELECT * FROM acer.query(...) around it.");
}

}  // namespace

Query* Lower(const RewrittenStatement& statement, const Parameters& parameters, ReuseNotes* notes) {
    Lowering lowering{statement, parameters, notes};
    return CallWithCursor(lowering, [&] {
        // The analysed tree may point into the text.
        const char* text = pstrdup(statement.text.c_str());
        List* statements = raw_parser(text, RAW_PARSE_DEFAULT);
        if (list_length(statements) != 1 || !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt)) {
            // Before 18 a statement begins just after the semicolon.
            const int second =
                list_length(statements) > 1 ? lsecond_node(RawStmt, statements)->stmt_location : 0;
            ThrowNotOneSelect(second == 0 ? 0 : second + static_cast<int>(strspn(text + second, " \t\r\n")));
        }
        RawStmt* raw = linitial_node(RawStmt, statements);
        pg::WalkRaw(raw->stmt, [&](Node* node) {
            if (IsA(node, FuncCall)) {
                CheckRawCall(statement, As<FuncCall>(node));
            }
        });
        if (notes != nullptr) {
            notes->NoteStatement(statement, raw->stmt);
        }
        DetachExpressions(lowering, raw->stmt);
        Query* query = parse_analyze_withcb(raw, text, InstallHooks, &lowering, nullptr);
        if (query->commandType != CMD_SELECT || query->hasModifyingCTE) {
            ThrowNotOneSelect(0);
        }
        WalkDeep(query, [&](Node* node, int) {
            if (IsA(node, Query)) {
                MoveOutputs(As<Query>(node));
            } else if (query->queryId != 0 && MarkerOf(node) != Marker::kNone) {
                MixIntoQueryId(query, node);
            }
            return true;
        });
        if (notes != nullptr) {
            notes->NoteQuery(query);
        }
        return query;
    });
}

}  // namespace acer
