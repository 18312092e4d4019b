-- The access method and its operator classes.

CREATE FUNCTION acer.handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME', 'acer_handler' LANGUAGE C STRICT;
COMMENT ON FUNCTION acer.handler(internal) IS 'acer index access method handler';

CREATE ACCESS METHOD acer TYPE INDEX HANDLER acer.handler;
COMMENT ON ACCESS METHOD acer IS 'range bitmap index on events: (kind, time, attribute, ...)';

-- Types that serve ranges. The strategy numbers are those of B-tree.
CREATE OPERATOR CLASS acer.bool_ops DEFAULT FOR TYPE boolean USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.int2_ops DEFAULT FOR TYPE smallint USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.int4_ops DEFAULT FOR TYPE integer USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.int8_ops DEFAULT FOR TYPE bigint USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.float4_ops DEFAULT FOR TYPE real USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.float8_ops DEFAULT FOR TYPE double precision USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.numeric_ops DEFAULT FOR TYPE numeric USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.date_ops DEFAULT FOR TYPE date USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.timestamp_ops DEFAULT FOR TYPE timestamp USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.timestamptz_ops DEFAULT FOR TYPE timestamptz USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;
CREATE OPERATOR CLASS acer.enum_ops DEFAULT FOR TYPE anyenum USING acer AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >;

-- Comparisons across types, so that a bigint column serves `ts < 5`. A key's own type is on the left.
ALTER OPERATOR FAMILY acer.int2_ops USING acer ADD
    OPERATOR 1 < (int2, int4), OPERATOR 2 <= (int2, int4), OPERATOR 3 = (int2, int4),
    OPERATOR 4 >= (int2, int4), OPERATOR 5 > (int2, int4),
    OPERATOR 1 < (int2, int8), OPERATOR 2 <= (int2, int8), OPERATOR 3 = (int2, int8),
    OPERATOR 4 >= (int2, int8), OPERATOR 5 > (int2, int8);
ALTER OPERATOR FAMILY acer.int4_ops USING acer ADD
    OPERATOR 1 < (int4, int2), OPERATOR 2 <= (int4, int2), OPERATOR 3 = (int4, int2),
    OPERATOR 4 >= (int4, int2), OPERATOR 5 > (int4, int2),
    OPERATOR 1 < (int4, int8), OPERATOR 2 <= (int4, int8), OPERATOR 3 = (int4, int8),
    OPERATOR 4 >= (int4, int8), OPERATOR 5 > (int4, int8);
ALTER OPERATOR FAMILY acer.int8_ops USING acer ADD
    OPERATOR 1 < (int8, int2), OPERATOR 2 <= (int8, int2), OPERATOR 3 = (int8, int2),
    OPERATOR 4 >= (int8, int2), OPERATOR 5 > (int8, int2),
    OPERATOR 1 < (int8, int4), OPERATOR 2 <= (int8, int4), OPERATOR 3 = (int8, int4),
    OPERATOR 4 >= (int8, int4), OPERATOR 5 > (int8, int4);
ALTER OPERATOR FAMILY acer.float4_ops USING acer ADD
    OPERATOR 1 < (float4, float8), OPERATOR 2 <= (float4, float8), OPERATOR 3 = (float4, float8),
    OPERATOR 4 >= (float4, float8), OPERATOR 5 > (float4, float8);
ALTER OPERATOR FAMILY acer.float8_ops USING acer ADD
    OPERATOR 1 < (float8, float4), OPERATOR 2 <= (float8, float4), OPERATOR 3 = (float8, float4),
    OPERATOR 4 >= (float8, float4), OPERATOR 5 > (float8, float4);
ALTER OPERATOR FAMILY acer.date_ops USING acer ADD
    OPERATOR 1 < (date, timestamp), OPERATOR 2 <= (date, timestamp),
    OPERATOR 3 = (date, timestamp), OPERATOR 4 >= (date, timestamp),
    OPERATOR 5 > (date, timestamp),
    OPERATOR 1 < (date, timestamptz), OPERATOR 2 <= (date, timestamptz),
    OPERATOR 3 = (date, timestamptz), OPERATOR 4 >= (date, timestamptz),
    OPERATOR 5 > (date, timestamptz);
ALTER OPERATOR FAMILY acer.timestamp_ops USING acer ADD
    OPERATOR 1 < (timestamp, date), OPERATOR 2 <= (timestamp, date),
    OPERATOR 3 = (timestamp, date), OPERATOR 4 >= (timestamp, date),
    OPERATOR 5 > (timestamp, date),
    OPERATOR 1 < (timestamp, timestamptz), OPERATOR 2 <= (timestamp, timestamptz),
    OPERATOR 3 = (timestamp, timestamptz), OPERATOR 4 >= (timestamp, timestamptz),
    OPERATOR 5 > (timestamp, timestamptz);
ALTER OPERATOR FAMILY acer.timestamptz_ops USING acer ADD
    OPERATOR 1 < (timestamptz, date), OPERATOR 2 <= (timestamptz, date),
    OPERATOR 3 = (timestamptz, date), OPERATOR 4 >= (timestamptz, date),
    OPERATOR 5 > (timestamptz, date),
    OPERATOR 1 < (timestamptz, timestamp), OPERATOR 2 <= (timestamptz, timestamp),
    OPERATOR 3 = (timestamptz, timestamp), OPERATOR 4 >= (timestamptz, timestamp),
    OPERATOR 5 > (timestamptz, timestamp);

-- Types that serve equality. varchar uses text's class, and cidr inet's.
CREATE OPERATOR CLASS acer.text_ops DEFAULT FOR TYPE text USING acer AS OPERATOR 3 =;
CREATE OPERATOR CLASS acer.bpchar_ops DEFAULT FOR TYPE bpchar USING acer AS OPERATOR 3 =;
CREATE OPERATOR CLASS acer.uuid_ops DEFAULT FOR TYPE uuid USING acer AS OPERATOR 3 =;
CREATE OPERATOR CLASS acer.inet_ops DEFAULT FOR TYPE inet USING acer AS OPERATOR 3 =;


CREATE FUNCTION _after_alter_index() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'acer_after_alter_index' LANGUAGE c;
CREATE EVENT TRIGGER acer_after_alter_index ON ddl_command_end WHEN TAG IN ('ALTER INDEX', 'ALTER TABLE')
    EXECUTE FUNCTION _after_alter_index();
ALTER EVENT TRIGGER acer_after_alter_index ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_after_alter_index IS 'refuses options with which an index could not be rebuilt';
