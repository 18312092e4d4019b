"""Reads the Bayesian networks that acer.network writes as BIF, and sums over their variables."""
import re
from collections import defaultdict
from urllib.parse import unquote

from model import COLUMNS, Row

EVENT = re.compile(r"^variable (\w+) \{\n.*\n +property event = (\w+)\((\S*)\) ;", re.M)
TABLE = re.compile(r"^probability \( (\w+)(?: \| (.*))? \) \{\n([^}]*)", re.M)
LINE = re.compile(r"(?:table|\((.*)\)) (.*);")
STATES = re.compile(r"^variable (\w+) \{\n.*\{ (.*) \};", re.M)


def value_of(text: str) -> float | str | None:
    try:
        return float(text)
    except ValueError:
        return None if text == "null" else unquote(text)


class Network:
    def __init__(self, text: str) -> None:
        self.events = EVENT.findall(text)
        self.states = {name: states.split(", ") for name, states in STATES.findall(text)}
        # In the file's order, in which a variable follows its parents.
        self.parents: dict[str, list[str]] = {}
        self.chances: dict[str, dict[str, list[float]]] = {}  # by the parents' states
        for name, parents, lines in TABLE.findall(text):
            self.parents[name] = parents.split(", ") if parents else []
            self.chances[name] = {given: list(map(float, chances.split(",")))
                                  for given, chances in LINE.findall(lines)}

    def variables_of(self, event_type: str, columns: list[str]) -> dict[Row, str]:
        """By the events' values. `columns` has the type's in the order of its table."""
        return {tuple(value_of(values.split(",")[columns.index(column)]) for column in COLUMNS): name
                for name, its_type, values in self.events if its_type == event_type}

    def bears_on_another(self, variable: str) -> bool:
        """An event that is just another name for its one parent counts as that parent."""
        is_copy = self.chances[variable] == {"true": [1, 0], "false": [0, 1]}
        names = {variable, *self.parents[variable]} if is_copy else {variable}
        return any(names & set(parents) for name, parents in self.parents.items() if name != variable)

    def probability(self, wanted: str) -> float:
        # Each step keeps only the variables that a later one reads.
        steps: list[tuple[str, set[str]]] = []
        needed = {wanted}
        for name in reversed(self.parents):
            if name in needed:
                steps.append((name, needed))
                needed = needed - {name} | set(self.parents[name])
        weights: dict[frozenset[tuple[str, str]], float] = {frozenset(): 1.0}
        for name, kept in reversed(steps):
            earlier, weights = weights, defaultdict(float)
            for known, weight in earlier.items():
                given = ", ".join(dict(known)[parent] for parent in self.parents[name])
                rest = frozenset(pair for pair in known if pair[0] in kept)
                for state, chance in zip(self.states[name], self.chances[name][given], strict=True):
                    if chance > 0:
                        weights[rest | {(name, state)}] += weight * chance
        return weights.get(frozenset({(wanted, "true")}), 0)
