# What the index's tests share: a server, a table of events, and a comparison of the index with plain SQL.
package IndexTest;

use strict;
use warnings;
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use Test::More;

our @EXPORT = qw(start_server create_events wide_index add_events events_query agrees run_with_file_limit);

our @initdb_options;

sub start_server
{
	my ($name, @settings) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);
	$node->init(allows_streaming => 1, extra => \@initdb_options);
	$node->append_conf('postgresql.conf', join("\n", 'autovacuum = off', 'shared_buffers = 16MB', @settings));
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION acer');
	return $node;
}

sub create_events
{
	my ($node, $table, $persistence) = @_;
	$node->safe_psql(
		'postgres', qq{
		CREATE @{[ $persistence // '' ]} TABLE $table (kind text, ts bigint, x int);
		CREATE INDEX ${table}_index ON $table USING acer (kind, ts, x) WITH (buffer_size = 32);});
	return;
}

# An index that does not compress: at 230 bytes an event it dwarfs its table, on disk and in the WAL.
# Its buffer is sealed only when the test says so.
sub wide_index
{
	my ($table) = @_;
	my $noise = join ', ', map { "hashint8extended(ts, $_)" } 1 .. 29;
	return "CREATE INDEX ${table}_index ON $table USING acer (kind, ts, x, $noise) WITH (buffer_size = 65536);";
}

sub add_events
{
	my ($table, $first, $last) = @_;
	return "INSERT INTO $table SELECT 'k' || i % 3, i, i % 100 FROM generate_series($first, $last) i;";
}

# Every event, through the index.
sub events_query
{
	my ($table) = @_;
	return qq{
		acer.match('$table', 'ORDER BY ts MEASURES A.kind AS kind, A.ts AS ts, A.x AS x
			SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS A.kind IN (''k0'', ''k1'', ''k2'')')
		AS m(kind text, ts bigint, x int)};
}

sub agrees
{
	my ($node, $table, $rows, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $result = $node->safe_psql(
		'postgres', qq{
		BEGIN;
		WITH found AS (SELECT * FROM @{[ events_query($table) ]})
		SELECT (SELECT count(*) FROM found), count(*)
		FROM ((TABLE found EXCEPT ALL TABLE $table) UNION ALL (TABLE $table EXCEPT ALL TABLE found)) differences;
		SELECT pg_stat_get_xact_numscans('${table}_index'::regclass);
		SELECT acer.check('${table}_index');
		COMMIT;});
	return like($result, qr/^($rows)\|0\n1\n\1$/, $name);
}

# Runs statements in a backend that cannot write past this offset in any file, and returns its errors.
sub run_with_file_limit
{
	my ($node, $bytes, $sql) = @_;
	my (undef, undef, $errors) = $node->psql(
		'postgres', qq{
		SELECT pg_backend_pid() AS pid \\gset
		\\setenv BACKEND :pid
		\\! prlimit --pid="\$BACKEND" --core=0 --fsize=$bytes
		$sql});
	return $errors;
}

1;
