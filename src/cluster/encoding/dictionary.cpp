#include "cluster/encoding/dictionary.h"

#include <algorithm>

#include "cluster/encoding/intervals.h"

namespace acer {
namespace {

// Fetching a page takes about as long as copying this many bytes.
constexpr size_t kBytesPerRead = 1024;

}  // namespace

DictionaryHeader WriteDictionary(const StringPool& pool, std::span<uint64_t> numbers, Bytes& out) {
    Vector<uint32_t> codes(pool.size());
    Vector<uint32_t> used;
    for (const uint64_t number : numbers) {
        if (std::exchange(codes[number], 1) == 0) {
            used.push_back(static_cast<uint32_t>(number));
        }
    }
    std::ranges::sort(used, {}, [&](uint32_t number) { return pool.string(number); });

    const uint32_t start = Align(out, sizeof(uint32_t));
    auto offset = static_cast<uint32_t>((used.size() + 1) * sizeof(uint32_t));
    for (uint32_t code = 0; code < used.size(); ++code) {
        codes[used[code]] = code;
        AppendValue(out, offset);
        offset += pool.string(used[code]).size();
    }
    AppendValue(out, offset);
    for (const uint32_t number : used) {
        AppendBytes(out, pool.string(number).data(), pool.string(number).size());
    }
    for (uint64_t& number : numbers) {
        number = codes[number];
    }
    return {{start, offset}, static_cast<uint32_t>(used.size())};
}

void Dictionary::ExpectReads(size_t count) {
    if (header_.part.size <= count * kBytesPerRead) {
        copy_ = source_.Copy(header_.part);
    }
}

const uint8_t* Dictionary::Read(size_t offset, size_t size) const {
    CheckStored(offset + size <= header_.part.size, "A string lies outside its dictionary.");
    return copy_.empty() ? source_.Read(header_.part.offset + offset, size) : copy_.data() + offset;
}

std::string_view Dictionary::Get(uint64_t code) const {
    CheckStored(code < header_.count, "A code is not in its dictionary.");
    const auto [start, end] =
        Load<std::array<uint32_t, 2>>(Read(code * sizeof(uint32_t), 2 * sizeof(uint32_t)));
    CheckStored(start <= end && end - start <= sizeof(StringSpace), "A string has an impossible length.");
    return {reinterpret_cast<const char*>(Read(start, end - start)), end - start};
}

std::optional<uint64_t> Dictionary::Find(std::string_view string) const {
    if (header_.count == 0) {
        return std::nullopt;
    }
    const auto code = FirstWhere({0, header_.count - 1}, [&](uint64_t at) { return Get(at) >= string; });
    return code && Get(*code) == string ? code : std::nullopt;
}

}  // namespace acer
