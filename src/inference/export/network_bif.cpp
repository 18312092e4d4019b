// Writes a network in the Bayesian Interchange Format, as pgmpy reads it.
//
// BIF has no quoting, and readers find its keywords by plain search. So names are reduced to identifiers
// that hold no keyword, and the user's own text appears only percent-encoded, in a property.
#include <algorithm>
#include <charconv>
#include <string>

#include "base/word_table.h"
#include "inference/export/network_graph.h"

namespace acer {
namespace {

// A wide gate is cut into a chain of variables whose tables have about this many rows.
constexpr size_t kMostRows = 16;
constexpr size_t kLongestName = 80;

bool IsAlphanumeric(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool StartsWithKeyword(std::string_view text) {
    constexpr std::string_view kKeywords[] = {"default", "probability", "property", "table", "variable"};
    return std::ranges::any_of(kKeywords,
                               [&](std::string_view keyword) { return text.starts_with(keyword); });
}

// Letters and digits, with one underscore for each run of anything else. A keyword gets a capital.
std::string IdentifierOf(std::string_view raw) {
    std::string name;
    for (size_t i = 0; i < raw.size() && name.size() < kLongestName; ++i) {
        if (IsAlphanumeric(raw[i])) {
            name += StartsWithKeyword(raw.substr(i)) ? static_cast<char>(raw[i] - 'a' + 'A') : raw[i];
        } else if (!name.empty() && name.back() != '_') {
            name += '_';
        }
    }
    if (name.ends_with('_')) {
        name.pop_back();
    }
    return name;
}

void AppendEncoded(Vector<char>& text, std::string_view raw) {
    for (size_t i = 0; i < raw.size(); ++i) {
        const auto byte = static_cast<unsigned char>(raw[i]);
        if (std::string_view("_-.,:()").find(raw[i]) != std::string_view::npos ||
            (IsAlphanumeric(raw[i]) && !StartsWithKeyword(raw.substr(i)))) {
            text.push_back(raw[i]);
        } else {
            text.insert(text.end(), {'%', "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]});
        }
    }
}

std::string Shortest(double probability) {
    char digits[32];
    std::string text(digits, std::to_chars(digits, std::end(digits), probability).ptr);
    return text.size() == 1 ? text + ".0" : text;
}

// Hands out identifiers that differ in more than case, and keeps them.
class Identifiers {
public:
    // Where `wanted` is taken within the scope, it gets a suffix: __2, __3, and so on.
    size_t Add(const std::string& wanted, uint64_t scope) {
        Vector<uint64_t> words(1 + (wanted.size() + 7) / 8);
        words[0] = scope;
        for (size_t i = 0; i < wanted.size(); ++i) {
            words[1 + i / 8] |= static_cast<uint64_t>(wanted[i] | 0x20) << (i % 8 * 8);
        }
        const size_t number = wanted_.Intern(words);
        uses_.resize(wanted_.size());
        Append(text_, wanted, ++uses_[number] > 1 ? "__" + std::to_string(uses_[number]) : "");
        starts_.push_back(text_.size());
        return size() - 1;
    }
    size_t size() const { return starts_.size() - 1; }
    std::string_view operator[](size_t i) const { return {&text_[starts_[i]], starts_[i + 1] - starts_[i]}; }

private:
    WordTable wanted_;
    Vector<uint32_t> uses_;
    Vector<char> text_;
    Vector<size_t> starts_ = {0};
};

class BifWriter {
public:
    BifWriter(Vector<Vertex> vertices, Vector<char>& text) : vertices_(std::move(vertices)), text_(text) {}

    void Write();

private:
    // Identifiers, by number.
    struct Variable {
        size_t name = 0;
        size_t first_state = 0;  // of a choice
    };

    size_t StatesOf(uint32_t vertex) const;
    std::string_view StateName(uint32_t vertex, size_t state) const;
    void SplitWideGate(uint32_t gate);
    void Name(uint32_t vertex);
    void WriteVariable(uint32_t vertex);
    void WriteTable(uint32_t vertex);
    void WriteRows(const Vertex& vertex, std::span<const uint32_t> parents);

    Vector<Vertex> vertices_;
    Vector<char>& text_;
    Vector<uint32_t> order_;
    Identifiers identifiers_;
    Vector<Variable> variables_;
};

void BifWriter::Write() {
    for (uint32_t vertex = 0, count = vertices_.size(); vertex < count; ++vertex) {
        SplitWideGate(vertex);
        order_.push_back(vertex);
    }
    // The events that were asked for have first pick of the names.
    variables_.resize(vertices_.size());
    for (const bool asked : {true, false}) {
        for (const uint32_t vertex : order_) {
            const NodeName* name = vertices_[vertex].name;
            if (asked == (name != nullptr && name->role == NodeName::Role::kAsked)) {
                Name(vertex);
            }
        }
    }
    Append(text_, "network acer {\n}\n");
    for (const uint32_t vertex : order_) {
        WriteVariable(vertex);
    }
    for (const uint32_t vertex : order_) {
        WriteTable(vertex);
    }
}

size_t BifWriter::StatesOf(uint32_t vertex) const {
    return vertices_[vertex].kind == Vertex::Kind::kChoice ? vertices_[vertex].states.size() + 1 : 2;
}

std::string_view BifWriter::StateName(uint32_t vertex, size_t state) const {
    if (vertices_[vertex].kind != Vertex::Kind::kChoice) {
        return state == 0 ? "true" : "false";
    }
    return state + 1 == StatesOf(vertex) ? "none" : identifiers_[variables_[vertex].first_state + state];
}

// Cuts a wide gate into a chain. The inputs are sorted by vertex, so those from one choice stay in one link.
void BifWriter::SplitWideGate(uint32_t gate) {
    const Vector<Vertex::Input> inputs = std::move(vertices_[gate].inputs);
    Vector<Vertex::Input> link;
    size_t rows = 1;
    for (const Vertex::Input& input : inputs) {
        host::PollInterrupts();
        if (link.empty() || link.back().vertex != input.vertex) {
            if (rows > 2 && rows * StatesOf(input.vertex) > kMostRows) {
                order_.push_back(vertices_.size());
                vertices_.push_back({vertices_[gate].kind, nullptr, 1, link});
                link = {{order_.back(), 0, false}};
                rows = 2;
            }
            rows *= StatesOf(input.vertex);
        }
        link.push_back(input);
    }
    vertices_[gate].inputs = std::move(link);
}

void BifWriter::Name(uint32_t vertex) {
    host::PollInterrupts();
    const Vertex& named = vertices_[vertex];
    std::string name = named.kind == Vertex::Kind::kAnd  ? "and"
                       : named.kind == Vertex::Kind::kOr ? "or"
                                                         : "chance";
    if (named.name != nullptr) {
        name = IdentifierOf(IdentifierOf(named.name->type) + "_" + IdentifierOf(named.name->values));
        if (name.empty() || name[0] <= '9') {
            name = IdentifierOf("event_" + name);
        }
    }
    variables_[vertex] = {identifiers_.Add(name, 0), identifiers_.size()};
    for (const Vertex::State& state : named.states) {
        const std::string values = state.name != nullptr ? IdentifierOf(state.name->values) : "";
        identifiers_.Add(IdentifierOf("is_" + values), uint64_t{vertex} + 1);
    }
}

void BifWriter::WriteVariable(uint32_t vertex) {
    host::PollInterrupts();
    Append(text_, "variable ", identifiers_[variables_[vertex].name], " {\n    type discrete [ ",
           std::to_string(StatesOf(vertex)), " ] { ");
    for (size_t state = 0; state < StatesOf(vertex); ++state) {
        Append(text_, state > 0 ? ", " : "", StateName(vertex, state));
    }
    Append(text_, " };\n");
    const NodeName* name = vertices_[vertex].name;
    if (name != nullptr && vertices_[vertex].kind != Vertex::Kind::kChoice) {
        Append(text_, "    property ", name->role == NodeName::Role::kFiring ? "firing" : "event", " = ");
        AppendEncoded(text_, std::string(name->type).append(name->values));
        Append(text_, " ;\n");
    }
    Append(text_, "}\n");
}

void BifWriter::WriteTable(uint32_t vertex) {
    const Vertex& child = vertices_[vertex];
    Append(text_, "probability ( ", identifiers_[variables_[vertex].name]);
    Vector<uint32_t> parents;
    for (const Vertex::Input& input : child.inputs) {
        if (parents.empty() || parents.back() != input.vertex) {
            Append(text_, parents.empty() ? " | " : ", ", identifiers_[variables_[input.vertex].name]);
            parents.push_back(input.vertex);
        }
    }
    Append(text_, " ) {\n");
    if (child.kind == Vertex::Kind::kChoice) {
        Append(text_, "    table ");
        for (const Vertex::State& state : child.states) {
            Append(text_, Shortest(state.probability), ", ");
        }
        Append(text_, Shortest(child.probability), ";\n");
    } else if (parents.empty()) {
        Append(text_, "    table ", Shortest(child.probability), ", ", Shortest(1 - child.probability),
               ";\n");
    } else {
        WriteRows(child, parents);
    }
    Append(text_, "}\n");
}

void BifWriter::WriteRows(const Vertex& vertex, std::span<const uint32_t> parents) {
    Vector<size_t> states(parents.size());
    auto holds = [&](const Vertex::Input& input) {
        return (states[std::ranges::find(parents, input.vertex) - parents.begin()] == input.state) !=
               input.negated;
    };
    for (size_t carry = parents.size(); carry > 0;) {
        host::PollInterrupts();
        for (size_t i = 0; i < parents.size(); ++i) {
            Append(text_, i == 0 ? "    (" : ", ", StateName(parents[i], states[i]));
        }
        const bool met = vertex.kind == Vertex::Kind::kOr ? std::ranges::any_of(vertex.inputs, holds)
                                                          : std::ranges::all_of(vertex.inputs, holds);
        const double probability = met ? vertex.probability : 0;
        Append(text_, ") ", Shortest(probability), ", ", Shortest(1 - probability), ";\n");
        for (carry = parents.size(); carry > 0 && ++states[carry - 1] == StatesOf(parents[carry - 1]);
             --carry) {
            states[carry - 1] = 0;
        }
    }
}

}  // namespace

void WriteBif(const Circuit& circuit, std::span<const NodeName> names, Vector<char>& text) {
    BifWriter(BuildNetworkGraph(circuit, names), text).Write();
}

}  // namespace acer
