# Every committed row of the log of changes lies on a marked page, whatever happens around it, so no alert is lost.
# See src/watch/storage/change_table.h. A prepared transaction stands for a writer in the midst of its commit.
use strict;
use warnings;
use IndexTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use WatchTest;

my $node = start_server('main', 'max_prepared_transactions = 2', 'autovacuum = off');

sub value { return $node->safe_psql('postgres', $_[0]); }
sub refresh { return value("SELECT acer.refresh('$_[0]_open')"); }
sub backlog { return value("SELECT backlog FROM acer.watches WHERE event_type = '$_[0]_open'::regclass"); }
sub marks { return value('SELECT count(*) FROM acer.watch_change_pages'); }

my $time = 0;
sub question { $time += 10; return "INSERT INTO $_[0] VALUES ('ask', $time);"; }
sub ask { return value(join "\n", map { question($_[0]) } 1 .. $_[1] // 1); }
sub prepare { return value('BEGIN;' . question($_[0]) . q{PREPARE TRANSACTION 'writer'}); }

value(watch_unanswered('one') . watch_unanswered('other'));

ask('one') for 1 .. 3;
is(marks(), 1, 'three sessions share a page and its mark');
ask('other');
is(refresh('one'), 3, 'a refresh takes its own rows from the page');
is(refresh('other'), 1, "another type's row has a mark of its own");
is(marks(), 0, 'no mark outlasts its rows');

ask('one');
prepare('one');
is(marks(), 1, 'a writer relies on the mark of a committed row');
is(refresh('one'), 1, 'a refresh takes that row');
value(q{COMMIT PREPARED 'writer'});
is(refresh('one'), 1, 'and leaves the mark for the writer');

prepare('one');
ask('one');
value(q{ROLLBACK PREPARED 'writer'});
is(refresh('one'), 1, 'a writer does not rely on a mark that may be rolled back');

prepare('one');
ask('one');
value(q{COMMIT PREPARED 'writer'});
is(marks() . ' ' . backlog('one'), '2 2', 'the rows of a page with two marks are counted once');
is(refresh('one'), 2, 'and taken once');

ask('one');
value(q{BEGIN; SELECT acer.refresh('one_open'); ROLLBACK});
ask('one');
is(refresh('one'), 2, 'a refresh that is rolled back gives the mark back');

ask('one');
prepare('one');
refresh('one');
value(q{ROLLBACK PREPARED 'writer'; VACUUM (TRUNCATE) acer.watch_changes});
is(value(q{SELECT pg_relation_size('acer.watch_changes')}) . ' ' . marks(), '0 1', 'a mark may outlast its page');
is(refresh('one') . ' ' . marks(), '0 0', 'until the next refresh');

# The other type's rows are gone when the table is rewritten, so all of this one's move.
ask('other', 300);
ask('one', 300);
refresh('other');
cmp_ok(marks(), '>', 1, 'a backlog fills several pages');
value('VACUUM FULL acer.watch_changes');
ask('one', 200);
is(backlog('one'), 500, 'it is counted once after VACUUM FULL has moved it');
is(refresh('one') . ' ' . marks(), '500 0', 'and found');

ask('other', 300);
ask('one');
refresh('other');
value('VACUUM FULL acer.watch_changes');
prepare('one');
is(refresh('one'), 1, 'a writer may rely on a row that has moved');
value(q{COMMIT PREPARED 'writer'});
is(refresh('one'), 1, 'since the refresh marks its page anew');

# Each question is asked once and far from the others, so a lost row of the log is a lost alert.
value('CREATE SEQUENCE times START 1000000 INCREMENT 10');
my $directory = PostgreSQL::Test::Utils::tempdir();
my @scripts = (
	[ 30, q{INSERT INTO one VALUES ('ask', nextval('times'));} ],
	[ 10, q{INSERT INTO other VALUES ('ask', nextval('times'));} ],
	[ 8, q{SELECT acer.refresh('one_open');} ],
	[ 2, q{SELECT acer.refresh('other_open');} ],
	[ 2, "BEGIN;\nSELECT acer.refresh('one_open');\nROLLBACK;" ],
	[ 1, 'VACUUM acer.watch_changes, acer.watch_change_pages;' ],
	[ 1, "\\if random(1, 10) = 1\nVACUUM FULL acer.watch_changes;\n\\endif" ]);
append_to_file("$directory/$_", "$scripts[$_][1]\n") for keys @scripts;
$node->command_ok(
	[   'pgbench', '--no-vacuum', '--client=6', '--jobs=2', '--transactions=1500', '--random-seed=1',
		(map { "--file=$directory/$_\@$scripts[$_][0]" } keys @scripts), 'postgres'
	],
	'writers, refreshers and VACUUM work at once');
value('SELECT acer.refresh()');
is_current($node, 'postgres', $_, "each question in \"$_\" has its alert") for 'one', 'other';
is(value('SELECT count(*) FROM acer.watch_changes') . ' ' . marks(), '0 0', 'nothing is left in the log');

done_testing();
