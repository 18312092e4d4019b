// Gathers a refresh's alerts, and adds them to acer.alerts. An Alerts lives in CurrentMemoryContext.
// Everything here may raise a server error.
#pragma once

#include "rules/catalog/catalog.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "nodes/execnodes.h"
#include "utils/tuplestore.h"
}

namespace acer {

class Alerts {
public:
    // `columns` are the type's.
    Alerts(Oid type, const EventColumns& columns);

    // The event is a row of the type's table, perhaps with more columns.
    void Add(TupleTableSlot* event, bool is_raised, double probability);
    // Returns how many there were. If any, other transactions' alerts wait until this one ends.
    int64 Store();

private:
    Oid type_;
    TupleDesc shape_;
    Tuplestorestate* rows_;
    ExprContext* context_;
    ExprState* to_json_;
    Datum key_columns_ = 0;  // the same for every event
};

void ForgetAlerts(Oid type);

// The row has the columns of acer.stored_alerts.
void RestoreAlert(const store::Row& row);
// For a watch that came in a dump which did not have acer's own rows.
void WarnOfMissingAlerts(Oid type);

}  // namespace acer
