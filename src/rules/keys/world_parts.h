// Numbers the parts of a rule that runs world by world, and tells which of them a row belongs to.
#pragma once

#include <span>

#include "base/vector.h"
#include "base/word_table.h"
#include "rules/keys/world_key.h"

namespace acer {

// Allocates in the memory context in which it was made, and in the current heap. Its methods throw server
// errors.
class WorldParts {
public:
    // `events` are of the type that the rule produces.
    WorldParts(WorldKey key, const KeySet& events, Lookups& lookups);

    const ColumnSet& attributes() const { return key_.attributes; }
    // The expressions whose values OfInput() needs for an entry. `place` is the entry's index in
    // UncertainEntries(). For use inside pg::Call().
    List* Arguments(const Query* query, int entry, int place);

    // The parts that an uncertain row can bear on, each once. Good until the next call.
    std::span<const size_t> OfInput(const NullableDatum* arguments);
    size_t OfOutput(const TupleTableSlot* row);
    const List* KeyOf(size_t part) const { return keys_[part]; }

    // Whether some row's parts were unknown or too many, so that OfInput() has left them out.
    bool failed() const { return failed_; }

private:
    // `value_of` takes a place in attributes(), and gives a NullableDatum.
    template <typename ValueOf>
    size_t NumberOf(ValueOf value_of);
    void FollowInput(int place, const NullableDatum* values);

    WorldKey key_;
    const KeySet& events_;
    Lookups& lookups_;
    MemoryContext memory_;
    std::vector<TupleDesc> shapes_;  // of the key's columns, by entry
    bool failed_ = false;

    WordTable hashes_;  // of (a key's hash, how many earlier keys have that)
    Vector<const List*> keys_;
    size_t last_ = 0;

    WordTable inputs_;  // of a computed key
    Vector<size_t> starts_ = {0};
    Vector<size_t> parts_;  // those of each input, from its start to the next one's
};

}  // namespace acer
