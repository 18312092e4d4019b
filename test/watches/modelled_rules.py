"""Random rules over the table `events`, each written twice: in SQL, and as a plain function of the rows.

An event is a tuple (k, ts, x). Every rule divides by a row's d, so that a row with d = 0 is a bad one.
"""
from collections import Counter, namedtuple
from dataclasses import dataclass, field, replace
from typing import Callable

from plain_matcher import KINDS, Bound, Pattern

Row = namedtuple("Row", "id k ts x due d probability")
# What now() gives, and the watch's clock, in ticks.
Time = namedtuple("Time", "now clock")

SOUND = "1 / d = 1"
VOID_EVERY = 7
WORDS = {
    "A NOT N": ["AN"],
    "A B NOT N": ["ABN"],
    "A NOT N B?": ["AN", "ANB"],
    "A B? NOT N": ["AN", "ABN"],
    "A+ NOT N": ["A" * length + "N" for length in range(1, 16)],
    "A NOT N NOT M": ["ANM"],
    "A NOT M B NOT N": ["AMBN"],
    "A NOT N B? NOT M": ["ANM", "ANBM"],
    "A (B NOT N)?": ["A", "ABN"],
    "A (NOT M B)? NOT N": ["AN", "AMBN"],
    "(A NOT N)+": ["AN" * length for length in range(1, 16)],
}


def is_void(row):
    """Some sources leave these out. They are certain, so that such a source has one greatest time."""
    return row.id % VOID_EVERY == 0


@dataclass
class Rule:
    shape: str
    sql: str
    events: Callable  # of the rows that occur, and a Time
    is_keyed: bool  # whether an event depends only on the rows that have its k
    reach: int | None  # how far from an event's time its rows can lie, if that is bounded
    earliest: Callable = lambda time: time  # the first time whose rows can affect an event of this time
    is_earliest_plain: bool = True  # if not, a watch may make later events final too, within the reach
    is_chained: bool = False  # whether one match decides the next; then only a horizon goes by the reach
    scale: int = 1  # an event's time is its ts times this
    has_id: bool = False  # whether x is the id of a row at the event's time
    is_id_only: bool = False  # whether k and ts are null
    source: Callable = lambda rows: rows  # those that move a clock which goes by events
    source_can_fail: bool = False
    views: list[str] = field(default_factory=list)
    inner_rules: dict[str, str] = field(default_factory=dict)  # their statements, by the type produced

    @property
    def is_windowed(self):
        """Whether a change can move only the events within the reach."""
        return self.reach is not None and not self.is_chained


class ModelledRules:
    def __init__(self, random, timeline):
        self.random, self.timeline = random, timeline

    def rule(self):
        shapes = [self.pattern] * 5 + [self.count_of_matches, self.absence_of_matches, self.join,
                                       self.absence, self.buckets, self.frame]
        if self.timeline.follows_wall:
            shapes += [self.overdue, self.overdue, self.recent_count, self.silence] * 2
        rule = self.random.choice(shapes)()
        is_id_enough = rule.has_id and rule.is_windowed
        return only_id(rule, self.timeline) if is_id_enough and self.chance(0.25) else rule

    def chance(self, probability):
        return self.random.random() < probability

    def bound(self):
        """N's own, and its SQL."""
        ticks = self.random.randint(1, 6)
        span = self.timeline.span(ticks)
        sign = self.random.choice(["<=", "<"])
        if self.chance(0.25):
            return Bound(lambda a: a.due, sign == "<="), f"N.ts {sign} A.due"
        sql = self.random.choice([f"N.ts {sign} A.ts + {span}", f"N.ts - A.ts {sign} {span}",
                                  f"A.ts + {span} {sign.replace('<', '>')} N.ts"])
        return Bound(lambda a: a.ts + ticks, sign == "<=", ticks), sql

    def choice_of_rows(self):
        """A source that leaves out the voids, and perhaps the rows of their keys that come just before them.

        Returns its SQL, its function of the rows, and how far it looks ahead."""
        ahead = self.random.choice([0, 3])
        sql = f"SELECT id, k, ts, x, due, d FROM events e WHERE id % {VOID_EVERY} <> 0"
        if ahead:
            sql += (f" AND NOT EXISTS (SELECT FROM events v WHERE v.id % {VOID_EVERY} = 0 AND v.k = e.k "
                    f"AND v.ts BETWEEN e.ts AND e.ts + {self.timeline.span(ahead)})")

        def choose(rows):
            voids = [row for row in rows if ahead and is_void(row) and row.k is not None]
            return [row for row in rows if not is_void(row)
                    and not any(void.k == row.k and 0 <= void.ts - row.ts <= ahead for void in voids)]

        return sql, choose, ahead

    def pattern(self):
        random = self.random
        text = random.choice(["A NOT N", *WORDS])
        key = random.choice(["partition", "partition", "none"] + ["define"] * 2 * ("+" not in text))
        bound, bound_sql = self.bound() if self.chance(0.5) else (None, "")
        window = random.randint(2, 6)
        has_within = not (text == "A NOT N" and bound and bound.ticks and self.chance(0.7))
        window = window if has_within else bound.ticks
        pattern = Pattern(WORDS[text], window if has_within else None, bound, key,
                          random.choice(["ANY", "NEXT"]),
                          random.choice([None, None, None, "TO NEXT ROW", "PAST LAST ROW"]), self.chance(0.3))
        end, has_id = random.choice(["FIRST", "LAST"]), self.chance(0.6)
        source = random.choice(["table", "table", "view", "with", "type"])
        source_can_fail = source != "table" and self.chance(0.3)

        terms = {variable: [f"x = {KINDS[variable]}"] for variable in KINDS if variable in WORDS[text][-1]}
        for variable in terms:
            terms[variable] += [f"{variable}.k = A.k"] * (key == "define" and variable != "A")
        terms["A"] += [SOUND] * (not source_can_fail)
        terms["N"] += [bound_sql] * bool(bound)
        sql = " ".join(filter(None, [
            f"SELECT k, ts, x FROM {'events' if source == 'table' else 'chosen'} MATCH_RECOGNIZE (",
            key == "partition" and "PARTITION BY k", "ORDER BY ts, id MEASURES",
            key != "partition" and "FIRST(A.k) AS k,",
            f"{end}(ts) AS ts, {'FIRST(id)' if has_id else 'count(*)::int'} AS x",
            pattern.skip and f"AFTER MATCH SKIP {pattern.skip}",
            f"SKIP TILL {pattern.strategy} MATCH", pattern.prefers_longest and "PREFER LONGEST",
            f"PATTERN ({text})", has_within and f"WITHIN {self.timeline.width(window)}",
            "DEFINE", ", ".join(f"{name} AS {' AND '.join(each)}" for name, each in terms.items()), ")"]))
        chosen, rows_of_source, ahead = self.choice_of_rows() if source != "table" else ("", list, 0)
        chosen += f" AND {SOUND}" * source_can_fail

        def events(rows, time):
            return {(match[0].k, match[0 if end == "FIRST" else -1].ts, match[0].id if has_id else len(match))
                    for match in pattern.matches(rows_of_source(rows), time.clock)}

        is_chained = pattern.skip == "PAST LAST ROW"
        back = window if end == "LAST" and text not in ("A NOT N", "A NOT N NOT M") else 0
        return Rule(
            "pattern", f"WITH chosen AS ({chosen}) {sql}" if source == "with" else sql, events,
            is_keyed=key == "partition" or (key == "define" and not is_chained),
            reach=window + ahead, is_chained=is_chained, earliest=lambda time: time - back,
            is_earliest_plain=end == "FIRST",
            has_id=has_id and end == "FIRST", source=rows_of_source, source_can_fail=source_can_fail,
            views=[f"CREATE VIEW chosen AS {chosen}"] * (source == "view"),
            inner_rules={"chosen": chosen} if source == "type" else {})

    def matches_as_source(self):
        """A pattern, and how another rule names it in FROM."""
        inner = self.pattern()
        if self.chance(0.5):
            return inner, f"(SELECT DISTINCT * FROM ({inner.sql}) found)"
        return replace(inner, inner_rules=inner.inner_rules | {"matched": inner.sql}), "matched"

    def bucket_of(self, time):
        return time // self.timeline.bucket_ticks * self.timeline.bucket_ticks

    def count_of_matches(self):
        inner, source = self.matches_as_source()

        def events(rows, time):
            counts = Counter((k, self.bucket_of(ts)) for k, ts, _ in inner.events(rows, time))
            return {(*group, count) for group, count in counts.items()}

        return replace(
            inner, shape="count of matches", events=events, has_id=False, is_earliest_plain=False,
            sql=f"SELECT k, {self.timeline.bucket} AS ts, count(*)::int AS x FROM {source} m GROUP BY 1, 2",
            reach=inner.reach + self.timeline.bucket_ticks)

    def absence_of_matches(self):
        inner, source = self.matches_as_source()
        near, is_near, ticks, back = self.nearness(True)

        def events(rows, time):
            found = [Row(None, k, ts, *[None] * 4) for k, ts, _ in inner.events(rows, time)]
            return {(a.k, a.ts, a.id) for a in rows if a.x == 1 and not any(is_near(a, b) for b in found)}

        return replace(
            inner, shape="absence of matches", events=events, has_id=True, is_earliest_plain=False,
            sql=f"SELECT k, ts, id AS x FROM events a WHERE x = 1 AND NOT EXISTS (SELECT FROM {source} b "
                f"WHERE {near})",
            reach=inner.reach + ticks, earliest=lambda time: inner.earliest(time - back))

    def nearness(self, is_keyed):
        """A condition on a and b, in SQL and in Python; its width; and how much of that lies before a."""
        ticks = self.random.randint(1, 5)
        span, back = self.timeline.span(ticks), self.random.choice([0, ticks])
        sql = f"b.ts BETWEEN a.ts - {span} AND a.ts" if back else f"b.ts BETWEEN a.ts AND a.ts + {span}"

        def is_near(a, b):
            return 0 <= b.ts - a.ts + back <= ticks and (not is_keyed or (a.k is not None and a.k == b.k))

        return sql + " AND b.k = a.k" * is_keyed, is_near, ticks, back

    def join(self):
        is_keyed = self.chance(0.6)
        near, is_near, ticks, back = self.nearness(is_keyed)
        side = self.random.choice("ab")
        back = back if side == "a" else ticks - back

        def events(rows, _):
            found = [a if side == "a" else b for a in rows for b in rows
                     if a.x == 0 and b.x == 1 and is_near(a, b)]
            return {(row.k, row.ts, row.id) for row in found}

        return Rule("join", f"SELECT {side}.k, {side}.ts, {side}.id AS x FROM events a JOIN events b "
                            f"ON {near} WHERE a.x = 0 AND b.x = 1 AND 1 / a.d = 1",
                    events, is_keyed, ticks, lambda time: time - back, has_id=True)

    def absence(self):
        is_keyed = self.chance(0.7)
        near, is_near, ticks, back = self.nearness(is_keyed)

        def events(rows, _):
            return {(a.k, a.ts, a.id) for a in rows
                    if a.x == 0 and not any(b.x == 3 and is_near(a, b) for b in rows)}

        return Rule("absence", f"SELECT k, ts, id AS x FROM events a WHERE x = 0 AND {SOUND} AND NOT EXISTS "
                               f"(SELECT FROM events b WHERE b.x = 3 AND {near})",
                    events, is_keyed, ticks, lambda time: time - back, has_id=True)

    def buckets(self):
        is_keyed, size = self.chance(0.6), self.timeline.bucket_ticks
        scale = size if self.timeline.type == "integer" and self.chance(0.6) else 1

        def events(rows, _):
            counts = Counter((row.k if is_keyed else None, self.bucket_of(row.ts) // scale) for row in rows)
            return {(*group, count) for group, count in counts.items()}

        return Rule("buckets", f"SELECT {'k' if is_keyed else 'NULL::int'} AS k, "
                               f"{f'ts / {size}' if scale > 1 else self.timeline.bucket} AS ts, "
                               f"count(*)::int AS x FROM events WHERE {SOUND} GROUP BY 1, 2",
                    events, is_keyed, size, scale=scale, is_earliest_plain=self.timeline.type != "date")

    def frame(self):
        is_keyed, ticks = self.chance(0.6), self.random.randint(1, 5)

        def events(rows, _):
            return {(a.k, a.ts, sum(0 <= a.ts - b.ts <= ticks and (not is_keyed or a.k == b.k) for b in rows))
                    for a in rows}

        return Rule("frame", f"SELECT k, ts, (count(*) OVER ({'PARTITION BY k ' * is_keyed}ORDER BY ts RANGE "
                             f"{self.timeline.width(ticks)} PRECEDING))::int AS x FROM events WHERE {SOUND}",
                    events, is_keyed, ticks, lambda time: time - ticks)

    def age_test(self, time, is_older):
        """Whether a time is older than a few ticks, or younger: in SQL, and as a function of it and now."""
        ticks, is_strict = self.random.randint(1, 8), self.chance(0.5)
        width, equals = self.timeline.width(ticks), "" if is_strict else "="
        less, more = (f"{sign}{equals}" for sign in ("<>" if is_older else "><"))
        now = self.random.choice(["now()", "now()", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP"])
        own_width = f"CASE WHEN {time} IS NOT NULL THEN {width} END"
        sql = self.random.choice([f"{time} {less} {now} - {width}", f"{time} + {width} {less} {now}",
                                  f"{now} - {time} {more} {width}", f"{now} - {width} {more} {time}",
                                  f"{time} {less} {now} - {own_width}", f"{now} - {time} {more} {own_width}",
                                  f"age({now}, {time}) {more} {width}",
                                  f"{time} {less} (SELECT {now} - {width})"])

        def test(ts, now):
            return not is_strict if now - ts == ticks else (now - ts > ticks) == is_older

        return sql, test

    def overdue(self):
        inner = self.absence()
        sql, is_old = self.age_test("a.ts", True)
        return replace(inner, shape="overdue", sql=f"{inner.sql} AND {sql}", events=lambda rows, time: {
            (k, ts, x) for k, ts, x in inner.events(rows, time) if is_old(ts, time.now)})

    def recent_count(self):
        sql, is_recent = self.age_test("ts", False)
        least = self.random.randint(1, 3)

        def events(rows, time):
            counts = Counter(row.k for row in rows if is_recent(row.ts, time.now))
            return {(k, None, count) for k, count in counts.items() if count >= least}

        return Rule("recent count", f"SELECT k, NULL::{self.timeline.type} AS ts, count(*)::int AS x "
                                    f"FROM events WHERE {sql} AND {SOUND} "
                                    f"GROUP BY k HAVING count(*) >= {least}",
                    events, True, None)

    def silence(self):
        sql, is_old = self.age_test("max(ts)", True)

        def events(rows, time):
            latest = {k: max(row.ts for row in rows if row.k == k) for k in {row.k for row in rows}}
            return {(k, ts, 0) for k, ts in latest.items() if is_old(ts, time.now)}

        return Rule("silence", f"SELECT k, max(ts) AS ts, 0 AS x FROM events WHERE {SOUND} GROUP BY k "
                               f"HAVING {sql}", events, True, None)


def only_id(rule, timeline):
    if "chosen" in rule.inner_rules:
        return rule  # an id is looked up in a table, not in another type
    return replace(rule, sql=f"SELECT NULL::int AS k, NULL::{timeline.type} AS ts, x FROM ({rule.sql}) whole",
                   events=lambda rows, time: {(None, None, x) for *_, x in rule.events(rows, time)},
                   is_keyed=False, is_id_only=True)
