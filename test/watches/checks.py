"""What must hold of a watch: its table is what a full inference gives, and its alerts are the crossings."""
import json
from dataclasses import dataclass, field
from decimal import Decimal

from psql import SqlError

TOLERANCE = 1e-9
CHANCES = ("probability", "probability_low", "probability_high")


class Disagreement(Exception):
    pass


@dataclass
class Watch:
    type: str
    threshold: float
    method: str
    seed: int
    stored: dict = field(default_factory=dict)  # the table, when it was last checked

    def options(self):
        return f"method => '{self.method}', width => 0.35, seed => {self.seed}"

    def is_mixed(self):
        """Whether 'auto' has sampled some of its events, and not others."""
        return self.method == "auto" and len({low == high for _, low, high in self.stored.values()}) == 2

    def raised(self):
        return {event for event, (probability, *_) in self.stored.items() if probability >= self.threshold}


def identity(value):
    """Something hashable, and equal where SQL's values are. Only keys of the type folded differ in case."""
    if isinstance(value, str):
        return value.lower()
    if isinstance(value, dict):
        return tuple((name, identity(each)) for name, each in sorted(value.items()))
    return tuple(map(identity, value)) if isinstance(value, list) else value


def read_json(session, source):
    return [json.loads(line, parse_float=Decimal)
            for line in session.run(f"SELECT to_jsonb(r) FROM {source} r", is_change=False)]


def read_events(session, source):
    events = {}
    for row in read_json(session, source):
        chances = tuple(float(row.pop(name)) for name in CHANCES)
        if identity(row) in events:
            raise Disagreement(f"{source} has {row} twice")
        events[identity(row)] = chances
    return events


def infer(session, watch):
    """None if the rules fail on the data as it is: a time may overflow, or a network be too dense."""
    session.run("SAVEPOINT inference", is_change=False)
    try:
        return read_events(session, f"acer.infer(NULL::{watch.type}, {watch.options()})")
    except SqlError as error:
        if not error.sqlstate.startswith(("22", "53", "54")):
            raise
        return None
    finally:
        session.run("ROLLBACK TO inference", is_change=False)


def agree(one, other):
    """Each is a tuple of probabilities, or None for an event that is missing."""
    return all(abs(a - b) <= TOLERANCE for a, b in zip(one, other)) if one and other else one == other


def compare(what, actual, expected):
    if wrong := [event for event in sorted(actual.keys() | expected.keys(), key=str)
                 if not agree(actual.get(event), expected.get(event))]:
        raise Disagreement("\n".join([f"{what}: {len(wrong)} of {len(expected)} differ", *(
            f"{event}: {actual.get(event)}, not {expected.get(event)}" for event in wrong[:6])]))


def check_table(session, watch, inferred):
    watch.stored = read_events(session, watch.type)
    compare(f"the table {watch.type}", watch.stored, inferred)


def check_alerts(session, watch, raised_before, last_id):
    """Returns how many there are after last_id."""
    alerts = read_json(session, f"(SELECT * FROM acer.alerts WHERE id > {last_id} "
                                f"AND event_type = '{watch.type}'::regclass)")
    actual = {(alert["change"], identity(alert["event"])): (float(alert["probability"]),) for alert in alerts}
    if len(actual) != len(alerts):
        raise Disagreement(f"an alert is repeated: {alerts}")
    raised = watch.raised()
    compare(f"the alerts of {watch.type}", actual, {
        ("raised" if event in raised else "retracted", event): watch.stored.get(event, (0,))[:1]
        for event in raised ^ raised_before})
    return len(alerts)
