"""Random patterns: those of test/fuzz, and more of the kinds that a rare variable can drive."""
import math
from typing import NamedTuple

import expressions as e
from expressions import Expression, Group, binary, column, constant, variable
from patterns import Alternation, Not, Permute, Repeat, Sequence, Variable
from query import Skip, SortKey
from random_patterns import beside_nots
from random_queries import QueryMaker

RARE = "D"


class Matches(NamedTuple):
    """A SELECT of a pattern's matches, and what its columns hold."""
    sql: str
    columns: list
    keys: list
    times: list
    ids: list
    numbers: list  # MATCH_NUMBER()


def text(sql):
    """No reference matcher runs here, so an expression needs no value."""
    return Expression(sql, None)


class ClauseMaker(QueryMaker):
    def rare_event_query(self):
        rng = self.rng
        parts = self.around_rare_variable(bounded=self.chance(0.8))
        if self.chance(0.3):
            parts.append(Repeat(beside_nots(rng, Variable(rng.choice("ABC")), 0.7), 0, rng.choice([1, 2])))
        for name in "NM"[:rng.choice([0, 0, 0, 1, 1, 2])]:
            parts.insert(rng.choice([0, len(parts), rng.randint(0, len(parts))]), Not(name))
        query = self.begin(Sequence(parts), rng.choice(["ANY", "NEXT", "NEXT"]))
        if self.chance(0.75):
            self.add_within(query)
        self.define_by_kind(query, neighbour_share=0.08)
        return self.finish_event_query(query, window_share=0.5)

    def rare_contiguous_query(self):
        query = self.begin(Sequence(self.around_rare_variable(bounded=self.chance(0.75))))
        if self.chance(0.35):
            self.add_within(query)
        self.define_by_kind(query, neighbour_share=0.25)
        for name in self.variables:
            if name != RARE and self.chance(0.4):
                del query.terms[name][0]
        self.add_standard_options(query, all_rows_share=0.25)
        if self.chance(0.25):
            query.skip = Skip("TO NEXT ROW")
        query.measures = self.any_measures(query)
        return query

    def around_rare_variable(self, bounded):
        rng = self.rng
        bounds = [(0, 1), (0, 2), (1, 2), (2, 2), (1, 3)] + [(0, math.inf), (1, math.inf)] * 3 * (not bounded)

        def part(name):
            one, other = Variable(name), Variable(rng.choice("ABCD"))
            repeated = Repeat(one, *rng.choice(bounds), greedy=self.chance(0.7))
            return rng.choice([*[one] * 6, *[repeated] * 3, Alternation([one, other]), Permute([one, other])])

        parts = [part(name) for name in rng.sample("ABC", rng.choice([0, 1, 1, 1, 2, 2, 3]))]
        rare = Variable(RARE)
        parts.insert(rng.randint(0, len(parts)), rng.choice(
            [*[rare] * 7, Repeat(rare, 2, 2), Repeat(rare, 3, 3), Repeat(rare, 1, 2), part(RARE)]))
        return parts

    def define_by_kind(self, query, neighbour_share):
        rng, make = self.rng, self.make
        for place, name in enumerate(self.variables):
            kind = rng.choice([name.lower()] * 7 + ["a", "d"])
            terms = [binary(make.own(name, "kind"), "=", constant(kind))]
            if self.chance(0.15):
                terms.append(make.row_term(name))
            if place and self.chance(0.2):
                terms.append(make.joining_term(name, self.variables[:place]))
            if self.chance(neighbour_share):
                far = e.shift(rng.choice([-3, -1, 1, 2]), None, variable(name), "kind")
                terms.append(rng.choice([make.neighbour_term(name), binary(far, "<>", constant("a"))]))
            query.terms[name] = terms

    def begin(self, pattern, strategy=""):
        query = super().begin(pattern, strategy)
        query.partition_by = self.rng.choice([[], [], *[["part"]] * 7, ["part", "sub"], ["sub", "part"]])
        return query

    def matches(self, source):
        rng = self.rng
        query = rng.choice([self.event_query, self.standard_query, self.gap_query,
                            *[self.rare_event_query, self.rare_contiguous_query] * 2])()
        if not query.order_by and source.arrives_by_plan:
            query.order_by = [SortKey("ts")]
        if not source.orders_ties and SortKey("id") not in query.order_by:
            query.order_by = [*(query.order_by or [SortKey("ts")]), SortKey("id")]
        if source.hides_rows:
            for name, terms in query.terms.items():
                if self.chance(0.35):
                    seen = rng.choice(["id", "part", "ts"])
                    terms.insert(rng.choice([0, len(terms)]), text(f"sees_{seen}({name}.{seen})"))

        def measured(measures):
            query.measures += measures
            return [f"m{i}" for i in range(len(query.measures) - len(measures), len(query.measures))]

        times = measured(rng.sample(self.matched_times(query), 2))
        ids = measured([column(variable(rng.choice(self.variables)), "id")])
        numbers = measured([e.MATCH_NUMBER] * self.chance(0.15))
        columns = query.partition_by + [f"m{i}" for i in range(len(query.measures))]
        if query.all_rows is not None:
            columns += ["id", "ts"]
            times += ["ts", "ts"]
        sql = f"SELECT {', '.join(columns)} FROM {source.sql} {query.clause()}"
        return Matches(sql, columns, query.partition_by, times, ids, numbers)

    def matched_times(self, query):
        """A few are the times of rows outside the match, which no window bounds."""
        rng = self.rng
        semantics = rng.choice(["", "FINAL "]) if query.all_rows is not None else ""
        group = rng.choice(self.make.groups)
        return [*[e.navigate("FIRST", Group(), "ts", 0, semantics)] * 3,
                *[e.navigate("LAST", Group(), "ts", 0, semantics)] * 2,
                *(column(variable(name), "ts") for name in [self.variables[0], *self.variables]),
                e.shift(rng.choice([0, 0, -1, 1]), rng.choice(["FIRST", "LAST"]), group, "ts",
                        rng.choice([0, 1]), semantics)]
