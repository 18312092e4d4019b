#include "expr/hashing.h"

extern "C" {
#include "utils/typcache.h"
}

namespace acer::pg {

bool HashIgnoresCollation(Oid type, Oid collation) {
    check_stack_depth();
    type = getBaseType(type);
    if (type == NAMEOID) {
        return OidIsValid(collation) && !get_collation_isdeterministic(collation);
    }
    switch (get_typtype(type)) {
        case TYPTYPE_MULTIRANGE:
            return HashIgnoresCollation(get_multirange_range(type), InvalidOid);
        case TYPTYPE_RANGE:
            return HashIgnoresCollation(get_range_subtype(type), get_range_collation(type));
        case TYPTYPE_COMPOSITE: {
            TupleDesc row = lookup_rowtype_tupdesc_copy(type, -1);
            bool ignores = false;
            for (int i = 0; i < row->natts; ++i) {
                const Form_pg_attribute field = TupleDescAttr(row, i);
                ignores |= !field->attisdropped && HashIgnoresCollation(field->atttypid, field->attcollation);
            }
            return ignores;
        }
        default:
            return type_is_array(type) && HashIgnoresCollation(get_element_type(type), collation);
    }
}

}  // namespace acer::pg
