#include "pg/trees/query_tree.h"

#include <utility>

extern "C" {
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/array.h"
}

namespace acer {
namespace {

List* ColumnNames(int count) {
    List* names = NIL;
    for (int column = 1; column <= count; ++column) {
        names = lappend(names, makeString(psprintf("f%d", column)));
    }
    return names;
}

struct ColumnTypes {
    List* types;
    List* typmods;
    List* collations;

    Var* Column(int entry, int column) const {
        return makeVar(entry, static_cast<AttrNumber>(column), list_nth_oid(types, column - 1),
                       list_nth_int(typmods, column - 1), list_nth_oid(collations, column - 1), 0);
    }
};

ColumnTypes TypesOf(List* models) {
    ColumnTypes columns{};
    for (Node* model : Each(models)) {
        columns.types = lappend_oid(columns.types, exprType(model));
        columns.typmods = lappend_int(columns.typmods, exprTypmod(model));
        columns.collations = lappend_oid(columns.collations, exprCollation(model));
    }
    return columns;
}

Oid InternalFunction(const char* name) {
    // The server wants an array even where the number of arguments is left open.
    const Oid unused = InvalidOid;
    return LookupFuncName(list_make2(makeString(pstrdup("acer")), makeString(pstrdup(name))), -1, &unused,
                          false);
}

RangeTblEntry* MakeEntry(RTEKind kind, int columns, bool lateral) {
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = kind;
    entry->eref = makeAlias("grounded", ColumnNames(columns));
    entry->lateral = lateral;
    entry->inFromCl = true;
    return entry;
}

RangeTblRef* AddEntry(Query* query, RangeTblEntry* entry) {
    query->rtable = lappend(query->rtable, entry);
    RangeTblRef* reference = makeNode(RangeTblRef);
    reference->rtindex = list_length(query->rtable);
    return reference;
}

}  // namespace

Query* MakeSelect() {
    Query* query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->canSetTag = true;
    query->jointree = makeFromExpr(NIL, nullptr);
    return query;
}

int AddToFrom(Query* query, RangeTblEntry* entry) {
    query->jointree->fromlist = lappend(query->jointree->fromlist, AddEntry(query, entry));
    return list_length(query->rtable);
}

Query* SelectFromCopy(const RangeTblEntry* entry, int levels) {
    RangeTblEntry* copy = pg::Copy(entry);
    List* policies = std::exchange(copy->securityQuals, NIL);
    IncrementVarSublevelsUp_rtable(list_make1(copy), levels, 0);
    // A policy's Vars refer to the table by its entry's number, which is 1 in the new query.
    WalkDeep(policies, [](Node* node, int level) {
        if (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) == level) {
            As<Var>(node)->varnosyn = As<Var>(node)->varno = 1;
        }
        return true;
    });
    copy->securityQuals = policies;
    Query* query = MakeSelect();
    query->hasSubLinks = checkExprHasSubLink(As(policies));
    AddToFrom(query, copy);
    return query;
}

Node* MovedToCopy(const Node* expression, int entry) {
    Node* moved = pg::Copy(expression);
    IncrementVarSublevelsUp(moved, 1, 0);
    WalkDeep(moved, [&](Node* node, int level) {
        auto* column = As<Var>(node);
        if (IsA(node, Var) && static_cast<int>(column->varlevelsup) == level + 1 && column->varno == entry) {
            column->varno = 1;
            column->varnosyn = 0;
            --column->varlevelsup;
        }
        return true;
    });
    return moved;
}

RangeTblEntry* TableEntry(Oid table) {
    RangeTblEntry* entry = MakeEntry(RTE_RELATION, 0, false);
    entry->relid = table;
    entry->relkind = get_rel_relkind(table);
    entry->rellockmode = AccessShareLock;
    entry->inh = true;
    for (AttrNumber column = 1; char* name = get_attname(table, column, true); ++column) {
        entry->eref->colnames = lappend(entry->eref->colnames, makeString(name));
    }
    return entry;
}

RangeTblEntry* SubqueryEntry(Query* subquery, bool lateral) {
    RangeTblEntry* entry = MakeEntry(RTE_SUBQUERY, OutputCount(subquery), lateral);
    entry->subquery = subquery;
    return entry;
}

RangeTblEntry* LateralFunctionEntry(Expr* call, List* models) {
    RangeTblFunction* function = makeNode(RangeTblFunction);
    As<FuncExpr>(call)->funcretset = true;
    function->funcexpr = As(call);
    function->funccolcount = list_length(models);
    function->funccolnames = ColumnNames(list_length(models));
    const ColumnTypes columns = TypesOf(models);
    function->funccoltypes = columns.types;
    function->funccoltypmods = columns.typmods;
    function->funccolcollations = columns.collations;
    RangeTblEntry* entry = MakeEntry(RTE_FUNCTION, list_length(models), true);
    entry->functions = list_make1(function);
    return entry;
}

Query* EntryTree(const Query* query, int entry) {
    Query* tree = MakeSelect();
    tree->rtable = list_make1(rt_fetch(entry, query->rtable));
    return tree;
}

bool IsGrouped(const Query* query) {
    return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
           query->havingQual != nullptr;
}

int OutputCount(const Query* query) {
    return ExecCleanTargetListLength(query->targetList);
}

TargetEntry* OutputAt(const Query* query, int column) {
    return list_nth_node(TargetEntry, query->targetList, column - 1);
}

TargetEntry* LastOutput(const Query* query) {
    return OutputAt(query, OutputCount(query));
}

TargetEntry* AddOutput(Query* query, const void* expression) {
    TargetEntry* added =
        makeTargetEntry(As<Expr>(expression), 0, psprintf("f%d", OutputCount(query) + 1), false);
    query->targetList = list_insert_nth(query->targetList, OutputCount(query), added);
    AttrNumber number = 0;
    for (TargetEntry* target : Each<TargetEntry>(query->targetList)) {
        target->resno = ++number;
    }
    return added;
}

Var* ColumnOf(const Query* query, int entry, int column) {
    const RangeTblEntry* from = rt_fetch(entry, query->rtable);
    const auto number = static_cast<AttrNumber>(column);
    if (from->rtekind == RTE_SUBQUERY) {
        return makeVarFromTargetEntry(entry, OutputAt(from->subquery, column));
    }
    if (from->rtekind == RTE_FUNCTION) {
        const RangeTblFunction* function = linitial_node(RangeTblFunction, from->functions);
        return ColumnTypes{function->funccoltypes, function->funccoltypmods, function->funccolcollations}
            .Column(entry, column);
    }
    if (from->rtekind != RTE_RELATION) {
        return ColumnTypes{from->coltypes, from->coltypmods, from->colcollations}.Column(entry, column);
    }
    Var* variable = makeVar(entry, number, InvalidOid, -1, InvalidOid, 0);
    get_atttypetypmodcoll(from->relid, number, &variable->vartype, &variable->vartypmod,
                          &variable->varcollid);
    return variable;
}

Var* LastColumnOf(const Query* query, int entry) {
    return ColumnOf(query, entry, list_length(rt_fetch(entry, query->rtable)->eref->colnames));
}

Query* Wrap(Query* query) {
    IncrementVarSublevelsUp(As(query), 1, 1);
    Query* outer = MakeSelect();
    AddToFrom(outer, SubqueryEntry(query));
    for (int column = 1; column <= OutputCount(query); ++column) {
        AddOutput(outer, ColumnOf(outer, 1, column));
    }
    return outer;
}

Query* UnionAll(List* queries, List* models) {
    const ColumnTypes columns = TypesOf(models);
    Query* all = MakeSelect();
    for (Query* operand : Each<Query>(queries)) {
        IncrementVarSublevelsUp(As(operand), 1, 1);
        Node* leaf = As(AddEntry(all, SubqueryEntry(operand)));
        if (all->setOperations == nullptr) {
            all->setOperations = leaf;
            continue;
        }
        SetOperationStmt* both = makeNode(SetOperationStmt);
        both->op = SETOP_UNION;
        both->all = true;
        both->larg = all->setOperations;
        both->rarg = leaf;
        both->colTypes = columns.types;
        both->colTypmods = columns.typmods;
        both->colCollations = columns.collations;
        all->setOperations = As(both);
    }
    for (int column = 1; column <= list_length(models); ++column) {
        AddOutput(all, columns.Column(1, column));
    }
    return Wrap(all);
}

void AddCondition(Query* query, const void* condition) {
    query->jointree->quals = make_and_qual(query->jointree->quals, As(condition));
    query->hasSubLinks |= checkExprHasSubLink(As(condition));
}

List* TermsOf(const Node* condition) {
    List* terms = NIL;
    pg::Walk(condition, [&](Node* node) {
        const bool enter = is_andclause(node) || IsA(node, List);
        terms = enter ? terms : lappend(terms, node);
        return enter;
    });
    return terms;
}

Expr* CallInternal(const char* name, Oid result_type, List* arguments) {
    return As<Expr>(makeFuncExpr(InternalFunction(name), result_type, arguments, InvalidOid, InvalidOid,
                                 COERCE_EXPLICIT_CALL));
}

bool IsInternalCall(const void* expression, const char* name) {
    const Oid function = IsA(expression, FuncExpr) ? As<FuncExpr>(expression)->funcid : InvalidOid;
    // Compare the name first: the lookup would fail if an older version of the extension lacks the function.
    return function >= FirstNormalObjectId && strcmp(get_func_name(function), name) == 0 &&
           function == InternalFunction(name);
}

Expr* InternalAggregate(const char* name, Oid result_type, const void* value) {
    Aggref* call = makeNode(Aggref);
    call->aggfnoid = InternalFunction(name);
    call->aggtype = result_type;
    call->aggargtypes = list_make1_oid(pg::TypeOf(value));
    call->args = list_make1(makeTargetEntry(As<Expr>(value), 1, nullptr, false));
    call->aggkind = AGGKIND_NORMAL;
    call->aggsplit = AGGSPLIT_SIMPLE;
    call->aggno = call->aggtransno = call->location = -1;
    return As<Expr>(call);
}

Expr* ArrayAggregate(const void* value) {
    return InternalAggregate("_collect", get_array_type(pg::TypeOf(value)), value);
}

Expr* IsNull(const void* value) {
    NullTest* test = makeNode(NullTest);
    test->arg = pg::Copy(As<Expr>(value));
    test->nulltesttype = IS_NULL;
    test->location = -1;
    return As<Expr>(test);
}

Expr* IsAmong(Var* column, std::span<const Datum> values) {
    const Oid type = getBaseType(column->vartype);
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(type, &length, &by_value, &alignment);
    ArrayType* array = construct_array(const_cast<Datum*>(values.data()), static_cast<int>(values.size()),
                                       type, length, by_value, alignment);
    ScalarArrayOpExpr* among = makeNode(ScalarArrayOpExpr);
    get_sort_group_operators(type, false, true, false, nullptr, &among->opno, nullptr, nullptr);
    among->useOr = true;
    among->inputcollid = column->varcollid;
    among->args = list_make2(column, makeConst(get_array_type(type), -1, column->varcollid, -1,
                                               PointerGetDatum(array), false, false));
    among->location = -1;
    return As<Expr>(among);
}

Expr* MakeSubLink(SubLinkType kind, Query* query) {
    SubLink* link = makeNode(SubLink);
    link->subLinkType = kind;
    link->subselect = As(query);
    link->location = -1;
    return As<Expr>(link);
}

Expr* MakeRecord(List* values) {
    return As<Expr>(pg::MakeRow(values, ColumnNames(list_length(values))));
}

}  // namespace acer
