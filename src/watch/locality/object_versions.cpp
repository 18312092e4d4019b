#include "watch/locality/object_versions.h"

#include "inference/circuit/circuit.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/stored_tree.h"
#include "rules/catalog/reach.h"
#include "rules/run/value_key.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "access/nbtree.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_am.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_database.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_config_map.h"
#include "catalog/pg_ts_dict.h"
#include "commands/defrem.h"
#include "rewrite/rewriteSupport.h"
#include "utils/catcache.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

template <typename Form>
const Form& FormOf(HeapTuple tuple) {
    return *reinterpret_cast<const Form*>(GETSTRUCT(tuple));
}

// A copy, or null.
HeapTuple RowOf(int cache, Oid id) {
    return SearchSysCacheCopy1(cache, ObjectIdGetDatum(id));
}

bool IsUsers(Oid object) {
    return object >= FirstNormalObjectId;
}

CatalogScan ScanConstraintsOf(Oid domain) {
    return {ConstraintRelationId, ConstraintTypidIndexId, nullptr, {Anum_pg_constraint_contypid, domain}};
}

// Visits each user column's row in pg_attribute. The type cache would wait for a lock on the relation.
template <typename Visit>
void ForEachColumn(Oid relation, Visit visit) {
    for (AttrNumber number = 1;
         HeapTuple tuple = SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(relation), Int16GetDatum(number));
         ++number) {
        visit(tuple);
    }
}

// Calls `visit` with each object of the catalog from that OID on that is not temporary, and with its schema.
template <typename Visit>
void ScanObjects(Oid catalog, Oid first, Visit visit) {
    Relation relation = table_open(catalog, AccessShareLock);
    const AttrNumber id = get_object_attnum_oid(catalog);
    const AttrNumber home = catalog == NamespaceRelationId ? id : get_object_attnum_namespace(catalog);
    ScanKeyData key;
    ScanKeyInit(&key, id, BTGreaterEqualStrategyNumber, F_OIDGE, ObjectIdGetDatum(first));
    SysScanDesc scan = systable_beginscan(relation, get_object_oid_index(catalog), true, nullptr, 1, &key);
    Oid lasting = InvalidOid;  // the last schema that was found not to be temporary
    while (HeapTuple tuple = systable_getnext(scan)) {
        CHECK_FOR_INTERRUPTS();
        bool is_null = false;
        const Oid schema =
            home != InvalidAttrNumber
                ? DatumGetObjectId(heap_getattr(tuple, home, RelationGetDescr(relation), &is_null))
                : InvalidOid;
        if (!OidIsValid(schema) || schema == lasting || !isAnyTempNamespace(schema)) {
            lasting = schema;
            visit(tuple, RelationGetDescr(relation), schema);
        }
    }
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
}

// Leaves out arrays and the row types of tables: every table has those, and a new table changes no result.
template <typename Visit>
void ForEachUsersType(Visit visit) {
    ScanObjects(TypeRelationId, FirstNormalObjectId, [&](HeapTuple tuple, TupleDesc, Oid) {
        const auto& type = FormOf<FormData_pg_type>(tuple);
        if (!OidIsValid(type.typelem) &&
            (type.typtype != TYPTYPE_COMPOSITE || get_rel_relkind(type.typrelid) == RELKIND_COMPOSITE_TYPE)) {
            visit(tuple, type);
        }
    });
}

// Adds up one hash for each object, so the order in which the objects are met does not matter.
class Versions {
public:
    uint64_t Of(const Query* query) {
        trees_ = list_make1(As(query));
        for (int i = 0; i < list_length(trees_); ++i) {
            is_in_body_ = i > 0;
            WalkDeep(list_nth(trees_, i), [&](Node* node, int) {
                AddNode(node);
                return true;
            });
        }
        return sum_;
    }

private:
    // Adds the object to the list, and returns whether it was missing.
    static bool IsNew(List*& met, Oid object) {
        const int before = list_length(met);
        met = list_append_unique_oid(met, object);
        return list_length(met) > before;
    }

    void AddNode(Node* node) {
        check_functions_in_node(
            node,
            [](Oid function, void* self) {
                As<Versions>(self)->AddFunction(function);
                return false;
            },
            this);
        if (IsA(node, RangeTblEntry)) {
            AddEntry(As<RangeTblEntry>(node));
        } else if (IsA(node, Const) && OidIsValid(CatalogNamedBy(As<Const>(node)->consttype))) {
            AddNamedObject(As<Const>(node));
        } else if (MayBringType(node)) {
            AddType(exprType(node));
            AddCollation(exprCollation(node));
        }
    }

    // An expanded view keeps an entry for its privileges. One in a function's body has not been expanded.
    void AddEntry(const RangeTblEntry* entry) {
        if (entry->rtekind != RTE_RELATION || entry->relkind != RELKIND_VIEW ||
            !IsNew(views_, entry->relid)) {
            return;
        }
        if (HeapTuple rule = SearchSysCacheCopy2(RULERELNAME, ObjectIdGetDatum(entry->relid),
                                                 CStringGetDatum(ViewSelectRuleName))) {
            sum_ += VersionOfRow(rule);
            trees_ = is_in_body_ ? lappend(trees_, StoredQueryOf(entry->relid, nullptr)) : trees_;
        }
    }

    // For a constant of a type such as regprocedure, which is how a lowered pattern names its aggregates.
    void AddNamedObject(const Const* constant) {
        const ObjectAddress object = {CatalogNamedBy(constant->consttype),
                                      DatumGetObjectId(constant->constvalue), 0};
        if (constant->constisnull) {
            return;
        }
        if (const char* name = IsUsers(object.objectId) ? getObjectIdentity(&object, true) : nullptr) {
            sum_ += KeyOfBytes(name);
        }
        if (object.classId == ProcedureRelationId) {
            AddFunction(object.objectId);
        } else if (object.classId == TSConfigRelationId || object.classId == TSDictionaryRelationId) {
            AddTextSearch();
        }
    }

    void AddFunction(Oid id) {
        HeapTuple tuple = IsUsers(id) && IsNew(functions_, id) ? RowOf(PROCOID, id) : nullptr;
        if (tuple == nullptr || FormOf<FormData_pg_proc>(tuple).pronamespace == store::Schema()) {
            return;
        }
        const auto& function = FormOf<FormData_pg_proc>(tuple);
        sum_ += VersionOfRow(tuple);
        AddType(function.prorettype);
        bool is_null = true;
        if (const Datum defaults = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proargdefaults, &is_null);
            !is_null) {
            trees_ = lappend(trees_, stringToNode(TextDatumGetCString(defaults)));
        }
        if (const Datum body = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &is_null); !is_null) {
            trees_ = lappend(trees_, pg::ReadStoredTree(tuple, body));
        } else if (function.prokind == PROKIND_AGGREGATE) {
            AddAggregate(id);
        } else if (function.prolang != INTERNALlanguageId && function.prolang != ClanguageId) {
            AddEverything();
        }
    }

    void AddAggregate(Oid id) {
        HeapTuple tuple = RowOf(AGGFNOID, id);
        if (tuple == nullptr) {
            return;
        }
        const auto& parts = FormOf<FormData_pg_aggregate>(tuple);
        sum_ += VersionOfRow(tuple);
        for (const Oid part :
             {parts.aggtransfn, parts.aggfinalfn, parts.aggcombinefn, parts.aggserialfn, parts.aggdeserialfn,
              parts.aggmtransfn, parts.aggminvtransfn, parts.aggmfinalfn}) {
            AddFunction(part);
        }
    }

    void AddType(Oid id) {
        check_stack_depth();
        HeapTuple tuple = IsNew(types_, id) ? RowOf(TYPEOID, id) : nullptr;
        if (tuple == nullptr) {
            return;
        }
        const auto& type = FormOf<FormData_pg_type>(tuple);
        if (const Oid catalog = CatalogNamedBy(id); OidIsValid(catalog)) {
            AddNames(catalog);
        }
        AddType(type.typelem);
        if (!IsUsers(id)) {
            return;
        }
        AddCollation(type.typcollation);
        AddComparison(id);
        AddCastToJson(id);
        if (type.typtype == TYPTYPE_ENUM) {
            AddLabels(id);
        } else if (type.typtype == TYPTYPE_DOMAIN) {
            AddType(type.typbasetype);
            sum_ += MixKey(id, type.typnotnull ? 1 : 0);
            AddConstraints(id);
        } else if (type.typtype == TYPTYPE_COMPOSITE) {
            AddFields(type.typrelid);
        } else if (type.typtype == TYPTYPE_RANGE) {
            AddType(get_range_subtype(id));
            AddCollation(get_range_collation(id));
        } else if (type.typtype == TYPTYPE_MULTIRANGE) {
            AddType(get_multirange_range(id));
        }
    }

    // The type's default B-tree comparison. The type cache would open a composite type's relation to find it.
    void AddComparison(Oid type) {
        if (const Oid ordering = GetDefaultOpClass(type, BTREE_AM_OID); IsUsers(ordering)) {
            const Oid input = get_opclass_input_type(ordering);
            AddFunction(get_opfamily_proc(get_opclass_family(ordering), input, input, BTORDER_PROC));
        }
    }

    // to_json() looks this cast up at run time, so no expression names it.
    void AddCastToJson(Oid type) {
        if (HeapTuple cast =
                SearchSysCacheCopy2(CASTSOURCETARGET, ObjectIdGetDatum(type), ObjectIdGetDatum(JSONOID))) {
            sum_ += VersionOfRow(cast);
            AddFunction(FormOf<FormData_pg_cast>(cast).castfunc);
        }
    }

    void AddLabels(Oid type) {
        CatCList* labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
        for (int i = 0; i < labels->n_members; ++i) {
            sum_ += VersionOfRow(&labels->members[i]->tuple);
        }
        ReleaseSysCacheList(labels);
    }

    void AddConstraints(Oid domain) {
        for (CatalogScan scan = ScanConstraintsOf(domain); HeapTuple tuple = scan.Next();) {
            sum_ += VersionOfRow(tuple);
            bool is_null = true;
            const Datum check =
                heap_getattr(tuple, Anum_pg_constraint_conbin, RelationGetDescr(scan.catalog()), &is_null);
            trees_ = is_null ? trees_ : lappend(trees_, stringToNode(TextDatumGetCString(check)));
        }
    }

    void AddFields(Oid relation) {
        ForEachColumn(relation, [&](HeapTuple tuple) {
            const auto& field = FormOf<FormData_pg_attribute>(tuple);
            sum_ += MixKey(MixKey(MixKey(relation, field.attnum), KeyOfBytes(NameStr(field.attname))),
                           MixKey(MixKey(field.atttypid, field.atttypmod), field.attcollation));
            AddType(field.atttypid);
            AddCollation(field.attcollation);
        });
    }

    // A new library may sort otherwise, which the catalog shows after REFRESH VERSION.
    void AddCollation(Oid id) {
        if (!OidIsValid(id) || !IsNew(collations_, id)) {
            return;
        }
        const bool is_default = id == DEFAULT_COLLATION_OID;
        const int cache = is_default ? DATABASEOID : COLLOID;
        HeapTuple tuple = RowOf(cache, is_default ? MyDatabaseId : id);
        bool is_null = true;
        const Datum version = tuple == nullptr ? 0
                                               : SysCacheGetAttr(cache, tuple,
                                                                 is_default ? Anum_pg_database_datcollversion
                                                                            : Anum_pg_collation_collversion,
                                                                 &is_null);
        sum_ += MixKey(id, is_null ? 0 : KeyOfBytes(TextDatumGetCString(version)));
    }

    // A regclass or the like that is no constant may name any object of its catalog, so all names count.
    void AddNames(Oid catalog) {
        if (catalog == TSConfigRelationId || catalog == TSDictionaryRelationId) {
            AddTextSearch();
        }
        if (!IsNew(named_, catalog)) {
            return;
        }
        ScanObjects(catalog, FirstNormalObjectId, [&](HeapTuple tuple, TupleDesc shape, Oid schema) {
            bool is_null = false;
            const Datum id = heap_getattr(tuple, get_object_attnum_oid(catalog), shape, &is_null);
            const Datum name = heap_getattr(tuple, get_object_attnum_name(catalog), shape, &is_null);
            sum_ += MixKey(MixKey(DatumGetObjectId(id), schema), KeyOfBytes(NameStr(*DatumGetName(name))));
        });
        AddNames(NamespaceRelationId);
    }

    void AddRows(Oid catalog, Oid first) {
        ScanObjects(catalog, first, [&](HeapTuple tuple, TupleDesc, Oid) { sum_ += VersionOfRow(tuple); });
    }

    // One dictionary may use another, and the server's own configurations can be altered too.
    void AddTextSearch() {
        if (std::exchange(has_text_search_, true)) {
            return;
        }
        AddRows(TSDictionaryRelationId, InvalidOid);
        ScanObjects(TSConfigRelationId, InvalidOid, [&](HeapTuple configuration, TupleDesc, Oid) {
            sum_ += VersionOfRow(configuration);
            CatalogScan scan(
                TSConfigMapRelationId, TSConfigMapIndexId, nullptr,
                {Anum_pg_ts_config_map_mapcfg, FormOf<FormData_pg_ts_config>(configuration).oid});
            while (HeapTuple mapping = scan.Next()) {
                sum_ += VersionOfRow(mapping);
            }
        });
    }

    // For a function whose body cannot be analysed, and so may use any object.
    void AddEverything() {
        if (std::exchange(has_everything_, true)) {
            return;
        }
        for (const Oid catalog : {ProcedureRelationId, OperatorRelationId, CollationRelationId}) {
            AddRows(catalog, FirstNormalObjectId);
        }
        ScanObjects(CastRelationId, FirstNormalObjectId, [&](HeapTuple tuple, TupleDesc, Oid) {
            const auto& cast = FormOf<FormData_pg_cast>(tuple);
            if (!IsTemporaryType(cast.castsource) && !IsTemporaryType(cast.casttarget)) {
                sum_ += VersionOfRow(tuple);
            }
        });
        ForEachUsersType([&](HeapTuple tuple, const FormData_pg_type& type) {
            sum_ += VersionOfRow(tuple);
            AddType(type.oid);
        });
        AddTextSearch();
    }

    static bool IsTemporaryType(Oid id) {
        HeapTuple tuple = RowOf(TYPEOID, id);
        return tuple != nullptr && isAnyTempNamespace(FormOf<FormData_pg_type>(tuple).typnamespace);
    }

    uint64_t sum_ = 0;
    List* trees_ = NIL;  // the query, and the bodies and defaults found so far
    bool is_in_body_ = false;
    List* views_ = NIL;
    List* functions_ = NIL;
    List* types_ = NIL;
    List* collations_ = NIL;
    List* named_ = NIL;  // the catalogs that AddNames() has read
    bool has_text_search_ = false;
    bool has_everything_ = false;
};
static_assert(std::is_trivially_destructible_v<Versions>, "it lives inside pg::Call");

}  // namespace

uint64_t VersionsBehind(const Query* query) {
    return Versions().Of(query);
}

uint64_t VersionOfUsersTypes() {
    uint64_t version = 0;
    ForEachUsersType([&](HeapTuple tuple, const FormData_pg_type& type) {
        version += VersionOfRow(tuple);
        if (OidIsValid(type.typrelid)) {
            ForEachColumn(type.typrelid, [&](HeapTuple column) { version += VersionOfRow(column); });
        } else if (type.typtype == TYPTYPE_DOMAIN) {
            for (CatalogScan scan = ScanConstraintsOf(type.oid); HeapTuple constraint = scan.Next();) {
                version += VersionOfRow(constraint);
            }
        }
    });
    return version;
}

bool MayBringType(const Node* node) {
    return IsA(node, Var) || IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
           IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, RowExpr) || IsA(node, ArrayExpr) ||
           IsA(node, RelabelType) || IsA(node, CoerceViaIO) || IsA(node, CoerceToDomain) ||
           IsA(node, ArrayCoerceExpr) || IsA(node, ConvertRowtypeExpr) || IsA(node, CollateExpr) ||
           IsA(node, FieldSelect);
}

}  // namespace acer
