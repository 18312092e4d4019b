# Under old_snapshot_threshold, no reader of the index answers from a snapshot whose rows may be gone.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'this server has no old_snapshot_threshold' if check_pg_config('#define PG_MAJORVERSION_NUM 1[7-9]');

# With zero, which is meant for tests, a snapshot is too old after some seconds.
my $node = start_server('main', 'old_snapshot_threshold = 0');
for my $table (qw(changed unchanged))
{
	create_events($node, $table);
	$node->safe_psql('postgres', add_events($table, 1, 100) . "VACUUM $table");
}

# Each reader says how many rows it found, or with which SQLSTATE it failed.
my $output = $node->safe_psql(
	'postgres', qq{
	CREATE FUNCTION try(statement text) RETURNS text LANGUAGE plpgsql AS \$\$
	DECLARE
		answer text;
	BEGIN
		EXECUTE statement INTO answer;
		RETURN answer;
	EXCEPTION WHEN OTHERS THEN
		RETURN SQLSTATE;
	END \$\$;

	BEGIN ISOLATION LEVEL REPEATABLE READ;
	DECLARE begun CURSOR FOR SELECT acer.match('changed', 'ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A)');
	MOVE 1 IN begun;
	\\! psql -Xq "@{[ $node->connstr('postgres') ]}" -c 'DELETE FROM changed' -c 'VACUUM changed'
	DO \$\$ BEGIN
		FOR attempt IN 1 .. 1800 LOOP
			EXIT WHEN try('SELECT count(*) FROM changed') = '72000';
			PERFORM pg_sleep(0.1);
		END LOOP;
	END \$\$;
	SELECT 'scan', try('SELECT count(*) FROM changed');
	SELECT 'pattern', try(\$\$SELECT count(*) FROM @{[ events_query('changed') ]}\$\$);
	SELECT 'unchanged', try(\$\$SELECT count(*) FROM @{[ events_query('unchanged') ]}\$\$);
	SELECT 'cursor', try('FETCH ALL FROM begun');
	SELECT 'check', try('SELECT acer.check(''changed_index'')');
	SET LOCAL enable_seqscan = off;
	SELECT 'bitmap', try('SELECT count(*) FROM changed WHERE kind = ''k1''');
	ROLLBACK;});
my %answers = split /[|\n]/, $output;

is($answers{scan}, '72000', 'the snapshot is too old for a plain scan');
is($answers{pattern}, '72000', 'and for a pattern');
is($answers{cursor}, '72000', 'and for one that began in time');
is($answers{bitmap}, '72000', 'and for a bitmap scan');
is($answers{check}, '72000', 'and for acer.check');
is($answers{unchanged}, '100', 'a pattern over a table that has not changed still runs');

done_testing();
