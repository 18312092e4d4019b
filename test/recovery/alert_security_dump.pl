# A dump has the alerts that its user may read. After a restore they have the same readers, and the user's own
# columns are still the user's.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_server('main');

# The restore numbers the columns otherwise, and two have traded names since the first alerts.
$node->safe_psql(
	'postgres', q{
	CREATE ROLE ann LOGIN;
	CREATE TABLE orders (seller text, buyer text);
	CREATE TABLE placed (gone int, note json DEFAULT '{}', seller text, buyer text, probability float8);
	ALTER TABLE placed DROP gone, ENABLE ROW LEVEL SECURITY;
	CREATE POLICY own ON placed USING (seller = current_user);
	GRANT SELECT ON orders, placed TO ann;
	SELECT acer.create_rule('placed', 'placed', 'TABLE orders');
	SELECT acer.watch('placed');
	INSERT INTO orders VALUES ('ann', 'bob'), ('bob', 'ann');
	SELECT acer.refresh();
	ALTER TABLE placed RENAME seller TO spare;
	ALTER TABLE placed RENAME buyer TO seller;
	ALTER TABLE placed RENAME spare TO buyer;
	DELETE FROM orders;
	SELECT acer.refresh();});

my $alerts = 'SELECT id, change, event FROM acer.alerts ORDER BY id';
my $anns = qq{1|raised|{"buyer": "bob", "seller": "ann"}\n3|retracted|{"buyer": "ann", "seller": "bob"}};
is($node->safe_psql('postgres', "SET ROLE ann; $alerts"), $anns, 'a tenant has its own alerts');

sub restored
{
	my ($database, @options) = @_;
	my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", @options, 'postgres' ], "$database: the dump succeeds");
	$node->command_ok([ 'pg_restore', '--exit-on-error', "--dbname=$database", $dump ], "$database: the restore succeeds");
	return $database;
}

is($node->safe_psql(restored('whole'), "SET ROLE ann; $alerts"), $anns, 'and the same after a restore');
is( $node->safe_psql('whole', q{
		INSERT INTO orders VALUES ('cy', 'di');
		SELECT acer.refresh(); SELECT note FROM placed; SELECT event FROM acer.alerts WHERE id > 4}),
	qq{1\n{}\n{"buyer": "cy", "seller": "di"}},
	'a column that no rule fills gets its default there');
is($node->safe_psql(restored('by_tenant', '--username=ann', '--enable-row-security'), $alerts),
	$anns, "a tenant's dump has only its own");
is($node->safe_psql(restored('without_policies', '--username=ann', '--exclude-table-data=placed'), $alerts),
	'', 'and none unless it asks for row security');

done_testing();
