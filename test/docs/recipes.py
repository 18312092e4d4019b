"""By heading in docs/recipes.md: more rows for the recipe's table, and its question in plain SQL.

No two of the added rows share a time, so the plain queries need no rule for ties.
"""


def drawn(salt, count):
    return f"(hashint4(n * {salt}) & 65535) % {count}"


def one_of(salt, *choices):
    return f"(ARRAY{list(choices)})[1 + {drawn(salt, len(choices))}]"


def rows(table, *columns):
    return f"INSERT INTO {table} SELECT {', '.join(columns)} FROM generate_series(1, 3000) AS n"


TIME = "TIMESTAMP '2025-04-01' + n * INTERVAL '{}'"
WHO = f"'p' || {drawn(3, 8)}"

FUNNEL = """
    SELECT v.visitor, v.ts, best.carted::time, best.paid::time, 1 + num_nonnulls(best.carted, best.paid)
    FROM visits v LEFT JOIN LATERAL (
        SELECT c.ts AS carted, p.ts AS paid
        FROM (SELECT least(min(ts), v.ts + INTERVAL '1 hour') AS ts FROM visits
              WHERE visitor = v.visitor AND action = 'logout' AND ts > v.ts) AS deadline
        JOIN visits c ON c.visitor = v.visitor AND c.action = 'cart' AND c.ts > v.ts AND c.ts <= deadline.ts
        LEFT JOIN visits p ON p.visitor = v.visitor AND p.action = 'pay' AND p.item = c.item
                          AND p.ts > c.ts AND p.ts <= deadline.ts
        ORDER BY p.ts, c.ts LIMIT 1) AS best ON true
    WHERE v.action = 'view'"""

RETENTION = """
    SELECT date_trunc('week', s.day)::date, (r.day - s.day) / 7, count(DISTINCT s.who)
    FROM activity s JOIN activity r ON r.who = s.who AND r.day BETWEEN s.day AND s.day + 84
    WHERE s.kind = 'signup' AND (r.kind = 'visit' OR r.day = s.day) GROUP BY 1, 2"""

# Of each key's candidates, the first, and then each time the first that begins after the last has ended.
IN_TURN = """
    WITH RECURSIVE candidates AS ({}),
    kept AS (
        (SELECT DISTINCT ON (key) * FROM candidates ORDER BY key, began)
        UNION ALL
        SELECT later.* FROM kept, LATERAL (
            SELECT * FROM candidates WHERE key = kept.key AND began > kept.ended
            ORDER BY began LIMIT 1) AS later)
    SELECT {} FROM kept"""

BURST = IN_TURN.format("""
    SELECT a.service AS key, a.ts AS began, max(b.ts) AS ended, count(*) AS errors
    FROM logs a JOIN logs b ON b.service = a.service AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5 minutes'
    WHERE a.level = 'error' AND b.level = 'error' GROUP BY 1, 2 HAVING count(*) >= 3""", "*")

SPRAY = IN_TURN.format("""
    SELECT DISTINCT ON (1, 2)
        a.address AS key, a.ts AS began, s.ts AS ended, count(DISTINCT f.host) AS hosts, s.host
    FROM attempts a
    JOIN attempts s ON s.address = a.address AND s.ts BETWEEN a.ts AND a.ts + INTERVAL '10 minutes'
    JOIN attempts f ON f.address = a.address AND f.ts BETWEEN a.ts AND s.ts
    WHERE a.outcome = 'fail' AND f.outcome = 'fail' AND s.outcome = 'ok'
    GROUP BY 1, 2, 3, 5 HAVING count(DISTINCT f.host) >= 3 ORDER BY 1, 2, 3""", "key, began, hosts, host")

TRAVEL = """
    SELECT who, left_at, ts, round(km)::int FROM (
        SELECT who, ts, lag(ts) OVER w AS left_at, km(lag(lat) OVER w, lag(lon) OVER w, lat, lon)
        FROM access WHERE kind = 'login' WINDOW w AS (PARTITION BY who ORDER BY ts)) AS moves
    WHERE ts <= left_at + INTERVAL '1 day' AND km > 900 * extract(epoch FROM ts - left_at) / 3600"""

PLAIN = {
    "Funnel": (rows("visits", one_of(5, "view", "view", "cart", "cart", "cart", "pay", "pay", "logout"),
                    TIME.format("47 s"), WHO, one_of(7, "hat", "coat", "bag")), FUNNEL),
    "Retention by cohort": (
        rows("activity", one_of(5, "signup", *["visit"] * 9), "DATE '2025-04-01' + n", WHO), RETENTION),
    "Burst": (rows("logs", one_of(5, "error", "info"), TIME.format("7 s"), WHO), BURST),
    "Spray across many hosts": (
        rows("attempts", one_of(5, "fail", "fail", "ok"), TIME.format("11 s"),
             f"INET '192.0.2.20' + {drawn(3, 8)}", one_of(7, "db", "web", "mail", "vpn")), SPRAY),
    "Impossible travel": (rows("access", one_of(5, "login", "click"), TIME.format("13 min"), WHO,
                               drawn(7, 60), drawn(11, 90)), TRAVEL),
}
