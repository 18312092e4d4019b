"""What every part of the benchmark uses: the stopwatch, and the check of an answer."""
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterator

from psql import Psql, literal
from results import Result, Table

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
# The first run warms the caches. Noise matters less in a slow statement, so it is repeated less.
FEWEST_RUNS = 2
MOST_RUNS = 4
PATIENCE_MS = 2000
SECONDS_BETWEEN_LOG_LINES = 5

NO_ACER_INDEX = "acer.enable_index = off"

Answer = list[dict[str, Any]]


def through_acer(statement: str) -> str:
    return f"SELECT * FROM acer.query_json({literal(statement)})"


def through_postgres(statement: str) -> str:
    return f"SELECT to_jsonb(answer) FROM ({statement}) AS answer"


class Progress:
    """One line that is rewritten on a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self.part = ""
        self._start = time.monotonic()
        self._next_line = 0.0

    def show(self, text: str, is_slow: bool = False) -> None:
        seconds = time.monotonic() - self._start
        line = f"{seconds // 60:2.0f}:{int(seconds % 60):02} {self.part}: {text}"
        if sys.stderr.isatty():
            print(f"\x1b[K{line[:78]}", end="\r", file=sys.stderr, flush=True)
        elif is_slow or seconds >= self._next_line:
            print(line, file=sys.stderr, flush=True)
            self._next_line = seconds + SECONDS_BETWEEN_LOG_LINES

    def clear(self) -> None:
        if sys.stderr.isatty():
            print("\x1b[K", end="", file=sys.stderr, flush=True)


@dataclass(eq=False)
class Bench:
    database: Psql
    quick: bool
    rows: int | None
    verbose: bool
    progress: Progress = field(default_factory=Progress)
    result: Result = field(init=False)  # of the part that is running

    def report(self, table: Table) -> None:
        self.result.tables.append(table)

    def skip(self, what: str, why: str) -> None:
        self.result.notes.append(f"Skipped {what}: {why}.")

    def run(self, *statements: str) -> None:
        for statement in statements:
            self.database.run(statement)

    def answer(self, statement: str) -> Answer:
        """Runs a statement that through_acer or through_postgres made."""
        return [json.loads(row) for row in self.database.run(statement)]

    @contextmanager
    def settings(self, *assignments: str) -> Iterator[None]:
        self.run(*(f"SET {assignment}" for assignment in assignments))
        yield
        self.run(*(f"RESET {assignment.split()[0]}" for assignment in assignments))

    @contextmanager
    def rolled_back(self) -> Iterator[None]:
        self.run("BEGIN")
        yield
        self.run("ROLLBACK")

    def compare(self, name: str, actual: Answer, expected: Answer) -> None:
        if sorted(actual, key=canonical) == sorted(expected, key=canonical):
            self.result.right += 1
        else:
            self.result.wrong += 1
            self.result.notes.append(f"WRONG: {name} gave {actual}, not {expected}.")

    def check(self, name: str, statement: str, expected: Answer) -> None:
        self.compare(name, self.answer(statement), expected)

    def best(self, name: str, run_once: Callable[[], float]) -> float:
        """The least of the milliseconds that a few calls return."""
        self.progress.show(name)
        times = [run_once() for _ in range(1 if self.quick else FEWEST_RUNS)]
        while not self.quick and len(times) < MOST_RUNS and sum(times) < PATIENCE_MS:
            times.append(run_once())
        return min(times)

    def time(self, name: str, statement: str, expected: Answer, *settings: str) -> float:
        """The best of a few runs in milliseconds. Each answer is checked."""
        def run_once() -> float:
            self.check(name, statement, expected)
            return self.database.milliseconds

        with self.settings(*settings):
            return self.best(name, run_once)

    def time_once(self, statement: str) -> float:
        self.database.run(statement)
        return self.database.milliseconds

    def run_script(self, path: Path, **variables: int) -> str:
        self.progress.show(f"running {path.name}", is_slow=True)
        return subprocess.run(
            ["psql", "-XqAt", "--set=ON_ERROR_STOP=on", "--command=SET client_min_messages = error",
             *(f"--set={name}={value}" for name, value in variables.items()), "--file", path.name],
            cwd=path.parent, env=os.environ | {"LC_ALL": "C.UTF-8"}, check=True, stdout=subprocess.PIPE,
            encoding="utf-8").stdout


def canonical(row: dict[str, Any]) -> str:
    return json.dumps(row, sort_keys=True)


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines() if line]


def server_file(name: str) -> Path:
    """A path that the server may write, and that goes when it does: beside its socket."""
    return Path(os.environ["PGHOST"]) / name
