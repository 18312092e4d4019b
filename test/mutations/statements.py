"""Valid statements to start from, and the ways to spoil them."""
import re

SETUP = [
    "CREATE TYPE pair AS (n int, s text)",
    """CREATE TABLE t (id int, k text, ts timestamp, x int, f float8, d numeric, tags text[], doc jsonb,
                       p pair)""",
    """INSERT INTO t
       SELECT i, (ARRAY['a', 'b', 'c', NULL])[1 + i % 4], '2025-01-01'::timestamp + i * interval '1 min',
           nullif(i % 5, 4), i / 3.0, i % 3, ARRAY['x' || i], jsonb_build_object('i', i), (i, 's')::pair
       FROM generate_series(1, 9) AS i""",
    "CREATE TABLE indexed AS TABLE t",
    "CREATE INDEX ON indexed USING acer (k, ts, x, f)",
]

CLAUSES = [
    """PARTITION BY d ORDER BY ts MEASURES FIRST(A.x) AS a, LAST(B.x, 1) b, count(*) AS n, CLASSIFIER() AS c
       PATTERN (A B+ C?) DEFINE B AS x > PREV(x), C AS NEXT(C.x, 2) < A.x""",
    """ORDER BY ts DESC NULLS LAST MEASURES MATCH_NUMBER() AS m, FINAL sum(U.x) AS s, RUNNING avg(f) AS v,
       MATCH_ROW_NUMBER() AS r ALL ROWS PER MATCH WITH UNMATCHED ROWS AFTER MATCH SKIP TO NEXT ROW
       PATTERN (^ A* (B | C){1,3}? $) SUBSET U = (A, B) DEFINE A AS k = 'a', B AS count(B.*) < 3""",
    """ORDER BY ts MEASURES A.id AS a, C.id AS c, MATCH_ROWTIME() AS e SKIP TILL NEXT MATCH
       PATTERN (A NOT N B C) WITHIN INTERVAL '5' MINUTES
       DEFINE A AS k = 'a', N AS N.x = A.x, B AS k IN ('b', 'c'), C AS B.x <> 0 AND A.x / B.x >= 0""",
    """ORDER BY id MEASURES array_agg(x * MATCH_SEQUENCE_NUMBER() ORDER BY f DESC) FILTER (WHERE x > 0) AS v,
       count() AS n AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH PREFER LONGEST
       PATTERN (PERMUTE(A, B) (NOT A C){,2}) WITHIN 4
       DEFINE A AS k = 'a' AND A.d = B.d, B AS B.id - A.id <= 3 OPTIONS (use_longest_match = TRUE)""",
    """PARTITION BY id % 2 AS odd ORDER BY ts, id MEASURES LAG(LAST(A.k), 1) AS a, LEAD(CLASSIFIER(A)) AS b,
       FIRST_VALUE((A.p).n) AS c, LAST_VALUE(doc ->> 'i') AS e, string_agg(DISTINCT k, ',') AS s
       ALL ROWS PER MATCH OMIT EMPTY MATCHES PATTERN (A {- B -} (C |)) DEFINE B AS tags[1] <> A.tags[1]""",
    """ORDER BY ts MEASURES percentile_cont(0.5) WITHIN GROUP (ORDER BY Z.f) AS m, B.id AS b
       AFTER MATCH SKIP TO LAST B PATTERN (A Z*? B)
       DEFINE A AS x IN (SELECT x FROM t), B AS B.ts - A.ts < INTERVAL '4 min' AND B.d = A.d""",
    """ORDER BY ts MEASURES A.x AS a, B.x AS b PATTERN (A Z* B)
       DEFINE A AS k = 'a' AND f < (SELECT max(f) FROM t),
              B AS k = 'b' AND B.ts <= A.ts + INTERVAL '3 min'""",
]

STATEMENTS = [
    "SELECT * FROM t MATCH_RECOGNIZE ({})",
    "SELECT * FROM indexed MATCH_RECOGNIZE ({}) AS m LIMIT 20",
    """WITH w AS (SELECT * FROM indexed WHERE x <> 3)
       SELECT m.* FROM w s MATCH_RECOGNIZE ({}) m JOIN t ON true""",
    "SELECT (SELECT count(*) FROM (SELECT * FROM t WHERE id > o.id) MATCH_RECOGNIZE ({})) FROM t AS o",
]

SPECIAL = """PREV NEXT FIRST LAST LAG LEAD FIRST_VALUE LAST_VALUE CLASSIFIER MATCH_NUMBER MATCH_ROW_NUMBER
             MATCH_SEQUENCE_NUMBER MATCH_ROWTIME count sum""".split()
INTERNAL = """acer._pick acer._over acer._output acer._navigate acer._classifier acer._match_number
              acer._row_number acer._define acer._within acer._order_by acer._partition_by acer._position
              acer._lineage acer._time_zone acer._recognize""".split()
OPERANDS = ["x", "A.x", "B.k", "A.*", "t.*", "t", "ctid", "tableoid", "o.x", "NULL", "'a'", "''", "0", "2",
            "-1", "1.5", "9223372036854775807", "$1", "true", "ROW()", "ROW(x, k)", "ARRAY[x]", "(SELECT 1)",
            "random()", "p", "doc", "count(*)", "generate_series(1, 2)", "GROUPING(x)", 'k COLLATE "C"',
            "NULL::void", "'prev'", "'first'", "'{A}'", "ARRAY[true]", "CASE x WHEN 1 THEN f END",
            "x::text::int", 'U&"\\0078"', 'U&"a".x', "U&'\\0061'", "U&'!0061' UESCAPE '!'",
            "length(lower('A'))"]
WORDS = ["RUNNING", "FINAL", "NOT", "AND", "OR", "THEN", "AS", "DISTINCT", "OVER", "GROUP", "WHERE", "UNION",
         "LATERAL", "PATTERN", "DEFINE", "MEASURES", "WITHIN", "PREFER LONGEST", "MATCH_RECOGNIZE",
         "FOR UPDATE", "$", "$$", "|", ",", ";", "*", "+", "?", "{2}", "()", ".", "::int", "'", '"', "`",
         "//", "--", "/*", "\u00a0", "\u3000", "\u200d", "\u2192", "\u201c", "\uff0b", "\u00e9",
         "\u00ad", "\u0301", "\u2028", "\uff08", "U&", "UESCAPE", "UESCAPE '!'"]
PARAMETERS = """value distance kind variable anchor skip shift result final key term named parts pattern
                rows""".split()
TOKEN = re.compile(r"""(?:U&)?(?:'[^']*'|"[^"]*")|[\w$]+(?:\.[\w$*]+)*|::|[<>=]+|->>|\S""")


def tokens_of(text):
    return TOKEN.findall(text)


def calls_in(tokens):
    """The places of each call's name and closing parenthesis."""
    opened, calls = [], []
    for place, token in enumerate(tokens):
        if token == "(":
            opened.append(place - 1)
        elif token == ")" and opened and (name := opened.pop()) >= 0 and re.match(r"[\w.]+$", tokens[name]):
            calls.append((name, place))
    return calls


class Mutator:
    def __init__(self, rng, functions):
        self.rng = rng
        self.functions = functions

    def mutate(self, text):
        tokens = tokens_of(text)
        for _ in range(self.rng.choice([1, 1, 1, 2, 3])):
            change = self.rng.choice([self.decorate, self.replace_operand] * 2 + [
                self.rename, self.replace_call, self.wrap, self.insert, self.delete, self.move,
                self.respell])
            change(tokens)
        return " ".join(tokens)

    def expression(self, depth=2):
        if depth == 0 or self.rng.random() < 0.5:
            return self.rng.choice(OPERANDS)
        arguments = [self.expression(depth - 1) for _ in range(self.rng.choice([0, 1, 1, 1, 2, 2, 3]))]
        scope = self.rng.choice(["", "", "", "", "RUNNING", "FINAL"])
        return f"{scope} {self.rng.choice(self.functions)} ( {' , '.join(arguments)} )"

    def spelling(self, name):
        """One of the ways to write the name."""
        escaped = f"{ord(name.lower()[0]):04X}{name.lower()[1:]}"
        return self.rng.choice([name, name, f'"{name.lower()}"', f'U&"{name.lower()}"', f'u&"\\{escaped}"',
                                f"U&\"!{escaped}\" UESCAPE '!'"])

    def some_call(self, tokens):
        calls = calls_in(tokens)
        chosen = [call for call in calls if tokens[call[0]] in self.functions] or calls
        return self.rng.choice(chosen) if chosen else (0, len(tokens) - 1)

    def some_operand(self, tokens):
        places = [place for place, token in enumerate(tokens)
                  if re.fullmatch(r"(\w+\.)?(x|k|f|d|id|ts)|\d+|'.*'|true|false", token)]
        return self.rng.choice(places or [0])

    def decorate(self, tokens):
        name, close = self.some_call(tokens)
        starts = [name + 2] + [place + 1 for place in range(name, close) if tokens[place] == ","]
        argument = self.rng.choice(starts)
        operand, parameter = self.expression(1), self.spelling(self.rng.choice(PARAMETERS))
        place, text = self.rng.choice([
            (argument, f"{parameter} =>"), (argument, f"{parameter} :="), (argument, "VARIADIC"),
            (name + 2, "DISTINCT"), (name + 2, "ALL"), (name + 2, "*"),
            (close, f", {parameter} => {operand}"), (close, f", VARIADIC ARRAY[{operand}]"),
            (close, f"ORDER BY {operand}"), (close, "IGNORE NULLS"), (close, f", {operand}"),
            (close + 1, f"FILTER (WHERE {operand} IS NULL)"), (close + 1, "OVER ()"), (close + 1, "OVER w"),
            (close + 1, f"WITHIN GROUP (ORDER BY {operand})"), (close + 1, f"OVER (ORDER BY {operand})"),
            (name, "acer ."), (name, "pg_catalog ."), (name, "FINAL"), (name, "RUNNING")])
        tokens[place:place] = [text]

    def rename(self, tokens):
        tokens[self.some_call(tokens)[0]] = self.rng.choice(self.functions)

    def respell(self, tokens):
        places = [place for place, token in enumerate(tokens) if re.fullmatch(r"\w+(\.\w+)?|'.*'", token)]
        place = self.rng.choice(places or [0])
        if tokens[place].startswith("'"):
            tokens[place] = f"U&{tokens[place]}" + self.rng.choice(["", " UESCAPE '!'"])
        else:
            tokens[place] = ".".join(self.spelling(name) for name in tokens[place].split(".") if name)

    def replace_operand(self, tokens):
        place = self.some_operand(tokens)
        tokens[place:place + 1] = tokens_of(self.expression())

    def replace_call(self, tokens):
        name, close = self.some_call(tokens)
        other, end = self.some_call(tokens)
        tokens[name:close + 1] = self.rng.choice([tokens[other:end + 1], tokens_of(self.expression())])

    def wrap(self, tokens):
        first, last = self.rng.choice([self.some_call(tokens), (self.some_operand(tokens),) * 2])
        tokens[first:last + 1] = [self.rng.choice(self.functions), "(", *tokens[first:last + 1], ")"]

    def insert(self, tokens):
        tokens.insert(self.rng.randrange(len(tokens) + 1), self.rng.choice(WORDS))

    def delete(self, tokens):
        place = self.rng.randrange(1, len(tokens))
        del tokens[place:place + self.rng.randint(1, 3)]

    def move(self, tokens):
        place = self.rng.randrange(len(tokens))
        piece = tokens[place:place + self.rng.randint(1, 6)]
        place = self.rng.randrange(len(tokens))
        tokens[place:place] = piece
