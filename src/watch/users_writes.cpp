// The trigger function for what users write to a watched type's table.
#include "pg/arguments.h"
#include "watch/change_log.h"
#include "watch/triggers.h"

ACER_FUNCTION(acer_note_event) {
    if (!CALLED_AS_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("acer._note_event must be called as a trigger"));
    }
    if (const Oid type = acer::WatchedTypeOf(reinterpret_cast<TriggerData*>(fcinfo->context));
        OidIsValid(type)) {
        acer::pg::Enter([&] { acer::NoteWriteToType(type); });
    }
    return PointerGetDatum(nullptr);
}
