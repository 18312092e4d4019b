"""A shop's log: acer with B-trees, with its own indexes and with both, against the best plain SQL."""
from pathlib import Path
from statistics import geometric_mean

from duck import AN_HOUR_MS
from journey_duck import DuckLog, start_duckdb
from journey_questions import OWN_LOG, READER, SHARED_LOG, Log, Question, own_questions, source_questions
from measure import SHARED, Bench, read_json_lines, through_acer, through_postgres
from psql import SqlError, literal
from results import Row, Table

FULL_VISITS = 1_000_000
QUICK_VISITS = 2_500
ROWS_A_VISIT = 10
# The tables are read into memory first, so one run of a long statement is enough. A short one needs many.
MOST_RUNS = 20
PATIENCE_MS = 2000
# A first run pays for cold caches, so a form is given up only if it is behind by more than that.
BEHIND, COLD_MS = 1.5, 100
QUERY_CANCELED = "57014"
# 1.25 times this is the half a millisecond that the target allows.
ALLOWANCE_MS = 0.4
# And twice this is the millisecond that it allows to the acer indexes alone.
OWN_ALLOWANCE_MS = 0.5

PLAIN, ALONE, INDEXED, OWN = "plain SQL", "acer, B-trees", "acer, both", "acer, its own"
DUCKDB = "DuckDB"
HELPED, FEWER = "with a worker", "a tenth of the users"
LONGEST = "funnel", "sessions"


class Contest:
    """One question's times."""

    def __init__(self, bench: Bench, question: Question) -> None:
        self.bench = bench
        self.question = question
        self.answer = question.answer
        self.times: dict[str, float] = {}
        self.settings = [f"role = {question.role}"] if question.role else []

    def run_once(self, engine: str, statement: str) -> float:
        name = f"{self.question.name}, {engine}"
        self.bench.progress.show(name)
        [row] = self.bench.answer(statement)
        self.check(name, str(row["n"]))
        return self.bench.database.milliseconds

    def check(self, name: str, answer: str) -> None:
        if self.answer is None:
            self.answer = answer
        else:
            self.bench.compare(name, [{"n": answer}], [{"n": self.answer}])

    def repeat(self, engine: str, statement: str, first: float) -> None:
        times = [first]
        while not self.bench.quick and len(times) < MOST_RUNS and sum(times) < PATIENCE_MS:
            times.append(self.run_once(engine, statement))
        self.times[engine] = min(*times, self.times.get(engine, first))

    def time_plain_sql(self) -> None:
        with self.bench.settings(*self.settings):
            for statement in map(through_postgres, self.question.plain):
                if (first := self.try_form(statement)) is not None:
                    self.repeat(PLAIN, statement, first)

    def try_form(self, statement: str) -> float | None:
        """Its time, unless it falls too far behind the fastest form so far."""
        limit = round(BEHIND * self.times[PLAIN]) + COLD_MS if PLAIN in self.times else 0
        self.bench.run("BEGIN", f"SET LOCAL statement_timeout = {limit}")
        try:
            return self.run_once(PLAIN, statement)
        except SqlError as error:
            if error.sqlstate != QUERY_CANCELED:
                raise
            return None
        finally:
            self.bench.run("ROLLBACK")

    def time_duckdb(self, log: DuckLog) -> None:
        name = f"{self.question.name}, {DUCKDB}"
        self.bench.progress.show(name)
        for statement in map(log.translate, self.question.plain):
            times: list[float] = []
            while len(times) < (1 if self.bench.quick else MOST_RUNS) and sum(times) < PATIENCE_MS:
                best = self.times.get(DUCKDB, AN_HOUR_MS)
                if not (rows := log.duck.answer(statement, BEHIND * best + COLD_MS)):
                    break
                self.check(name, str(rows[0]["n"]))
                times.append(log.duck.milliseconds)
                self.times[DUCKDB] = min(best, *times)

    def time_acer(self, engine: str) -> None:
        bench, question = self.bench, self.question
        statement = through_postgres(question.query) if question.view else through_acer(question.query)
        if question.view:
            bench.run(f"SELECT acer.create_view('found', {literal(question.view)})")
        with bench.settings(*self.settings):
            self.repeat(engine, statement, self.run_once(engine, statement))
        if question.view:
            bench.run("DROP VIEW found")

    def ratio(self, engine: str) -> float:
        return self.times[engine] / (self.times[PLAIN] + ALLOWANCE_MS)

    def row(self) -> Row:
        return {**self.times, "ratio, B-trees": self.ratio(ALONE), "ratio, both": self.ratio(INDEXED)}


def load(bench: Bench, divisor: int = 1) -> tuple[Log, list[Question]]:
    shared = SHARED / "bench"
    if (shared / "journeys.sql").exists() and not bench.quick and not bench.rows:
        bench.run_script(shared / "journeys.sql", visits=FULL_VISITS // divisor)
        return SHARED_LOG, [Question(line["name"], line["query"], line["plain"], line.get("view"),
                                     line["n"] if divisor == 1 else None)
                            for line in read_json_lines(shared / "journeys.jsonl")]
    visits = bench.rows // ROWS_A_VISIT if bench.rows else QUICK_VISITS if bench.quick else FULL_VISITS
    bench.run_script(Path(__file__).with_suffix(".sql"), visits=visits // divisor)
    return OWN_LOG, own_questions()


def build_acer_indexes(bench: Bench, log: Log) -> None:
    bench.progress.show("building the acer indexes", is_slow=not bench.quick)
    for table, columns in log.acer_indexes.items():
        # ANALYZE, for the statistics of an indexed expression.
        bench.run(f"CREATE INDEX ON {table} USING acer ({columns})", f"ANALYZE {table}")


def time_with_worker(bench: Bench, journeys: list[Contest]) -> None:
    rows: dict[str, Row] = {}
    for contest in journeys:
        if (name := contest.question.name) in LONGEST:
            helped = Contest(bench, contest.question._replace(answer=contest.answer))
            with bench.settings("max_parallel_workers_per_gather = 1"):
                helped.time_acer(HELPED)
            speed_up = contest.times[INDEXED] / helped.times[HELPED]
            rows[name] = {"alone": contest.times[INDEXED], **helped.times, "speed-up": speed_up}
            bench.result.figures[f"journeys, {name}"] = speed_up
    bench.report(Table("One parallel worker, ms", "question", rows))


def measure_growth(bench: Bench, journeys: list[Contest]) -> None:
    log, questions = load(bench, 10)
    build_acer_indexes(bench, log)
    growths = []
    with bench.settings("random_page_cost = 1.1"):
        for question, full in zip(questions, journeys):
            contest = Contest(bench, question)
            contest.run_once(PLAIN, through_postgres(question.plain[0]))
            contest.time_acer(FEWER)
            growths.append(full.times[INDEXED] / contest.times[FEWER])
    bench.result.figures["journeys, scale"] = geometric_mean(growths)
    bench.run(f"DROP TABLE {', '.join([*log.acer_indexes, *log.other_tables])}")


def read_into_memory(bench: Bench, tables: list[str]) -> None:
    listed = f"ANY ('{{{','.join(tables)}}}'::regclass[])"
    bench.run("CHECKPOINT", f"SELECT pg_prewarm(oid) FROM pg_class WHERE oid = {listed} "
                            f"OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = {listed})")


def run(bench: Bench) -> None:
    log, questions = load(bench)
    tables = [*log.acer_indexes, *log.other_tables]
    # The policy binds only the reader: the other questions are asked by the table's owner.
    bench.run("CREATE EXTENSION pg_prewarm", f"CREATE ROLE {READER}",
              f"GRANT SELECT ON {log.table} TO {READER}",
              f"ALTER TABLE {log.table} ENABLE ROW LEVEL SECURITY",
              f"CREATE POLICY by_region ON {log.table} USING ({log.region} <> '{log.hidden_region}')")
    journeys = [Contest(bench, question) for question in questions]
    sources = [Contest(bench, question) for question in source_questions(log)]

    with bench.settings("random_page_cost = 1.1"):
        read_into_memory(bench, tables)
        for contest in journeys + sources:
            contest.time_plain_sql()
            contest.time_acer(ALONE)
        build_acer_indexes(bench, log)
        read_into_memory(bench, tables)
        for contest in journeys + sources:
            contest.time_acer(INDEXED)
        time_with_worker(bench, journeys)
        btrees = bench.database.run(
            "SELECT indexrelid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid "
            f"WHERE indrelid = ANY ('{{{','.join(log.acer_indexes)}}}'::regclass[]) "
            "AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')")
        bench.run(f"DROP INDEX {', '.join(btrees)}")
        for contest in journeys + sources:
            contest.time_acer(OWN)
    if duck_log := start_duckdb(bench, log):
        for order in duck_log.orders:
            duck_log.sort(order)
            for contest in journeys:
                contest.time_duckdb(duck_log)
        leads = [contest.times[DUCKDB] / contest.times[INDEXED] for contest in journeys]
        bench.result.figures |= {"journeys, DuckDB": geometric_mean(leads),
                                 "worst journey, DuckDB": min(leads)}

    rows = int(bench.database.value(f"SELECT count(*) FROM {log.table}"))
    bench.report(Table(f"A log of {rows:,} rows, ms", "question",
                       {contest.question.name: contest.row() for contest in journeys + sources},
                       [PLAIN, ALONE, INDEXED, OWN, *([DUCKDB] if duck_log else [])]))
    bench.result.figures |= {
        "journeys, B-trees": max(contest.ratio(ALONE) for contest in journeys),
        "journeys, both": max(contest.ratio(INDEXED) for contest in journeys),
        "journeys": geometric_mean(contest.times[PLAIN] / contest.times[INDEXED] for contest in journeys),
        "journeys, own": max(contest.times[OWN] / (contest.times[INDEXED] + OWN_ALLOWANCE_MS)
                             for contest in journeys),
        "journeys, bytes": int(bench.database.value(f"SELECT pg_indexes_size('{log.table}')")) / rows,
        **{contest.question.name: max(contest.ratio(ALONE), contest.ratio(INDEXED)) for contest in sources}}
    bench.run(f"DROP TABLE {', '.join(tables)}", f"DROP ROLE {READER}", "DROP EXTENSION pg_prewarm")
    measure_growth(bench, journeys)
