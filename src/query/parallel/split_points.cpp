#include "query/parallel/split_points.h"

#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"

extern "C" {
#include "access/tableam.h"
#include "executor/executor.h"
#include "utils/datum.h"
}

namespace acer {
namespace {

// Enough to find a median within a few percent.
constexpr uint64_t kProbes = 1024;
// Cheap slices shrink until each is this fraction of a process's share.
constexpr size_t kMostSlicesPerProcess = 64;
// A wider value makes a poor bound, and would make the sample large.
constexpr Size kWidestKey = 1024;

// Returns how many of the keys that it saw belong to `first`, and so are not in the sample.
size_t Sample(const Slice& first, const Var* key, EState* estate, std::vector<Datum>& sample) {
    Relation table = pg::RelationOfEntry(estate, key->varno);
    const Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), key->varattno - 1);
    const uint64_t blocks = RelationGetNumberOfBlocks(table);
    const std::optional<Datum>& low = first.rest()->low;
    TupleTableSlot* row = table_slot_create(table, nullptr);
    ItemPointerData place{};
    size_t done = 0;
    for (uint64_t probe = 0; probe < kProbes && blocks > 0; ++probe) {
        CHECK_FOR_INTERRUPTS();
        const auto block = static_cast<BlockNumber>(probe * blocks / kProbes);
        const int offset = block == ItemPointerGetBlockNumberNoCheck(&place) ? place.ip_posid + 1 : 1;
        ItemPointerSet(&place, block, offset);
        if (!table_tuple_fetch_row_version(table, &place, estate->es_snapshot, row)) {
            continue;
        }
        bool is_null = false;
        const Datum value = slot_getattr(row, key->varattno, &is_null);
        if (is_null || (column->attlen == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(value))) ||
            datumGetSize(value, column->attbyval, column->attlen) > kWidestKey) {
            continue;
        }
        if (!low || first.Compare({first.ToBound(value), false}, *low) > 0) {
            sample.push_back(first.ToBound(datumCopy(value, column->attbyval, column->attlen)));
        } else {
            ++done;
        }
    }
    ExecDropSingleTupleTableSlot(row);
    return done;
}

}  // namespace

std::vector<Slice::Bounds> SplitRest(const Slice& first, const Var* key, EState* estate, int processes,
                                     bool are_cheap) {
    ACER_ASSERT(first.rest() && processes > 0);
    std::vector<Datum> sample;
    std::vector<Slice::Bounds> slices = {*first.rest()};
    pg::Call([&] {
        const size_t tried = Sample(first, key, estate, sample);
        if (sample.size() < tried * Slice::kTrialsInLongRun) {
            return;
        }
        qsort_arg(
            sample.data(), sample.size(), sizeof(Datum),
            [](const void* left, const void* right, void* slice) {
                return static_cast<const Slice*>(slice)->Compare({*static_cast<const Datum*>(left), false},
                                                                 *static_cast<const Datum*>(right));
            },
            const_cast<Slice*>(&first));
        const auto size_after = [&](size_t done) {
            return are_cheap ? std::max((sample.size() - done) / 2, sample.size() / kMostSlicesPerProcess) /
                                       processes +
                                   1
                             : sample.size() / processes + 1;
        };
        for (size_t done = size_after(0); done < sample.size(); done += size_after(done)) {
            const Datum point = sample[done];
            if (first.Compare({point, false}, slices.back().low.value_or(sample[0])) > 0) {
                slices.back().high = point;
                slices.push_back({point, std::nullopt});
            }
        }
    });
    return slices;
}

}  // namespace acer
