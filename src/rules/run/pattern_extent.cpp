#include "rules/run/pattern_extent.h"

#include "pg/runtime/memory.h"
#include "pg/trees/nodes.h"
#include "query/analysis/analysis.h"
#include "query/analysis/shared_keys.h"
#include "rules/run/groundability.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
}

namespace acer {
namespace {

const char* WhyNoTime(const Analysis& analysis, bool as_if_independent) {
    if (analysis.order_by.empty() || analysis.windows.empty() || !analysis.windows[0].span()) {
        return "its pattern has no window on its ORDER BY key";
    }
    const bool looks_outside =
        std::ranges::any_of(analysis.plan.neighbour_reads, [&](const NeighbourRead& read) {
            return read.shift != -1 || (read.variables & analysis.plan.shape.first).any() ||
                   analysis.looks_before_match;
        });
    return looks_outside       ? "PREV or NEXT can leave its pattern's window"
           : as_if_independent ? nullptr
                               : analysis.WhyMatchesInteract();
}

List* SureVariables(const Pattern& pattern, const Shape& shape) {
    List* names = shape.nullable ? NIL : list_make1(pstrdup(""));
    for (const VariableId variable : Members(shape.required)) {
        names = lappend(names, pstrdup(pattern.variables[variable].name.c_str()));
    }
    for (const Subset& subset : pattern.subsets) {
        names =
            (subset.members & shape.required).any() ? lappend(names, pstrdup(subset.name.c_str())) : names;
    }
    return names;
}

}  // namespace

SimplifiedPattern SimplifiedPatternOf(const Query* query) {
    SimplifiedPattern clause{};
    if (FuncExpr* recognize = PatternOf(query)) {
        clause.recognize = As<FuncExpr>(eval_const_expressions(nullptr, As(recognize)));
        clause.outputs =
            As<List>(eval_const_expressions(nullptr, As(get_tlist_exprs(query->targetList, false))));
    }
    return clause;
}

const PatternExtent* PatternExtent::Of(const Query* query, bool as_if_independent) {
    const SimplifiedPattern clause = pg::Call([&] { return SimplifiedPatternOf(query); });
    if (clause.recognize == nullptr) {
        return nullptr;
    }
    const pg::MemoryScope scope(CurrentMemoryContext);
    const Analysis analysis(clause.recognize, clause.outputs);
    const bool is_one_row = analysis.pattern().output == Output::kOneRow;
    PatternExtent extent{.outputs = clause.outputs, .why_no_time = WhyNoTime(analysis, as_if_independent)};
    if (analysis.WhyMatchesInteract() == nullptr && !analysis.reads_neighbours) {
        extent.keys = FindSharedKeys(analysis);
    }
    return pg::Call([&] {
        for (const SortKey& key : analysis.partition_by) {
            extent.keys = lappend(extent.keys, key.value);
        }
        if (extent.why_no_time == nullptr) {
            extent.time = analysis.windows[0].time();
            // A row is unmatched only if no match that starts in the window before it takes it.
            // And a match wins only if no rival does that ends sooner, and whose leading NOT looks further
            // back.
            const bool rivals_look_back =
                analysis.looks_before_match &&
                (analysis.pattern().resume != Resume::kEveryMatch || analysis.pattern().prefers_longest);
            extent.span = analysis.windows[0].span().value_or(0) * (is_one_row && !rivals_look_back ? 1 : 2);
            extent.starts_with_match =
                is_one_row && !analysis.looks_before_match && !analysis.order_by[0].descending;
        }
        if (const Shape& shape = analysis.plan.shape; shape.first.count() == 1) {
            const VariableId opener = *Members(shape.first).begin();
            extent.opener = pstrdup(analysis.pattern().variables[opener].name.c_str());
            extent.opener_repeats = shape.repeating[opener];
        }
        extent.sure_variables = is_one_row ? SureVariables(analysis.pattern(), analysis.plan.shape) : NIL;
        return pg::New(extent);
    });
}

bool PatternExtent::IsEarliest(const Pick& pick) const {
    const bool is_first = pick.anchor == Pick::Anchor::kFirst || pick.anchor == Pick::Anchor::kFinalFirst;
    const bool is_opener = opener != nullptr && strcmp(opener, pick.variable) == 0;
    return starts_with_match && AlwaysHasRow(pick) &&
           (is_first ? is_opener || *pick.variable == '\0' : is_opener && !opener_repeats);
}

bool PatternExtent::AlwaysHasRow(const Pick& pick) const {
    bool is_sure = pick.anchor == Pick::Anchor::kRow;
    for (const char* name : Each<char>(sure_variables)) {
        is_sure |= strcmp(name, pick.variable) == 0;
    }
    return is_sure && pick.skip == 0 && pick.shift == 0;
}

}  // namespace acer
