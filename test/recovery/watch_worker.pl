# The background worker refreshes each database that it is given, when a commit or a due time calls for it, and
# outlives a rule that fails.
use strict;
use warnings;
use IndexTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use WatchTest;

my $node = start_server('main');

sub value { return $node->safe_psql('postgres', $_[0]); }

sub eventually
{
	my ($database, $condition, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok($node->poll_query_until($database, "SELECT $condition"), $name);
}

sub has_alerts { return "count(*) = $_[1] FROM acer.alerts WHERE event_type = '$_[0]'::regclass"; }

# The failing watch lies between two sound ones, by name and by age.
value(
	watch_unanswered('calls') . q{
	CREATE TABLE shares (parts int);
	SELECT acer.create_rule('each', 'each_gets', 'SELECT 12 / parts AS amount FROM shares');
	SELECT acer.watch('each_gets');} . watch_unanswered('letters') . 'CREATE DATABASE second; CREATE DATABASE unlisted;');
$node->safe_psql('unlisted', 'CREATE EXTENSION acer;' . watch_unanswered('calls') . add_questions('calls', 1, 1));

# The server looks for a preloaded library in extension_destdir only through this path.
my $libraries = value(q{SELECT current_setting('extension_destdir') || setting FROM pg_config WHERE name = 'PKGLIBDIR'});
$node->append_conf(
	'postgresql.conf', qq{
dynamic_library_path = '$libraries:\$libdir'
shared_preload_libraries = 'acer'
acer.refresh_databases = 'postgres, second'
acer.refresh_interval = 20
max_prepared_transactions = 2
wal_level = logical
max_wal_senders = 2
max_replication_slots = 2});
$node->restart;

my ($input, $heard) = ("LISTEN acer; SELECT 'listening';\n", '');
my $listener = IPC::Run::start([ 'psql', '-XAtq', $node->connstr('postgres') ],
	'<', \$input, '>&', \$heard, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
$listener->pump until $heard =~ /listening/;
value(add_questions('calls', 1, 3));
eventually('postgres', has_alerts('calls_open', 3), 'the worker refreshes');
until ($heard =~ /Asynchronous notification.*\n/)
{
	$input = "SELECT pg_sleep(0.01);\n" if $input eq '';
	$listener->pump;
}
like($heard, qr/notification "acer" with payload "(public\.)?calls_open"/, 'a listener hears the name of the type');
$input = "\\q\n";
$listener->finish;

$node->safe_psql('second', 'CREATE EXTENSION acer;' . watch_unanswered('calls') . add_questions('calls', 1, 2));
eventually('second', has_alerts('calls_open', 2), 'it serves a second database, which gets acer later');

my $failing = q{FROM acer.watches WHERE event_type = 'each_gets'::regclass};
value('INSERT INTO shares VALUES (0), (4)');
eventually('postgres', "last_error LIKE '%division by zero%' $failing", "a rule's error shows");
value(add_questions('calls', 4, 4) . add_questions('letters', 1, 1));
eventually('postgres', has_alerts('calls_open', 4), 'an earlier watch goes on');
eventually('postgres', has_alerts('letters_open', 1), 'and so does a later one');
is(value("SELECT backlog $failing"), 2, 'the failing one keeps its changes');
value('DELETE FROM shares WHERE parts = 0');
eventually('postgres', "last_error IS NULL $failing", 'the error clears once the data is mended');
is(value(q{SELECT event FROM acer.alerts WHERE event_type = 'each_gets'::regclass}),
	'{"amount": 3}', 'and the alert that it held up comes');

# A restart, since nothing shows when a worker has seen a reload.
$node->append_conf('postgresql.conf', 'acer.refresh_interval = 0');
$node->restart;
value(add_questions('calls', 5, 5));
value('SELECT pg_sleep(0.2)');
is(value('SELECT acer.refresh()'), 1, 'at an interval of 0 the worker leaves the changes alone');
value(add_questions('calls', 6, 6));
$node->append_conf('postgresql.conf', 'acer.refresh_interval = 20');
$node->reload;
eventually('postgres', has_alerts('calls_open', 6), 'a reload sets it going again');

value(add_questions('calls', 7, 2000));
$node->stop('immediate');
$node->start;
eventually('postgres', has_alerts('calls_open', 2000), 'it goes on after a crash');
is_current($node, 'postgres', 'calls', 'with each alert once');
is($node->safe_psql('unlisted', 'SELECT backlog FROM acer.watches'), 1, 'a database that is not listed is left alone');

# What logs no change.
value(q{
	CREATE TABLE loads (ts int, kg int);
	INSERT INTO loads VALUES (1, 10), (2, 20);
	CREATE FUNCTION most() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 25';
	CREATE MATERIALIZED VIEW summary AS SELECT count(*) FROM loads;
	SELECT acer.create_rule('heavy', 'heavy', 'SELECT ts FROM loads WHERE kg > most()');
	SELECT acer.create_rule('unloaded', 'unloaded', 'SELECT count FROM summary WHERE count = 0');
	SELECT acer.watch('heavy'), acer.watch('unloaded');
	INSERT INTO loads VALUES (3, 30);});
eventually('postgres', has_alerts('heavy', 1), 'the worker takes up a new watch');
value(q{CREATE OR REPLACE FUNCTION most() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 15'});
eventually('postgres', has_alerts('heavy', 2), 'it notices a replaced function');
value('TRUNCATE loads');
eventually('postgres', has_alerts('heavy', 4), 'and a TRUNCATE');
value('REFRESH MATERIALIZED VIEW summary');
eventually('postgres', has_alerts('unloaded', 1), 'and keeps up a watch that must always recompute');
value(q{
	SELECT acer.unwatch('unloaded');
	SELECT acer.create_rule('rising', 'rising', $$
		SELECT * FROM loads MATCH_RECOGNIZE (
			ORDER BY ts MEASURES B.ts AS ts, sum(kg) AS kg AFTER MATCH SKIP TO NEXT ROW
			PATTERN (A B) WITHIN 5 DEFINE B AS kg > A.kg) $$);
	SELECT acer.watch('rising');});

# A survey scans acer.watch_states, and a refresh reads its index. A backend reports both counts together.
sub scans
{
	return split /\|/,
	  value(q{SELECT seq_scan, idx_scan FROM pg_stat_all_tables WHERE relid = 'acer.watch_states'::regclass});
}

sub refreshes_during
{
	my ($statement) = @_;
	my ($surveys_before, $before) = scans();
	my ($surveys, $after) = ($surveys_before, $before);
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;
	while ($surveys < $surveys_before + 20)
	{
		die 'the worker takes no surveys' if time > $deadline;
		value($statement);
		($surveys, $after) = scans();
	}
	return $after - $before;
}

ok(refreshes_during('ALTER FUNCTION most() COST 5; SELECT pg_sleep(0.02)') > 0, 'refreshes show in the statistics');

# Autovacuum changes the catalogs too, so a quiet spell may take a few tries.
my $temporary = 'CREATE TEMPORARY TABLE brief (id int PRIMARY KEY, note text); SELECT pg_sleep(0.02)';
my $refreshes;
for (1 .. 10)
{
	last if ($refreshes = refreshes_during($temporary)) == 0;
}
is($refreshes, 0, 'an idle worker refreshes nothing, while others make temporary tables');

# From here on no survey comes by itself. The first alert shows that the one at the start is over.
value('DROP TABLE heavy CASCADE; CREATE TABLE outbox (kind text, ts int)');
$node->append_conf('postgresql.conf', "acer.refresh_interval = '1h'\nautovacuum = off");
$node->restart;
value(add_questions('letters', 2, 2));
eventually('postgres', has_alerts('letters_open', 2), 'the worker starts');
value(add_questions('letters', 3, 3));
eventually('postgres', has_alerts('letters_open', 3), 'a commit wakes it');
value('BEGIN; SAVEPOINT s;' . add_questions('letters', 4, 4) . "RELEASE s; PREPARE TRANSACTION 'four'");
value("COMMIT PREPARED 'four'");
eventually('postgres', has_alerts('letters_open', 4), 'so does COMMIT PREPARED');

$node->safe_psql(
	'unlisted', q{
	CREATE TABLE letters (kind text, ts int);
	CREATE PUBLICATION post FOR TABLE letters;
	SELECT pg_create_logical_replication_slot('post', 'pgoutput', twophase => true);});
my $publisher = $node->connstr('unlisted');
value(
	qq{CREATE SUBSCRIPTION post CONNECTION \$\$$publisher\$\$ PUBLICATION post
	WITH (create_slot = false, copy_data = false, two_phase = true)});
$node->safe_psql('unlisted', add_questions('letters', 5, 5));
eventually('postgres', has_alerts('letters_open', 5), 'and a replicated change');
$node->safe_psql('unlisted', 'BEGIN;' . add_questions('letters', 6, 6) . "PREPARE TRANSACTION 'six'");
eventually('postgres', 'count(*) = 2 FROM pg_prepared_xacts', 'the subscriber prepares a transaction too');
$node->safe_psql('unlisted', "COMMIT PREPARED 'six'");
eventually('postgres', has_alerts('letters_open', 6), 'and its commit wakes the worker');
value('DROP SUBSCRIPTION post');

# A prepared transaction holds its locks for as long as the test likes.
value(add_questions('calls', 2001, 2001) . "BEGIN; LOCK calls_open; PREPARE TRANSACTION 'holder';"
	  . add_questions('calls', 2002, 2002));
for my $count (7 .. 9)
{
	value(add_questions('letters', $count, $count));
	eventually('postgres', has_alerts('letters_open', $count), 'a watch that is locked holds up no other');
}
value("ROLLBACK PREPARED 'holder'");
eventually('postgres', has_alerts('calls_open', 2002), 'and goes on unasked once it is free');

# A trigger on one type's table feeds another watch, in the worker's own transaction.
value(q{
	SELECT acer.create_rule('sent', 'sent', 'SELECT ts FROM outbox');
	SELECT acer.watch('sent');
	CREATE FUNCTION forward() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN INSERT INTO public.outbox VALUES ('ask', NEW.ts); RETURN NULL; END $$;
	CREATE TRIGGER forward AFTER INSERT ON letters_open FOR EACH ROW EXECUTE FUNCTION forward();});
value(add_questions('letters', 10, 10));
eventually('postgres', has_alerts('sent', 1), "the worker's own commit wakes it for another watch");

# The due time is set by hand. A change that is put into the log by hand wakes nobody, and shows the refresh.
my $state = q{acer.watch_states WHERE event_type = 'sent'::regclass};
my $due = value(q{SELECT now() + interval '2 s'});
value(qq{
	BEGIN;
	UPDATE acer.watch_states SET next_due = '$due' WHERE event_type = 'sent'::regclass;
	PREPARE TRANSACTION 'due';
	COMMIT PREPARED 'due';
	SELECT pg_sleep(0.5);
	INSERT INTO acer.watch_changes VALUES ('sent', 'sent', 1, '');
	INSERT INTO acer.watch_change_pages VALUES ('sent', 0, 0);});
eventually('postgres', "last_recomputed FROM $state", 'a due time wakes it');

# A restored watch has no state. The worker waits for the source's triggers, which come after its rows, and not for a
# client that only calls itself pg_restore.
value(watch_unanswered('early') . watch_unanswered('whole') . q{
	BEGIN;
	SELECT acer._note('early_open', 'early');
	DROP TRIGGER acer_early_open_early_insert ON early;
	DROP TRIGGER acer_early_open_early_update ON early;
	DROP TRIGGER acer_early_open_early_delete ON early;
	DELETE FROM acer.watch_states WHERE event_type = 'early_open'::regclass;
	COMMIT;});
eventually('postgres', q{last_error LIKE '%still being restored' FROM acer.watches WHERE event_type = 'early_open'::regclass},
	'a watch waits for the triggers of its source');
{
	local $ENV{PGAPPNAME} = 'pg_restore';
	my ($commands, $output) = ("SELECT 'connected';\n", '');
	my $namesake = IPC::Run::start([ 'psql', '-XAtq', $node->connstr('postgres') ],
		'<', \$commands, '>&', \$output, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	$namesake->pump until $output =~ /connected/;
	value(q{BEGIN; DELETE FROM acer.watch_states WHERE event_type = 'whole_open'::regclass;}
		  . add_questions('whole', 1, 1) . 'COMMIT;');
	eventually('postgres', has_alerts('whole_open', 1), 'one that has them goes on, whoever is connected');
	$namesake->finish;
}

done_testing();
