// Builds and reads the lowered form of MATCH_RECOGNIZE: ordinary SQL that PostgreSQL can store in a view,
// dump, check for privileges, and simplify. The clause is spelled as calls to marker functions, which are
// never executed. A match is treated as a group, and navigation as an aggregate over it:
//
//     SELECT _output(measure), ... FROM source GROUP BY true
//     HAVING _recognize('options, PATTERN and SUBSET',
//                       ARRAY[_partition_by(key), _order_by(key, descending, nulls_first), _within(width),
//                             _define('variable', term, '{variables whose plain columns it names}'), ...],
//                       count(*))
//     OFFSET 0
//
// The source's columns appear only inside these two markers, where the variable '' means all rows:
//
//     _pick(expression, 'variable', 'anchor', skip, shift)     the expression on one row
//     _over(aggregate(...), 'variable', final)
//
// The server walks the tree many times, so the commonest pick has a short form: _pick(expression, 'variable')
// has the anchor 'column', and no skip or shift.
//
// GROUP BY keeps the planner from expecting one row, count(*) keeps the call out of WHERE, and OFFSET
// keeps outer conditions out. Anybody can write these calls, so the readers here trust no part of them.
//
// Everything here may raise a server error.
#pragma once

#include <cstdint>

#include "pg/runtime/server.h"

namespace acer {

enum class Marker : uint8_t {
    kRecognize,
    kPartitionBy,
    kOrderBy,
    kWithin,
    kDefine,
    kPosition,  // (child table, ctid): added by the planner when the source is one table
    kLineage,   // added when a rule is grounded: a row's lineage in ARRAY[], the match's in _output
    kAsSet,     // added with that, if the rule does not count equal output rows
    kTimeZone,  // added when the clause is sent to a shard: the time zone to run in
    kClosed,    // added by a watch: (negated variable, whether no more of its rows can follow the match)
    kOutput,
    kOver,
    kClassifier,
    kMatchNumber,
    kRowNumber,  // inside _pick or _over: the place of that row in the match
    kPick,
    kNavigate,
    kNavigateBy,
    kShortPick,  // MarkerOf() reports this as kPick
    kNone,
};

// Which marker the node calls, if any.
Marker MarkerOf(const void* node);
FuncExpr* MakeMarker(Marker marker, Oid result_type, List* arguments);

struct Pick {
    enum class Anchor : uint8_t {
        kRow,     // the current row: the one being sorted, or output
        kColumn,  // written as a plain column; means kLast
        kFirst,
        kLast,
        kFinalFirst,
        kFinalLast,
    };

    Expr* value = nullptr;
    const char* variable = "";
    Anchor anchor = Anchor::kRow;
    int64_t skip = 0;   // rows of the variable, from the anchor inward
    int64_t shift = 0;  // physical rows, from there; negative for PREV
};

// More rows than any partition has.
inline constexpr int64_t kMaxPickDistance = int64_t{1} << 46;

Expr* MakePick(const Pick& pick);
Pick ReadPick(const void* node);

struct Over {
    Aggref* aggregate;
    const char* variable;
    bool final;
};

Expr* MakeOver(const Over& over);
Over ReadOver(const void* node);

Expr* MakeText(const char* text);
const char* ReadText(const void* node);
bool ReadBool(const void* node);
// Lists of C strings.
Expr* MakeNames(List* names);
List* ReadNames(const void* node);

// The parts are the elements of the ARRAY[] in _recognize.
Expr* MakeParts(List* parts);
List* ReadParts(const FuncExpr* recognize);
// The _pick of each key of the PARTITION BY.
List* PartitionPicksOf(const FuncExpr* recognize);

[[noreturn]] void RaiseMalformed();

}  // namespace acer
