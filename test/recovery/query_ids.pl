# pg_stat_statements counts patterns apart, and one pattern with other constants together.
use strict;
use warnings;
use IndexTest;
use Test::More;

my $node = start_server('main', 'shared_preload_libraries = pg_stat_statements', 'pg_stat_statements.track = all');
$node->safe_psql('postgres', 'CREATE EXTENSION pg_stat_statements; CREATE TABLE events (ts int)');

sub ids_of
{
	my @calls = map { "SELECT acer.match('events', '$_');" } @_;
	return $node->safe_psql(
		'postgres', qq{
		DO 'BEGIN PERFORM pg_stat_statements_reset(); END';
		@calls
		SELECT count(DISTINCT queryid) FROM pg_stat_statements WHERE NOT toplevel AND query !~ 'reset'});
}

my $clause = 'ORDER BY ts ASC MEASURES A.ts AS a, sum(A.ts) AS s PATTERN (A B) WITHIN 5 DEFINE B AS PREV(ts, 1) < 9';
is(ids_of($clause, $clause =~ s/9/8/r, $clause =~ s/5/6/r), 1, 'constants make no difference');
for my $change (
	[ '(A B)', '(A+ B)' ],
	[ 'PATTERN', 'SKIP TILL ANY MATCH PATTERN' ],
	[ 'ASC', 'DESC' ],
	[ 'A.ts AS', 'B.ts AS' ],
	[ 'sum(A', 'sum(B' ],
	[ 'DEFINE B', 'DEFINE A' ],
	[ 'PREV', 'NEXT' ])
{
	my ($old, $new) = @$change;
	is(ids_of($clause, $clause =~ s/\Q$old/$new/r), 2, "$old differs from $new");
}

done_testing();
