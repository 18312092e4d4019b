// SinceChains gives the lineage of a SinceQuery at any moment. For each key it reads the starts and the ends
// once, and makes a chain: open after one time means started then, or open before and not ended. It throws
// server errors.
#pragma once

#include <span>

#include "base/word_table.h"
#include "inference/circuit/circuit.h"
#include "rules/ground/since_query.h"

extern "C" {
#include "utils/sortsupport.h"
}

namespace acer {

// Keeps using the current memory context and heap.
class SinceChains {
public:
    explicit SinceChains(const SinceRules& rules);

    // `key` is a record. None if its chain has yet to be made.
    std::optional<Literal> At(Datum key, NullableDatum moment);
    // For that key. The arrays have a record of a time and a lineage for each row, and are null if there is
    // none.
    void Make(NullableDatum starts, NullableDatum ends);

private:
    // What happens at one time.
    struct Link {
        Datum time;
        Literal starts;
        Literal ends;
        Literal open_after;
    };

    size_t NumberOf(Datum key);
    // May raise a server error.
    int Compare(Datum a, Datum b) { return ApplySortComparator(a, false, b, false, &order_); }

    SinceRules rules_;
    const host::Heap* heap_ = host::CurrentHeap();
    MemoryContext memory_ = CurrentMemoryContext;
    SortSupportData order_{};
    WordTable keys_;
    Vector<size_t> chain_starts_ = {0};  // by key, in links_
    Vector<Link> links_;
    Vector<uint64_t> words_;
};

}  // namespace acer
