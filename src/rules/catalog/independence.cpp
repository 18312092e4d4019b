#include "rules/catalog/independence.h"

#include <set>

#include "pg/runtime/guard.h"
#include "rules/catalog/reach.h"
#include "rules/catalog/store.h"
#include "rules/storage/relations.h"

extern "C" {
#include "catalog/pg_inherits.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

// The first of the relations that is uncertain, or InvalidOid.
Oid FirstUncertain(const RuleSet& rules, const List* relations) {
    for (int i = 0; i < list_length(relations); ++i) {
        const Oid relation = list_nth_oid(relations, i);
        if (rules.IsUncertain(relation)) {
            return relation;
        }
    }
    return InvalidOid;
}

// The table, and every other table that shows some of its rows: its children, and the parents of them all.
List* SharingRowsWith(Oid table) {
    List* family = find_all_inheritors(table, NoLock, nullptr);
    // A partition has one parent.
    const int with_own_parents =
        get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ? 1 : list_length(family);
    for (int i = 0; i < with_own_parents; ++i) {
        family = list_concat(family, AncestorsOf(list_nth_oid(family, i)));
    }
    return family;
}

// The relations from whose rows those of a view or a materialized view may be made.
List* SourcesOfView(Oid view) {
    const List* beneath = RelationsBeneath(view);
    List* sources = NIL;
    for (int i = 0; i < list_length(beneath); ++i) {
        sources = list_concat(sources, SharingRowsWith(list_nth_oid(beneath, i)));
    }
    return sources;
}

bool HasQuery(Oid relation) {
    const char kind = get_rel_relkind(relation);
    return kind == RELKIND_VIEW || kind == RELKIND_MATVIEW;
}

// An undeclared view is evaluated in each world, so it needs no check unless it is materialized.
void CheckView(const RuleSet& rules, Oid view) {
    const bool is_materialized = get_rel_relkind(view) == RELKIND_MATVIEW;
    const Oid source =
        is_materialized || rules.IsUncertain(view) ? FirstUncertain(rules, SourcesOfView(view)) : InvalidOid;
    if (!OidIsValid(source)) {
        return;
    }
    if (is_materialized) {
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("materialized view \"%s\" cannot stand for the uncertain events \"%s\" that it reads",
                       get_rel_name(view), get_rel_name(source)),
                errdetail("Its stored rows would not depend on which of those events occur."),
                errhint("Read \"%s\" directly, or through an ordinary view that is not declared.",
                        get_rel_name(source)));
    }
    ereport(
        ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
        errmsg("view \"%s\" cannot be declared uncertain, because it reads the uncertain events \"%s\"",
               get_rel_name(view), get_rel_name(source)),
        errdetail("One row would be two independent events."),
        errhint("Such a view is uncertain already. If it was declared, call acer.declare_certain on it."));
}

// Read through another table, uncertain rows would count as certain, or as different events.
void CheckTable(const RuleSet& rules, Oid table, bool with_children) {
    const List* ancestors = AncestorsOf(table);
    if (const Oid parent = FirstUncertain(rules, ancestors); OidIsValid(parent)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot read \"%s\", which holds part of the uncertain events \"%s\"",
                       get_rel_name(table), get_rel_name(parent)),
                errhint("Read the parent table, with a condition that selects this part."));
    }
    if (!with_children || !has_subclass(table)) {
        return;
    }
    List* others = SharingRowsWith(table);
    if (rules.IsUncertain(table)) {
        // Its declaration holds for its children, which cannot be read apart from it.
        others = list_difference_oid(others, find_all_inheritors(table, NoLock, nullptr));
    }
    if (const Oid other = FirstUncertain(rules, others); OidIsValid(other)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot read \"%s\", which shares rows with the uncertain events \"%s\"",
                       get_rel_name(table), get_rel_name(other)),
                errhint("Declare the one parent through which those rows are read, and no other table."));
    }
}

void CheckNotBeneath(Oid view, Oid relation) {
    if (HasQuery(view) && list_member_oid(SourcesOfView(view), relation)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("\"%s\" cannot be uncertain, because the uncertain view \"%s\" reads it",
                       get_rel_name(relation), get_rel_name(view)),
                errdetail("One row would be two independent events."),
                errhint("First call acer.declare_certain on the view. It then takes its uncertainty from "
                        "what it reads."));
    }
}

}  // namespace

void CheckIndependent(const RuleSet& rules, Oid relation, bool with_children) {
    if (HasQuery(relation)) {
        CheckView(rules, relation);
    } else {
        CheckTable(rules, relation, with_children);
    }
}

void CheckNewlyUncertain(const RuleSet& rules, Oid relation) {
    pg::Call([&] {
        if (HasQuery(relation)) {
            CheckView(rules, relation);
        }
        const List* declared = store::DeclaredRelations();
        for (int i = 0; i < list_length(declared); ++i) {
            CheckNotBeneath(list_nth_oid(declared, i), relation);
        }
    });
}

void CheckNamedApart(const std::vector<const Rule*>& rules) {
    std::set<std::string_view> names;
    for (const Rule* rule : rules) {
        if (!names.insert(rule->name).second) {
            pg::Call([&] {
                ereport(
                    ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                    errmsg("two rules that are needed together are both named \"%s\"", rule->name.c_str()),
                    errhint("Drop one, and create it again under another name."));
            });
        }
    }
}

}  // namespace acer
