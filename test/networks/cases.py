"""Rule sets whose networks are hard to write down. In each, the type asked for is the last one produced."""

AWKWARD = r"""unnest(ARRAY[
    'plain', 'PLAIN', 'a b', 'a_b', 'a"quote', 'back\slash\', '\N', E'two\nlines', '', NULL, '&amp; <b>',
    '{ } ; | ( ) , [ ]', '// /* */', 'variable x { type', 'probability ( x )', 'table default property',
    'true', 'none', 'naïve 火', '100%41', repeat('long', 40) || 'a', repeat('long', 40) || 'b'])"""

CASES = {
    "the paper's example": """
        CREATE TABLE sales (eid int, day date, units int, probability float8);
        INSERT INTO sales VALUES (1, '1999-11-30', 595, 0.5), (1, '1999-11-30', 604, 0.5),
            (2, '1999-12-01', 700, 1), (3, '1999-12-02', 800, 0.9), (4, '1999-12-03', 900, 1),
            (5, '1999-12-04', 945, 0.3), (5, '1999-12-04', 954, 0.6);
        CREATE TABLE visits (day date, probability float8);
        INSERT INTO visits VALUES ('1999-12-02', 0.4), ('1999-12-04', 0.7), ('1999-12-05', 1);
        SELECT acer.declare_uncertain('sales', id_column => 'eid'), acer.declare_uncertain('visits');
        SELECT acer.create_rule('rise', 'flu', $$
            SELECT day, 0.9 AS probability FROM sales MATCH_RECOGNIZE (
                ORDER BY day MEASURES LAST(day) AS day, LAST(units) - S.units AS rise
                PATTERN (S UP{4}) DEFINE UP AS units > PREV(units)) WHERE rise >= 350 $$);
        SELECT acer.create_rule('attack', 'anthrax', $$
            SELECT day, CASE WHEN EXISTS (SELECT FROM flu WHERE flu.day <= v.day) THEN 0.3 ELSE 0.8 END
                        AS probability
            FROM visits v $$)""",

    "awkward text in events": f"""
        CREATE TABLE notes AS
            SELECT note, n / 25.0 AS probability FROM {AWKWARD} WITH ORDINALITY AS t(note, n);
        SELECT acer.declare_uncertain('notes');
        SELECT acer.create_rule('variable "probability" {{', 'heard', $$
            SELECT note, 0.5 AS probability FROM notes $$)""",

    "awkward text in alternatives": f"""
        CREATE TABLE "1 table;" AS
            SELECT n % 4 AS eid, note, n / 100.0 AS probability FROM {AWKWARD} WITH ORDINALITY AS t(note, n);
        SELECT acer.declare_uncertain('"1 table;"', id_column => 'eid');
        SELECT acer.create_rule('copy', 'heard', $$ SELECT note FROM "1 table;" $$)""",

    "wide gates and a count": """
        CREATE TABLE alarms AS SELECT n, n / 14.0 AS probability FROM generate_series(1, 12) AS n;
        SELECT acer.declare_uncertain('alarms');
        SELECT acer.create_rule('some', 'state', $$ SELECT -1 AS level FROM alarms WHERE n < 10 $$);
        SELECT acer.create_rule('none', 'state', $$ SELECT -2 AS level WHERE NOT EXISTS (TABLE alarms) $$);
        SELECT acer.create_rule('tally', 'state', $$
            SELECT count(*)::int AS level FROM alarms WHERE n > 8 $$)""",

    "certain and tiny probabilities": """
        CREATE TABLE alarms (n int, probability float8);
        INSERT INTO alarms VALUES (1, 1), (2, 0), (3, 1e-12), (4, 0.999999999999);
        SELECT acer.declare_uncertain('alarms');
        SELECT acer.create_rule('copy', 'state', $$ SELECT n FROM alarms $$)""",

    "a rule that runs world by world": """
        CREATE TABLE alarms (eid int, n int, probability float8);
        INSERT INTO alarms VALUES (1, 1, 0.2), (1, 2, 0.3), (2, 3, 0.6), (3, 4, 0.9);
        SELECT acer.declare_uncertain('alarms', id_column => 'eid');
        SELECT acer.create_rule('first_two', 'state', $$
            SELECT n, 0.7 AS probability FROM alarms ORDER BY n LIMIT 2 $$)""",
}
