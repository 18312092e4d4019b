"""Whether sampled intervals hold the true probability as often as they promise, near 0 and 1 too."""
from math import exp, lgamma, log
from typing import Iterator, NamedTuple

from checks import FRESH_SCHEMA
from psql import Psql

SEEDS = 600
# A count of misses fails if intervals that keep their promise would reach it this seldom.
SIGNIFICANCE = 1e-4

# The alarm goes with the fault, so that given the alarm, the fault has the probability asked for, and
# otherwise a very different one.
SETUP = """
    CREATE TABLE states (eid int, fault boolean, alarm boolean, probability float8);
    INSERT INTO states VALUES (1, true, true, 0.25 * {truth}), (1, false, true, 0.25 * (1 - {truth})),
                              (1, true, false, 0.3);
    CREATE TABLE readings AS SELECT sqrt({truth}) AS probability;
    SELECT acer.declare_uncertain('states', id_column => 'eid'), acer.declare_uncertain('readings');
    SELECT acer.create_rule('trust', 'faults',
                            'SELECT 1 AS unit, sqrt({truth}) AS probability FROM readings')"""

CALLS = {
    "infer": "acer.infer(NULL::faults, {})",
    "probability": "acer.probability('EXISTS (SELECT FROM faults)', {})",
    "given": "acer.probability('EXISTS (SELECT FROM states WHERE fault)', "
             "given => 'EXISTS (SELECT FROM states WHERE alarm)', {})",
}


class Result(NamedTuple):
    name: str
    complaint: str | None


def chance_of_at_least(misses: int, rate: float) -> float:
    return sum(exp(lgamma(SEEDS + 1) - lgamma(k + 1) - lgamma(SEEDS - k + 1)
                   + k * log(rate) + (SEEDS - k) * log(1 - rate)) for k in range(misses, SEEDS + 1))


def measure(database: Psql, call: str, truth: float, confidence: float, width: float) -> str | None:
    options = f"method => 'sample', confidence => {confidence}, width => {width}, seed => seed"
    line = database.value(f"""
        SELECT count(*) FILTER (WHERE {truth} NOT BETWEEN probability_low AND probability_high),
               max(probability_high - probability_low), avg(coalesce(probability, 0)),
               stddev(coalesce(probability, 0))
        FROM generate_series(1, {SEEDS}) AS seed LEFT JOIN LATERAL {call.format(options)} ON true""")
    misses, widest, mean, spread = map(float, line.split("|"))
    if chance_of_at_least(int(misses), 1 - confidence) < SIGNIFICANCE:
        return f"{misses:.0f} of {SEEDS} intervals miss"
    if widest > width:
        return f"an interval is {widest} wide"
    if spread == 0:
        return "every seed gives the same estimate"
    if abs(mean - truth) > 4.5 * spread / SEEDS ** 0.5:
        return f"the estimates average {mean}"
    return None


def check_intervals(database: Psql) -> Iterator[Result]:
    for truth in 0.004, 0.5, 0.998:
        for statement in FRESH_SCHEMA + SETUP.format(truth=truth).split(";"):
            database.run(statement)
        for confidence, width in (0.95, 0.05), (0.8, 0.1):
            for name, call in CALLS.items():
                yield Result(f"{name} at {truth}, confidence {confidence}, width {width}",
                             measure(database, call, truth, confidence, width))
