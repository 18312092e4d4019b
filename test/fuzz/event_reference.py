"""SKIP TILL matching by brute force: list all matches, apply NOT, PREFER LONGEST and AFTER MATCH SKIP."""
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from expressions import Step
from partition import Partition
from patterns import Alternation, Not, Permute, Repeat, Sequence, Variable, most_rows, names


class Reading(NamedTuple):
    """A match so far, with each NOT that it has passed and the number of steps before that NOT."""
    steps: tuple = ()
    gaps: tuple = ()


def positions(steps):
    return [step.position for step in steps]


def longest_from_each_row(ordered):
    # Of several that are as good, min() gives the first.
    return [min(matches, key=lambda steps: (-len(steps), steps[-1].position))
            for _, matches in groupby(ordered, key=lambda steps: steps[0].position)]


class EventMatcher(Partition):
    def matches(self):
        """Yields each match as its starting position and its steps, in the order of their numbers."""
        found = {steps for steps, gaps in self.extend(self.query.pattern, {Reading()})
                 if steps and self.holds(self.terms_due_at_end(steps), steps)
                 and not any(self.gap_is_dirty(steps, *gap) for gap in gaps)}
        rank = names(self.query.pattern).index
        ordered = sorted(found, key=lambda steps: (positions(steps), [rank(s.variable) for s in steps]))
        ordered = longest_from_each_row(ordered) if self.query.prefers_longest else ordered
        for steps in self.winners(ordered) if self.query.skip else ordered:
            yield steps[0].position, steps

    def winners(self, ordered):
        # The sort is stable, so the earliest rows and the first variables settle what it leaves open.
        resume = 0
        for steps in sorted(ordered, key=lambda steps: (steps[0].position, steps[-1].position, -len(steps))):
            if steps[0].position >= resume:
                yield steps
                resume = self.resume_after(steps)

    def extend(self, node, readings):
        """Every way to go on from one of `readings` through `node`."""
        self.budget.spend(len(readings))
        match node:
            case Variable(name):
                return {Reading(more, gaps) for steps, gaps in readings for more in self.bind(steps, name)}
            case Not(name):
                return {Reading(steps, gaps + ((name, len(steps)),)) for steps, gaps in readings}
            case Sequence(parts):
                for part in parts:
                    readings = self.extend(part, readings)
                return readings
            case Alternation(parts):
                return set().union(*(self.extend(part, readings) for part in parts))
            case Permute():
                return self.extend(node.expanded(), readings)
            case Repeat(body, least, most):
                for _ in range(least):
                    readings = self.extend(body, readings)
                result, done = set(readings), least
                while readings and done < most:
                    readings = self.extend(body, readings) - result
                    result |= readings
                    done += 1
                return result

    def bind(self, steps, name):
        """Each way to give one more row to a variable."""
        terms = self.terms_due(name, {step.variable for step in steps} | {name})
        for position in range(steps[-1].position + 1 if steps else 0, len(self.rows)):
            longer = steps + (Step(position, name),)
            if not self.in_window(longer[0].position, position):
                if steps:
                    return
            elif self.holds(terms, longer):
                yield longer
                if steps and self.query.strategy == "NEXT":
                    return

    @cached_property
    def terms(self):
        """Each term, the variable that it is written under, and whether it waits for those it names."""
        pattern = self.query.pattern
        return [(term, owner, len(term.plain) > 1 and all(most_rows(pattern, v) <= 1 for v in term.plain))
                for owner in names(pattern) for term in self.query.terms[owner]]

    def terms_due(self, name, bound):
        return [term for term, owner, waits in self.terms
                if (name in term.plain and term.plain <= bound if waits else owner == name)]

    def terms_due_at_end(self, steps):
        bound = {step.variable for step in steps}
        return [term for term, owner, waits in self.terms if waits and owner in bound and term.plain - bound]

    def gap_is_dirty(self, steps, name, before):
        return any(self.holds(self.query.terms[name], steps + (Step(position, name),))
                   for position in self.gap(positions(steps), before))

    def gap(self, matched, before):
        if before == 0:
            position = matched[0] - 1
            while position >= 0 and self.in_window(position, matched[-1]):
                yield position
                position -= 1
        elif before == len(matched):
            position = matched[-1] + 1
            while position < len(self.rows) and self.in_window(matched[0], position):
                yield position
                position += 1
        else:
            yield from range(matched[before - 1] + 1, matched[before])
