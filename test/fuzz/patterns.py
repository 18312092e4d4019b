"""Patterns as trees. str() of a tree is its text in PATTERN (...)."""
import math
from dataclasses import dataclass
from itertools import permutations


@dataclass
class Variable:
    name: str

    def __str__(self):
        return self.name


@dataclass
class Not:
    name: str

    def __str__(self):
        return f"NOT {self.name}"


@dataclass
class Anchor:
    symbol: str

    def __str__(self):
        return self.symbol


@dataclass
class Sequence:
    parts: list

    def __str__(self):
        return " ".join(f"({p})" if isinstance(p, Alternation) else str(p) for p in self.parts) or "()"


@dataclass
class Alternation:
    parts: list

    def __str__(self):
        return " | ".join(map(str, self.parts))


@dataclass
class Permute:
    parts: list

    def __str__(self):
        return f"PERMUTE({', '.join(map(str, self.parts))})"

    def expanded(self):
        return Alternation([Sequence(list(order)) for order in permutations(self.parts)])


@dataclass
class Exclusion:
    body: object

    def __str__(self):
        return f"{{- {self.body} -}}"


@dataclass
class Repeat:
    body: object
    least: int
    most: float
    greedy: bool = True

    def __str__(self):
        symbols = {(0, 1): "?", (0, math.inf): "*", (1, math.inf): "+"}
        if self.least == self.most:
            bounds = f"{{{self.least}}}"
        else:
            bounds = f"{{{self.least or ''},{'' if self.most == math.inf else self.most}}}"
        body = self.body if isinstance(self.body, (Variable, Permute, Exclusion)) else f"({self.body})"
        return f"{body}{symbols.get((self.least, self.most), bounds)}{'' if self.greedy else '?'}"


def walk(node):
    """The node and all below it, in the order of the text."""
    yield node
    for child in [node.body] if hasattr(node, "body") else getattr(node, "parts", []):
        yield from walk(child)


def names(pattern, kind=Variable):
    """In the order of their first mention."""
    return list(dict.fromkeys(node.name for node in walk(pattern) if isinstance(node, kind)))


def most_rows(node, name):
    """How many rows one match can give to a variable."""
    match node:
        case Variable():
            return int(node.name == name)
        case Sequence(parts) | Permute(parts):
            return sum(most_rows(part, name) for part in parts)
        case Alternation(parts):
            return max(most_rows(part, name) for part in parts)
        case Repeat(body, _, most):
            return most * most_rows(body, name) if most_rows(body, name) else 0
    return 0


def can_be_empty(node):
    match node:
        case Variable():
            return False
        case Sequence(parts) | Permute(parts):
            return all(map(can_be_empty, parts))
        case Alternation(parts):
            return any(map(can_be_empty, parts))
        case Repeat(body, least):
            return least == 0 or can_be_empty(body)
    return True


def outer_nots(node, is_last):
    """The names after each NOT that can come before all rows of a match, or after all. May be too many."""
    match node:
        case Not(name):
            return {name}
        case Sequence(parts):
            found = set()
            for part in reversed(parts) if is_last else parts:
                found |= outer_nots(part, is_last)
                if not can_be_empty(part):
                    break
            return found
        case Alternation(parts) | Permute(parts):
            return set().union(*(outer_nots(part, is_last) for part in parts))
        case Repeat(body):
            return outer_nots(body, is_last)
    return set()
