// Sorts a vector that consists of a few sorted runs, in a pass for each halving of their number.
#pragma once

#include <algorithm>

#include "base/vector.h"

namespace acer {

template <typename T>
void MergeRuns(Vector<T>& items) {
    Vector<size_t> ends;
    for (auto end = items.begin(); end != items.end();) {
        end = std::is_sorted_until(end, items.end());
        ends.push_back(end - items.begin());
    }
    Vector<T> merged;
    while (ends.size() > 1) {
        host::PollInterrupts();
        merged.resize(items.size());
        size_t start = 0;
        for (size_t run = 0; run < ends.size(); run += 2) {
            const size_t middle = ends[run];
            const size_t end = ends[std::min(run + 1, ends.size() - 1)];
            std::merge(items.data() + start, items.data() + middle, items.data() + middle, items.data() + end,
                       merged.data() + start);
            ends[run / 2] = start = end;
        }
        ends.resize((ends.size() + 1) / 2);
        items.swap(merged);
    }
}

}  // namespace acer
