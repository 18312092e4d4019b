// Writes a network for Graphviz. Explicit events are boxes, firings are rounded, and derived events are
// ellipses, filled if they were asked for. A negated edge is dashed and ends in a ring.
#include <charconv>
#include <string>

#include "inference/export/network_graph.h"

namespace acer {
namespace {

// Graphviz gives a meaning to backslashes and to entities such as &amp; even within quotes.
void AppendEscaped(Vector<char>& text, std::string_view raw) {
    for (const char c : raw) {
        if (c == '"' || c == '\\') {
            text.insert(text.end(), {'\\', c});
        } else if (c == '\n') {
            Append(text, "\\n");
        } else if (c == '&') {
            Append(text, "&amp;");
        } else {
            text.push_back(static_cast<unsigned char>(c) < ' ' ? ' ' : c);
        }
    }
}

std::string Rounded(double probability) {
    char digits[32];
    return {digits, std::to_chars(digits, std::end(digits), probability, std::chars_format::general, 6).ptr};
}

void AppendState(Vector<char>& text, const Vertex& choice, size_t state) {
    const NodeName* name = choice.states[state].name;
    AppendEscaped(text, name != nullptr ? name->values : "#" + std::to_string(state + 1));
}

void AppendLabel(Vector<char>& text, const Vertex& vertex) {
    if (vertex.kind == Vertex::Kind::kAnd || vertex.kind == Vertex::Kind::kOr) {
        Append(text, vertex.kind == Vertex::Kind::kAnd ? "and" : "or");
        return;
    }
    AppendEscaped(text, vertex.name != nullptr ? vertex.name->type : "chance");
    if (vertex.kind == Vertex::Kind::kChoice) {
        for (size_t state = 0; state < vertex.states.size(); ++state) {
            Append(text, "\\n");
            AppendState(text, vertex, state);
            Append(text, ": ", Rounded(vertex.states[state].probability));
        }
        return;
    }
    if (vertex.name != nullptr && !vertex.name->values.empty()) {
        Append(text, "\\n");
        AppendEscaped(text, vertex.name->values);
    }
    if (vertex.kind == Vertex::Kind::kChance) {
        Append(text, "\\n", Rounded(vertex.probability));
    } else if (vertex.inputs.empty()) {
        Append(text, vertex.probability == 1 ? "\\ncertain" : "\\nimpossible");
    }
}

std::string_view StyleOf(const Vertex& vertex) {
    if (vertex.kind == Vertex::Kind::kAnd || vertex.kind == Vertex::Kind::kOr) {
        return "shape=circle, fixedsize=true, width=0.35, fontsize=9";
    }
    if (vertex.kind == Vertex::Kind::kDerived) {
        return vertex.name->role == NodeName::Role::kAsked
                   ? "shape=ellipse, style=\"filled,bold\", fillcolor=gold"
                   : "shape=ellipse";
    }
    const bool is_firing =
        vertex.name != nullptr ? vertex.name->role == NodeName::Role::kFiring : !vertex.inputs.empty();
    return is_firing ? "shape=box, style=\"rounded,filled\", fillcolor=gray92" : "shape=box";
}

void AppendEdge(Vector<char>& text, const Vertex& source, const Vertex::Input& input, size_t target) {
    Append(text, "    n", std::to_string(input.vertex), " -> n", std::to_string(target));
    if (source.kind == Vertex::Kind::kChoice) {
        Append(text, " [label=\"", input.negated ? "not " : "");
        AppendState(text, source, input.state);
        Append(text, "\"", input.negated ? ", style=dashed, arrowhead=odot]" : "]");
    } else if (input.negated) {
        Append(text, " [label=\"not\", style=dashed, arrowhead=odot]");
    }
    Append(text, ";\n");
}

}  // namespace

void WriteDot(const Circuit& circuit, std::span<const NodeName> names, Vector<char>& text) {
    const Vector<Vertex> vertices = BuildNetworkGraph(circuit, names);
    Append(text, "digraph acer {\n", "    rankdir=LR;\n", "    node [fontname=Helvetica, fontsize=11];\n",
           "    edge [fontname=Helvetica, fontsize=9];\n");
    for (size_t i = 0; i < vertices.size(); ++i) {
        host::PollInterrupts();
        Append(text, "    n", std::to_string(i), " [label=\"");
        AppendLabel(text, vertices[i]);
        Append(text, "\", ", StyleOf(vertices[i]), "];\n");
        for (const Vertex::Input& input : vertices[i].inputs) {
            AppendEdge(text, vertices[input.vertex], input, i);
        }
    }
    Append(text, "}\n");
}

}  // namespace acer
