"""What every part of the benchmark uses: the stopwatch, the check of an answer, and the report."""
import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from psql import Psql, literal

SHARED = Path(__file__).resolve().parents[2] / "shared"
TIMED_RUNS = 3

Answer = list[dict[str, Any]]


def through_acer(statement: str) -> str:
    return f"SELECT * FROM acer.query_json({literal(statement)})"


def through_postgres(statement: str) -> str:
    return f"SELECT to_jsonb(answer) FROM ({statement}) AS answer"


@dataclass
class Bench:
    database: Psql
    quick: bool
    rows: int | None
    verbose: bool
    right: int = 0
    wrong: int = 0

    def answer(self, statement: str) -> Answer:
        """Runs a statement that through_acer or through_postgres made."""
        return [json.loads(row) for row in self.database.run(statement)]

    @contextmanager
    def without_acer_indexes(self) -> Iterator[None]:
        """The planner would let a join use them, and a peer must stand on its own."""
        self.database.run("SET acer.enable_index = off")
        yield
        self.database.run("RESET acer.enable_index")

    def check(self, name: str, statement: str, expected: Answer) -> None:
        actual = self.answer(statement)
        if sorted(actual, key=canonical) == sorted(expected, key=canonical):
            self.right += 1
        else:
            self.wrong += 1
            print(f"WRONG: {name} gave {actual}, not {expected}", flush=True)

    def time(self, name: str, statement: str, expected: Answer) -> float:
        """The best of a few runs in milliseconds, after one that checks the answer and warms the cache."""
        progress(name)
        self.check(name, statement, expected)
        return min(self.time_once(statement) for _ in range(TIMED_RUNS))

    def time_once(self, statement: str) -> float:
        self.database.run(statement)
        return self.database.milliseconds


def canonical(row: dict[str, Any]) -> str:
    return json.dumps(row, sort_keys=True)


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines() if line]


def run_script(path: Path, *options: str) -> None:
    progress(f"running {path.name}")
    subprocess.run(["psql", "-Xq", "--set=ON_ERROR_STOP=on", "--command=SET client_min_messages = error",
                    *options, "--file", path.name], cwd=path.parent, check=True)


def progress(text: str) -> None:
    """Keeps to one line of a terminal, and out of a report that is sent to a file."""
    if sys.stderr.isatty():
        print(f"\x1b[K{text[:78]}", end="\r", file=sys.stderr, flush=True)


def report(title: str, header: list[str], rows: list[list[str]]) -> None:
    progress("")
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n## {title}\n")
    for first, *rest in [header, rule, *rows]:
        cells = [first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:]))]
        print(f"| {' | '.join(cells)} |", flush=True)
