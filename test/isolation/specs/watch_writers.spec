# A refresh takes in what has committed, in whatever order, and no writer waits for it.

setup
{
    CREATE TABLE events (ts int, kind text);
    INSERT INTO events VALUES (1, 'ask'), (10, 'ask'), (11, 'answer');
    DO $do$ BEGIN
        PERFORM acer.create_rule('unanswered', 'unanswered', $$
            SELECT ts FROM events a WHERE kind = 'ask' AND NOT EXISTS (
                SELECT FROM events b WHERE kind = 'answer' AND b.ts BETWEEN a.ts AND a.ts + 2)$$);
        PERFORM acer.watch('unanswered');
    END $do$;
}

teardown { DROP TABLE events, unanswered CASCADE; }

session early
step early_asks { BEGIN; INSERT INTO events VALUES (20, 'ask'); }
step early_commits { COMMIT; }
step early_aborts { ROLLBACK; }

session late
step ask { INSERT INTO events VALUES (30, 'ask'); }
step answer { INSERT INTO events VALUES (21, 'answer'); }
step copy { COPY events FROM PROGRAM 'echo 2,answer' CSV; }
step update { UPDATE events SET ts = 31 WHERE ts = 11; }
step delete { DELETE FROM events WHERE ts = 1; }
step truncate { TRUNCATE events; }

session refresher
step begin { BEGIN; }
step refresh { SELECT acer.refresh('unanswered'); }
step unwatch { SELECT acer.unwatch('unanswered'); }
step watch { SELECT acer.watch('unanswered'); }
step commit { COMMIT; }
step show
{
    SELECT (SELECT array_agg(ts ORDER BY ts) FROM unanswered) AS stored,
           (SELECT string_agg(change || ' ' || (event ->> 'ts'), ', ' ORDER BY event, id) FROM acer.alerts) AS alerts,
           (SELECT backlog FROM acer.watches);
}

# The writer that began first commits last, after a refresh has passed it by.
permutation early_asks ask refresh show early_commits show refresh show
# What is rolled back leaves nothing.
permutation early_asks refresh early_aborts show refresh show
# An answer that committed before its question is there when the question comes.
permutation early_asks answer refresh early_commits refresh show
# Every kind of write goes on during a refresh, and is left for the next.
permutation ask begin refresh copy update delete commit show refresh show
# A write that commits during a refresh is not consumed with the others.
permutation early_asks ask begin refresh early_commits commit show refresh show
# TRUNCATE waits, as for any reader.
permutation ask begin refresh truncate commit refresh show
# A write that began before the watch did is not missed.
permutation unwatch early_asks watch early_commits refresh show
