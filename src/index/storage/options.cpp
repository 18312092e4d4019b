#include "index/storage/options.h"

#include <array>

#include "base/kernel.h"
#include "pg/internals/compat.h"

extern "C" {
#include "access/reloptions.h"
#include "postmaster/autovacuum.h"
#include "utils/guc.h"
}

namespace acer {
namespace {

constexpr int kDefaultBufferKilobytes = 2048;
constexpr int kPageKilobytes = BLCKSZ / 1024;

struct Options {
    int32 varlena_header;
    bool event_type;
    int buffer_size;
    int codec;
};

std::array codec_names = std::to_array<relopt_enum_elt_def>({
    {"auto", static_cast<int>(Codec::kAuto)},
    {"fixed", static_cast<int>(Codec::kFixedWidth)},
    {"delta", static_cast<int>(Codec::kDelta)},
    {"delta_of_delta", static_cast<int>(Codec::kDeltaOfDelta)},
    {"varint", static_cast<int>(Codec::kVarint)},
    {"simple8b", static_cast<int>(Codec::kSimple8b)},
    {nullptr, 0},
});

relopt_kind options_kind;
bool enable_index = true;
bool enable_window_filter = true;

const Options& OptionsOf(Relation index) {
    static constexpr Options kDefaults{0, true, kDefaultBufferKilobytes, static_cast<int>(Codec::kAuto)};
    return index->rd_options != nullptr ? *reinterpret_cast<const Options*>(index->rd_options) : kDefaults;
}

constexpr relopt_parse_elt OptionAt(const char* name, relopt_type type, int offset) {
    relopt_parse_elt option{};
    option.optname = name;
    option.opttype = type;
    option.offset = offset;
    return option;
}

}  // namespace

bytea* ParseIndexOptions(Datum options, bool validate) {
    static constexpr std::array kTable = std::to_array<relopt_parse_elt>({
        OptionAt("event_type", RELOPT_TYPE_BOOL, offsetof(Options, event_type)),
        OptionAt("buffer_size", RELOPT_TYPE_INT, offsetof(Options, buffer_size)),
        OptionAt("codec", RELOPT_TYPE_ENUM, offsetof(Options, codec)),
    });
    return static_cast<bytea*>(
        build_reloptions(options, validate, options_kind, sizeof(Options), kTable.data(), kTable.size()));
}

void DefineIndexOptions() {
    options_kind = add_reloption_kind();
    add_bool_reloption(options_kind, "event_type", "The first column is the kind column", true,
                       AccessExclusiveLock);
    add_int_reloption(options_kind, "buffer_size",
                      "Kilobytes of new events that are sealed into clusters together",
                      kDefaultBufferKilobytes, kPageKilobytes, 1024 * 1024, ShareUpdateExclusiveLock);
    add_enum_reloption(options_kind, "codec", "How new clusters store times and TIDs", codec_names.data(),
                       static_cast<int>(Codec::kAuto),
                       "Valid values are auto, fixed, delta, delta_of_delta, varint and simple8b.",
                       ShareUpdateExclusiveLock);
    DefineCustomBoolVariable("acer.enable_index", "Lets queries use acer indexes.", nullptr, &enable_index,
                             true, PGC_USERSET, GUC_EXPLAIN, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable(
        "acer.enable_window_filter", "Lets an index drop the events that no window can hold.", nullptr,
        &enable_window_filter, true, PGC_USERSET, GUC_EXPLAIN, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable("acer.enable_avx2", "Uses AVX2, if the processor has it.", nullptr, &enable_avx2,
                             true, PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

bool IndexesAreEnabled() {
    return enable_index;
}

bool WindowFilterIsEnabled() {
    return enable_window_filter;
}

bool EventTypeOption(Relation index) {
    return OptionsOf(index).event_type;
}

uint64_t BufferPagesOption(Relation index) {
    return OptionsOf(index).buffer_size / kPageKilobytes;
}

Codec CodecOption(Relation index) {
    return static_cast<Codec>(OptionsOf(index).codec);
}

size_t MaintenanceMemory() {
    const bool own_setting = pg::InAutovacuumWorker() && autovacuum_work_mem != -1;
    return static_cast<size_t>(own_setting ? autovacuum_work_mem : maintenance_work_mem) * 1024;
}

}  // namespace acer
