#include "watch/api/survey.h"

#include "pg/runtime/guard.h"
#include "pg/trees/oid_list.h"
#include "rules/storage/own_table.h"
#include "watch/changes/definition.h"
#include "watch/storage/change_table.h"

extern "C" {
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// Reads only three columns of acer.watch_states, and all its rows in one pass: store::StateOf() for each
// would cost an idle worker twenty times as much. Runs inside pg::Call().
void AddStates(Survey::Findings& findings) {
    CatalogScan scan(store::OidOf("watch_states"), InvalidOid, nullptr, {});
    Relation states = scan.catalog();
    const auto column = [&](const char* name) { return ColumnNamed(RelationGetRelid(states), name) - 1; };
    const int inputs = column("inputs");
    const int last_error = column("last_error");
    const int next_due = column("next_due");
    Datum* values = palloc_array(Datum, RelationGetNumberOfAttributes(states));
    bool* nulls = palloc_array(bool, RelationGetNumberOfAttributes(states));
    while (HeapTuple tuple = scan.Next()) {
        heap_deform_tuple(tuple, RelationGetDescr(states), values, nulls);
        const Oid type = DatumGetObjectId(values[0]);
        if (nulls[inputs] || !nulls[last_error]) {
            findings.doubted.push_back(type);
        }
        if (!nulls[next_due]) {
            findings.due.emplace_back(type, DatumGetTimestampTz(values[next_due]));
        }
    }
}

}  // namespace

void Survey::ListWatches() {
    // Read the version before the labels, so that a change between the two is noticed next time.
    const uint64_t version = pg::Call(Labels::VersionOfAll);
    if (version != labels_version_) {
        const List* watches = pg::Call(store::Watches);
        watches_.clear();
        for (const Watch* watch : Each<Watch>(watches)) {
            watches_.push_back(watch->type);
        }
        labels_version_ = version;
    }
}

Survey::Findings Survey::Take() {
    Findings findings;
    if (!OidIsValid(pg::Call([] { return store::Schema(true); }))) {
        return findings;
    }
    ListWatches();
    findings.changed = pg::OidsIn(pg::Call(change_table::Types));
    pg::Call([&] { AddStates(findings); });

    const auto is_stray = [&](Oid type) { return !std::ranges::binary_search(watches_, type); };
    std::erase_if(findings.changed, is_stray);
    std::erase_if(findings.doubted, is_stray);
    std::erase_if(findings.due, [&](const auto& due) { return is_stray(due.first); });
    for (const Oid type : watches_) {
        if (!Definition::IsCached(type)) {
            findings.doubted.push_back(type);
        }
    }
    return findings;
}

}  // namespace acer
