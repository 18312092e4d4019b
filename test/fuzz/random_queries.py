"""Random queries: event patterns, standard patterns, those with gaps, for batches and for long searches."""
import expressions as e
from expressions import Group, binary, column, constant, variable
from patterns import Exclusion, Not, Repeat, names, outer_nots, walk
from query import Query, Skip, SortKey, Window
from random_expressions import Expressions
from random_patterns import (chain_pattern, event_pattern, gap_pattern, runs_pattern, search_pattern,
                             standard_pattern)


class QueryMaker:
    def __init__(self, rng, table):
        self.rng = rng
        self.table = table
        self.width = rng.choice([0, 1, 2, 3, 4, 6, 9] if table.size < 20 else [2, 4, 7, 12])

    def chance(self, share):
        return self.rng.random() < share

    def event_query(self):
        rng = self.rng
        query = self.begin(event_pattern(rng), rng.choice(["ANY", "NEXT"]))
        if self.chance(0.4 if self.table.size < 20 else 0.75):
            self.add_within(query)
        for name in self.variables:
            query.terms[name] = self.condition(name, kind_share=0.9)
        return self.finish_event_query(query, window_share=0.3 if self.table.size < 20 else 0.9)

    def finish_event_query(self, query, window_share):
        for name in names(query.pattern, Not):
            query.terms[name] = self.negated_condition(name)
        self.bound_outer_nots(query)
        query.prefers_longest = self.chance(0.3)
        if not query.within and self.chance(window_share):
            self.add_window_terms(query)
        if self.chance(0.35):
            self.add_skip(query)
        if self.chance(0.2):
            query.all_rows = ""
        query.measures = self.any_measures(query)
        return query

    def bound_outer_nots(self, query):
        for is_last in False, True:
            for name in sorted(outer_nots(query.pattern, is_last)):
                if self.chance(0.25):
                    self.add_within(query)
                if query.within and self.chance(0.8):
                    continue
                query.order_by = query.order_by or [SortKey("ts")]
                origin = self.rng.choice([column(variable(self.rng.choice(self.variables)), "ts")] * 4
                                         + [e.navigate("FIRST", Group(), "ts")])
                query.terms[name].append(self.make.window_term(
                    name, origin, self.rng.randint(0, 5), query.order_by[0].descending == is_last))

    def search_query(self):
        """On few enough rows that the reference needs no window."""
        rng = self.rng
        query = self.begin(search_pattern(rng), rng.choice(["ANY", "ANY", "NEXT"]))
        make = self.make
        repeats = any(isinstance(node, Repeat) and node.most > 1 for node in walk(query.pattern))
        rows = 18 if repeats and query.strategy == "ANY" else rng.choice([30, 60])
        last_id = round(rows / (1 - self.table.filler_share))
        query.source_filter = binary(column(Group(), "id"), "<=", constant(last_id))
        key = rng.choice(["y", "part"])
        for place, name in enumerate(self.variables):
            terms = query.terms[name] = [make.kind_term(name)]
            for other in self.variables[:place]:
                earlier = variable(other)
                terms += rng.choice([[]] * 3 + [[make.equality_term(name, other, key)]] * 2 + [
                    [make.limit_term(name, column(earlier, "ts"))], [make.joining_term(name, [other])],
                    [make.threshold_term(earlier)] * repeats, [make.threshold_term(Group())] * repeats])
            if self.chance(0.1):
                terms.append(make.history_term(name, make.groups))
        if self.chance(0.15):
            self.add_within(query)
        return self.finish_event_query(query, window_share=0.05)

    def standard_query(self):
        query = self.begin(standard_pattern(self.rng))
        if self.chance(0.15):
            self.add_within(query)
        for name in self.variables:
            query.terms[name] = self.condition(name, kind_share=0.55)
            if self.chance(0.03):
                query.terms[name].append(self.make.compare(e.MATCH_NUMBER, constant(2)))
        if self.chance(0.1):
            self.add_window_terms(query)
        self.add_standard_options(query, all_rows_share=0.4)
        query.measures = self.any_measures(query)
        return query

    def gap_query(self):
        query = self.begin(gap_pattern(self.rng))
        events = [name for name in self.variables if name not in "YZ"]
        for name in self.variables:
            wildcard = name not in events and self.chance(0.92)
            anything = [constant(True, "true")] * self.chance(0.3)
            query.terms[name] = anything if wildcard else self.condition(name, 0.95, events)
        if self.chance(0.25):
            self.add_within(query)
        elif self.table.size > 20 or self.chance(0.8):
            self.add_window_terms(query)
        self.add_standard_options(query, all_rows_share=0.08)
        # A measure that looks into a gap may rule out the jump, so most have none.
        query.measures = [column(variable(name), "id") for name in events]
        query.measures += [self.make.measure(False)] * self.chance(0.4)
        return query

    def batch_query(self):
        rng = self.rng
        is_chain = self.chance(0.6)
        query = (self.begin(chain_pattern(rng), rng.choice(["ANY", "NEXT"])) if is_chain
                 else self.begin(runs_pattern(rng)))
        query.order_by = [SortKey("ts")] + [SortKey("id")] * self.chance(0.3)
        make = self.make
        for place, name in enumerate(self.variables):
            query.terms[name] = [make.kind_term(name)] * self.chance(0.9 if is_chain else 0.5)
            if is_chain and place > 0 and self.chance(0.4):
                query.terms[name].append(make.joining_term(name, self.variables[:place]))
            elif not is_chain and self.chance(0.4):
                query.terms[name].append(make.neighbour_term(name))
        for name in names(query.pattern, Not):
            query.terms[name] = [make.kind_term(name)]
            query.terms[name] += [make.joining_term(name, self.variables)] * self.chance(0.4)
        query.prefers_longest = self.chance(0.3)
        if is_chain:
            self.add_within(query)
        elif self.chance(0.3):
            query.skip = Skip("TO NEXT ROW")
        query.measures = [column(variable(name), "id") for name in self.variables]
        query.measures += [e.count_rows(rng.choice(make.groups)),
                           make.navigation(rng.choice(make.groups), "x")]
        return query

    def begin(self, pattern, strategy=""):
        rng = self.rng
        while not names(pattern):
            pattern = standard_pattern(rng)
        query = Query(pattern, strategy)
        self.variables = names(pattern)
        if self.chance(0.25):
            query.subsets = [Group("U", tuple(rng.sample(self.variables, min(2, len(self.variables)))))]
        self.make = Expressions(rng, self.table.clock, self.variables, query.subsets)
        if self.chance(0.3):
            query.partition_by = rng.choice([["part"], ["part"], ["part", "y"]])
        if self.chance(0.88):
            descending = self.chance(0.15)
            query.order_by = [SortKey("ts", descending, descending != self.chance(0.1))]
            query.order_by += rng.choice([[]] * 5 + [[SortKey("id")], [SortKey("x", True, True)]])
        if self.chance(0.1):
            query.source_filter = self.make.compare(column(Group(), self.make.attribute()), constant(1))
        return query

    def condition(self, name, kind_share, events=None):
        make = self.make
        others = [other for other in events or self.variables if other != name]
        earlier = [other for other in others if self.variables.index(other) < self.variables.index(name)]
        terms = [make.kind_term(name)] * self.chance(kind_share) + [make.row_term(name)] * self.chance(0.2)
        if others and self.chance(0.35 if earlier else 0.08):
            terms.append(make.joining_term(name, earlier if earlier and self.chance(0.85) else others))
        if self.chance(0.06):
            terms.append(make.neighbour_term(name))
        if self.chance(0.04 if events else 0.12):
            terms.append(make.history_term(name, make.groups))
        if self.chance(0.02):
            terms.append(make.classifier_term())
        self.rng.shuffle(terms)
        return terms

    def negated_condition(self, name):
        make = self.make
        return [make.kind_term(name)] + self.rng.choice([
            [], [], [make.row_term(name)], [make.neighbour_term(name)],
            [make.joining_term(name, self.variables)], [make.history_term(name, make.named_groups)],
            [make.equality_term(name, self.variables[0], "y")],
            [make.limit_term(name, column(variable(self.rng.choice(self.variables)), "ts"))]])

    def add_within(self, query):
        query.order_by = query.order_by or [SortKey("ts")]
        query.within = Window(self.width, self.table.clock.within.format(self.width))

    def add_window_terms(self, query):
        """Most bound the whole match. The rest tempt the planner to infer a window that is not there."""
        descending = bool(query.order_by) and query.order_by[0].descending != self.chance(0.05)
        variables = self.variables
        for previous, name in zip(variables, variables[1:]):
            first, other = variable(variables[0]), variable(self.rng.choice(variables))
            origins = [column(first, "ts"), column(variable(previous), "ts"), column(other, "ts"),
                       e.navigate("FIRST", self.rng.choice([Group(), first, other]), "ts"), None]
            [origin] = self.rng.choices(origins, [14, 2, 1, 3, 1])
            if origin:
                width = self.width + self.rng.choice([0, 0, 0, 0, 1, 3])
                query.terms[name].append(self.make.window_term(name, origin, width, descending))

    def add_skip(self, query):
        to = self.rng.choice(["PAST LAST ROW", "TO NEXT ROW"] * 3 + ["TO", "TO FIRST", "TO LAST"])
        # Skipping to the first variable is nearly always an error.
        groups = self.make.named_groups[1:] or self.make.named_groups
        query.skip = Skip(to) if to.endswith("ROW") else Skip(to, self.rng.choice(groups))

    def add_standard_options(self, query, all_rows_share):
        query.prefers_longest = self.chance(0.2)
        if self.chance(0.7):
            self.add_skip(query)
        if self.chance(all_rows_share):
            excludes = any(isinstance(node, Exclusion) for node in walk(query.pattern))
            query.all_rows = self.rng.choice(["", "SHOW EMPTY MATCHES", "OMIT EMPTY MATCHES"]
                                             + ["WITH UNMATCHED ROWS"] * (not excludes))

    def any_measures(self, query):
        # What is measured decides what the engine keeps of a match, so not every query asks for it all.
        whole_match = [e.array_of(Group(), "id"), e.CLASSIFIERS]
        last_rows = [column(variable(name), "id") for name in self.variables]
        extra = [self.make.measure(query.all_rows is not None) for _ in range(self.rng.randint(0, 3))]
        return self.rng.choice([whole_match, last_rows, [e.navigate("FIRST", Group(), "id")]]) + extra


FAMILIES = {
    "event": QueryMaker.event_query,
    "standard": QueryMaker.standard_query,
    "gap": QueryMaker.gap_query,
    "batch": QueryMaker.batch_query,
    "search": QueryMaker.search_query,
}
