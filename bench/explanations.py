"""What an explanation, one key and the choice of method cost, beside a whole inference."""
import json
import subprocess
from pathlib import Path

from measure import Bench
from psql import SqlError
from results import Table

FULL_CARDS, QUICK_CARDS = 10_000, 100
FULL_RULE_SETS, QUICK_RULE_SETS = 60, 2
RANDOM_RULE_SETS = Path(__file__).resolve().parents[1] / "test" / "worlds" / "scripts"
PAYMENTS_A_CARD = 20
PROGRAM_LIMIT_EXCEEDED = "54000"
RATIO = "auto / better"
CLAUSE = "SELECT card FROM payments MATCH_RECOGNIZE (PARTITION BY card ORDER BY t {})"
FRAUD = ("SELECT card, t, 0.8 AS probability FROM payments MATCH_RECOGNIZE (PARTITION BY card ORDER BY t "
         "MEASURES B.t AS t SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 5 "
         "DEFINE A AS amount < 30, B AS amount > 60)")
# Each is run on many short keys, and on one key of 100 rows.
SHAPES = {
    "a filter": "SELECT card, t, 0.5 AS probability FROM payments WHERE amount > 50",
    "a join": "SELECT a.card FROM payments a JOIN payments b USING (card) WHERE b.t - a.t BETWEEN 1 AND 3",
    "`NOT EXISTS`": "SELECT card, t FROM payments a WHERE NOT EXISTS "
                    "(SELECT FROM payments b WHERE b.card = a.card AND b.t - a.t BETWEEN 1 AND 3)",
    "`count(*) >= 10`": "SELECT card FROM payments GROUP BY card HAVING count(*) >= 10",
    "`sum(amount) > 500` in `float8`": "SELECT card FROM payments GROUP BY card HAVING sum(amount) > 500",
    "the same in whole numbers": "SELECT card FROM payments GROUP BY card HAVING sum(amount::integer) > 500",
    "`avg(amount) > 50` in whole numbers":
        "SELECT card FROM payments GROUP BY card HAVING avg(amount::integer) > 50",
    "`A B` under `SKIP TILL NEXT MATCH`": FRAUD,
    "`A{5,} WITHIN 30`": CLAUSE.format("PATTERN (A{5,}) WITHIN 30 DEFINE A AS amount > 20"),
    "the same under `SKIP TILL ANY MATCH`": CLAUSE.format("SKIP TILL ANY MATCH PATTERN (A{5,}) WITHIN 30"),
}


def run(bench: Bench) -> None:
    cards = QUICK_CARDS if bench.quick else FULL_CARDS
    with bench.rolled_back():
        load(bench, cards, PAYMENTS_A_CARD)
        time_questions(bench, cards)
    rows: dict[str, dict[str, float]] = {}
    for label, keys, length in (f"{cards // 100} keys of 20 rows", cards // 100, 20), ("one of 100", 1, 100):
        with bench.rolled_back():
            load(bench, keys, length)
            for name, rule in SHAPES.items():
                made = f"shape_{len(rows)}"
                bench.run(f"SELECT acer.create_rule('{made}', '{made}', $${rule}$$)")
                rows[f"{name}, {label}"] = time_methods(bench, made)
    random = time_random_rules(bench)
    rows[f"the worst of the tests' {len(random)} random types"] = max(random, key=lambda row: row[RATIO])
    bench.result.figures["auto"] = max(row[RATIO] for row in rows.values())
    bench.report(Table("The methods, ms", "rule", {name: {**row} for name, row in rows.items()}))


def time_random_rules(bench: Bench) -> list[dict[str, float]]:
    bench.progress.show("making the tests' random rules", is_slow=not bench.quick)
    count = QUICK_RULE_SETS if bench.quick else FULL_RULE_SETS
    lines = subprocess.run(["python3", "-B", RANDOM_RULE_SETS, str(count)], check=True,
                           stdout=subprocess.PIPE, encoding="utf-8").stdout.splitlines()
    rows = []
    for rule_set in map(json.loads, lines):
        bench.run(*rule_set["before"])
        with bench.rolled_back():
            rows += [time_methods(bench, name) for name in rule_set["types"]]
        bench.run(*rule_set["after"])
    return rows


def load(bench: Bench, cards: int, length: int) -> None:
    bench.run("CREATE TABLE payments AS SELECT card, t, "
              "(hashint4(card * 1000 + t) & 1023) / 10::float8 AS amount, "
              "((hashint4(-card * 1000 - t) & 1023) + 1) / 1025::float8 AS probability "
              f"FROM generate_series(1, {cards}) AS card, generate_series(1, {length}) AS t",
              "CREATE INDEX ON payments (card)", "ANALYZE payments",
              "SELECT acer.declare_uncertain('payments')")


def time_methods(bench: Bench, name: str) -> dict[str, float]:
    """Without 'exact' if it refuses."""
    times = {}
    for method in "exact", "sample", "auto":
        statement = f"SELECT count(*) FROM acer.infer(NULL::{name}, method => '{method}', seed => 1)"
        bench.run("SAVEPOINT method")
        try:
            times[method] = bench.best(f"{name}, {method}", lambda: bench.time_once(statement))
        except SqlError as error:
            if method != "exact" or error.sqlstate != PROGRAM_LIMIT_EXCEEDED:
                raise
            bench.run("ROLLBACK TO method")
    return {**times, RATIO: times["auto"] / min(times["sample"], times.get("exact", times["sample"]))}


def time_questions(bench: Bench, cards: int) -> None:
    bench.run(f"SELECT acer.create_rule('fraud', 'fraud', $${FRAUD}$$)")
    summary = "SELECT count(*), round(sum(probability)::numeric, 9) FROM acer.infer(NULL::fraud"
    bench.compare("filter", [{"found": bench.database.run(f"{summary}, filter => 'card = 7')")}],
                  [{"found": bench.database.run(f"{summary}) WHERE card = 7")}])
    one, every = "$$EXISTS (SELECT FROM fraud WHERE card = 7)$$", "$$EXISTS (SELECT FROM fraud)$$"
    calls = {
        "`acer.infer`": ("acer.infer(NULL::fraud)", "acer.infer(NULL::fraud, filter => 'card = 7')"),
        "`acer.probability`": (f"acer.probability({every})", f"acer.probability({one})"),
        "`acer.why`": (f"acer.why({every})", f"acer.why({one})"),
    }
    times = {name: [bench.best(call, lambda: bench.time_once(f"SELECT count(*) FROM {call}"))
                    for call in both]
             for name, both in calls.items()}
    bench.result.figures["why"] = max(a / b for a, b in zip(times["`acer.why`"], times["`acer.probability`"]))
    bench.result.figures["one key"] = min(whole / part for whole, part in times.values())
    bench.report(Table(f"{cards:,} cards, ms", "function", {
        name: {"all": whole, "one card": part, "all / one": whole / part}
        for name, (whole, part) in times.items()}))
