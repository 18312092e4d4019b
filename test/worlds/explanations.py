"""Compares acer.why, acer.distribution, acer.network, and acer.infer's options with the enumeration."""
from collections import Counter, defaultdict
from math import isclose

from bif import Network
from checks import GROUNDED_WIDTH, NO_GROUNDING, OTHER_WIDTH, RAREST_SAMPLED_EVIDENCE, ROUNDING
from checks import Checker, Estimate, expect, expect_exact, expect_near
from enumeration import World
from model import COLUMNS, Row, Statement, Table
from random_rules import Question, RuleSet

FILTERS = ["part = 1", "y IN (0, 2)", "ts >= 2", "ts BETWEEN 1 AND 3 AND kind = 'a'", "part = 0 OR part = 2",
           "x < 2.5", "y IS NULL", "id = 1 OR y = 1"]
VALUES = ["SELECT count(*) FROM {}", "SELECT max(y) FROM {} WHERE part = 1", "SELECT sum(ts) > 3 FROM {}",
          "SELECT y FROM {} ORDER BY y LIMIT 1", "SELECT EXISTS (SELECT FROM {} WHERE y = 0)"]


def values_of(row: Estimate) -> Row:
    return tuple(row[name] for name in COLUMNS)


class Explainer:
    """For one question whose evidence is possible."""

    def __init__(self, checker: Checker, rule_set: RuleSet, question: Question) -> None:
        self.checker, self.rule_set, self.question = checker, rule_set, question
        self.enumeration = rule_set.enumeration
        every_world = set(self.enumeration.worlds)
        self.allowed = self.enumeration.where(question.given) if question.given else every_world
        self.holds = self.enumeration.where(question.condition) & self.allowed
        self.given = f"given => $${question.given.sql}$$, " if question.given else ""
        grounded = all(checker.grounded.values()) and all(
            part.groundable for part in (question.condition, question.given) if part)
        self.width = GROUNDED_WIDTH if grounded else OTHER_WIDTH
        self.can_sample = question.evidence >= RAREST_SAMPLED_EVIDENCE

    def share(self, part: set[World], whole: set[World]) -> float | None:
        return self.enumeration.weight(part & whole) / self.enumeration.weight(whole) if whole else None

    def posteriors(self, name: str) -> dict[Row, float]:
        total = self.enumeration.weight(self.allowed)
        return self.enumeration.events(
            name, {world: self.enumeration.worlds[world] / total for world in self.allowed})

    def check(self) -> None:
        rng = self.checker.rng
        with self.checker.trial(rng.choice([[], [], NO_GROUNDING])):
            self.check_why()
            self.check_infer(rng.choice(self.rule_set.types))
            self.check_declared(self.rule_set.tables[0])
            self.check_distribution(rng.choice(self.rule_set.types))
        if all(self.checker.grounded.values()):
            with self.checker.trial():
                self.check_network(rng.choice(self.rule_set.types))

    def check_why(self) -> None:
        call = f"acer.why($${self.question.condition.sql}$$, {self.given}"
        rows = self.checker.rows(f"{call}method => 'exact')")
        effects = [abs(row["if_present"] - row["if_absent"]) for row in rows
                   if None not in (row["if_present"], row["if_absent"])]
        expect(effects == sorted(effects, reverse=True), "the greatest effects do not come first")
        for table in self.rule_set.tables:
            self.check_bearings(table, [row for row in rows if row["source"] == table.name])
        truth = self.question.probability or 0
        for row in rows if self.question.given is None else []:
            prior, present = row["prior"], row["prior"] * row["if_present"]
            expect(isclose(present + (1 - prior) * row["if_absent"], truth, abs_tol=ROUNDING)
                   and isclose(row["posterior"] * truth if truth else 0, present, abs_tol=ROUNDING),
                   f"{row} does not add up to {truth}")
        if self.width == GROUNDED_WIDTH and self.can_sample and truth > 0.3:
            sampled = self.checker.rows(f"{call}{self.checker.sampling(self.width)})")
            for row in rows:
                expect(any(abs(other["posterior"] - row["posterior"]) < 2 * self.width for other in sampled
                           if (other["event"], other["rule"]) == (row["event"], row["rule"])),
                       f"no sample is near {row}")

    def check_bearings(self, table: Table, listed: list[Estimate]) -> None:
        place = self.enumeration.names.index(table.name)
        # A world does not say which of two equal rows it has.
        for stored, copies in Counter((*row.values, row.percent / 100) for row in table.rows).items():
            found = [row for row in listed if (*values_of(row["event"]), round(row["prior"], 6)) == stored]
            if copies > 1:
                continue
            present = {world for world in self.enumeration.worlds if stored in world[place]}
            truth = {"posterior": self.share(present, self.holds),
                     "if_present": self.share(self.holds, self.allowed & present),
                     "if_absent": self.share(self.holds, self.allowed - present)}
            if not found and 0 < stored[-1] < 1:
                found = [{"posterior": stored[-1] if self.holds else None,
                          "if_present": self.question.probability, "if_absent": self.question.probability}]
            expect(len(found) == (0 < stored[-1] < 1), f"{stored} is listed {len(found)} times")
            for row in found:
                expect(all(row[name] == value or None not in (row[name], value)
                           and abs(row[name] - value) <= ROUNDING for name, value in truth.items()),
                       f"{stored} has {truth}, not {row}")

    def draw_filter(self, name: str) -> tuple[str, set[Row]]:
        """A condition, and the type's events that meet it."""
        condition = self.checker.rng.choice(FILTERS)
        passing = f"(SELECT * FROM acer.infer(NULL::{name}, method => 'exact') WHERE {condition})"
        return condition, set(map(values_of, self.checker.rows(passing)))

    def check_network(self, name: str) -> None:
        condition, passing = self.draw_filter(name)
        [text] = self.checker.rows(f"acer.network('{name}', 'bif', filter => $${condition}$$)")
        network = Network(str(text))
        columns = self.checker.run(f"SELECT attname FROM pg_attribute WHERE attrelid = '{name}'::regclass "
                                   "AND attnum > 0 AND NOT attisdropped ORDER BY attnum")
        variables = network.variables_of(name, columns)
        expect(passing <= variables.keys(), f"the network lacks {passing - variables.keys()}")
        for event, variable in variables.items():
            found, truth = network.probability(variable), self.rule_set.events[name].get(event, 0)
            expect(abs(found - truth) <= ROUNDING, f"{event} has probability {truth}, not {found}")
            expect(event in passing or truth == 0 or network.bears_on_another(variable),
                   f"{event} fails the filter, and nothing depends on it")

    def check_infer(self, name: str) -> None:
        checker = self.checker
        condition, passing = self.draw_filter(name)
        truth = self.posteriors(name)
        call = f"acer.infer(NULL::{name}, {self.given}"
        checker.check_exact(f"{call}method => 'exact')", truth)
        checker.check_exact(f"{call}filter => $${condition}$$, method => 'exact')",
                            {event: chance for event, chance in truth.items() if event in passing})
        for row in checker.rows(f"{call}{checker.sampling(OTHER_WIDTH)})") if self.can_sample else []:
            expect_near(row, row, truth.get(values_of(row), 0), OTHER_WIDTH)

    def check_declared(self, table: Table) -> None:
        # Equal rows are events of their own, so compare how many of each are expected.
        truth: dict[Row, float] = defaultdict(float)
        for stored, chance in self.posteriors(table.name).items():
            truth[stored[:-1]] += chance
        for row in self.checker.rows(f"acer.infer(NULL::{table.name}, {self.given}method => 'exact')"):
            chance = row["probability" if table.shows_probability else "chance"]
            expect(chance > 0, f"{row} is listed")
            truth[values_of(row)] -= chance
        expect(all(abs(rest) <= ROUNDING for rest in truth.values()), f"these are left over: {truth}")

    def check_distribution(self, name: str) -> None:
        if self.rule_set.rows_in({name}) > 11:
            return
        query = self.checker.rng.choice(VALUES).format(name)
        statement = Statement(f"SELECT ({query})::text AS value", {name}, [], False)
        outputs = self.enumeration.run_everywhere(statement)
        total = self.enumeration.weight(self.allowed)
        truth: dict[str | None, float] = defaultdict(float)
        for (world, weight), seen in zip(self.enumeration.worlds.items(), self.enumeration.inputs(statement)):
            if world in self.allowed:
                truth[outputs[seen][0]["value"]] += weight / total
        rows = self.checker.rows(f"acer.distribution($${query}$$, {self.given}method => 'exact')")
        expect(Counter(row["value"] for row in rows) == Counter(truth.keys()), f"the values are {truth}")
        for row in rows:
            expect_exact(row["value"], row, truth[row["value"]])
