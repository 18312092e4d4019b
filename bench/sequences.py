"""Exact probabilities over long sequences of uncertain rows of one key, checked against recurrences."""
from collections.abc import Callable
from typing import NamedTuple

from measure import Bench
from results import Row, Table

FULL_ROWS, QUICK_ROWS = 10_000, 200
FACTOR = 10
Frames = list[tuple[str, float]]  # the kind and the probability of each row, in order of time


class Sequence(NamedTuple):
    name: str
    kinds: str
    scale: str  # of the probabilities, for {n} rows: such that the answer is neither 0 nor 1
    rule: str  # gives t
    recurrence: Callable[[Frames], list[float]]  # the probabilities, in order of t


def any_match(frames: Frames) -> list[float]:
    """By how many of the three steps have been taken."""
    stages = [1.0, 0.0, 0.0, 0.0]
    for kind, chance in frames:
        stage = "abc".index(kind)
        stages[stage + 1] += stages[stage] * chance
        stages[stage] *= 1 - chance
    return stages[3:]


def run_of_five(frames: Frames) -> list[float]:
    """By the length of the current run."""
    runs, found = [1.0, 0.0, 0.0, 0.0, 0.0], 0.0
    for _, chance in frames:
        found += runs[4] * chance
        runs = [sum(runs) * (1 - chance), *(run * chance for run in runs[:4])]
    return [found]


def started(frames: Frames) -> list[float]:
    is_open, found = 0.0, []
    for kind, chance in frames:
        if kind == "b" and is_open:
            found.append(is_open * chance)
        is_open += {"a": 1 - is_open, "b": 0, "c": -is_open}[kind] * chance
    return found


def matching(measure: str, clause: str) -> str:
    return (f"SELECT {measure} AS t FROM frames MATCH_RECOGNIZE (PARTITION BY camera ORDER BY t "
            f"MEASURES FIRST(t) AS began, LAST(t) AS ended {clause})")


KINDS = "DEFINE A AS kind = 'a', B AS kind = 'b', C AS kind = 'c'"
SEQUENCES = [
    Sequence("`A B+ C` under `SKIP TILL ANY MATCH`, one event", "abc", "20.0 / {n}",
             matching("camera", f"SKIP TILL ANY MATCH PATTERN (A B+ C) {KINDS}"), any_match),
    Sequence("a run of frames, `A B{4,}`, one event", "b", "2 * {n} ^ -0.2",
             matching("camera", "PATTERN (A B{4,}) DEFINE B AS t = PREV(t) + 1"), run_of_five),
    Sequence("started and not since ended, as `A NOT C B`", "abbc", "1",
             matching("ended", f"SKIP TILL ANY MATCH PATTERN (A NOT C B) {KINDS}"), started),
    Sequence("the same by `NOT EXISTS`", "abbc", "1",
             "SELECT t FROM frames b WHERE kind = 'b' AND EXISTS ("
             "SELECT FROM frames a WHERE a.camera = b.camera AND a.kind = 'a' AND a.t < b.t AND NOT EXISTS ("
             "SELECT FROM frames c WHERE c.camera = a.camera AND c.kind = 'c' AND c.t > a.t AND c.t < b.t))",
             started),
    Sequence("the same by a join", "abbc", "1",
             "SELECT b.t FROM frames a JOIN frames b ON a.camera = b.camera AND a.t < b.t "
             "WHERE a.kind = 'a' AND b.kind = 'b' AND NOT EXISTS ("
             "SELECT FROM frames c WHERE c.camera = a.camera AND c.kind = 'c' AND c.t BETWEEN a.t AND b.t)",
             started),
]


def run(bench: Bench) -> None:
    small = QUICK_ROWS if bench.quick else FULL_ROWS
    large = small * FACTOR
    rows: dict[str, Row] = {}
    growths = []
    with bench.settings("statement_timeout = '2min'"):
        for sequence in SEQUENCES:
            before, after = time_sequence(bench, sequence, small), time_sequence(bench, sequence, large)
            growths.append(after / before)
            rows[sequence.name] = {f"{small:,} rows": before, f"{large:,} rows": after, "growth": growths[-1]}
    bench.result.figures["sequences"] = max(growths)
    bench.report(Table("Exact inference over one key's rows, ms", "rule", rows))


def time_sequence(bench: Bench, sequence: Sequence, n: int) -> float:
    kinds = sequence.kinds
    with bench.rolled_back():
        bench.run("CREATE TABLE frames AS SELECT 1 AS camera, t, "
                  f"substr('{kinds}', 1 + (hashint4(t) & 65535) % {len(kinds)}, 1) AS kind, "
                  f"((hashint4(-t) & 1023) + 1) / 1025::float8 * {sequence.scale.format(n=n)} AS probability "
                  f"FROM generate_series(1, {n}) AS t",
                  "ANALYZE frames", "SELECT acer.declare_uncertain('frames')",
                  f"SELECT acer.create_rule('activity', 'activity', $${sequence.rule}$$)")
        lines = bench.database.run("SELECT kind, probability FROM frames ORDER BY t")
        expected = sequence.recurrence([(line[0], float(line[2:])) for line in lines])

        def run_once() -> float:
            [text] = bench.database.run("SELECT string_agg(probability::text, ' ' ORDER BY t) "
                                        "FROM acer.infer(NULL::activity) "
                                        "WHERE probability_low = probability_high")
            found = list(map(float, text.split()))
            agrees = len(found) == len(expected) and all(abs(a - b) < 1e-9 for a, b in zip(found, expected))
            bench.compare(sequence.name, [{"agrees": agrees}], [{"agrees": True}])
            return bench.database.milliseconds

        return bench.best(f"{sequence.name}, {n} rows", run_once)
