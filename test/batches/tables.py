"""A random table of events, large enough for many batches."""
from dataclasses import dataclass

# The type, its value for a tick, and a width of so many ticks.
CLOCKS = [
    ("integer", "{} - 500", "{}"),
    ("bigint", "{} * 1000000007::bigint", "{} * 1000000007::bigint"),
    ("timestamp", "timestamp '2025-01-01' + {} * interval '1 second'", "INTERVAL '{} seconds'"),
    # Days vary in length here, since the clocks change twice a year.
    ("timestamptz", "timestamptz '2025-03-01' + {} * interval '8 hours'", "INTERVAL '{} days'"),
    ("date", "date '2025-01-01' + {}", "INTERVAL '{} days'"),
]
KEYS = [("integer", "{}"), ("bigint", "{} * 4294967311"), ("text", "'user ' || {}"),
        ("uuid", "md5({}::text)::uuid")]
# Each is drawn from r, a random number for the row. Some tables have values that only the executor can judge.
VALUES = {
    "small": ("smallint", "(r * 20)::int", "32767"),
    "whole": ("integer", "(r * 9)::int - 3", "2147483647"),
    "price": ("numeric", "round((r * 10)::numeric, (random() * 2)::int)", "'NaN'"),
    "level": ("float8", "(r * 16)::int / 4.0", "'Infinity'"),
    "label": ("text", "'label ' || (r * 4)::int", "repeat('long', 100)"),
}


@dataclass
class Table:
    statements: list[str]
    within: str
    is_stream: bool  # it has so few keys that a partition spans many batches


def make_table(rng):
    rows = rng.choice([3000, 9000, 20000])
    keys = rng.choice([1, 3, 40, 1000, 6000])
    time_type, time, within = rng.choice(CLOCKS)
    key_type, key = rng.choice(KEYS)
    ticks = max(rows // keys * rng.choice([1, 2, 2, 5]) // 2, 3)

    def nullable(value, share):
        return f"CASE WHEN random() >= {share} THEN {value} END"

    def draw(usual, odd):
        value = f"CASE WHEN random() < {rng.choice([0, 0, 0, 0, 0.0003])} THEN {odd} ELSE {usual} END"
        return nullable(value.replace("r *", "random() *"), rng.choice([0, 0, 0.1]))

    def insert(count):
        values = [f"(ARRAY['a', 'b', 'c', 'd', 'e'])[1 + (random() ^ {rng.choice([1, 2])} * 4.4)::int]",
                  nullable(time.format(f"(random() * {ticks})::int"), rng.choice([0, 0, 0, 0.0005])),
                  nullable(key.format(f"floor(random() ^ 2 * {keys})::bigint"), rng.choice([0, 0.01])),
                  nullable("(random() * 100000)::int", 0.02),
                  *(draw(usual, odd) for _, usual, odd in VALUES.values())]
        return (f"INSERT INTO events SELECT {', '.join(values)} FROM generate_series(1, {count}) "
                + rng.choice(["ORDER BY 2", ""]))

    columns = ", ".join(f"{name} {type_}" for name, (type_, _, _) in VALUES.items())
    indexed = [name for name in ["id", *VALUES] if rng.random() < (0.3 if name == "id" else 0.93)]
    is_partitioned = rng.random() < 0.2
    statements = [
        f"SELECT setseed({rng.random()})",
        f"CREATE TABLE events (kind text, ts {time_type}, who {key_type}, id integer, {columns}, note text) "
        + ("PARTITION BY HASH (small)" if is_partitioned else "WITH (fillfactor = 70)"),
        *(f"CREATE TABLE events_{part} PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER {part})"
          for part in range(2 * is_partitioned)),
        insert(rows),
        f"CREATE INDEX ON events USING acer ({', '.join(['kind', 'ts', 'who', *indexed])})",
        # HOT updates reorder rows that tie.
        "UPDATE events SET note = 'moved' WHERE random() < 0.05",
        "VACUUM ANALYZE events"]
    if rng.random() < 0.5:
        statements += [insert(rng.choice([100, 4000])), "DELETE FROM events WHERE random() < 0.002"]
    return Table(statements, within, keys < 40)
