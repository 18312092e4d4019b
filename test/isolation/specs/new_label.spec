# A transaction can write an enum label that is newer than its snapshot. A range must find that row.

setup
{
    CREATE TYPE severity AS ENUM ('low', 'high');
    CREATE TABLE events (kind text, ts int, level severity);
    INSERT INTO events VALUES ('a', 1, 'high');
    CREATE INDEX ON events USING acer (kind, ts, level);
}

teardown { DROP TABLE events; DROP TYPE severity; }

session writer
setup { BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_seqscan = off; }
step look { SELECT count(*) FROM events; }
step write { INSERT INTO events VALUES ('a', 2, 'fatal'); }
step find
{
    SELECT ts FROM events WHERE level > 'low' ORDER BY ts;
    SELECT acer.match('events', $$
        ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS level > 'low'$$);
}
teardown { COMMIT; }

session designer
step add { ALTER TYPE severity ADD VALUE 'fatal'; }

permutation look add write find
