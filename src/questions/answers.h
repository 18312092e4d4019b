// The answers to the questions that users ask. Everything here throws server errors, reads by the active
// snapshot with the current user's rights, and writes nothing.
#pragma once

#include "inference/export/network.h"
#include "questions/inquiry.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {

inline constexpr size_t kMostDistributedValues = 10'000;

// The events of a type that the question selects.
void ListSelectedEvents(const Inquiry& inquiry, Oid type, const ReturnSetInfo& result);
// The same for a declared relation. The question gives each of `columns`.
void ListDeclaredRows(const Inquiry& inquiry, const Declaration& declaration,
                      std::span<const AttrNumber> columns, const ReturnSetInfo& result);
// The rows of acer.why and of acer.distribution.
void ListBearings(const Inquiry& inquiry, const ReturnSetInfo& result);
void ListValues(const Inquiry& inquiry, const ReturnSetInfo& result);

Estimator::Condition ProbabilityOf(const Inquiry& inquiry);

using NetworkWriter = void (*)(const Circuit&, std::span<const NodeName>, Vector<char>&);
// Without `is_filtered` the question selects all events, and need not run.
text* NetworkOf(const Inquiry& inquiry, Oid type, bool is_filtered, NetworkWriter write);

}  // namespace acer
