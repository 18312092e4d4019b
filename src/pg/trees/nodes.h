// Helpers for the server's expression trees: walking and rebuilding them with lambdas, casting nodes, and
// making common ones. Everything here may raise a server error.
#pragma once

#include <new>
#include <string_view>

#include "pg/runtime/guard.h"

extern "C" {
#include "access/transam.h"
#include "nodes/makefuncs.h"
}

namespace acer::pg {

template <typename T = Node>
T* As(const void* node) {
    return static_cast<T*>(const_cast<void*>(node));
}

template <typename T>
T* Copy(const T* node) {
    return static_cast<T*>(copyObjectImpl(node));
}

// A copy in CurrentMemoryContext, so that a List can hold it.
template <typename T>
T* New(const T& value) {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (palloc(sizeof(T))) T(value);
}

// for (Expr* term : Each<Expr>(terms)). The list must not change meanwhile.
template <typename T = Node>
class Each {
public:
    struct Iterator {
        const ListCell* cell;
        T* operator*() const { return static_cast<T*>(cell->ptr_value); }
        void operator++() { ++cell; }
        bool operator==(const Iterator&) const = default;
    };

    explicit Each(const List* list) : list_(list) {}
    Iterator begin() const { return {list_head(list_)}; }
    Iterator end() const { return {list_ == NIL ? nullptr : list_head(list_) + list_length(list_)}; }

private:
    const List* list_;
};

namespace detail {

// Lets a server function call a lambda that may throw. An exception must not unwind through the server's
// frames, so it is held, the remaining nodes are skipped, and Finish() throws it again.
template <typename Result, typename Body>
struct Callback {
    static Result Step(Node* node, Callback* self) {
        if (node != nullptr && !self->has_failed) {
            try {
                return self->body(node);
            } catch (...) {
                HoldException();
                self->has_failed = true;
            }
        }
        if constexpr (std::is_same_v<Result, bool>) {
            return self->has_failed;
        } else {
            return node;
        }
    }

    static auto function() { return TreeCallback(Step); }

    void Finish() const {
        if (has_failed) {
            RethrowHeldException();
        }
    }

    Body& body;
    bool has_failed = false;
};

// walker(callback, context) runs one of the server's tree walkers, whose callback then calls `visit`.
template <typename Visit, typename Walker>
void WalkWith(Visit visit, Walker walker) {
    auto body = [&](Node* child) {
        visit(child);
        return false;
    };
    Callback<bool, decltype(body)> callback{body};
    walker(callback.function(), &callback);
    callback.Finish();
}

}  // namespace detail

// A copy of the node in which each child that is not null is replace(child). With `enter_query`, the node is
// a Query.
template <typename Replace>
Node* RebuildChildren(Node* node, Replace replace, bool enter_query = false) {
    detail::Callback<Node*, Replace> callback{replace};
    Node* rebuilt = enter_query ? As(query_tree_mutator(As<Query>(node), callback.function(), &callback, 0))
                                : expression_tree_mutator(node, callback.function(), &callback);
    callback.Finish();
    return rebuilt;
}

// Calls `visit` on each node from the top down, and enters those for which it returns true. It sees a
// subquery's Query node, but not what is in it.
template <typename Visit>
void Walk(const void* tree, Visit visit) {
    if (tree != nullptr && visit(As(tree))) {
        detail::WalkWith([&](Node* child) { Walk<Visit&>(child, visit); },
                         [&](auto step, void* context) { expression_tree_walker(As(tree), step, context); });
    }
}

// Calls `visit` on each node of an unanalysed statement, from the bottom up.
template <typename Visit>
void WalkRaw(Node* tree, Visit visit) {
    if (tree != nullptr) {
        detail::WalkWith([&](Node* child) { WalkRaw<Visit&>(child, visit); },
                         [&](auto step, void* context) { raw_expression_tree_walker(tree, step, context); });
        visit(tree);
    }
}

// Copies the tree. Where replace(node) is not null, the result takes the place of the node and its children.
template <typename T, typename Replace>
T* Rebuild(const T* tree, Replace replace) {
    const void* replacement = tree != nullptr ? replace(As(tree)) : nullptr;
    if (tree == nullptr || replacement != nullptr) {
        return As<T>(replacement);
    }
    return As<T>(
        RebuildChildren(As(tree), [&](Node* child) { return Rebuild<Node, Replace&>(child, replace); }));
}

// Returns the index of the list's member that equal()s `node`, after appending `node` if there is none.
inline int Intern(List** list, void* node) {
    for (int index = 0; index < list_length(*list); ++index) {
        if (equal(list_nth(*list, index), node)) {
            return index;
        }
    }
    *list = lappend(*list, node);
    return list_length(*list) - 1;
}

// The operator's name if the expression applies a built-in binary operator, and otherwise "".
inline std::string_view BuiltinOperatorName(const void* expression) {
    const auto* call = As<OpExpr>(expression);
    const bool builtin =
        IsA(expression, OpExpr) && call->opno < FirstGenbkiObjectId && list_length(call->args) == 2;
    return builtin ? get_opname(call->opno) : "";
}

inline Oid TypeOf(const void* expression) {
    return exprType(As(expression));
}

inline Oid BaseTypeOf(const void* expression) {
    return getBaseType(TypeOf(expression));
}

// The outcomes of comparing a left operand with a right one, as bits.
enum Order : uint8_t { kLess = 1, kEqual = 2, kGreater = 4 };

// The Order bits for which a built-in comparison, such as <=, is true; 0 for any other expression.
inline int OrdersAccepted(const void* expression) {
    const std::string_view name = BuiltinOperatorName(expression);
    if (name.empty() || name == "<<" || name == ">>" || name.size() > 2 ||
        name.find_first_not_of("<=>") != std::string_view::npos || TypeOf(expression) != BOOLOID) {
        return 0;
    }
    auto has = [&](char sign, Order order) { return name.find(sign) != std::string_view::npos ? order : 0; };
    return has('<', kLess) | has('=', kEqual) | has('>', kGreater);
}

// The same, once the operands have changed sides.
inline int MirroredOrders(int orders) {
    return (orders & kEqual) | (orders & kLess) << 2 | (orders & kGreater) >> 2;
}

// The operand, 0 or 1, that a built-in comparison compares with an int4 constant; otherwise -1.
inline int ComparedWithConstant(const void* expression) {
    for (int side = 0; side < 2 && OrdersAccepted(expression) != 0; ++side) {
        const auto* other = As<Const>(list_nth(As<OpExpr>(expression)->args, 1 - side));
        if (IsA(other, Const) && other->consttype == INT4OID) {
            return side;
        }
    }
    return -1;
}

inline Const* MakeInteger(int32 value) {
    return makeConst(INT4OID, -1, InvalidOid, sizeof(int32), Int32GetDatum(value), false, true);
}

// ARRAY[...], of a type that has no collation.
inline Expr* MakeArray(Oid element_type, List* elements) {
    ArrayExpr* array = makeNode(ArrayExpr);
    array->array_typeid = get_array_type(element_type);
    array->element_typeid = element_type;
    array->elements = elements;
    array->location = -1;
    return As<Expr>(array);
}

// ROW(...)
inline RowExpr* MakeRow(List* values, List* names, Oid type = RECORDOID) {
    RowExpr* row = makeNode(RowExpr);
    row->args = values;
    row->row_typeid = type;
    row->row_format = COERCE_EXPLICIT_CALL;
    row->colnames = names;
    row->location = -1;
    return row;
}

// A target list of copies of the expressions.
inline List* MakeTargets(const List* expressions) {
    List* targets = NIL;
    for (const Expr* expression : Each<Expr>(expressions)) {
        const auto number = static_cast<AttrNumber>(list_length(targets) + 1);
        targets = lappend(targets, makeTargetEntry(Copy(expression), number, nullptr, false));
    }
    return targets;
}

// CASE WHEN condition THEN value END
inline Expr* NullUnless(Expr* condition, Expr* value) {
    CaseWhen* when = makeNode(CaseWhen);
    when->expr = condition;
    when->result = value;
    CaseExpr* guarded = makeNode(CaseExpr);
    guarded->casetype = TypeOf(value);
    guarded->casecollid = exprCollation(As(value));
    guarded->args = list_make1(when);
    guarded->defresult = As<Expr>(makeNullConst(guarded->casetype, -1, guarded->casecollid));
    return As<Expr>(guarded);
}

inline Expr* WithoutRelabel(const void* expression) {
    while (IsA(expression, RelabelType)) {
        expression = As<RelabelType>(expression)->arg;
    }
    return As<Expr>(expression);
}

}  // namespace acer::pg

namespace acer {

// Nearly every function that reads a tree needs these.
using pg::As;
using pg::Each;

}  // namespace acer
