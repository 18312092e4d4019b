#include "rules/type_table.h"

#include "rules/relations.h"

extern "C" {
#include "executor/spi.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
}

namespace acer {

void CheckNoRowSecurity(Oid table) {
    if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot materialize table \"%s\", which forces row security on its owner",
                       get_rel_name(table)),
                errhint("Use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY."));
    }
}

const char* WritableRowsOf(Oid table) {
    CheckNoRowSecurity(table);
    const bool is_partitioned = get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
    return psprintf("%s%s", is_partitioned ? "" : "ONLY ", QualifiedName(table));
}

int64 RunCommand(const char* command, const StoredRows& given, Snapshot snapshot) {
    SPI_connect();
    EphemeralNamedRelationData relation = {};
    if (given.rows != nullptr) {
        relation.md = {pstrdup("acer_given"), given.derived_type, given.shape, ENR_NAMED_TUPLESTORE,
                       static_cast<double>(tuplestore_tuple_count(given.rows))};
        relation.reldata = given.rows;
        SPI_register_relation(&relation);
    }
    SPIPlanPtr plan = SPI_prepare(command, 0, nullptr);
    if (plan == nullptr ||
        SPI_execute_snapshot(plan, nullptr, nullptr, snapshot, InvalidSnapshot, false, true, 0) < 0) {
        elog(ERROR, "could not run \"%s\"", command);
    }
    const auto processed = static_cast<int64>(SPI_processed);
    SPI_finish();
    return processed;
}

int64 InsertRows(Oid table, Tuplestorestate* rows) {
    return RunCommand(
        psprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE TABLE acer_given", QualifiedName(table)),
        {nullptr, rows, table});
}

void RaiseConcurrentUpdate(Oid table) {
    ereport(
        ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
        errmsg("could not serialize access due to concurrent update of table \"%s\"", get_rel_name(table)));
}

}  // namespace acer
