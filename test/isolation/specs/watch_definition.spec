# A backend keeps what it has read of a watch's rules. Whatever another session changes, its next refresh knows.
setup {
    CREATE TABLE readings (ts int, level int, probability float8);
    INSERT INTO readings VALUES (1, 5, 0.25), (2, 15, 0.25);
    CREATE FUNCTION is_high(level int) RETURNS boolean IMMUTABLE LANGUAGE sql RETURN level > 10;
    SELECT acer.create_rule('high', 'highs', 'SELECT ts FROM readings WHERE is_high(level)');
}
setup { SELECT acer.watch('highs'); }
teardown { SET client_min_messages = warning; DROP TABLE highs, readings CASCADE; DROP FUNCTION is_high; }

session refresher
step refresh { SELECT acer.refresh('highs'); }
step show { SELECT ts, probability FROM highs ORDER BY ts; }

session other
step declare { SELECT acer.declare_uncertain('readings'); }
step replace_rule { SELECT acer.create_rule('high', 'highs', 'SELECT ts FROM readings', replace => true); }
step replace_function {
    CREATE OR REPLACE FUNCTION is_high(level int) RETURNS boolean IMMUTABLE LANGUAGE sql RETURN level < 10;
}
step begin { BEGIN; }
step truncate { TRUNCATE readings; }
step commit { COMMIT; }

permutation refresh declare refresh show
permutation refresh replace_rule refresh show
permutation refresh replace_function refresh show
permutation refresh begin truncate refresh commit show
