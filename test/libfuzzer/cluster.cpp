// Whatever bytes a cluster or a page of the buffer holds, reading it either works or reports damage.
//
// Random bytes would fail the first checksum. So the input describes a sound cluster and changes to it,
// after which the header's checksum is put right.
#include <fuzzer/FuzzedDataProvider.h>

#include <numeric>
#include <random>

#include "cluster/format/cluster_builder.h"
#include "cluster/format/cluster_reader.h"

namespace acer {
namespace {

const Schema kSchema{4, true, {KeyKind::kString, KeyKind::kInteger, KeyKind::kInteger, KeyKind::kDecimal}};
constexpr size_t kHeaders = sizeof(ClusterHeader) + 4 * sizeof(ColumnHeader);

Bytes SoundCluster(FuzzedDataProvider& input) {
    std::mt19937_64 random(input.ConsumeIntegral<uint8_t>());
    // A large cluster may have a list of keys, but is slow to make.
    const int rows =
        input.ConsumeIntegralInRange(1, 600) + (input.ConsumeIntegral<uint8_t>() == 1 ? 4096 : 0);
    const int bits = input.ConsumeIntegralInRange(0, 50);
    auto number = [&] { return static_cast<int64_t>(random() >> 1 >> (63 - bits)); };
    auto tag = [&]() -> uint8_t {
        return random() % 8 != 0 ? 0 : random() % 2 == 0 ? kNullTag : kInexactTag;
    };

    Bytes cluster;
    auto keep = [&](std::span<const uint8_t> bytes, const Summary&) {
        cluster.assign(bytes.begin(), bytes.end());
    };
    const auto codec =
        static_cast<Codec>(input.ConsumeIntegralInRange(0, static_cast<int>(Codec::kSimple8b)));
    ClusterBuilder builder(kSchema, 1 << 20, keep, codec);
    int64_t time = 0;
    for (int row = 0; row < rows; ++row) {
        StringSpace space;
        time += number();
        builder.Add(
            static_cast<Tid>(row / 50) << kTidOffsetBits | (row % 50 + 1),
            {MakeStringCell(std::to_string(number() % 20), space), Cell{IntegerKey(time), 0, {}},
             Cell{IntegerKey(number()), tag(), {}},
             Cell{FloatKey(static_cast<double>(number() % 1000) / 4), static_cast<uint8_t>(tag() | 2), {}}});
    }
    builder.Finish();
    return cluster;
}

void Change(Bytes& cluster, FuzzedDataProvider& input) {
    while (input.remaining_bytes() > 0) {
        const size_t span = input.ConsumeBool() ? kHeaders : cluster.size();
        cluster[input.ConsumeIntegralInRange<size_t>(0, span - 1)] = input.ConsumeIntegral<uint8_t>();
    }
    const uint32_t checksum = Checksum(std::span(cluster).first(kHeaders).subspan(sizeof(uint32_t)));
    std::memcpy(cluster.data(), &checksum, sizeof(checksum));
}

// Damage in one part must not hide the readers of the others.
template <typename Read>
void AllowingDamage(Read read) {
    try {
        read();
    } catch (const Damage&) {
    }
}

void ReadAll(ClusterReader& reader, Key key) {
    Vector<uint32_t> rows(reader.rows());
    std::iota(rows.begin(), rows.end(), 0);
    AllowingDamage([&] { reader.TimesAt(rows); });
    AllowingDamage([&] { reader.TidsAt(rows); });
    AllowingDamage([&] { reader.RowsBefore(reader.TimeAt(rows.back() / 2), reader.TidAt(rows.back())); });
    AllowingDamage([&] { reader.CheckKeyLists(); });
    const Intervals keys = {{std::min(key, IntegerKey(7)), std::max(key, IntegerKey(7))}};
    AllowingDamage([&] {
        Selection selection;
        reader.SelectFrames(keys, selection);
    });
    for (int column = 0; column < kSchema.columns; ++column) {
        AllowingDamage([&] {
            EventBatch batch(kSchema);
            reader.ReadColumn(column, rows, batch);
        });
        for (const KeyPredicate& test :
             {KeyPredicate::Null(column), KeyPredicate::Keys(2, {{IntegerKey(700), IntegerKey(701)}}),
              kSchema.IsString(column) ? KeyPredicate::Strings(column, {"0", "7"}, key % 2 == 0)
                                       : KeyPredicate::Keys(column, keys)}) {
            AllowingDamage([&] {
                Selection selection;
                SelectRows(selection, 0, reader.rows());
                reader.Filter(test, key % 3 == 0 ? Kernel::kPortable : BestKernel(), selection);
            });
        }
    }
}

}  // namespace
}  // namespace acer

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace acer;
    AllowingDamage([&] {
        Tid tid = 0;
        Cells cells;
        for (std::span entries(data, size); !entries.empty();) {
            entries = entries.subspan(DecodeEntry(kSchema, entries, &tid, &cells));
        }
    });

    FuzzedDataProvider input(data, size);
    Bytes cluster = SoundCluster(input);
    const auto key = input.ConsumeIntegral<Key>();
    Change(cluster, input);
    // With no spare capacity, so that the sanitizer sees a read past the end.
    const Bytes exact(cluster.begin(), cluster.end());
    AllowingDamage([&] {
        MemorySource source(exact);
        ClusterReader reader(kSchema, source);
        ReadAll(reader, key);
    });
    return 0;
}
