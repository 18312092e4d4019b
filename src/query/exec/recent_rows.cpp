#include "query/exec/recent_rows.h"

#include <algorithm>

#include "pg/trees/nodes.h"

namespace acer {

RecentRows::RecentRows(const List* outputs)
    : columns_(palloc_array(Storage, list_length(outputs)), list_length(outputs)) {
    auto column = columns_.begin();
    for (const Expr* output : Each<Expr>(outputs)) {
        get_typlenbyval(pg::TypeOf(output), &column->length, &column->by_value);
        ++column;
    }
}

// The first word has a bit for each null. A varlena's header tells its length, so the rest is unambiguous.
bool RecentRows::Describe(const Datum* values, const bool* nulls, Image& image) const {
    image.words[0] = 0;
    image.size = 1;
    for (size_t i = 0; i < columns_.size(); ++i) {
        const Storage& column = columns_[i];
        if (image.size == kMostWords) {
            return false;
        }
        if (nulls[i] || column.by_value) {
            image.words[0] |= nulls[i] ? uint64_t{1} << i : 0;
            image.words[image.size++] = nulls[i] ? 0 : values[i];
            continue;
        }
        const char* bytes = DatumGetPointer(values[i]);
        if (column.length == -2 || (column.length == -1 && VARATT_IS_EXTERNAL(bytes))) {
            return false;
        }
        const size_t length = column.length == -1 ? VARSIZE_ANY(bytes) : column.length;
        const size_t end = image.size + (length + sizeof(uint64_t) - 1) / sizeof(uint64_t);
        if (end > kMostWords) {
            return false;
        }
        image.words[end - 1] = 0;
        std::memcpy(&image.words[std::exchange(image.size, end)], bytes, length);
    }
    return true;
}

bool RecentRows::Has(const Datum* values, const bool* nulls) {
    Image image;
    if (!Describe(values, nulls, image)) {
        return false;
    }
    const std::span<const uint64_t> words(image.words.data(), image.size);
    uint64_t hash = 0;
    for (const uint64_t word : words) {
        hash = (hash + word) * 0x9e3779b97f4a7c15;
    }
    Image& recent = images_[hash >> (64 - kPlaceBits)];
    if (std::ranges::equal(words, std::span(recent.words.data(), recent.size))) {
        return true;
    }
    recent.size = image.size;
    std::ranges::copy(words, recent.words.begin());
    return false;
}

}  // namespace acer
