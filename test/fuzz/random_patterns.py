"""Random pattern trees."""
import math

from patterns import Alternation, Anchor, Exclusion, Not, Permute, Repeat, Sequence, Variable, can_be_empty

BOUNDS = [(0, 1), (0, math.inf), (1, math.inf)] * 3 + [(2, 2), (0, 2), (1, 2), (1, 3), (2, 3), (2, math.inf)]


def tree(rng, depth, leaf, exclusions=False):
    def subtrees(count):
        return [tree(rng, depth - 1, leaf, exclusions) for _ in range(count)]

    shape = rng.choices(["leaf", "repeat", "sequence", "alternation", "permute", "exclusion"],
                        [4, 4, 2, 2, 1, int(exclusions)])[0]
    if depth == 0 or shape == "leaf":
        return leaf()
    if shape == "repeat":
        return Repeat(*subtrees(1), *rng.choice(BOUNDS), greedy=rng.random() < 0.65)
    if shape == "exclusion":
        return Exclusion(*subtrees(1))
    kind = {"sequence": Sequence, "alternation": Alternation, "permute": Permute}[shape]
    return kind(subtrees(rng.choice([2, 2, 2, 3])))


def standard_pattern(rng):
    alphabet = "ABCD"[:rng.randint(2, 4)]

    def leaf():
        if rng.random() < 0.06:
            return rng.choice([Anchor("^"), Anchor("$"), Sequence([])])
        return Variable(rng.choice(alphabet))

    exclusions = rng.random() < 0.3
    return Sequence([tree(rng, rng.randint(1, 3), leaf, exclusions) for _ in range(rng.randint(1, 3))])


def gap_pattern(rng):
    """A Z* B Z*? C and its near misses, of which only some can jump over their gaps."""
    parts = [Variable("A")]
    for name in "BCD"[:rng.choice([1, 2, 2, 3])]:
        least, most = rng.choice([(0, math.inf)] * 8 + [(1, math.inf), (0, 3)])
        if rng.random() < 0.93:
            gap = Repeat(Variable(rng.choice("ZZZZZY")), least, most, greedy=rng.random() < 0.5)
            parts.append(Exclusion(gap) if rng.random() < 0.05 else gap)
        parts.append(Variable(name) if rng.random() < 0.9 else Repeat(Variable(name), *rng.choice(BOUNDS)))
    return Sequence(parts)


def chain_pattern(rng):
    """One that leaves no choice of the next variable."""
    parts = [Variable(name) if rng.random() < 0.85 else Repeat(Variable(name), 2, 2, greedy=True)
             for name in "ABCD"[:rng.randint(1, 4)]]
    for name in "NM"[:rng.choice([0, 0, 1, 1, 2])]:
        parts.insert(rng.randint(1, len(parts)), Not(name))
    for place in range(len(parts) - 1, 0, -1):
        if rng.random() < 0.25 and not can_be_empty(Sequence(parts[place:])):
            parts[place:] = [Repeat(Sequence(parts[place:]), 0, 1, greedy=True)]
    return Sequence(parts)


def runs_pattern(rng):
    """A sequence of variables, each with its quantifier."""
    return Sequence([Repeat(Variable(name), *rng.choice(BOUNDS + [(1, 1)] * 8), greedy=rng.random() < 0.65)
                     for name in rng.choices("ABC", k=rng.randint(1, 4))])


def beside_nots(rng, part, share):
    if rng.random() >= share:
        return part
    one, other = (Not(rng.choice("NNM")) for _ in range(2))
    return Sequence(rng.choice([[one, part]] * 4 + [[part, one], [one, other, part], [one, part, other]]))


def search_pattern(rng):
    """A short one of the kinds that people write, in which a search has much to remember or to skip."""
    not_share = rng.choice([0, 0, 0.5])
    later = "BCD"[:rng.choice([1, 2, 2, 3])]
    parts = [Variable("A"), *(beside_nots(rng, Variable(name), not_share) for name in later)]
    place = rng.randrange(len(parts))
    shape = rng.choice(["plain", "plain", "loop", "loop", "funnel", "permute"])
    if shape == "loop":
        counts = rng.choice([(1, math.inf)] * 4 + [(0, math.inf), (2, math.inf), (1, 3)])
        parts[place] = Repeat(parts[place], *counts)
    elif shape == "funnel":
        while len(parts) > 1 and rng.random() < 0.8 and (len(parts) > 2 or not can_be_empty(parts[-1])):
            is_optional = can_be_empty(parts[-1])
            parts[-2 if is_optional else -1:] = [Repeat(Sequence(parts[-2 if is_optional else -1:]), 0, 1)]
    elif shape == "permute":
        parts[place:] = [Permute(parts[place:])]
    return Sequence(parts)


def event_pattern(rng):
    # Terms between variables have rules of their own where no variable repeats, so favour new names.
    unused = list("ABCDE")

    not_share = rng.choice([0, 0, 0.4])

    def leaf():
        name = unused.pop(0) if unused and rng.random() < 0.85 else rng.choice("ABC")
        return beside_nots(rng, Variable(name), not_share)

    parts = [tree(rng, rng.choice([0, 0, 1, 1, 2]), leaf) for _ in range(rng.choice([1, 2, 2, 3, 3, 4]))]
    for name in "NM"[:rng.choice([0, 0, 0, 0, 1, 1, 2])]:
        parts.insert(rng.randint(0, len(parts)), Not(name))
    return Sequence(parts)
