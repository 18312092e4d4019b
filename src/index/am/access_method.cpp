// The handler that describes the access method to the server.
#include "index/am/routines.h"
#include "index/storage/options.h"

extern "C" {
#include "access/genam.h"
#include "access/stratnum.h"
#include "commands/vacuum.h"
}

ACER_FUNCTION(acer_handler) {
    IndexAmRoutine* routine = makeNode(IndexAmRoutine);
    routine->amstrategies = BTMaxStrategyNumber;
    routine->amcanmulticol = true;
    routine->amoptionalkey = true;
    routine->amsearcharray = true;
    routine->amsearchnulls = true;
    routine->amusemaintenanceworkmem = true;
    routine->amparallelvacuumoptions = VACUUM_OPTION_PARALLEL_BULKDEL | VACUUM_OPTION_PARALLEL_CLEANUP;
    routine->ambuild = acer::Build;
    routine->ambuildempty = acer::BuildEmpty;
    routine->ambuildphasename = acer::BuildPhaseName;
    routine->aminsert = acer::Insert;
    routine->ambulkdelete = acer::BulkDelete;
    routine->amvacuumcleanup = acer::VacuumCleanup;
    routine->amcostestimate = acer::EstimateCost;
    routine->amoptions = acer::ParseIndexOptions;
    routine->amvalidate = acer::Validate;
    routine->ambeginscan = RelationGetIndexScan;
    routine->amrescan = acer::Rescan;
    routine->amgetbitmap = acer::GetBitmap;
    routine->amendscan = acer::EndScan;
    PG_RETURN_POINTER(routine);
}
