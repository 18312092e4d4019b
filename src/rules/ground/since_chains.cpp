#include "rules/ground/since_chains.h"

#include <algorithm>
#include <cstring>

#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "rules/run/row_image.h"
#include "rules/run/runner.h"

extern "C" {
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace acer {

SinceChains::SinceChains(const SinceRules& rules) : rules_(rules) {
    order_.ssup_cxt = memory_;
    pg::Call([&] {
        const TypeCacheEntry* type = lookup_type_cache(rules.type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
        PrepareSortSupportFromOrderingOp(rules.runs_backward ? type->gt_opr : type->lt_opr, &order_);
    });
}

// Keys that are equal but look different get a chain each.
size_t SinceChains::NumberOf(Datum key) {
    const host::HeapScope scope(heap_);
    const varlena* record = pg::Call([&] { return PG_DETOAST_DATUM(key); });
    words_.assign(VARSIZE(record) / sizeof(uint64_t) + 1, 0);
    std::memcpy(words_.data(), record, VARSIZE(record));
    return keys_.Intern(words_);
}

void SinceChains::Make(NullableDatum starts, NullableDatum ends) {
    const host::HeapScope scope(heap_);
    Vector<Link> rows;
    for (const bool is_end : {false, true}) {
        TupleDesc shape = nullptr;
        for (const NullableDatum* row :
             pg::Call([&] { return ReadRecords(is_end ? ends : starts, &shape); })) {
            const Literal lineage = ReadLineage(row[1]);
            if (!row[0].isnull) {
                rows.push_back({row[0].value, is_end ? kNever : lineage, is_end ? lineage : kNever, kNever});
            }
        }
    }
    pg::Call([&] {
        std::ranges::sort(rows, [&](const Link& a, const Link& b) {
            CHECK_FOR_INTERRUPTS();
            return Compare(a.time, b.time) < 0;
        });
    });
    const bool is_by_value = pg::Call([&] { return get_typbyval(rules_.type); });
    Circuit& circuit = ActiveGrounding().circuit;
    Literal is_open = kNever;
    Vector<Literal> started;
    Vector<Literal> ended;
    for (size_t i = 0; i < rows.size(); ++i) {
        started.push_back(rows[i].starts);
        ended.push_back(rows[i].ends);
        if (i + 1 < rows.size() && pg::Call([&] { return Compare(rows[i].time, rows[i + 1].time) == 0; })) {
            continue;
        }
        host::PollInterrupts();
        const Datum time = is_by_value ? rows[i].time : pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(memory_);
            const Datum copy = PointerGetDatum(PG_DETOAST_DATUM_COPY(rows[i].time));
            MemoryContextSwitchTo(caller);
            return copy;
        });
        Link link{time, circuit.Or(started), circuit.Or(ended), kNever};
        link.open_after = is_open = rules_.end_counts_at_start
                                        ? circuit.And(circuit.Or(is_open, link.starts), Not(link.ends))
                                        : circuit.Or(circuit.And(is_open, Not(link.ends)), link.starts);
        links_.push_back(link);
        started.clear();
        ended.clear();
    }
    chain_starts_.push_back(links_.size());
}

std::optional<Literal> SinceChains::At(Datum key, NullableDatum moment) {
    if (moment.isnull) {
        return kNever;
    }
    const size_t number = NumberOf(key);
    if (number + 1 == chain_starts_.size()) {
        return std::nullopt;
    }
    const auto first = links_.begin() + static_cast<ptrdiff_t>(chain_starts_[number]);
    const auto past = links_.begin() + static_cast<ptrdiff_t>(chain_starts_[number + 1]);
    bool is_at_link = false;
    const auto link = pg::Call([&] {
        const auto found = std::partition_point(
            first, past, [&](const Link& each) { return Compare(each.time, moment.value) < 0; });
        is_at_link = found != past && Compare(found->time, moment.value) == 0;
        return found;
    });
    const Literal was_open = link == first ? kNever : std::prev(link)->open_after;
    if (!is_at_link) {
        return was_open;
    }
    if (rules_.start_counts_at_moment && rules_.end_counts_at_moment) {
        return link->open_after;
    }
    Circuit& circuit = ActiveGrounding().circuit;
    return rules_.start_counts_at_moment ? circuit.Or(was_open, link->starts)
           : rules_.end_counts_at_moment ? circuit.And(was_open, Not(link->ends))
                                         : was_open;
}

// _since(chains, key, moment) is null if the key is new. The query then calls it again, with the starts and
// the ends.
ACER_FUNCTION(acer_since) {
    auto* chains = As<SinceChains>(RuleRunner::ObjectOf(fcinfo));
    const std::optional<Literal> lineage = pg::Enter([&] {
        if (PG_NARGS() > 3) {
            chains->Make(fcinfo->args[3], fcinfo->args[4]);
        }
        return chains->At(PG_GETARG_DATUM(1), fcinfo->args[2]);
    });
    fcinfo->isnull = !lineage;
    return UInt32GetDatum(lineage.value_or(kNever));
}

}  // namespace acer
