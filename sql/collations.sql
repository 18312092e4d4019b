-- Under a nondeterministic collation, an equality between variables finds the rows that plain SQL finds.
-- Such a collation needs ICU. The test prints nothing unless it fails, so that it can be skipped without.
SELECT EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i' AND collname = 'und-x-icu') AS has_icu \gset
\if :has_icu
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TYPE tagged AS (tag name COLLATE any_case);
CREATE TYPE names AS RANGE (subtype = name, collation = any_case);
CREATE TABLE users (i int, word text COLLATE any_case, login name COLLATE any_case, list name[] COLLATE any_case,
                    pair tagged, span names);
-- Each of 50 words comes 20 times, in upper and lower case by turns.
INSERT INTO users
SELECT i, word, word, ARRAY[word], ROW(word)::tagged, names(word, word, '[]')
FROM generate_series(0, 999) AS i, concat(CASE WHEN i / 50 % 2 = 0 THEN 'U' ELSE 'u' END, i % 50) AS word;

-- Every row but each word's last has a next.
DO $$
DECLARE
    term text;
    matches int;
BEGIN
    FOREACH term IN ARRAY '{B.word = A.word, B.login = A.word, B.word = A.login, B.login = A.login,
                            B.list = A.list, B.pair = A.pair, B.span = A.span}'::text[] LOOP
        matches := count(*) FROM acer.match('users',
            'ORDER BY i MEASURES A.i AS i SKIP TILL NEXT MATCH PATTERN (A B) DEFINE B AS ' || term) AS m(i int);
        IF matches <> 950 THEN
            RAISE WARNING '% has % matches', term, matches;
        END IF;
    END LOOP;
END
$$;

DROP TABLE users;
DROP TYPE tagged, names;
DROP COLLATION any_case;
\endif
