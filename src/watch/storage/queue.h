// acer.watch_queue: the parts of a watched type that must be inferred again at a later time. Each wait of its
// rules has a line there, in the order of that wait's clock, and so have the regions that an error holds up.
// All of it comes back with a recompute, so it is not dumped.
//
// Whoever uses it holds LockWatch(). Everything here may raise a server error.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "pg/runtime/server.h"

extern "C" {
#include "catalog/indexing.h"
}

namespace acer::queue {

struct Line {
    static constexpr int kHeld = -1;

    Oid type;
    int number;  // of a wait, or kHeld
};

// Adds entries, unless they are there.
class Writer {
public:
    Writer();
    void Add(Line line, double due, std::string_view content);
    void Close();

private:
    Relation table_;
    Relation index_;
    CatalogIndexState indexes_;
};

// Removes the entries that are due from `from` on and before `until`, up to so many. `visit` is called
// outside pg::Call().
void Take(Line line, double from, double until, const std::function<void(std::string_view)>& visit,
          int64 most = INT64_MAX);
std::optional<double> FirstDue(Line line, double from);
// It stops at 10,000.
int Count(Line line);
void Clear(Oid type);

}  // namespace acer::queue
