-- Looking into an index. Both functions check that the caller may read the whole table.

CREATE FUNCTION acer.index_stats(
    index regclass,
    OUT clusters bigint, OUT clustered_events bigint, OUT buffered_events bigint, OUT dead_events bigint,
    OUT time_bytes bigint, OUT tid_bytes bigint, OUT value_bytes bigint, OUT directory_bytes bigint,
    OUT buffer_bytes bigint, OUT overhead_bytes bigint, OUT free_bytes bigint, OUT total_bytes bigint)
    AS 'MODULE_PATHNAME', 'acer_index_stats' LANGUAGE C STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION acer.index_stats(regclass) IS 'count the clusters, events and bytes of an acer index';

CREATE FUNCTION acer.check(index regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_check' LANGUAGE C STRICT;
COMMENT ON FUNCTION acer.check(regclass) IS
    'verify an acer index against its table, and return the number of rows compared';

