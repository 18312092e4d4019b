"""A contiguous V shape over a whole table, against window functions."""
from measure import Bench, through_acer, through_postgres
from race import race_table

FULL_ROWS = 1_000_000
QUICK_ROWS = 20_000
SUMMARY = "SELECT count(*) AS n, sum(top + 2 * bottom + 3 * recovery) AS checksum FROM"
PATTERN = f"""{SUMMARY} prices MATCH_RECOGNIZE (PARTITION BY symbol ORDER BY ts
    MEASURES S.ts AS top, LAST(D.ts) AS bottom, LAST(U.ts) AS recovery AFTER MATCH SKIP TO LAST U
    PATTERN (S D+ U+) DEFINE D AS price < PREV(price), U AS price > PREV(price))"""
# One pass keeps the rows where the direction changes, and a second over those finds each valley's ends.
WINDOWS = f"""{SUMMARY} (
    SELECT lag(ts) OVER w AS top, ts AS bottom, lead(ts) OVER w AS recovery, before, after
    FROM (SELECT symbol, ts, btint4cmp(price, lag(price) OVER w) AS before,
                 btint4cmp(lead(price) OVER w, price) AS after
          FROM prices WINDOW w AS (PARTITION BY symbol ORDER BY ts)) AS steps
    WHERE before IS DISTINCT FROM after WINDOW w AS (PARTITION BY symbol ORDER BY ts)) AS turns
    WHERE before < 0 AND after > 0"""


def run(bench: Bench) -> None:
    rows = QUICK_ROWS if bench.quick else FULL_ROWS
    bench.run("CREATE TABLE prices AS SELECT ts % 100 AS symbol, ts::bigint, "
              "(sum(hashint4(ts) % 10) OVER (PARTITION BY ts % 100 ORDER BY ts))::int AS price "
              f"FROM generate_series(1, {rows}) AS ts ORDER BY ts", "VACUUM ANALYZE prices")
    expected = bench.answer(through_postgres(WINDOWS))

    def race() -> dict[str, float]:
        return {"acer": bench.time("the pattern", through_acer(PATTERN), expected),
                "window functions": bench.time("window functions", through_postgres(WINDOWS), expected)}

    results = {"a sort": race()}
    bench.run("CREATE INDEX ON prices (symbol, ts) INCLUDE (price)")
    results["a covering B-tree"] = race()
    bench.run("DROP TABLE prices")
    bench.result.figures["vshape"] = min(times["window functions"] / times["acer"]
                                         for times in results.values())
    bench.report(race_table(f"V shapes in {rows:,} rows", "order from", results, ["window functions"]))
