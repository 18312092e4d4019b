"""Random statements about sequences whose matches a rule does not count, and which can share lineage."""
from random import Random

from model import Statement

RUNS = ["A B", "A B+", "A B{2,}", "B{2}", "A (B | C)+ C", "A B*? C", "A Z* B", "(A B){1,2} C?",
        "B+ A", "A B?"]
EVENTS = ["A B", "A B+ C", "A NOT C B", "A (NOT C B)+", "A (NOT N B | C) A?", "A NOT N B NOT C B",
          "PERMUTE(A, B)", "A B{2,}", "A (NOT C B (NOT A C)?)?", "A (NOT C B | NOT N B)"]
NEIGHBOURS = ["ts = PREV(ts) + 1", "ts - PREV(ts) <= 1", "x >= PREV(x)",
              "(PREV(ts) IS NULL OR ts > PREV(ts))",
              "ts BETWEEN PREV(ts) AND PREV(ts) + 2", "ts <= LAST(ts, 1) + 1", "ts < PREV(ts) + PREV(y)"]
HISTORY = ["y = FIRST(y)", "x > FIRST(x)", "count(*) <= 3", "sum(y) < 4", "ts <= FIRST(ts) + 2",
           "y <> LAST(y, 1)"]
BETWEEN = ["y = A.y", "x >= A.x", "ts > A.ts + 1", "ts <= A.ts + 2"]
MEASURES = ["LAST(ts)", "FIRST(y)", "count(*)", "sum(y)", "LAST(B.y)", "max(ts) - min(ts)"]


class SequenceMaker:
    def __init__(self, rng: Random, names: list[str], x_type: str) -> None:
        self.rng = rng
        self.names = names
        self.x_type = x_type

    def pattern(self, source: str) -> str:
        rng = self.rng
        strategy = rng.choice(["", "", "SKIP TILL ANY MATCH", "SKIP TILL ANY MATCH", "SKIP TILL NEXT MATCH"])
        pattern = rng.choice(EVENTS if strategy else RUNS)
        conditions = []
        for name in sorted(set(pattern.replace("NOT", "").replace("PERMUTE", "")) & set("ABCN")):
            terms = [rng.choice([f"kind = '{name.lower()}'"] * 3 + ["y > 0", "x < 3"])]
            if rng.random() < 0.4 and (name != "A" or not strategy):
                tied = BETWEEN if strategy else NEIGHBOURS * 2 + HISTORY
                terms = rng.choice([terms, []]) + [rng.choice(tied)]
            conditions.append(f"{name} AS {' AND '.join(terms)}")
        is_read = rng.random() < (0.6 if strategy else 0.1)
        skip = rng.choice([""] * 4 + ["AFTER MATCH SKIP TO NEXT ROW", "AFTER MATCH SKIP PAST LAST ROW"])
        keyed = rng.random() < 0.4
        return (f"SELECT {'part' if keyed else 0}, {'m' if is_read else 0} FROM {source} MATCH_RECOGNIZE ("
                f"{'PARTITION BY part' * keyed} ORDER BY ts, id, part, kind, x, y "
                f"MEASURES {rng.choice(MEASURES)} AS m {skip} {strategy} PATTERN ({pattern}) "
                f"{rng.choice(['', '', 'WITHIN 3'])} DEFINE {', '.join(conditions)})")

    def since(self) -> str:
        """Started, and not ended since."""
        rng = self.rng
        moments, starts, ends = (self.names * 3)[:3]
        earlier, later = rng.choice([("<", ">"), ("<", ">"), (">", "<")])
        key = rng.choice(["", "part", "y"])
        moment = rng.choice(["m.ts", "m.ts", "m.ts + 1"])
        started = (f"s.kind <> 'b' AND s.ts {earlier}{rng.choice(['', '='])} {moment}"
                   + f" AND s.{key} = m.{key}" * bool(key))
        ended = (f"EXISTS (SELECT FROM {ends} e WHERE e.kind = 'b' "
                 f"AND e.ts {later}{rng.choice(['', '='])} s.ts "
                 f"AND {moment} {later}{rng.choice(['', '='])} e.ts"
                 + f" AND e.{key} = {rng.choice('sm')}.{key}" * (bool(key) and rng.random() < 0.8) + ")")
        form = rng.choice(["nested", "nested", "joined", "unended"])
        if form == "joined":
            return (f"SELECT DISTINCT {rng.choice('sm')}.{key or 'y'}, m.ts FROM {starts} s JOIN {moments} m "
                    f"ON {started} WHERE NOT {ended}")
        return (f"SELECT m.y, m.ts FROM {moments} m WHERE {rng.choice(['', '', 'NOT'])} EXISTS ("
                f"SELECT FROM {starts} s WHERE {started}{f' AND NOT {ended}' * (form == 'nested')})")

    def rows(self, is_pattern: bool) -> str:
        is_pattern = len(self.names) == 1 and (is_pattern or self.rng.random() < 0.5)
        return f"({self.pattern(self.names[0]) if is_pattern else self.since()}) AS found (part, y)"

    def rule(self, kept: list[str], is_pattern: bool) -> Statement:
        distinct, chance = self.rng.choice([("", 1), ("", 1), ("DISTINCT", 0.5), ("", 0.5)])
        sql = (f"SELECT {distinct} 1 AS id, part, 'a' AS kind, y::int AS ts, 1::{self.x_type} AS x, "
               f"y::int AS y, {chance} AS probability FROM {self.rows(is_pattern)}")
        return self.finish(sql)

    def condition(self) -> Statement:
        return self.finish(f"EXISTS (SELECT FROM {self.rows(False)}{self.rng.choice(['', ' WHERE y < 3'])})")

    def finish(self, sql: str) -> Statement:
        return Statement(sql, {name for name in self.names if f" {name} " in sql}, [], True)
