"""Random statements around a pattern: filters, joins, sorts and limits, and the ways to send them."""
from collections import Counter
from typing import NamedTuple

from schemas import OTHER_TIME_TYPES, READER

PATTERN = "<pattern>"
COMPARISONS = ["<", "<=", ">", ">="]


class Statement(NamedTuple):
    matches: str
    outer: str  # has PATTERN where it reads the matches, and no LIMIT
    arguments: list  # of $1, $2 and so on: a type, and a value for each execution
    limit: int | None
    is_ordered: bool
    way: str  # subquery, view or prepared

    def setup(self):
        if self.way == "subquery":
            return []
        return ["DROP VIEW IF EXISTS found", f"SELECT acer.create_view('found', $${self.matches}$$)",
                f"GRANT SELECT ON found TO {READER}"]

    def executions(self):
        """The second reuses the plan of the first, where one is kept."""
        return [[f"({values[i]})::{name}" for name, values in self.arguments]
                for i in range(2 if self.arguments else 1)]

    def fenced(self):
        """For each execution, a statement with all its rows, in which nothing can reach the pattern."""
        sql = self.outer.replace(PATTERN, f"(SELECT * FROM ({self.matches}) AS fenced OFFSET 0)")
        return [through_acer("query_json", sql, values) for values in self.executions()]

    def commands(self):
        """What prepares it, a statement for each execution, and what explains it."""
        sql = self.outer.replace(PATTERN, f"({self.matches})" if self.way == "subquery" else "found")
        if self.limit is not None:
            sql += f" LIMIT {self.limit}"
        executions = self.executions()
        if self.way == "subquery":
            return ([], [through_acer("query_json", sql, values) for values in executions],
                    through_acer("explain", sql, executions[0]))
        sql = f"SELECT to_jsonb(answer) FROM ({sql}) AS answer"
        if self.way == "view":
            return [], [sql], f"EXPLAIN {sql}"
        types = parenthesised([name for name, _ in self.arguments])
        calls = [f"EXECUTE asked{parenthesised(values)}" for values in executions]
        return (["SET plan_cache_mode = force_generic_plan", f"PREPARE asked{types} AS {sql}"], calls,
                f"EXPLAIN {calls[0]}")

    def difference(self, actual, whole):
        """Lines that say how an answer is wrong, given all the rows that there are without LIMIT."""
        expected = whole[:self.limit]
        extra = Counter(actual) - Counter(expected if self.is_ordered else whole)
        if extra or len(actual) != len(expected):
            missing = Counter(expected) - Counter(actual)
            return [f"{len(expected)} rows expected, and {len(actual)} found",
                    *(f"missing: {row}" for row in list(missing.elements())[:8]),
                    *(f"extra: {row}" for row in list(extra.elements())[:8])]
        if self.is_ordered and actual != expected:
            place = next(i for i, row in enumerate(actual) if row != expected[i])
            return [f"the order differs: row {place + 1} is {actual[place]}, not {expected[place]}"]
        return []


def parenthesised(items):
    return f" ({', '.join(items)})" if items else ""


def through_acer(function, sql, values=()):
    return f"SELECT * FROM acer.{function}({', '.join([f'$${sql}$$', *values])})"


class StatementMaker:
    def __init__(self, rng, schema, source, matches):
        self.rng = rng
        self.schema = schema
        self.source = source
        self.matches = matches
        self.way = rng.choice(["subquery", "subquery", "view", "prepared"])
        self.arguments = []

    def statement(self):
        rng, matches = self.rng, self.matches
        # A column that nothing reads may be dropped from the pattern, and with it what forbade a rewrite.
        listed = rng.choice([matches.columns] * 3 + [rng.sample(matches.columns, 2)])
        outputs = {name: f"m.{name}" for name in listed}
        filters = [self.filter() for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 3]))]
        if self.source.hides_rows and rng.random() < 0.6:
            filters.insert(rng.randint(0, len(filters)), self.prying_filter())
        is_joined = "part" in matches.keys and rng.random() < 0.3
        if is_joined:
            outputs["n"] = "w.n"
            tables = self.join(filters)
        else:
            tables = f"{PATTERN} AS m{where(filters)}"
        sql = f"SELECT {', '.join(f'{value} AS {name}' for name, value in outputs.items())} FROM {tables}"
        is_sorted = rng.random() < 0.15
        if is_sorted:
            leading = [f"m.{name}{rng.choice(['', '', '', ' DESC'])}"
                       for name in matches.keys + matches.times[:rng.randint(0, 1)]]
            whole_row = f"ROW({', '.join(outputs.values())})::text"
            sql += f" ORDER BY {', '.join([*leading, whole_row])}"
        return Statement(matches.sql, sql, self.arguments, rng.choice([None] * 12 + [1, 3, 20]),
                         is_sorted or not (filters or is_joined), self.way)

    def join(self, filters):
        rng = self.rng
        terms = [rng.choice(["m.part = w.part"] * 6 + ["w.part = m.part", "m.part > w.part",
                                                       "m.part IS NOT DISTINCT FROM w.part"])]
        if rng.random() < 0.3:
            terms.append(f"m.{rng.choice(self.matches.times)} {rng.choice(COMPARISONS)} w.since")
        on = " AND ".join(terms + filters)
        lateral = f"LATERAL (SELECT * FROM {PATTERN} AS m WHERE {on}{rng.choice(['', ' OFFSET 0'])}) AS m"
        # A limit that stops each rescan early needs an order that says which rows.
        first = f"LATERAL (SELECT * FROM {PATTERN} AS m WHERE {on} ORDER BY m.part, m::text LIMIT 2) AS m"
        return rng.choice([
            *[f"wanted AS w JOIN {PATTERN} AS m ON {on}", f"wanted AS w, {lateral}"] * 3,
            f"wanted AS w LEFT JOIN {PATTERN} AS m ON {on}", f"{PATTERN} AS m LEFT JOIN wanted AS w ON {on}",
            f"wanted AS w LEFT JOIN {lateral} ON true", f"wanted AS w, {first}"])

    def filter(self):
        rng, matches = self.rng, self.matches
        makers = [self.time_filter] * 5 + [self.key_filter] * 6 * bool(matches.keys) + [self.other_filter]
        if rng.random() < 0.06:
            return f"({rng.choice(makers)()} OR {rng.choice(makers)()})"
        return rng.choice(makers)()

    def value(self, draw, type_name, other_type):
        """A constant, a parameter or a subquery."""
        rng = self.rng
        if self.way != "view" and rng.random() < (0.7 if self.way == "prepared" else 0.2):
            self.arguments.append((type_name, [draw(), "NULL" if rng.random() < 0.1 else draw()]))
            return f"${len(self.arguments)}"
        return rng.choice(["{}"] * 6 + ["(SELECT {})", f"{{}}::{other_type}"]).format(draw())

    def key_filter(self):
        rng = self.rng
        name = rng.choice(self.matches.keys)
        key_type = self.schema.key_types[name]
        forms = [*["{key} = {}"] * 5, "{} = {key}", "{key} IN ({}, {}, {})", "{key} IN ({}, NULL)",
                 "{key} = ANY (ARRAY[{}, {}])", "{key} NOT IN ({}, {})", "{key} <> {}",
                 "{key} BETWEEN {} AND {}", *(f"{{key}} {symbol} {{}}" for symbol in COMPARISONS),
                 "{key} IS NULL", "{key} IS NULL", "{key} IS NOT NULL", "{key} IS NOT DISTINCT FROM {}",
                 # It tells 1.0 from 1.00, which share a partition.
                 "{key}::text = ({})::text"]
        if name == "part":
            forms += ["{key} IN (SELECT part FROM wanted)", "{key} = (SELECT part FROM wanted WHERE n = 0)",
                      "NOT EXISTS (SELECT FROM wanted WHERE wanted.part = {key})"]
        form = rng.choice(forms)
        values = [self.value(lambda: self.schema.some_key(name), key_type.type, key_type.other_type)
                  for _ in range(form.count("{}"))]
        return form.format(*values, key=f"m.{name}")

    def time_filter(self):
        rng, schema = self.rng, self.schema
        form = rng.choice([*[f"{{time}} {symbol} {{}}" for symbol in COMPARISONS] * 3, "{} <= {time}",
                           "{} > {time}", "{time} = {}", "{time} BETWEEN {} AND {}", "{time} IS NULL"])
        values = [self.value(schema.some_time, schema.clock.type, OTHER_TIME_TYPES[schema.clock.type])
                  for _ in range(form.count("{}"))]
        return form.format(*values, time=f"m.{rng.choice(self.matches.times)}")

    def other_filter(self):
        rng, matches = self.rng, self.matches
        return rng.choice([f"m.{matches.ids[0]} % 2 = 0", f"m.{matches.times[0]} <= m.{matches.times[1]}",
                           *[f"m.{name} {rng.choice('=<>')} 2" for name in matches.numbers] * 4])

    def prying_filter(self):
        rng, matches = self.rng, self.matches
        return rng.choice([f"sees_id(m.{matches.ids[0]})", f"sees_ts(m.{rng.choice(matches.times)})",
                           *["sees_part(m.part)"] * 2 * ("part" in matches.keys)])


def where(filters):
    return f" WHERE {' AND '.join(filters)}" if filters else ""
