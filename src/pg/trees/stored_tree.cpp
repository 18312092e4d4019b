// The cache is keyed by a tree's stored bytes, so it needs no invalidation. A long tree's stored bytes are
// only a TOAST pointer, whose ids wrap around, so the key also holds the xmin of the catalog row.
#include "pg/trees/stored_tree.h"

#include "pg/trees/nodes.h"

extern "C" {
#include "access/htup_details.h"
#include "common/hashfn.h"
#include "utils/datum.h"
#include "utils/hsearch.h"
}

namespace acer::pg {
namespace {

constexpr size_t kMostBytes = size_t{8} << 20;

struct Key {
    TransactionId writer;
    uint32 hash;
};

struct Entry {
    Key key;
    Datum stored;
    Node* tree;
};

MemoryContext memory = nullptr;
HTAB* entries = nullptr;

void PrepareCache() {
    if (memory == nullptr) {
        memory = AllocSetContextCreate(TopMemoryContext, "acer stored trees", ALLOCSET_DEFAULT_SIZES);
    }
    if (entries == nullptr || MemoryContextMemAllocated(memory, true) > kMostBytes) {
        entries = nullptr;
        MemoryContextReset(memory);
        HASHCTL control{};
        control.keysize = sizeof(Key);
        control.entrysize = sizeof(Entry);
        control.hcxt = memory;
        entries = hash_create("acer stored trees", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    }
}

}  // namespace

Node* ReadStoredTree(const HeapTupleData* row, Datum stored) {
    PrepareCache();
    const Key key{HeapTupleHeaderGetRawXmin(row->t_data),
                  hash_bytes(As<unsigned char>(DatumGetPointer(stored)),
                             static_cast<int>(datumGetSize(stored, false, -1)))};
    const auto* known = static_cast<Entry*>(hash_search(entries, &key, HASH_FIND, nullptr));
    if (known != nullptr && datumIsEqual(known->stored, stored, false, -1)) {
        return Copy(known->tree);
    }
    Node* tree = As(stringToNode(TextDatumGetCString(stored)));
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const Entry entry{key, datumCopy(stored, false, -1), Copy(tree)};
    MemoryContextSwitchTo(caller);
    *static_cast<Entry*>(hash_search(entries, &key, HASH_ENTER, nullptr)) = entry;
    return tree;
}

}  // namespace acer::pg
