# Rules and declarations go through pg_dump and a restore, after renames and with their columns renumbered.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_server('main');
$node->safe_psql(
	'postgres', q{
	CREATE ROLE author LOGIN;
	CREATE SCHEMA site AUTHORIZATION author;
	SET ROLE author;
	SET search_path = site;
	CREATE TABLE heat (gone int, eid int, ts int, v int, probability real);
	INSERT INTO heat VALUES (0, 1, 1, 5, 0.5), (0, 1, 1, 6, 0.25), (0, 2, 2, 7, 0.5);
	SELECT acer.declare_uncertain('heat', id_column => 'eid');
	CREATE TABLE warm (gone int, ts int PRIMARY KEY, probability float8, probability_low float8);
	ALTER TABLE warm DROP gone;
	CREATE TABLE sensors (id int PRIMARY KEY, trust float8);
	INSERT INTO sensors VALUES (1, 1), (2, 0.5);

	SELECT acer.create_rule('it''s warm', 'warm', 'SELECT DISTINCT ts FROM heat WHERE v > 4');
	SELECT acer.create_rule('rise', 'rise', $$
		SELECT ended, 0.5 AS probability
		FROM warm MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts AS ended PATTERN (A B) DEFINE B AS B.ts > A.ts)$$);
	SELECT acer.create_rule('trusted', 'trusted', 'SELECT id, trust AS probability FROM sensors GROUP BY id');

	CREATE DOMAIN chance AS real;
	CREATE TABLE spoilt (probability chance);
	SELECT acer.declare_uncertain('spoilt');
	DROP DOMAIN chance CASCADE;
	-- pg_dump makes this only after the data, since it needs the primary key.
	CREATE MATERIALIZED VIEW grouped AS SELECT id, trust FROM sensors GROUP BY id;
	SELECT acer.declare_uncertain('grouped', 'trust');

	ALTER TABLE heat DROP gone;
	ALTER TABLE heat RENAME probability TO "how.likely";
	ALTER TABLE heat RENAME eid TO "Event";
	ALTER TABLE warm RENAME ts TO at;
	ALTER TABLE warm RENAME probability TO p;
	ALTER TABLE warm RENAME TO "mild weather";
	RESET ROLE;
	ALTER SCHEMA site RENAME TO "the site";});

my $path = 'SET search_path = "the site";';
my $listing = "$path SELECT name, position, reads, produces, statement FROM acer.rules";
my $labels = "$path SELECT objtype, objname, label FROM pg_seclabels ORDER BY 1, 2";

for my $user ($node->safe_psql('postgres', 'SELECT current_user'), 'author')
{
	my $database = $user eq 'author' ? 'by_owner' : 'by_superuser';
	my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
	my $query = sub { $node->safe_psql($database, "$path SET ROLE author; $_[0]") };
	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->command_ok([ 'pg_dump', "--username=$user", '--format=custom', "--file=$dump", 'postgres' ],
		"$database: the dump succeeds");
	$node->command_ok([ 'pg_restore', '--exit-on-error', '--jobs=2', "--dbname=$database", $dump ],
		"$database: the restore succeeds");

	is($query->($listing), $node->safe_psql('postgres', $listing), "$database: the rules are the same");
	is($query->($labels), $node->safe_psql('postgres', $labels), "$database: the labels are the same");
	is($query->(q{SELECT probability FROM acer.probability('EXISTS (SELECT FROM grouped WHERE id = 2)')}),
		0.5, "$database: a materialized view is uncertain");
	is($query->('SELECT acer.materialize()'), 5, "$database: the owner can materialize");
	is( $query->('TABLE "mild weather" ORDER BY at; TABLE rise; SELECT id, probability FROM trusted ORDER BY id'),
		"1|0.75|0.75\n2|0.5|0.5\n2|0.1875|0.1875|0.1875\n1|1\n2|0.5",
		"$database: the probabilities are right");

	my (undef, undef, $error) = $node->psql($database, "$path ALTER TABLE heat DROP v");
	like($error, qr/rule it's warm on table "mild weather" depends on column v/, "$database: what a rule reads is guarded");
	is($query->('DROP TABLE heat CASCADE; SELECT name FROM acer.rules ORDER BY name'),
		"rise\ntrusted", "$database: a cascade removes the rule");
}

done_testing();
