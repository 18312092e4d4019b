// Under SKIP TILL ANY MATCH, tells when a variable's first row makes later ones pointless.
//
// That is so if each match with a later row stays a match when the first row replaces that one, or is added
// before it. So if the first leads to no match, none does; and no later one leads to a better winner.
#pragma once

#include "pattern/language/lazy_dfa.h"
#include "pattern/search/row_finder.h"

namespace acer {

// For a row that may follow `node` by that transition: the first later row that it does not make pointless,
// or kNoRow if there is none before `end`.
Row DominatedUntil(const MatchContext& context, LazyDfa& automaton, PartialMatches& partials,
                   RowFinder& finder, NodeId node, LazyDfa::Transition transition, Row row, Row end);

}  // namespace acer
