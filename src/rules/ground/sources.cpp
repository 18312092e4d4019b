#include "rules/ground/sources.h"

#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/replaced_paths.h"
#include "rules/catalog/independence.h"
#include "rules/run/remote_table.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/datum.h"
}

namespace acer {
namespace {

// Whether (tableoid, ctid) tells its rows apart.
bool HasTids(const RangeTblEntry* entry) {
    if (entry->rtekind != RTE_RELATION || IsRemoteTable(entry)) {
        return false;
    }
    List* tables = entry->inh ? find_all_inheritors(entry->relid, AccessShareLock, nullptr)
                              : list_make1_oid(entry->relid);
    for (int i = 0; i < list_length(tables); ++i) {
        if (get_rel_relkind(list_nth_oid(tables, i)) == RELKIND_FOREIGN_TABLE) {
            return false;
        }
    }
    return !RuleRunner::OthersMakePaths() || !ScanWouldBeReplaced(entry->relid, entry->inh);
}

// Whether a table's row can be fetched again by its ctid, with all its values.
bool CanFetchAgain(const RangeTblEntry* entry) {
    return HasTids(entry) && VirtualColumnsOf(entry->relid) == NIL;
}

List* TidColumnsOf(int entry) {
    return list_make2(makeVar(entry, TableOidAttributeNumber, OIDOID, -1, InvalidOid, 0),
                      makeVar(entry, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0));
}

// The entry of the one table that a view only filters and projects, or 0.
int SoleTableOf(const Query* view) {
    List* from = view->jointree->fromlist;
    const bool plain = !IsGrouped(view) && !view->hasWindowFuncs && !view->hasTargetSRFs &&
                       view->distinctClause == NIL && view->limitCount == nullptr &&
                       view->limitOffset == nullptr && list_length(from) == 1 &&
                       IsA(linitial(from), RangeTblRef);
    const int entry = plain ? linitial_node(RangeTblRef, from)->rtindex : 0;
    return entry != 0 && HasTids(rt_fetch(entry, view->rtable)) ? entry : 0;
}

// Turns the entry into a subquery. The planner checks privileges on every entry, even one that nothing
// refers to, so `checked` keeps those of the relation.
void BecomeSubquery(RangeTblEntry* entry, Query* subquery, const RangeTblEntry* checked) {
    if (checked != nullptr) {
        RangeTblEntry* kept = pg::Copy(checked);
        kept->securityQuals = NIL;
        kept->tablesample = nullptr;
        kept->inh = false;
        SetUncertaintyMark(kept, UncertaintyMark::kResolved);
        subquery->rtable = lappend(subquery->rtable, kept);
    }
    Alias* names = entry->eref;
    *entry = *SubqueryEntry(subquery);
    entry->eref = names;
}

// Gives the subquery a column for each of the relation's, dropped ones too.
template <typename Column>
void AddRelationColumns(Query* subquery, Oid relation, Column column) {
    Relation opened = table_open(relation, NoLock);
    const TupleDesc shape = RelationGetDescr(opened);
    for (int i = 0; i < shape->natts; ++i) {
        AddOutput(subquery, TupleDescAttr(shape, i)->attisdropped ? As(makeNullConst(INT4OID, -1, InvalidOid))
                                                                  : As(column(i + 1)));
    }
    table_close(opened, NoLock);
}

// The value with the column's type, for an expression that is planned and never run.
Node* CastForPlanning(Var* value, const FormData_pg_attribute* column) {
    if (value->vartype == column->atttypid) {
        return As(value);
    }
    CoerceViaIO* cast = makeNode(CoerceViaIO);
    cast->arg = As<Expr>(value);
    cast->resulttype = column->atttypid;
    cast->resultcollid = column->attcollation;
    cast->location = -1;
    return As(cast);
}

// Inlines uncertain WITH queries. Otherwise IsUncertain() would miss them in the entries that refer to them.
void InlineUncertainQueries(Query* query) {
    for (CommonTableExpr* with : Each<CommonTableExpr>(list_copy(query->cteList))) {
        if (with->cterecursive || !IsUncertain(with->ctequery)) {
            continue;
        }
        query->cteList = list_delete_ptr(query->cteList, with);
        WalkDeep(query, [&](Node* node, int level) {
            auto* entry = As<RangeTblEntry>(node);
            if (IsA(node, RangeTblEntry) && entry->rtekind == RTE_CTE &&
                static_cast<int>(entry->ctelevelsup) == level - 1 &&
                strcmp(entry->ctename, with->ctename) == 0) {
                Query* copy = pg::Copy(As<Query>(with->ctequery));
                IncrementVarSublevelsUp(As(copy), level - 1, 1);
                BecomeSubquery(entry, copy, nullptr);
            }
            return true;
        });
    }
}

// Possible events are not stored rows, so their system columns would be meaningless.
void CheckNoSystemColumns(const Query* query, int entry) {
    const bool reads = ContainsDeep(query, [&](Node* node, int level) {
        const auto* column = As<Var>(node);
        return IsA(node, Var) && column->varno == entry &&
               static_cast<int>(column->varlevelsup) == level - 1 && column->varattno < 0;
    });
    const RangeTblEntry* relation = rt_fetch(entry, query->rtable);
    if (reads || relation->tablesample != nullptr) {
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg(
                "the possible events of \"%s\" have no system columns, and cannot be sampled by TABLESAMPLE",
                get_rel_name(relation->relid)));
    }
}

// Leaves out the rows of entry 1 that have other ids, if the ids fit in an array.
void KeepToIds(Query* query, AttrNumber column, const Vector<Datum>& ids) {
    Var* id = ColumnOf(query, 1, column);
    if (OidIsValid(get_array_type(getBaseType(id->vartype))) && ids.size() <= MaxAllocSize / 1024) {
        AddCondition(query, IsAmong(id, ids));
    }
}

Datum CopyOf(Datum value, const FormData_pg_attribute* column, MemoryContext memory) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const Datum copy = column->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
                                            : datumCopy(value, column->attbyval, column->attlen);
    MemoryContextSwitchTo(caller);
    return copy;
}

}  // namespace

Sources::Sources(const RuleSet& rules, RuleRunner& runner, Circuit& circuit, const NodeNotes& notes,
                 bool reading)
    : rules_(rules), runner_(runner), circuit_(circuit), notes_(notes), reading_(reading) {}

void Sources::Close() {
    for (auto& [relation, declared] : declared_) {
        declared.events.Close();
        if (Tuplestorestate* rows = declared.stored.rows) {
            pg::Call([&] { tuplestore_end(rows); });
        }
    }
    for (auto& [type, events] : derived_) {
        events.Close();
    }
    pg::Call([&] { std::ranges::for_each(remote_rows_, tuplestore_end); });
}

DerivedEvents& Sources::Derived(Oid type) {
    const auto known = derived_.find(type);
    return known != derived_.end()
               ? known->second
               : derived_.try_emplace(type, type, rules_.ColumnsOf(type), circuit_, notes_).first->second;
}

bool Sources::FoundBadEvent() const {
    return std::ranges::any_of(declared_, [](const auto& entry) { return entry.second.events.failed(); });
}

Sources::Declared& Sources::DeclaredAs(const Declaration& declaration) {
    return declared_.try_emplace(declaration.relation, declaration, circuit_, notes_).first->second;
}

Query* Sources::Bind(Query* analysed) {
    return BindRewritten(pg::Call([&] { return pg::RewriteForEditing(analysed); }));
}

Query* Sources::BindRewritten(Query* query) {
    return pg::Call([&] {
        BindTree(query);
        // From the top down, so that what a query inlines has been inlined into first.
        WalkDeep(query, [](Node* node, int) {
            if (IsA(node, Query)) {
                InlineUncertainQueries(As<Query>(node));
            }
            return true;
        });
        return query;
    });
}

void Sources::BindTree(Query* query) {
    List* bound = NIL;  // subqueries that are not to be entered
    WalkDeep(query, [&](Node* node, int) {
        if (!IsA(node, Query) || list_member_ptr(bound, node)) {
            return !IsA(node, Query);
        }
        int number = 0;
        for (RangeTblEntry* entry : Each<RangeTblEntry>(As<Query>(node)->rtable)) {
            ++number;
            const bool is_relation = entry->rtekind == RTE_RELATION;
            if (is_relation && UncertaintyMarkOf(entry) == UncertaintyMark::kUnmarked &&
                (rules_.IsDerived(entry->relid) || IsRemoteTable(entry) ||
                 (rules_.DeclarationOf(entry->relid) != nullptr && entry->relkind != RELKIND_VIEW &&
                  !CanFetchAgain(entry)))) {
                CheckNoSystemColumns(As<Query>(node), number);
            }
            if (BindEntry(entry) && entry->rtekind == RTE_SUBQUERY) {
                bound = lappend(bound, entry->subquery);
            }
        }
        return true;
    });
}

bool Sources::BindEntry(RangeTblEntry* entry) {
    if (UncertaintyMarkOf(entry) != UncertaintyMark::kUnmarked) {
        return false;
    }
    // A policy decides who may see a row, not whether it occurred.
    MarkAllResolved(entry->securityQuals);
    const RangeTblEntry* view = pg::ExpandedView(entry);
    if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW) {
        // It only stands for the privileges on a view that has been expanded.
        SetUncertaintyMark(entry, UncertaintyMark::kResolved);
        return false;
    }
    const Oid relation = view != nullptr                  ? view->relid
                         : entry->rtekind == RTE_RELATION ? entry->relid
                                                          : InvalidOid;
    if (OidIsValid(relation)) {
        CheckIndependent(rules_, relation, entry->inh);
    }
    if (const Declaration* declaration = rules_.DeclarationOf(relation)) {
        BindDeclared(entry, *declaration);
    } else if (rules_.IsDerived(relation)) {
        BindDerived(entry);
    } else if (IsRemoteTable(entry)) {
        BindRemote(entry);
    } else {
        return false;
    }
    return true;
}

void Sources::BindDerived(RangeTblEntry* entry) {
    DerivedEvents& events = Derived(entry->relid);
    const EventColumns& columns = events.columns();
    const std::vector<AttrNumber>& attributes = columns.attributes;
    Query* subquery = MakeSelect();
    AddToFrom(subquery, runner_.EntryFor(events.Events()));
    AddRelationColumns(subquery, entry->relid, [&](int column) {
        // Whatever is no attribute gets the stand-in for the probability, which the runner lets no plan read.
        const auto found = std::ranges::find(attributes, column);
        Var* value = ColumnOf(subquery, 1, static_cast<int>(found - attributes.begin()) + 1);
        return found != attributes.end() ? As(value)
                                         : CastForPlanning(value, TupleDescAttr(columns.shape, column - 1));
    });
    BecomeSubquery(entry, subquery, entry);
}

void Sources::BindDeclared(RangeTblEntry* entry, const Declaration& declaration) {
    Declared& declared = DeclaredAs(declaration);
    if (declared.handle == nullptr) {
        declared.handle = runner_.HandleOf(&declared.events);
    }
    RangeTblEntry* checked = entry->rtekind == RTE_RELATION ? entry : pg::ExpandedView(entry);
    for (const AttrNumber column : {declaration.probability, declaration.id}) {
        if (column != InvalidAttrNumber) {
            pg::RequireColumn(checked, column);
        }
    }
    if (CanFetchAgain(entry)) {
        SetUncertaintyMark(entry, UncertaintyMark::kUncertain);
    } else if (HasTids(entry)) {
        Query* all_rows = SelectFromCopy(entry, 1);
        AddRelationColumns(all_rows, entry->relid, [&](int column) { return ColumnOf(all_rows, 1, column); });
        BecomeSubquery(entry, all_rows, nullptr);
        BindViewWithTids(entry, declared);
    } else if (entry->rtekind == RTE_SUBQUERY && SoleTableOf(entry->subquery) != 0) {
        BindViewWithTids(entry, declared);
    } else {
        BindStored(entry, declared);
        return;
    }
    if (!std::exchange(declared.bound, true) && declaration.id != InvalidAttrNumber) {
        const bool is_table = entry->rtekind == RTE_RELATION;
        declared.entry = pg::Copy(is_table ? entry : rt_fetch(1, entry->subquery->rtable));
        declared.entry->tablesample = nullptr;
        declared.entry->inh = is_table;
    }
}

// The rule's conditions reach the view's table, and its indexes.
void Sources::BindViewWithTids(RangeTblEntry* entry, const Declared& declared) {
    Query* view = entry->subquery;
    MarkAllResolved(view);
    List* values = NIL;
    for (int column = 1; column <= OutputCount(view); ++column) {
        values = lappend(values, pg::Copy(OutputAt(view, column)->expr));
    }
    List* arguments = lappend(lcons(declared.handle, TidColumnsOf(SoleTableOf(view))), MakeRecord(values));
    Query* subquery = Wrap(view);
    AddOutput(view, CallInternal("_view_event", INT4OID, arguments));
    RangeTblEntry* inner = SubqueryEntry(view);
    inner->security_barrier = entry->security_barrier;
    SetUncertaintyMark(inner, UncertaintyMark::kUncertain);
    linitial(subquery->rtable) = inner;
    BecomeSubquery(entry, subquery, nullptr);
}

// Rows without ctids are read once, so that every scan of them sees the same events.
void Sources::BindStored(RangeTblEntry* entry, Declared& declared) {
    const Oid relation = declared.events.declaration().relation;
    const bool is_remote = IsRemoteTable(entry);
    if (declared.stored.rows == nullptr) {
        Query* all_rows = SelectFromCopy(entry, 0);
        if (entry->rtekind == RTE_RELATION) {
            pg::RequireColumn(rt_fetch(1, all_rows->rtable), InvalidAttrNumber);
        }
        AddRelationColumns(all_rows, relation, [&](int column) { return ColumnOf(all_rows, 1, column); });
        MarkAllResolved(all_rows);
        Store(all_rows, declared, is_remote);
    }
    Query* subquery = MakeSelect();
    AddToFrom(subquery, runner_.EntryFor(declared.stored));
    AddRelationColumns(subquery, relation, [&](int column) { return ColumnOf(subquery, 1, column); });
    // A mere mention of a remote table would have the whole query taken over.
    BecomeSubquery(entry, subquery,
                   is_remote                        ? nullptr
                   : entry->rtekind == RTE_RELATION ? entry
                                                    : pg::ExpandedView(entry));
}

// Copies a certain remote table's rows, so that its extension does not take over the rule's query.
void Sources::BindRemote(RangeTblEntry* entry) {
    Query* all_rows = SelectFromCopy(entry, 0);
    pg::RequireColumn(rt_fetch(1, all_rows->rtable), InvalidAttrNumber);
    AddRelationColumns(all_rows, entry->relid, [&](int column) { return ColumnOf(all_rows, 1, column); });
    const StoredRows stored{ExecTypeFromTL(all_rows->targetList),
                            tuplestore_begin_heap(false, false, work_mem)};
    remote_rows_.push_back(stored.rows);
    if (reading_) {
        const char* subject = psprintf("table \"%s\"", get_rel_name(entry->relid));
        runner_.RunRemote(runner_.Plan(all_rows, subject), subject, [&](TupleTableSlot* row) {
            pg::Call([&] { tuplestore_puttupleslot(stored.rows, row); });
        });
    }
    RangeTblEntry* rows = runner_.EntryFor(stored);
    SetUncertaintyMark(rows, UncertaintyMark::kResolved);
    Query* subquery = MakeSelect();
    AddToFrom(subquery, rows);
    AddRelationColumns(subquery, entry->relid, [&](int column) { return ColumnOf(subquery, 1, column); });
    BecomeSubquery(entry, subquery, nullptr);
}

void Sources::Store(Query* all_rows, Declared& declared, bool is_remote) {
    const int columns = OutputCount(all_rows);
    AddOutput(all_rows, makeNullConst(INT4OID, -1, InvalidOid));
    declared.stored = {ExecTypeFromTL(all_rows->targetList), tuplestore_begin_heap(false, false, work_mem)};
    if (!reading_) {
        return;
    }
    Datum* values = palloc_array(Datum, columns + 1);
    bool* nulls = palloc0_array(bool, columns + 1);
    const char* subject =
        psprintf("uncertain events \"%s\"", get_rel_name(declared.events.declaration().relation));
    // A row must have the same draws as when it is fetched by its ctid, so dropped columns must not count.
    const TupleDesc shape = LockAndCopyShape(declared.events.declaration().relation);
    const auto run = is_remote ? &RuleRunner::RunRemote : &RuleRunner::Run;
    const auto store = [&](const TupleTableSlot* row) {
        std::copy_n(row->tts_values, columns, values);
        std::copy_n(row->tts_isnull, columns, nulls);
        values[columns] = UInt32GetDatum(declared.events.OfRow({shape, values, nulls, columns}));
        pg::Call([&] { tuplestore_putvalues(declared.stored.rows, declared.stored.shape, values, nulls); });
    };
    const AttrNumber id = declared.events.declaration().id;
    if (id == InvalidAttrNumber || !runner_.has_conditions()) {
        (runner_.*run)(runner_.Plan(all_rows, subject), subject, store);
        return;
    }

    // A draw picks among all of an event's alternatives, and the runner's conditions may hide some.
    const Vector<Datum>& ids = declared.ids_to_store;
    MemoryContext memory = CurrentMemoryContext;
    (runner_.*run)(runner_.Plan(pg::Copy(all_rows), subject), subject, [&](const TupleTableSlot* row) {
        if (row->tts_isnull[id - 1]) {
            store(row);
        } else {
            declared.ids_to_store.push_back(pg::Call(
                [&] { return CopyOf(row->tts_values[id - 1], TupleDescAttr(shape, id - 1), memory); }));
        }
    });
    if (!ids.empty()) {
        KeepToIds(all_rows, id, ids);
        (runner_.*run)(runner_.PlanWhole(all_rows, subject), subject, [&](const TupleTableSlot* row) {
            if (!row->tts_isnull[id - 1]) {
                store(row);
            }
        });
    }
}

Expr* Sources::TakeLineage(Query* query, int entry) {
    RangeTblEntry* source = rt_fetch(entry, query->rtable);
    ACER_ASSERT(UncertaintyMarkOf(source) == UncertaintyMark::kUncertain);
    SetUncertaintyMark(source, UncertaintyMark::kResolved);
    if (source->rtekind != RTE_RELATION) {
        return As<Expr>(LastColumnOf(query, entry));
    }
    return CallInternal("_event", INT4OID,
                        lcons(pg::Copy(declared_.at(source->relid).handle), TidColumnsOf(entry)));
}

// SELECT lineage FROM relation [WHERE id = ANY (ids)]
Query* Sources::AlternativesQuery(const Declared& declared, const Vector<Datum>* ids) {
    Query* query = SelectFromCopy(declared.entry, 0);
    AddOutput(query, TakeLineage(query, 1));
    if (ids != nullptr) {
        KeepToIds(query, declared.events.declaration().id, *ids);
    }
    return query;
}

void Sources::CompleteEvents(bool all) {
    for (auto& [relation, source] : declared_) {
        Declared& declared = source;
        if (declared.entry == nullptr) {
            continue;
        }
        const char* subject = "the alternatives of uncertain events";
        const auto ignore = [](const TupleTableSlot*) {};
        if (all) {
            Query* query = pg::Call([&] { return AlternativesQuery(declared, nullptr); });
            runner_.Run(runner_.Plan(query, subject), subject, ignore);
        }
        const Vector<Datum> ids = declared.events.TakeNewIds();
        // A network or an explanation shows every alternative that has been read.
        const bool hidden =
            (notes_.names != nullptr || notes_.draws != nullptr) && !declared.events.may_show_rows();
        if (!ids.empty() && !hidden && (!all || runner_.has_conditions())) {
            Query* query = pg::Call([&] { return AlternativesQuery(declared, &ids); });
            runner_.Run(runner_.PlanWhole(query, subject), subject, ignore);
        }
        declared.entry = all ? nullptr : declared.entry;
    }
}

}  // namespace acer
