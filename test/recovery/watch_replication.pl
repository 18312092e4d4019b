# Publications break no watch, and a subscriber takes none of the publisher's bookkeeping for its own.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;
use WatchTest;

my $publisher = start_server('publisher', 'wal_level = logical');
my $subscriber = start_server('subscriber', 'max_logical_replication_workers = 8', 'max_worker_processes = 12',
	'wal_retrieve_retry_interval = 100ms');
my $publish = sub { $publisher->safe_psql('postgres', $_[0]) };

# Rows wait in every one of acer's tables when the subscriptions first copy them.
$publish->(qq{
	CREATE PUBLICATION everything FOR ALL TABLES;
	CREATE PUBLICATION users_tables FOR TABLES IN SCHEMA public;
	@{[ watch_unanswered('calls') ]}
	ALTER TABLE calls REPLICA IDENTITY FULL;
	ALTER TABLE calls_open ADD note text;
	CREATE UNIQUE INDEX ON calls_open (ts);
	@{[ add_questions('calls', 1, 3) ]}
	SELECT acer.refresh();
	@{[ add_questions('calls', 4, 4) ]}
	CREATE ROLE copier LOGIN REPLICATION IN ROLE pg_read_all_data;});

my $tables = q{
	CREATE TABLE calls (kind text, ts int);
	CREATE TABLE calls_open (ts int, probability float8, probability_low float8, probability_high float8, note text);};
$subscriber->safe_psql('postgres', "CREATE DATABASE $_") for qw(own_watch same_schema no_acer);

# It has a watch of its own on the replicated table, and alerts with the same ids as the publisher's.
$subscriber->safe_psql(
	'own_watch', qq{
	CREATE EXTENSION acer;
	$tables
	SELECT acer.create_rule('asked', 'asked', 'SELECT ts FROM calls WHERE kind = ''ask''');
	SELECT acer.watch('asked');
	INSERT INTO calls VALUES ('ask', -10);
	SELECT acer.refresh();});
$subscriber->safe_psql('no_acer', $tables);
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
$publisher->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'the publisher can be dumped');
$subscriber->command_ok([ 'pg_restore', '--exit-on-error', '--schema-only', '--no-publications', '--dbname=same_schema', $dump ],
	'its schema can be restored');

my %subscriptions = (
	own_watch => [ 'everything', '' ],
	same_schema => [ 'everything', 'user=copier' ],
	no_acer => [ 'users_tables', '' ]);
for my $database (sort keys %subscriptions)
{
	my ($publication, $user) = @{ $subscriptions{$database} };
	$subscriber->safe_psql($database,
		"CREATE SUBSCRIPTION $database CONNECTION '@{[ $publisher->connstr ]} dbname=postgres $user' PUBLICATION $publication");
	$subscriber->wait_for_subscription_sync($publisher, $database, $database);
}
my $catch_up = sub { $publisher->wait_for_catchup($_) for sort keys %subscriptions };

# A subscriber that refreshed before the publisher did would stop its subscription on the unique index.
is($subscriber->safe_psql('same_schema', 'SELECT acer.refresh()'), 0, 'a replicated type is not refreshed');
is( $subscriber->safe_psql('same_schema', 'SELECT backlog, last_error FROM acer.watches'),
	'0|not refreshed while subscription "same_schema" fills the table',
	'acer.watches says why');

is($publish->("INSERT INTO calls VALUES ('answer', 11); SELECT acer.refresh()"), 2, 'the publisher raises and retracts');
is_current($publisher, 'postgres', 'calls', 'its alerts are right');
$publish->("UPDATE calls_open SET note = 'seen' WHERE ts = 20; DELETE FROM acer.alerts WHERE id = 1");
$catch_up->();

my $events = 'SELECT ts, note FROM calls_open ORDER BY ts';
is($subscriber->safe_psql($_, $events), "20|seen\n30|\n40|", "$_: the events and their notes arrive") for sort keys %subscriptions;
is( $subscriber->safe_psql('own_watch', q{
		SELECT event_type FROM acer.watch_states UNION SELECT event_type FROM acer.watch_changes
		UNION SELECT event_type FROM acer.stored_alerts}),
	'asked',
	'none of the bookkeeping does');
is( $subscriber->safe_psql('own_watch', q{
		SELECT acer.refresh(); SELECT string_agg(event ->> 'ts', ' ' ORDER BY id) FROM acer.alerts}),
	"4\n-10 10 20 30 40",
	"the subscriber's own watch goes on, and keeps its alerts");

# The subscriber takes over with a question that the publisher has not yet refreshed.
$publish->(add_questions('calls', 5, 5));
$catch_up->();
$subscriber->safe_psql('same_schema', 'DROP SUBSCRIPTION same_schema');
is( $subscriber->safe_psql('same_schema', 'SELECT acer.refresh(); SELECT change, event FROM acer.alerts'),
	qq{1\nraised|{"ts": 50}},
	'without the subscription it raises just what the publisher had not');
is($subscriber->safe_psql('same_schema', $events), "20|seen\n30|\n40|\n50|", 'and keeps the notes');
is($subscriber->safe_psql('postgres', 'SELECT sum(apply_error_count + sync_error_count) FROM pg_stat_subscription_stats'),
	0, 'no subscription met an error');
$subscriber->safe_psql($_, "DROP SUBSCRIPTION $_") for qw(own_watch no_acer);

# Tables that the user made, with no replica identity.
$publish->(q{
	CREATE TABLE plain (ts int, probability float8);
	CREATE TABLE parted (ts int, probability float8) PARTITION BY RANGE (ts);
	CREATE TABLE parted_rest PARTITION OF parted DEFAULT;
	CREATE TABLE keyed (ts int PRIMARY KEY, probability float8);
	SELECT acer.create_rule(name, name, 'SELECT ts FROM calls') FROM unnest('{plain,parted,keyed}'::text[]) name;
	SELECT acer.materialize('plain'), acer.watch('parted'), acer.watch('keyed');
	DELETE FROM calls WHERE ts = 50;});
is($publish->('SELECT acer.refresh()'), 2, "a user's own table can lose events");
is( $publish->(q{
		SELECT relname, relreplident FROM pg_class WHERE relname IN ('plain', 'parted_rest', 'keyed') ORDER BY 1}),
	"keyed|d\nparted_rest|f\nplain|f",
	'it gets an identity unless it has one');

$publisher->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'the publisher can still be dumped');
$publish->('CREATE DATABASE copy');
$publisher->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=copy', $dump ], 'and restored with its publications');
is($publisher->safe_psql('copy', "INSERT INTO calls VALUES ('answer', 21); SELECT acer.refresh('calls_open')"),
	1, 'where a refresh retracts');

done_testing();
