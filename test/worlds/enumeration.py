"""The meaning of a rule set, by listing its worlds. It shares nothing with acer's inference.

Each world is loaded into plain tables, and each rule is run over them as an ordinary query.
"""
import json
from collections import defaultdict
from itertools import product
from math import prod
from typing import Any, Iterator

from model import COLUMNS, Row, Rule, Statement, Table, column_list, has_pattern
from psql import Psql, SqlError, literal

SCHEMA = "acer_worlds_plain"
MOST_WORLDS = 6000
INPUTS_A_BATCH = 64
STORED_COLUMNS = (*COLUMNS, "probability")

Contents = tuple[Row, ...]
World = tuple[Contents, ...]  # of each table
Output = list[dict[str, Any]]


class TooManyWorlds(Exception):
    pass


class BadProbability(Exception):
    pass


def triggering_order(rules: list[Rule]) -> list[Rule]:
    before = {rule.name: {other.name for other in rules if other.produces in rule.reads} for rule in rules}
    for middle, name in product(before, before):
        if middle in before[name]:
            before[name] |= before[middle]

    derived = {rule.produces for rule in rules}
    order: list[Rule] = []
    waiting = sorted(rules, key=lambda rule: rule.name)
    while waiting:
        first = next(rule for rule in waiting if all(
            rule.name in before[other.name] for other in waiting if other.name in before[rule.name]))
        cycle = [rule for rule in waiting if rule is first or rule.name in before[first.name]]
        while cycle:
            empty = derived - {rule.produces for rule in order}
            order.append(next((rule for rule in cycle if rule.reads - empty), cycle[0]))
            cycle.remove(order[-1])
            waiting.remove(order[-1])
    return order


def outcomes(table: Table) -> dict[Contents, float]:
    """Each way in which the table's events can turn out."""
    events = defaultdict(list)
    for place, row in enumerate(table.rows):
        events[("alone", place) if row.event is None else row.event].append((place, row.percent))
    for rows in events.values():
        rows.append((-1, 100 - sum(percent for _, percent in rows)))  # none of them
    choices = [[(place, percent) for place, percent in rows if percent] for rows in events.values()]

    result: dict[Contents, float] = defaultdict(float)
    for chosen in product(*choices):
        rows = [table.rows[place] for place, _ in sorted(chosen) if place >= 0]
        contents = tuple((*row.values, row.percent / 100) for row in rows)
        result[contents] += prod(percent / 100 for _, percent in chosen)
    return result


def branches(output: Output) -> list[tuple[frozenset[Row], float]]:
    """Each set of events that a rule's rows can leave, with its chance."""
    sets = {frozenset[Row](): 1.0}
    for row in output:
        chance, event = row.get("probability", 1), tuple(row[name] for name in COLUMNS)
        if chance is None or not 0 <= chance <= 1:
            raise BadProbability
        after: dict[frozenset[Row], float] = defaultdict(float)
        for events, weight in sets.items():
            if chance > 0:
                after[events | {event}] += weight * chance
            if chance < 1:
                after[events] += weight * (1 - chance)
        sets = after
        if len(sets) > MOST_WORLDS:
            raise TooManyWorlds
    return list(sets.items())


class Enumeration:
    def __init__(self, database: Psql, tables: list[Table], types: list[str], x_type: str) -> None:
        self.database = database
        self.names = [table.name for table in tables] + types
        self.worlds: dict[World, float] = {
            tuple(contents for contents, _ in each) + ((),) * len(types): prod(weight for _, weight in each)
            for each in product(*(outcomes(table).items() for table in tables))}

        self.send(["DEALLOCATE ALL", f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE", f"CREATE SCHEMA {SCHEMA}",
                   f"SET search_path = {SCHEMA}", "SET jit = off"])
        for name in self.names:
            self.send([f"CREATE TABLE {name} ({column_list(x_type)}, probability float8)",
                       f"PREPARE load_{name} AS WITH gone AS (DELETE FROM {name}) "
                       f"INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, $1)"])

    def send(self, statements: list[str]) -> list[str]:
        return self.database.run(" \\; ".join(statements))

    def inputs(self, statement: Statement) -> Iterator[World]:
        """Each world as the statement sees it, with the tables that it does not read left empty."""
        read = [name in statement.reads for name in self.names]
        for world in self.worlds:
            yield tuple(contents if wanted else () for contents, wanted in zip(world, read))

    def run(self, statement: Statement, inputs: list[World]) -> dict[World, Output]:
        source = ("acer.query_json($${}$$)" if has_pattern(statement.sql) else "({})").format(statement.sql)
        self.send(["BEGIN"])
        try:
            self.send([*statement.views,
                       f"PREPARE run AS SELECT coalesce(jsonb_agg(s), '[]') FROM {source} s"])
            lines = [line for start in range(0, len(inputs), INPUTS_A_BATCH)
                     for line in self.send(list(self.batch(statement, inputs[start:start + INPUTS_A_BATCH])))]
        except SqlError as error:
            raise SqlError(error.sqlstate, f"{error}\nin the enumeration of {statement.sql}") from error
        finally:
            self.send(["ROLLBACK"])
            if self.send(["SELECT name FROM pg_prepared_statements WHERE name = 'run'"]):
                self.send(["DEALLOCATE run"])
        return dict(zip(inputs, map(json.loads, lines), strict=True))

    def batch(self, statement: Statement, inputs: list[World]) -> Iterator[str]:
        yield f"TRUNCATE {', '.join(statement.reads)}"  # or dead rows would slow every scan
        for previous, world in zip([((),) * len(self.names), *inputs], inputs):
            for name, old, new in zip(self.names, previous, world):
                if old != new:
                    rows = json.dumps([dict(zip(STORED_COLUMNS, row)) for row in new])
                    yield f"EXECUTE load_{name}({literal(rows)})"
            yield "EXECUTE run"

    def run_everywhere(self, statement: Statement) -> dict[World, Output]:
        return self.run(statement, list(dict.fromkeys(self.inputs(statement))))

    def after(self, rule: Rule) -> dict[World, float]:
        """The worlds as they would be if the rule fired now."""
        chances = {seen: branches(output) for seen, output in self.run_everywhere(rule.statement).items()}
        place = self.names.index(rule.produces)
        worlds: dict[World, float] = defaultdict(float)
        for (world, weight), seen in zip(self.worlds.items(), self.inputs(rule.statement)):
            for events, chance in chances[seen]:
                contents = tuple(sorted(events.union(world[place]), key=repr))
                worlds[(*world[:place], contents, *world[place + 1:])] += weight * chance
            if len(worlds) > MOST_WORLDS:
                raise TooManyWorlds
        return worlds

    def events(self, name: str, worlds: dict[World, float] | None = None) -> dict[Row, float]:
        place = self.names.index(name)
        total: dict[Row, float] = defaultdict(float)
        for world, weight in (worlds or self.worlds).items():
            for event in world[place]:
                total[event] += weight
        return dict(total)

    def where(self, condition: Statement) -> set[World]:
        """The worlds in which a Boolean expression is true."""
        test = Statement(f"SELECT 1 AS holds WHERE {condition.sql}", condition.reads, condition.views, False)
        outputs = self.run_everywhere(test)
        return {world for world, seen in zip(self.worlds, self.inputs(test)) if outputs[seen]}

    def weight(self, worlds: set[World]) -> float:
        return sum(self.worlds[world] for world in worlds)
