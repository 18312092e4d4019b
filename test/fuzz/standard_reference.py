"""SQL:2016 matching by backtracking: try each way in order of preference, and take the first."""
from expressions import Step
from partition import Partition
from patterns import Alternation, Anchor, Exclusion, Permute, Repeat, Sequence, Variable


class StandardMatcher(Partition):
    def matches(self):
        """Yields each match as its starting position and its steps; an empty match has no steps."""
        self.start, self.match_number = 0, 1
        while self.start < len(self.rows):
            ways = self.ways(self.query.pattern, (), False)
            steps = max(ways, key=len, default=None) if self.query.prefers_longest else next(ways, None)
            if steps is not None:
                yield self.start, steps
                self.match_number += 1
            self.start = self.resume_after(steps) if steps else self.start + 1

    def ways(self, node, steps, excluded):
        """Yields each way to go on from `steps` through `node`, the preferred one first."""
        self.budget.spend()
        position = self.start + len(steps)
        match node:
            case Variable(name):
                longer = steps + (Step(position, name, excluded),)
                if (position < len(self.rows) and self.in_window(self.start, position)
                        and self.holds(self.query.terms[name], longer, self.match_number)):
                    yield longer
            case Anchor(symbol):
                if position == (0 if symbol == "^" else len(self.rows)):
                    yield steps
            case Sequence([]):
                yield steps
            case Sequence([first, *rest]):
                for longer in self.ways(first, steps, excluded):
                    yield from self.ways(Sequence(rest), longer, excluded)
            case Alternation(parts):
                for part in parts:
                    yield from self.ways(part, steps, excluded)
            case Permute():
                yield from self.ways(node.expanded(), steps, excluded)
            case Exclusion(body):
                yield from self.ways(body, steps, True)
            case Repeat():
                yield from self.iterations(node, 0, steps, excluded)

    def iterations(self, loop, done, steps, excluded):
        may_stop = done >= loop.least
        if may_stop and not loop.greedy:
            yield steps
        if done < loop.most:
            for longer in self.ways(loop.body, steps, excluded):
                if may_stop and len(longer) == len(steps):
                    yield steps  # as in Perl, an empty iteration ends the loop
                else:
                    yield from self.iterations(loop, done + 1, longer, excluded)
        if may_stop and loop.greedy:
            yield steps
