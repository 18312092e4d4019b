#include "cluster/format/cluster_builder.h"

#include <numeric>

namespace acer {
namespace {

// More memory would gain little, and a sort cannot be cancelled.
constexpr size_t kMaxBatchRows = size_t{1} << 21;
constexpr size_t kMaxBatchMemory = size_t{1} << 30;
constexpr size_t kRowsBetweenChecks = 64;

// How many rows are sure to fit a cluster, if the columns' longest strings add up to `string_bytes`.
size_t RowLimit(const Schema& schema, size_t string_bytes) {
    return std::min<size_t>(kMaxClusterRows, kMaxClusterBytes / (24 + 10 * schema.columns + string_bytes));
}

}  // namespace

size_t AssuredClusterRows(const Schema& schema) {
    const auto kinds = std::span(schema.kinds).first(schema.columns);
    return RowLimit(schema, std::ranges::count(kinds, KeyKind::kString) * sizeof(StringSpace));
}

// Half of the memory is for the batch, and half for grouping and encoding it.
ClusterBuilder::ClusterBuilder(const Schema& schema, size_t memory, Sink sink, Codec codec)
    : batch_(schema),
      batch_memory_(std::min(memory / 2, kMaxBatchMemory)),
      row_size_(sizeof(Tid) + schema.columns * (sizeof(Key) + 1)),
      max_rows_(std::clamp(batch_memory_ / row_size_, kRowsBetweenChecks, kMaxBatchRows)),
      sink_(std::move(sink)),
      codec_(codec) {}

void ClusterBuilder::Add(Tid tid, const Cells& cells) {
    if (batch_.size() == batch_.capacity()) {
        batch_.Reserve(std::min(max_rows_, std::max(kRowsBetweenChecks, 4 * batch_.size())));
    }
    batch_.Add(tid, cells);
    const size_t rows = batch_.size();
    if (rows == max_rows_ ||
        (rows % kRowsBetweenChecks == 0 && rows * row_size_ + batch_.StringMemory() > batch_memory_)) {
        Flush(false);
    }
}

// Sorts the rows into `order` by group, keeping their order within each.
Vector<ClusterBuilder::Group> ClusterBuilder::GroupByType(Vector<uint32_t>& order) const {
    const Schema& schema = batch_.schema();
    const Vector<uint8_t>& time_tags = batch_.column(schema.time_column()).tags;
    const EventBatch::Column& types = batch_.column(0);

    // Number the types from one, leaving zero for null. Strings have their numbers already.
    Vector<uint32_t> group_of(batch_.size());
    StringPool keys;
    for (size_t row = 0; schema.has_type && row < batch_.size(); ++row) {
        const uint64_t& value = types.values[row];
        if (types.tags[row] != kNullTag) {
            const std::string_view bytes(reinterpret_cast<const char*>(&value), sizeof(value));
            group_of[row] = 1 + (schema.IsString(0) ? value : keys.Intern(HashString(bytes), bytes));
        }
    }
    Vector<uint32_t> counts(2 * (1 + (schema.IsString(0) ? types.strings : keys).size()));
    for (size_t row = 0; row < batch_.size(); ++row) {
        group_of[row] = 2 * group_of[row] + (time_tags[row] == kNullTag ? 1 : 0);
        ++counts[group_of[row]];
    }

    Vector<uint32_t> ends(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), ends.begin(), 0U);
    order.resize(batch_.size());
    for (uint32_t row = 0; row < batch_.size(); ++row) {
        order[ends[group_of[row]]++] = row;
    }
    Vector<Group> groups;
    for (size_t group = 0; group < counts.size(); ++group) {
        if (counts[group] != 0) {
            const auto rows = std::span(order).subspan(ends[group] - counts[group], counts[group]);
            groups.push_back({group % 2 != 0, schema.has_type ? batch_.cell(0, rows.front()).key : 0, rows});
        }
    }
    return groups;
}

void ClusterBuilder::Flush(bool everything) {
    Vector<uint32_t> order;
    Vector<Group> groups = GroupByType(order);
    const auto rare = std::partition(groups.begin(), groups.end(),
                                     [](const Group& group) { return group.rows.size() >= kOwnClusterRows; });
    std::ranges::sort(groups.begin(), rare, std::greater(),
                      [](const Group& group) { return group.rows.size(); });

    auto next = groups.begin();
    size_t written = 0;
    const auto enough = [&] { return !everything && 2 * written >= batch_.size(); };
    for (; next != rare && !enough(); ++next) {
        WriteClusters(next->rows);
        written += next->rows.size();
    }

    Vector<uint32_t> rows;
    if (enough()) {
        Vector<uint8_t> stays(batch_.size());
        for (; next != groups.end(); ++next) {
            for (const uint32_t row : next->rows) {
                stays[row] = 1;
            }
        }
        rows.resize(batch_.size() - written + 1);
        for (uint32_t row = 0, kept = 0; row < stays.size(); kept += stays[row++]) {
            rows[kept] = row;
        }
        rows.pop_back();
        batch_.Keep(rows);
        return;
    }

    std::ranges::sort(rare, groups.end(), {},
                      [](const Group& group) { return std::pair(group.timeless, group.type); });
    for (; next != groups.end(); ++next) {
        rows.insert(rows.end(), next->rows.begin(), next->rows.end());
        if (next + 1 == groups.end() || next[1].timeless != next->timeless ||
            rows.size() >= kSharedClusterRows) {
            WriteClusters(rows);
            rows.clear();
        }
    }
    batch_.Clear();
}

void ClusterBuilder::WriteClusters(std::span<uint32_t> rows) {
    const Vector<uint64_t>& times = batch_.column(batch_.schema().time_column()).values;
    const auto place = [&](uint32_t row) { return std::pair(times[row], batch_.tid(row)); };
    if (!std::ranges::is_sorted(rows, {}, place)) {
        std::ranges::sort(rows, {}, place);
    }
    size_t string_bytes = 0;
    for (int column = 0; column < batch_.schema().columns; ++column) {
        string_bytes += batch_.column(column).strings.longest();
    }
    const size_t limit = RowLimit(batch_.schema(), string_bytes);
    for (size_t left = DivideUp(rows.size(), limit); left > 0; --left) {
        const size_t count = rows.size() / left;
        Summary summary = WriteCluster(batch_, rows.first(count), encoded_, codec_);
        sink_(encoded_, std::move(summary));
        rows = rows.subspan(count);
    }
}

}  // namespace acer
