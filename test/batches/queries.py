"""Random chains and runs, which are the patterns that are matched in batches, and a few near misses."""
NUMBERS = ["small", "whole", "price", "level"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
QUANTIFIERS = ["", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}", "{0,2}?"]
# Those that ignore duplicates, and those that only seem to.
OUTER_QUERIES = [
    "SELECT DISTINCT * FROM ({}) AS matches ORDER BY 1, 2",
    "SELECT k, max(n), count(DISTINCT n) FROM ({}) AS matches GROUP BY k ORDER BY k",
    "SELECT k, max(n), count(*) FROM ({}) AS matches GROUP BY k ORDER BY k",
    "SELECT DISTINCT k, count(*) OVER (PARTITION BY k) FROM ({}) AS matches ORDER BY 1",
    "SELECT min(n) FROM ({}) AS matches HAVING count(*) % 2 = 0",
    "SELECT count(*) FROM ({}) AS matches",
]


def comparison(rng, own, other):
    """A term between two rows, each given as a function from a column to its value there."""
    column = rng.choice(NUMBERS)
    a, b, relation = own(column), other(column), rng.choice(COMPARISONS)
    return rng.choice([
        f"{a} {relation} {b}", f"{a} {relation} {b}", f"{a} - {b} {relation} 2", f"{a} {relation} {b} * 2",
        f"abs({a} - {b}) <= 1", f"{a} BETWEEN {b} - 1 AND {b} + 2",
        f"{own('price')} >= {other('price')} * 0.99",
        f"{own('price')} {relation} {other('whole')} + 1.5", f"{own('label')} = {other('label')}",
        f"{own('label')} <> {other('label')}", f"{own('ts')} > {other('ts')}"])


def row_terms(rng, name, kind_share):
    terms = [f"{name}.kind = '{rng.choice('aabbcde')}'"] * (rng.random() < kind_share)
    if rng.random() < 0.2:
        terms.append(rng.choice([f"{name}.whole > 0", f"{name}.price * 2 > {name}.whole",
                                 f"{name}.label <> 'label 1'", f"{name}.level <= 2.5",
                                 f"{name}.label IN ('label 0', 'label 3')"]))
    return terms


def chain(rng, table):
    is_any = rng.random() < 0.4
    names = list("ABCDE"[:rng.randint(1, 3 if is_any else 5)])
    steps = [name + "{2}" * (rng.random() < 0.12) for name in names]
    negated = []
    if len(steps) > 1 and rng.random() < 0.3:
        place = rng.randrange(1, len(steps))
        steps[place] = f"NOT N {steps[place]}"
        negated.append(("N", names if rng.random() < 0.2 else names[:place]))
    if rng.random() < 0.4:
        for place in range(len(steps) - 1, 0, -1):
            if rng.random() < 0.6:
                steps[place:] = [f"({' '.join(steps[place:])})?"]
    if rng.random() < 0.25:
        steps.append("NOT M")
        negated.append(("M", names))

    definitions = {}
    for name, earlier in [(name, names[:place]) for place, name in enumerate(names)] + negated:
        definitions[name] = row_terms(rng, name, 0.9)
        if earlier and rng.random() < 0.45:
            other = rng.choice(earlier)
            navigation = rng.choice(["{}", "{}", "FIRST({})", "LAST({}, 1)"])
            of_other = navigation.format(f"{other}.{{}}").format
            definitions[name].append(comparison(rng, f"{name}.{{}}".format, of_other))
    has_window = is_any or negated or rng.random() < 0.85
    window = f"WITHIN {table.within.format(rng.choice([0, 1, 3, 8]))}" if has_window else ""
    longest = "PREFER LONGEST" * (rng.random() < 0.3)
    strategy = "ANY" if is_any else "NEXT"
    return names, f"SKIP TILL {strategy} MATCH {longest} PATTERN ({' '.join(steps)}) {window}", definitions


def runs(rng, _table):
    names = list("ABCD"[:rng.randint(1, 4)])
    steps = [name + rng.choice(QUANTIFIERS) for name in names + rng.choice([[], [], ["A"]])]
    definitions = {name: row_terms(rng, name, 0.35) for name in names}
    for name in names:
        if rng.random() < 0.5:
            neighbour = rng.choice(["PREV({})", "PREV({})", "NEXT({})", "PREV({}, 3)"])
            definitions[name].append(comparison(rng, str, neighbour.format))
    skip = rng.choice(["", "", "AFTER MATCH SKIP TO NEXT ROW", "PREFER LONGEST"])
    return names, f"{skip} PATTERN ({' '.join(steps)})", definitions


def measure(rng, names):
    name, column = rng.choice(names), rng.choice([*NUMBERS, "id", "id", "ts", "label", "note"])
    return rng.choice([
        f"{name}.{column}", f"FIRST({name}.{column})", f"LAST({column}, 1)", f"FIRST({column}, 2)",
        f"count({name}.*)", f"LAST(coalesce({name}.whole, 0))", f"{name}.price + FIRST(level)"])


def make_query(rng, table):
    names, pattern, definitions = rng.choice([chain, chain, runs])(rng, table)
    defined = [f"{name} AS {' AND '.join(terms)}" for name, terms in definitions.items() if terms]
    has_keys = not table.is_stream or rng.random() < 0.6
    is_summed_up = rng.random() < 0.25
    measures = ["count(*) AS n"] + ([] if has_keys else ["A.whole AS k"])
    measures += [f"{measure(rng, names)} AS m{number}"
                 for number in range(0 if is_summed_up else rng.randint(0, 3))]
    matches = (f"SELECT * FROM events MATCH_RECOGNIZE ({'PARTITION BY who AS k' * has_keys} "
               f"ORDER BY {rng.choice(['ts', 'ts', 'ts, id', 'ts, id, whole'])} "
               f"MEASURES {', '.join(measures)} {pattern} DEFINE {', '.join(defined) or 'A AS true'})")
    return rng.choice(OUTER_QUERIES).format(matches) if is_summed_up else matches
