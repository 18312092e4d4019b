#include "cluster/format/cluster_reader.h"

#include "cluster/encoding/key_list.h"

namespace acer {

ClusterReader::ClusterReader(const Schema& schema, ByteSource& source) : schema_(schema), source_(source) {
    const size_t size = sizeof(ClusterHeader) + schema.columns * sizeof(ColumnHeader);
    const std::span headers(source.Read(0, size), size);
    header_ = Load<ClusterHeader>(headers.data());
    CheckStored(header_.checksum == Checksum(headers.subspan(sizeof(header_.checksum))),
                "A cluster's header fails its checksum.");
    CheckStored(header_.rows != 0 && header_.rows <= kMaxClusterRows && header_.offsets_per_block != 0,
                "A cluster has an impossible size.");
    columns_.resize(schema.columns);
    for (int column = 0; column < schema.columns; ++column) {
        const auto header =
            Load<ColumnHeader>(&headers[sizeof(ClusterHeader) + column * sizeof(ColumnHeader)]);
        CheckStored(header.map.IsValid() && header.tag_width() <= 8, "A column has an unknown encoding.");
        columns_[column].header = header;
    }
}

const RowSet& ClusterReader::Nulls(int column) {
    Column& from = columns_[column];
    return from.nulls ? *from.nulls : from.nulls.emplace(source_, from.header.nulls, rows());
}

const RowSet& ClusterReader::Inexact(int column) {
    Column& from = columns_[column];
    return from.inexact ? *from.inexact : from.inexact.emplace(source_, from.header.inexact, rows());
}

void ClusterReader::SelectFrames(IntervalSpan times, Selection& selection) {
    const CodeMap& map = time_map();
    uint32_t started = 0;  // frames that start before the interval, or in those before it
    uint32_t selected = 0;
    for (const KeyInterval& interval : times) {
        const std::optional<KeyInterval> codes = map.CodesOf(interval);
        if (!codes) {
            continue;
        }
        const Sequence& sequence = this->times();
        started = sequence.FramesBelow(codes->low, started);
        const uint32_t first = std::max(selected, started == 0 ? 0 : started - 1);
        started =
            codes->high == map.max_code ? sequence.frames() : sequence.FramesBelow(codes->high + 1, started);
        SelectRows(selection, first * kFrameRows, std::min(started * kFrameRows, rows()));
        selected = started;
    }
}

void ClusterReader::Filter(const KeyPredicate& test, Kernel kernel, Selection& selection) {
    switch (test.kind) {
        case KeyPredicate::Kind::kAll:
            for (const KeyPredicate& part : test.parts) {
                Filter(part, kernel, selection);
            }
            break;
        case KeyPredicate::Kind::kAny:
            FilterAny(test, kernel, selection);
            break;
        case KeyPredicate::Kind::kNull:
            Nulls(test.column).KeepIn(selection);
            break;
        case KeyPredicate::Kind::kKeys:
        case KeyPredicate::Kind::kStrings:
            FilterColumn(test, kernel, selection);
            Nulls(test.column).RemoveFrom(selection);
            break;
    }
}

void ClusterReader::FilterAny(const KeyPredicate& test, Kernel kernel, Selection& selection) {
    Selection failed = selection;
    Selection passed;
    const auto subtract = [](Selection& from, const Selection& rows) {
        ACER_ASSERT(from.size() == rows.size());
        for (size_t i = 0; i < from.size(); ++i) {
            for (uint32_t word = 0; word < kChunkWords; ++word) {
                from[i].mask[word] &= ~rows[i].mask[word];
            }
        }
    };
    for (const KeyPredicate& part : test.parts) {
        host::PollInterrupts();
        passed = failed;
        Filter(part, kernel, passed);
        subtract(failed, passed);
    }
    subtract(selection, failed);
}

Intervals ClusterReader::CodesOf(const KeyPredicate& test) {
    const ColumnHeader& header = columns_[test.column].header;
    const CodeMap& map = header.map;
    Intervals codes;
    if (test.kind == KeyPredicate::Kind::kKeys) {
        for (const KeyInterval& keys : Overlapping(test.keys, {map.KeyOf(0), map.KeyOf(map.max_code)})) {
            if (const std::optional<KeyInterval> found = map.CodesOf(keys)) {
                Append(codes, *found);
            }
        }
        return codes;
    }
    Dictionary dictionary(source_, header.dictionary);
    dictionary.ExpectReads(test.strings.size() * map.width());
    for (const std::string& string : test.strings) {
        if (const std::optional<uint64_t> code = dictionary.Find(string)) {
            Append(codes, {*code, *code});
        }
    }
    return test.negated ? Intersect(Complement(codes), {{KeyInterval{0, map.max_code}}}) : codes;
}

void ClusterReader::FilterColumn(const KeyPredicate& test, Kernel kernel, Selection& selection) {
    const ColumnHeader& header = columns_[test.column].header;
    Intervals codes = CodesOf(test);
    if (codes.empty()) {
        IntersectSelection(selection, {});
    } else if (codes.front() == KeyInterval{0, header.map.max_code}) {
        return;
    } else if (test.column == schema_.time_column()) {
        Selection in_time_range;
        for (const KeyInterval& interval : codes) {
            SelectRows(in_time_range, RowsBefore(header.map.KeyOf(interval.low)),
                       RowsUpTo(header.map.KeyOf(interval.high)));
        }
        IntersectSelection(selection, in_time_range);
    } else {
        const RangeBitmap bitmap(source_, header.codes_offset, header.map.width());
        if (header.has_key_list() && KeyList::Pays(codes, selection)) {
            KeyList(source_, bitmap.End(rows())).Narrow(codes, selection);
        }
        // No row has a greater code, and a bound of all ones needs no comparison.
        if (codes.back().high == header.map.max_code) {
            codes.back().high = kMaxKey >> (64 - header.map.width());
        }
        bitmap.Filter(codes, kernel, selection);
    }
}

void ClusterReader::CheckKeyLists() {
    Vector<uint32_t> all(rows());
    std::iota(all.begin(), all.end(), 0);
    for (const Column& column : columns_) {
        const int width = column.header.map.width();
        const RangeBitmap bitmap(source_, column.header.codes_offset, width);
        CheckStored(!column.header.has_key_list() ||
                        KeyList(source_, bitmap.End(rows())).Lists(bitmap.Get(all), width),
                    "A list of keys disagrees with its column.");
    }
}

Vector<Key> ClusterReader::TimesAt(std::span<const uint32_t> rows) {
    Vector<uint64_t> numbers = times().Get(rows);
    time_map().KeysOf(numbers, numbers);
    return numbers;
}

Vector<Tid> ClusterReader::TidsAt(std::span<const uint32_t> rows) {
    Vector<uint64_t> numbers = tids().Get(rows);
    // A division would take longer than all the rest, so it is left to the numbers for which multiplying by
    // the reciprocal is not exact.
    constexpr int kReciprocalBits = 37;
    const uint64_t divisor = header_.offsets_per_block;
    const uint64_t reciprocal = DivideUp(uint64_t{1} << kReciprocalBits, divisor);
    const uint64_t exact_below =
        std::min((uint64_t{1} << kReciprocalBits) / divisor, UINT64_MAX / reciprocal);
    for (uint64_t& number : numbers) {
        number =
            TidOf(number, number < exact_below ? number * reciprocal >> kReciprocalBits : number / divisor);
    }
    return numbers;
}

uint32_t ClusterReader::RowsBefore(Key time, Tid tid) {
    const auto reached = [&](uint64_t row) {
        const Key found = TimeAt(row);
        return found > time || (found == time && (tid == 0 || TidAt(row) >= tid));
    };
    // The table of frames is already in memory, so use it to narrow the search first.
    const auto first_frame_past = [&](auto is_past) {
        const uint32_t frames = times().frames();
        return FirstWhere({0, frames - 1}, [&](uint64_t frame) { return is_past(FrameTime(frame)); })
            .value_or(frames);
    };
    const uint64_t begun = first_frame_past([&](Key start) { return start >= time; });
    const uint64_t ended = tid == 0 ? begun : first_frame_past([&](Key start) { return start > time; });
    const uint64_t end = std::min<uint64_t>(ended * kFrameRows, rows());
    return end == 0 ? 0
                    : FirstWhere({begun == 0 ? 0 : (begun - 1) * kFrameRows, end - 1}, reached).value_or(end);
}

Vector<uint64_t> ClusterReader::CodesAt(int column, std::span<const uint32_t> rows) {
    const ColumnHeader& header = columns_[column].header;
    Vector<uint64_t> codes = column == schema_.time_column()
                                 ? times().Get(rows)
                                 : RangeBitmap(source_, header.codes_offset, header.map.width()).Get(rows);
    const auto count_excess = [&codes, most = header.map.max_code] {
        return std::ranges::count_if(codes, [=](uint64_t code) { return code > most; });
    };
    CheckStored(RunWithKernel(BestKernel(), count_excess) == 0, "A code is out of range.");
    return codes;
}

bool ClusterReader::ReadTags(int column, std::span<const uint32_t> rows, std::span<uint8_t> tags) {
    const ColumnHeader& header = columns_[column].header;
    const RowSet& nulls = Nulls(column);
    const RowSet& inexact = Inexact(column);
    std::ranges::fill(tags, header.least_tag);
    if (header.tag_width() == 0 && nulls.empty() && inexact.empty()) {
        return header.least_tag != 0;
    }
    const Vector<uint64_t> codes = RangeBitmap(source_, header.tags_offset, header.tag_width()).Get(rows);
    bool has_tags = false;
    for (size_t i = 0; i < rows.size(); ++i) {
        tags[i] = nulls.Contains(rows[i])     ? kNullTag
                  : inexact.Contains(rows[i]) ? kInexactTag
                                              : header.least_tag + codes[i];
        has_tags |= tags[i] != 0;
    }
    return has_tags;
}

void ClusterReader::ReadColumn(int column, std::span<const uint32_t> rows, EventBatch& out) {
    const ColumnHeader& header = columns_[column].header;
    const Vector<uint64_t> codes = CodesAt(column, rows);
    EventBatch::Column& to = out.Extend(column, rows.size());
    const std::span<uint64_t> values = std::span(to.values).last(rows.size());
    const std::span<uint8_t> tags = std::span(to.tags).last(rows.size());
    const bool has_tags = ReadTags(column, rows, tags);
    to.has_tags |= has_tags;
    if (!schema_.IsString(column)) {
        header.map.KeysOf(codes, values);
        for (size_t i = 0; i < rows.size() && has_tags; ++i) {
            values[i] = tags[i] != kNullTag ? values[i] : 0;
        }
        return;
    }

    Dictionary dictionary(source_, header.dictionary);
    dictionary.ExpectReads(rows.size());
    const auto intern = [&](uint64_t code) {
        const std::string_view string = dictionary.Get(code);
        return to.strings.Intern(HashString(string), string);
    };
    // Where strings must repeat, each is looked up once.
    Vector<uint32_t> numbers(header.map.max_code < rows.size() ? header.map.max_code + 1 : 0, UINT32_MAX);
    for (size_t i = 0; i < rows.size(); ++i) {
        if (tags[i] != kNullTag && numbers.empty()) {
            values[i] = intern(codes[i]);
        } else if (tags[i] != kNullTag) {
            uint32_t& number = numbers[codes[i]];
            values[i] = number = number != UINT32_MAX ? number : intern(codes[i]);
        }
    }
}

void ClusterReader::ForEachEvent(std::span<const uint32_t> rows,
                                 const std::function<void(Tid, const Cells&)>& visit) {
    constexpr size_t kRowsAtOnce = 1024;
    EventBatch batch(schema_);
    Cells cells;
    while (!rows.empty()) {
        host::PollInterrupts();
        const auto some = rows.first(std::min(rows.size(), kRowsAtOnce));
        const Vector<Tid> tids = TidsAt(some);
        batch.Clear();
        for (int column = 0; column < schema_.columns; ++column) {
            ReadColumn(column, some, batch);
        }
        for (size_t i = 0; i < some.size(); ++i) {
            for (int column = 0; column < schema_.columns; ++column) {
                cells[column] = batch.cell(column, i);
            }
            visit(tids[i], cells);
        }
        rows = rows.subspan(some.size());
    }
}

}  // namespace acer
