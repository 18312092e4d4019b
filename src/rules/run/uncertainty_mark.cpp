#include "rules/run/uncertainty_mark.h"

#include "pg/trees/deep_walk.h"

namespace acer {

namespace {

// Like the server's own "*VALUES*", these name entries that no user has named. They are longer than an
// identifier can be, so no SQL can give an entry one of them.
constexpr std::string_view kUncertainName =
    "*uncertain events, whose lineage acer has yet to add to the query*";
constexpr std::string_view kResolvedName =
    "*rows that acer has accounted for, and which are read as they are*";
static_assert(NAMEDATALEN > 64 || std::min(kUncertainName.size(), kResolvedName.size()) >= NAMEDATALEN);

}  // namespace

UncertaintyMark UncertaintyMarkOf(const RangeTblEntry* entry) {
    const std::string_view name = entry->eref != nullptr ? entry->eref->aliasname : "";
    return name == kUncertainName  ? UncertaintyMark::kUncertain
           : name == kResolvedName ? UncertaintyMark::kResolved
                                   : UncertaintyMark::kUnmarked;
}

void SetUncertaintyMark(RangeTblEntry* entry, UncertaintyMark mark) {
    ACER_ASSERT(mark != UncertaintyMark::kUnmarked);
    entry->eref = makeAlias((mark == UncertaintyMark::kUncertain ? kUncertainName : kResolvedName).data(),
                            entry->eref->colnames);
}

bool IsUncertain(const void* tree) {
    return ContainsDeep(tree, [](Node* node, int) {
        return IsA(node, RangeTblEntry) &&
               UncertaintyMarkOf(As<RangeTblEntry>(node)) == UncertaintyMark::kUncertain;
    });
}

void MarkAllResolved(const void* tree) {
    WalkDeep(tree, [](Node* node, int) {
        if (IsA(node, RangeTblEntry) && As<RangeTblEntry>(node)->rtekind == RTE_RELATION) {
            SetUncertaintyMark(As<RangeTblEntry>(node), UncertaintyMark::kResolved);
        }
        return true;
    });
}

}  // namespace acer
