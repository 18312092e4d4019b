"""The ACER paper's sweeps: the same few `any` sequences, with one thing changed at a time."""
from dataclasses import replace
from statistics import geometric_mean

from events import build_index, copy_first_events, load_events, race_case, solve, time_acer
from measure import Bench
from questions import SELECTIVITY, WINDOW, Question, Shape, make_question
from race import Times, mean, race_table
from results import Row, Table

QUESTIONS = 3
CODECS = ["auto", "fixed", "delta", "delta_of_delta", "varint", "simple8b"]


def sequences(length: int = 3, selectivity: float = SELECTIVITY, window: int = WINDOW,
              table: str = "synthetic") -> list[Question]:
    word = "ABCDEFGH"[:length]
    return [replace(make_question(f"sweep_{number}", "any", Shape(" ".join(word), [word]), selectivity),
                    window=window, table=table) for number in range(QUESTIONS)]


def run(bench: Bench) -> None:
    rows = load_events(bench).rows

    def measure(questions: list[Question]) -> Times:
        return mean(race_case(bench, solve(bench, question)) for question in questions)

    def report(subject: str, results: dict[str, Times]) -> None:
        bench.report(race_table(f"By {subject}", subject, results, is_sweep=True))

    by_selectivity = {str(each): measure(sequences(selectivity=each)) for each in (0.01, 0.03, 0.1, 0.3)}
    report("selectivity", by_selectivity)
    if "DuckDB" in (loosest := by_selectivity["0.3"]):
        bench.result.figures["sweep, DuckDB"] = loosest["DuckDB"] / loosest["acer"]
    report("window", {f"{each:,}": measure(sequences(window=each)) for each in (10, 100, 1000, 10_000)})
    report("pattern length", {str(each): measure(sequences(length=each)) for each in (2, 4, 6, 8)})
    by_size = {}
    for size in (rows // 100, rows // 10):
        bench.run("DROP TABLE IF EXISTS smaller")
        copy_first_events(bench, "smaller", size)
        by_size[f"{size:,}"] = measure(sequences(table="smaller"))
    report("table size", by_size | {f"{rows:,}": measure(sequences())})
    sweep_codecs(bench, "smaller", rows // 10)
    bench.run("DROP TABLE smaller")


def sweep_codecs(bench: Bench, table: str, events: int) -> None:
    cases = [solve(bench, question) for question in sequences(table=table)]
    rows: dict[str, Row] = {}
    for codec in CODECS:
        bench.run(f"DROP INDEX {table}_acer")
        build = build_index(bench, table, "acer", f"WITH (codec = {codec})")
        rows[codec] = {"bytes an event": build.size / events, "seconds to build": build.seconds,
                       "query, ms": geometric_mean(time_acer(bench, case) for case in cases)}
    bench.report(Table(f"By codec, {events:,} events", "codec", rows, ["bytes an event"], "bytes an event"))
