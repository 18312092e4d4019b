#include "pattern/language/shape.h"

#include <algorithm>
#include <utility>

#include "base/host.h"

namespace acer {
namespace {

using Kind = PatternNode::Kind;

Shape Either(Shape a, const Shape& b) {
    a.nullable |= b.nullable;
    a.anchored |= b.anchored;
    a.all |= b.all;
    a.required &= b.required;
    a.repeating |= b.repeating;
    a.first |= b.first;
    a.last |= b.last;
    a.after_another |= b.after_another;
    a.before_another |= b.before_another;
    a.leading_nots |= b.leading_nots;
    a.trailing_nots |= b.trailing_nots;
    a.rowless_nots |= b.rowless_nots;
    for (size_t variable = 0; variable < a.ends.size(); ++variable) {
        a.ends[variable] |= b.ends[variable];
    }
    return a;
}

Shape Then(const Shape& a, const Shape& b) {
    const VariableSet none;
    Shape shape = Either(a, b);
    shape.nullable = a.nullable && b.nullable;
    shape.required = a.required | b.required;
    shape.repeating |= a.all & b.all;
    shape.first = a.first | (a.nullable ? b.first : none);
    shape.last = b.last | (b.nullable ? a.last : none);
    shape.after_another |= a.all.any() ? b.all : none;
    shape.before_another |= b.all.any() ? a.all : none;
    shape.leading_nots =
        a.leading_nots | (a.nullable ? b.leading_nots : none) | (b.all.any() ? a.rowless_nots : none);
    shape.trailing_nots =
        b.trailing_nots | (b.nullable ? a.trailing_nots : none) | (a.all.any() ? b.rowless_nots : none);
    shape.rowless_nots &= shape.nullable ? ~none : none;
    for (size_t variable = 0; variable < shape.ends.size(); ++variable) {
        shape.ends[variable] = (b.nullable ? a.ends[variable] : none) |
                               (a.nullable ? b.ends[variable] : none) | (a.first[variable] ? b.last : none);
    }
    return shape;
}

Shape Repeated(const Shape& body, const PatternNode& node) {
    Shape shape = node.max > 1 ? Either(body, Then(body, body)) : body;
    if (node.min == 0) {
        shape.nullable = true;
        shape.required.reset();
    }
    return shape;
}

// Each required variable gets the next bit as its Requirement::mark, and 0 once the 64 bits are used up.
Requirement Require(const PatternNode& node, const Shape& shape, const VariableSet& selective,
                    bool descending, uint64_t follows, uint64_t& next_mark) {
    Requirement requirement;
    if (node.kind == Kind::kVariable && selective[node.variable]) {
        requirement.kind = Requirement::Kind::kVariable;
        requirement.variable = node.variable;
        requirement.earliest = !(descending ? shape.before_another : shape.after_another)[node.variable];
        requirement.latest = !(descending ? shape.after_another : shape.before_another)[node.variable];
        requirement.mark = std::exchange(next_mark, next_mark << 1);
        requirement.follows = follows;
    }
    if (node.kind == Kind::kRepetition && node.min == 0) {
        return requirement;
    }
    const uint64_t first_mark = next_mark;
    for (size_t i = 0; i < node.children.size(); ++i) {
        const PatternNode& child = node.children[descending ? node.children.size() - 1 - i : i];
        const uint64_t earlier_siblings = node.kind == Kind::kSequence ? next_mark - first_mark : 0;
        Requirement part =
            Require(child, shape, selective, descending, follows | earlier_siblings, next_mark);
        if (node.kind == Kind::kAlternation) {
            if (part.kind == Requirement::Kind::kAll && part.parts.empty()) {
                return {};
            }
            requirement.kind = Requirement::Kind::kAny;
        } else if (part.kind == Requirement::Kind::kAll) {
            std::ranges::move(part.parts, std::back_inserter(requirement.parts));
            continue;
        }
        requirement.parts.push_back(std::move(part));
    }
    return requirement;
}

bool IsGap(const PatternNode& node) {
    return node.kind == Kind::kRepetition && node.min == 0 && node.max == kUnbounded &&
           node.children[0].kind == Kind::kVariable;
}

// Alternatives must stand in the order of their variables' numbers, which is the order that is tried.
bool IsSingleRow(const PatternNode& node) {
    auto is_variable = [](const PatternNode& part) { return part.kind == Kind::kVariable; };
    return is_variable(node) ||
           (node.kind == Kind::kAlternation && std::ranges::all_of(node.children, is_variable) &&
            std::ranges::is_sorted(node.children, {}, &PatternNode::variable));
}

// `count` gives the rows of a child, `choose` picks between alternatives, and `times` is a repetition's
// bound.
template <typename Count, typename Choose>
int64_t CountRows(const PatternNode& node, Count count, Choose choose, int64_t times) {
    int64_t rows = 0;
    for (const PatternNode& child : node.children) {
        const int64_t own = count(child);
        if (node.kind == Kind::kAlternation && &child != node.children.data()) {
            rows = choose(rows, own);
        } else if (__builtin_add_overflow(rows, own, &rows)) {
            rows = kUnbounded;
        }
    }
    return node.kind == Kind::kRepetition && __builtin_mul_overflow(rows, times, &rows) ? kUnbounded : rows;
}

}  // namespace

int64_t FewestRows(const PatternNode& node, const VariableSet& variables) {
    const auto count = [&](const PatternNode& child) { return FewestRows(child, variables); };
    return node.kind == Kind::kVariable ? static_cast<int64_t>(variables[node.variable])
                                        : CountRows(node, count, std::ranges::min, node.min);
}

int64_t MostRows(const PatternNode& node) {
    return node.kind == Kind::kVariable ? 1 : CountRows(node, MostRows, std::ranges::max, node.max);
}

Shape ShapeOf(const PatternNode& node, int variable_count) {
    host::PollInterrupts();
    Shape shape;
    shape.ends.resize(variable_count);
    shape.anchored = node.kind == Kind::kStart || node.kind == Kind::kEnd;
    shape.rowless_nots[node.variable] = node.kind == Kind::kNegation;
    if (node.kind == Kind::kVariable) {
        shape.nullable = false;
        shape.all.set(node.variable);
        shape.required = shape.first = shape.last = shape.ends[node.variable] = shape.all;
    }
    for (const PatternNode& child : node.children) {
        const Shape part = ShapeOf(child, variable_count);
        if (node.kind == Kind::kRepetition) {
            shape = Repeated(part, node);
        } else if (&child == node.children.data()) {
            shape = part;
        } else if (node.kind == Kind::kAlternation) {
            shape = Either(std::move(shape), part);
        } else if (node.kind == Kind::kPermutation) {
            Shape both = Either(Then(shape, part), Then(part, shape));
            // The new part may also lie between two earlier parts, which then begin and end the match.
            for (int variable = 0; &child != &node.children[1] && variable < variable_count; ++variable) {
                both.ends[variable] |= shape.ends[variable];
            }
            shape = std::move(both);
        } else {
            shape = Then(shape, part);
        }
    }
    return shape;
}

bool IsNullable(const PatternNode& node) {
    if (node.kind == Kind::kAlternation) {
        return std::ranges::any_of(node.children, IsNullable);
    }
    return node.kind != Kind::kVariable && ((node.kind == Kind::kRepetition && node.min == 0) ||
                                            std::ranges::all_of(node.children, IsNullable));
}

Requirement RequirementOf(const Pattern& pattern, const Shape& shape, const VariableSet& selective,
                          bool descending) {
    uint64_t next_mark = 1;
    return Require(pattern.root, shape, selective, descending, 0, next_mark);
}

VariableSet GapVariables(const Pattern& pattern) {
    const std::vector<PatternNode>& top = pattern.root.children;
    VariableSet gaps;
    VariableSet others;
    for (size_t i = 0; i < top.size(); ++i) {
        if (i % 2 == 0 && IsSingleRow(top[i])) {
            others |= ShapeOf(top[i], pattern.variable_count()).all;
        } else if (i % 2 == 1 && IsGap(top[i])) {
            gaps.set(top[i].children[0].variable);
        } else {
            return {};
        }
    }
    return top.size() % 2 == 1 && top.size() / 2 <= kMaxNesting && (gaps & others).none() ? gaps
                                                                                          : VariableSet();
}

VariableSet BoundBeforeGap(const Pattern& pattern, VariableId gap) {
    VariableSet bound;
    for (const PatternNode& node : pattern.root.children) {
        if (IsGap(node) && node.children[0].variable == gap) {
            break;
        }
        if (node.kind == Kind::kVariable) {
            bound.set(node.variable);
        }
    }
    return bound;
}

}  // namespace acer
