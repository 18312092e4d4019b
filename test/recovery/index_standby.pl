# A standby answers from the index while its primary writes and vacuums.
use strict;
use warnings;
use IndexTest;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = start_server('primary', 'wal_keep_size = 1GB', 'max_standby_streaming_delay = -1');
create_events($primary, 'events');
# Truncation would take a lock that stops replay until the standby's readers are done.
$primary->safe_psql('postgres', 'ALTER TABLE events SET (vacuum_truncate = off)');
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'wal_receiver_status_interval = 1');
$standby->start;

# VACUUM has no commit of its own that would send its WAL.
sub replicate
{
	$primary->safe_psql('postgres', "$_[0]; SELECT pg_logical_emit_message(true, 'flush', '')");
	$primary->wait_for_catchup($standby);
	return;
}

# Makes 60000 events, deletes some, and stops a reader on the standby after the first of the others.
sub start_reader
{
	my ($dead, $input) = @_;
	replicate('TRUNCATE events;'
		  . add_events('events', 1, 60000)
		  . "REINDEX INDEX events_index; VACUUM events; DELETE FROM events WHERE $dead");
	my $reader = $standby->background_psql('postgres', on_error_stop => 0);
	$reader->query_safe('SET acer.force_input = ' . ($input // 'index'));
	$reader->query_safe(
		q{\set VERBOSITY verbose
		BEGIN;
		DECLARE matches CURSOR FOR SELECT acer.query_json($$
			SELECT * FROM events MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts, A.x AS x
				SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS A.kind IN ('k0', 'k1', 'k2'))$$);
		MOVE 1 IN matches;});
	return $reader;
}

sub count_the_rest { return scalar $_[0]->query("MOVE ALL IN matches;\n\\echo :ROW_COUNT"); }

# The first VACUUM replaces the clusters, the second frees their pages, and the inserts take those.
my $reuse_pages = 'VACUUM events; SELECT pg_current_xact_id(); VACUUM events;' . add_events('events', 60001, 160000);

my $reader = start_reader('ts > 30000 AND ts % 10 = 0');
replicate('VACUUM events');
is(count_the_rest($reader), 57000 - 1, 'a reader returns no dead row from a page that has become all-visible');
$reader->quit;

$reader = start_reader('ts > 30000');
replicate($reuse_pages);
count_the_rest($reader);
like($reader->{stderr}, qr/40001.*reused a page of index "events_index".*hot_standby_feedback/s,
	'a reader whose pages are reused fails as a conflict with recovery');
$reader->quit;

$reader = start_reader('ts > 30000', 'columns');
replicate($reuse_pages);
is(count_the_rest($reader), 30000 - 1, 'a reader by columns has read all at once, and holds up no replay');
$reader->quit;

$standby->append_conf('postgresql.conf', 'hot_standby_feedback = on');
$standby->restart;
$reader = start_reader('ts > 30000');
$primary->poll_query_until('postgres', 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication')
  or die 'the standby sent no feedback';
replicate($reuse_pages);
is(count_the_rest($reader), 30000 - 1, 'with hot_standby_feedback it finishes');
$reader->quit;

# Readers compare the index with the table, and replay compares every page with the primary's.
replicate('TRUNCATE events;' . add_events('events', 1, 3000));
$primary->append_conf('postgresql.conf', 'wal_consistency_checking = generic');
$primary->reload;

my $script = PostgreSQL::Test::Utils::tempdir() . '/rounds.sql';
my $rounds = join '', map {
	my $first = $_ * 997 % 3000;
	"DELETE FROM events WHERE ts BETWEEN $first AND $first + 299;"
	  . add_events('events', $first, $first + 299)
	  . "UPDATE events SET x = x + 1 WHERE ts % 100 = $_ - 1; VACUUM events;\n"
} 1 .. 100;
append_to_file($script, $rounds);
my $writer =
  IPC::Run::start([ 'psql', '-Xq', '--set=ON_ERROR_STOP=on', "--file=$script", $primary->connstr('postgres') ]);

# Feedback comes late, so a conflict with recovery is still possible. A wrong answer is not.
my ($comparisons, @problems) = (0);
do
{
	my (undef, $same, $error) = $standby->psql(
		'postgres', qq{
		SELECT found = expected
		FROM (SELECT count(*), sum(hashtext(m::text)) FROM @{[ events_query('events') ]}) found,
		     (SELECT count(*), sum(hashtext(e::text)) FROM events e) expected;} x 5);
	$comparisons += () = $same =~ /t/g;
	push @problems, "$same $error" if $same =~ /f/ || $error ne '' && $error !~ /conflict with recovery/;
} while ($writer->pumpable || $comparisons == 0 && !@problems);
ok($writer->finish, 'the primary writes and vacuums');
is_deeply(\@problems, [], 'meanwhile no reader on the standby sees a difference');
note "$comparisons comparisons";

replicate('');
my $events = $primary->safe_psql('postgres', 'SELECT count(*) FROM events');
agrees($standby, 'events', $events, 'nor is there one at the end');

$standby->promote;
$standby->safe_psql('postgres', 'VACUUM events;' . add_events('events', 10001, 15000));
agrees($standby, 'events', $events + 5000, 'once promoted, the standby writes to the index');

done_testing();
