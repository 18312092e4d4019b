-- Blanks, symbols and letters are the same characters in every encoding and locale.
\pset format unaligned
\pset tuples_only
\set VERBOSITY terse
\set home :DBNAME
\set define 'CREATE EXTENSION acer; CREATE FUNCTION length_of(pattern text) RETURNS SETOF jsonb LANGUAGE sql AS $$ SELECT acer.query_json(''SELECT * FROM generate_series(1, 5) MATCH_RECOGNIZE (MEASURES count(*) AS n PATTERN (^ '' || pattern || ''))'') $$'

CREATE DATABASE regression_acer_text TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C';
\connect regression_acer_text
\encoding UTF8
:define;
SELECT length_of(U&'A \00A0 B'), length_of('é ß');
SELECT length_of('A – B');
\connect :home
DROP DATABASE regression_acer_text;

CREATE DATABASE regression_acer_text TEMPLATE template0 ENCODING 'EUC_JP' LOCALE 'C';
\connect regression_acer_text
\encoding UTF8
:define;
SELECT length_of(U&'A \3000 B'), length_of('開始 終了');
SELECT length_of('開始→終了');
\connect :home
DROP DATABASE regression_acer_text;

-- Here bytes are read as UTF-8. Any others may be a blank, so their variable must be meant.
CREATE DATABASE regression_acer_text TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C';
\connect regression_acer_text
\encoding SQL_ASCII
:define;
SELECT length_of(E'A \xC2\xA0 B'), length_of(E'A "\xA0"');
\set VERBOSITY sqlstate
SELECT length_of(E'A \xA0 B');
\connect :home
DROP DATABASE regression_acer_text;
