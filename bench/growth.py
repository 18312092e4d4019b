"""Patterns that are quadratic or exponential if matched naively, each on one partition of two sizes.

The table is steps (id, kind, key, quarter, one, shuffled), with ids from 1 to n and `one` always 1.
"""
from typing import Callable, NamedTuple

from measure import Bench, through_acer
from results import Row, Table

FULL_ROWS = 40_000
QUICK_ROWS = 2_000
FACTOR = 10


class BadCase(NamedTuple):
    name: str
    kind: str  # an expression of id and n
    clause: str  # has one measure, v; {n} stands for the number of rows
    answer: Callable[[int], tuple[int, int]]  # the number of matches, and the sum of v


# A row for E exists, so that no shortcut rules the pattern out; it comes first, so every attempt fails.
EARLY_END = "CASE id WHEN 1 THEN 'e' ELSE 'a' END"
CYCLE = "substr('{0}', 1 + id % length('{0}'), 1)"
ANY = "SKIP TILL ANY MATCH"
KINDS = "A AS kind = 'a', B AS kind = 'b'"

CASES = [
    BadCase("failing `A+ B+ C+ E`", EARLY_END,
            "MEASURES count(*) AS v PATTERN (A+ B+ C+ E) "
            "DEFINE A AS kind = 'a', B AS kind = 'a', C AS kind = 'a', E AS kind = 'e'",
            lambda n: (0, 0)),
    BadCase(r"failing `(A \| B)* (A B?)+ E`", EARLY_END,
            "MEASURES count(*) AS v PATTERN ((A | B)* (A B?)+ E) "
            "DEFINE A AS kind = 'a', B AS kind = 'a', E AS kind = 'e'",
            lambda n: (0, 0)),
    BadCase("one match of the whole partition", "'a'",
            "MEASURES sum(B.id) AS v PATTERN (A B+) DEFINE B AS B.id > PREV(B.id)",
            lambda n: (1, n * (n + 1) // 2 - 1)),
    BadCase("a running `sum` in `DEFINE`", "'a'",
            "MEASURES LAST(id) AS v PATTERN (A+) DEFINE A AS sum(A.one) <= {n} / 2",
            lambda n: (2, n // 2 + n)),
    BadCase("`B.key = A.key`, half the rows waiting", "CASE WHEN id <= n / 2 THEN 'a' ELSE 'b' END",
            "MEASURES B.id - A.id AS v SKIP TILL NEXT MATCH PATTERN (A B) "
            "DEFINE A AS A.kind = 'a', B AS B.kind = 'b' AND B.key = A.key",
            lambda n: (n // 2, (n // 2) ** 2)),
    BadCase("the same, with the keys of B shuffled", "CASE WHEN id <= n / 2 THEN 'a' ELSE 'b' END",
            "MEASURES B.id - A.id AS v SKIP TILL NEXT MATCH PATTERN (A B) "
            "DEFINE A AS A.kind = 'a', B AS B.kind = 'b' AND B.shuffled = A.key",
            lambda n: (n // 2, (n // 2) ** 2)),
    BadCase("the same, as `A Z*? B`", "CASE WHEN id <= n / 2 THEN 'a' ELSE 'b' END",
            "MEASURES B.id - A.id AS v AFTER MATCH SKIP TO NEXT ROW PATTERN (A Z*? B) "
            "DEFINE A AS A.kind = 'a', B AS B.kind = 'b' AND B.key = A.key",
            lambda n: (n // 2, (n // 2) ** 2)),
    BadCase("the winner of `A+ B` among all subsets", "CASE id WHEN n THEN 'b' ELSE 'a' END",
            "MEASURES count(*) AS v AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH PATTERN (A+ B) "
            "DEFINE A AS kind = 'a', B AS kind = 'b'",
            lambda n: (1, n)),
    BadCase("`C.u = A.u AND C.u = B.u`",
            "CASE WHEN id <= n / 4 THEN 'a' WHEN id <= n / 2 THEN 'b' ELSE 'c' END",
            f"MEASURES count(*) AS v {ANY} PATTERN (A B C) DEFINE {KINDS}, C AS kind = 'c' "
            "AND C.quarter = A.quarter AND C.quarter = B.quarter",
            lambda n: (n // 2, 3 * (n // 2))),
    BadCase("failing `A B C`, with `C.id = B.id` alone", CYCLE.format("abc"),
            f"MEASURES count(*) AS v {ANY} PATTERN (A B C) DEFINE {KINDS}, C AS kind = 'c' AND C.id = B.id",
            lambda n: (0, 0)),
    BadCase("failing `A B NOT D C`", CYCLE.format("abdc"),
            f"MEASURES count(*) AS v {ANY} PATTERN (A B NOT D C) "
            f"DEFINE {KINDS}, C AS kind = 'c', D AS kind = 'd'",
            lambda n: (0, 0)),
    BadCase("a least gap of half the rows", "'a'",
            "MEASURES B.id - A.id AS v SKIP TILL NEXT MATCH PATTERN (A B) DEFINE B AS B.id >= A.id + {n} / 2",
            lambda n: (n // 2, (n // 2) ** 2)),
    BadCase("two of a quarter, with `AFTER MATCH SKIP`", "'a'",
            f"MEASURES C.id - A.id AS v AFTER MATCH SKIP TO NEXT ROW {ANY} PATTERN (A B C) "
            "DEFINE B AS B.id >= A.id + {n} / 4, C AS C.id >= B.id + {n} / 4",
            lambda n: (n // 2, (n // 2) ** 2)),
    BadCase("`A+ B` until `sum(A.one) >= 19`, `WITHIN 30`", "'a'",
            "MEASURES count(*) AS v AFTER MATCH SKIP TO NEXT ROW SKIP TILL NEXT MATCH "
            "PATTERN (A+ B) WITHIN 30 DEFINE B AS sum(A.one) >= 19",
            lambda n: (n - 19, 20 * (n - 19))),
    BadCase("the same, until `count(DISTINCT A.key) >= 19`, under `ANY`", "'a'",
            f"MEASURES count(*) AS v AFTER MATCH SKIP TO NEXT ROW {ANY} PATTERN (A+ B) WITHIN 30 "
            "DEFINE B AS count(DISTINCT A.key) >= 19",
            lambda n: (n - 19, 20 * (n - 19))),
    BadCase("the longest `A (NOT B A)*` among all subsets", "CASE id WHEN n / 2 THEN 'b' ELSE 'a' END",
            f"MEASURES count(*) AS v AFTER MATCH SKIP PAST LAST ROW {ANY} PREFER LONGEST "
            f"PATTERN (A (NOT B A)*) DEFINE {KINDS}",
            lambda n: (2, n - 1)),
]


def run(bench: Bench) -> None:
    small = QUICK_ROWS if bench.quick else FULL_ROWS
    large = small * FACTOR
    # The server's default, so that the larger partition spills. A case gone quadratic ends in an error.
    rows: dict[str, Row] = {}
    with bench.settings("work_mem = '4MB'", "statement_timeout = '2min'"):
        for case in CASES:
            before, after = time_case(bench, case, small), time_case(bench, case, large)
            rows[case.name] = {f"{small:,} rows": before, f"{large:,} rows": after, "growth": after / before}
    bench.report(Table("Growth of the bad cases, ms", "case", rows))


def time_case(bench: Bench, case: BadCase, n: int) -> float:
    bench.database.run(f"CREATE TABLE steps AS SELECT id, {case.kind} AS kind, id % (n / 2) AS key, "
                       "id % (n / 4) AS quarter, 1 AS one, (id::bigint * 7919 % (n / 2))::int AS shuffled "
                       f"FROM (VALUES ({n})) AS size(n), generate_series(1, n) AS id")
    bench.database.run("VACUUM ANALYZE steps")
    query = ("SELECT count(*) AS matches, coalesce(sum(v), 0) AS total "
             f"FROM steps MATCH_RECOGNIZE (ORDER BY id {case.clause.format(n=n)})")
    matches, total = case.answer(n)
    milliseconds = bench.time(f"{case.name}, {n} rows", through_acer(query),
                              [{"matches": matches, "total": total}])
    bench.database.run("DROP TABLE steps")
    return milliseconds
