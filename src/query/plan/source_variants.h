// Has the server plan a pattern's source again for each scan that the node may want: some variables' rows in
// order, or those of one key and a range of time. So whatever serves a plain query serves these, be it a
// B-tree, partition pruning, a join or row security. Everything here may raise a server error.
#pragma once

#include "query/plan/input_plan.h"

namespace acer {

class SourceVariants {
public:
    explicit SourceVariants(const PatternSource& source);

    // Whether the source gives the same rows however often and however it is read, and has an index to try.
    bool AreWorthTrying() const;
    // What it costs to plan one.
    Cost planning_cost() const { return planning_cost_; }

    // The rows of these variables, in order or not, whichever is cheaper for taking this share of them.
    ScanPath* Stream(uint64_t variables, double share);
    // All the rows of a join, by its cheapest path.
    ScanPath* Join();
    ScanPath* Anchors(const VariableFacts& anchor);
    // These are run `loops` times. A probe is of a whole partition, or of `share` of its history.
    ScanPath* Probe(uint64_t variables, std::optional<double> share, double loops);
    // Null if no index gives the order. It is read for so many rows.
    ScanPath* Onward(double rows, double loops);
    ScanPath* Backward(double rows, double loops);
    ScanPath* NullTimes();
    ScanPath* NullKeys();

    // Whether the value, a key or the time, is sure not to be null.
    bool IsNeverNull(const Expr* value) const;

private:
    enum class Order : uint8_t { kNone, kForward, kBackward };
    struct Request;
    struct Variant;

    Variant Plan(const Request& request);
    List* ColumnsFor(uint64_t variables, const List* quals) const;
    Cost CostOfStream(const Variant& variant, const Path* path) const;
    ScanPath* PlanRows(const Request& request);
    ScanPath* PlanNeighbours(const Request& request, double rows);
    bool Track(const Variant& variant, const Path* path, PlannedScan& scan) const;
    List* KeyQuals();
    Expr* TimeQual(StrategyNumber strategy, int bound) const;
    const char* NamesOf(uint64_t variables) const;

    const PatternSource& source_;
    const PatternFacts& facts_;
    bool tracks_scans_;
    List* parameters_ = NIL;  // one for each key, and then the least and the greatest time
    List* arguments_ = NIL;
    Cost planning_cost_;
    Cost scatter_cost_ = 0;  // for each row that is read in order
};

}  // namespace acer
