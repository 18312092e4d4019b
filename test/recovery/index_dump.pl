# pg_dump keeps an index's columns, predicate and options, and the restored index is used.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $source = start_server('source');
create_events($source, 'events');
create_events($source, 'scratch', 'UNLOGGED');
$source->safe_psql(
	'postgres',
	add_events('events', 1, 5000) . add_events('scratch', 1, 3000) . q{
	CREATE TABLE readings (ts timestamptz, level numeric);
	CREATE INDEX "Odd ""name""" ON readings USING acer (ts, abs(level)) WITH (event_type = off) WHERE level <> 0;});

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
my $target = start_server('target');
$target->safe_psql('postgres', 'DROP SCHEMA acer CASCADE');
command_ok([ 'pg_dump', '--format=custom', "--file=$dump", $source->connstr('postgres') ], 'the dump succeeds');
command_ok([ 'pg_restore', '--exit-on-error', '--jobs=2', '--dbname=' . $target->connstr('postgres'), $dump ],
	'so does the restore');

my $definitions = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY indexname";
is($target->safe_psql('postgres', $definitions), $source->safe_psql('postgres', $definitions),
	'the definitions are the same');
agrees($target, 'events', 5000, 'the restored index has every event');
agrees($target, 'scratch', 3000, 'so has an unlogged one');

done_testing();
