# What is due outlasts a crash. The horizon, a cooldown and what was deleted outlast a dump too, and pg_partman's
# retention moves the horizon.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_server('main');
sub value { return $node->safe_psql($_[1] // 'postgres', $_[0]); }

sub unpaid_in
{
	my ($table, $window) = @_;
	return qq{
		SELECT acer.create_rule('${table}_unpaid', '${table}_unpaid', \$\$
			SELECT * FROM $table MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES A.ts AS ts
				SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN $window DEFINE A AS kind = 'order', B AS kind = 'payment')\$\$);};
}

sub news
{
	my ($database) = @_;
	my $last_id = value('SELECT coalesce(max(id), 0) FROM acer.alerts', $database);
	value('SELECT acer.refresh()', $database);
	return value("SELECT string_agg(change || ' ' || (event ->> 'who'), ', ' ORDER BY id) FROM acer.alerts WHERE id > $last_id",
		$database);
}

value(
	qq{
	CREATE TABLE live (who text, ts timestamptz, kind text);
	@{[ unpaid_in('live', "INTERVAL '1 hour'") ]}
	SELECT acer.watch('live_unpaid');});
is( value(
		q{BEGIN; INSERT INTO live VALUES ('ann', now() - interval '59 min 59.9 s', 'order'), ('bob', now(), 'order');
		  SELECT acer.refresh(); COMMIT}),
	0, 'an open window gives no alert');
$node->stop('immediate');
$node->start;
$node->poll_query_until('postgres', 'SELECT next_due < now() FROM acer.watches') or die 'nothing fell due';
is(news(), 'raised ann', 'the window closes after a crash, with no write');
is(value('SELECT last_recomputed FROM acer.watches'), 'f', 'and without a recompute');
value(q{SELECT acer.unwatch('live_unpaid')});

value(
	qq{
	CREATE TABLE past (who text, ts int, kind text);
	@{[ unpaid_in('past', 10) ]}
	SELECT acer.watch('past_unpaid', delay => '5', cooldown => '1 day', cooldown_by => '{who}');
	INSERT INTO past VALUES ('old', 1, 'order'), ('ann', 100, 'order'), ('ann', 101, 'order'), ('bob', 100, 'order'),
		('cat', 190, 'order'), ('dan', 205, 'visit');});
is(news(), 'raised ann, raised bob, raised old', 'each group has one alert');
value(q{SELECT acer.set_horizon('past_unpaid', 50); DELETE FROM past WHERE ts < 50; DELETE FROM past_unpaid WHERE who = 'bob'});

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
value('CREATE DATABASE copy');
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'the dump succeeds');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--jobs=2', '--dbname=copy', $dump ], 'the restore succeeds');
is(value('SELECT delay, cooldown, cooldown_by, horizon FROM acer.watches', 'copy'), '5|1 day|{who}|50', 'the options are kept');
is(news('copy'), '', 'nothing is retracted, nor raised again');
is(value('SELECT array_agg(who ORDER BY who) FROM past_unpaid', 'copy'), '{ann,ann,old}', 'the table is as it was');
value(q{DELETE FROM past WHERE ts = 101; INSERT INTO past VALUES ('ann', 150, 'order'), ('dan', 206, 'visit')}, 'copy');
is(news('copy'), 'raised cat', 'the open window closes, and the cooldown goes on');

SKIP:
{
	skip 'this server has no pg_partman', 3 if !value(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_partman'});
	value(
		qq{
		SELECT acer.unwatch('past_unpaid');
		CREATE EXTENSION pg_partman;
		CREATE TABLE kept (who text, ts timestamptz NOT NULL, kind text) PARTITION BY RANGE (ts);
		SELECT create_parent('public.kept', 'ts', 'native', 'daily', p_premake => 6);
		@{[ unpaid_in('kept', "INTERVAL '1 hour'") ]}
		SELECT acer.watch('kept_unpaid');
		INSERT INTO kept VALUES ('ann', now() - interval '5 days', 'order'), ('bob', now() - interval '1 day', 'order');});
	is(news(), 'raised ann, raised bob', 'a table of pg_partman raises alerts');
	value(q{UPDATE part_config SET retention = '3 days', retention_keep_table = false, premake = 9});
	value('CALL run_maintenance_proc()');
	value(q{INSERT INTO kept SELECT who, ts, 'payment' FROM kept});
	is(news(), 'retracted bob', 'its retention retracts nothing');
	is( value(q{SELECT (SELECT min(who) FROM kept), horizon::timestamptz > now() - interval '5 days' FROM acer.watches}),
		'bob|t', 'it has dropped the old rows, and moved the horizon');
}

done_testing();
