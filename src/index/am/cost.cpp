// amcostestimate: what a bitmap scan costs.
//
// Every scan reads the directory and the whole buffer, however little it asks for. Conditions on the type
// and the time then choose clusters, and all conditions are tested on their slices, 64 rows at once. So the
// index is costlier than a B-tree for a few rows, and cheaper for many.
#include <cmath>

#include "expr/operators.h"
#include "index/am/routines.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"
#include "index/storage/page.h"

extern "C" {
#include "access/genam.h"
#include "nodes/pathnodes.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"
}

namespace acer {
namespace {

// The metapage, the root, a segment, a cluster's head and the buffer's tail.
constexpr double kFixedPages = 5;
// These are in units of cpu_operator_cost.
constexpr double kSetUpCost = 1000;
constexpr double kBufferPageCost = 200;
constexpr double kSliceTestCost = 0.05;
// For each page of the index: the directory grows with it.
constexpr double kDirectoryCost = 0.5;

struct Layout {
    int time_column = 1;
    double buffer_pages = 0;
};

Layout ReadLayout(const IndexOptInfo* info) {
    if (info->hypothetical) {
        return {};
    }
    Relation index = index_open(info->indexoid, NoLock);
    const Meta meta = pg::Enter([&] { return ReportingDamage(index, [&] { return ReadMeta(index); }); });
    index_close(index, NoLock);
    return {meta.has_type != 0 ? 1 : 0, static_cast<double>(meta.tail.serial - meta.head.serial)};
}

// The share of the table's rows that pass the conditions on the index's columns up to `last_column`.
Selectivity SharePassing(PlannerInfo* root, const IndexPath* path, int last_column) {
    IndexOptInfo* index = path->indexinfo;
    List* conditions = NIL;
    for (const IndexClause* clause : Each<IndexClause>(path->indexclauses)) {
        // Under a nondeterministic collation unequal bytes may be equal strings, so every row passes.
        if (clause->indexcol <= last_column && IsDeterministic(index->indexcollations[clause->indexcol])) {
            conditions = list_concat(conditions, clause->indexquals);
        }
    }
    return clauselist_selectivity(root, add_predicate_to_index_quals(index, conditions),
                                  static_cast<int>(index->rel->relid), JOIN_INNER, nullptr);
}

}  // namespace

void EstimateCost(PlannerInfo* root, IndexPath* path, double loops, Cost* startup, Cost* total,
                  Selectivity* selectivity, double* correlation, double* pages) {
    const IndexOptInfo* index = path->indexinfo;
    *correlation = 0;
    if (!IndexesAreEnabled()) {
        // More than a disabled sequential scan costs.
        *startup = *total = 2 * disable_cost;
        *selectivity = 1;
        *pages = 0;
        return;
    }
    const Layout layout = ReadLayout(index);
    *selectivity = SharePassing(root, path, index->nkeycolumns);
    const double tested =
        std::min(SharePassing(root, path, layout.time_column) * index->rel->tuples, index->tuples);
    const double cluster_pages = std::max(0.0, index->pages - layout.buffer_pages);
    *pages =
        kFixedPages + layout.buffer_pages + std::ceil(cluster_pages * tested / std::max(index->tuples, 1.0));

    double random_cost = 0;
    double sequential_cost = 0;
    get_tablespace_page_costs(index->reltablespace, &random_cost, &sequential_cost);
    Cost reading = kFixedPages * random_cost + (*pages - kFixedPages) * sequential_cost;
    if (loops > 1) {
        // Later scans find some of their pages in the cache.
        reading *= index_pages_fetched(*pages * loops, index->pages, index->pages, root) / (*pages * loops);
    }

    List* conditions = get_quals_from_indexclauses(path->indexclauses);
    const double operations = kSetUpCost + kDirectoryCost * cluster_pages +
                              kBufferPageCost * layout.buffer_pages +
                              kSliceTestCost * tested * list_length(conditions);
    *startup = index_other_operands_eval_cost(root, conditions);
    *total = *startup + reading + operations * cpu_operator_cost +
             *selectivity * index->rel->tuples * cpu_index_tuple_cost;
}

}  // namespace acer
