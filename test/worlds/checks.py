"""Compares what acer says about a rule set with the enumeration of its worlds."""
import json
from contextlib import contextmanager
from random import Random
from typing import Any, Iterator

from enumeration import TooManyWorlds
from model import COLUMNS, Row
from psql import Psql, SqlError
from random_rules import Question, RuleSet

SCHEMA = "acer_worlds"
FRESH_SCHEMA = [f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE", f"CREATE SCHEMA {SCHEMA}",
                f"SET search_path = {SCHEMA}"]
ROUNDING = 1e-9
# So high that no run, however long, should see an interval miss.
CONFIDENCE = 1 - 1e-9
# Worlds are cheap under grounded rules, and a query each under the others.
GROUNDED_WIDTH, OTHER_WIDTH = 0.04, 0.3
RAREST_SAMPLED_EVIDENCE = 0.1
NO_GROUNDING = ["acer.enable_grounding = off"]
# These make a key of a few rows too hard, so that 'auto' samples some events and not others.
STARVED = [["acer.max_exact_steps = 5000", "acer.max_worlds = 2"],
           ["acer.max_exact_steps = 10000", "acer.max_worlds = 4"],
           ["acer.max_worlds = 2", *NO_GROUNDING], ["acer.max_worlds = 8", *NO_GROUNDING]]
PLANNER_SETTINGS = ["enable_hashjoin = off", "enable_seqscan = off", "enable_hashagg = off",
                    "enable_sort = off", "enable_nestloop = off", "enable_indexscan = off",
                    "acer.enable_index = off", "acer.enable_avx2 = off", "join_collapse_limit = 1",
                    "work_mem = 64"]

Estimate = dict[str, Any]


class Disagreement(Exception):
    pass


def expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise Disagreement(complaint)


def expect_exact(subject: object, estimate: Estimate, truth: float) -> None:
    value = estimate["probability"]
    expect(abs(value - truth) <= ROUNDING, f"{subject} has probability {truth:.12g}, not {value:.12g}")
    expect(estimate["probability_low"] == value == estimate["probability_high"], f"not exact: {estimate}")


def expect_near(subject: object, estimate: Estimate, truth: float, width: float) -> None:
    low, value, high = (estimate[f"probability{end}"] for end in ("_low", "", "_high"))
    expect(low - ROUNDING <= truth <= high + ROUNDING, f"{subject} has probability {truth:.12g}: {estimate}")
    expect(0 <= low <= value <= high <= 1 and high - low <= width, f"not an interval of {width}: {estimate}")


class Checker:
    def __init__(self, database: Psql, seed: int) -> None:
        self.database = database
        self.seed = seed
        self.rng = Random(seed)
        self.script: list[str] = []  # reproduces the latest answer
        self.grounded: dict[str, bool] = {}
        self.mixed = 0  # answers that were exact for some events and sampled for others

    def run(self, statement: str) -> list[str]:
        self.script.append(statement)
        return self.database.run(statement)

    @contextmanager
    def trial(self, settings: list[str] | None = None) -> Iterator[None]:
        """Leaves no trace in the database, nor in the script unless it fails."""
        length = len(self.script)
        self.run("BEGIN")
        for setting in settings or []:
            self.run(f"SET LOCAL {setting}")
        try:
            yield
        finally:
            self.database.run("ROLLBACK")
        del self.script[length:]

    def rows(self, source: str) -> list[Estimate]:
        self.script.append(f"SELECT * FROM {source} AS answer")
        return list(map(json.loads, self.database.run(f"SELECT to_json(answer) FROM {source} AS answer")))

    def events(self, source: str, truth: dict[Row, float]) -> dict[Row, Estimate]:
        rows = self.rows(source)
        events = {tuple(row[name] for name in COLUMNS): row for row in rows}
        expect(len(events) == len(rows), "an event is listed twice")
        expect(events.keys() <= truth.keys(), f"no world holds {events.keys() - truth.keys()}")
        return events

    def expect_error(self, source: str, words: str) -> None:
        try:
            self.rows(source)
        except SqlError as error:
            expect(words in str(error) and error.sqlstate.startswith("22"), str(error))
        else:
            raise Disagreement(f"expected an error about {words}")

    def sampling(self, width: float, method: str = "sample") -> str:
        return f"method => '{method}', confidence => {CONFIDENCE}, width => {width}, seed => {self.seed}"

    def other_plan(self) -> list[str]:
        # A disabled node costs so much that it would have every plan compiled.
        return ["jit = off", *self.rng.sample(PLANNER_SETTINGS, 4)]

    def check(self, rule_set: RuleSet) -> None:
        for statement in FRESH_SCHEMA + rule_set.script():
            self.run(statement)
        self.check_evaluation(rule_set)
        if rule := rule_set.faulty:
            for settings in [], NO_GROUNDING:
                with self.trial(settings):
                    self.expect_error(f"acer.infer(NULL::{rule.produces}, method => 'exact')", rule.name)
            return
        for name, truth in rule_set.events.items():
            self.check_type(name, truth)
        for question in rule_set.questions:
            self.check_question(question)
        with self.trial():
            name = self.rng.choice(rule_set.types)
            self.run(f"SELECT acer.materialize('{name}', method => 'exact')")
            self.check_exact(name, rule_set.events[name])

    def check_evaluation(self, rule_set: RuleSet) -> None:
        with self.trial():
            for rule in rule_set.rules:
                [line] = self.run(f"SELECT evaluation FROM acer.rules WHERE name = '{rule.name}' "
                                  f"AND produces = '{rule.produces}'::regclass")
                self.grounded[rule.name] = line == "grounded"
                expect(line == "grounded" or not rule.statement.groundable, f"{line}, and not grounded")

    def check_exact(self, source: str, truth: dict[Row, float]) -> None:
        events = self.events(source, truth)
        for event, probability in truth.items():
            expect(event in events, f"{event} is missing, and has probability {probability:.12g}")
            expect_exact(event, events[event], probability)

    def check_sampled(self, name: str, truth: dict[Row, float], width: float,
                      method: str = "sample") -> dict[Row, Estimate]:
        events = self.events(f"acer.infer(NULL::{name}, {self.sampling(width, method)})", truth)
        for event, probability in truth.items():
            if event in events:
                expect_near(event, events[event], probability, width)
            else:
                expect(probability < width / 3, f"{event} is missing, and has probability {probability:.12g}")
        return events

    def check_type(self, name: str, truth: dict[Row, float]) -> None:
        for settings in [], NO_GROUNDING, self.other_plan():
            with self.trial(settings):
                try:
                    self.check_exact(f"acer.infer(NULL::{name}, method => 'exact')", truth)
                except SqlError as error:
                    # acer.max_worlds limits the draws, of which the enumeration may have found few to matter.
                    if "too many possible worlds" in str(error) and not all(self.grounded.values()):
                        raise TooManyWorlds from error
                    raise

        width = GROUNDED_WIDTH if all(self.grounded.values()) else OTHER_WIDTH
        with self.trial():
            first = self.check_sampled(name, truth, width)
        with self.trial(self.other_plan()):
            expect(self.check_sampled(name, truth, width) == first, "the default plan gave another sample")
        settings, method = self.rng.choice([(NO_GROUNDING, "sample"), (NO_GROUNDING, "auto"), ([], "auto")])
        with self.trial(settings):
            self.check_sampled(name, truth, OTHER_WIDTH, method)
        for settings in STARVED:
            with self.trial(settings):
                self.check_starved(name, truth)

    def check_starved(self, name: str, truth: dict[Row, float]) -> None:
        """A single sampled world lacks most of a hard key's rows. No event that could need them is exact."""
        rows = self.rows(f"acer.infer(NULL::{name}, {self.sampling(1, 'auto')})")
        kinds = set()
        for row in rows:
            event = tuple(row[column] for column in COLUMNS)
            expect_near(event, row, truth.get(event, 0), 1)
            kinds.add(row["probability_low"] == row["probability_high"])
        self.mixed += len(kinds) == 2

    def check_question(self, question: Question) -> None:
        def call(options: str) -> str:
            given = f"given => $${question.given.sql}$$, " if question.given else ""
            return f"acer.probability($${question.condition.sql}$$, {given}{options})"

        for settings in [], NO_GROUNDING:
            with self.trial(settings):
                if question.probability is None:
                    self.expect_error(call("method => 'exact'"), "evidence")
                else:
                    [answer] = self.rows(call("method => 'exact'"))
                    expect_exact("the condition", answer, question.probability)
        for settings in STARVED if question.given is None else []:
            with self.trial(settings):
                [answer] = self.rows(call(self.sampling(1, "auto")))
                expect_near("the condition", answer, question.probability or 0, 1)
        if question.probability is None or question.evidence < RAREST_SAMPLED_EVIDENCE:
            return

        grounded = all(self.grounded.values()) and all(
            part.groundable for part in (question.condition, question.given) if part)
        width = GROUNDED_WIDTH if grounded else OTHER_WIDTH
        with self.trial():
            [first] = self.rows(call(self.sampling(width)))
            expect_near("the condition", first, question.probability, width)
        with self.trial(self.other_plan()):
            expect(self.rows(call(self.sampling(width))) == [first], f"the default plan gave {first}")
