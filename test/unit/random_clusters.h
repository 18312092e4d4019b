// Clusters of random events, and random tests on them, for the tests of the streams.
#pragma once

#include <deque>
#include <random>

#include "cluster/filter/cluster_set.h"
#include "cluster/format/cluster_builder.h"

namespace acer::random_clusters {

inline const Schema kSchema{
    4, true, {KeyKind::kString, KeyKind::kInteger, KeyKind::kInteger, KeyKind::kDecimal}};
inline constexpr size_t kMemory = 1 << 20;

// Each page is an allocation of its own, so that the sanitizer sees any read past one.
class PagedSource final : public ByteSource {
public:
    static inline int alive = 0;

    explicit PagedSource(std::span<const uint8_t> bytes) : ByteSource(bytes.size()), bytes_(bytes) {
        ++alive;
    }
    ~PagedSource() override { --alive; }

private:
    Piece Fetch(size_t offset) override {
        const size_t start = offset / 1000 * 1000;
        const size_t end = std::min(start + 1000, size());
        page_ = Bytes(bytes_.data() + start, bytes_.data() + end);
        return {page_.data(), start, end};
    }

    std::span<const uint8_t> bytes_;
    Bytes page_;
};

struct Shape {
    int events;
    uint64_t types;
    uint64_t times;
    bool in_order;
};

class Table {
public:
    struct Row {
        Tid tid;
        std::array<Cell, 4> cells;

        Key time() const { return cells[1].key; }
        Cells all_cells() const { return {cells[0], cells[1], cells[2], cells[3]}; }
    };
    struct Stored {
        Bytes bytes;
        Summary summary;
    };

    Table(Shape shape, std::mt19937_64& random) {
        ClusterBuilder builder(kSchema, kMemory, [&](std::span<const uint8_t> bytes, Summary summary) {
            clusters.push_back({{bytes.begin(), bytes.end()}, std::move(summary)});
        });
        for (uint64_t i = 0; i < static_cast<uint64_t>(shape.events); ++i) {
            const std::string type = "t" + std::to_string(random() % (1 + random() % shape.types));
            const uint64_t time = shape.in_order ? i * shape.times / shape.events : random() % shape.times;
            Row row{(i / 50) << kTidOffsetBits | (i % 50 + 1),
                    {MakeStringCell(type, strings_.emplace_back()), Cell{1000 + 3 * time, 0, {}},
                     Cell{random() % 100, 0, {}},
                     Cell{FloatKey(static_cast<double>(random() % 1000) / 10),
                          static_cast<uint8_t>(random() % 3),
                          {}}}};
            row.cells[3].tag = random() % 50 == 0 ? kInexactTag : row.cells[3].tag;
            for (Cell& cell : row.cells) {
                cell = random() % 40 == 0 ? Cell{} : cell;
            }
            builder.Add(row.tid, row.all_cells());
            rows.push_back(row);
        }
        builder.Finish();
        std::ranges::sort(
            rows, {}, [](const Row& row) { return std::tuple(row.cells[1].is_null(), row.time(), row.tid); });
    }

    ClusterSet MakeSet(std::span<const KeyPredicate> tests) const {
        const auto added = std::make_shared<std::vector<const Bytes*>>();
        ClusterSet set(kSchema, tests, BestKernel(), [added](uint32_t cluster) {
            return ClusterSet::Sources{std::make_unique<PagedSource>(*added->at(cluster)), nullptr};
        });
        for (const Stored& cluster : clusters) {
            if (set.IsRelevant(cluster.summary)) {
                added->push_back(&cluster.bytes);
                set.Add(cluster.summary);
            }
        }
        return set;
    }

    std::vector<Row> rows;  // in the stream's order
    std::vector<Stored> clusters;

private:
    std::deque<StringSpace> strings_;
};

inline KeyPredicate RandomTest(std::mt19937_64& random, int depth = 0) {
    const Key low = random() % 100;
    switch (random() % (depth < 2 ? 8 : 5)) {
        case 0:
            return KeyPredicate::Strings(0, {"t" + std::to_string(random() % 4), "t7"}, random() % 4 == 0);
        case 1:
            return KeyPredicate::Keys(1, {{1000 + random() % 3000, 4000 + random() % 30000}});
        case 2:
            return KeyPredicate::Keys(2, {{low, low + random() % 20}});
        case 3:
            return KeyPredicate::Keys(
                3, {{FloatKey(static_cast<double>(low) + 0.05), FloatKey(static_cast<double>(low + 9))}});
        case 4:
            return KeyPredicate::Null(static_cast<int>(random() % 4));
        default:
            KeyPredicate test = KeyPredicate::Constant(random() % 3 != 0);
            test.Add(RandomTest(random, depth + 1));
            test.Add(RandomTest(random, depth + 1));
            return test;
    }
}

inline uint64_t VariablesOf(const Table::Row& row, std::span<const KeyPredicate> tests) {
    const Cells cells = row.all_cells();
    return (tests[0].Passes(cells) ? 1 : 0) | (tests[1].Passes(cells) ? 2 : 0);
}

}  // namespace acer::random_clusters
