#include "rules/run/uncertainty_mark.h"

#include "pg/trees/deep_walk.h"

namespace acer {

using pg::As;

// Only an entry for a WITH query has a use for this field.
Standing StandingOf(const RangeTblEntry* entry) {
    const bool marked = entry->rtekind != RTE_CTE && entry->ctename != nullptr;
    return marked ? static_cast<Standing>(entry->ctename[0] - '0') : Standing::kUnmarked;
}

void SetStanding(RangeTblEntry* entry, Standing standing) {
    entry->ctename = psprintf("%d", static_cast<int>(standing));
}

bool IsUncertain(const void* tree) {
    return ContainsDeep(tree, [](Node* node, int) {
        return IsA(node, RangeTblEntry) && StandingOf(As<RangeTblEntry>(node)) == Standing::kUncertain;
    });
}

void SettleAll(const void* tree) {
    WalkDeep(tree, [](Node* node, int) {
        if (IsA(node, RangeTblEntry) && As<RangeTblEntry>(node)->rtekind == RTE_RELATION) {
            SetStanding(As<RangeTblEntry>(node), Standing::kSettled);
        }
        return true;
    });
}

}  // namespace acer
