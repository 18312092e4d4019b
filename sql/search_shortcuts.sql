-- Under SKIP TILL, a search skips rows and merges partial matches where it can prove that nothing is lost.
-- These are the places where that is easily got wrong. Each is compared with plain SQL, in many small partitions.
CREATE TABLE steps AS
SELECT id / 30 AS who, id, hash & 3 = 0 AS a, hash >> 2 & 1 = 0 AS b, hash >> 3 & 3 = 0 AS c, hash >> 5 & 3 = 0 AS n,
       hash >> 7 & 1 AS key
FROM generate_series(1, 6000) AS id, hashint4(id) AS hash;
CREATE INDEX ON steps (who, id);
ANALYZE steps;
\set differences 'SELECT (SELECT count(*) FROM truth), (SELECT count(*) FROM ((TABLE found EXCEPT ALL TABLE truth) UNION ALL (TABLE truth EXCEPT ALL TABLE found)) AS either) AS differences'

-- The first B with a clear gap may itself be a forbidden row.
WITH found AS (
    SELECT * FROM acer.match('steps', $$
        PARTITION BY who ORDER BY id MEASURES A.id AS a_id, B.id AS b_id, C.id AS c_id
        SKIP TILL ANY MATCH PATTERN (A B NOT N C) DEFINE A AS a, B AS b, C AS c AND C.key = A.key, N AS n
    $$) AS m(who int, a_id int, b_id int, c_id int)
), truth AS (
    SELECT a.who, a.id, b.id, c.id FROM steps AS a
    JOIN steps AS b ON b.who = a.who AND b.id > a.id AND b.b
    JOIN steps AS c ON c.who = a.who AND c.id > b.id AND c.c AND c.key = a.key
    WHERE a.a AND NOT EXISTS (SELECT FROM steps AS n WHERE n.who = a.who AND n.id > b.id AND n.id < c.id AND n.n)
) :differences;

-- A row that only may be forbidden hides no B.
WITH found AS (
    SELECT * FROM acer.match('steps', $$
        PARTITION BY who ORDER BY id MEASURES A.id AS a_id, B.id AS b_id, C.id AS c_id
        SKIP TILL ANY MATCH PATTERN (A B NOT N C) DEFINE A AS a, B AS b, C AS c, N AS n AND N.key = A.key
    $$) AS m(who int, a_id int, b_id int, c_id int)
), truth AS (
    SELECT a.who, a.id, b.id, c.id FROM steps AS a
    JOIN steps AS b ON b.who = a.who AND b.id > a.id AND b.b
    JOIN steps AS c ON c.who = a.who AND c.id > b.id AND c.c
    WHERE a.a AND NOT EXISTS (SELECT FROM steps AS n
                              WHERE n.who = a.who AND n.id > b.id AND n.id < c.id AND n.n AND n.key = a.key)
) :differences;

-- Where a least gap began matters until the loop has taken a row. Here a later A fails where an earlier one does not.
WITH found AS (
    SELECT * FROM acer.match('steps', $$
        PARTITION BY who ORDER BY id MEASURES S.id AS s_id, A.id AS a_id, N.id AS n_id, FIRST(B.id) AS b_id
        AFTER MATCH SKIP TO NEXT ROW SKIP TILL NEXT MATCH PATTERN (S A+ N B+)
        DEFINE S AS c, A AS a, N AS n, B AS b AND B.id > A.id + 8
    $$) AS m(who int, s_id int, a_id int, n_id int, b_id int)
), truth AS (
    SELECT DISTINCT ON (s.id) s.who, s.id, a.id, n.id, b.id FROM steps AS s
    JOIN steps AS a ON a.who = s.who AND a.id > s.id AND a.a,
    LATERAL (SELECT min(id) AS id FROM steps WHERE who = s.who AND id > a.id AND n) AS n,
    LATERAL (SELECT min(id) AS id FROM steps WHERE who = s.who AND id > n.id AND id > a.id + 8 AND b) AS b
    WHERE s.c AND b.id IS NOT NULL ORDER BY s.id, b.id, a.id DESC
) :differences;

DROP TABLE steps;
