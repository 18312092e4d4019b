-- Text as people type and paste it: nothing becomes a variable by accident, and an error names the slip.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, k text, ts timestamp, "°c" int);
INSERT INTO t SELECT i, substr('abbcxac', i, 1), '2025-01-01'::timestamp + i * interval '1 minute', i FROM generate_series(1, 7) AS i;
-- The first and last rows of each match, or the error. Both are functions, as a caller's often is.
CREATE FUNCTION outcome(clause text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    RETURN (SELECT string_agg(m::text, ' ') FROM (SELECT acer.match('t', clause)) AS matches (m));
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN SQLSTATE || ' ' || SQLERRM || E'\n    ' || hint;
END $$;
CREATE FUNCTION spans(pattern text, more text DEFAULT '') RETURNS text LANGUAGE sql AS $$
    SELECT outcome(format('ORDER BY id MEASURES FIRST(id) AS lo, LAST(id) AS hi PATTERN (%s)
                           DEFINE A AS k = ''a'', B AS k = ''b'', C AS k = ''c'' %s', pattern, more)) $$;

-- Blanks and invisible marks of all kinds, and a joiner that is not between letters.
SELECT DISTINCT spans('A' || chr(c) || ' B+' || chr(c) || 'C' || chr(c))
FROM unnest('{133, 160, 173, 5760, 8201, 8203, 8204, 8205, 8206, 8232, 8288, 12288, 12644, 65039, 65279}'::int[]) AS c;
-- Letters of any script, and a joiner between two.
SELECT spans(U&'A B \0645\06CC\200C\0631 C \958B\59CB');

-- Symbols, in each kind of name that the clause introduces.
SELECT spans('A → B+ → C');
SELECT spans('A B＋ C');
SELECT spans('A B+ C', 'SUBSET “U” = (A, B)');
SELECT outcome('MEASURES id AS “n” PATTERN (A)');
SELECT outcome('PARTITION BY k AS k… PATTERN (A)');
\set VERBOSITY terse
SELECT acer.query_json('SELECT * FROM t MATCH_RECOGNIZE (PATTERN (A)) AS “m”');
SELECT acer.query_json('SELECT * FROM t “s” MATCH_RECOGNIZE (PATTERN (A))');
SELECT acer.query_json('SELECT * FROM t MATCH_RECOGNIZE (MEASURES id AS n PATTERN (A)) AS m(“a”)');
SELECT acer.query_json('SELECT * FROM t s(id, “k”) MATCH_RECOGNIZE (PATTERN (A))');
-- A full-width bracket, whatever closes it.
SELECT acer.query_json('SELECT * FROM t MATCH_RECOGNIZE （ORDER BY id PATTERN (A))');
SELECT acer.query_json('SELECT * FROM t MATCH_RECOGNIZE（ ORDER BY id PATTERN (A) ）');
SELECT acer.query_json('SELECT * FROM t MATCH_RECOGNIZE (ORDER BY id PATTERN (A)）');
\set VERBOSITY default
-- Quotes allow one, and a column may have one.
SELECT spans('A "→" B C', 'AND C.°c > 0');
SELECT spans('A B² C');
SELECT spans('A B+ C', 'AND °f > 0');
SELECT outcome('MEASURES id AS m， k AS n PATTERN (A)');
SELECT spans('A B+ C', 'AND id ≥ 2');
SELECT spans('A B+ C', 'AND k <> ‘x’');

-- Words that read as operators are variables only if they are quoted or defined.
SELECT spans('A ' || word || ' B C') FROM unnest('{or, AND, Then, FOLLOWED BY, BY, UNTIL, WITHOUT}'::text[]) AS word;
SELECT spans('A B C THEN$');
SELECT outcome('SKIP TILL ANY MATCH PATTERN (A NOT NOT B C)');
SELECT spans('A "THEN" B C'), spans('A THEN B C', ', then AS true');

-- So are those words in other forms of the same letters, and words that begin with no letter.
SELECT translate(spans('A ' || word || ' B C'), U&'\200C\0301\20E3', '~~~')
FROM unnest(ARRAY['ＴＨＥＮ', 'ｏｒ', 'ＮＯＴ', U&'TH\200CEN', U&'\0301', U&'\20E3', '２']) AS word;
SELECT spans('A _ B C'), spans('A Z２ B C'), spans('A ２ B C', ', ２ AS true');

-- An invisible mark inside a word is a blank only where it makes no wildcard.
SELECT spans('A ' || word || ' C') FROM unnest(ARRAY[U&'葛\+0E0100城', U&'Z\00ADZ', U&'Z\180EB', U&'B\200BZ', U&'B\200BB']) AS word;
SELECT split_part(outcome(clause), E'\n', 1) FROM unnest(ARRAY[
    U&'PATTERN (A) DEFINE A AS i\00ADd > 1', U&'PATTERN (A) DEFINE A AS A.i\00ADd > 1', U&'ORDER BY i\00ADd PATTERN (A)',
    U&'MEASURES i\00ADd PATTERN (A)', U&'MEASURES id AS lo\00ADw PATTERN (A)', U&'PATTERN (AB) DEFINE A\00ADB AS true']) AS clause;

-- A line break that does not end a comment is an error if it hides anything.
SELECT spans('A -- c' || chr(c) || E' B+\n C') FROM unnest('{11, 133, 8232, 8233}'::int[]) AS c;
SELECT spans(U&'A -- c\2028 \000A B+ C');

-- A name with Unicode escapes is the name that it spells.
SELECT spans('A U&"\0062"+ C'), spans('A U&"!0062" UESCAPE ''!''+ C'), spans('A B+ C', 'AND count(U&"\0062".*) = 2');
SELECT acer.query_json('SELECT * FROM t MATCH_RECOGNIZE (MEASURES CLASSIFIER(U&"\00E9") U&"\006E" PATTERN (^ "é")) U&"m"');
SELECT spans('A U&"\62" C');

-- Other dialects' comments and quotes, unless an operator has that name.
SELECT spans(E'A // don''t stop\n B C');
SELECT spans('A B+ C', 'AND `id` > 1');
SELECT spans('A B+ C', 'AND id //* a comment */ 2 = 2');
CREATE OPERATOR // (FUNCTION = int4div, LEFTARG = int, RIGHTARG = int);
SELECT spans('A B+ C', 'AND id // 2 = 2');
DROP OPERATOR // (int, int);

-- A colour code.
SELECT spans(E'A \x1B[1m B C');

-- Trailing commas.
SELECT split_part(outcome(clause), E'\n', 1) FROM (VALUES
    ('PARTITION BY k, ORDER BY id PATTERN (A)'), ('ORDER BY id, MEASURES id AS n PATTERN (A)'),
    ('ORDER BY id, MEASURES FIRST(id) AS n PATTERN (A)'), ('MEASURES id AS n, PATTERN (A)'),
    ('MEASURES id AS n, ONE ROW PER MATCH PATTERN (A)'), ('PATTERN (A), DEFINE A AS true'), ('PATTERN (PERMUTE(A, B,))'),
    ('PATTERN (A B) SUBSET U = (A, B), DEFINE A AS true'), ('PATTERN (A) DEFINE A AS true,'),
    ('PATTERN (A) DEFINE A AS id IN (1, 2,)'), ('MEASURES PREV(id,) AS n PATTERN (A)'),
    ('PATTERN (A) DEFINE A AS true, OPTIONS (use_longest_match = FALSE)'), ('DEFINE A AS true, PATTERN (A)')) AS clauses (clause);

-- A blank between quotes stays, so an error about the value names it.
SELECT replace(outcome(U&'ORDER BY ts PATTERN (A) WITHIN ' || width), U&'\00A0', '~')
FROM unnest(ARRAY[U&'INTERVAL ''5\00A0minutes''', U&'INTERVAL ''5\00A0'' MINUTES']) AS width;

-- So does one about a character that looks like one of ASCII.
SELECT outcome('ORDER BY ts PATTERN (A) WITHIN ' || width)
FROM unnest(ARRAY['INTERVAL ''−5 minutes''', 'INTERVAL ''５ minutes''', 'INTERVAL ''５'' MINUTES', 'INTERVAL ''5 minutés''']) AS width;
-- A unit after any kind of string is a unit, and no column's name.
SELECT DISTINCT acer.query_json('SELECT (INTERVAL ' || amount || ' MINUTES)::text AS width')
FROM unnest(ARRAY['''5''', 'E''5''', '$a$5$a$', 'U&''\0035''', 'U&''!0035'' UESCAPE ''!''']) AS amount;

-- An error in a function's body points into the pattern's text, and has its hint.
DO $$ BEGIN PERFORM acer.match('t', 'MEASURES nvl(id, 0) AS n PATTERN (A)'); END $$;
CREATE FUNCTION in_sql() RETURNS SETOF jsonb LANGUAGE sql AS $$ SELECT acer.query_json('SELECT id, FROM t') $$;
SELECT in_sql();

-- In a pattern, $ is an anchor and opens no string. Anywhere else it does.
SELECT outcome('ORDER BY id MEASURES count(*) AS n, $$pattern ($$ AS s PATTERN (' || pattern || ') DEFINE A AS k <> $A$x$A$')
FROM unnest(ARRAY['A+ $$', 'A+$$', 'A $B?$', 'A $$ | B $$', '$A$']) AS pattern;
CREATE FUNCTION pattern(text) RETURNS text RETURN $1;
SELECT acer.query_json('SELECT pattern($$)$$) AS s, n FROM t MATCH_RECOGNIZE (MEASURES count(*) AS n PATTERN (A+ $$)
                                                                             DEFINE A AS k <> pattern($$)$$))');

-- More spellings.
SELECT spans('A (B+ |) C'), spans('A (| B+) C'), spans('A B+ C', 'OPTIONS (use_longest_match = FALSE)');
SELECT outcome('PARTITION BY id > 2 AS late ORDER BY id MEASURES count() AS n, FINAL count() FILTER (WHERE id > 6) AS m PATTERN (A+)');
SELECT acer.columns('SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY k AS kind ALL ROWS PER MATCH PATTERN (A))');
SELECT spans('A || B C');
SELECT spans('A B*? C??', 'OPTIONS (use_longest_match = FALSE)'), spans('A B*? C??', 'OPTIONS (use_longest_match = TRUE)');
SELECT spans('A B+ C', 'OPTIONS (speed = 1)');
SELECT outcome('ORDER BY id MEASURES count(*) n prefer longest PATTERN (A+?)');

-- A stored pattern is read as it was written, whatever its variables are called.
SELECT acer.create_view('stored', 'SELECT * FROM t MATCH_RECOGNIZE (ORDER BY id MEASURES count(*) AS n PATTERN (P))');
SELECT format('CREATE OR REPLACE VIEW stored AS %s', replace(pg_get_viewdef('stored'), '(P)', U&'(A THEN \2192 \3000 B)')) AS old \gset
:old
TABLE stored;

DROP VIEW stored;
DROP FUNCTION outcome, spans, in_sql, pattern;
DROP TABLE t;
