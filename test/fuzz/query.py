"""One MATCH_RECOGNIZE query over the table t: its parts, and its text."""
from dataclasses import dataclass, field
from typing import NamedTuple

from expressions import Expression, Group


class SortKey(NamedTuple):
    column: str
    descending: bool = False
    nulls_first: bool = False

    def __str__(self):
        text = f"{self.column} DESC" if self.descending else self.column
        if self.nulls_first == self.descending:
            return text
        return f"{text} NULLS {'FIRST' if self.nulls_first else 'LAST'}"


class Skip(NamedTuple):
    to: str  # PAST LAST ROW, TO NEXT ROW, or before a group's name TO, TO FIRST or TO LAST
    group: Group = Group()

    def __str__(self):
        return f"AFTER MATCH SKIP {self.to} {self.group.name}".strip()


class Window(NamedTuple):
    width: int
    sql: str


@dataclass
class Query:
    pattern: object
    strategy: str = ""  # ANY or NEXT; empty for the standard's contiguous matching
    source_filter: Expression | None = None
    partition_by: list = field(default_factory=list)
    order_by: list = field(default_factory=list)
    measures: list = field(default_factory=list)
    all_rows: str | None = None  # what follows ALL ROWS PER MATCH
    skip: Skip | None = None
    prefers_longest: bool = False
    within: Window | None = None
    subsets: list = field(default_factory=list)
    terms: dict = field(default_factory=dict)  # for each variable, the AND-ed terms of its condition

    def plain_columns(self):
        return self.partition_by if self.all_rows is None else ["id"]

    def columns(self):
        return self.plain_columns() + [f"m{i}" for i in range(len(self.measures))]

    def clause(self):
        def listed(keyword, items):
            return items and f"{keyword} {', '.join(map(str, items))}"

        definitions = [f"{name} AS {' AND '.join(term.sql for term in terms)}"
                       for name, terms in self.terms.items() if terms]
        clauses = [
            listed("PARTITION BY", self.partition_by),
            listed("ORDER BY", self.order_by),
            listed("MEASURES", [f"{measure.sql} AS m{i}" for i, measure in enumerate(self.measures)]),
            self.all_rows is not None and f"ALL ROWS PER MATCH {self.all_rows}",
            self.skip,
            self.strategy and f"SKIP TILL {self.strategy} MATCH",
            self.prefers_longest and "PREFER LONGEST",
            f"PATTERN ({self.pattern})",
            self.within and f"WITHIN {self.within.sql}",
            listed("SUBSET", [f"{subset.name} = ({', '.join(subset.members)})" for subset in self.subsets]),
            listed("DEFINE", definitions),
        ]
        inside = "".join(f"\n    {clause}" for clause in clauses if clause)
        return f"MATCH_RECOGNIZE ({inside})"

    def __str__(self):
        source = f"(SELECT * FROM t WHERE {self.source_filter.sql}) AS s" if self.source_filter else "t"
        return f"SELECT {', '.join(self.columns())} FROM {source} {self.clause()}"
