"""Random SELECTs and conditions, built by nesting. Each has one answer in a world, whatever the plan."""
import re
from random import Random
from types import SimpleNamespace
from typing import Callable, Iterator, NamedTuple

from model import COLUMNS, Statement, Table, view_definition
from query import Query, SortKey
from random_queries import FAMILIES, QueryMaker
from random_tables import Clock

NUMBERS = ["x", "x", "y", "y", "ts", "ts", "part", "id"]
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="]
PATTERN_TABLE = SimpleNamespace(size=6, filler_share=0, clock=Clock("integer"))

Values = dict[str, str]  # an expression for each column
ONES: Values = dict.fromkeys(COLUMNS, "1") | {"kind": "'a'"}


class Scope(NamedTuple):
    rows: list[Values]  # what an expression can use
    shared: list[Values]  # what a subquery can use: no aggregates or window functions
    depth: int  # how many more subqueries may nest


class Shape(NamedTuple):
    """A select list. The columns that it does not keep are constants, so that rows often come out equal."""
    kept: list[str]
    order: list[str]


Form = Callable[[Shape, Scope], str]


def columns_of(alias: str) -> Values:
    return {name: f"{alias}.{name}" for name in COLUMNS}


def listed(values: Values) -> str:
    return ", ".join(values[name] for name in COLUMNS)


class StatementMaker:
    """Makes one statement, from the relations named."""

    def __init__(self, rng: Random, names: list[str], tables: list[Table], x_type: str,
                 serials: Iterator[int]) -> None:
        self.rng = rng
        self.names = names
        self.tables = {table.name: table for table in tables}
        self.x_type = x_type
        self.serials = serials
        self.with_queries: list[str] = []
        self.reads: set[str] = set()
        self.views: list[str] = []
        self.groundable = True
        self.wants_grounding = self.chance(0.7)
        self.subqueries_left = rng.choice([1, 2, 3, 4, 6])

    def rule(self, kept: list[str], is_pattern: bool) -> Statement:
        order = [*COLUMNS, *["probability"] * self.chance(0.65)]
        if self.chance(0.2):
            self.rng.shuffle(order)
        shape, scope = Shape(kept, order), Scope([], [], self.rng.choice([1, 2, 2, 3]))
        if is_pattern:
            return self.finish(self.matched(shape, scope, outermost=True))
        return self.finish(self.select(shape, scope))

    def condition(self) -> Statement:
        scope = Scope([], [], self.rng.choice([1, 1, 2]))
        tests = [self.subquery_test(scope) for _ in range(self.rng.choice([1, 1, 2]))]
        return self.finish(self.rng.choice([" AND ", " OR ", " <> "]).join(f"({test})" for test in tests))

    def finish(self, sql: str) -> Statement:
        return Statement(sql, self.reads, self.views, self.groundable)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def ungroundable(self, share: float) -> bool:
        """Decides whether to write something that makes a rule run world by world."""
        chosen = not self.wants_grounding and self.chance(share)
        self.groundable &= not chosen
        return chosen

    def may_nest(self, scope: Scope, share: float) -> bool:
        chosen = scope.depth > 0 and self.subqueries_left > 0 and self.chance(share)
        self.subqueries_left -= chosen
        return chosen

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self.serials)}"

    # Expressions

    def column(self, scope: Scope) -> str:
        return self.rng.choice(scope.rows)[self.rng.choice(NUMBERS)] if scope.rows else self.constant()

    def constant(self) -> str:
        return str(self.rng.randrange(4))

    def number(self, scope: Scope) -> str:
        if self.may_nest(scope, 0.1):
            return self.scalar_subquery(scope)
        if self.may_nest(scope, 0.08):
            test = self.subquery_test(scope)
            return f"CASE WHEN {test} THEN {self.column(scope)} ELSE {self.constant()} END"
        forms = ["{0}"] * 6 + ["({0} + 1)", "abs({0} - {1})", "coalesce({0}, 1)", "nullif({0}, 1)"]
        return self.rng.choice(forms).format(self.column(scope), self.column(scope))

    def test(self, scope: Scope) -> str:
        rng = self.rng
        if self.may_nest(scope, 0.45):
            return self.subquery_test(scope)
        if self.chance(0.2):
            form = rng.choice(["({} AND {})", "({} OR {})", "({} OR {})", "NOT ({} AND {})"])
            return form.format(self.test(scope), self.test(scope))
        if self.chance(0.2):
            return f"{rng.choice(scope.rows)['kind']} {rng.choice(['=', '<>'])} '{rng.choice('ab')}'"
        if self.chance(0.08):
            return f"{self.column(scope)} IS {rng.choice(['', 'NOT '])}NULL"
        right = self.constant() if self.chance(0.6) else self.column(scope)
        return f"{self.number(scope)} {rng.choice(COMPARISONS)} {right}"

    def tie(self, row: Values, others: list[Values]) -> str:
        rng = self.rng
        name = rng.choice([*NUMBERS, "kind"])
        operator = rng.choice([*COMPARISONS, "=", "IS NOT DISTINCT FROM"])
        return f"{row[name]} {operator} {rng.choice(others)[name]}"

    def subquery_test(self, scope: Scope) -> str:
        rng = self.rng
        negation, comparison = rng.choice(["", "NOT "]), rng.choice(COMPARISONS)
        form = rng.choice(["exists"] * 4 + ["in", "in", "quantified", "pair", "scalar", "scalar"])
        if form == "scalar":
            return f"{self.scalar_subquery(scope)} {comparison} {rng.choice([self.column(scope), '1', '2'])}"
        if form == "exists" and self.may_nest(scope, 0.25):
            return f"{negation}EXISTS ({self.subselect(scope)})"
        body, inner = self.from_where(self.below(scope))
        test = {
            "exists": f"{negation}EXISTS (SELECT 1 {body}{rng.choice([''] * 6 + [' LIMIT 1', ' OFFSET 0'])})",
            "in": f"{self.column(scope)} {negation}IN (SELECT {self.column(inner)} {body})",
            "quantified": f"{self.column(scope)} {comparison} {rng.choice(['ANY', 'ALL'])} "
                          f"(SELECT {self.column(inner)} {body})",
            "pair": f"({self.column(scope)}, {self.column(scope)}) {negation}IN "
                    f"(SELECT {self.column(inner)}, {self.column(inner)} {body})",
        }[form]
        return f"(({test}) IS {rng.choice(['NULL', 'NOT TRUE', 'NOT FALSE'])})" if self.chance(0.1) else test

    def scalar_subquery(self, scope: Scope) -> str:
        body, inner = self.from_where(self.below(scope))
        if not self.ungroundable(0.4):
            form = self.rng.choice(["{0}"] * 5 + ["coalesce({0}, 0) + {1}"])
            return f"(SELECT {form.format(self.aggregate(inner), self.aggregate(inner))} {body})"
        forms = ["(SELECT {0} {1} ORDER BY 1 DESC LIMIT 1)", "cardinality(ARRAY(SELECT {0} {1}))",
                 "(ARRAY(SELECT {0} {1} ORDER BY 1))[2]"]
        return self.rng.choice(forms).format(self.column(inner), body)

    def aggregate(self, scope: Scope) -> str:
        rng = self.rng
        # An aggregate of outer columns alone would belong to the outer query.
        own = scope._replace(shared=scope.rows)
        value = self.column(own) if self.chance(0.8) else f"({self.column(own)} + {self.number(own)})"
        only = f" FILTER (WHERE {self.test(own)})" if self.chance(0.15) else ""
        if self.ungroundable(0.3):
            forms = ["count(DISTINCT {0}){1}", "sum(DISTINCT {0}){1}", "count(DISTINCT {0}){1}",
                     "(array_agg({0} ORDER BY {0}){1})[1]",
                     "length(string_agg({0}::text, ','){1})",
                     "percentile_disc(0.5) WITHIN GROUP (ORDER BY {0}){1}"]
        else:
            forms = [*["count(*){1}"] * 3, "count({0}){1}", "sum({0}){1}", "sum({0}){1}", "min({0}){1}",
                     "max({0}){1}", "round(2 * avg({0}){1})", "bit_or({0}::int){1}",
                     "(bool_and({0} > 1){1})::int"]
        return rng.choice(forms).format(value, only)

    def probability(self, scope: Scope) -> str:
        rng = self.rng
        if self.may_nest(scope, 0.25):
            return f"CASE WHEN {self.subquery_test(scope)} THEN {rng.choice([0, 0.3, 1])} ELSE 0.8 END"
        stated = [row["probability"] for row in scope.rows if "probability" in row]
        if stated and self.chance(0.15):
            # A rule may select by the column, and may not compute its chance from it.
            return f"CASE WHEN EXISTS (SELECT WHERE {rng.choice(stated)} > 0.4) THEN 0.9 ELSE 0.5 END"
        # The last is no probability for some values, which is an error only if a world has them.
        form = rng.choice(["0.5", "0.9", "0.35", "coalesce({}::int % 4, 1) / 3.0",
                           "1.0 / (1 + coalesce({}, 2))", "{} / 3.0"])
        return form.format(self.number(scope) if "{}" in form else "")

    def select_list(self, shape: Shape, scope: Scope) -> str:
        def item(name: str) -> str:
            if name == "probability":
                return f"({self.probability(scope)})::float8"
            if name not in shape.kept:
                value = ONES[name]
            elif name == "kind" or self.chance(0.8):
                value = self.rng.choice(scope.rows)[name]
            else:
                value = self.number(scope)
            if re.fullmatch(rf"\w+\.{name}", value):
                return value
            return f"({value})::{dict(kind='text', x=self.x_type).get(name, 'int')}"

        return ", ".join(f"{item(name)} AS {name}" for name in shape.order)

    # FROM

    def below(self, scope: Scope) -> Scope:
        return Scope([], scope.shared, scope.depth - 1)

    def shape(self) -> Shape:
        share = self.rng.choice([1, 1, 0.7, 0.4])
        return Shape([name for name in COLUMNS if self.chance(share)], list(COLUMNS))

    def subselect(self, scope: Scope) -> str:
        return self.select(self.shape(), self.below(scope))

    def relation(self, scope: Scope, nesting: float = 0.35) -> str:
        if self.may_nest(scope, nesting):
            if self.chance(0.8):
                return f"({self.subselect(scope if self.chance(0.3) else scope._replace(shared=[]))})"
            hidden, self.with_queries = self.with_queries, []
            name = self.fresh("v")
            self.views.append(view_definition(name, self.subselect(scope._replace(shared=[]))))
            self.with_queries = hidden
            return name
        if self.with_queries and self.chance(0.7):
            return self.rng.choice(self.with_queries)
        name = self.rng.choice([name for name in self.names if name not in self.reads] or self.names)
        self.reads.add(name)
        return name

    def item(self, scope: Scope) -> tuple[str, Values]:
        relation, alias = self.relation(scope), self.fresh("r")
        row = columns_of(alias)
        if relation in self.tables and self.tables[relation].shows_probability:
            row["probability"] = f"{alias}.probability"
        return f"{relation} {alias}", row

    def join(self, rows: list[Values], scope: Scope) -> tuple[str, Values]:
        rng = self.rng
        if self.may_nest(scope, 0.15):
            alias = self.fresh("r")
            inside = self.subselect(scope._replace(shared=rows))
            return f"{rng.choice(['', 'LEFT '])}JOIN LATERAL ({inside}) {alias} ON true", columns_of(alias)
        if self.chance(0.1):
            return self.computed_join(rows, scope)
        text, row = self.item(scope)
        if self.ungroundable(0.2):
            return f"FULL JOIN {text} ON {row['y']} = {rng.choice(rows)[rng.choice(NUMBERS)]}", row
        kinds = ["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN"]
        kind = "RIGHT JOIN" if len(rows) > 1 and self.ungroundable(0.3) else rng.choice(
            kinds + ["RIGHT JOIN"] * (len(rows) == 1))
        both = [*rows, row]
        depth = scope.depth if kind == "JOIN" or self.ungroundable(0.5) else 0
        more = f" AND {self.test(Scope(both, both, depth))}" if self.chance(0.25) else ""
        return f"{kind} {text} ON {self.tie(row, rows)}{more}", row

    def computed_join(self, rows: list[Values], scope: Scope) -> tuple[str, Values]:
        """To rows that come from no table."""
        alias, outer = self.fresh("r"), Scope(rows, rows, scope.depth if self.ungroundable(0.5) else 0)
        form = self.rng.choice(["generate_series(1, {0}::int % 3)", "unnest(ARRAY[{0}, {1}])",
                                "LATERAL (VALUES ({0}), ({1}))", "LATERAL (SELECT {0} WHERE {1} > 0)"])
        source = form.format(self.number(outer), self.number(outer))
        row = rows[0] | dict.fromkeys(self.rng.sample(["x", "y", "ts"], 2), f"{alias}.n")
        return f"{self.rng.choice(['', 'LEFT '])}JOIN {source} {alias}(n) ON true", row

    def using(self, scope: Scope) -> tuple[str, list[Values]]:
        """Two items joined by USING, whose merged column belongs to neither."""
        (left, first), (right, second), alias = self.item(scope), self.item(scope), self.fresh("r")
        kind = "FULL" if self.ungroundable(0.3) else self.rng.choice(["INNER", "LEFT", "RIGHT"])
        name = self.rng.choice(["y", "part", "kind", "ts"])
        return (f"{left} {kind} JOIN {right} USING ({name}) AS {alias}",
                [first | {name: f"{alias}.{name}"}, second])

    def from_where(self, scope: Scope) -> tuple[str, Scope]:
        """FROM and WHERE, mostly tied to the query around them, and the scope that they open."""
        if self.chance(0.07):
            text, rows = self.using(scope)
        else:
            text, row = self.item(scope)
            rows = [row]
        for _ in range(self.rng.choices([0, 1, 2], [6, 1, 0] if scope.shared else [6, 4, 1])[0]):
            join, row = self.join(rows, scope)
            text += f" {join}"
            rows.append(row)
        if self.chance(0.05):
            item, row = self.item(scope)
            text += f", {item}"
            rows.append(row)
        inner = Scope(rows, rows + scope.shared * self.chance(0.4), scope.depth)
        terms = [self.tie(self.rng.choice(rows), scope.shared)] if scope.shared and self.chance(0.8) else []
        if self.chance(0.3 if terms else 0.5):
            terms.append(self.test(inner))
        return f"FROM {text}" + f" WHERE {' AND '.join(terms)}" * bool(terms), inner

    # SELECT

    def select(self, shape: Shape, scope: Scope, may_have_with: bool = True) -> str:
        forms: list[Form] = [*[self.plain] * 12, *[self.distinct] * 2, *[self.grouped] * 6,
                             *[self.matched] * 8, self.multiplied, self.without_from]
        if self.ungroundable(0.45):
            forms = [self.windowed, self.limited, self.distinct_on, self.grouping_sets]
            forms += [self.recursive] * may_have_with
        elif self.may_nest(scope, 0.2):
            forms = [self.set_operation] * 3 + [self.with_query] * may_have_with
        return self.rng.choice(forms)(shape, scope)

    def plain(self, shape: Shape, scope: Scope) -> str:
        body, inner = self.from_where(scope)
        if scope.shared and self.chance(0.2):
            inner = inner._replace(rows=inner.rows + scope.shared)
        order = f" ORDER BY {self.rng.choice(inner.rows)['x']} + 1" if self.chance(0.06) else ""
        return f"SELECT {self.select_list(shape, inner)} {body}{order}"

    def distinct(self, shape: Shape, scope: Scope) -> str:
        body, inner = self.from_where(scope)
        return f"SELECT DISTINCT {self.select_list(shape, inner)} {body}"

    def multiplied(self, shape: Shape, scope: Scope) -> str:
        """With a set-returning function in the select list."""
        body, inner = self.from_where(scope)
        values = self.select_list(shape._replace(order=shape.order[:-1]), inner)
        name, value = shape.order[-1], self.column(inner)
        array = {"kind": "ARRAY['a', 'b']", "probability": "ARRAY[0.5, 0.5]::float8[]",
                 "x": f"ARRAY[{value}, 1]::{self.x_type}[]"}.get(name, f"ARRAY[{value}, 1]::int[]")
        return f"SELECT {values}, unnest({array}) AS {name} {body}"

    def without_from(self, shape: Shape, scope: Scope) -> str:
        constants = Scope([ONES], scope.shared, max(1, scope.depth))
        return f"SELECT {self.select_list(shape, constants)} WHERE {self.subquery_test(constants)}"

    def grouped(self, shape: Shape, scope: Scope, grouping: str = "{}") -> str:
        rng = self.rng
        body, inner = self.from_where(scope)
        names = rng.sample(["part", "kind", "y", "x"], rng.choice([1, 1, 2] + [0] * (grouping == "{}")))
        keys = {name: rng.choice(inner.rows)[name] for name in names}
        if "y" in keys and self.chance(0.3):
            keys["y"] = f"({keys['y']}::int % 2)"
        totals = [self.aggregate(inner) for _ in range(rng.choice([1, 1, 2]))]
        row = {name: rng.choice(totals) for name in COLUMNS}
        row |= {"kind": f"min({inner.rows[0]['kind']})"} | keys
        shared = [ONES | {name: key for name, key in keys.items() if "%" not in key}] * bool(keys)
        groups = Scope([row], shared, scope.depth)
        return (f"SELECT {self.select_list(shape, groups)} {body}"
                + f" GROUP BY {grouping.format(', '.join(keys.values()))}" * bool(keys)
                + (f" HAVING {self.test(groups)}" if self.chance(0.45) else ""))

    def grouping_sets(self, shape: Shape, scope: Scope) -> str:
        return self.grouped(shape, scope, self.rng.choice(["ROLLUP ({})", "GROUPING SETS ({}, ())"]))

    def set_operation(self, shape: Shape, scope: Scope) -> str:
        operators = ["UNION", "UNION ALL", "UNION ALL", "INTERSECT", "EXCEPT", "EXCEPT"]
        scope = scope._replace(depth=scope.depth - self.chance(0.5))
        text = f"({self.select(shape, scope)})"
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            choices = ["INTERSECT ALL", "EXCEPT ALL"] if self.ungroundable(0.5) else operators
            text += f" {self.rng.choice(choices)} ({self.select(shape, scope)})"
        return text

    def with_query(self, shape: Shape, scope: Scope) -> str:
        option = self.rng.choice(["", "MATERIALIZED ", "NOT MATERIALIZED "])
        name = self.fresh("w")
        return f"WITH {name} AS {option}({self.subselect(scope)}) {self.reading(name, shape, scope)}"

    def recursive(self, shape: Shape, scope: Scope) -> str:
        name = self.fresh("w")
        (start, first), (step, later) = self.item(scope), self.item(scope)
        return (f"WITH RECURSIVE {name} AS ("
                f"SELECT {listed(first)} FROM {start} WHERE {first['ts']} <= 1 UNION "
                f"SELECT {listed(later)} FROM {name} JOIN {step} ON {later['ts']} - {name}.ts IN (1, 2)) "
                + self.reading(name, shape, scope))

    def reading(self, with_query: str, shape: Shape, scope: Scope) -> str:
        """A SELECT that reads the WITH query at least once, as PostgreSQL would not run it otherwise."""
        self.with_queries.append(with_query)
        reads, views = set(self.reads), list(self.views)
        while not re.search(rf"\b{with_query}\b", text := self.select(shape, scope, may_have_with=False)):
            self.reads, self.views[:] = set(reads), views
        self.with_queries.pop()
        return text

    def ordered_item(self, scope: Scope) -> tuple[str, Values, str]:
        """With an order in which only equal rows tie."""
        text, row = self.item(scope)
        row.pop("probability", None)
        return text, row, f"{row[self.rng.choice(NUMBERS)]}{self.rng.choice(['', ' DESC'])}, {listed(row)}"

    def windowed(self, shape: Shape, scope: Scope) -> str:
        text, row, order = self.ordered_item(scope)
        function = self.rng.choice(["row_number()", "rank()", f"lag({row['x']})", f"sum({row['y']})"])
        value = f"{function} OVER ({self.rng.choice(['', 'PARTITION BY ' + row['kind']])} ORDER BY {order})"
        computed = row | dict.fromkeys(self.rng.sample(["x", "y", "ts"], 2), value)
        return f"SELECT {self.select_list(shape, Scope([computed], [row], scope.depth))} FROM {text}"

    def limited(self, shape: Shape, scope: Scope) -> str:
        text, row, order = self.ordered_item(scope)
        return (f"SELECT {self.select_list(shape, Scope([row], [row], scope.depth))} FROM {text} "
                f"ORDER BY {order} {self.rng.choice(['LIMIT 1', 'LIMIT 2', 'OFFSET 1', 'LIMIT 1 OFFSET 1'])}")

    def distinct_on(self, shape: Shape, scope: Scope) -> str:
        text, row, order = self.ordered_item(scope)
        key = row[self.rng.choice(["part", "kind", "y"])]
        return (f"SELECT DISTINCT ON ({key}) {self.select_list(shape, Scope([row], [row], scope.depth))} "
                f"FROM {text} ORDER BY {key}, {order}")

    def pattern(self, may_fail: bool) -> Query:
        while True:
            family = self.rng.choice(["event", "event", "search", "standard", "standard", "gap"])
            query = FAMILIES[family](QueryMaker(self.rng, PATTERN_TABLE))
            if query.skip and query.skip.group.name and not may_fail:
                continue
            hard = "MATCH_NUMBER|UNMATCHED" + "|PREV\\(|NEXT\\(" * bool(query.strategy)
            if not re.search(hard, query.clause()) or self.ungroundable(1):
                return query

    def matched(self, shape: Shape, scope: Scope, outermost: bool = False) -> str:
        # Skipping to a variable can be an error. In a subquery, the plan would decide whether it is met.
        query = self.pattern(may_fail=outermost)
        source, alias = self.relation(scope, nesting=0.3), self.fresh("r")
        if source not in self.tables or not self.tables[source].keeps_order:
            used = [key.column for key in query.order_by] + query.partition_by
            query.order_by += [SortKey(name) for name in COLUMNS if name not in used]
        if query.terms and self.ungroundable(0.2) and self.may_nest(scope, 1):
            test = self.subquery_test(Scope([], [], 1))
            query.terms[self.rng.choice(list(query.terms))].append(SimpleNamespace(sql=f"({test})"))
        if source.startswith("("):
            source += f" {self.fresh('r')}"

        # The drawn measures are of any type: their text tells matches apart.
        everything = ", ".join(f"{alias}.{name}" for name in query.columns())
        digest = f"(hashtext(ROW({everything})::text) & {self.rng.choice([1, 3, 7])})"
        row = dict.fromkeys(COLUMNS, digest)
        for name, measure in ("kind", "LAST(kind)"), ("ts", "FIRST(ts)"), ("y", "count(*)"):
            if name == "kind" or self.chance(0.5):
                row[name] = f"{alias}.m{len(query.measures)}"
                query.measures.append(SimpleNamespace(sql=measure))
        inner = Scope([row], [row], scope.depth)
        return (f"SELECT {self.select_list(shape, inner)} FROM {source} {query.clause()} {alias}"
                + (f" WHERE {self.test(inner)}" if self.chance(0.2) else ""))
