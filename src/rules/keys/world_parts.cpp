#include "rules/keys/world_parts.h"

#include <algorithm>
#include <array>

#include "inference/circuit/circuit.h"
#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "rules/run/value_key.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer {
namespace {

// Parts that share a row must be enumerated one after another, so there may not be many.
constexpr size_t kMostPartsOfRow = 16;

}  // namespace

WorldParts::WorldParts(WorldKey key, const KeySet& events, Lookups& lookups)
    : key_(std::move(key)),
      events_(events),
      lookups_(lookups),
      memory_(CurrentMemoryContext),
      shapes_(key_.columns.size()) {}

List* WorldParts::Arguments(const Query* query, int entry, int place) {
    if (key_.attributes.empty()) {
        return NIL;
    }
    ACER_ASSERT(place < std::ssize(key_.columns));
    List* columns = NIL;
    for (const int column : key_.columns[place]) {
        columns = lappend(columns, ColumnOf(query, entry, column + 1));
    }
    shapes_[place] = ExecTypeFromExprList(columns);
    return key_.is_computed() ? lcons(pg::MakeInteger(place), columns) : columns;
}

template <typename ValueOf>
size_t WorldParts::NumberOf(ValueOf value_of) {
    const ColumnSet& attributes = key_.attributes;
    if (attributes.empty() && !keys_.empty()) {
        return 0;
    }
    const uint64_t hash = events_.Hash(attributes, value_of);
    size_t number = 0;
    uint64_t rivals = 0;
    do {
        number = hashes_.Intern(std::array{hash, rivals++});
    } while (number < keys_.size() && !events_.Matches(keys_[number], attributes, value_of));
    if (number == keys_.size()) {
        keys_.push_back(pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(memory_);
            List* key = NIL;
            for (size_t i = 0; i < attributes.size(); ++i) {
                while (list_length(key) < attributes[i]) {
                    key = lappend(key, nullptr);
                }
                key = lappend(key, pg::Copy(ConstantOf(events_.attribute(attributes[i]), value_of(i))));
            }
            MemoryContextSwitchTo(caller);
            return key;
        }));
    }
    return number;
}

size_t WorldParts::OfOutput(const TupleTableSlot* row) {
    return NumberOf([&](size_t i) {
        return NullableDatum{row->tts_values[key_.attributes[i]], row->tts_isnull[key_.attributes[i]]};
    });
}

std::span<const size_t> WorldParts::OfInput(const NullableDatum* arguments) {
    if (!key_.is_computed()) {
        last_ = NumberOf([&](size_t i) { return arguments[i]; });
        return {&last_, 1};
    }
    if (failed_) {
        return {};
    }
    const int place = DatumGetInt32(arguments[0].value);
    const NullableDatum* values = arguments + 1;
    const uint64_t image = pg::Call([&] {
        uint64_t hash = place;
        for (int i = 0; i < shapes_[place]->natts; ++i) {
            const Form_pg_attribute column = TupleDescAttr(shapes_[place], i);
            hash = MixKey(hash, values[i].isnull ? 0 : KeyOfBytes(BytesOf(values[i].value, *column)));
        }
        return hash;
    });
    const size_t input = inputs_.Intern(std::array{image});
    if (input + 1 == starts_.size()) {
        FollowInput(place, values);
        starts_.push_back(parts_.size());
    }
    return std::span(parts_).subspan(starts_[input], starts_[input + 1] - starts_[input]);
}

void WorldParts::FollowInput(int place, const NullableDatum* values) {
    const List* keys = pg::Call([&] {
        List* key = NIL;
        for (int i = 0; i < shapes_[place]->natts; ++i) {
            while (list_length(key) < key_.columns[place][i]) {
                key = lappend(key, nullptr);
            }
            key = lappend(key, ConstantOf(*TupleDescAttr(shapes_[place], i), values[i]));
        }
        return list_make1(key);
    });
    key_.influences[place].Follow(keys, &lookups_, [&](const List* outputs) {
        failed_ = failed_ || std::ranges::any_of(key_.attributes, [&](int attribute) {
                      return attribute >= list_length(outputs) || list_nth(outputs, attribute) == nullptr;
                  });
        if (failed_) {
            return;
        }
        const size_t part = NumberOf([&](size_t i) {
            const auto* value = As<Const>(list_nth(outputs, key_.attributes[i]));
            return NullableDatum{value->constvalue, value->constisnull};
        });
        if (std::ranges::count(std::span(parts_).subspan(starts_.back()), part) == 0) {
            parts_.push_back(part);
        }
        failed_ = parts_.size() - starts_.back() > kMostPartsOfRow;
    });
}

}  // namespace acer
