#include "query/shard/shippability.h"

#include <array>

#include "lowered/markers.h"
#include "pg/trees/deep_walk.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/array.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// Types whose text form depends on no setting.
constexpr std::array<Oid, 11> kPlainTypes = {BOOLOID, INT2OID,    INT4OID,   INT8OID,  NUMERICOID, UUIDOID,
                                             TEXTOID, VARCHAROID, BPCHAROID, JSONBOID, UNKNOWNOID};
// Functions that depend on settings only because they write their arguments as text.
constexpr std::array<std::string_view, 7> kWriters = {
    "array_to_string",    "concat",  "concat_ws", "format", "jsonb_build_array",
    "jsonb_build_object", "to_jsonb"};

bool IsBuiltIn(Oid object) {
    return object < FirstGenbkiObjectId;
}

Oid ElementOrSelf(Oid type) {
    return OidIsValid(get_element_type(type)) ? get_element_type(type) : type;
}

bool IsPlain(Oid type) {
    return std::ranges::count(kPlainTypes, ElementOrSelf(type)) > 0;
}

bool HasZone(Oid type) {
    return type == TIMESTAMPTZOID || type == TIMETZOID;
}

// now() and its like.
bool IsCurrentTime(const Node* node) {
    if (IsA(node, SQLValueFunction)) {
        return pg::TypeOf(node) != NAMEOID;
    }
    const auto* call = As<FuncExpr>(node);
    return IsA(node, FuncExpr) && IsBuiltIn(call->funcid) && call->args == NIL &&
           call->funcresulttype == TIMESTAMPTZOID && func_volatile(call->funcid) == PROVOLATILE_STABLE;
}

// A _pick may not be labelled with its value's collation, so look inside it.
Oid CollationOf(const void* node) {
    return MarkerOf(node) == Marker::kPick ? CollationOf(ReadPick(node).value) : exprCollation(As(node));
}

// The planner can simplify CASE x WHEN y into a form that has no text.
bool CanBeWritten(const CaseExpr* choice) {
    for (const CaseWhen* when : Each<CaseWhen>(choice->arg != nullptr ? choice->args : NIL)) {
        const auto* test = As<OpExpr>(when->expr);
        if (!IsA(test, OpExpr) || list_length(test->args) != 2) {
            return false;
        }
        const Node* subject = strip_implicit_coercions(As(linitial(test->args)));
        if (!IsA(subject, CaseTestExpr) || CollationOf(subject) != CollationOf(choice->arg)) {
            return false;
        }
    }
    return true;
}

// Whether a parser would derive the node's collations from its arguments. The planner drops COLLATE clauses
// and folds arguments away, and the text then no longer says where a collation came from.
bool CollationFollows(const Node* node) {
    const Node* subject = IsA(node, CaseExpr) ? As(As<CaseExpr>(node)->arg) : nullptr;
    List* collations = NIL;
    pg::Walk(node, [&](Node* part) {
        if (part == node || IsA(part, List) || IsA(part, CaseWhen)) {
            return true;
        }
        if (IsA(part, TargetEntry)) {
            return !As<TargetEntry>(part)->resjunk;
        }
        if (part != subject && !IsA(part, SortGroupClause) && OidIsValid(CollationOf(part))) {
            collations = list_append_unique_oid(collations, CollationOf(part));
        }
        return false;
    });
    if (list_length(collations) > 1) {
        collations = list_delete_oid(collations, DEFAULT_COLLATION_OID);
    }
    const auto follows = [&](Oid used) {
        return !OidIsValid(used) || collations == NIL || equal(collations, list_make1_oid(used));
    };
    return follows(exprInputCollation(node)) && follows(exprCollation(node));
}

bool IsEquality(const Node* node) {
    const Oid id = IsA(node, ScalarArrayOpExpr) ? As<ScalarArrayOpExpr>(node)->opno
                   : IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr)
                       ? As<OpExpr>(node)->opno
                       : InvalidOid;
    const std::string_view name = OidIsValid(id) && IsBuiltIn(id) ? get_opname(id) : "";
    return name == "=" || name == "<>";
}

// Whether the node's own work may depend on which collation is the database's default.
bool UsesDefaultCollation(const Node* node) {
    const Marker marker = MarkerOf(node);
    if (marker == Marker::kPartitionBy || marker == Marker::kOrderBy) {
        return CollationOf(linitial(As<FuncExpr>(node)->args)) == DEFAULT_COLLATION_OID;
    }
    if (marker != Marker::kNone || IsEquality(node)) {
        return false;
    }
    bool uses = exprInputCollation(node) == DEFAULT_COLLATION_OID;
    // An aggregate's sort keys have no say in its collation.
    for (const TargetEntry* argument : Each<TargetEntry>(IsA(node, Aggref) ? As<Aggref>(node)->args : NIL)) {
        uses |= argument->ressortgroupref != 0 && CollationOf(argument->expr) == DEFAULT_COLLATION_OID;
    }
    return uses;
}

// The length of a day or a month depends on the time zone.
bool MayCountDays(const Node* width) {
    if (pg::TypeOf(width) != INTERVALOID) {
        return false;
    }
    const auto* constant = As<Const>(width);
    const ::Interval* span =
        IsA(width, Const) && !constant->constisnull ? DatumGetIntervalP(constant->constvalue) : nullptr;
    return span == nullptr || span->day != 0 || span->month != 0;
}

// Null unless it is a constant.
const char* TextOf(const void* argument) {
    const auto* constant = As<Const>(argument);
    return IsA(constant, Const) && !constant->constisnull ? TextDatumGetCString(constant->constvalue)
                                                          : nullptr;
}

// The argument of a built-in function that names a time zone, or null.
const Node* ZoneArgument(std::string_view function, const List* arguments) {
    const bool is_last = function == "make_timestamptz" || function == "date_trunc" ||
                         function == "date_add" || function == "date_subtract";
    const Node* argument = function == "timezone" ? As(linitial(arguments))
                           : is_last              ? As(llast(arguments))
                                                  : nullptr;
    return argument != nullptr && pg::TypeOf(argument) == TEXTOID ? argument : nullptr;
}

// The setting, other than the time zone, that a built-in call may read though its volatility does not say so.
const char* HiddenSettingOf(std::string_view function, const List* arguments) {
    if (const Node* argument = ZoneArgument(function, arguments)) {
        const char* zone = TextOf(argument);
        const bool is_full_name =
            zone != nullptr && (strchr(zone, '/') != nullptr || pg_strcasecmp(zone, "UTC") == 0);
        return is_full_name ? nullptr : "timezone_abbreviations";
    }
    const char* layout = function == "format" ? TextOf(linitial(arguments)) : "";
    const bool may_quote = function == "quote_ident" || layout == nullptr || strchr(layout, 'I') != nullptr;
    return may_quote ? "quote_all_identifiers" : nullptr;
}

class Inspector {
public:
    Inspector(ShippabilityCheck& shippability, Shards shards)
        : shippability_(shippability), shards_(shards) {}

    void Inspect(Node* node) {
        if (IsA(node, List) || IsA(node, TargetEntry) || IsA(node, CaseWhen)) {
            return;
        }
        if (IsA(node, SortGroupClause)) {
            const auto* key = As<SortGroupClause>(node);
            return InspectOperator(OidIsValid(key->sortop) ? key->sortop : key->eqop, NIL);
        }
        InspectKind(node);
        if (shippability_.obstacle == nullptr) {
            InspectType(exprType(node));
            shippability_.needs_default_collation |= UsesDefaultCollation(node);
            if (!IsBuiltIn(exprCollation(node))) {
                Refuse(psprintf("it uses collation \"%s\"", get_collation_name(exprCollation(node))));
            } else if (!CollationFollows(node)) {
                Refuse("it has a COLLATE clause, or mixes collations");
            }
        }
    }

    void InspectKind(Node* node) {
        if (MarkerOf(node) != Marker::kNone) {
            if (MarkerOf(node) == Marker::kLineage) {
                Refuse("its rows are uncertain");
            } else if (MarkerOf(node) == Marker::kClosed) {
                Refuse("it goes by a watch's clock");
            } else if (MarkerOf(node) == Marker::kWithin) {
                shippability_.may_read_zone |= MayCountDays(As(linitial(As<FuncExpr>(node)->args)));
            }
            return;
        }
        switch (nodeTag(node)) {
            case T_Var:
                if (As<Var>(node)->varattno <= 0) {
                    Refuse("it reads a whole row or a system column");
                } else {
                    shippability_.columns = bms_add_member(shippability_.columns, As<Var>(node)->varattno);
                }
                return;
            case T_FuncExpr:
                return InspectCall(As<FuncExpr>(node)->funcid, As<FuncExpr>(node)->args);
            case T_Aggref:
                return InspectCall(As<Aggref>(node)->aggfnoid,
                                   get_tlist_exprs(As<Aggref>(node)->args, false));
            case T_DistinctExpr:
            case T_NullIfExpr:
                InspectImpliedOperator(As<OpExpr>(node)->opno);
                [[fallthrough]];
            case T_OpExpr:
                return InspectOperator(As<OpExpr>(node)->opno, As<OpExpr>(node)->args);
            case T_ScalarArrayOpExpr:
                return InspectOperator(As<ScalarArrayOpExpr>(node)->opno, As<ScalarArrayOpExpr>(node)->args);
            case T_CoerceViaIO:
                return InspectCastByText(As<CoerceViaIO>(node));
            case T_CaseExpr:
                return InspectCase(As<CaseExpr>(node));
            case T_ArrayExpr:
            case T_BoolExpr:
            case T_BooleanTest:
            case T_CaseTestExpr:
            case T_CoalesceExpr:
            case T_Const:
            case T_MinMaxExpr:
            case T_NullTest:
            case T_Param:
            case T_RelabelType:
            case T_SubscriptingRef:
                return;
            case T_SubLink:
            case T_SubPlan:
            case T_AlternativeSubPlan:
                return Refuse("it has a subquery");
            default:
                return Refuse("it has a kind of expression that cannot be sent");
        }
    }

private:
    void Refuse(const char* why) {
        shippability_.obstacle = shippability_.obstacle != nullptr ? shippability_.obstacle : why;
    }

    // Whether the object is built in or belongs to an extension, which the shard must then have.
    bool MayBeOnShard(Oid catalog, Oid object) {
        if (IsBuiltIn(object) || shards_ == Shards::kCitus) {
            return true;
        }
        const Oid extension = getExtensionOfObject(catalog, object);
        if (OidIsValid(extension)) {
            shippability_.extensions = list_append_unique_oid(shippability_.extensions, extension);
        }
        return OidIsValid(extension);
    }

    void InspectType(Oid type) {
        const Oid element = ElementOrSelf(type);
        const std::string_view name = format_type_be(element);
        shippability_.has_zoned_values |= HasZone(element);
        // Values travel as text, which these settings would read otherwise on one side.
        if (element == MONEYOID || element == XMLOID) {
            Refuse(psprintf("type %s depends on %s", name.data(),
                            element == MONEYOID ? "lc_monetary" : "xmloption"));
        } else if (element != type && !Array_nulls) {
            Refuse("it has an array, and array_nulls is off");
        } else if (type_is_enum(element)) {
            shippability_.enums = list_append_unique_oid(shippability_.enums, element);
        } else if ((get_typtype(element) == TYPTYPE_PSEUDO && element != UNKNOWNOID) ||
                   (IsBuiltIn(element) && name.starts_with("reg")) ||
                   !MayBeOnShard(TypeRelationId, element)) {
            Refuse(psprintf("it uses type %s", name.data()));
        }
    }

    void InspectCall(Oid function, const List* arguments) {
        const std::string_view name = get_func_name(function);
        bool has_zone = HasZone(get_func_rettype(function));
        bool are_plain = true;
        for (const Node* argument : Each(arguments)) {
            has_zone |= HasZone(pg::TypeOf(argument));
            are_plain &= IsPlain(pg::TypeOf(argument));
        }
        // The catalog calls jsonb_object_agg immutable, though it writes as to_jsonb does.
        const bool is_writer = std::ranges::count(kWriters, name) > 0 || name.starts_with("jsonb_object_agg");
        const bool depends_on_zone_alone = has_zone && get_func_nargs(function) > 0 &&
                                           !IsPolymorphic(function) && !name.starts_with("to_") &&
                                           !name.starts_with("pg_");
        const char volatility = func_volatile(function);
        shippability_.may_read_zone |=
            has_zone && (volatility != PROVOLATILE_IMMUTABLE || !IsBuiltIn(function));
        const bool is_repeatable =
            is_writer && IsBuiltIn(function)
                ? are_plain
                : volatility == PROVOLATILE_IMMUTABLE ||
                      (volatility == PROVOLATILE_STABLE && IsBuiltIn(function) && depends_on_zone_alone);
        if (!is_repeatable || !MayBeOnShard(ProcedureRelationId, function)) {
            Refuse(psprintf("it calls %s()", name.data()));
        } else if (const char* setting = IsBuiltIn(function) ? HiddenSettingOf(name, arguments) : nullptr) {
            Refuse(psprintf("its call of %s() may depend on %s", name.data(), setting));
        }
    }

    static bool IsPolymorphic(Oid function) {
        Oid* types = nullptr;
        int count = 0;
        get_func_signature(function, &types, &count);
        return std::any_of(types, types + count,
                           [](Oid type) { return get_typtype(type) == TYPTYPE_PSEUDO; });
    }

    void InspectOperator(Oid id, const List* arguments) {
        InspectCall(get_opcode(id), arguments);
        if (!MayBeOnShard(OperatorRelationId, id)) {
            Refuse(psprintf("it uses operator %s", get_opname(id)));
        }
    }

    // The operator implied by CASE, NULLIF or IS DISTINCT FROM cannot be written with a schema. A shard would
    // look for it in pg_catalog, and so compare citext as text.
    void InspectImpliedOperator(Oid id) {
        if (!IsBuiltIn(id)) {
            Refuse("it has an extension's = in CASE, NULLIF or IS DISTINCT FROM");
        }
    }

    void InspectCase(const CaseExpr* choice) {
        if (!CanBeWritten(choice)) {
            return Refuse("it has a CASE that cannot be sent");
        }
        for (const CaseWhen* when : Each<CaseWhen>(choice->arg != nullptr ? choice->args : NIL)) {
            InspectImpliedOperator(As<OpExpr>(when->expr)->opno);
        }
    }

    void InspectCastByText(const CoerceViaIO* cast) {
        Oid input = InvalidOid;
        Oid parameter = InvalidOid;
        getTypeInputInfo(cast->resulttype, &input, &parameter);
        const Oid from = pg::TypeOf(cast->arg);
        if (!(IsPlain(from) || type_is_enum(from)) || func_volatile(input) != PROVOLATILE_IMMUTABLE) {
            Refuse(psprintf("it casts %s to %s", format_type_be(from), format_type_be(cast->resulttype)));
        }
    }

    ShippabilityCheck& shippability_;
    Shards shards_;
};

}  // namespace

Expr* ShippabilityCheck::AddParameter(Expr* value) {
    Param* parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = pg::Intern(&parameters, value) + 1;
    parameter->paramtype = pg::TypeOf(value);
    parameter->paramcollid = get_typcollation(parameter->paramtype);
    parameter->paramtypmod = parameter->location = -1;
    // The cast is how the other server learns the type.
    return As<Expr>(makeRelabelType(As<Expr>(parameter), parameter->paramtype, -1, exprCollation(As(value)),
                                    COERCE_EXPLICIT_CAST));
}

List* ShippabilityCheck::Add(List* expressions) {
    List* copies = pg::Rebuild(expressions, [&](Node* node) -> const void* {
        if (IsA(node, Var)) {
            const auto* column = As<Var>(node);
            return makeVar(1, column->varattno, column->vartype, column->vartypmod, column->varcollid, 0);
        }
        return IsA(node, Param) || IsCurrentTime(node) ? AddParameter(As<Expr>(node)) : nullptr;
    });
    Inspector inspector(*this, Shards::kPostgresFdw);
    pg::Walk(copies, [&](Node* node) {
        if (obstacle == nullptr) {
            inspector.Inspect(node);
        }
        return obstacle == nullptr;
    });
    return copies;
}

bool DependsOnSession(const void* expressions) {
    ShippabilityCheck shippability;
    Inspector inspector(shippability, Shards::kCitus);
    return ContainsDeep(expressions, [&](Node* node, int) {
        const bool is_call = IsA(node, FuncExpr) || IsA(node, Aggref) || IsA(node, OpExpr) ||
                             IsA(node, ScalarArrayOpExpr) || IsA(node, CoerceViaIO) ||
                             IsA(node, SQLValueFunction);
        if (is_call && !IsCurrentTime(node)) {
            inspector.InspectKind(node);
        }
        return shippability.obstacle != nullptr;
    });
}

bool IsRemoteCondition(Expr* condition, Shards shards) {
    ShippabilityCheck shippability;
    shippability.Add(list_make1(condition));
    bool is_remote = shippability.obstacle == nullptr && !contain_mutable_functions(As(condition));
    if (shards == Shards::kCitus) {
        return is_remote;
    }
    is_remote &= shippability.enums == NIL;
    pg::Walk(condition, [&](Node* node) {
        return is_remote &= !IsA(node, CoerceViaIO) && !IsA(node, CoalesceExpr) && !IsA(node, MinMaxExpr) &&
                            !IsA(node, NullIfExpr) && !IsA(node, BooleanTest);
    });
    return is_remote;
}

}  // namespace acer
