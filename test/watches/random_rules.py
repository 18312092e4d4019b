"""Random rules. Every table, view, subquery and type has a key k, a time ts and a small number x, so that
any of them can stand for a source in any shape. No shape's answer depends on the plan."""
import re

from model import view_definition


def pattern(clauses):
    return f"SELECT k, ts, x FROM <ordered_source> {clauses})"


ENDS = "MEASURES <pattern_key> <end>(ts) AS ts, count(*)::int AS x"
DEFINE_AB = "DEFINE A AS x <= 1, B AS x >= 2"
DEFINE_ABC = "DEFINE A AS x = 0, B AS x = 1, C AS x >= 2"

# A <name> stands for one of its CHOICES, or for what RuleMaker's method of that name gives.
# These are bounded by a key or a window, for most choices of their parts.
LOCAL = [
    "SELECT k, ts, x FROM <source> a WHERE <filter>",
    "SELECT DISTINCT k, <shifted> AS ts, x % 2 AS x FROM <source> a",
    "SELECT <side>.k, <side>.ts, b.x FROM <source> a JOIN <source> b ON <tie>",
    "SELECT <side>.k, <side>.ts, a.x FROM <source> a, <source> b WHERE <tie> AND <filter>",
    "SELECT <side>.k, <side>.ts, b.x FROM <source> a <outer> JOIN <source> b ON <tie>",
    "SELECT a.k, a.ts, a.x FROM <source> a LEFT JOIN <source> b ON <tie> WHERE b.x IS NULL",
    "SELECT k, <side>.ts, b.x FROM <source> a <outer> JOIN <source> b USING (k) WHERE <near>",
    ("SELECT c.k, c.ts, a.x FROM <source> a JOIN <source> b ON <tie> "
     "JOIN <source> c ON c.k = b.k AND c.ts BETWEEN b.ts AND b.ts + <span> WHERE a.x = 1"),
    "SELECT k, ts, x FROM <source> a WHERE <not> EXISTS (SELECT FROM <source> b WHERE <tie>)",
    "SELECT k, ts, x FROM <source> a WHERE x = 0 OR <not> EXISTS (SELECT FROM <source> b WHERE <tie>)",
    ("SELECT k, ts, x FROM <source> a WHERE <not> EXISTS (SELECT FROM <source> b WHERE <tie> AND <not> "
     "EXISTS (SELECT FROM <source> c WHERE c.k = <side>.k AND c.ts BETWEEN b.ts - <span> AND b.ts))"),
    "SELECT k, ts, EXISTS (SELECT FROM <source> b WHERE <tie>)::int AS x FROM <source> a",
    "SELECT k, ts, x FROM <source> a WHERE k IN (SELECT k FROM <source> b WHERE <near>)",
    "SELECT k, ts, x FROM <source> a WHERE (k, ts) IN (SELECT k, ts FROM <source> b WHERE x > 0)",
    "SELECT k, ts, x FROM <source> a WHERE x <not> IN (SELECT x FROM <source> b WHERE <tie>)",
    "SELECT k, ts, (SELECT <aggregate> FROM <source> b WHERE <tie>) AS x FROM <source> a",
    ("SELECT a.k, a.ts, n.x FROM <source> a, "
     "LATERAL (SELECT <aggregate> AS x FROM <source> b WHERE <tie>) n"),
    ("SELECT a.k, <side>.ts, b.x FROM <source> a LEFT JOIN LATERAL "
     "(SELECT k, ts, x FROM <source> b WHERE <tie> ORDER BY ts, x, k LIMIT 1) b ON true"),
    "SELECT a.k, <either>(a.ts, b.ts) AS ts, b.x FROM <source> a <join> <source> b ON <tie>",
    "SELECT k, <bucket> AS ts, <aggregate> AS x FROM <source> a GROUP BY k, 2 <having>",
    "SELECT <no_key> AS k, <bucket> AS ts, <aggregate> AS x FROM <source> a GROUP BY 2 <having>",
    "SELECT k, <extreme>(ts) AS ts, 0 AS x FROM <source> a GROUP BY k <having>",
    "SELECT k, <extreme>(ts) AS ts, 0 AS x FROM <source> a GROUP BY k, <bucket>",
    ("SELECT a.k, a.ts, count(b.x)::int AS x FROM <source> a LEFT JOIN <source> b ON <tie> "
     "GROUP BY a.k, a.ts"),
    "SELECT DISTINCT ON (k) k, ts, x FROM <source> a ORDER BY k, ts <direction>, x",
    "SELECT DISTINCT ON (ts) k, ts, x FROM <source> a ORDER BY ts, x, k",
    ("SELECT k, ts, (sum(x) OVER (<partition> ORDER BY ts <direction> RANGE <frame>))::int AS x "
     "FROM <source> a"),
    ("SELECT k, ts, (count(*) OVER (PARTITION BY k) + max(x) OVER (ORDER BY ts RANGE <frame>))::int "
     "AS x FROM <source> a"),
    "SELECT k, ts, x FROM <source> a <set_operation> SELECT k, <shifted>, x FROM <source> a",
    "SELECT k, ts, 0 AS x FROM <source> a <set_operation> SELECT k, ts, 0 FROM <source> a WHERE x > 0",
    "SELECT k, ts, 0 AS x FROM <source> a EXCEPT ALL SELECT k, ts, 0 FROM <source> a WHERE x > 1",
    ("WITH w AS <materialized> (SELECT k, ts, x FROM <source> a WHERE <filter>) "
     "SELECT <side>.k, <side>.ts, b.x FROM w a JOIN w b ON <tie>"),
    ("WITH w AS <materialized> (SELECT k, ts, x FROM <source> a WHERE <filter>) "
     "SELECT k, ts, x FROM w a WHERE <not> EXISTS (SELECT FROM w b WHERE <tie>)"),
    "SELECT k, ts, (ts <before> <now>)::int AS x FROM <source> a",
    pattern(f"{ENDS} <strategy> PATTERN (A B) WITHIN <width> {DEFINE_AB}") + " a WHERE <filter>",
    pattern(f"{ENDS} <strategy> PATTERN (A B) WITHIN <width> {DEFINE_AB} AND <timed>.ts <before> <now>"),
    pattern(f"{ENDS} <strategy> PATTERN (A B) WITHIN <width> {DEFINE_AB}"),
    pattern(f"{ENDS} <strategy> PATTERN (<sequence>) WITHIN <width> {DEFINE_ABC}"),
    pattern(f"{ENDS} <strategy> PATTERN (<negation>) WITHIN <width> {DEFINE_ABC}"),
    pattern(f"{ENDS} <strategy> PATTERN (<negation>) WITHIN <width> {DEFINE_ABC}"),
    pattern(f"{ENDS} <strategy> PATTERN (A B) {DEFINE_AB} AND B.ts <= A.ts + <span>"),
    pattern(f"{ENDS} <strategy> PATTERN (NOT B A) {DEFINE_AB} "
            "AND B.ts BETWEEN A.ts - <span> AND A.ts + <span>"),
    pattern(f"{ENDS} <strategy> PATTERN (<keyed>) WITHIN <width> {DEFINE_ABC} AND C.k = A.k"),
    pattern(f"{ENDS} <strategy> PATTERN (<keyed>) WITHIN <width> "
            "DEFINE A AS x = 0, B AS x = 1 AND B.k = A.k, C AS x >= 2 AND C.k = A.k"),
    pattern(f"{ENDS} AFTER MATCH SKIP TO NEXT ROW PATTERN (<keyed_run>) WITHIN <width> "
            "DEFINE B AS B.k = A.k AND x >= 2"),
    pattern(f"{ENDS} AFTER MATCH SKIP TO NEXT ROW PATTERN (<run>) WITHIN <width> DEFINE B AS x > PREV(x)"),
    pattern(f"{ENDS} AFTER MATCH SKIP TO NEXT ROW PATTERN (<run>) WITHIN <width> {DEFINE_AB}"),
    pattern(f"MEASURES <pattern_key> <variable>.ts AS ts, A.x AS x <strategy> "
            f"PATTERN (<sequence>) WITHIN <width> {DEFINE_ABC}"),
    ("SELECT k, ts, n AS x FROM <ordered_source> MEASURES <final> count(*)::int AS n ALL ROWS PER MATCH "
     f"<unmatched> AFTER MATCH SKIP TO NEXT ROW PATTERN (<run>) WITHIN <width> {DEFINE_AB})"),
]

# What these cost grows with a key's rows, so that 'auto' samples some keys and not others.
KEYED = [
    "SELECT k, <no_time> AS ts, sum(x)::int AS x FROM <source> a GROUP BY k",
    "SELECT k, <bucket> AS ts, sum(x)::int AS x FROM <source> a GROUP BY k, 2",
    "SELECT k, ts, (SELECT sum(b.x)::int FROM <table> b WHERE b.k = a.k) AS x FROM <table> a",
    "SELECT k, ts, (count(*) OVER (PARTITION BY k ORDER BY ts RANGE <frame>))::int AS x FROM <source> a",
    "SELECT DISTINCT ON (k) k, ts, x FROM <source> a ORDER BY k, ts <direction>, x",
]

# These put out neither the time nor the key that bounds them, but an id, which need not be unique.
NO_PLACE = "<no_key> AS k, <no_time> AS ts"
BY_ID = [
    f"SELECT {NO_PLACE}, a.<id> AS x FROM <table> a WHERE <not> EXISTS (SELECT FROM <source> b WHERE <tie>)",
    f"SELECT {NO_PLACE}, <side>.<id> AS x FROM <table> a <join> <table> b ON <tie> WHERE <filter>",
    f"SELECT {NO_PLACE}, a.<id> AS x FROM <table> a LEFT JOIN <source> b ON <tie> WHERE b.x IS NULL",
    f"SELECT {NO_PLACE}, a.<id> AS x FROM <table> a JOIN <source> b ON <tie> GROUP BY 3 <having>",
    f"SELECT {NO_PLACE}, a.<id> AS x FROM <table> a WHERE k IN (SELECT k FROM <source> b WHERE x = 3)",
    (f"WITH w AS <materialized> (SELECT id, eid, k, ts, x FROM <table> a WHERE <filter>) "
     f"SELECT {NO_PLACE}, <side>.<id> AS x FROM w a JOIN w b ON <tie>"),
    f"SELECT {NO_PLACE}, <extreme>(<id>) AS x FROM <table> a GROUP BY k, <bucket> <having>",
    (f"SELECT {NO_PLACE}, x FROM (SELECT <id> AS x, count(*) OVER (<partition> ORDER BY ts RANGE <frame>) "
     "AS n FROM <table> a) a WHERE n % 2 = 0"),
    (f"SELECT {NO_PLACE}, found AS x FROM <table> MATCH_RECOGNIZE (<partition> ORDER BY ts "
     f"MEASURES <end>(<id>) AS found <strategy> PATTERN (<keyed>) WITHIN <width> {DEFINE_ABC})"),
]

# These look as if a change reached only its neighbours, but it can reach further.
DECEPTIVE = [
    "SELECT k, ts, x FROM <source> a ORDER BY ts <direction>, x, k <limit>",
    "SELECT k, ts, x FROM <source> a WHERE k NOT IN (SELECT k FROM <source> b WHERE x = 3)",
    "SELECT k, ts, x FROM <source> a WHERE ts NOT IN (SELECT ts FROM <source> b WHERE x = 3)",
    "SELECT k, ts, (k IN (SELECT k FROM <source> b WHERE x = 3))::int AS x FROM <source> a",
    "SELECT k, ts, x FROM <source> a WHERE (ts IN (SELECT ts FROM <source> b WHERE x = 3)) IS NULL",
    "SELECT k, ts, x FROM <source> a WHERE ts >= ALL (SELECT ts FROM <source> b WHERE b.k = a.k)",
    ("SELECT k, ts, x FROM <source> a WHERE (k, ts) IN "
     "(SELECT k, ts FROM <source> b ORDER BY ts, k LIMIT 9)"),
    ("SELECT k, ts, x FROM <source> a WHERE EXISTS "
     "(SELECT FROM <source> b WHERE <tie> HAVING count(*) <> 1)"),
    "SELECT <side>.k, <side>.ts, b.x FROM <source> a FULL JOIN <source> b ON a.k = b.k AND <near>",
    "SELECT k, ts, a.x FROM <source> a FULL JOIN <source> b USING (k, ts)",
    "SELECT a.k, coalesce(b.ts, a.ts) AS ts, a.x FROM <source> a LEFT JOIN <source> b ON <tie>",
    ("SELECT a.k, a.ts, b.x FROM <source> a LEFT JOIN <source> b ON <near> "
     "LEFT JOIN <source> c ON c.ts = a.ts AND c.k = b.k WHERE c.x IS NULL"),
    "SELECT <no_key> AS k, <extreme>(ts) AS ts, 0 AS x FROM <source> a",
    "SELECT k, ts, x FROM <source> a WHERE ts + <span> >= (SELECT max(ts) FROM <source> b)",
    "SELECT k, <bucket> AS ts, <aggregate> AS x FROM <source> a GROUP BY <grouping>(1, 2)",
    "SELECT k, ts, (<ranking> OVER (<partition> ORDER BY ts, x, k))::int AS x FROM <source> a",
    "SELECT k, lag(ts) OVER (<partition> ORDER BY ts, x, k) AS ts, x FROM <source> a",
    ("SELECT k, ts, (sum(x) OVER (<partition> ORDER BY ts, x, k <rows> 2 PRECEDING))::int AS x "
     "FROM <source> a"),
    "SELECT k, ts, (rank() OVER (<partition> ORDER BY ts RANGE <frame>))::int AS x FROM <source> a",
    "SELECT k, CASE x WHEN 0 THEN <instant> ELSE ts END AS ts, x FROM <source> a",
    ("WITH RECURSIVE r AS (SELECT k, ts, x FROM <source> a WHERE x = 0 UNION "
     "SELECT b.k, b.ts, b.x FROM r a JOIN <source> b ON <tie>) SELECT k, ts, x FROM r"),
    pattern(f"{ENDS} PATTERN (<run>) WITHIN <width> {DEFINE_AB}"),
    pattern(f"{ENDS} PATTERN (A{{2}}) WITHIN <width>"),
    pattern(f"{ENDS} AFTER MATCH SKIP TO LAST B PATTERN (A B{{2}}) WITHIN <width>"),
    pattern(f"{ENDS} AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH PATTERN (A B) "
            f"WITHIN <width> {DEFINE_AB}"),
    "SELECT k, ts, (x + <lookup>(k)) % 4 AS x FROM <source> a",
    pattern(f"{ENDS} AFTER MATCH SKIP TO NEXT ROW PATTERN (A B) {DEFINE_AB}"),
    pattern(f"{ENDS} AFTER MATCH SKIP TO NEXT ROW PATTERN (<anchored>) WITHIN <width>"),
    pattern(f"{ENDS} AFTER MATCH SKIP TO NEXT ROW PATTERN (A B?) WITHIN <width> "
            "DEFINE A AS x > <neighbour>(x, 2)"),
    pattern("MEASURES <pattern_key> <neighbour>(A.ts) AS ts, A.x AS x AFTER MATCH SKIP TO NEXT ROW "
            "PATTERN (A) WITHIN <width>"),
    pattern(f"{ENDS} <strategy> PATTERN (A B) WITHIN <width> {DEFINE_AB} AND x > <neighbour>(x, 2)"),
    pattern("MEASURES <pattern_key> A.ts AS ts, MATCH_NUMBER()::int AS x <strategy> "
            f"PATTERN (A B) WITHIN <width> {DEFINE_AB}"),
    pattern(f"{ENDS} <strategy> PATTERN (A B) WITHIN <width> "
            f"{DEFINE_AB} AND B.k IN (SELECT k FROM <table> WHERE x = 3)"),
]

CHOICES = {
    "aggregate": ["count(*)::int", "max(x)", "min(x)"],
    "anchored": ["^ A B?", "A B? $"],
    "before": ["<", "<=", ">", ">="],
    "direction": ["", "", "DESC", "NULLS FIRST"],
    "either": ["greatest", "least"],
    "end": ["FIRST", "LAST"],
    "extreme": ["min", "max"],
    "filter": ["a.x > 0", "a.x <> 2", "a.ts > <instant>", "a.k IS NOT NULL", "(a.ts IS NULL OR a.x < 3)",
               "a.ts <before> <now>", "(a.ts + <span> <before> <now> OR a.x = 0)", "<now> <before> a.ts"],
    "final": ["RUNNING", "FINAL"],
    "frame": ["<width> PRECEDING", "BETWEEN <width> PRECEDING AND <width> FOLLOWING",
              "BETWEEN CURRENT ROW AND <width> FOLLOWING EXCLUDE GROUP", "CURRENT ROW",
              "BETWEEN <width> PRECEDING AND <width> PRECEDING", "UNBOUNDED PRECEDING"],
    "grouping": ["ROLLUP", "CUBE"],
    "having": ["", "HAVING count(*) >= 2", "HAVING <extreme>(a.ts) <before> <now>",
               "HAVING count(*) FILTER (WHERE a.ts <before> <now>) = 1"],
    "id": ["id", "id", "eid", "x"],
    "join": ["JOIN", "JOIN", "LEFT JOIN"],
    "keyed": ["A B C", "A NOT B C", "A B? C", "<ending_in_not>", "NOT B A C", "A (B | C)"],
    "keyed_run": ["A B", "A Z*? B", "A B+", "A B?"],
    "limit": ["LIMIT 8", "OFFSET 8"],
    "materialized": ["", "MATERIALIZED", "NOT MATERIALIZED"],
    "near": ["b.ts BETWEEN a.ts - <span> AND a.ts", "b.ts BETWEEN a.ts AND a.ts + <span>",
             "b.ts > a.ts - <span> AND b.ts < a.ts + <span>", "a.ts < b.ts AND b.ts - <span> <= a.ts",
             "b.ts BETWEEN a.ts + <span> AND a.ts + <span> + <span>", "b.ts = a.ts", "b.ts = a.ts - <span>",
             "b.ts >= a.ts AND b.ts - a.ts <= <span>", "<same_bucket>", "<loosely_near>"],
    "loosely_near": ["b.ts < a.ts", "(b.ts BETWEEN a.ts - <span> AND a.ts OR b.x = 3)",
                     "b.ts NOT BETWEEN a.ts - <span> AND a.ts AND b.x = 3 AND a.x = 3",
                     "b.ts IS NOT DISTINCT FROM a.ts", "b.ts BETWEEN SYMMETRIC a.ts + <span> AND a.ts",
                     "(b.ts BETWEEN a.ts AND a.ts + <span>) IS NOT FALSE"],
    "negation": ["A NOT B C", "NOT B A C", "<ending_in_not>", "<between_nots>", "NOT A B NOT A C",
                 "A (NOT B C)*", "(NOT B A)? C C?"],
    "neighbour": ["PREV", "NEXT"],
    "not": ["", "NOT"],
    "outer": ["LEFT", "RIGHT"],
    "partition": ["", "PARTITION BY k"],
    "ranking": ["row_number()", "dense_rank()", "ntile(3)"],
    "rows": ["ROWS", "GROUPS"],
    "run": ["A B", "A+ B", "A B*", "A* B+?", "A B{1,2} A?", "A* B*"],
    "same_key": ["b.k = a.k", "b.k = a.k", "a.k = b.k", "b.k IS NOT DISTINCT FROM a.k"],
    "sequence": ["A B C", "A B? C", "PERMUTE(A, B) C", "A (B | C)", "A B{1,2} C"],
    "set_operation": ["UNION", "UNION ALL", "INTERSECT", "EXCEPT"],
    "side": ["a", "b"],
    "strategy": ["SKIP TILL ANY MATCH", "SKIP TILL NEXT MATCH",
                 "AFTER MATCH SKIP TO NEXT ROW SKIP TILL ANY MATCH", "SKIP TILL ANY MATCH PREFER LONGEST"],
    "tie": ["<same_key> AND <near>", "<same_key> AND <near>", "<near>", "<near> AND b.k <> a.k",
            "<same_key> AND b.x = 3 AND a.x < 2", "<same_key> AND <near> AND <side>.ts <before> <now>"],
    "timed": ["A", "B"],
    "unmatched": ["", "OMIT EMPTY MATCHES", "WITH UNMATCHED ROWS"],
    "variable": ["A", "B", "C"],
}


class RuleMaker:
    """Makes one statement over the tables and types named."""

    def __init__(self, random, key, clock, tables, types, name, windows_close, racing_now):
        self.random, self.key, self.clock, self.name = random, key, clock, name
        self.tables, self.types = tables, types
        self._windows_close, self._racing_now = windows_close, racing_now
        self.views = []  # statements that make the views and functions that it uses
        self._depth = 0
        self._is_partitioned = False

    def rule(self):
        sql = self.query()
        columns = self.random.choice(["k, ts, x"] * 7 + ["k, <no_time> AS ts, x", "<no_key> AS k, ts, x",
                                                         f"{NO_PLACE}, x"])
        if chance := self.random.choice([None] * 4 + ["0.75", "0.35 + 0.2 * coalesce(abs(x) % 4, 1)"]):
            columns += f", {chance} AS probability"
        return sql if columns == "k, ts, x" else f"SELECT {self.fill(columns)} FROM ({sql}) a"

    def keyed_rule(self):
        chance = self.random.choice(["", ", 0.75 AS probability"])
        return f"SELECT k, ts, x{chance} FROM ({self.fill(self.random.choice(KEYED))}) a"

    def query(self):
        self._depth += 1
        sql = self.fill(self.random.choice(self.random.choice([LOCAL] * 4 + [BY_ID, DECEPTIVE])))
        self._depth -= 1
        return sql

    def fill(self, text):
        def part(found):
            name = found[1]
            return self.fill(self.random.choice(CHOICES[name])) if name in CHOICES else getattr(self, name)()

        return re.sub(r"<(\w+)>", part, text)

    def table(self):
        return self.random.choice(self.tables).name

    def lookup(self):
        """A function that reads a table in its body, which must be a certain one."""
        function = f"{self.name}_function_{len(self.views)}"
        tables = [table.name for table in self.tables if not table.uncertain]
        body = f"SELECT count(*) FROM {self.random.choice(tables)} WHERE k = $1" if tables else "SELECT 1"
        body = self.random.choice([f"AS '{body}'", f"RETURN ({body})"])
        self.views.append(f"CREATE FUNCTION {function}({self.key.type}) RETURNS int STABLE LANGUAGE sql "
                          f"SET search_path FROM CURRENT {body}")
        return function

    def source(self):
        if self._depth > 1 or self.random.random() < 0.8:
            return self.random.choice([table.name for table in self.tables] + self.types + self.types[-1:])
        sql = self.query()
        if self.random.random() < 0.5:
            return f"({sql})"
        view = f"{self.name}_view_{len(self.views)}"
        self.views.append(view_definition(view, sql))
        return view

    def ordered_source(self):
        """Only in a table do rows that tie have an order of their own."""
        source, ties = (self.table(), "") if self.random.random() < 0.5 else (self.source(), ", x")
        self._is_partitioned = self.random.random() < 0.6
        order = f"ORDER BY ts {self.random.choice(['', '', '', 'DESC'])}{ties}"
        if self._is_partitioned:
            return f"{source} MATCH_RECOGNIZE (PARTITION BY k {order}"
        return f"{source} MATCH_RECOGNIZE ({order}{ties and ', k'}"

    def pattern_key(self):
        return "" if self._is_partitioned else self.fill("<end>(k) AS k,")

    def ending_in_not(self):
        return "A C NOT B" if self._windows_close else "A NOT B C"

    def between_nots(self):
        return "NOT B A NOT C" if self._windows_close else "NOT B NOT C A"

    def no_key(self):
        return f"NULL::{self.key.type}"

    def no_time(self):
        return f"NULL::{self.clock.type}"

    def instant(self):
        return f"'{self.clock.instant(self.random.randrange(30))}'::{self.clock.type}"

    def now(self):
        return self._racing_now or self.instant()

    def span(self):
        return self.clock.span(self.random.randint(1, 6))

    def width(self):
        return self.clock.width(self.random.randint(2, 10))

    def shifted(self):
        return self.fill(f"({self.random.choice(['ts', 'ts + <span>', 'ts - <span>'])})::{self.clock.type}")

    def bucket(self):
        return f"({self.random.choice(self.clock.buckets).format('ts')})::{self.clock.type}"

    def same_bucket(self):
        bucket = self.random.choice(self.clock.buckets)
        return f"{bucket.format('a.ts')} = {bucket.format('b.ts')}"
