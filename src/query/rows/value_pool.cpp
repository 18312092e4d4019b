#include "query/rows/value_pool.h"

#include "pg/runtime/guard.h"

extern "C" {
#include "common/hashfn.h"
#include "utils/datum.h"
}

namespace acer {

uint32_t ValuePool::Intern(Datum value, Key key) {
    const std::string_view image =
        by_value_ ? std::string_view(reinterpret_cast<const char*>(&value), sizeof(value))
                  : std::string_view(DatumGetPointer(value),
                                     length_ > 0 ? length_ : VARSIZE_ANY(DatumGetPointer(value)));
    return images_.Intern(murmurhash32(static_cast<uint32>(key ^ key >> 32)), image);
}

Datum ValuePool::Get(uint64_t number) const {
    const std::string_view image = images_.string(number);
    Datum value = 0;
    void* copy = by_value_ ? &value : palloc(image.size());
    image.copy(static_cast<char*>(copy), image.size());
    return by_value_ ? value : PointerGetDatum(copy);
}

Vector<uint32_t> ValuePool::Rank(const SortOrder& order, int key) const {
    struct Numbered {
        Datum value;
        uint32_t number;
    };
    struct Comparison {
        static int Run(const void* a, const void* b, void* self) {
            const auto& [order, key] = *static_cast<Comparison*>(self);
            return order.CompareKey(key, {static_cast<const Numbered*>(a)->value, false},
                                    {static_cast<const Numbered*>(b)->value, false});
        }
        const SortOrder& order;
        int key;
    };
    Vector<Numbered> sorted(size());
    Vector<uint32_t> ranks(size());
    pg::Call([&] {
        MemoryContext copies =
            AllocSetContextCreate(CurrentMemoryContext, "acer keys", ALLOCSET_DEFAULT_SIZES);
        MemoryContext caller = MemoryContextSwitchTo(copies);
        for (uint32_t number = 0; number < size(); ++number) {
            sorted[number] = {Get(number), number};
        }
        Comparison comparison{order, key};
        qsort_interruptible(sorted.data(), sorted.size(), sizeof(Numbered), Comparison::Run, &comparison);
        for (uint32_t next = 1, rank = 0; next < size(); ++next) {
            CHECK_FOR_INTERRUPTS();
            rank += Comparison::Run(&sorted[next - 1], &sorted[next], &comparison) != 0 ? 1 : 0;
            ranks[sorted[next].number] = rank;
        }
        MemoryContextSwitchTo(caller);
        MemoryContextDelete(copies);
    });
    return ranks;
}

}  // namespace acer
