# A declaration, a rule and a watch go wherever their table's dump goes. What cannot come along is noticed.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_server('main');
$node->safe_psql('postgres', 'CREATE ROLE author LOGIN; CREATE ROLE stranger');
for my $schema ('app', 'other')
{
	$node->safe_psql(
		'postgres', qq{
		CREATE SCHEMA $schema AUTHORIZATION author;
		SET ROLE author;
		CREATE TABLE $schema.readings (id int, probability float8);
		SELECT acer.declare_uncertain('$schema.readings');
		SELECT acer.create_rule('$schema', '$schema.seen', 'SELECT id FROM $schema.readings');
		SELECT acer.watch('$schema.seen', threshold => 0.25);
		INSERT INTO $schema.readings VALUES (1, 0.5);
		SELECT acer.refresh('$schema.seen');
		INSERT INTO $schema.readings VALUES (2, 0.3);});
}
$node->safe_psql('postgres',
	q{SET ROLE author; SELECT acer.create_rule('both', 'app.both', 'SELECT id FROM other.readings');
	CREATE VIEW app.guesses AS SELECT 0.5 AS probability; SELECT acer.declare_uncertain('app.guesses');
	CREATE MATERIALIZED VIEW app.kept AS SELECT 0.5 AS probability; SELECT acer.declare_uncertain('app.kept')});

my $folder = PostgreSQL::Test::Utils::tempdir();
my $databases = 0;

# A new database, in which these commands have been run.
sub database
{
	my ($commands) = @_;
	my $database = 'copy_' . ++$databases;
	$node->safe_psql('postgres', "CREATE DATABASE $database; GRANT ALL ON DATABASE $database TO author");
	$node->safe_psql($database, $commands) if $commands;
	return $database;
}

# Restores what pg_dump gives with these options, going on after errors. Returns the messages.
sub copy_to
{
	my ($database, $user, @options) = @_;
	$node->run_log([ 'pg_dump', "--username=$user", "--file=$folder/dump", @options, 'postgres' ]) or die 'pg_dump';
	my (undef, $messages) = run_command(
		[ 'psql', '-Xq', "--file=$folder/dump", $node->connstr($database) . " user=$user" ]);
	return $messages;
}

sub messages_of
{
	my ($database, $commands) = @_;
	return ($node->psql($database, $commands))[2];
}

my $superuser = $node->safe_psql('postgres', 'SELECT current_user');
my $declared = q{SELECT probability FROM acer.probability('EXISTS (SELECT FROM app.readings WHERE id = 1)')};
my $state = qq{
	SELECT ($declared), (SELECT sum(probability) FROM acer.infer(NULL::app.seen)),
		(SELECT threshold FROM acer.watches WHERE event_type = 'app.seen'::regclass),
		(SELECT count(*) FROM acer.alerts)};
my $undeclared = qr/was restored without its declaration/;
my $without_alerts = qr/watch on app.seen was restored without its alerts/;

my $database = database('CREATE EXTENSION acer; CREATE SCHEMA app AUTHORIZATION author');
# The watch's triggers fail, as a foreign key to a table that is left out would.
copy_to($database, 'author', '--table=app.readings');
is($node->safe_psql($database, $declared), 0.5, 'one table: it is uncertain');
like(copy_to($database, 'author', '--table=app.seen'), $without_alerts, 'a type: the restore misses its alerts');
is($node->safe_psql($database, $state), '0.5|0.8|0.25|0', 'a type: it has its rule and its watch');

$database = database('CREATE EXTENSION acer');
like(copy_to($database, 'author', '--schema=app'), $without_alerts, 'one schema: the restore misses the alerts');
is($node->safe_psql($database, $state), '0.5|0.8|0.25|0', 'one schema: all else is there');
like(messages_of($database, 'SELECT acer.refresh()'), $without_alerts, 'one schema: the first refresh says so');
is(messages_of($database, 'SELECT acer.refresh()'), '', 'one schema: the second does not');
is($node->safe_psql($database, 'SELECT event FROM acer.alerts'), '{"id": 2}', 'one schema: the watch goes on');
like(messages_of($database, 'SELECT acer.infer(NULL::app.both)'),
	qr/rule "both" of table app."both" has lost its statement/,
	'one schema: a rule that reads another is not left out in silence');

# Beside its original, a schema repeats the names of its rules.
$node->safe_psql($database, 'ALTER SCHEMA app RENAME TO original');
copy_to($database, 'author', '--schema=app');
is($node->safe_psql($database, $state), '0.5|0.8|0.25|1', 'a second copy: it works');
like(messages_of($database, q{SELECT acer.probability('EXISTS (SELECT FROM app.seen, original.seen)')}),
	qr/both named "app"/, 'a second copy: its rules are not taken for the same chances');
like(messages_of($database, q{SELECT acer.drop_rule('app')}), qr/both have a rule "app"/,
	'a second copy: a name alone does not tell which rule is meant');
is( $node->safe_psql(
		$database, q{
		SET search_path = original; SELECT acer.drop_rule('app'); SELECT produces FROM acer.rules WHERE name = 'app'}),
	"\napp.seen", 'a second copy: the search path does');

$database = database('CREATE EXTENSION acer');
unlike(copy_to($database, $superuser, '--schema=app', '--schema=acer'), $without_alerts,
	'with schema acer: no alerts are missed');
is($node->safe_psql($database, $state), '0.5|0.8|0.25|1', 'with schema acer: they are there');

$database = database();
is(copy_to($database, $superuser, '--exclude-schema=other', '--exclude-table=app.both'), '',
	'without a schema: nothing fails');
is($node->safe_psql($database, $state), '0.5|0.8|0.25|1', 'without a schema: the other is whole');
is(messages_of($database, 'SELECT acer.refresh()'), '', 'without a schema: a refresh misses nothing');

$database = database();
is(copy_to($database, $superuser, '--no-security-labels'), '', 'without labels: nothing fails');
is($node->safe_psql($database, $state), '0.5|0.8|0.25|2', 'without labels: they come with the data');

$database = database('CREATE EXTENSION acer');
copy_to($database, 'author', '--no-security-labels', '--schema=app');
like(messages_of($database, 'SELECT acer.infer(NULL::app.seen)'), qr/restored without acer's security labels/,
	'one schema without labels: its rules refuse to run');
like(messages_of($database, $declared), $undeclared, 'one schema without labels: its table is not taken for certain');
like(messages_of($database, q{SELECT acer.probability('EXISTS (TABLE app.guesses)')}),
	$undeclared, 'one schema without labels: nor is its view');
like(messages_of($database, q{SELECT acer.probability('EXISTS (TABLE app.kept)')}),
	$undeclared, 'one schema without labels: nor is its materialized view');

$database = database();
copy_to($database, 'author', '--schema=app');
like(messages_of($database, "CREATE EXTENSION acer; $declared"), $undeclared, 'before acer: nothing is taken for certain');
is($node->safe_psql($database, "SELECT acer.declare_uncertain('app.readings'); $declared"),
	"\n0.5", 'before acer: it can be declared again');

$database = database();
is(copy_to($database, $superuser, '--schema-only') . copy_to($database, $superuser, '--data-only', '--disable-triggers'),
	'', 'with triggers disabled: nothing fails');
is($node->safe_psql($database, $state), '0.5|0.8|0.25|2', 'with triggers disabled: all is there');
is($node->safe_psql($database, 'SET ROLE stranger; TABLE acer.dumped_alerts; TABLE acer.alerts'),
	'', 'with triggers disabled: a stranger sees no alert');
is( $node->safe_psql(
		$database, q{
		SELECT acer.refresh(); INSERT INTO app.readings VALUES (3, 1);
		SELECT acer.refresh(); SELECT bool_or(last_recomputed) FROM acer.watches}),
	"2\n1\nf", 'with triggers disabled: the watches go on');

done_testing();
