// The triggering graph has a vertex for each rule and each derived type, with edges from a type to the
// rules that read it and from a rule to the type that it produces. Its strongly connected components are
// the cycles. All of it takes O(e log e) for e edges, and none of it recurses.
#include "inference/circuit/triggering_order.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <unordered_map>
#include <utility>

#include "base/assertion.h"

namespace acer {
namespace {

using Vertices = std::vector<size_t>;

template <typename T>
using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

// The rules are the first vertices, in the order of their names, so the lesser vertex wins a tie.
struct Graph {
    size_t rules = 0;
    std::vector<Vertices> successors;
    std::vector<Vertices> predecessors;
    std::vector<bool> reads_explicit;
};

Graph MakeGraph(std::span<const RuleSignature> rules, const std::vector<size_t>& by_name) {
    std::unordered_map<uint32_t, size_t> types;
    for (const RuleSignature& rule : rules) {
        types.try_emplace(rule.produces, rules.size() + types.size());
    }
    const std::vector<Vertices> no_edges(rules.size() + types.size());
    Graph graph{rules.size(), no_edges, no_edges, std::vector<bool>(rules.size())};
    auto connect = [&](size_t from, size_t to) {
        graph.successors[from].push_back(to);
        graph.predecessors[to].push_back(from);
    };
    for (size_t vertex = 0; vertex < rules.size(); ++vertex) {
        const RuleSignature& rule = rules[by_name[vertex]];
        connect(vertex, types.at(rule.produces));
        for (const uint32_t type : rule.reads) {
            if (const auto derived = types.find(type); derived != types.end()) {
                connect(derived->second, vertex);
            } else {
                graph.reads_explicit[vertex] = true;
            }
        }
    }
    return graph;
}

// Appends the unseen vertices that `start` leads to, each after those that were found from it.
void Search(const std::vector<Vertices>& edges, size_t start, std::vector<bool>& seen, Vertices& finished) {
    if (seen[start]) {
        return;
    }
    seen[start] = true;
    std::vector<std::pair<size_t, size_t>> path = {{start, 0}};
    while (!path.empty()) {
        auto& [vertex, followed] = path.back();
        if (followed == edges[vertex].size()) {
            finished.push_back(vertex);
            path.pop_back();
        } else if (const size_t next = edges[vertex][followed++]; !seen[next]) {
            seen[next] = true;
            path.emplace_back(next, 0);
        }
    }
}

// A component is known by its least vertex.
struct Components {
    std::vector<size_t> of;
    std::vector<Vertices> members;  // sorted
};

// Kosaraju's algorithm.
Components FindComponents(const Graph& graph) {
    const size_t size = graph.successors.size();
    std::vector<bool> seen(size);
    Vertices finished;
    for (size_t vertex = 0; vertex < size; ++vertex) {
        Search(graph.successors, vertex, seen, finished);
    }
    Components components{std::vector<size_t>(size), std::vector<Vertices>(size)};
    seen.assign(size, false);
    for (auto start = finished.rbegin(); start != finished.rend(); ++start) {
        Vertices members;
        Search(graph.predecessors, *start, seen, members);
        std::ranges::sort(members);
        for (const size_t member : members) {
            components.of[member] = members.front();
        }
        if (!members.empty()) {
            components.members[members.front()] = std::move(members);
        }
    }
    return components;
}

class Firing {
public:
    explicit Firing(const Graph& graph)
        : graph_(graph),
          components_(FindComponents(graph)),
          triggered_(graph.reads_explicit),
          fired_(graph.successors.size()),
          awaited_(graph.successors.size()) {}

    Vertices Run() {
        for (size_t vertex = 0; vertex < awaited_.size(); ++vertex) {
            for (const size_t next : graph_.successors[vertex]) {
                awaited_[components_.of[next]] += components_.of[next] != components_.of[vertex] ? 1 : 0;
            }
        }
        for (size_t vertex = 0; vertex < graph_.rules; ++vertex) {
            if (components_.of[vertex] == vertex && awaited_[vertex] == 0) {
                ready_.push(vertex);
            }
        }
        while (!ready_.empty()) {
            const size_t component = ready_.top();
            ready_.pop();
            FireRules(component);
            Release(component);
        }
        return order_;
    }

private:
    bool IsRule(size_t vertex) const { return vertex < graph_.rules; }

    void FireRules(size_t component) {
        LeastFirst<size_t> candidates;
        for (const size_t member : components_.members[component]) {
            if (IsRule(member) && triggered_[member]) {
                candidates.push(member);
            }
        }
        if (candidates.empty()) {
            candidates.push(component);
        }
        // From any one rule of a cycle, all the others are triggered in the end.
        while (!candidates.empty()) {
            const size_t rule = candidates.top();
            candidates.pop();
            order_.push_back(rule);
            triggered_[rule] = true;
            const size_t type = graph_.successors[rule].front();
            if (fired_[type]) {
                continue;
            }
            fired_[type] = true;
            for (const size_t reader : graph_.successors[type]) {
                if (!triggered_[reader] && components_.of[reader] == component) {
                    candidates.push(reader);
                }
                triggered_[reader] = true;
            }
        }
    }

    void Release(size_t component) {
        for (const size_t member : components_.members[component]) {
            for (const size_t successor : graph_.successors[member]) {
                const size_t next = components_.of[successor];
                if (next == component || --awaited_[next] != 0) {
                    continue;
                }
                if (IsRule(next)) {
                    ready_.push(next);
                } else {
                    Release(next);  // a type by itself, which only rules follow
                }
            }
        }
    }

    const Graph& graph_;
    const Components components_;
    std::vector<bool> triggered_;  // by rule: it has something to read, or has fired
    std::vector<bool> fired_;      // by type: some rule that produces it has fired
    std::vector<size_t> awaited_;  // by component: its edges from components that are not done
    LeastFirst<size_t> ready_;
    Vertices order_;
};

}  // namespace

std::vector<size_t> TriggeringOrder(std::span<const RuleSignature> rules) {
    std::vector<size_t> by_name(rules.size());
    std::iota(by_name.begin(), by_name.end(), 0);
    std::ranges::stable_sort(by_name, {}, [&](size_t index) { return rules[index].name; });

    const Graph graph = MakeGraph(rules, by_name);
    std::vector<size_t> order = Firing(graph).Run();
    ACER_ASSERT(order.size() == rules.size());
    for (size_t& vertex : order) {
        vertex = by_name[vertex];
    }
    return order;
}

}  // namespace acer
