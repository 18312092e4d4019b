#include "watch/storage/mailbox.h"

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <utility>

extern "C" {
#include "common/hashfn.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
}

namespace acer::mailbox {
namespace {

// A type that finds its bucket full asks for a survey instead.
constexpr size_t kBuckets = 256;
constexpr size_t kTypesInBucket = 16;

struct Mailbox {
    using Bucket = std::array<std::atomic<Oid>, kTypesInBucket>;

    Bucket& BucketOf(Oid type) { return buckets[murmurhash32(type) % kBuckets]; }

    // If the worker has died, whoever has its latch now wakes for nothing.
    void Raise(std::atomic<bool>& flag) const {
        if (!flag.exchange(true)) {
            SetLatch(latch);
        }
    }

    std::atomic<Oid> database;  // set after the latch
    std::atomic<Latch*> latch;
    std::atomic<bool> has_news;
    std::atomic<bool> has_survey;
    std::array<Bucket, kBuckets> buckets;
};
static_assert(std::atomic<Oid>::is_always_lock_free && std::atomic<Latch*>::is_always_lock_free &&
                  std::atomic<bool>::is_always_lock_free,
              "processes share them");

size_t reserved = 0;
std::span<Mailbox> mailboxes;
Mailbox* own = nullptr;
Oid type_being_refreshed = InvalidOid;

shmem_request_hook_type previous_request_hook = nullptr;
shmem_startup_hook_type previous_startup_hook = nullptr;

void RequestMemory() {
    if (previous_request_hook != nullptr) {
        previous_request_hook();
    }
    RequestAddinShmemSpace(reserved * sizeof(Mailbox));
}

void AttachMemory() {
    if (previous_startup_hook != nullptr) {
        previous_startup_hook();
    }
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    bool existed = false;
    void* memory = ShmemInitStruct("acer mailboxes", reserved * sizeof(Mailbox), &existed);
    mailboxes = {static_cast<Mailbox*>(memory), reserved};
    if (!existed) {
        std::uninitialized_value_construct(mailboxes.begin(), mailboxes.end());
    }
    LWLockRelease(AddinShmemInitLock);
}

// Two writers may both add the same type, which does no harm.
void Add(Mailbox& mailbox, Oid type) {
    Mailbox::Bucket& bucket = mailbox.BucketOf(type);
    if (std::ranges::any_of(bucket, [&](const std::atomic<Oid>& place) { return place == type; })) {
        return;
    }
    for (std::atomic<Oid>& place : bucket) {
        if (Oid empty = InvalidOid; place.compare_exchange_strong(empty, type)) {
            mailbox.Raise(mailbox.has_news);
            return;
        }
    }
    mailbox.Raise(mailbox.has_survey);
}

}  // namespace

void Reserve(int workers) {
    reserved = workers;
    previous_request_hook = std::exchange(shmem_request_hook, RequestMemory);
    previous_startup_hook = std::exchange(shmem_startup_hook, AttachMemory);
}

void Post(Oid type) {
    // Order the commit before the read of the bucket. Otherwise we could find the type there just before the
    // worker removes it and takes a snapshot that misses our commit.
    pg_memory_barrier();
    for (Mailbox& mailbox : mailboxes) {
        if (mailbox.database == MyDatabaseId && type != type_being_refreshed) {
            Add(mailbox, type);
        }
    }
}

void PostSurvey() {
    for (Mailbox& mailbox : mailboxes) {
        if (mailbox.database == MyDatabaseId) {
            mailbox.Raise(mailbox.has_survey);
        }
    }
}

void Open(int worker) {
    ACER_ASSERT(own == nullptr && worker >= 0 && worker < std::ssize(mailboxes));
    own = &mailboxes[worker];
    own->latch = MyLatch;
    own->database = MyDatabaseId;
    // An earlier worker may have left types in the buckets.
    own->has_news = true;
}

std::vector<Oid> News() {
    std::vector<Oid> types;
    if (own->has_news.exchange(false)) {
        for (const Mailbox::Bucket& bucket : own->buckets) {
            for (const Oid type : bucket) {
                if (OidIsValid(type)) {
                    types.push_back(type);
                }
            }
        }
    }
    return types;
}

void TurnTo(Oid type) {
    type_being_refreshed = type;
    for (std::atomic<Oid>& place : own->BucketOf(type)) {
        Oid expected = type;
        place.compare_exchange_strong(expected, InvalidOid);
    }
}

bool HasSurvey() {
    return own->has_survey;
}

void TakeSurvey() {
    own->has_survey = false;
}

}  // namespace acer::mailbox
