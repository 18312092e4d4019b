#include "watch/alerts/alert_columns.h"

#include "pg/trees/nodes.h"

extern "C" {
#include "utils/array.h"
}

namespace acer {

List* MembersOf(Jsonb* event) {
    if (!JB_ROOT_IS_OBJECT(event)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("an alert's event must be a JSON object"));
    }
    List* members = NIL;
    EventMember member = {};
    JsonbIterator* iterator = JsonbIteratorInit(&event->root);
    JsonbIteratorNext(&iterator, &member.key, true);
    while (JsonbIteratorNext(&iterator, &member.key, true) == WJB_KEY) {
        JsonbIteratorNext(&iterator, &member.value, true);
        members = lappend(members, pg::New(member));
    }
    return members;
}

Datum ColumnsBehind(Oid type, Jsonb* event, Jsonb* renamed) {
    const List* members = MembersOf(event);
    Datum* columns = palloc_array(Datum, list_length(members));
    for (int i = 0; i < list_length(members); ++i) {
        JsonbValue* key = &As<EventMember>(list_nth(members, i))->key;
        const JsonbValue* name =
            renamed != nullptr ? findJsonbValueFromContainer(&renamed->root, JB_FOBJECT, key) : nullptr;
        name = name != nullptr ? name : key;
        columns[i] = Int16GetDatum(
            name->type == jbvString ? get_attnum(type, pnstrdup(name->val.string.val, name->val.string.len))
                                    : InvalidAttrNumber);
    }
    return PointerGetDatum(
        construct_array(columns, list_length(members), INT2OID, sizeof(int16), true, TYPALIGN_SHORT));
}

}  // namespace acer
