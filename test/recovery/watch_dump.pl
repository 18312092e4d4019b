# Watches and alerts go through pg_dump and a restore, and what was pending then is alerted on once.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;
use WatchTest;

my $node = start_server('main');
$node->safe_psql(
	'postgres', qq{
	CREATE ROLE author LOGIN;
	GRANT CREATE ON SCHEMA public TO author;
	SET ROLE author;
	@{[ watch_unanswered('calls') ]}
	@{[ add_questions('calls', 1, 5) ]}

	CREATE TABLE heat (ts int, probability float8) PARTITION BY RANGE (ts);
	CREATE TABLE heat_rest PARTITION OF heat DEFAULT;
	SELECT acer.declare_uncertain('heat');
	SELECT acer.create_rule('warm', 'warm', 'SELECT ts FROM heat');
	SELECT acer.watch('warm', 0.25, method => 'sample', confidence => 0.9, width => 0.2);
	INSERT INTO heat VALUES (1, 0.6), (2, 0.01);
	SELECT acer.refresh();

	-- Pending: one retraction, and one new event.
	INSERT INTO calls VALUES ('answer', 11), ('ask', 60);});

my $watches = 'SELECT event_type, threshold, method, confidence, width, seed FROM acer.watches ORDER BY event_type::text';
my $alerts = 'SELECT * FROM acer.alerts ORDER BY id';
my $last_id = $node->safe_psql('postgres', 'SELECT max(id) FROM acer.alerts');

for my $case ([ 'by_superuser', $node->safe_psql('postgres', 'SELECT current_user'), '--jobs=2' ],
	[ 'by_owner', 'author', '--single-transaction' ])
{
	my ($database, $user, $how) = @$case;
	my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
	my $query = sub { $node->safe_psql($database, "SET ROLE author; $_[0]") };
	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->command_ok([ 'pg_dump', "--username=$user", '--format=custom', "--file=$dump", 'postgres' ],
		"$database: the dump succeeds");
	$node->command_ok([ 'pg_restore', '--exit-on-error', $how, "--dbname=$database", $dump ],
		"$database: the restore succeeds");

	is($query->($watches), $node->safe_psql('postgres', $watches), "$database: the watches keep their options");
	is($query->($alerts), $node->safe_psql('postgres', $alerts), "$database: the alerts are the same");
	is($query->('SELECT acer.refresh()'), 2, "$database: the first refresh alerts on what was pending");
	is( $query->("SELECT change, event FROM acer.alerts WHERE id > $last_id ORDER BY event"),
		qq{retracted|{"ts": 10}\nraised|{"ts": 60}},
		"$database: the ids go on from the last");
	is( $query->('TABLE warm ORDER BY ts'),
		$node->safe_psql('postgres', 'TABLE warm ORDER BY ts'),
		"$database: no sampled probability moves");

	$query->(add_questions('calls', 7, 7) . 'INSERT INTO heat_rest VALUES (3, 1)');
	is($query->('SELECT backlog FROM acer.watches'), "1\n1", "$database: each new write is noted once");
	is($query->('SELECT acer.refresh(); SELECT last_recomputed FROM acer.watches'),
		"2\nf\nf", "$database: the next refresh is incremental");
	is_current($node, $database, 'calls', "$database: no alert is lost or repeated");
}

done_testing();
