# The background worker refreshes each database that it is given, and outlives a rule that fails.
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
acer.refresh_interval = 20});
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

done_testing();
