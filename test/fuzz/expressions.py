"""Conditions and measures, each as SQL text beside the Python that computes it. None is null."""
import operator
from dataclasses import dataclass
from typing import Callable, NamedTuple


class Step(NamedTuple):
    """One row of a match."""
    position: int
    variable: str
    excluded: bool = False


class Scope(NamedTuple):
    """What an expression can see."""
    rows: list  # of the partition
    running: tuple  # the match's steps, up to the current one
    final: tuple = ()
    match_number: int = 0


class Group(NamedTuple):
    """The rows that a qualifier stands for: a variable's, a subset's, or with no name all of them."""
    name: str = ""
    members: tuple = ()

    def qualify(self, column):
        return f"{self.name}.{column}" if self.name else column

    def steps(self, scope, semantics=""):
        steps = scope.final if semantics == "FINAL " else scope.running
        return [step for step in steps if not self.name or step.variable in self.members]


def variable(name):
    return Group(name, (name,))


@dataclass
class Expression:
    sql: str
    value: Callable
    plain: frozenset = frozenset()  # the variables whose columns it names outside any function


def constant(value, sql=None):
    return Expression(sql or repr(value), lambda scope: value)


def column(group, name, bare=False):
    """With `bare`, the text leaves out the variable, as it may in the variable's own definition."""
    sql = name if bare else group.qualify(name)
    return Expression(sql, navigate("LAST", group, name).value, frozenset(group.members))


def navigate(end, group, name, offset=0, semantics=""):
    return shift(0, end, group, name, offset, semantics)


def shift(distance, end, group, name, offset=0, semantics=""):
    """PREV or NEXT of FIRST or LAST. An `end` of None is the LAST that a plain column implies."""
    def value(scope):
        steps = group.steps(scope, semantics)
        if offset >= len(steps):
            return None
        position = steps[offset if end == "FIRST" else -1 - offset].position + distance
        return scope.rows[position][name] if 0 <= position < len(scope.rows) else None

    sql = group.qualify(name)
    if end:
        sql = f"{semantics}{end}({sql}{f', {offset}' if offset else ''})"
    if distance:
        function = "NEXT" if distance > 0 else "PREV"
        sql = f"{function}({sql}{f', {abs(distance)}' if abs(distance) > 1 else ''})"
    return Expression(sql, value)


def ignoring_nulls(function, if_none=None):
    def fold(values):
        present = [value for value in values if value is not None]
        return function(present) if present else if_none
    return fold


AGGREGATES = {
    "count({})": ignoring_nulls(len, 0),
    "count(DISTINCT {})": ignoring_nulls(lambda values: len(set(values)), 0),
    "sum({})": ignoring_nulls(sum),
    "sum({} - 2)": ignoring_nulls(lambda values: sum(value - 2 for value in values)),
    "sum(DISTINCT {})": ignoring_nulls(lambda values: sum(set(values))),
    "min({})": ignoring_nulls(min),
    "max({})": ignoring_nulls(max),
    "sum({0}) FILTER (WHERE {0} > 2)": ignoring_nulls(lambda values: sum(v for v in values if v > 2) or None),
}


def aggregate(form, group, name, semantics=""):
    fold = AGGREGATES.get(form, lambda values: values or None)
    return Expression(semantics + form.format(group.qualify(name)),
                      lambda s: fold([s.rows[step.position][name] for step in group.steps(s, semantics)]))


def array_of(group, name, semantics=""):
    return aggregate("array_agg({})", group, name, semantics)


def count_rows(group, semantics=""):
    return Expression(f"{semantics}count({group.qualify('*')})", lambda s: len(group.steps(s, semantics)))


def classifier(group=Group(), back=0):
    def value(scope):
        steps = group.steps(scope)
        return steps[-1 - back].variable if back < len(steps) else None

    sql = f"CLASSIFIER({group.name})"
    return Expression(f"LAST({sql}, {back})" if back else sql, value)


CLASSIFIERS = Expression("array_agg(CLASSIFIER())", lambda s: [step.variable for step in s.running] or None)
MATCH_NUMBER = Expression("MATCH_NUMBER()", lambda scope: scope.match_number)

COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
               ">=": operator.ge}
OPERATORS = COMPARISONS | {"+": operator.add, "-": operator.sub}


def apply(form, function, *arguments, strict=True):
    def value(scope):
        values = [argument.value(scope) for argument in arguments]
        return None if strict and None in values else function(*values)

    return Expression(form.format(*(argument.sql for argument in arguments)), value,
                      frozenset().union(*(argument.plain for argument in arguments)))


def binary(left, symbol, right):
    return apply(f"{{}} {symbol} {{}}", OPERATORS[symbol], left, right)


def either(left, right):
    def three_valued(a, b):
        return True if a or b else None if None in (a, b) else False

    return apply("({} OR {})", three_valued, left, right, strict=False)


def negation(operand):
    return apply("NOT ({})", operator.not_, operand)


def is_null(operand):
    return apply("{} IS NULL", lambda value: value is None, operand, strict=False)


def one_of(operand, values):
    return apply(f"{{}} IN ({', '.join(map(repr, values))})", lambda value: value in values, operand)


def between(operand, low, high):
    return apply(f"{{}} BETWEEN {low} AND {high}", lambda value: low <= value <= high, operand)
