# A view of a pattern goes through pg_dump and a restore, after renames, and still uses its index. It keeps
# its statement in every kind of dump, also if its owner restores it.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_server('main');
$node->safe_psql(
	'postgres', q{
	CREATE TYPE level AS ENUM ('low', 'high');
	CREATE TABLE readings (kind level, at timestamptz, sensor varchar(4), value numeric(5, 1));
	INSERT INTO readings VALUES ('low', '2024-01-01 10:00Z', 'a', 1), ('high', '2024-01-01 10:01Z', 'a', 7),
		('high', '2024-01-01 10:02Z', 'a', 9), ('high', '2024-01-01 10:09Z', 'a', 9);
	CREATE INDEX by_time ON readings USING acer (kind, at, sensor, value);
	CREATE FUNCTION twice(numeric) RETURNS numeric IMMUTABLE RETURN 2 * $1;
	SELECT acer.create_view('spikes', $$
		SELECT * FROM readings MATCH_RECOGNIZE (
			PARTITION BY sensor ORDER BY at
			MEASURES LAST("it's".value) AS top, string_agg(CLASSIFIER(), '/' ORDER BY at DESC) AS path
			SKIP TILL NEXT MATCH PATTERN (L "it's"+) WITHIN INTERVAL '5' MINUTES
			DEFINE L AS kind = 'low', "it's" AS kind = 'high' AND value > twice(L.value))$$);
	CREATE MATERIALIZED VIEW kept AS SELECT * FROM spikes;
	ALTER TABLE readings RENAME value TO amount;
	ALTER TYPE level RENAME VALUE 'high' TO 'alarm';
	ALTER FUNCTION twice RENAME TO doubled;
	CREATE DATABASE restored;});

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'the dump succeeds');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'the restore succeeds');

my $rows = "a|7.0|it's/L\na|9.0|it's/it's/L";
is($node->safe_psql('restored', "SELECT * FROM $_ ORDER BY top"), $rows, "$_ has its rows") for qw(spikes kept);
like($node->safe_psql('restored', 'EXPLAIN SELECT * FROM spikes'), qr/Index: by_time/, 'the view uses the index');

# The second view needs the primary key, so a dump first gives it a placeholder for a query.
$node->safe_psql('postgres', 'CREATE ROLE author LOGIN; CREATE DATABASE written OWNER author');
$node->safe_psql(
	'written', q{
	CREATE EXTENSION acer;
	SET ROLE author;
	CREATE DOMAIN code AS varchar(3) COLLATE "C";
	CREATE TABLE steps (id int PRIMARY KEY, kind code, size numeric(4, 1));
	INSERT INTO steps VALUES (1, 'a', 1), (2, 'b', 2);
	SELECT acer.create_view('pairs', $$SELECT * FROM steps -- it's \ here
		MATCH_RECOGNIZE (ORDER BY id MEASURES B.id AS id PATTERN (A B));$$);
	SELECT acer.create_view('grouped', $$SELECT * FROM (SELECT id, kind, size FROM steps GROUP BY id)
		MATCH_RECOGNIZE (PARTITION BY kind, size ORDER BY id MEASURES A.id AS id PATTERN (A))$$);
	CREATE FUNCTION all_grouped() RETURNS SETOF grouped BEGIN ATOMIC TABLE grouped; END;
	COMMENT ON VIEW pairs IS 'mine';});
my $listing = 'SELECT name, statement FROM acer.views ORDER BY name::text';
my $written = $node->safe_psql('written', $listing);
like($written, qr/^grouped\|SELECT .*\npairs\|SELECT .*it's \\ here\n/s, 'both statements are listed');

my @dump = ('pg_dump', '--username=author', '--schema=public', 'written');
$node->command_ok([ @dump, '--format=custom', "--file=$dump" ], 'the owner dumps the views');
$node->command_ok([ @dump, "--file=$dump.sql" ], 'and as a script');
like(slurp_file("$dump.sql"), qr/CREATE VIEW public.grouped AS\s+SELECT\s+NULL/, 'one has a placeholder');

# The order that a parallel restore may take.
my ($contents) = run_command([ 'pg_restore', '--list', $dump ]);
my @entries = split /^/, "$contents\n";
my $is_query = qr/ RULE public grouped _RETURN /;
append_to_file("$dump.list", join '', (grep { !/$is_query/ } @entries), grep { /$is_query/ } @entries);

my @restore = ('pg_restore', '--exit-on-error', $dump);
my %ways = (
	plain => [ 'psql', '--no-psqlrc', '--set=ON_ERROR_STOP=on', "--file=$dump.sql" ],
	parallel => [ @restore, '--jobs=3' ],
	reordered => [ @restore, "--use-list=$dump.list" ],
	bare => [ @restore, qw(--single-transaction --no-owner --no-privileges --no-comments --no-security-labels) ]);
for my $way (sort keys %ways)
{
	$node->safe_psql('postgres', "CREATE DATABASE $way OWNER author");
	$node->safe_psql($way, 'CREATE EXTENSION acer; DROP SCHEMA public');
	$node->command_ok([ @{ $ways{$way} }, '--username=author', "--dbname=$way" ], "the $way restore succeeds");
	is($node->safe_psql($way, $listing), $written, 'and keeps the statements');
}
$node->command_ok([ @restore, '--clean', '--username=author', '--dbname=parallel' ], 'a restore replaces the views');
is($node->safe_psql('parallel', $listing), $written, 'and keeps the statements');

done_testing();
