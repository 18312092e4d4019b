"""Long queries and a long sampling run, alone and with one parallel worker."""
from dataclasses import replace

from episodes import Workload, inference, loaded
from events import load_events, solve
from measure import NO_ACER_INDEX, Answer, Bench, through_acer, through_postgres
from questions import SHAPES, make_question
from results import Row, Table

ROUNDS = 5
EQUALITIES = """SELECT count(*), sum(t) FROM synthetic MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS t
    SKIP TILL ANY MATCH PATTERN (A B C) WITHIN 200
    DEFINE A AS a1 < 300, B AS a2 < 300 AND B.a1 = A.a1, C AS a1 > 700 AND C.a2 = B.a2)"""


def run(bench: Bench) -> None:
    sample = load_events(bench).sample()[0]
    rows: dict[str, Row] = {}

    def speed_up(name: str, statement: str, expected: Answer, *settings: str) -> float:
        def run_once(workers: int) -> float:
            with bench.settings(f"max_parallel_workers_per_gather = {workers}", *settings):
                bench.check(name, statement, expected)
                return bench.database.milliseconds

        bench.progress.show(name)
        # In turns, so that a slow spell of the machine falls on both.
        pairs = [(run_once(0), run_once(1)) for _ in range(1 if bench.quick else ROUNDS)]
        alone, helped = min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)
        rows[name] = {"alone": alone, "with a worker": helped, "speed-up": alone / helped}
        return alone / helped

    long = solve(bench, replace(make_question("long", "next", SHAPES["seq3"], selectivity=0.5),
                                types={"A": 0, "B": 1, "C": 2}))
    bench.result.figures["parallel"] = speed_up("`next`, common events", through_acer(long.query),
                                                long.expected)
    speed_up("`any`, equalities", through_acer(EQUALITIES), bench.answer(through_acer(EQUALITIES)))
    speed_up("`any`, no index", through_acer(sample.query), sample.expected, NO_ACER_INDEX)
    with loaded(bench, Workload(500 if bench.quick else 20_000)):
        sampling = through_postgres(f"SELECT sum(probability::numeric) FROM {inference(0.005)}")
        speed_up("sampling, width 0.005", sampling, bench.answer(sampling))
    bench.report(Table("One parallel worker, ms", "work", rows))
