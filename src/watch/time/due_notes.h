// While a watch infers, each wait that the clock has not yet passed notes when it falls due, with its marks.
//
// Those notes are all that a later refresh needs. An inference depends on the clock only through the waits
// that it consulted, so its result holds until one of them is due; and then only the events that depend on
// that wait's marks can change.
#pragma once

#include <unordered_set>

#include "watch/locality/locality.h"

namespace acer {

// Collects the notes of one inference. The SQL functions that the rules call use the innermost DueNotes. It
// lives in CurrentMemoryContext, and its methods throw server errors.
class DueNotes {
public:
    // `readings` are the clock's, by wait. If every refresh `recomputes`, only the first due time is kept.
    DueNotes(const Locality& locality, std::vector<double> readings, bool recomputes);
    DueNotes(const DueNotes&) = delete;
    ~DueNotes();

    // Puts the notes in the queue.
    void Store();
    // The last time that was noted for a wait.
    double latest(size_t wait) const { return latest_[wait]; }

    // For the SQL functions, whose arguments are a time, the number of a wait and the marks. If the wait has
    // a moving side, that and its lag follow.
    static bool IsPast(FunctionCallInfo fcinfo);
    static void Await(FunctionCallInfo fcinfo);

private:
    static int WaitOf(FunctionCallInfo fcinfo);
    void AwaitMovingSide(int wait, FunctionCallInfo fcinfo);
    void Note(int wait, double due, FunctionCallInfo fcinfo);

    const Locality& locality_;
    std::vector<double> readings_;
    bool recomputes_;
    std::vector<double> first_;  // by wait: the earliest due time that was noted without marks
    std::vector<double> latest_;
    std::unordered_set<std::string> recent_;
    TupleDesc shape_;
    Tuplestorestate* notes_;
    DueNotes* outer_;
};

}  // namespace acer
