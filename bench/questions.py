"""Seeded random questions about the table synthetic, each as a pattern and as tuned joins.

Every variable has a type of its own and two ranges, which by default each keep a tenth of the events. One
to three comparisons tie variables together, and a match spans at most a window.
"""
import random
import re
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

WINDOW = 1000
TYPES = 20
SELECTIVITY = 0.1
UNIFORM_COLUMNS = ["a1", "a2"]
COLUMNS = [*UNIFORM_COLUMNS, "a3", "a4"]


class Shape(NamedTuple):
    pattern: str
    words: list[str]  # the orders in which the pattern lets its variables come

    def precedes(self, a: str, b: str) -> bool:
        return all(word.index(a) < word.index(b) for word in self.words)

    def order_sql(self) -> str:
        return " OR ".join(" AND ".join(f"{a}.ts < {b}.ts" for a, b in zip(w, w[1:])) for w in self.words)


SHAPES = {
    "seq3": Shape("A B C", ["ABC"]),
    "seq5": Shape("A B C D E", ["ABCDE"]),
    "seq_and": Shape("A PERMUTE(B, C) D", ["ABCD", "ACBD"]),
    "seq_and_and": Shape("PERMUTE(A, B) PERMUTE(C, D)", ["ABCD", "ABDC", "BACD", "BADC"]),
    "and_seq_seq": Shape("PERMUTE(A B, C D)", ["ABCD", "CDAB"]),
}
# For each strategy, its shapes and how many questions there are of each.
PLAN = {
    "any": (list(SHAPES), 20),
    "next": (list(SHAPES), 4),
    "greedy": (["seq3"], 5),
    "reluctant": (["seq3"], 5),
}


class Comparison(NamedTuple):
    column: str
    lesser: str
    greater: str

    def sql(self) -> str:
        return f"{self.lesser}.{self.column} <= {self.greater}.{self.column}"

    def is_due(self, variable: str, earlier: str) -> bool:
        pair = {self.lesser, self.greater}
        return variable in pair and pair <= {variable, *earlier}


@dataclass
class Question:
    name: str
    strategy: str
    shape: Shape
    types: dict[str, int]
    ranges: dict[str, dict[str, float]]  # for each variable, the upper ends of ranges that start at 0
    comparisons: list[Comparison]
    window: int = WINDOW
    table: str = "synthetic"

    @property
    def variables(self) -> str:
        return self.shape.words[0]

    @property
    def rarest_first(self) -> str:
        return "".join(sorted(self.variables, key=lambda name: -self.types[name]))

    def terms(self, variable: str, earlier: str = "") -> list[str]:
        """What can be asked of a variable's row once those of `earlier` are known."""
        return [f"{variable}.type = 'TYPE_{self.types[variable]}'",
                *(f"{variable}.{name} BETWEEN 0 AND {end}" for name, end in self.ranges[variable].items()),
                *(each.sql() for each in self.comparisons if each.is_due(variable, earlier))]

    def query(self, source: str | None = None) -> str:
        terms = {name: self.terms(name, self.variables[:i]) for i, name in enumerate(self.variables)}
        if self.strategy in ("any", "next"):
            body = (f"SKIP TILL {self.strategy.upper()} MATCH PATTERN ({self.shape.pattern}) "
                    f"WITHIN {self.window}")
        else:
            gap = " Z* " if self.strategy == "greedy" else " Z*? "
            body = f"AFTER MATCH SKIP TO NEXT ROW PATTERN ({gap.join(self.variables)})"
            for name in self.variables[1:] + "Z":
                terms.setdefault(name, []).append(f"{name}.ts - A.ts <= {self.window}")
        measures = ", ".join(f"{name}.ts AS {name.lower()}_ts" for name in self.variables)
        definitions = ", ".join(f"{name} AS {' AND '.join(terms[name])}" for name in terms)
        return (f"SELECT count(*) AS n FROM {source or self.table} MATCH_RECOGNIZE "
                f"(ORDER BY ts MEASURES {measures} {body} DEFINE {definitions})")

    def times_sql(self) -> str:
        return " + ".join(f"{name}.ts" for name in self.variables) + " AS times"

    def matches_by_join(self) -> str:
        """One row for each match, whose column `times` is the sum of the match's times."""
        times = self.times_sql()
        if self.strategy == "next":
            return " UNION ALL ".join(f"SELECT {times} FROM {self.next_rows(w)}" for w in self.shape.words)
        if self.strategy == "any":
            return f"SELECT {times} FROM {self.any_rows()}"
        # Of the matches from one row, greedy gaps choose the latest rows and reluctant ones the earliest.
        direction = "DESC" if self.strategy == "greedy" else "ASC"
        order = ", ".join(f"{name}.ts {direction}" for name in self.variables)
        return f"SELECT DISTINCT ON (A.ts) {times} FROM {self.any_rows()} ORDER BY {order}"

    def next_rows(self, word: str) -> str:
        items = [self.lateral(word[0], self.terms(word[0]), "OFFSET 0")]
        for i, name in enumerate(word[1:], 1):
            span = f"{name}.ts > {word[i - 1]}.ts AND {name}.ts <= {word[0]}.ts + {self.window}"
            terms = [*self.terms(name, word[:i]), span]
            items.append(self.lateral(name, terms, f"ORDER BY {name}.ts LIMIT 1"))
        return ", ".join(items)

    def any_rows(self) -> str:
        """Goes from the rarest type to the commonest; OFFSET 0 holds the planner to that order."""
        order = self.rarest_first
        items = [self.lateral(name, self.terms(name, order[:i]) + self.span(name, order[:i]), "OFFSET 0")
                 for i, name in enumerate(order)]
        return f"{', '.join(items)} WHERE {self.shape.order_sql()}"

    def reach(self, name: str, other: str) -> tuple[int, int]:
        """How far the row of `name` may lie before that of `other`, and how far after."""
        return (0 if self.shape.precedes(other, name) else self.window,
                0 if self.shape.precedes(name, other) else self.window)

    def span(self, name: str, known: str) -> list[str]:
        """The narrowest range of times that the rows found so far allow."""
        starts = ", ".join(f"{other}.ts - {self.reach(name, other)[0]}" for other in known)
        ends = ", ".join(f"{other}.ts + {self.reach(name, other)[1]}" for other in known)
        return [f"{name}.ts BETWEEN greatest({starts}) AND least({ends})"] if known else []

    def lateral(self, name: str, terms: list[str], ending: str) -> str:
        return f"LATERAL (SELECT * FROM {self.table} {name} WHERE {' AND '.join(terms)} {ending}) {name}"


def range_end(column: str, selectivity: float) -> float:
    if column in UNIFORM_COLUMNS:
        return round(1000 * selectivity)
    return round(NormalDist(5000, 1000).inv_cdf(selectivity), 1)


def make_question(name: str, strategy: str, shape: Shape, selectivity: float = SELECTIVITY) -> Question:
    rng = random.Random(name)
    variables = shape.words[0]
    return Question(name, strategy, shape,
                    types=dict(zip(variables, rng.sample(range(TYPES), len(variables)))),
                    ranges={variable: {each: range_end(each, selectivity) for each in rng.sample(COLUMNS, 2)}
                            for variable in variables},
                    comparisons=[Comparison(column, *rng.sample(variables, 2))
                                 for column in rng.sample(COLUMNS, rng.randint(1, 3))])


def parse_question(name: str, strategy: str, shape: Shape, query: str) -> Question:
    """Undoes Question.query(), so that a fixed list of queries can be put to every peer."""
    def ranges(variable: str) -> dict[str, float]:
        found = re.findall(rf"{variable}\.(a\d) BETWEEN 0 AND ([\d.]+)", query)
        return {column: float(end) if "." in end else int(end) for column, end in found}

    return Question(name, strategy, shape,
                    types={each: int(type) for each, type in re.findall(r"(\w)\.type = 'TYPE_(\d+)'", query)},
                    ranges={variable: ranges(variable) for variable in shape.words[0]},
                    comparisons=[Comparison(column, lesser, greater) for lesser, column, greater
                                 in re.findall(r"(\w)\.(a\d) <= (\w)\.\2", query)])


def make_questions() -> list[Question]:
    return [make_question(f"{strategy}_{shape}_{number:02}", strategy, SHAPES[shape])
            for strategy, (shapes, count) in PLAN.items()
            for shape in shapes for number in range(1, count + 1)]
