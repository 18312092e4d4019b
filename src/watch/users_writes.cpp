// The trigger function for what users write to a watched type's table.
#include "pg/arguments.h"

ACER_FUNCTION(acer_note_event) {
    return PointerGetDatum(nullptr);
}
