// The inference functions that SQL calls.
#include <array>

#include "pg/runtime/arguments.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "questions/answers.h"
#include "questions/question_text.h"
#include "rules/infer/inference.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
}

namespace acer {
namespace {

const char* TextOrNull(FunctionCallInfo fcinfo, int number) {
    return PG_ARGISNULL(number) ? nullptr : TextArgument(fcinfo, number, "");
}

Query* EvidenceIn(FunctionCallInfo fcinfo, int number) {
    return PG_ARGISNULL(number) ? nullptr : AnalyseCondition(TextOrNull(fcinfo, number), "given");
}

// A filter or evidence may read any type.
RuleSet RulesFor(Oid type, bool has_texts) {
    return has_texts ? RuleSet::Load() : RuleSet::Load({type});
}

// For the functions whose arguments are a question, the evidence and the options.
template <typename Use>
auto Inquire(FunctionCallInfo fcinfo, bool is_condition, Use use) {
    const InferenceOptions options = InferenceOptions::Read(fcinfo, 2);
    const Query* question = is_condition ? AnalyseCondition(TextArgument(fcinfo, 0, "condition"), "condition")
                                         : AnalyseValue(TextArgument(fcinfo, 0, "query"));
    const Query* given = EvidenceIn(fcinfo, 1);
    const RuleSet rules = RuleSet::Load();
    return use(Inquiry{rules, options, question, given});
}

const ReturnSetInfo& BeginRows(FunctionCallInfo fcinfo) {
    InitMaterializedSRF(fcinfo, 0);
    return *As<ReturnSetInfo>(fcinfo->resultinfo);
}

void Infer(FunctionCallInfo fcinfo, Oid type, const ReturnSetInfo& result) {
    RuleRunner::CheckInferable(type);
    const InferenceOptions options = InferenceOptions::Read(fcinfo, 1);
    const char* filter = TextOrNull(fcinfo, 5);
    const Query* given = EvidenceIn(fcinfo, 6);
    const RuleSet rules = RulesFor(type, filter != nullptr || given != nullptr);
    if (const Declaration* declaration = rules.IsDerived(type) ? nullptr : rules.DeclarationOf(type)) {
        std::vector<AttrNumber> columns;
        for (int i = 0; i < result.setDesc->natts; ++i) {
            if (!TupleDescAttr(result.setDesc, i)->attisdropped) {
                columns.push_back(static_cast<AttrNumber>(i + 1));
            }
        }
        ListDeclaredRows({rules, options, AnalyseSelection(rules, type, columns, filter), given},
                         Declaration(*declaration), columns, result);
    } else if (filter != nullptr || given != nullptr) {
        CheckEventType(rules, type);
        const Query* selection = AnalyseSelection(rules, type, rules.ColumnsOf(type).attributes, filter);
        ListSelectedEvents({rules, options, selection, given}, type, result);
    } else {
        InferType(rules, type, options, [&](TupleTableSlot* row) {
            pg::Call([&] { tuplestore_puttupleslot(result.setResult, row); });
        });
    }
}

}  // namespace

ACER_FUNCTION(acer_infer) {
    const Oid row_type = get_fn_expr_argtype(fcinfo->flinfo, 0);
    const Oid type = get_typ_typrelid(row_type);
    if (!OidIsValid(type)) {
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("type %s is not an event type", format_type_be(row_type)),
                errhint("Pass a null of the type of a table that rules produce, such as NULL::anthrax."));
    }
    const ReturnSetInfo& result = BeginRows(fcinfo);
    pg::Enter([&] { Infer(fcinfo, type, result); });
    return 0;
}

ACER_FUNCTION(acer_probability) {
    const Estimator::Condition found = pg::Enter([&] { return Inquire(fcinfo, true, ProbabilityOf); });
    TupleDesc shape = nullptr;
    get_call_result_type(fcinfo, nullptr, &shape);
    const bool exact = found.samples == 0;
    std::array values = {Float8GetDatum(found.estimate.probability), Float8GetDatum(found.estimate.low),
                         Float8GetDatum(found.estimate.high), CStringGetTextDatum(exact ? "exact" : "sample"),
                         Int64GetDatum(found.samples)};
    std::array nulls = {false, false, false, false, exact};
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(shape), values.data(), nulls.data()));
}

ACER_FUNCTION(acer_why) {
    const ReturnSetInfo& result = BeginRows(fcinfo);
    pg::Enter([&] { Inquire(fcinfo, true, [&](const Inquiry& inquiry) { ListBearings(inquiry, result); }); });
    return 0;
}

ACER_FUNCTION(acer_distribution) {
    const ReturnSetInfo& result = BeginRows(fcinfo);
    pg::Enter([&] { Inquire(fcinfo, false, [&](const Inquiry& inquiry) { ListValues(inquiry, result); }); });
    return 0;
}

ACER_FUNCTION(acer_network) {
    return PointerGetDatum(pg::Enter([&] {
        const Oid type = DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"));
        const bool dot = ChoiceArgument(fcinfo, 1, "format", {"dot", "bif"}) == 0;
        const char* filter = TextOrNull(fcinfo, 2);
        const RuleSet rules = RulesFor(type, filter != nullptr);
        CheckEventType(rules, type);
        const Query* selection = AnalyseSelection(rules, type, rules.ColumnsOf(type).attributes, filter);
        return NetworkOf({rules, kExactOptions, selection, nullptr}, type, filter != nullptr,
                         dot ? WriteDot : WriteBif);
    }));
}

}  // namespace acer
