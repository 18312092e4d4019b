"""Random terms of conditions, and random measures."""
import expressions as e
from expressions import Group, binary, column, constant, variable
from random_tables import KINDS


class Expressions:
    def __init__(self, rng, clock, variables, subsets):
        self.rng = rng
        self.clock = clock
        self.variables = variables
        self.named_groups = [variable(name) for name in variables] + subsets
        self.groups = self.named_groups + [Group()]

    def attribute(self):
        return self.rng.choice("xxy")

    def compare(self, left, right):
        return binary(left, self.rng.choice(list(e.COMPARISONS)), right)

    def own(self, owner, name):
        return column(variable(owner), name, bare=self.rng.random() < 0.25)

    def kind_term(self, owner):
        rng = self.rng
        kind = self.own(owner, "kind")
        usual = owner.lower() if owner.lower() in KINDS else rng.choice(KINDS)
        if rng.random() < 0.7:
            return binary(kind, "=", constant(usual))
        return rng.choice([e.one_of(kind, rng.sample(KINDS, 2)),
                           binary(kind, "<>", constant(rng.choice(KINDS))),
                           e.either(binary(kind, "=", constant(usual)), self.row_term(owner))])

    def row_term(self, owner):
        """Sees the current row alone."""
        rng = self.rng
        value = self.own(owner, self.attribute())
        bound = constant(rng.choice([1, 1, 2, 3, 4, 1.5, 2.25]))
        total = binary(self.own(owner, "x"), "+", self.own(owner, "y"))
        return rng.choice([
            self.compare(value, bound), self.compare(bound, value), self.compare(total, bound),
            e.between(value, rng.randint(0, 1), rng.randint(1, 4)), e.one_of(value, rng.sample(range(4), 3)),
            e.negation(self.compare(value, bound)), e.either(e.is_null(value), self.compare(value, bound)),
        ])

    def neighbour_term(self, owner):
        name = self.attribute()
        return self.compare(self.own(owner, name),
                            e.shift(self.rng.choice([-1, -1, -2, 1]), None, variable(owner), name))

    def joining_term(self, owner, others):
        rng = self.rng
        name = self.attribute()
        mine = self.own(owner, name)
        theirs, third = (column(variable(rng.choice(others)), name) for _ in range(2))
        equal = rng.choice(["y", "y", "part", "kind", "x"])
        sides = [self.own(owner, equal), column(variable(rng.choice(others)), equal)]
        rng.shuffle(sides)
        return rng.choice([
            *[binary(sides[0], "=", sides[1]), self.compare(mine, theirs)] * 2,
            self.compare(binary(mine, "+", third), theirs),
            e.either(e.is_null(theirs), self.compare(theirs, mine)),
        ])

    def history_term(self, owner, groups):
        """Depends on rows that the match took earlier."""
        rng = self.rng
        group, name = rng.choice(groups), self.attribute()
        earlier = self.navigation(group, name)
        total = e.aggregate(rng.choice(list(e.AGGREGATES)), group, name)
        return rng.choice([
            self.compare(self.own(owner, name), earlier),
            e.either(e.is_null(earlier), self.compare(self.own(owner, name), earlier)),
            self.compare(total, constant(rng.randint(1, 7))),
            self.compare(e.count_rows(group), constant(rng.randint(1, 3))),
        ])

    def classifier_term(self):
        previous = e.classifier(back=1)
        other = constant(self.rng.choice(self.variables))
        return e.either(e.is_null(previous), binary(previous, "<>", other))

    def window_term(self, owner, origin, width, descending):
        """Bounds the time from `origin` to the current row, in one of the ways that people write it."""
        early, late = origin, column(variable(owner), "ts")
        if descending:
            early, late = late, early
        span = constant(width, self.clock.difference.format(width))
        below, above = self.rng.choice([("<=", ">="), ("<=", ">="), ("<", ">")])
        ticks = e.apply(self.clock.difference_to_ticks, lambda ticks: ticks, binary(late, "-", early))
        return self.rng.choice([
            *[binary(binary(late, "-", early), below, span)] * 3,
            binary(ticks, below, constant(width + 0.5)),
            binary(e.apply("abs({})", abs, ticks), below, constant(width)),
            binary(late, below, binary(early, "+", span)),
            binary(early, above, binary(late, "-", span)),
            binary(span, above, binary(late, "-", early)),
        ])

    def limit_term(self, owner, origin):
        """Any comparison of the time from `origin` to the current row, in either direction."""
        rng = self.rng
        early, late = rng.sample([origin, column(variable(owner), "ts")], 2)
        width = rng.choice([0, 1, 3, 6, 12, -2, -7])
        span = constant(width, f"({self.clock.difference.format(width)})")
        if self.clock.difference == "{}" and rng.random() < 0.25:
            span = column(variable(rng.choice(self.variables)), "y")
        ticks = e.apply(self.clock.difference_to_ticks, lambda ticks: ticks, binary(late, "-", early))
        return self.compare(*rng.choice([
            (late, binary(early, "+", span)), (binary(late, "-", span), early),
            (binary(late, "-", early), span), (late, early), (ticks, constant(width + 0.5))]))

    def equality_term(self, owner, other, name):
        sides = [self.own(owner, name), column(variable(other), name)]
        self.rng.shuffle(sides)
        return binary(sides[0], "=", sides[1])

    def threshold_term(self, group):
        rng = self.rng
        total = rng.choice([e.aggregate(rng.choice(list(e.AGGREGATES)), group, self.attribute())] * 4
                           + [e.count_rows(group)])
        return binary(total, rng.choice([">", ">=", ">=", "<="]), constant(rng.randint(1, 6)))

    def navigation(self, group, name, semantics=""):
        rng = self.rng
        return e.shift(rng.choice([0, 0, 0, 0, -1, 1, -2]), rng.choice(["FIRST", "LAST"]), group, name,
                       rng.choice([0, 0, 1, 2]), semantics)

    def measure(self, all_rows):
        rng = self.rng
        group = rng.choice(self.groups)
        semantics = rng.choice(["", "RUNNING ", "FINAL "]) if all_rows else ""
        return rng.choice([
            column(group, "id"),
            column(rng.choice(self.named_groups), self.attribute()),
            self.navigation(group, "id", semantics),
            e.shift(rng.choice([-1, 1]), None, group, "id"),
            e.aggregate(rng.choice(list(e.AGGREGATES)), group, self.attribute(), semantics),
            e.array_of(group, "id", semantics),
            e.count_rows(group, semantics),
            e.classifier(group),
            e.MATCH_NUMBER,
        ])
