#include "questions/inquiry.h"

#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "pg/trees/oid_list.h"
#include "questions/relevance.h"
#include "rules/catalog/reach.h"

namespace acer {

void Inquiry::Run(Evaluation::Purpose purpose, const Fire& fire, const Answer& answer) const {
    std::vector<const Query*> queries = {question};
    if (given != nullptr) {
        queries.push_back(given);
    }
    List* relations = NIL;
    for (const Query* query : queries) {
        relations = pg::Call([&] { return list_concat(relations, RelationsRead(query, NIL, nullptr)); });
    }
    const auto copy_of = [](const Query* query) { return pg::Call([&] { return pg::Copy(query); }); };

    bool is_firing = false;
    const auto run_on = [&](const TableConditions& conditions) {
        InferenceOptions narrowed = options;
        narrowed.conditions = conditions.empty() ? nullptr : &conditions;
        // Evidence and explanations need each draw.
        Evaluation::Attempt attempt{0, given == nullptr && (purpose == Evaluation::Purpose::kEvents ||
                                                            purpose == Evaluation::Purpose::kCondition)};
        int64_t worlds = purpose == Evaluation::Purpose::kNetwork ? 0 : WorldsFor(options);
        for (bool is_answered = false; !is_answered;) {
            is_firing = true;
            Evaluation evaluation(rules, narrowed, worlds, purpose, attempt);
            evaluation.FireRulesFor(pg::OidsIn(relations));
            const Evaluation::Truth evidence = given != nullptr
                                                   ? evaluation.Condition(copy_of(given), "the evidence")
                                                   : Evaluation::Truth{kAlways, false};
            fire(evaluation, copy_of(question));
            evaluation.Finish();
            is_firing = false;
            Estimator estimator(evaluation, narrowed, worlds, evidence);
            const std::optional<Evaluation::Attempt> next = evaluation.next_attempt();
            is_answered = !next && answer(evaluation, estimator);
            attempt = next.value_or(attempt);
            worlds = estimator.worlds();
            evaluation.Close();
        }
    };

    const Relevance relevance = Relevance::Of(rules, queries);
    if (!relevance.has_edges || relevance.conditions.empty()) {
        run_on(relevance.conditions);
        return;
    }
    const std::exception_ptr failure =
        pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] { run_on(relevance.conditions); });
    if (failure != nullptr && !(is_firing && pg::MayBeCausedByData(failure))) {
        std::rethrow_exception(failure);
    }
    if (failure != nullptr) {
        run_on({});
    }
}

}  // namespace acer
