#include "query/frontend/text_calls.h"

#include <array>

#include "pg/runtime/arguments.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/deep_walk.h"
#include "query/frontend/statement.h"

extern "C" {
#include "catalog/namespace.h"
#include "optimizer/optimizer.h"
#include "utils/guc.h"
}

namespace acer {
namespace {

// In the order of their names.
constexpr std::array<TextFunction, 16> kTextFunctions = {{{"columns", 0, TextForm::kStatement},
                                                          {"distribution", 0, TextForm::kQuery},
                                                          {"distribution", 1, TextForm::kCondition},
                                                          {"explain", 0, TextForm::kStatement},
                                                          {"explain_analyze", 0, TextForm::kStatement},
                                                          {"infer", 5, TextForm::kFilter},
                                                          {"infer", 6, TextForm::kCondition},
                                                          {"match", 1, TextForm::kClause},
                                                          {"network", 2, TextForm::kFilter},
                                                          {"probability", 0, TextForm::kCondition},
                                                          {"probability", 1, TextForm::kCondition},
                                                          {"query", 0, TextForm::kStatement},
                                                          {"query_as", 1, TextForm::kStatement},
                                                          {"query_json", 0, TextForm::kStatement},
                                                          {"why", 0, TextForm::kCondition},
                                                          {"why", 1, TextForm::kCondition}}};
static_assert(std::ranges::is_sorted(kTextFunctions, {}, &TextFunction::name));

// Tried in turn, since a quantifier's upper bound must reach its lower one.
constexpr std::array kStandIns = {"1", "10", "100", "1000"};

// Null if its value is not known before the query runs.
const Const* ValueOf(Expr* argument) {
    const bool varies = ContainsDeep(argument, [](const Node* node, int) {
        return IsA(node, Var) || IsA(node, Param) || IsA(node, SubLink) || IsA(node, Aggref) ||
               IsA(node, WindowFunc) || IsA(node, GroupingFunc);
    });
    if (varies || expression_returns_set(As(argument)) || contain_volatile_functions(As(argument))) {
        return nullptr;
    }
    return IsA(argument, Const)
               ? As<Const>(argument)
               : As<Const>(evaluate_expr(argument, pg::TypeOf(argument), -1, exprCollation(As(argument))));
}

// Only the type of a parameter bears on names. But a quantifier's bound and a window cannot be null.
NullableDatum StandInFor(Oid type, const char* number) {
    constexpr std::array<Oid, 7> kAmounts = {INT2OID,   INT4OID,   INT8OID,    NUMERICOID,
                                             FLOAT4OID, FLOAT8OID, INTERVALOID};
    type = getBaseType(type);
    if (std::ranges::count(kAmounts, type) == 0) {
        return {0, true};
    }
    Oid input = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &input, &parameter);
    return {OidInputFunctionCall(input, pstrdup(number), parameter, -1), false};
}

// Whether it is a literal. A stand-in of type text is a constant too, but a null one.
bool IsLiteral(const Expr* argument) {
    return IsA(argument, Const) && !As<Const>(argument)->constisnull;
}

// Builds the arguments that the called function would get, with stand-ins. May raise a server error.
FunctionCallInfo ArgumentsOf(const TextCall& text, const char* stand_in, Meaning& meaning) {
    const TextFunction& function = text.function;
    // This also puts named arguments in order, and adds the defaults.
    const auto* call = As<FuncExpr>(eval_const_expressions(nullptr, As(pg::Copy(text.call))));
    auto* fcinfo = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(list_length(call->args))));
    fcinfo->flinfo = pg::New(FmgrInfo{});
    fcinfo->flinfo->fn_expr = As(call);
    for (Expr* argument : Each<Expr>(call->args)) {
        const int number = fcinfo->nargs++;
        const Const* value = ValueOf(argument);
        const bool is_source = function.form == TextForm::kClause && number == 0;
        if (is_source || number == function.text_argument) {
            meaning.is_constant &= value != nullptr;
        } else if (number > function.text_argument && function.has_parameters()) {
            meaning.has_stand_ins |= value == nullptr || text.is_among_stand_ins;
        }
        if (is_source && IsLiteral(argument)) {
            meaning.source = DatumGetObjectId(value->constvalue);
        }
        fcinfo->args[number] = value != nullptr ? NullableDatum{value->constvalue, value->constisnull}
                                                : StandInFor(pg::TypeOf(argument), stand_in);
    }
    // Once simplified, an argument no longer shows whether a stand-in went into it.
    for (const Expr* written : Each<Expr>(text.is_among_stand_ins ? text.call->args : NIL)) {
        const bool is_name = pg::TypeOf(written) == TEXTOID || pg::TypeOf(written) == REGCLASSOID;
        meaning.is_constant &=
            !is_name || IsLiteral(IsA(written, NamedArgExpr) ? As<NamedArgExpr>(written)->arg : written);
    }
    return fcinfo;
}

Query* Analyse(FunctionCallInfo fcinfo, const TextFunction& function) {
    if (!function.has_parameters() && PG_ARGISNULL(function.text_argument)) {
        return nullptr;
    }
    const char* text = TextArgument(fcinfo, function.text_argument, "statement");
    if (function.form == TextForm::kFilter) {
        const Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
        return AnalyseFilter(type == REGCLASSOID ? DatumGetObjectId(RequiredArgument(fcinfo, 0, "event_type"))
                                                 : pg::Call([&] { return get_typ_typrelid(type); }),
                             text);
    }
    if (!function.has_parameters()) {
        const char* start = function.form == TextForm::kCondition ? "SELECT " : "";
        return AnalyseStatement(pg::Call([&] { return psprintf("%s%s", start, text); }), Parameters()).query;
    }
    const Parameters parameters = pg::Call([&] { return Parameters(fcinfo, function.text_argument + 1); });
    return function.form == TextForm::kClause
               ? AnalyseClause(DatumGetObjectId(RequiredArgument(fcinfo, 0, "source")), text, parameters)
                     .query
               : AnalyseStatement(text, parameters).query;
}

Meaning MeaningWith(const TextCall& text, const char* search_path, const char* stand_in) {
    Meaning meaning;
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kRollBack, [&] {
        FunctionCallInfo fcinfo = pg::Call([&] {
            if (search_path != nullptr) {
                set_config_option("search_path", search_path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
                                  true, 0, false);
            }
            return ArgumentsOf(text, stand_in, meaning);
        });
        meaning.query = meaning.is_constant ? Analyse(fcinfo, text.function) : nullptr;
    });
    if (failure != nullptr) {
        const std::string message = pg::MessageOf(failure);
        meaning.failure = pg::Call([&] { return pstrdup(message.c_str()); });
    }
    return meaning;
}

}  // namespace

std::span<const TextFunction> TextFunctionsOf(const Node* node) {
    const Oid function = IsA(node, FuncExpr) ? As<FuncExpr>(node)->funcid : InvalidOid;
    if (function < FirstNormalObjectId || get_func_namespace(function) != get_namespace_oid("acer", true)) {
        return {};
    }
    const std::string_view name = get_func_name(function);
    return {std::ranges::lower_bound(kTextFunctions, name, {}, &TextFunction::name),
            std::ranges::upper_bound(kTextFunctions, name, {}, &TextFunction::name)};
}

Meaning MeaningOf(const TextCall& text, const char* search_path) {
    Meaning meaning;
    for (const char* stand_in : kStandIns) {
        meaning = MeaningWith(text, search_path, stand_in);
        if (meaning.failure == nullptr || !meaning.has_stand_ins) {
            break;
        }
    }
    return meaning;
}

}  // namespace acer
