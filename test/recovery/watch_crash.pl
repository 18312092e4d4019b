# Each crossing gives one alert, whenever the server dies: in a write, in a refresh, with a transaction
# prepared, or with many sessions at work.
use strict;
use warnings;
use IndexTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use WatchTest;

# With so few WAL buffers, and nobody to help, the backend writes its own WAL as it goes.
my $node = start_server(
	'main',
	'restart_after_crash = on',
	'max_prepared_transactions = 2',
	'wal_buffers = 32kB',
	'wal_writer_delay = 10s',
	'bgwriter_lru_maxpages = 0');

sub value { return $node->safe_psql('postgres', $_[0]); }
sub refresh { return value("SELECT acer.refresh('$_[0]_open')"); }
sub alerts { return value("SELECT count(*) FROM acer.alerts WHERE event_type = '$_[0]_open'::regclass"); }

sub crash
{
	$node->stop('immediate');
	$node->start;
	return;
}

# A limit on file size tears the write of WAL that crosses it. The padding puts the limit beyond any table's size.
sub die_during
{
	my ($sql, $wal_bytes, $name) = @_;
	value(q{SELECT pg_switch_wal(); SELECT pg_logical_emit_message(true, 'padding', repeat('x', 4000000))});
	my $start = value('SELECT file_offset FROM pg_walfile_name_offset(pg_current_wal_insert_lsn())');
	my $log_offset = -s $node->logfile;
	like(run_with_file_limit($node, $start + $wal_bytes, $sql), qr/PANIC: +could not write to log file/, $name)
	  or die 'there was no crash to recover from';
	$node->wait_for_log(qr/database system is ready to accept connections/, $log_offset);
	return;
}

sub wal_of
{
	my ($sql) = @_;
	my $start = value('SELECT pg_current_wal_insert_lsn()');
	value($sql);
	return value("SELECT pg_current_wal_insert_lsn() - '$start'");
}

value(watch_unanswered('torn'));
my $write_bytes = wal_of(add_questions('torn', 1, 1000));
my $refresh_bytes = wal_of('SELECT acer.refresh()');
for my $fifths (1 .. 3)
{
	my $write = add_questions('torn', 1000 * $fifths + 1, 1000 * $fifths + 1000);
	die_during($write, int($write_bytes * $fifths / 5), "the backend dies $fifths/5 through a write");
	is(refresh('torn'), 0, 'the write left nothing to alert on');
	value($write);
	die_during('SELECT acer.refresh()', int($refresh_bytes * $fifths / 5), "and $fifths/5 through a refresh");
	is(alerts('torn'), 1000 * $fifths, 'the refresh left no alerts');
	is(refresh('torn'), 1000, 'the next one gives them all');
	is_current($node, 'postgres', 'torn', 'each of them once');
}

# A crash empties an unlogged table, and no trigger sees that.
value(watch_unanswered('fleeting', 'UNLOGGED') . add_questions('fleeting', 1, 50));
is(refresh('fleeting'), 50, 'an unlogged table raises alerts');
crash();
value(add_questions('fleeting', 50, 51));
is(refresh('fleeting'), 50, 'after a crash the 49 events that are gone are retracted, and a new one is raised');
is_current($node, 'postgres', 'fleeting', 'the type follows the emptied table');
crash();
is(refresh('fleeting'), 2, 'likewise with no write since the crash');

value(watch_unanswered('prepared'));
value('BEGIN;' . add_questions('prepared', 1, 3) . q{PREPARE TRANSACTION 'kept'});
value('BEGIN;' . add_questions('prepared', 4, 9) . q{PREPARE TRANSACTION 'undone'});
value(add_questions('prepared', 10, 10));
is(refresh('prepared'), 1, 'a refresh neither waits for a prepared write nor takes it in');
crash();
is(refresh('prepared'), 0, 'nor does it after a crash');
value(q{COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'undone'});
is(refresh('prepared'), 3, 'once that is committed, it does');
is_current($node, 'postgres', 'prepared', 'each prepared event has one alert');

# Writers ask, answer and delete at random among two refreshers, and the server stops in the midst of it.
value(watch_unanswered('busy'));
my $directory = PostgreSQL::Test::Utils::tempdir();
append_to_file(
	"$directory/write", q{
	\set ts random(1, 2000)
	BEGIN;
	INSERT INTO busy VALUES ('ask', :ts), ('answer', 2001 - :ts);
	DELETE FROM busy WHERE ctid IN (SELECT ctid FROM busy WHERE ts BETWEEN :ts + 5 AND :ts + 9 FOR UPDATE SKIP LOCKED);
	\sleep 1 ms
	COMMIT;
	});
append_to_file("$directory/refresh", "SELECT acer.refresh('busy_open');\n");
for my $round (1 .. 3)
{
	my $goal = alerts('busy') + 300;
	my @output = ('', '');
	my @runs = map {
		my ($script, $clients) = @{ ([ 'write', 3 ], [ 'refresh', 2 ])[$_] };
		IPC::Run::start(
			[   'pgbench', '--no-vacuum', "--client=$clients", "--random-seed=$round", "--file=$directory/$script",
				"--time=$PostgreSQL::Test::Utils::timeout_default", $node->connstr('postgres')
			],
			'>&', \$output[$_])
	} 0, 1;
	ok( $node->poll_query_until(
			'postgres', "SELECT count(*) >= $goal FROM acer.alerts WHERE event_type = 'busy_open'::regclass"),
		"round $round: alerts come while the writers work");
	$node->stop('immediate');
	$_->finish for @runs;
	unlike("@output", qr/ERROR:/, "round $round: no session failed before the crash");
	$node->start;
	refresh('busy');
	is_current($node, 'postgres', 'busy', "round $round: no alert is lost or repeated");
}
is(value('SELECT count(*) FROM acer.watch_changes'), 0, 'the log is empty once it is consumed');

done_testing();
