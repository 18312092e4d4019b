-- acer.why, acer.distribution, and the filter and the evidence of acer.infer. test/worlds checks their numbers at large.
\pset format unaligned
\pset null -
CREATE TABLE payments (id int, card int, day date, amount float8, probability numeric(4, 3));
INSERT INTO payments VALUES
    (1, 7, '2025-01-01', 10, 0.5), (2, 7, '2025-01-02', 900, 0.4), (2, 7, '2025-01-02', 90, 0.5),
    (3, 8, '2025-01-01', 10, 1), (4, 8, '2025-01-09', 800, 0.25), (5, 9, '2025-01-05', 5, 0);
SELECT FROM acer.declare_uncertain('payments', id_column => 'id');
SELECT FROM acer.create_rule('small_then_large', 'fraud', $$
    SELECT b.card, b.day, 0.8 AS probability FROM payments a JOIN payments b USING (card)
    WHERE a.amount < 20 AND b.amount > 500 AND b.day - a.day BETWEEN 1 AND 10 $$);

-- Card 7 has 0.5 * 0.4 * 0.8. An alternative that no rule selects is listed with the others.
SELECT * FROM acer.why('EXISTS (SELECT FROM fraud WHERE card = 7)') ORDER BY event;
-- The evidence rules one case out, and brings in a row that changes only the evidence.
SELECT event ->> 'amount' AS amount, prior, posterior, if_present, if_absent
FROM acer.why('EXISTS (SELECT FROM fraud WHERE card = 7)',
              given => '(SELECT count(*) FROM payments WHERE id IN (1, 4)) = 2') WHERE rule IS NULL ORDER BY event;
SELECT count(*) FROM acer.why('EXISTS (SELECT FROM payments WHERE id = 1) OR NOT EXISTS (SELECT FROM payments WHERE day = ''2025-01-01'' AND card = 7)');
SELECT count(*), min(method) FROM acer.why('EXISTS (SELECT FROM fraud)', method => 'sample', seed => 1);
SELECT * FROM acer.why('true', given => 'EXISTS (SELECT FROM payments WHERE id = 5)');

SELECT * FROM acer.distribution('SELECT count(*) FROM fraud');
SELECT value, round(probability::numeric, 4)
FROM acer.distribution('SELECT amount FROM payments WHERE id = 2;', given => 'NOT EXISTS (SELECT FROM fraud)');
SELECT value, probability FROM acer.distribution('SELECT json_build_array(count(*) > 0) FROM fraud WHERE card = 8');
SELECT * FROM acer.distribution('SELECT card FROM fraud');
SELECT * FROM acer.distribution('SELECT 1, 2');
SELECT * FROM acer.distribution('SELECT random()');
CREATE TABLE bits AS SELECT 1 << i AS bit, 0.5 AS probability FROM generate_series(0, 13) AS i;
SELECT FROM acer.declare_uncertain('bits');
SELECT * FROM acer.distribution('SELECT sum(bit) FROM bits', method => 'exact');

SELECT card, probability FROM acer.infer(NULL::fraud, filter => 'card = 7; -- only one');
SELECT card, round(probability::numeric, 4) FROM acer.infer(NULL::fraud, given => 'EXISTS (SELECT FROM fraud)');
SELECT * FROM acer.infer(NULL::payments, filter => 'card <> 8', given => 'EXISTS (SELECT FROM fraud WHERE card = 7)');
SELECT acer.network('fraud', filter => 'card = 8') ~ '\(7,' AS has_other_card, acer.network('fraud', filter => 'card = 8') ~ '\(8,' AS has_card;
SELECT count(*) FROM regexp_matches(acer.network('fraud', 'bif', filter => 'card = 8'), 'variable fraud', 'g');
-- A constant may have default or named arguments.
SELECT (SELECT count(*) FROM acer.infer(NULL::fraud, filter => filter))
FROM unnest(ARRAY[$$card = jsonb_path_query_first('[7]', '$[0]')::int$$,
                  $$day > DATE '2025-01-09' - make_interval(days => 1)$$, $$card = ascii(normalize('8' COLLATE "C")) - 48$$]) AS filter;
SELECT * FROM acer.infer(NULL::fraud, filter => 'probability > 0.1');
SELECT * FROM acer.infer(NULL::fraud, filter => 'card IN (SELECT card FROM payments)');
SELECT * FROM acer.infer(NULL::fraud, filter => 'true ORDER BY 1');
SELECT * FROM acer.infer(NULL::fraud, filter => 'crad = 7');

-- A row with a bad probability shows which rows are read.
INSERT INTO payments VALUES (6, 6, '2024-06-01', 1, 2), (7, 6, '2024-06-02', 999, 1);
CREATE FUNCTION reads_bad_row(call text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT FROM acer.' || call;
    RETURN false;
EXCEPTION WHEN data_exception THEN
    RETURN true;
END $$;
SELECT filter, reads_bad_row(format('infer(NULL::fraud, filter => %L)', filter)) AS by_infer,
       reads_bad_row(format('probability(%L)', 'EXISTS (SELECT FROM fraud WHERE ' || filter || ')')) AS by_condition
FROM unnest(ARRAY['card = 7', 'card IN (7, 8) OR card > 100', 'day >= DATE ''2024-12-31'' + 1', 'card = 6',
                  'day < ''2025-01-01''', 'card = 7 OR day = ''2025-01-09''', 'card + 0 = 7']) AS filter;
SELECT reads_bad_row($$infer(NULL::fraud, filter => 'card = 7', given => 'EXISTS (SELECT FROM payments WHERE id = 4)')$$);
SELECT reads_bad_row($$infer(NULL::fraud, filter => 'card = 7', given => 'EXISTS (SELECT FROM fraud)')$$);
DELETE FROM payments WHERE card = 6;

-- Beside a window, events come out wrong, and one of them divides by zero.
CREATE TABLE days AS SELECT i AS day FROM generate_series(1, 30) AS i;
SELECT FROM acer.create_rule('near', 'near', $$
    SELECT day, 6 / (SELECT count(*) FROM days e WHERE e.day BETWEEN d.day + 3 AND d.day + 3) AS n
    FROM days d WHERE day < 20 $$);
SELECT day, n FROM acer.infer(NULL::near, filter => 'day = 5');

-- Whoever may not read all of a table's rows is not shown them.
CREATE ROLE regress_analyst;
GRANT SELECT ON fraud TO regress_analyst;
GRANT SELECT (id, card, day, amount, probability) ON payments TO regress_analyst;
ALTER TABLE payments ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON payments USING (card = 8);
SET ROLE regress_analyst;
SELECT source, event, prior FROM acer.why('EXISTS (SELECT FROM fraud)');
SELECT id FROM acer.infer(NULL::payments);
SELECT * FROM acer.infer(NULL::bits);
RESET ROLE;

-- A sum of floats is compared as SQL compares it, and is quick on many rows.
CREATE TABLE parts AS SELECT x::float8, 0.5 AS probability FROM unnest('{0.1, 0.2}'::numeric[]) AS x;
SELECT FROM acer.declare_uncertain('parts');
SELECT test, (acer.probability(format('(SELECT %s FROM parts)', test), method => 'exact')).probability
FROM unnest(ARRAY['sum(x) > 0.3', 'sum(x) = 0.3', 'sum(x) <= 0.2', 'sum(x::real) > 0.25', 'sum(x * ''NaN'') > 1']) AS test;
INSERT INTO parts SELECT 0, 0.5 FROM generate_series(1, 20);
SELECT test, (acer.probability(format('(SELECT %s FROM parts)', test), method => 'exact')).probability
FROM unnest(ARRAY['sum(x) > 0.3', 'sum(x) >= 0.1::float8 + 0.2', 'sum(x::real) FILTER (WHERE x < 0.2) > 0.1']) AS test;
INSERT INTO parts SELECT i * 37 % 101 / 10.0, 0.5 FROM generate_series(1, 60) AS i;
SELECT (SELECT probability FROM acer.probability('(SELECT sum(x) > 150.05 FROM parts)', method => 'exact')) =
       (SELECT probability FROM acer.probability('(SELECT sum(x::numeric) > 150.05 FROM parts)', method => 'exact')) AS agree;

SELECT FROM acer.create_rule('again', 'fraud', $$ SELECT card, day + 1 AS day FROM fraud $$);

DROP FUNCTION reads_bad_row;
DROP TABLE fraud, near, days, bits, parts, payments;
DROP ROLE regress_analyst;
