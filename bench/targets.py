"""The figures that acer aims at, and whether a run reached them."""
from results import Row, Table

AT_LEAST, AT_MOST = "at least", "at most"
# By the key under which a part gives the figure.
TARGETS = {
    "any, joins": ("`any` queries: joins / acer", AT_LEAST, 20),
    "next, joins": ("`next` queries: joins / acer", AT_LEAST, 20),
    "any, DuckDB": ("`any` queries: DuckDB / acer", AT_LEAST, 10),
    "greedy, joins": ("`greedy` queries: joins / acer", AT_LEAST, 10),
    "reluctant, joins": ("`reluctant` queries: joins / acer", AT_LEAST, 10),
    "sweep, DuckDB": ("the sweep at selectivity 0.3: DuckDB / acer", AT_LEAST, 3),
    "real": ("real questions: joins / acer", AT_LEAST, 15),
    "real, worst": ("the worst real question: joins / acer", AT_LEAST, 3),
    "journeys, B-trees": ("the worst journey, with B-trees alone: acer / plain SQL", AT_MOST, 1.25),
    "journeys, both": ("the worst journey, with acer indexes too: acer / plain SQL", AT_MOST, 1.25),
    "journeys": ("journeys: plain SQL / acer", AT_LEAST, 10),
    "journeys, DuckDB": ("journeys: DuckDB / acer", AT_LEAST, 3),
    "worst journey, DuckDB": ("the worst journey: DuckDB / acer", AT_LEAST, 1),
    "journeys, own": ("the worst journey: acer indexes alone / with B-trees too", AT_MOST, 2),
    "journeys, bytes": ("the journeys' index: bytes an event", AT_MOST, 25),
    "journeys, sessions": ("sessions: alone / with one worker", AT_LEAST, 1.7),
    "journeys, funnel": ("the funnel: alone / with one worker", AT_LEAST, 1.7),
    "journeys, scale": ("ten times the users: growth of the journeys' time", AT_MOST, 12),
    "source filter": ("a selective filter on the source: acer / plain SQL", AT_MOST, 1.25),
    "row security": ("a table under row security: acer / plain SQL", AT_MOST, 1.25),
    "vshape": ("V shape: window functions / acer", AT_LEAST, 1),
    "size": ("index: bytes an event", AT_MOST, 10),
    "build": ("build: covering B-tree / acer", AT_LEAST, 3),
    "copy": ("`COPY`: covering B-tree / acer", AT_LEAST, 1),
    "exact": ("inference: exact / certain", AT_MOST, 3),
    "sampled": ("inference: sampled at width 0.05 / certain", AT_MOST, 3),
    "sequences": ("ten times the uncertain rows of one key: greatest growth of exact inference", AT_MOST, 15),
    "why": ("`acer.why` / `acer.probability`", AT_MOST, 3),
    "one key": ("all of 10,000 keys / one", AT_LEAST, 100),
    "auto": ("the worst rule: `'auto'` / the better of `'exact'` and `'sample'`", AT_MOST, 2),
    "refresh, rare pattern": ("100 new events, rare pattern: full inference / refresh", AT_LEAST, 50),
    "refresh, common pattern": ("100 new events, common pattern: full inference / refresh", AT_LEAST, 50),
    "refresh, uncertain pattern": ("100 new events, uncertain pattern: full inference / refresh",
                                   AT_LEAST, 50),
    "refresh, scale": ("ten times the history: growth of refresh time", AT_MOST, 1.5),
    "watched copy": ("`COPY`: watched / unwatched", AT_MOST, 1.33),
    "watched inserts": ("single-row inserts: watched / unwatched rate", AT_LEAST, 0.85),
    "watched inserts, commits": ("the same from a procedure that commits each", AT_LEAST, 0.85),
    "commits, memory": ("ten times the commits in a procedure: growth of memory by the watch", AT_MOST, 1.1),
    "commit to alert": ("from commit to alert: median ms", AT_MOST, 10),
    "window to alert": ("from a window's closing to its alert: median ms", AT_MOST, 50),
    "idle worker": ("an idle worker: % of a core", AT_MOST, 1),
    "watches, making": ("twenty times the watches: growth of the time to make them", AT_MOST, 30),
    "watches, idle": ("twenty times the watches: growth of an idle refresh", AT_MOST, 30),
    "watches, one change": ("one change: beside 1,000 watches / alone", AT_MOST, 1.2),
    "Citus": ("Citus: fetching the table / a selective pattern", AT_LEAST, 10),
    "Citus, rows": ("Citus: rows fetched for each match", AT_MOST, 1),
    "scale, query": ("ten times the events: growth of query time", AT_MOST, 12),
    "scale, build": ("ten times the events: growth of build time", AT_MOST, 12),
    "scale, memory": ("ten times the events: growth of memory", AT_MOST, 1.1),
    "parallel": ("a long query: alone / with one worker", AT_LEAST, 1.7),
}


def targets_table(figures: dict[str, float]) -> Table:
    rows: dict[str, Row] = {}
    for key, (work, sense, bound) in TARGETS.items():
        verdict = "not measured"
        if (figure := figures.get(key)) is not None:
            verdict = "yes" if (figure >= bound if sense == AT_LEAST else figure <= bound) else "**no**"
        rows[work] = {"figure": figure, "target": f"{sense} {bound}", "met": verdict}
    return Table("Targets", "work", rows)
