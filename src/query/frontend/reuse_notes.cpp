#include "query/frontend/reuse_notes.h"

#include <array>
#include <optional>
#include <string_view>

#include "lowered/markers.h"
#include "pg/trees/deep_walk.h"

namespace acer {
namespace {

// The input functions of dates and times put the present in the place of these.
constexpr std::array<std::string_view, 4> kClockWords = {"now", "today", "tomorrow", "yesterday"};

bool ReadsSeveralRows(const FuncExpr* define) {
    const char* defined = ReadText(linitial(define->args));
    std::optional<Pick> first;
    bool several = false;
    pg::Walk(lsecond(define->args), [&](Node* node) {
        const Marker marker = MarkerOf(node);
        several |= marker == Marker::kOver;
        if (marker == Marker::kPick) {
            Pick pick = ReadPick(node);
            pick.variable =
                *pick.variable == '\0' && pick.anchor == Pick::Anchor::kColumn ? defined : pick.variable;
            first = first.value_or(pick);
            several |= strcmp(pick.variable, first->variable) != 0 || pick.anchor != first->anchor ||
                       pick.skip != first->skip || pick.shift != first->shift;
        }
        return !several && marker != Marker::kPick;
    });
    return several;
}

}  // namespace

void ReuseNotes::NoteStatement(const RewrittenStatement& statement, Node* unanalysed) {
    pg::WalkRaw(unanalysed, [&](Node* node) {
        if (IsA(node, A_Const) && !As<A_Const>(node)->isnull && IsA(&As<A_Const>(node)->val, String)) {
            NoteLiteral(strVal(&As<A_Const>(node)->val));
        } else if (IsA(node, FuncCall) && list_length(As<FuncCall>(node)->args) == 3) {
            // A navigation's third argument is its offset.
            const auto note = statement.calls.find(As<FuncCall>(node)->location);
            if (note != statement.calls.end() && note->second.special) {
                NeedValuesIn(As(lthird(As<FuncCall>(node)->args)));
            }
        }
    });
}

// Windows are inferred from the constants in such terms.
void ReuseNotes::NoteTerm(Node* unanalysed, const Expr* bound) {
    if (ReadsSeveralRows(As<FuncExpr>(bound))) {
        NeedValuesIn(unanalysed);
    }
}

// A time that names no offset gets today's.
void ReuseNotes::NoteQuery(const Query* query) {
    reads_clock |= ContainsDeep(query, [](const Node* node, int) {
        return IsA(node, Const) &&
               (As<Const>(node)->consttype == TIMETZOID || As<Const>(node)->consttype == TIMETZARRAYOID);
    });
}

// The literal's type is not asked, since a time can lie deep in an array, a range or a row. Those may also
// quote any part of a word.
void ReuseNotes::NoteLiteral(const char* text) {
    std::array<char, 16> word{};
    size_t length = 0;
    do {
        const auto letter = static_cast<char>(pg_ascii_tolower(*text));
        if (letter >= 'a' && letter <= 'z') {
            word[length] = letter;
            length = std::min(length + 1, word.size() - 1);
        } else if (letter != '"' && letter != '\\') {
            reads_clock |= std::ranges::count(kClockWords, std::string_view(word.data(), length)) > 0;
            length = 0;
        }
    } while (*text++ != '\0');
}

void ReuseNotes::NeedValuesIn(Node* unanalysed) {
    pg::WalkRaw(unanalysed, [&](Node* node) {
        if (IsA(node, ParamRef)) {
            NeedValue(As<ParamRef>(node)->number);
        }
    });
}

}  // namespace acer
