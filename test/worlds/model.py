"""What a rule set is made of. Every table has the columns of test/fuzz, so that its patterns fit any."""
from dataclasses import dataclass, field
from typing import NamedTuple

COLUMNS = ("id", "part", "kind", "ts", "x", "y")

Row = tuple[int | float | str | None, ...]


class ExplicitRow(NamedTuple):
    values: Row
    event: int | None = None  # rows that share it are alternatives
    percent: int = 100


@dataclass
class Table:
    """A table or view that no rule produces."""
    name: str
    rows: list[ExplicitRow]
    statements: list[str] = field(default_factory=list)  # that make, fill and declare it
    keeps_order: bool = False  # whether rows that tie in a pattern come in the order of `rows`
    shows_probability: bool = False


@dataclass
class Statement:
    sql: str
    reads: set[str]
    views: list[str]  # statements that make the views that it reads
    groundable: bool  # whether it has only what docs/probabilities.md lists as grounded


@dataclass
class Rule:
    name: str
    produces: str
    reads: set[str]
    statement: Statement = field(init=False, compare=False)


def column_list(x_type: str) -> str:
    return f"id integer, part integer, kind text, ts integer, x {x_type}, y integer"


def has_pattern(sql: str) -> bool:
    return "MATCH_RECOGNIZE" in sql


def view_definition(name: str, sql: str) -> str:
    if has_pattern(sql):
        return f"SELECT acer.create_view('{name}', $${sql}$$)"
    return f"CREATE VIEW {name} AS {sql}"
