"""A random rule set, with what the enumeration of its worlds says about it.

Most random statements return nothing, or the same in every world, which tests little. So the rules are
drawn in triggering order, each again and again until it makes a difference.
"""
from itertools import count
from random import Random
from typing import NamedTuple

from enumeration import BadProbability, Enumeration, TooManyWorlds, World, triggering_order
from keyed_statements import KeyedMaker
from model import COLUMNS, Rule, Statement, column_list
from psql import Psql, SqlError
from random_events import EventMaker
from random_statements import StatementMaker
from sequence_statements import SequenceMaker

RULE_NAMES = ["alder", "birch", "cedar", "elm", "fir", "hazel"]
ATTEMPTS = 40
# Run world by world, a statement takes time that is exponential in the uncertain rows that it reads.
MOST_ROWS_READ = 11
MOST_EVENTS = 24
KEYED_EVERY = 3
SEQUENCES_EVERY = 4


class Question(NamedTuple):
    condition: Statement
    given: Statement | None
    probability: float | None  # None if the evidence is impossible
    evidence: float


class RuleSet:
    def __init__(self, seed: int, database: Psql) -> None:
        self.rng = rng = Random(seed)
        self.serials = count(1)
        self.is_keyed = seed % KEYED_EVERY == 0
        self.has_sequences = seed % SEQUENCES_EVERY == 0
        maker = EventMaker(rng, self.is_keyed)
        self.x_type, self.tables = maker.x_type, maker.tables()
        self.rules = triggering_order(self.outline())
        self.types = sorted({rule.produces for rule in self.rules})
        self.kept = {name: rng.sample(COLUMNS, rng.choice([1, 2, 2, 3, 4, 6])) for name in self.types}
        self.enumeration = Enumeration(database, self.tables, self.types, self.x_type)

        self.faulty: Rule | None = None  # a last rule whose probability is out of range in some world
        for rule in self.rules:
            self.fire(rule)
        self.events = {name: self.enumeration.events(name) for name in self.types}
        self.questions = [] if self.faulty else self.ask()

    def outline(self) -> list[Rule]:
        """What each rule reads and produces."""
        rng = self.rng
        names = rng.sample(RULE_NAMES, rng.choice([1, 1, 2, 2, 3, 3, 4]))
        produced = sorted(rng.choice("pqr") for _ in names)
        cyclic = len(names) > 1 and rng.random() < 0.3
        rules = []
        for name, produces in zip(names, produced):
            types = [other for other in produced if cyclic or other < produces]
            explicit = [table.name for table in self.tables if table.name != "c"]
            reads = {rng.choice(types if types and rules and rng.random() < 0.8 else explicit)}
            reads |= {rng.choice([*explicit, *types, "c"]) for _ in range(rng.choice([0, 0, 1, 1, 2]))}
            rules.append(Rule(name, produces, reads))
        return rules

    def maker(self, names: set[str]) -> StatementMaker | KeyedMaker | SequenceMaker:
        shuffled = self.rng.sample(sorted(names), len(names))
        if self.has_sequences:
            return SequenceMaker(self.rng, shuffled, self.x_type)
        if self.is_keyed:
            return KeyedMaker(self.rng, shuffled, self.x_type)
        return StatementMaker(self.rng, shuffled, self.tables, self.x_type, self.serials)

    def rows_in(self, names: set[str], worlds: dict[World, float] | None = None) -> int:
        explicit = sum(len(table.rows) for table in self.tables if table.name in names - {"c"})
        return explicit + sum(len(self.enumeration.events(name, worlds)) for name in names & set(self.types))

    def varies(self, statement: Statement) -> bool:
        """A quick look, at a few worlds."""
        inputs = list(dict.fromkeys(self.enumeration.inputs(statement)))
        outputs = self.enumeration.run(statement, self.rng.sample(inputs, min(10, len(inputs))))
        return len(inputs) == 1 or len({tuple(sorted(map(repr, rows))) for rows in outputs.values()}) > 1

    def fire(self, rule: Rule) -> None:
        later = self.rules[self.rules.index(rule) + 1:]
        # Decided once, as patterns match too seldom to win against the other statements.
        is_pattern = len(rule.reads) == 1 and self.rng.random() < 0.4
        for attempt in range(ATTEMPTS * 2):
            statement = self.maker(rule.reads).rule(self.kept[rule.produces], is_pattern)
            while statement.reads != rule.reads:
                statement = self.maker(rule.reads).rule(self.kept[rule.produces], is_pattern)
            rule.statement = statement
            try:
                if attempt < ATTEMPTS and self.rng.random() < 0.995 and not self.varies(statement):
                    continue
                worlds = self.enumeration.after(rule)
            except TooManyWorlds:
                continue
            except BadProbability:
                if later or self.rng.random() < 0.7:
                    continue
                self.faulty = rule
                return
            except SqlError as error:
                if "AFTER MATCH SKIP cannot" in str(error):
                    continue
                raise
            if (self.rows_in({rule.produces}, worlds) <= MOST_EVENTS
                    and all(self.rows_in(other.reads, worlds) <= MOST_ROWS_READ for other in later)):
                self.enumeration.worlds = worlds
                return
        raise TooManyWorlds

    def condition(self, among: list[str]) -> tuple[Statement, set[World]] | None:
        for _ in range(ATTEMPTS):
            names = {self.rng.choice(among) for _ in range(self.rng.choice([1, 1, 2]))}
            if self.rows_in(names) > MOST_ROWS_READ:
                continue
            statement = self.maker(names).condition()
            worlds = self.enumeration.where(statement)
            if 0 < len(worlds) < len(self.enumeration.worlds) or self.rng.random() < 0.03:
                return statement, worlds
        return None

    def ask(self) -> list[Question]:
        names = self.types * 2 + [table.name for table in self.tables]
        asked, evidence = self.condition(names), self.condition(names)
        if not asked or not evidence:
            return []
        weight = self.enumeration.weight
        (condition, holds), (given, allowed) = asked, evidence
        conditional = weight(holds & allowed) / weight(allowed) if allowed else None
        return [Question(condition, None, weight(holds), 1),
                Question(condition, given, conditional, weight(allowed))]

    def script(self) -> list[str]:
        """The statements that give acer the rule set."""
        rng = Random(len(self.enumeration.worlds))
        statements = [statement for table in self.tables for statement in table.statements]
        rules = list(self.rules)
        needs_tables = any(rule.reads & set(self.types) - {other.produces for other in rules[:place]}
                           for place, rule in enumerate(rules))
        if needs_tables or rng.random() < 0.4:
            rng.shuffle(rules)
            for name in self.types:
                # What a type's table holds is an old answer, and no event.
                statements += [f"CREATE TABLE {name} ({column_list(self.x_type)}, probability float8, "
                               "probability_low float8, probability_high float8)",
                               f"INSERT INTO {name} VALUES (1, 1, 'a', 1, 1, 1, 1, 1, 1)"]
        for rule in rules:
            statements += rule.statement.views
            statements.append(
                f"SELECT acer.create_rule('{rule.name}', '{rule.produces}', $${rule.statement.sql}$$)")
        conditions = [question.given or question.condition for question in self.questions]
        return statements + [view for condition in conditions for view in condition.views]
