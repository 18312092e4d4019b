#include "inference/exact/orders.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace acer {
namespace {

// The sources in the order in which a list of nodes first names them.
Order SourcesOf(const Component& component, std::span<const uint32_t> nodes) {
    Order order;
    Vector<uint8_t> listed(component.size());
    for (const uint32_t node : nodes) {
        host::PollInterrupts();
        const uint32_t leader = component.nodes[node].leader;
        if (component.nodes[node].count == 0 && listed[leader] == 0) {
            listed[leader] = 1;
            order.push_back(leader);
        }
    }
    return order;
}

// Lists of up to `most_sorted` operands or events are taken deepest first, and longer ones by number.
Order DepthFirstOrder(const Component& component, size_t most_sorted) {
    Vector<uint32_t> depths(component.size());
    for (uint32_t node = 0; node < component.size(); ++node) {
        host::PollInterrupts();
        for (const Literal operand : component.OperandsOf(node)) {
            depths[node] = std::max(depths[node], depths[NodeOf(operand)] + 1);
        }
    }
    Vector<uint8_t> visited(component.size());
    Vector<uint32_t> pending;
    auto push = [&](std::span<const Literal> literals) {
        const size_t first = pending.size();
        for (const Literal literal : literals) {
            if (visited[NodeOf(literal)] == 0) {
                pending.push_back(NodeOf(literal));
            }
        }
        std::ranges::sort(std::span(pending).subspan(first), {}, [&](uint32_t node) {
            return std::pair(literals.size() <= most_sorted ? depths[node] : 0, ~node);
        });
    };
    Vector<uint32_t> sources;
    for (push(component.events); !pending.empty();) {
        host::PollInterrupts();
        const uint32_t node = pending.back();
        pending.pop_back();
        if (visited[node] == 0) {
            visited[node] = 1;
            if (component.nodes[node].count == 0) {
                sources.push_back(node);
            }
            push(component.OperandsOf(node));
        }
    }
    return SourcesOf(component, sources);
}

// A component as an undirected graph. Alternatives are joined to their leader.
class Graph {
public:
    explicit Graph(const Component& component) : starts_(component.size() + 1) {
        ForEachEdge(component, [&](uint32_t a, uint32_t b) {
            ++starts_[a];
            ++starts_[b];
        });
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        neighbours_.resize(starts_.back());
        ForEachEdge(component, [&](uint32_t a, uint32_t b) {
            neighbours_[--starts_[a]] = b;
            neighbours_[--starts_[b]] = a;
        });
    }

    uint32_t size() const { return static_cast<uint32_t>(starts_.size() - 1); }
    std::span<const uint32_t> NeighboursOf(uint32_t node) const {
        return std::span(neighbours_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
    }

private:
    static void ForEachEdge(const Component& component, auto visit) {
        for (uint32_t node = 0; node < component.size(); ++node) {
            host::PollInterrupts();
            for (const Literal operand : component.OperandsOf(node)) {
                visit(node, NodeOf(operand));
            }
            if (component.nodes[node].leader != node) {
                visit(node, component.nodes[node].leader);
            }
        }
    }

    Vector<size_t> starts_;
    Vector<uint32_t> neighbours_;
};

// Grows a region of a connected graph node by node. Under either policy a hub, such as the OR of everything,
// waits until little else is left: through it, all nodes would be neighbours.
class Sweep {
public:
    enum class Policy : uint8_t {
        kGreedy,  // from the node that has the fewest neighbours outside, and so is soonest finished
        kBroad,   // from the oldest node
    };

    Sweep(const Graph& graph, uint32_t start, Policy policy);

    const Vector<uint32_t>& nodes() const { return nodes_; }
    // The preorder of the tree along which it grew, smaller subtrees first. If the graph is nearly a tree,
    // only a logarithmic number of nodes then have a child still to come.
    Vector<uint32_t> NodesBySubtree() const;

private:
    static constexpr uint32_t kOutside = UINT32_MAX;

    struct Queue {
        Vector<uint32_t> nodes;
        size_t head = 0;
    };

    uint32_t RankOf(uint32_t node) const;
    void Enqueue(uint32_t node);
    void Take(uint32_t node, uint32_t parent);

    const Graph& graph_;
    Policy policy_;
    size_t smallest_hub_;
    Vector<uint32_t> nodes_;
    Vector<uint32_t> parents_;
    Vector<uint32_t> outside_;      // by node: how many of its neighbours are outside the region
    std::array<Queue, 64> queues_;  // by rank; a node that has moved on is left in its old queue too
    uint64_t occupied_ = 0;         // a bit for each queue
};

Sweep::Sweep(const Graph& graph, uint32_t start, Policy policy)
    : graph_(graph),
      policy_(policy),
      smallest_hub_(std::clamp(std::sqrt(graph.size()), 8.0, 64.0)),
      parents_(graph.size(), kOutside),
      outside_(graph.size()) {
    for (uint32_t node = 0; node < graph.size(); ++node) {
        outside_[node] = graph.NeighboursOf(node).size();
    }
    nodes_.reserve(graph.size());
    Vector<uint32_t> cursors(graph.size());
    for (Take(start, start); occupied_ != 0;) {
        host::PollInterrupts();
        const int rank = std::countr_zero(occupied_);
        Queue& queue = queues_[rank];
        if (queue.head == queue.nodes.size()) {
            queue.nodes.clear();
            queue.head = 0;
            occupied_ ^= uint64_t{1} << rank;
        } else if (const uint32_t node = queue.nodes[queue.head]; outside_[node] == 0) {
            ++queue.head;
        } else if (const uint32_t next = graph.NeighboursOf(node)[cursors[node]++];
                   parents_[next] == kOutside) {
            Take(next, node);
        }
    }
}

// The node's queue, below 64. The lowest rank is expanded first, and within a rank the oldest node.
uint32_t Sweep::RankOf(uint32_t node) const {
    if (policy_ == Policy::kGreedy) {
        return outside_[node] < 32 ? outside_[node] : 26 + std::bit_width(outside_[node]);
    }
    const size_t degree = graph_.NeighboursOf(node).size();
    return degree < smallest_hub_ ? 0 : std::bit_width(degree);
}

void Sweep::Enqueue(uint32_t node) {
    if (outside_[node] != 0) {
        queues_[RankOf(node)].nodes.push_back(node);
        occupied_ |= uint64_t{1} << RankOf(node);
    }
}

void Sweep::Take(uint32_t node, uint32_t parent) {
    nodes_.push_back(node);
    parents_[node] = parent;
    for (const uint32_t neighbour : graph_.NeighboursOf(node)) {
        const uint32_t rank = RankOf(neighbour);
        --outside_[neighbour];
        if (parents_[neighbour] != kOutside && RankOf(neighbour) != rank) {
            Enqueue(neighbour);
        }
    }
    Enqueue(node);
}

Vector<uint32_t> Sweep::NodesBySubtree() const {
    Vector<uint32_t> sizes(graph_.size(), 1);
    for (size_t i = nodes_.size() - 1; i > 0; --i) {
        sizes[parents_[nodes_[i]]] += sizes[nodes_[i]];
    }
    Vector<uint32_t> preorder;
    for (Vector<uint32_t> pending = {nodes_[0]}; !pending.empty();) {
        host::PollInterrupts();
        const uint32_t node = pending.back();
        pending.pop_back();
        // A gate that reads one node twice is its neighbour twice.
        if (sizes[node] == 0) {
            continue;
        }
        sizes[node] = 0;
        preorder.push_back(node);
        const size_t first = pending.size();
        std::ranges::copy_if(graph_.NeighboursOf(node), std::back_inserter(pending),
                             [&](uint32_t neighbour) { return parents_[neighbour] == node; });
        std::ranges::sort(std::span(pending).subspan(first), {},
                          [&](uint32_t child) { return std::pair(~sizes[child], child); });
    }
    return preorder;
}

}  // namespace

Order NaturalOrder(const Component& component) {
    constexpr size_t kWidestNarrowGate = 4;
    return DepthFirstOrder(component, kWidestNarrowGate);
}

Vector<Order> StructuralOrders(const Component& component) {
    Vector<Order> orders = {DepthFirstOrder(component, SIZE_MAX)};
    const Graph graph(component);
    // A sweep from the middle would have two fronts. Any sweep ends at an extremity, so start from there.
    const uint32_t start = Sweep(graph, 0, Sweep::Policy::kBroad).nodes().back();
    orders.push_back(SourcesOf(component, Sweep(graph, start, Sweep::Policy::kGreedy).nodes()));
    const Sweep broad(graph, start, Sweep::Policy::kBroad);
    orders.push_back(SourcesOf(component, broad.nodes()));
    orders.push_back(SourcesOf(component, broad.NodesBySubtree()));
    return orders;
}

}  // namespace acer
