# What the tests of watches share: a watched rule, and a comparison of its table and alerts with plain SQL.
package WatchTest;

use strict;
use warnings;
use Exporter 'import';
use Test::More;

our @EXPORT = qw(watch_unanswered add_questions is_current);

sub unanswered
{
	my ($table) = @_;
	return qq{
		SELECT DISTINCT ts FROM $table a WHERE kind = 'ask' AND NOT EXISTS (
			SELECT FROM $table b WHERE kind = 'answer' AND b.ts BETWEEN a.ts AND a.ts + 2)};
}

# Statements that make a table, and watch its unanswered questions as the type TABLE_open from when it is empty.
sub watch_unanswered
{
	my ($table, $persistence) = @_;
	return qq{
		CREATE @{[ $persistence // '' ]} TABLE $table (kind text, ts int);
		CREATE INDEX ON $table (ts);
		SELECT acer.create_rule('${table}_open', '${table}_open', \$\$@{[ unanswered($table) ]}\$\$);
		SELECT acer.watch('${table}_open');};
}

sub add_questions
{
	my ($table, $first, $last) = @_;
	return "INSERT INTO $table SELECT 'ask', 10 * i FROM generate_series($first, $last) i;";
}

# The stored events are the rule's. Each event's alerts are 'raised' and 'retracted' in turn, and end in
# 'raised' just if it is stored: so none was lost, and none repeated.
sub is_current
{
	my ($node, $database, $table, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $result = $node->safe_psql(
		$database, qq{
		WITH truth AS (@{[ unanswered($table) ]}),
		stored AS (SELECT ts FROM ${table}_open),
		alerts AS (
			SELECT (event ->> 'ts')::int AS ts, change, row_number() OVER (PARTITION BY event ORDER BY id) AS nth
			FROM acer.alerts WHERE event_type = '${table}_open'::regclass),
		standing AS (SELECT ts FROM alerts GROUP BY ts HAVING count(*) % 2 = 1)
		SELECT format('%s wrong events, %s wrong alerts, %s out of turn',
			(SELECT count(*) FROM ((TABLE truth EXCEPT ALL TABLE stored) UNION ALL (TABLE stored EXCEPT ALL TABLE truth)) d),
			(SELECT count(*) FROM truth t FULL JOIN standing s ON s.ts = t.ts WHERE s.ts IS NULL OR t.ts IS NULL),
			(SELECT count(*) FROM alerts WHERE (change = 'raised') <> (nth % 2 = 1)))});
	return is($result, '0 wrong events, 0 wrong alerts, 0 out of turn', $name);
}

1;
