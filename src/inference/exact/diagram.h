// Reduced ordered binary decision diagrams (Bryant, 1986) that share their nodes, with negated edges.
//
// Equal functions have equal edges, so a condition is impossible exactly if its edge is kNever. Levels
// count up from the leaf, which has level 0, and a node comes after its children.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "inference/circuit/circuit.h"
#include "inference/exact/compile_budget.h"

namespace acer {

// A diagram node's number, doubled, plus one for its negation. kNever, kAlways and Not() apply.
using Edge = Literal;

// Goes on to `high` if its variable is true and to `low` if not.
struct Decision {
    uint32_t variable;
    Edge low;
    Edge high;

    bool operator==(const Decision&) const = default;
};

// Here a decision's variable is its level.
class Diagram {
public:
    // At the worst moment, with its tables and with a copy that is being evaluated.
    static constexpr size_t kBytesPerNode = 96;
    static constexpr Edge kOverlap = UINT32_MAX - 1;

    explicit Diagram(size_t most_nodes);

    // Both edges must lead to lower levels.
    Edge Decide(uint32_t level, Edge low, Edge high);
    // The conjunction, or nothing if `budget` or the room for nodes ran out. With `disjoint`, returns
    // kOverlap if f and g can both be false, which the negations of two exclusive events cannot.
    std::optional<Edge> And(Edge f, Edge g, bool disjoint, CompileBudget& budget);

    uint32_t LevelOf(Edge edge) const { return nodes_[NodeOf(edge)].variable; }
    size_t size() const { return nodes_.size(); }

    // Copies the leaf and the nodes that the roots reach, and points the roots at the copy.
    Vector<Decision> Extract(std::span<Edge> roots) const;
    // Drops the nodes that the roots do not reach. All edges but the roots become invalid.
    void Collect(std::span<Edge> roots);

private:
    struct Conjunction {
        Edge f;
        Edge g;
        Edge result;
    };

    // A conjunction that waits for those of its cofactors.
    struct Frame {
        Edge f;
        Edge g;
        uint32_t level;
        Edge low;
    };

    // Each node heads a linked list of the parents whose younger child it is. See PlaceOf().
    struct ParentLinks {
        uint32_t first_parent = 0;
        uint32_t next_parent = 0;  // in the list of this node's own younger child
    };

    uint32_t& PlaceOf(const Decision& node);
    uint32_t& SlotOf(const Decision& node);
    void GrowSlots();
    Vector<uint32_t> Renumber(std::span<const Edge> roots) const;
    Vector<Decision> Copy(std::span<const uint32_t> numbers, std::span<Edge> roots) const;
    Edge Cofactor(Edge edge, uint32_t level, Edge Decision::*side) const;
    Edge Recall(Edge f, Edge g);
    template <bool kDisjoint>
    std::optional<Edge> Conjoin(Edge f, Edge g, CompileBudget& budget);
    Conjunction& MemoOf(Edge f, Edge g);
    void Remember(const Conjunction& conjunction);

    size_t most_nodes_;
    Vector<Decision> nodes_;
    Vector<ParentLinks> parents_;
    Vector<uint32_t> slots_;  // nodes in no parent list: open addressing, at most half full, 0 where free
    size_t used_slots_ = 0;
    Vector<Conjunction> memo_;  // a newer one overwrites an older
    size_t remembered_ = 0;     // since the last collection
    Vector<Frame> stack_;
};

}  // namespace acer
