# Sessions that define and materialize the same rules at once wait for each other, and readers do not.
use strict;
use warnings;
use IndexTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_server('main');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE heat (ts int, probability float8);
	INSERT INTO heat VALUES (1, 0.5), (2, 0.5);
	SELECT acer.declare_uncertain('heat');});

sub await_session
{
	my ($name, $condition) = @_;
	$node->poll_query_until('postgres',
		"SELECT count(*) > 0 FROM pg_stat_activity WHERE application_name = '$name' AND $condition")
	  or die "session $name never had $condition";
	return;
}

sub start_session
{
	my ($name, $input, $output) = @_;
	my $session = IPC::Run::start(
		[ 'psql', '-XAtq', '--set=VERBOSITY=sqlstate', $node->connstr('postgres') . " application_name=$name" ],
		'<', $input, '>&', $output, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	$session->pump while length $$input;
	return $session;
}

# Runs $first in a transaction that commits once $second waits for it, and $meanwhile is done.
# Returns what $second printed.
sub race
{
	my ($first, $second, $meanwhile) = @_;
	my ($input, $output) = ("BEGIN; $first; SELECT 'ready';\n", '');
	my $holder = start_session('holder', \$input, \$output);
	await_session('holder', q{state = 'idle in transaction' AND query LIKE '%ready%'});

	my ($commands, $printed) = ("$second;\n\\q\n", '');
	my $waiter = start_session('waiter', \$commands, \$printed);
	await_session('waiter', q{wait_event_type = 'Lock'});
	$meanwhile->() if $meanwhile;

	$input = "COMMIT;\n\\q\n";
	$_->finish for $holder, $waiter;
	return $printed =~ s/^\s+|\s+$//gr;
}

sub create_rule
{
	my ($name, $table, $replace) = @_;
	return "SELECT acer.create_rule('$name', '$table', 'SELECT ts FROM heat', @{[ $replace // 'false' ]})";
}

sub rules { return $node->safe_psql('postgres', q{SELECT string_agg(name || '>' || produces, ' ') FROM acer.rules}) }
sub stored { return $node->safe_psql('postgres', 'SELECT count(*) FROM warm') }

my $old_snapshot = 'BEGIN ISOLATION LEVEL REPEATABLE READ';

like(race(create_rule('a', 'warm'), "$old_snapshot; " . create_rule('a', 'other')),
	qr/42710$/, 'a name is taken once, whatever the snapshot');
is(race(create_rule('b', 'hot'), create_rule('c', 'hot')), '', 'two rules can make one table');
is(race(create_rule('b', 'warm', 'true'), create_rule('b', 'cold', 'true')), '', 'a rule is replaced twice');
is(rules(), 'a>warm b>cold c>hot', 'the later replacement stands');
like(race(q{SELECT acer.drop_rule('b')}, q{SELECT acer.drop_rule('b')}), qr/42704$/, 'a rule is dropped once');
like(race(q{SELECT acer.declare_uncertain('cold')}, create_rule('b', 'cold')),
	qr/42809$/, 'a table is not both declared and produced');
is(race('ALTER TABLE hot DROP ts CASCADE', q{SELECT acer.drop_rule('c')}), '', 'a rule may vanish while it is dropped');
is(rules(), 'a>warm', 'one rule is left');

$node->safe_psql('postgres', q{SELECT acer.create_rule('later', 'later', 'SELECT ts FROM warm')});
like(race(create_rule('a', 'warm', 'true'), 'SELECT count(*) FROM acer.infer(NULL::later)'),
	qr/40001$/, 'inference does not go on without a rule that is replaced under it');

my $materialize = q{SELECT acer.materialize('warm')};
is(race($materialize, $materialize, sub { is(stored(), 0, 'a reader does not wait for materialize') }),
	2, 'a second materialize waits');
is(stored(), 2, 'and leaves no duplicates');
$node->safe_psql('postgres', 'TRUNCATE warm');
like(race($materialize, "$old_snapshot; $materialize"), qr/40001$/, 'under an old snapshot it fails instead');

done_testing();
