-- What CREATE INDEX accepts, and what it says to the rest.
CREATE TEMP TABLE events (kind text, at timestamptz, level real, host inet, details jsonb);
INSERT INTO events VALUES ('a', '2024-01-01', 1, '10.0.0.1', '{}');

CREATE INDEX ON events USING acer (kind, at);
CREATE INDEX ON events USING acer (kind, at, level, host) WITH (buffer_size = 64);
CREATE INDEX ON events USING acer (at) WITH (event_type = off);
CREATE INDEX ON events USING acer (lower(kind), at, (details ->> 'user')) WHERE level > 0;

-- Columns have their roles by position.
CREATE INDEX ON events USING acer (kind);
CREATE INDEX ON events USING acer (at, kind);
CREATE INDEX ON events USING acer (host, at);
CREATE INDEX ON events USING acer (kind, level);
CREATE INDEX ON events USING acer (kind, at) WITH (event_type = off);
CREATE INDEX ON events USING acer (kind, at, details);
CREATE INDEX ON events USING acer (kind, at) WITH (buffer_size = 0);

-- An ordinary query can use an index too.
SET enable_seqscan = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM events WHERE kind = 'a' AND level > 0;
RESET enable_seqscan;

-- Roles with which a rebuild would fail are refused.
ALTER INDEX events_kind_at_idx SET (event_type = off);
ALTER TABLE events_kind_at_idx SET (event_type = off);
REINDEX INDEX events_kind_at_idx;
CREATE INDEX untyped ON events USING acer (at, level) WITH (event_type = off);
ALTER INDEX untyped RESET (event_type);

-- Others are taken, but until the next rebuild the roles are those of the build.
CREATE TEMP TABLE pairs AS SELECT 1 AS a, 2 AS b;
CREATE INDEX pairs_index ON pairs USING acer (a, b);
ALTER INDEX pairs_index SET (event_type = off);
INSERT INTO pairs VALUES (3, 4);
SELECT acer.check('pairs_index');

-- Every operator class is valid.
SELECT opcname, amvalidate(c.oid)
FROM pg_opclass c JOIN pg_am a ON a.oid = c.opcmethod
WHERE amname = 'acer'
ORDER BY opcname;

-- One that claims more, or another type, is not.
BEGIN;
CREATE OPERATOR CLASS ordered_text_ops FOR TYPE text USING acer AS OPERATOR 1 <;
CREATE OPERATOR CLASS document_ops FOR TYPE jsonb USING acer AS OPERATOR 3 =;
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'ordered_text_ops';
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'document_ops';
CREATE INDEX ON events USING acer (kind, at, details document_ops);
ROLLBACK;
