#include "pattern/language/syntax.h"

#include "base/error.h"

namespace acer {
namespace {

using Kind = PatternNode::Kind;

std::string Spell(const Variable& variable) {
    return variable.quoted ? QuoteName(variable.name) : variable.label;
}

std::string PrintQuantifier(const PatternNode& node) {
    const std::string reluctance = node.greedy ? "" : "?";
    if (node.max == kUnbounded && node.min <= 1) {
        return (node.min == 0 ? "*" : "+") + reluctance;
    }
    if (node.min == 0 && node.max == 1) {
        return "?" + reluctance;
    }
    std::string bounds = std::to_string(node.min);
    if (node.max != node.min) {
        bounds += node.max == kUnbounded ? "," : "," + std::to_string(node.max);
    }
    return "{" + bounds + "}" + reluctance;
}

std::string Print(const Pattern& pattern, const PatternNode& node);

std::string PrintChildren(const Pattern& pattern, const PatternNode& node, const char* separator) {
    std::string text;
    for (const PatternNode& child : node.children) {
        text += (text.empty() ? "" : separator) + Print(pattern, child);
    }
    return text;
}

std::string Print(const Pattern& pattern, const PatternNode& node) {
    switch (node.kind) {
        case Kind::kVariable: {
            // Without parentheses, a variable named PERMUTE would take a following group for its arguments.
            const Variable& variable = pattern.variables[node.variable];
            return variable.name == "permute" ? "(" + Spell(variable) + ")" : Spell(variable);
        }
        case Kind::kNegation:
            return "NOT " + Spell(pattern.variables[node.variable]);
        case Kind::kStart:
            return "^";
        case Kind::kEnd:
            return "$";
        case Kind::kSequence:
            return "(" + PrintChildren(pattern, node, " ") + ")";
        case Kind::kAlternation:
            return "(" + PrintChildren(pattern, node, " | ") + ")";
        case Kind::kPermutation:
            return "PERMUTE(" + PrintChildren(pattern, node, ", ") + ")";
        case Kind::kExclusion:
            return "{- " + PrintChildren(pattern, node, " ") + " -}";
        case Kind::kRepetition:
            break;
    }
    const std::string body = Print(pattern, node.children[0]);
    return (node.children[0].kind == Kind::kRepetition ? "(" + body + ")" : body) + PrintQuantifier(node);
}

std::string PrintOptions(const Pattern& pattern) {
    std::string text;
    if (pattern.output != Output::kOneRow) {
        text += "ALL ROWS PER MATCH ";
        text += pattern.output == Output::kOmitEmpty       ? "OMIT EMPTY MATCHES "
                : pattern.output == Output::kWithUnmatched ? "WITH UNMATCHED ROWS "
                                                           : "";
    }
    if (pattern.resume == Resume::kPastLastRow) {
        text += "AFTER MATCH SKIP PAST LAST ROW ";
    } else if (pattern.resume == Resume::kNextRow) {
        text += "AFTER MATCH SKIP TO NEXT ROW ";
    } else if (pattern.resume != Resume::kEveryMatch) {
        text +=
            pattern.resume == Resume::kFirstOf ? "AFTER MATCH SKIP TO FIRST " : "AFTER MATCH SKIP TO LAST ";
        text += QuoteName(pattern.resume_target) + " ";
    }
    if (pattern.strategy != Strategy::kContiguous) {
        text += pattern.strategy == Strategy::kNextMatch ? "SKIP TILL NEXT MATCH " : "SKIP TILL ANY MATCH ";
    }
    return pattern.prefers_longest ? text + "PREFER LONGEST " : text;
}

}  // namespace

std::optional<VariableId> Pattern::FindVariable(std::string_view name, bool negated) const {
    for (VariableId id = 0; id < variable_count(); ++id) {
        if (variables[id].name == name && variables[id].negated == negated) {
            return id;
        }
    }
    return std::nullopt;
}

std::optional<VariableSet> Pattern::Resolve(std::string_view name) const {
    VariableSet set;
    if (name.empty()) {
        for (VariableId id = 0; id < variable_count(); ++id) {
            set[id] = !variables[id].negated;
        }
        return set;
    }
    for (const bool negated : {false, true}) {
        if (const auto id = FindVariable(name, negated)) {
            return set.set(*id);
        }
    }
    for (const Subset& subset : subsets) {
        if (subset.name == name) {
            return subset.members;
        }
    }
    return std::nullopt;
}

void Pattern::ThrowUnknownVariable(const std::string& name, int location) const {
    std::string list;
    for (const Variable& variable : variables) {
        if (!variable.negated || !FindVariable(variable.name, false)) {
            list += (list.empty() ? "" : ", ") + Spell(variable);
        }
    }
    throw Error(sqlstate::kUndefinedObject, "variable \"" + name + "\" is not in the pattern")
        .At(location)
        .Hint(list.empty() ? "The pattern has no variables." : "The pattern's variables are " + list + ".");
}

std::string PrintPattern(const Pattern& pattern) {
    const std::vector<PatternNode>& top = pattern.root.children;
    return Print(pattern, top.size() == 1 && top[0].kind == Kind::kAlternation ? top[0] : pattern.root);
}

std::string PrintWithOptions(const Pattern& pattern) {
    std::string text = PrintOptions(pattern) + "PATTERN " + PrintPattern(pattern);
    for (const Subset& subset : pattern.subsets) {
        text += (&subset == pattern.subsets.data() ? " SUBSET " : ", ") + QuoteName(subset.name);
        const char* separator = " = (";
        for (const VariableId id : Members(subset.members)) {
            text += separator + Spell(pattern.variables[id]);
            separator = ", ";
        }
        text += ")";
    }
    return text;
}

}  // namespace acer
