# A backend dies a quarter, half and three quarters of the way through an insert, a seal, a build and a
# VACUUM. A limit on file size picks the moment: the write of WAL that crosses it is torn, and the backend
# aborts.
use strict;
use warnings;
use IndexTest;
use Test::More;

# With so few WAL buffers, and nobody to help, the backend writes its own WAL as it goes.
my $node = start_server(
	'main',
	'restart_after_crash = on',
	'wal_buffers = 32kB',
	'wal_writer_delay = 10s',
	'bgwriter_lru_maxpages = 0',
	'shared_buffers = 64MB');

sub value { return $node->safe_psql('postgres', $_[0]); }

# Starts again with 2000 events in clusters and 1000 in the buffer, and returns the place in the WAL.
# That is 4 MB into a segment, so that a limit beyond it stops no write to a table or an index.
sub prepare
{
	my ($sql) = @_;
	value(  'DROP TABLE IF EXISTS events; CREATE TABLE events (kind text, ts bigint, x int);'
		  . add_events('events', 1, 2000)
		  . wide_index('events')
		  . add_events('events', 2001, 3000)
		  . $sql
		  . q{SELECT pg_switch_wal(); SELECT pg_logical_emit_message(true, 'padding', repeat('x', 4000000));});
	return wal_offset();
}

sub wal_offset { return value('SELECT file_offset FROM pg_walfile_name_offset(pg_current_wal_insert_lsn())'); }

my @cases = (
	{ name => 'an insert', work => add_events('events', 3001, 6000), before => 3000, after => 6000 },
	{
		name => 'a seal',
		setup => add_events('events', 3001, 5000) . 'ALTER INDEX events_index SET (buffer_size = 512);',
		work => add_events('events', 5001, 5050),
		before => 5000,
		after => 5050
	},
	{ name => 'a build', work => 'REINDEX INDEX events_index;', before => 3000, after => 3000 },
	{
		name => 'a VACUUM',
		setup => add_events('events', 3001, 5000) . 'REINDEX INDEX events_index; DELETE FROM events WHERE ts % 2 = 0;',
		work => 'VACUUM events;',
		before => 2500,
		after => 2500
	});

for my $case (@cases)
{
	my $start = prepare($case->{setup} // '');
	value($case->{work});
	my $wal_bytes = wal_offset() - $start;
	note "$case->{name} writes $wal_bytes bytes of WAL";

	for my $quarters (1 .. 3)
	{
		my $when = "$quarters/4 through $case->{name}";
		my $limit = prepare($case->{setup} // '') + int($wal_bytes * $quarters / 4);
		my $log_offset = -s $node->logfile;
		like(run_with_file_limit($node, $limit, $case->{work}), qr/PANIC: +could not write to log file/,
			"the backend dies $when")
		  or next;
		$node->wait_for_log(qr/database system is ready to accept connections/, $log_offset);
		agrees($node, 'events', $case->{before}, "$when, the index has the committed events");

		# The new rows take the places of the dead ones, so an entry that outlived its row would show.
		value($case->{work} . 'VACUUM events;' . add_events('events', 10001, 11000));
		agrees($node, 'events', $case->{after} + 1000, "$when, the work can be done again");
	}
}

done_testing();
