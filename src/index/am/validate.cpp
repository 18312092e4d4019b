// amvalidate: checks that an operator class says only what the index does.
//
// The index needs no support functions. Its operators are those of the type's default B-tree family, under
// the same strategy numbers: equality alone for strings, and all five for the others.
#include "index/am/routines.h"
#include "index/storage/columns.h"

extern "C" {
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_opclass.h"
#include "utils/catcache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

bool ValidateOperators(const FormData_pg_opclass& form, const ColumnType& type) {
    const Oid btree_family = lookup_type_cache(type.oid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    const bool ordered = type.kind != KeyKind::kString;
    bool valid = true;
    int own_operators = 0;
    CatCList* members = SearchSysCacheList1(AMOPSTRATEGY, ObjectIdGetDatum(form.opcfamily));
    for (int i = 0; i < members->n_members; ++i) {
        const auto* member = reinterpret_cast<Form_pg_amop>(GETSTRUCT(&members->members[i]->tuple));
        if (member->amoppurpose != AMOP_SEARCH ||
            (!ordered && member->amopstrategy != BTEqualStrategyNumber) ||
            get_op_opfamily_strategy(member->amopopr, btree_family) != member->amopstrategy) {
            ereport(
                INFO, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("operator class \"%s\" of access method acer cannot have operator %s as strategy %d",
                       NameStr(form.opcname), format_operator(member->amopopr), member->amopstrategy));
            valid = false;
        }
        own_operators += member->amoplefttype == type.oid && member->amoprighttype == type.oid ? 1 : 0;
    }
    ReleaseCatCacheList(members);
    if (own_operators < (ordered ? BTMaxStrategyNumber : 1)) {
        ereport(INFO, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("operator class \"%s\" of access method acer is missing operators",
                       NameStr(form.opcname)));
        valid = false;
    }
    return valid;
}

}  // namespace

bool Validate(Oid operator_class) {
    HeapTuple tuple = SearchSysCache1(CLAOID, ObjectIdGetDatum(operator_class));
    if (!HeapTupleIsValid(tuple)) {
        elog(ERROR, "cache lookup failed for operator class %u", operator_class);
    }
    const auto* form = reinterpret_cast<Form_pg_opclass>(GETSTRUCT(tuple));
    const ColumnType* type = FindColumnType(form->opcintype);
    if (type == nullptr) {
        ereport(INFO, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("operator class \"%s\" of access method acer is for unsupported type %s",
                       NameStr(form->opcname), format_type_be(form->opcintype)));
    }
    const bool valid = type != nullptr && ValidateOperators(*form, *type);
    ReleaseSysCache(tuple);
    return valid;
}

}  // namespace acer
