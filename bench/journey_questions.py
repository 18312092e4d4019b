"""Questions about each of many customers, for acer and in the forms of plain SQL that might be fastest.

Each statement gives one value, n. In a condition, {0} stands for the row's alias and its dot.
"""
from typing import NamedTuple

READER = "journeys_reader"


class Log(NamedTuple):
    """A shop's tables, and the names that differ from one shop to another."""
    table: str
    key: str
    time: str
    kind: str
    region: str
    basket: str  # this and the next three are kinds
    payment: str
    refund: str
    browsing: str
    hidden_region: str  # from the reader, by a policy
    acer_indexes: dict[str, str]  # the columns, by table
    other_tables: list[str]


OWN_LOG = Log("actions", "customer", "happened", "action", "region", "basket", "pay", "return", "browse",
              "islands",
              {"actions": "action, happened, customer, item, price, region, (client->>'app')",
               "calls": "reason, happened, customer"}, ["customers"])
SHARED_LOG = Log("clicks", "user_id", "ts", "event", "country", "add_to_cart", "purchase", "refund", "view",
                 "JP",
                 {"clicks": "event, ts, user_id, product, amount, country, (props->>'device')",
                  "tickets": "topic, ts, user_id"}, ["accounts"])


class Question(NamedTuple):
    name: str
    query: str
    plain: list[str]  # the likely fastest first, since it sets the others' time limit
    view: str | None = None  # if there is one, it is called found, and the query is plain SQL on it
    answer: str | None = None  # if there is none, plain SQL supplies it
    role: str | None = None


def matches(log: Log, clause: str, source: str = "", measures: str = "count(*) AS length") -> str:
    return (f"{source or log.table} MATCH_RECOGNIZE (PARTITION BY {log.key} ORDER BY {log.time} "
            f"MEASURES {measures} {clause})")


def count(rows: str) -> str:
    return f"SELECT count(*) AS n FROM {rows}"


class Pair(NamedTuple):
    """A row a, and a later row b of the same customer within a window."""
    log: Log
    first: str
    second: str  # may name a's columns
    window: str
    second_table: str = ""

    def clause(self, strategy: str = "NEXT", pattern: str = "A B") -> str:
        return (f"SKIP TILL {strategy} MATCH PATTERN ({pattern}) WITHIN INTERVAL '{self.window}' "
                f"DEFINE A AS {self.first.format('')}, B AS {self.second.format('')}")

    def query(self, strategy: str = "NEXT", pattern: str = "A B", source: str = "") -> str:
        return count(matches(self.log, self.clause(strategy, pattern), source))

    def filtered(self, condition: str) -> "Pair":
        return self._replace(first=f"{self.first} AND {condition}", second=f"{self.second} AND {condition}")

    def link(self) -> str:
        key, time = self.log.key, self.log.time
        return f"b.{key} = a.{key} AND b.{time} > a.{time} AND {self.second.format('b.')}"

    def by_existence(self, test: str = "EXISTS") -> list[str]:
        """As the planner likes, and as one probe for each a."""
        log = self.log
        return [count(f"{log.table} a WHERE {self.first.format('a.')} AND {test} ("
                      f"SELECT FROM {self.second_table or log.table} b WHERE {self.link()} "
                      f"AND b.{log.time} <= a.{log.time} + INTERVAL '{self.window}'{fence})")
                for fence in ("", " OFFSET 0")]

    def from_the_second(self) -> list[str]:
        """Every pair: as the planner likes, and as one probe for each b, whose condition must not name a."""
        log = self.log
        return [f"{self.second_table or log.table} b, LATERAL (SELECT a.{log.key}, a.{log.time} "
                f"FROM {log.table} a WHERE {self.first.format('a.')} AND {self.link()} "
                f"AND a.{log.time} >= b.{log.time} - INTERVAL '{self.window}'{fence}) a "
                f"WHERE {self.second.format('b.')}" for fence in ("", " OFFSET 0")]

    def by_either_end(self) -> list[str]:
        distinct = f"SELECT DISTINCT a.{self.log.key}, a.{self.log.time}"
        return [*self.by_existence(),
                *(count(f"({distinct} FROM {pairs}) firsts") for pairs in self.from_the_second())]


def did(action: str) -> str:
    return f"{{0}}action = '{action}'"


def funnel() -> Question:
    """How far each customer ever got."""
    steps, window = ["filter", "basket", "address", "pay"], "INTERVAL '40 minutes'"
    definitions = ", ".join(f"{name} AS action = '{step}'" for name, step in zip("ABCD", steps))
    clause = f"SKIP TILL NEXT MATCH PATTERN (A (B (C D?)?)?) WITHIN {window} DEFINE {definitions}"
    # On a row of step i, start_i is the latest time from which the steps so far lead to it.
    rows = (f"SELECT customer, happened, action, CASE action WHEN '{steps[0]}' THEN happened END AS start_1 "
            f"FROM actions WHERE action IN {tuple(steps)}")
    for i, step in enumerate(steps[1:], 2):
        rows = (f"SELECT *, CASE action WHEN '{step}' THEN max(start_{i - 1}) OVER (PARTITION BY customer "
                f"ORDER BY happened ROWS UNBOUNDED PRECEDING) END AS start_{i} FROM ({rows}) step_{i}")
    reached = " ".join(f"WHEN happened <= start_{i} + {window} THEN {i}" for i in range(1, 5))
    total = ("SELECT count(best) || ' ' || sum(best) AS n "
             "FROM (SELECT max({}) AS best FROM {} GROUP BY customer) bests")
    return Question("funnel", total.format("length", matches(OWN_LOG, clause)),
                    [total.format(f"CASE {reached} END", f"({rows}) steps")])


def sessions() -> list[Question]:
    """How many there are and how long they last: everyone's, and one customer's from a view."""
    pause = "INTERVAL '20 minutes'"
    found = matches(OWN_LOG, f"PATTERN (A B*) DEFINE B AS happened - PREV(happened) <= {pause}",
                    measures="LAST(happened) - FIRST(happened) AS lasted")
    total = "SELECT count(*) || ' ' || (extract(epoch FROM sum(lasted)) * 1000000)::bigint AS n FROM "
    by_gaps = (f"SELECT count(*) - count(*) FILTER (WHERE gap <= {pause}) || ' ' || "
               f"sum(round(date_part('epoch', gap) * 1000000)::bigint) FILTER (WHERE gap <= {pause}) "
               "AS n FROM (SELECT happened - "
               "lag(happened) OVER (PARTITION BY customer ORDER BY happened) AS gap FROM actions{}) gaps")
    one = " WHERE customer = 200"
    return [Question("sessions", total + found, [by_gaps.format("")]),
            Question("one user", f"{total}found{one}", [by_gaps.format(one)], view=f"SELECT * FROM {found}")]


def burst() -> Question:
    """A card is declined four times, and then accepted."""
    pair = Pair(OWN_LOG, did("declined"), did("pay"), "12 minutes")
    runs = ("(SELECT customer, happened + INTERVAL '12 minutes' AS deadline, lead(happened, 3) OVER "
            "(PARTITION BY customer ORDER BY happened) AS happened FROM actions WHERE action = 'declined') a")
    return Question("burst", pair.query(pattern="A{4} B"), [
        count(f"{runs} WHERE a.happened < deadline AND EXISTS ("
              f"SELECT FROM actions b WHERE {pair.link()} AND b.happened <= deadline{fence})")
        for fence in (" OFFSET 0", "")])


def adjacent() -> Question:
    """A crash straight after a declined card."""
    def by_probe(action: str, later: str, direction: str, other: str) -> str:
        return count(f"actions a WHERE action = '{action}' AND '{other}' = (SELECT action FROM actions b "
                     f"WHERE b.customer = a.customer AND b.happened {later} a.happened "
                     f"ORDER BY happened {direction} LIMIT 1)")

    clause = "PATTERN (A B) DEFINE A AS action = 'declined', B AS action = 'crash'"
    return Question("adjacent", count(matches(OWN_LOG, clause)), [
        by_probe("declined", ">", "ASC", "crash"), by_probe("crash", "<", "DESC", "declined"),
        count("(SELECT action, lag(action) OVER (PARTITION BY customer ORDER BY happened) AS previous "
              "FROM actions) pairs WHERE previous = 'declined' AND action = 'crash'")])


def by_next_payment(keys: str, window: str, outcome: str) -> str:
    """Counts baskets, in one pass backwards."""
    return count(f"(SELECT action, happened, min(happened) FILTER (WHERE action = 'pay') OVER (PARTITION BY "
                 f"{keys} ORDER BY happened DESC ROWS UNBOUNDED PRECEDING) AS paid FROM actions "
                 f"WHERE action IN ('basket', 'pay')) baskets "
                 f"WHERE action = 'basket' AND (paid <= happened + INTERVAL '{window}') IS {outcome}")


def own_questions() -> list[Question]:
    log = OWN_LOG
    unpaid = Pair(log, did("basket"), did("pay"), "6 hours")
    bought = Pair(log, did("basket"), did("pay") + " AND {0}item = a.item", "96 hours")
    returned = Pair(log, did("pay") + " AND {0}price > 250", did("return"), "120 hours")
    moved = Pair(log, did("sign_in"), did("sign_in") + " AND {0}region <> a.region", "3 hours")
    at_kiosk = Pair(log, did("browse") + " AND {0}client->>'app' = 'kiosk'", did("pay"), "15 minutes")
    called = Pair(log, did("crash"), "{0}reason = 'fault'", "45 minutes", second_table="calls")
    both_logs = ("(SELECT customer, happened, action FROM actions "
                 "UNION ALL SELECT customer, happened, reason FROM calls) AS log")
    crashed = Pair(log, did("address"), did("crash"), "8 minutes")
    of_traders = "(SELECT actions.* FROM actions JOIN customers USING (customer) WHERE tier = 'trade') AS log"
    is_trader = " AND {0}customer IN (SELECT customer FROM customers WHERE tier = 'trade')"
    soon = bought._replace(window="30 minutes")
    since = "'2024-09-29 06:00+00'"
    everyone, one_customer = sessions()
    return [
        funnel(),
        Question("absent", unpaid.query(pattern="A NOT B"),
                 [*unpaid.by_existence("NOT EXISTS"), by_next_payment("customer", "6 hours", "NOT TRUE")]),
        everyone,
        burst(),
        Question("same product", bought.query(),
                 [*bought.by_existence(), by_next_payment("customer, item", "96 hours", "TRUE")]),
        Question("rare", returned.query("ANY"), [*map(count, returned.from_the_second())]),
        Question("travel", moved.query(), moved.by_existence()),
        adjacent(),
        Question("property", at_kiosk.query(), at_kiosk.by_either_end()),
        Question("two tables", called._replace(second=did("fault")).query(source=both_logs),
                 called.by_either_end()),
        Question("joined", crashed.query(source=of_traders),
                 crashed._replace(first=crashed.first + is_trader).by_either_end()),
        one_customer,
        Question("latest", count(f"found WHERE began >= {since}"),
                 soon.filtered(f"{{0}}happened >= {since}").by_existence(),
                 view=f"SELECT * FROM {matches(log, soon.clause(), measures='A.happened AS began')}"),
    ]


def source_questions(log: Log) -> list[Question]:
    """Asked of either shop."""
    def kind(name: str) -> str:
        return f"{{0}}{log.kind} = '{name}'"

    few = f"{{0}}{log.key} BETWEEN 900 AND 920"
    chosen = Pair(log, kind(log.browsing), kind(log.basket), "5 minutes")
    refunded = Pair(log, kind(log.payment), kind(log.refund), "48 hours")
    return [
        Question("source filter",
                 chosen.query(source=f"(SELECT * FROM {log.table} WHERE {few.format('')}) AS log"),
                 chosen.filtered(few).by_either_end()),
        Question("row security", refunded.query("ANY"), [*map(count, refunded.from_the_second())],
                 role=READER),
    ]
