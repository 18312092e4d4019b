// acer.watch_queue: the parts of a watched type that must be inferred again at a later time. Each wait of the
// type's rules has its own Line of entries, ordered by that wait's clock, and one more Line has the regions
// that an error holds up. A recompute rebuilds all the entries, so they are not dumped.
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

// Adds entries, skipping those that are in the queue already.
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

// Removes at most `most` of the entries that are due in [from, until), and gives their contents to `visit`,
// which may throw but must not raise a server error.
void Take(Line line, double from, double until, const std::function<void(std::string_view)>& visit,
          int64 most = INT64_MAX);
std::optional<double> FirstDue(Line line, double from);
// Stops counting at 10,000.
int Count(Line line);
void Clear(Oid type);

}  // namespace acer::queue
