# Without data checksums, one flipped bit in a page that counts gives an error that says to REINDEX.
use strict;
use warnings;
use IndexTest;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_server('damage');

# The same index many times over, so that one restart serves every flip. Each has the metapage, the buffer's
# first page, a cluster, a segment, the root and the buffer's tail.
my %places = (
	'pd_lower' => 12, 'pd_upper' => 15, 'kind' => 24, 'owner' => 32, 'freed_at' => 40, 'next' => 49,
	'checksum' => 52, 'first byte' => 64, 'middle byte' => 'middle', 'last byte' => 'last');
my @cases = map { my $block = $_; map { { block => $block, place => $_ } } sort keys %places } 0 .. 5;
$cases[$_]{table} = "events_$_" for 0 .. $#cases;

sub create
{
	my ($table) = @_;
	return "CREATE TABLE $table (kind text, ts bigint, x int);" . add_events($table, 1, 500)
	  . "CREATE INDEX ${table}_index ON $table USING acer (kind, ts, x);" . add_events($table, 501, 900);
}

sub path_of
{
	my ($table) = @_;
	return "SELECT pg_relation_filepath('${table}_index');";
}

sub flip
{
	my ($path, $block, $offset) = @_;
	open my $file, '+<:raw', $node->data_dir . "/$path" or die "could not open $path: $!";
	seek $file, $block * 8192, 0;
	read($file, my $page, 8192) == 8192 or die "$path has no block $block";
	my $end = unpack 'x12 S', $page;
	$offset = { middle => int((64 + $end) / 2), last => $end - 1 }->{$offset} // $offset;
	seek $file, $block * 8192 + $offset, 0;
	print $file substr($page, $offset, 1) ^ "\x01";
	close $file;
	return;
}

sub fails
{
	my ($statement, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my (undef, undef, $error) = $node->psql('postgres', $statement);
	return like($error, qr/ERROR: .*HINT:  Please REINDEX/s, $name);
}

my @tables = ((map { $_->{table} } @cases), 'intact', 'appended', 'vacuumed');
my %paths;
@paths{@tables} = split /\n/, $node->safe_psql('postgres', join '', map { create($_) . path_of($_) } @tables);

# Reading clean pages marks them as verified, which must not outlast their stay in memory.
$node->safe_psql('postgres', 'CHECKPOINT;' . join '', map { "SELECT acer.check('${_}_index');" } @tables);
$node->stop;
flip($paths{ $_->{table} }, $_->{block}, $places{ $_->{place} }) for @cases;
flip($paths{$_}, 5, 'last') for 'appended', 'vacuumed';
$node->start;

agrees($node, 'intact', 900, 'an intact index passes');
for my $case (@cases)
{
	my $name = "block $case->{block}, $case->{place}";
	fails('SELECT count(*) FROM ' . events_query($case->{table}), "a query: $name");
	fails("SELECT acer.check('$case->{table}_index')", "acer.check: $name") if $case->{place} eq 'last byte';
}

# A change in place must not give a damaged page a good checksum.
$node->safe_psql('postgres', add_events('appended', 901, 901));
fails('SELECT count(*) FROM ' . events_query('appended'), 'an insert does not hide damage');
fails(add_events('appended', 902, 1500), 'nor does filling the page');
$node->safe_psql('postgres', 'DELETE FROM vacuumed');
fails('VACUUM vacuumed', 'nor does VACUUM');

$node->safe_psql('postgres', 'REINDEX INDEX appended_index');
agrees($node, 'appended', 901, 'REINDEX mends it');

done_testing();
