#include "query/source/row_packer.h"

#include "expr/fixed_point.h"
#include "expr/time_units.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "storage/bufmgr.h"
}

namespace acer {
namespace {

using Form = PackedColumn::Form;

// The pools together may take this part of acer.max_memory. Growing and ranking them takes as much again.
constexpr size_t kPoolMemoryParts = 4;
// That is at most this many values of 32 bytes, whatever the setting.
constexpr int kMostNumberBits = 25;
constexpr size_t kMostPoolBytes = size_t{1} << 29;

int BitsFor(uint64_t greatest) {
    return static_cast<int>(std::bit_width(greatest));
}

// The index's column for one of the layout's expressions, or -1. Inexact values are fetched from the table,
// so it must be a plain column there.
int SourceOf(const ColumnScans& scans, size_t table, int number) {
    const Expr* value = scans.indexes().tables()[table].field(number);
    return IsA(pg::WithoutRelabel(value), Var) ? scans[table].reader().ColumnOf(value) : -1;
}

bool IsIndexed(const ColumnScans& scans, int number) {
    for (size_t table = 0; table < scans.size(); ++table) {
        const int source = SourceOf(scans, table, number);
        if (source < 0 || scans[table].reader().columns().types[source] !=
                              scans[0].reader().columns().types[SourceOf(scans, 0, number)]) {
            return false;
        }
    }
    return true;
}

// InvalidAttrNumber unless it is an ordinary column of the table.
AttrNumber AttributeOf(const TableIndex& table, int number) {
    const auto* column = As<Var>(pg::WithoutRelabel(table.field(number)));
    return IsA(column, Var) ? std::max<AttrNumber>(column->varattno, InvalidAttrNumber) : InvalidAttrNumber;
}

Oid BaseTypeOf(const RowLayout& layout, int number) {
    return pg::Call([&] { return pg::BaseTypeOf(list_nth(layout.expressions(), number)); });
}

PositionCode PositionCodeFor(const ColumnScans& scans) {
    BlockNumber pages = 0;
    for (const TableIndex& table : scans.indexes().tables()) {
        pages = std::max(pages, pg::Call([&] { return RelationGetNumberOfBlocks(table.table()); }));
    }
    return {BitsFor(pages)};
}

}  // namespace

bool RowPacker::CanPack(const Analysis& analysis, const RowLayout& layout, const ColumnScans& scans,
                        int searched_columns) {
    const auto is_in_heap = [&](int number) {
        return std::ranges::all_of(scans.indexes().tables(), [&](const TableIndex& table) {
            return AttributeOf(table, number) != InvalidAttrNumber;
        });
    };
    bool is_late = false;
    for (int key = 0; key < layout.partition_keys() + std::ssize(analysis.order_by); ++key) {
        const int number = layout.order().column(key) - kHeaderColumns;
        is_late |= !IsIndexed(scans, number);
        if (is_late && (key < layout.leading_keys() || !is_in_heap(number) ||
                        !HasIntegerUnits(BaseTypeOf(layout, number)))) {
            return false;
        }
    }
    for (int column = 0; column < std::ssize(layout.stored_columns()); ++column) {
        const int number = layout.stored_columns()[column] - kHeaderColumns;
        if (!IsIndexed(scans, number) && (column < searched_columns || !is_in_heap(number))) {
            return false;
        }
    }
    // With more keys, a row could be too wide for the sorter.
    const bool has_few_keys = layout.partition_keys() + std::ssize(analysis.order_by) <= INDEX_MAX_KEYS;
    return has_few_keys && analysis.lineage == nullptr &&
           std::ranges::none_of(analysis.order_by,
                                [](const SortKey& key) { return key.descending || key.nulls_first; });
}

RowPacker::RowPacker(const Analysis& analysis, const RowLayout& layout, const ColumnScans& scans)
    : layout_(layout),
      scans_(scans),
      single_row_variables_(analysis.single_row_variables),
      position_code_(PositionCodeFor(scans)),
      heap_(scans[0].reader().snapshot(), position_code_),
      scratch_(pg::Call(
          [] { return AllocSetContextCreate(CurrentMemoryContext, "acer values", ALLOCSET_SMALL_SIZES); })) {
    uint64_t events = 0;
    for (size_t table = 0; table < scans.size(); ++table) {
        events += scans[table].reader().clusters().bounds().rows;
    }
    number_bits_ = std::min(BitsFor(events), kMostNumberBits);
    for (int number = 0; number < list_length(layout.expressions()); ++number) {
        DescribeColumn(number, columns_.emplace_back());
    }
    AddTablesToHeap();

    FieldPlacer placer;
    PlaceKeys(analysis, placer);
    // Rows that tie, and have nothing but their keys, may come in any order.
    const bool has_only_keys = single_row_variables_ == 0 && late_keys_.empty() &&
                               std::ranges::all_of(layout.stored_columns(), [&](int stored) {
                                   return columns_[stored - kHeaderColumns].is_placed;
                               });
    if (!has_only_keys) {
        PlacePosition(placer);
    }
    header_.variables = placer.Append(BitsFor(single_row_variables_));
    // The others follow too: bits in a gap between the keys would upset the order.
    for (const int stored : layout.stored_columns()) {
        PlaceValue(stored - kHeaderColumns, placer);
        format_.columns.push_back(columns_[stored - kHeaderColumns].packed);
    }
    format_.words = placer.words();
}

void RowPacker::AddTablesToHeap() {
    for (const TableIndex& table : scans_.indexes().tables()) {
        std::vector<AttrNumber> attributes(columns_.size());
        for (int number = 0; number < std::ssize(attributes); ++number) {
            attributes[number] = AttributeOf(table, number);
        }
        heap_.AddTable(table.place(), table.table(), std::move(attributes));
    }
}

void RowPacker::PlaceKeys(const Analysis& analysis, FieldPlacer& placer) {
    for (int key = 0; key < layout_.partition_keys() + std::ssize(analysis.order_by); ++key) {
        const int number = layout_.order().column(key) - kHeaderColumns;
        if (!late_keys_.empty() || columns_[number].sources.empty()) {
            late_keys_.push_back({number, BaseTypeOf(layout_, number)});
            continue;
        }
        PlaceKey(key, placer);
        header_.partition =
            key < layout_.partition_keys() ? RowPrefix(placer.bits_in_order()) : header_.partition;
    }
}

// The index has the root of a row's HOT chain, which gives its page but not its place there.
void RowPacker::PlacePosition(FieldPlacer& placer) {
    int last_place = 0;
    for (const TableIndex& table : scans_.indexes().tables()) {
        last_place = std::max(last_place, table.place());
    }
    const size_t key_bits = placer.bits_in_order();
    header_.position =
        placer.Append(BitsFor(last_place) + position_code_.page_bits + PositionCode::kOffsetBits);
    header_.tied =
        RowPrefix(late_keys_.empty() ? placer.bits_in_order() - PositionCode::kOffsetBits : key_bits);
}

void RowPacker::DescribeColumn(int number, Column& column) {
    if (!IsIndexed(scans_, number)) {
        return;
    }
    for (size_t table = 0; table < scans_.size(); ++table) {
        const IndexReader& reader = scans_[table].reader();
        const int source = column.sources.emplace_back(SourceOf(scans_, table, number));
        const Summary& bounds = reader.clusters().bounds();
        column.type = reader.columns().types[source];
        column.has_nulls |= bounds.HasNulls(source);
        if (bounds.HasValues(source)) {
            column.keys = {std::min(column.keys.low, bounds.keys[source].low),
                           std::max(column.keys.high, bounds.keys[source].high)};
        }
    }
    column.keys.low = std::min(column.keys.low, column.keys.high);
}

ValuePool& RowPacker::PoolOf(int number) {
    std::optional<ValuePool>& pool = columns_[number].pool;
    return pool ? *pool : pool.emplace(*TupleDescAttr(layout_.shape(), kHeaderColumns + number));
}

void RowPacker::PlaceKey(int key, FieldPlacer& placer) {
    const int number = layout_.order().column(key) - kHeaderColumns;
    Column& column = columns_[number];
    // A key that is repeated orders nothing.
    if (column.is_placed || column.ranked_key >= 0) {
        return;
    }
    column.packed.is_null = placer.Append(column.has_nulls ? 1 : 0);
    const Oid type = BaseTypeOf(layout_, number);
    if (HasIntegerUnits(type) && type == column.type) {
        column.is_placed = true;
        column.packed.value = column.packed.packed =
            placer.Append(BitsFor(column.keys.high - column.keys.low), IntegerOf(column.keys.low));
    } else {
        column.ranked_key = key;
        column.rank = placer.Append(number_bits_);
        PoolOf(number);
    }
}

void RowPacker::PlaceValue(int number, FieldPlacer& placer) {
    Column& column = columns_[number];
    PackedColumn& packed = column.packed;
    if (std::exchange(column.is_placed, true)) {
        return;
    }
    if (column.sources.empty()) {
        packed = {Form::kInHeap, header_.position, {}, {}, nullptr, &heap_, number};
        return;
    }
    if (column.ranked_key < 0) {
        packed.is_null = placer.Append(column.has_nulls ? 1 : 0);
    }
    if (HasIntegerUnits(column.type)) {
        packed.value = placer.Append(BitsFor(column.keys.high - column.keys.low), IntegerOf(column.keys.low));
    } else if (TupleDescAttr(layout_.shape(), kHeaderColumns + number)->attbyval) {
        packed.value = placer.Append(64);
    } else {
        packed.form = column.type == NUMERICOID ? Form::kNumeric : Form::kPooled;
        packed.value = placer.Append(column.type == NUMERICOID ? 64 : number_bits_);
        packed.pool = &PoolOf(number);
    }
    packed.packed = packed.value;
}

std::vector<int> RowPacker::ColumnsOf(size_t table) const {
    std::vector<int> sources;
    for (const Column& column : columns_) {
        if (column.is_packed()) {
            sources.push_back(column.sources[table]);
        }
    }
    return sources;
}

template <typename Value>
void RowPacker::Fill(PackedField field, size_t count, uint64_t* rows, Value value_of) const {
    const size_t words = format_.words;
    for (size_t row = 0; row < count && field.mask != 0; ++row) {
        field.Write(rows + row * words, value_of(row));
    }
}

bool RowPacker::Pack(size_t table, ColumnScan& scan, const ColumnBatch& batch, Vector<uint64_t>& rows) {
    const size_t count = batch.size();
    const Tid* tids = batch.tids.data();
    const uint64_t* variables = batch.variables.data();
    const auto place = static_cast<uint64_t>(scans_.indexes().tables()[table].place());
    rows.assign(count * format_.words, 0);
    Fill(header_.position, count, rows.data(),
         [=, code = position_code_](size_t row) { return code.Encode(place, tids[row]); });
    Fill(header_.variables, count, rows.data(), [=](size_t row) { return variables[row]; });
    size_t pool_bytes = 0;
    for (Column& column : columns_) {
        if (column.is_packed()) {
            PackColumn(column, {scan, batch, column.sources[table]}, rows.data());
        }
        pool_bytes += column.pool ? column.pool->MemoryUsed() : 0;
    }
    return pool_bytes <= std::min(query_settings.memory_limit() / kPoolMemoryParts, kMostPoolBytes);
}

// Zero for a null.
uint32_t RowPacker::Intern(Column& column, const Input& input, size_t row) {
    const Cell cell = input.batch.cells.cell(input.source, row);
    if (cell.is_null()) {
        return 0;
    }
    ValueSpace space;  // NOLINT(*-member-init): MakeValue() fills what it uses
    Datum value = 0;
    if (cell.tag != kInexactTag) {
        value = MakeValue(column.type, cell, space, scratch_);
    } else if (value = input.scan.FetchValue(input.batch.tids[row], input.source);
               column.pool->is_varlena()) {
        value = pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(scratch_);
            const varlena* plain = PG_DETOAST_DATUM(value);
            MemoryContextSwitchTo(caller);
            return PointerGetDatum(plain);
        });
    }
    const uint32_t number = column.pool->Intern(value, cell.key);
    if (!scratch_->isReset) {
        MemoryContextReset(scratch_);
    }
    return number;
}

void RowPacker::PackColumn(Column& column, const Input& input, uint64_t* rows) {
    const EventBatch::Column& cells = input.batch.cells.column(input.source);
    const size_t count = input.batch.size();
    const uint64_t* keys = cells.values.data();
    const uint8_t* tags = cells.tags.data();
    // A string that the batch repeats is looked up once.
    Vector<uint32_t> numbers(column.pool ? cells.strings.size() : 0, UINT32_MAX);
    const auto number_of = [&](size_t row) {
        if (numbers.empty() || tags[row] != 0) {
            return Intern(column, input, row);
        }
        uint32_t& number = numbers[keys[row]];
        return number = number != UINT32_MAX ? number : Intern(column, input, row);
    };
    const PackedColumn& packed = column.packed;
    Fill(packed.is_null, count, rows, [=](size_t row) { return tags[row] == kNullTag; });
    Fill(column.rank, count, rows, number_of);
    if (packed.form == Form::kPooled) {
        Fill(packed.value, count, rows, number_of);
    } else if (packed.form == Form::kNumeric) {
        Fill(packed.value, count, rows, [&](size_t row) {
            const Datum number = PackDecimal({keys[row], tags[row], {}});
            return FixedPoint::IsUnfit(number) ? Datum{number_of(row)} << 8 | FixedPoint::kUnfit : number;
        });
    } else if (HasIntegerUnits(column.type)) {
        Fill(packed.value, count, rows, [=](size_t row) { return IntegerOf(keys[row]); });
    } else {
        Fill(packed.value, count, rows, [&](size_t row) {
            return tags[row] == kInexactTag ? input.scan.FetchValue(input.batch.tids[row], input.source)
                                            : ValueOfKey(column.type, keys[row]);
        });
    }
}

bool RowPacker::has_ranked_keys() const {
    return std::ranges::any_of(columns_, [](const Column& column) { return column.ranked_key >= 0; });
}

// The sorter deals rows by their leading bits, so the ranks are moved up to the top of their fields.
void RowPacker::RankKeys() {
    for (Column& column : columns_) {
        if (column.ranked_key >= 0 && column.pool->size() > 0) {
            column.ranks = column.pool->Rank(layout_.order(), column.ranked_key);
            const int unused = number_bits_ - BitsFor(std::ranges::max(column.ranks));
            std::ranges::for_each(column.ranks, [&](uint32_t& rank) { rank <<= unused; });
        }
    }
}

void RowPacker::WriteRanks(std::span<uint64_t> rows) const {
    for (const Column& column : columns_) {
        for (size_t first = 0; first < rows.size() && !column.ranks.empty(); first += format_.words) {
            const uint32_t rank = column.ranks[column.rank.Read(&rows[first])];
            column.rank.Clear(&rows[first]);
            column.rank.Write(&rows[first], rank);
        }
    }
}

}  // namespace acer
