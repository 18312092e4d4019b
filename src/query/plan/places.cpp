#include "query/plan/places.h"

#include <span>

#include "pg/internals/replanning.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/paths.h"
#include "parser/parsetree.h"
}

namespace acer {
namespace {

int NumberAmongSiblings(const PlannerInfo* root, const AppendRelInfo* link) {
    const RelOptInfo* parent = root->simple_rel_array[link->parent_relid];
    for (int part = 0; parent->part_rels != nullptr && part < parent->nparts; ++part) {
        if (parent->part_rels[part] != nullptr && parent->part_rels[part]->relid == link->child_relid) {
            return part;
        }
    }
    // Other children are all in the list, even if they are excluded.
    int number = 0;
    for (const AppendRelInfo* sibling : Each<AppendRelInfo>(root->append_rel_list)) {
        number +=
            sibling->parent_relid == link->parent_relid && sibling->child_relid < link->child_relid ? 1 : 0;
    }
    return number;
}

bool ListPlacesBeneath(const PlannerInfo* root, const Path* path, List* outer_place, List** places);

bool ListAppended(const PlannerInfo* root, const Path* path, const List* parts, List* outer_place,
                  List** places) {
    for (const Path* part : Each<Path>(parts)) {
        // The plan of a part that is out of order would get a Sort.
        if (!pathkeys_contained_in(path->pathkeys, part->pathkeys) ||
            !ListPlacesBeneath(root, part, outer_place, places)) {
            return false;
        }
    }
    return true;
}

bool ListPlacesBeneath(const PlannerInfo* root, const Path* path, List* outer_place, List** places) {
    check_stack_depth();
    if (IsA(path, ProjectionPath)) {
        return ListPlacesBeneath(root, As<ProjectionPath>(path)->subpath, outer_place, places);
    }
    switch (path->pathtype) {
        case T_Append:
            return ListAppended(root, path, As<AppendPath>(path)->subpaths, outer_place, places);
        case T_MergeAppend:
            return ListAppended(root, path, As<MergeAppendPath>(path)->subpaths, outer_place, places);
        case T_SubqueryScan: {
            // A subquery that orders its rows has the say over ties.
            const PlannerInfo* inner = path->parent->subroot;
            return inner->parse->sortClause == NIL && inner->parse->setOperations == nullptr &&
                   ListPlacesBeneath(inner, As<SubqueryScanPath>(path)->subpath,
                                     list_concat_copy(outer_place, PlaceOf(root, path->parent)), places);
        }
        case T_SeqScan:
        case T_IndexScan:
        case T_IndexOnlyScan:
        case T_BitmapHeapScan:
            *places = lappend(*places, list_concat_copy(outer_place, PlaceOf(root, path->parent)));
            return true;
        default:
            return false;
    }
}

int ComparePlaces(const List* left, const List* right) {
    for (int i = 0; i < std::min(list_length(left), list_length(right)); ++i) {
        if (const int order = list_nth_int(left, i) - list_nth_int(right, i); order != 0) {
            return order;
        }
    }
    return list_length(left) - list_length(right);
}

}  // namespace

List* PlaceOf(const PlannerInfo* root, const RelOptInfo* table) {
    List* place = NIL;
    for (const AppendRelInfo* link = IS_OTHER_REL(table) ? root->append_rel_array[table->relid] : nullptr;
         link != nullptr; link = root->append_rel_array[link->parent_relid]) {
        if (pg::IsExpandedByExtension(planner_rt_fetch(link->parent_relid, root))) {
            // A whole scan has them in the order of their OIDs, each of which needs two ints.
            const Oid child = planner_rt_fetch(link->child_relid, root)->relid;
            place =
                lcons_int(static_cast<int>(child >> 16), lcons_int(static_cast<int>(child & 0xFFFF), place));
        } else {
            place = lcons_int(NumberAmongSiblings(root, link), place);
        }
    }
    return place;
}

bool ListScannedPlaces(const PlannerInfo* root, const Path* path, List** places) {
    return ListPlacesBeneath(root, path, NIL, places);
}

List* SortPlaces(List* places) {
    list_sort(places, [](const ListCell* a, const ListCell* b) {
        return ComparePlaces(As<List>(lfirst(a)), As<List>(lfirst(b)));
    });
    List* distinct = NIL;
    for (List* place : Each<List>(places)) {
        distinct = distinct == NIL || !equal(llast(distinct), place) ? lappend(distinct, place) : distinct;
    }
    return distinct;
}

int RankOf(const List* place, const List* sorted) {
    const std::span<const ListCell> cells(list_head(sorted), list_length(sorted));
    const auto found = std::ranges::partition_point(
        cells, [&](const ListCell& cell) { return ComparePlaces(As<List>(cell.ptr_value), place) < 0; });
    return static_cast<int>(found - cells.begin());
}

}  // namespace acer
