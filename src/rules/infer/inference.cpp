#include "rules/infer/inference.h"

#include <algorithm>

#include "pg/trees/deep_walk.h"
#include "rules/infer/estimator.h"
#include "rules/run/groundability.h"
#include "rules/storage/relations.h"

extern "C" {
#include "catalog/objectaddress.h"
}

namespace acer {
namespace {

InferenceSummary ListEvents(Evaluation& evaluation, Oid type, const InferenceOptions& options,
                            const std::function<void(TupleTableSlot*)>& emit) {
    DerivedEvents& derived = evaluation.sources().Derived(type);
    const Coverage& coverage = derived.coverage();
    const std::optional<Estimator::Events> found =
        Estimator(evaluation, options, WorldsFor(options)).OfEvents(derived);
    if (!found) {
        throw Error(sqlstate::kInternalError, "too few worlds were sampled");
    }

    InferenceSummary summary{!coverage.gaps.empty() || found->is_sampled, {}, evaluation.has_spellings()};
    if (found->ran_out) {
        summary.chosen_by.emplace();
    } else if (coverage.chosen_by && options.method != Method::kExact) {
        std::ranges::transform(*coverage.chosen_by, std::back_inserter(summary.chosen_by.emplace()),
                               [&](int attribute) { return derived.columns().attributes[attribute]; });
    }
    EmitEvents(derived, found->estimates, emit);
    return summary;
}

// Fires the rules for `types` and calls `complete`, again while the results are invalid. Then calls `use`.
template <typename Complete, typename Use>
void WithRulesFired(const RuleSet& rules, const std::vector<Oid>& types, const InferenceOptions& options,
                    Evaluation::Attempt first, Complete complete, Use use) {
    for (std::optional<Evaluation::Attempt> attempt = first; attempt;) {
        Evaluation evaluation(rules, options, WorldsFor(options), Evaluation::Purpose::kEvents, *attempt);
        evaluation.FireRulesFor(types);
        complete(evaluation);
        attempt = evaluation.next_attempt();
        if (!attempt) {
            use(evaluation);
        }
        evaluation.Close();
    }
}

}  // namespace

void CheckEventType(const RuleSet& rules, Oid type) {
    pg::Call([&] {
        CheckRelationExists(type);
        const char* name = get_rel_name(type);
        if (!rules.IsDerived(type)) {
            ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("no rule produces \"%s\"", name),
                    errhint("See the view acer.rules, or make a rule with acer.create_rule."));
        }
        if (const AclResult allowed = pg_class_aclcheck(type, GetUserId(), ACL_SELECT);
            allowed != ACLCHECK_OK) {
            aclcheck_error(allowed, get_relkind_objtype(get_rel_relkind(type)), name);
        }
    });
}

void EmitEvents(DerivedEvents& derived, std::span<const Estimate> estimates,
                const std::function<void(TupleTableSlot*)>& emit) {
    const EventColumns& columns = derived.columns();
    TupleTableSlot* row = pg::Call([&] { return MakeSingleTupleTableSlot(columns.shape, &TTSOpsVirtual); });
    auto put = [&](AttrNumber column, Datum value, bool is_null = false) {
        if (column != InvalidAttrNumber) {
            row->tts_values[column - 1] = value;
            row->tts_isnull[column - 1] = is_null;
        }
    };
    auto next = estimates.begin();
    derived.ForEach([&](const TupleTableSlot* event, Literal) {
        ACER_ASSERT(next != estimates.end());
        const Estimate estimate = *next++;
        if (estimate.high == 0) {
            return;
        }
        pg::Call([&] { ExecStoreAllNullTuple(row); });
        for (int i = 0; i < derived.attribute_count(); ++i) {
            put(columns.attributes[i], event->tts_values[i], event->tts_isnull[i]);
        }
        put(columns.probability, Float8GetDatum(estimate.probability));
        put(columns.low, Float8GetDatum(estimate.low));
        put(columns.high, Float8GetDatum(estimate.high));
        emit(row);
    });
}

InferenceSummary InferType(const RuleSet& rules, Oid type, const InferenceOptions& options,
                           const std::function<void(TupleTableSlot*)>& emit) {
    CheckEventType(rules, type);
    InferenceSummary summary;
    const auto complete = [&](Evaluation& evaluation) {
        evaluation.sources().Derived(type).Events(NodeName::Role::kAsked);
        evaluation.Finish();
    };
    WithRulesFired(rules, {type}, options, {0, true}, complete,
                   [&](Evaluation& evaluation) { summary = ListEvents(evaluation, type, options, emit); });
    return summary;
}

void RunOnPossibleEvents(const RuleSet& rules, Query* query, const InferenceOptions& options,
                         const char* subject, const RuleRunner::Consumer& consume) {
    std::vector<Oid> read;
    pg::Call([&] {
        WalkDeep(query, [&](Node* node, int) {
            if (IsA(node, RangeTblEntry) && rules.IsDerived(As<RangeTblEntry>(node)->relid)) {
                read.push_back(As<RangeTblEntry>(node)->relid);
            }
            return true;
        });
    });
    WithRulesFired(
        rules, read, options, {0, false}, [](Evaluation&) {},
        [&](Evaluation& evaluation) {
            Query* bound = evaluation.sources().BindRewritten(query);
            pg::Call([&] { MarkAllResolved(bound); });
            evaluation.runner().Run(evaluation.runner().Plan(bound, subject), subject, consume);
        });
}

void CheckRule(const RuleSet& rules, const Rule& rule) {
    Evaluation evaluation(rules, kExactOptions, 0, Evaluation::Purpose::kPlanning);
    evaluation.runner().Plan(evaluation.sources().Bind(StatementOf(rule)), SubjectOf(rule));
    evaluation.Close();
}

const char* WhyWorldByWorld(const RuleSet& rules, const Rule& rule) {
    MemoryContext caller = CurrentMemoryContext;
    Evaluation evaluation(rules, kExactOptions, 0, Evaluation::Purpose::kPlanning);
    Query* bound = evaluation.sources().Bind(StatementOf(rule));
    const char* obstacle = pg::Call([&] {
        const char* found = WhyNotGrounded(bound);
        return found != nullptr ? MemoryContextStrdup(caller, found) : nullptr;
    });
    evaluation.Close();
    return obstacle;
}

}  // namespace acer
