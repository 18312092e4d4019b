"""Random tables steps (id, kind, key) of any {size}, and SKIP TILL patterns that should be linear on them."""
RANDOM = "(hashint4(id * {}) & 65535)"

CYCLE = ("CREATE TABLE steps AS SELECT id, id::float8 AS place, DATE '2000-01-01' + id AS day, "
         "TIMESTAMPTZ '2000-01-01' + id * INTERVAL '1 s' AS ts, id / 3 AS key, id::bigint / 3 AS wide, "
         "substr('abc', 1 + id % 3, 1) AS kind FROM generate_series(1, {size}) AS id")
WINNER = "AFTER MATCH SKIP TO NEXT ROW SKIP TILL ANY MATCH"


def fixed(order, mode, pattern, term):
    """The term goes with C. No row is an N."""
    return CYCLE, (f"ORDER BY {order} MEASURES count(*) AS n {mode} PATTERN {pattern} "
                   f"DEFINE A AS kind = 'a', B AS kind = 'b', C AS kind = 'c' AND {term}"
                   + ", N AS kind = 'n'" * ("NOT" in pattern))


def excluding(pattern, strategy="ANY", **terms):
    """Funnels over rows that are A, B, N and C in turn, so that an N lies before each C."""
    table = ("CREATE TABLE steps AS SELECT id, substr('abnc', 1 + id % 4, 1) AS kind "
             "FROM generate_series(1, {size}) AS id")
    return table, (f"ORDER BY id MEASURES count(*) AS n SKIP TILL {strategy} MATCH PREFER LONGEST "
                   f"PATTERN {pattern} DEFINE "
                   + ", ".join(f"{name} AS kind = '{name.lower()}' AND {terms.get(name, 'true')}"
                               for name in "ABCN"))


FIXED_CASES = {
    "a funnel with an exclusion": fixed("id", "SKIP TILL ANY MATCH PREFER LONGEST",
                                        "(A (NOT N B (NOT N C)?)?)", "key < 0"),
    "a gap with an exclusion": fixed("id", WINNER, "(A NOT N B NOT N C)", "C.id > B.id + {size} / 2"),
    "a gap downward": fixed("id DESC", WINNER, "(A B C)", "C.id < B.id - {size} / 2"),
    "a gap in floats": fixed("place", WINNER, "(A B C)", "C.place > B.place + {size} / 2"),
    "a gap in dates": fixed("day", WINNER, "(A B C)", "C.day > B.day + {size} / 2 * INTERVAL '1 day'"),
    "a day of unknown length": fixed("ts", "SKIP TILL NEXT MATCH", "(A B C)",
                                     "C.ts > B.ts + INTERVAL '1 day'"),
    "equalities across types": fixed("id", "SKIP TILL ANY MATCH", "(A B C)",
                                     "C.wide = A.key AND C.wide = B.key"),
    "equalities of rows": fixed("id", "SKIP TILL ANY MATCH", "(A B C)",
                                "(C.key, C.wide) = (A.key, A.wide) AND (C.key, C.wide) = (B.key, B.wide)"),
    "an equality across a loop": fixed("id", "SKIP TILL NEXT MATCH PREFER LONGEST", "(A B+ C)",
                                       "C.id = A.id"),
    "an equality after an exclusion": excluding("(A (B (NOT N C)?)?)", C="C.id = A.id"),
    "a far equality after an exclusion": excluding("(A (B (NOT N C)?)?)", C="C.id = A.id + 3 + {size} / 2"),
    "a rare step after an exclusion": excluding("(A (NOT N B (B (NOT N C)?)?)?)", C="id > {size} - 9"),
    "a gap before a loop": excluding("(A B+ NOT N C)", "NEXT", B="B.id > A.id + {size} / 4"),
    "a computed sum": fixed("id", WINNER, "(A+ B C) WITHIN 90", "sum(A.key * A.id) > 1e12"),
    "a threshold with an exclusion": fixed("id", WINNER, "(A (NOT N A)* NOT N B C) WITHIN 90",
                                           "count(DISTINCT A.kind || A.id) >= 25"),
}


def make_table(rng):
    letters = "".join(rng.sample("abcdn", 5) + rng.choices("abcdn", k=rng.randint(0, 3)))
    place = rng.choice([f"id % {len(letters)}", f"{RANDOM.format(3)} % {len(letters)}",
                        f"(id - 1) * {len(letters)} / {{size}}"])
    kind = f"substr('{letters}', 1 + {place}, 1)"
    # A few kinds come only at the start or at the end, so that most partial matches fail, but not at once.
    rare = rng.sample("bcd", rng.randint(0, 2))
    for letter in rare:
        kind = f"replace({kind}, '{letter}', 'z')"
    for letter in rare:
        place = rng.choice(["", "{size} - ", "{size} - "]) + str(rng.randint(1, 9))
        kind = f"CASE id WHEN {place} THEN '{letter}' ELSE {kind} END"
    key = rng.choice(["id % 7", "id / 5", "id", f"{RANDOM.format(5)} % ({{size}} / 10)", "ascii(kind) / 99"])
    return (f"CREATE TABLE steps AS SELECT id, kind, {key} AS key "
            f"FROM generate_series(1, {{size}}) AS id, LATERAL (SELECT {kind} AS kind) AS own")


def make_clause(rng):
    names = "ABCD"[:rng.randint(2, 4)]
    terms = {name: [f"kind = '{name.lower()}'"] for name in names + "N"}
    steps = ["NOT N " * (name != "A" and rng.random() < 0.2) + name for name in names]
    strategy = rng.choice(["ANY", "NEXT"])
    shape = rng.choice(["sequence", "sequence", "funnel", "loop", "branch"])
    loop = ""
    unnamed = ""  # in the terms of other variables
    if shape == "funnel":
        for place in range(len(steps) - 1, 0, -1):
            steps[place:] = [f"({' '.join(steps[place:])})?"]
    elif shape == "loop":
        place = rng.randrange(len(steps))
        steps[place] = f"({steps[place]})+"
        loop = names[place]
        unnamed = loop * (strategy == "ANY")
    elif shape == "branch" and len(steps) > 2:
        steps[1:3] = [f"({steps[1]} | {steps[2]})"]
        unnamed = "BC"

    relation = rng.choice(["none", "equality", "equality", "gap"])
    for place, name in enumerate(names[1:], 1):
        others = [other for other in names[:place] if other not in unnamed and rng.random() < 0.6]
        if relation == "equality":
            tied = others[-1:] if shape == "funnel" else others
            terms[name] += [f"{name}.key = {other}.key" for other in tied]
        elif relation == "gap" and others:
            terms[name].append(f"{name}.id > {others[-1]}.id + {rng.choice(['0', '100', '{size} / 4'])}")
    if "NOT" not in "".join(steps):
        del terms["N"]
    skip = rng.choice(["", "", "AFTER MATCH SKIP PAST LAST ROW", "AFTER MATCH SKIP TO NEXT ROW"])
    longest = rng.random() < 0.3 and "PREFER LONGEST"
    clause = " ".join(filter(None, [
        "ORDER BY id MEASURES count(*) AS n",
        skip, f"SKIP TILL {strategy} MATCH", longest,
        f"PATTERN ({' '.join(steps)}) DEFINE",
        ", ".join(f"{name} AS {' AND '.join(own)}" for name, own in terms.items())]))
    if loop and (skip or longest):
        # The manual lists a wide gap after a loop among the costly conditions.
        return clause.replace(f"{loop}.id + {{size}} / 4", f"{loop}.id + 100")
    return clause
