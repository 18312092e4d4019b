#include "query/frontend/parameters.h"

#include "base/error.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/transam.h"
#include "catalog/namespace.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/datum.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// InvalidOid before ALTER EXTENSION has made it.
Oid UntypedType() {
    return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("untyped"),
                           ObjectIdGetDatum(get_namespace_oid("acer", true)));
}

}  // namespace

Parameters::Parameters(FunctionCallInfo fcinfo, int first_argument) {
    if (PG_NARGS() > first_argument) {
        count_ =
            std::max(0, extract_variadic_args(fcinfo, first_argument, false, &values_, &types_, &nulls_));
    }
    for (int i = 0; i < count_; ++i) {
        if (types_[i] >= FirstNormalObjectId && types_[i] == UntypedType()) {
            types_[i] = UNKNOWNOID;
            values_[i] = nulls_[i] ? 0 : CStringGetDatum(TextDatumGetCString(values_[i]));
        }
    }
}

Parameters Parameters::WithConstantsOnly(std::span<const int> numbers) const {
    Parameters copy = *this;
    copy.constants_ = numbers;
    return copy;
}

ParamListInfo Parameters::AsList() const {
    ParamListInfo list = makeParamList(count_);
    for (int i = 0; i < count_; ++i) {
        const Const* value = Get(i + 1, -1);
        list->params[i] = {value->constvalue, value->constisnull, PARAM_FLAG_CONST, value->consttype};
    }
    return list;
}

Node* Parameters::Reference(int number, int location) const {
    Const* value = Get(number, location);
    if (!constants_ || std::ranges::count(*constants_, number) > 0) {
        return As(value);
    }
    Param* parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = number;
    parameter->paramtype = value->consttype;
    parameter->paramtypmod = -1;
    parameter->paramcollid = value->constcollid;
    parameter->location = location;
    return As(parameter);
}

Const* Parameters::Get(int64_t number, int location) const {
    if (number < 1 || number > count_) {
        throw Error(sqlstate::kUndefinedParameter, "there is no parameter $" + std::to_string(number))
            .At(location)
            .Hint("Pass a value for each $n after the text. A view takes no parameters.");
    }
    const Oid type = types_[number - 1];
    const bool is_null = nulls_[number - 1];
    int16 length = 0;
    bool by_value = false;
    get_typlenbyval(type, &length, &by_value);
    const Datum value = is_null ? 0 : datumCopy(values_[number - 1], by_value, length);
    Const* constant = makeConst(type, -1, get_typcollation(type), length, value, is_null, by_value);
    constant->location = location;
    return constant;
}

int64_t Parameters::GetInteger(int64_t number, int location) const {
    Const* given = Get(number, location);
    Node* integer = coerce_to_target_type(nullptr, As(given), given->consttype, INT8OID, -1,
                                          COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1);
    if (integer == nullptr) {
        throw Error(sqlstate::kDatatypeMismatch, "quantifier bound must be an integer")
            .At(location)
            .Hint("Pass a whole number for this parameter.");
    }
    const auto* value = As<Const>(evaluate_expr(As<Expr>(integer), INT8OID, -1, InvalidOid));
    return value->constisnull ? -1 : DatumGetInt64(value->constvalue);
}

}  // namespace acer
