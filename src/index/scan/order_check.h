// Checks that rows, taken in order of time, lie in physical order too.
//
// Events on ascending heap pages prove that by themselves, whether or not they are visible. The heap is
// asked only about those that share a page or seem out of order.
#pragma once

#include "index/scan/row_source.h"

namespace acer {

class OrderCheck {
public:
    explicit OrderCheck(RowSource& rows) : rows_(rows) {}

    // False if this event's row comes before an earlier event's.
    bool Add(const Event& event);

private:
    void VerifyLatest(uint64_t block);

    RowSource& rows_;
    Tid verified_ = 0;          // the position of the last event that is known to be a row
    Vector<Event> unverified_;  // the events since, on ascending pages
};

}  // namespace acer
