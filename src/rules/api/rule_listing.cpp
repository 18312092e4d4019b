#include "rules/api/rule_listing.h"

#include <map>
#include <string_view>

#include "pg/runtime/arguments.h"
#include "pg/runtime/memory.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "rules/catalog/store.h"
#include "rules/infer/inference.h"
#include "rules/storage/owner_rights.h"

extern "C" {
#include "funcapi.h"
#include "utils/array.h"
}

namespace acer {
namespace {

void ListRule(const ReturnSetInfo* result, const Rule& rule, int position) {
    const StoredRule* stored = store::FindRule(rule.produces, rule.name.c_str());
    if (stored == nullptr) {
        return;
    }
    ArrayBuildState* reads = initArrayResult(REGCLASSOID, CurrentMemoryContext, false);
    for (const Oid relation : rule.reads) {
        accumArrayResult(reads, ObjectIdGetDatum(relation), false, REGCLASSOID, CurrentMemoryContext);
    }
    const char* text = stored->policy != nullptr ? stored->policy->body.text : nullptr;
    Datum values[] = {CStringGetTextDatum(stored->name), Int32GetDatum(position),
                      makeArrayResult(reads, CurrentMemoryContext), ObjectIdGetDatum(rule.produces),
                      text != nullptr ? CStringGetTextDatum(text) : 0};
    bool nulls[] = {false, false, false, false, text == nullptr};
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

// The rules, loaded once for a query.
struct Listing {
    Listing() : rules(RuleSet::Load()) {
        for (const Rule& rule : rules.rules()) {
            by_name[{rule.produces, rule.name}] = &rule;
        }
    }

    RuleSet rules;
    std::map<std::pair<Oid, std::string_view>, const Rule*> by_name;
};

// As opposed to a cancel, a timeout, or a fault of the server.
bool IsFaultOfRule(const ErrorData* error) {
    const int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
    return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
           category == ERRCODE_FEATURE_NOT_SUPPORTED || category == ERRCODE_DATA_EXCEPTION ||
           error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
           error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE;
}

// In a subtransaction, so that one broken rule does not hide the others. It is always rolled back, which
// gives up the owner's rights, and the locks: those of all rules might not fit in the lock table.
std::string DescribeAsOwner(const RuleSet& rules, const Rule& rule, RuleDescriber describe) {
    std::string description;
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kRollBack, [&] {
        pg::Call([&] { BecomeOwnerOf(rule.produces); });
        description = describe(rules, rule);
    });
    try {
        if (failure != nullptr) {
            std::rethrow_exception(failure);
        }
    } catch (const pg::ServerError& error) {
        if (!IsFaultOfRule(error.data())) {
            throw;
        }
        return std::string("cannot run: ") + error.what();
    } catch (const Error& error) {
        return std::string("cannot run: ") + error.what();
    }
    return description;
}

}  // namespace

ACER_FUNCTION(acer_list_rules) {
    InitMaterializedSRF(fcinfo, 0);
    pg::Enter([&] {
        const RuleSet rules = RuleSet::Load();
        int position = 0;
        for (const Rule& rule : rules.rules()) {
            pg::Call([&] { ListRule(As<ReturnSetInfo>(fcinfo->resultinfo), rule, ++position); });
        }
    });
    return 0;
}

Datum DescribeRule(FunctionCallInfo fcinfo, RuleDescriber describe) {
    return pg::Enter([&]() -> Datum {
        FmgrInfo* function = fcinfo->flinfo;
        if (function->fn_extra == nullptr) {
            function->fn_extra = pg::NewInContext<Listing>(function->fn_mcxt);
        }
        const auto& listing = *static_cast<const Listing*>(function->fn_extra);
        const auto found = listing.by_name.find({PG_GETARG_OID(0), TextArgument(fcinfo, 1, "name")});
        if (found == listing.by_name.end()) {
            PG_RETURN_NULL();
        }
        const std::string description = DescribeAsOwner(listing.rules, *found->second, describe);
        return pg::Call([&] { return CStringGetTextDatum(description.c_str()); });
    });
}

ACER_FUNCTION(acer_evaluation) {
    return DescribeRule(fcinfo, [](const RuleSet& rules, const Rule& rule) -> std::string {
        const char* reason = WhyWorldByWorld(rules, rule);
        return reason == nullptr ? "grounded" : std::string("world by world: ") + reason;
    });
}

}  // namespace acer
