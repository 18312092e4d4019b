# The index's file cannot grow. The statement fails, the index stays right, and it works once there is room.
use strict;
use warnings;
use IndexTest;
use Test::More;

# The limit holds for every file, so the index must be the largest: larger than a segment of WAL too.
@IndexTest::initdb_options = ('--wal-segsize=1');
my $node = start_server('main');

sub value { return $node->safe_psql('postgres', $_[0]); }
sub index_size { return value("SELECT pg_relation_size('events_index')"); }

sub runs_out_of_room
{
	my ($sql, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $file = value("SELECT pg_relation_filepath('events_index')");
	return like(run_with_file_limit($node, index_size() + 10 * 8192, $sql),
		qr/ERROR: +could not extend file "\Q$file\E"/, $name);
}

value('CREATE TABLE events (kind text, ts bigint, x int);' . wide_index('events') . add_events('events', 1, 8000));

runs_out_of_room(add_events('events', 8001, 9000), 'an insert runs out of room');
agrees($node, 'events', 8000, 'and adds no event');

value('ALTER INDEX events_index SET (buffer_size = 512)');
runs_out_of_room(add_events('events', 8001, 8050), 'a seal runs out of room');
agrees($node, 'events', 8000, 'and neither loses nor repeats an event');
value(add_events('events', 8001, 8050));
agrees($node, 'events', 8050, 'the next insert seals the buffer');

# A new build leaves no free page for VACUUM to use.
value('REINDEX INDEX events_index; DELETE FROM events WHERE ts % 2 = 0');
runs_out_of_room('VACUUM events', 'a VACUUM runs out of room');
agrees($node, 'events', 4025, 'and loses no event');
value('VACUUM events;' . add_events('events', 10001, 14000));
agrees($node, 'events', 8025, 'the next VACUUM removes the dead ones');

like(run_with_file_limit($node, 1200 * 1024, 'REINDEX INDEX events_index'),
	qr/ERROR: +could not extend file/, 'a build runs out of room');
agrees($node, 'events', 8025, 'and leaves the old index');

done_testing();
