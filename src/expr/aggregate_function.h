// AggregateFunction runs one aggregate's transition and final functions, as an Agg node would, and saves and
// restores its state. Every method may raise a server error.
#pragma once

#include <cstdint>
#include <optional>

#include "base/vector.h"
#include "pg/runtime/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {

class AggregateFunction {
public:
    struct Saved {
        NullableDatum value = {0, true};
        bool started = false;  // a strict function with no initial value starts from its first input
    };

    // `row_context` is reset by the caller between rows.
    void Initialize(Aggref* call, EState* estate, ExprContext* row_context);

    void Advance(const NullableDatum* arguments);
    // The result is in CurrentMemoryContext.
    NullableDatum Finish(const NullableDatum* direct_arguments);
    // Whether Finish() may change the state, so that no more rows can be added to it.
    bool final_modifies_state() const { return finishing_spoils_; }

    bool is_word() const { return by_value_ && !internal_; }
    bool can_save() const { return !internal_ || serialize_ != nullptr; }
    const Saved& initial() const { return initial_; }
    // None if the state cannot be copied, or is too large to be worth it.
    std::optional<Saved> Save();
    void Restore(const Saved& saved);
    void Free(const Saved& saved) const;
    // Appends the bytes of the state, for a signature. False if Save() gives none.
    bool Describe(Vector<uint64_t>& words);

private:
    FunctionCallInfo Prepare(Oid function, Expr* expression, int arguments, Oid collation, Oid owner);
    MemoryContext state_memory() const { return node_->curaggcontext->ecxt_per_tuple_memory; }
    int16 saved_length() const { return internal_ ? int16{-1} : length_; }

    AggState* node_ = nullptr;  // a stand-in, through which the functions find their memory
    MemoryContext saved_memory_ = nullptr;
    FunctionCallInfo transition_ = nullptr;
    FunctionCallInfo final_ = nullptr;
    FunctionCallInfo serialize_ = nullptr;
    FunctionCallInfo deserialize_ = nullptr;
    FunctionCallInfo combine_ = nullptr;
    int direct_arguments_ = 0;
    int16 length_ = 0;
    bool by_value_ = false;
    bool internal_ = false;
    int16 result_length_ = 0;
    bool result_by_value_ = false;
    bool finishing_spoils_ = false;
    Saved initial_;
    Saved state_;
    bool too_large_ = false;  // since the last Restore()
};

}  // namespace acer
