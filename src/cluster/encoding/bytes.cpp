#include "cluster/encoding/bytes.h"

#include <bit>

namespace acer {

void ThrowDamage(const char* detail) {
    throw Damage(detail);
}

uint32_t Checksum(std::span<const uint8_t> bytes) {
    constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
    uint64_t state = bytes.size() + 1;
    for (; bytes.size() >= sizeof(uint64_t); bytes = bytes.subspan(sizeof(uint64_t))) {
        state = (std::rotl(state, 29) ^ Load<uint64_t>(bytes.data())) * kOdd;
    }
    for (const uint8_t byte : bytes) {
        state = (std::rotl(state, 29) ^ byte) * kOdd;
    }
    return static_cast<uint32_t>(state ^ (state >> 32));
}

void ByteSource::CheckBounds(size_t offset, size_t size) const {
    CheckStored(offset <= size_ && size <= size_ - offset, "A part lies outside its extent.");
}

void ByteSource::MoveTo(size_t offset) {
    if (offset < piece_.start || offset >= piece_.end) {
        piece_ = {};
        piece_ = Fetch(offset);
    }
}

void ByteSource::Copy(size_t offset, size_t size, void* out) {
    CheckBounds(offset, size);
    for (size_t done = 0; done < size;) {
        MoveTo(offset + done);
        const size_t amount = std::min(size - done, piece_.end - (offset + done));
        std::memcpy(static_cast<uint8_t*>(out) + done, piece_.data + (offset + done - piece_.start), amount);
        done += amount;
    }
}

Bytes ByteSource::Copy(Part part) {
    CheckBounds(part.offset, part.size);
    Bytes bytes(part.size);
    Copy(part.offset, part.size, bytes.data());
    return bytes;
}

const uint8_t* ByteSource::ReadElsewhere(size_t offset, size_t size) {
    CheckBounds(offset, size);
    if (size != 0) {
        MoveTo(offset);
        if (offset + size <= piece_.end) {
            return piece_.data + (offset - piece_.start);
        }
    }
    joined_.resize(std::max(joined_.size(), size + 1));
    Copy(offset, size, joined_.data());
    return joined_.data();
}

}  // namespace acer
