"""The soak's writers, readers and janitor. Each works in a thread until its connection is lost."""
import random
from collections import Counter
from typing import NamedTuple

from psql import ConnectionLost, Psql

KINDS = {"common": 70, "usual": 25, "rare": 4, "odd": 1}  # with their weights
EVERY_KIND = "kind IN (" + ", ".join(f"'{kind}'" for kind in KINDS) + ")"
TABLE = "acer_soak.events"
INDEXES = """(SELECT c.oid::regclass AS index FROM pg_class c JOIN pg_am a ON a.oid = c.relam
    WHERE amname = 'acer' AND relkind = 'i' AND relnamespace = 'acer_soak'::regnamespace) AS indexes"""


class WrongAnswer(Exception):
    pass


class Event(NamedTuple):
    kind: str
    ts: int
    x: int


def using_index(database: Psql, query: str) -> list[str]:
    """Runs a query in the caller's transaction, and insists that it read the index."""
    scans = f"SELECT sum(pg_stat_get_xact_numscans(index)) FROM {INDEXES}"
    before = database.value(scans)
    rows = database.run(query)
    if database.value(scans) == before:
        raise WrongAnswer(f"the index was not used for {query}")
    return rows


def through_index(database: Psql, columns: str, clause: str) -> list[str]:
    return using_index(database, f"SELECT * FROM acer.match('{TABLE}', $${clause}$$) AS m({columns})")


def events_through_index(database: Psql, condition: str) -> list[str]:
    return through_index(database, "id int, kind text, ts bigint, x int", f"""
        ORDER BY ts MEASURES A.id AS id, A.kind AS kind, A.ts AS ts, A.x AS x
        SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS {condition}""")


def require_same(found: list[str], expected: list[str], what: str) -> None:
    extra, missing = Counter(found) - Counter(expected), Counter(expected) - Counter(found)
    if extra or missing:
        raise WrongAnswer(f"{what}: the index has {extra.total()} rows too many, {list(extra)[:5]}, "
                          f"and lacks {missing.total()}, {list(missing)[:5]}")


def check_index(database: Psql) -> None:
    database.run(f"SELECT acer.check(index) FROM {INDEXES}")


class Session:
    share = 0  # the steps that it takes in a round, at least

    def __init__(self, seed: float) -> None:
        self.rng = random.Random(seed)
        self.counts = Counter[str]()

    def connect(self) -> None:
        self.database = Psql()
        self.pid = int(self.database.value("SELECT pg_backend_pid()"))
        self.steps = 0

    def work(self) -> str:
        """Returns psql's last words."""
        with self.database:
            try:
                while True:
                    self.step()
                    self.steps += 1
            except ConnectionLost as lost:
                return str(lost)

    def stop(self) -> None:
        self.database.terminate()

    def has_done_its_share(self) -> bool:
        return self.steps >= self.share

    def step(self) -> None:
        raise NotImplementedError


class Writer(Session):
    """Changes only its own rows, so it knows what they must be."""
    share = 60

    def __init__(self, seed: float, number: int, rows: int) -> None:
        super().__init__(seed)
        self.number, self.rows = number, rows
        self.next_id = 0
        self.committed: dict[int, Event] = {}
        self.in_doubt: dict[int, Event] | None = None  # while a COMMIT has had no answer

    def step(self) -> None:
        events = self.committed.copy()
        self.database.run("BEGIN")
        for _ in range(self.rng.randint(1, 3)):
            self.change(events)
        if self.rng.random() < 0.2:
            self.database.run("SAVEPOINT undone")
            self.change(events.copy())
            self.database.run("ROLLBACK TO undone")
        if self.rng.random() < 0.15:
            self.database.run("ROLLBACK")
            self.counts["rollbacks"] += 1
            return
        self.in_doubt = events
        self.database.run("COMMIT")
        self.committed, self.in_doubt = events, None
        self.counts["commits"] += 1

    def change(self, events: dict[int, Event]) -> None:
        if not events or self.rng.random() < 0.5:
            self.insert(events)
        elif len(events) > self.rows:
            # The oldest go, as under a retention policy.
            self.delete(events, list(events)[:len(events) - self.rows * 9 // 10])
        else:
            some = self.rng.sample(list(events), min(len(events), self.rng.randint(1, 40)))
            self.rng.choice([self.delete, self.update, self.update_note])(events, some)

    def insert(self, events: dict[int, Event]) -> None:
        rows = []
        for kind in self.rng.choices(list(KINDS), list(KINDS.values()), k=self.rng.choice([1, 10, 60, 300])):
            self.next_id += 1
            delay = self.rng.randrange(self.rows) if self.rng.random() < 0.1 else 0
            event = events[self.next_id] = Event(kind, (self.next_id - delay) // 2, self.rng.randrange(100))
            rows.append(f"({self.number}, {self.next_id}, '{kind}', {event.ts}, {event.x})")
        self.database.run(f"INSERT INTO {TABLE} VALUES {', '.join(rows)}")
        self.counts["events"] += len(rows)

    def delete(self, events: dict[int, Event], ids: list[int]) -> None:
        self.database.run(f"DELETE FROM {TABLE} WHERE {self.having(ids)}")
        for key in ids:
            del events[key]

    def update(self, events: dict[int, Event], ids: list[int]) -> None:
        self.database.run(f"UPDATE {TABLE} SET ts = ts - 3, x = 99 - x WHERE {self.having(ids)}")
        for key in ids:
            events[key] = Event(events[key].kind, events[key].ts - 3, 99 - events[key].x)

    def update_note(self, events: dict[int, Event], ids: list[int]) -> None:
        """No index has this column, so the update makes a HOT chain."""
        self.database.run(f"UPDATE {TABLE} SET note = {self.steps} WHERE {self.having(ids)}")

    def having(self, ids: list[int]) -> str:
        return f"writer = {self.number} AND id = ANY (ARRAY{ids})"

    def check_commits(self, database: Psql) -> None:
        def rows(events: dict[int, Event]) -> list[str]:
            return sorted(f"{key}|{kind}|{ts}|{x}" for key, (kind, ts, x) in events.items())

        database.run("BEGIN")
        found = sorted(events_through_index(database, f"{EVERY_KIND} AND writer = {self.number}"))
        database.run("COMMIT")
        if self.in_doubt is not None and found == rows(self.in_doubt):
            self.committed = self.in_doubt
        self.in_doubt = None
        require_same(found, rows(self.committed), f"the commits of writer {self.number}")


class Janitor(Session):
    share = 5

    def step(self) -> None:
        # Truncation would wait for seconds on end for its lock.
        cleanup = self.rng.choice(["on", "on", "auto", "off"])
        self.database.run(f"VACUUM (INDEX_CLEANUP {cleanup}, TRUNCATE off) {TABLE}")
        self.counts["vacuums"] += 1
        if self.rng.random() < 0.05:
            self.database.run("CHECKPOINT")
        # A rest leaves some seals to the writers.
        self.database.run(f"SELECT pg_sleep({self.rng.choice([0, 0, 0.02, 0.2])})")


class Reader(Session):
    share = 15

    def step(self) -> None:
        self.database.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
        self.rng.choice([self.compare_events, self.compare_pairs] * 2 + [self.check])()
        self.database.run("COMMIT")
        self.counts["comparisons"] += 1

    def check(self) -> None:
        check_index(self.database)

    def without_index(self, query: str) -> list[str]:
        self.database.run("SET LOCAL enable_bitmapscan = off; SET LOCAL enable_nestloop = off; "
                          "SET LOCAL jit = off")
        return self.database.run(query)

    def compare_events(self) -> None:
        condition = self.rng.choice([EVERY_KIND, f"kind = '{self.rng.choice(list(KINDS))}'"])
        condition += f" AND x < {self.rng.choice([5, 50, 100])}"
        query = f"SELECT id, kind, ts, x FROM {TABLE} WHERE {condition}"
        found = events_through_index(self.database, condition)
        self.database.run("SET LOCAL enable_seqscan = off")
        found_by_bitmap = using_index(self.database, query)
        self.database.run("SET LOCAL enable_seqscan = on")
        expected = self.without_index(query)
        require_same(found, expected, condition)
        require_same(found_by_bitmap, expected, f"a bitmap scan for {condition}")

    def compare_pairs(self) -> None:
        first, second = self.rng.choice([("rare", "common"), ("usual", "odd"), ("odd", "rare")])
        window = self.rng.randint(1, 8)
        clause = f"""
            PARTITION BY writer ORDER BY ts MEASURES A.id AS a, B.id AS b
            SKIP TILL ANY MATCH PATTERN (A B) WITHIN {window}
            DEFINE A AS kind = '{first}', B AS kind = '{second}' AND B.ts > A.ts AND B.x > A.x"""
        found = through_index(self.database, "writer int, a int, b int", clause)
        expected = self.without_index(f"""
            WITH a AS MATERIALIZED (
                SELECT *, ts + generate_series(1, {window}) AS later FROM {TABLE} WHERE kind = '{first}')
            SELECT a.writer, a.id, b.id FROM a JOIN {TABLE} b ON (b.writer, b.ts) = (a.writer, a.later)
            WHERE b.kind = '{second}' AND b.x > a.x""")
        require_same(found, expected, clause)
