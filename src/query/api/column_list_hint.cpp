// The parser raises that error from the catalogs alone, and calls no hook or support function first. So only
// emit_log_hook sees it, and only in a session that has already loaded the library and that logs errors.
//
// The server does not promise to heed a change that the hook makes, though 15 to 18 do. If it did not, only
// the hint would be lost. The transaction has failed by then, so nothing here reads a catalog or raises an
// error.
#include "query/api/column_list_hint.h"

#include <string_view>

#include "pg/runtime/server.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "tcop/tcopprot.h"
}

namespace acer {
namespace {

// Before translation.
constexpr std::string_view kListIsRequired =
    "a column definition list is required for functions returning \"record\"";

emit_log_hook_type next_log_hook = nullptr;

// If `text` starts with the token, in any case or in quotes, removes that and the space after it.
bool SkipToken(std::string_view& text, std::string_view token) {
    if (text.size() >= token.size() && pg_strncasecmp(text.data(), token.data(), token.size()) == 0) {
        text.remove_prefix(token.size());
    } else if (text.size() >= token.size() + 2 && text.front() == '"' && text[token.size() + 1] == '"' &&
               memcmp(&text[1], token.data(), token.size()) == 0) {
        text.remove_prefix(token.size() + 2);
    } else {
        return false;
    }
    while (!text.empty() && scanner_isspace(text.front())) {
        text.remove_prefix(1);
    }
    return true;
}

// The statement from the error's cursor on.
std::string_view TextAtCursor(const ErrorData* error) {
    const bool is_internal = error->internalpos > 0;
    const char* statement = is_internal ? error->internalquery : debug_query_string;
    const int cursor = is_internal ? error->internalpos : error->cursorpos;
    if (statement == nullptr || cursor <= 0) {
        return {};
    }
    std::string_view text = statement;
    for (int i = 1; i < cursor && !text.empty(); ++i) {
        text.remove_prefix(
            std::min<size_t>(text.size(), pg_encoding_mblen(GetDatabaseEncoding(), text.data())));
    }
    return text;
}

// Null unless `call` is one of acer's. Without the schema, it could be anybody's.
const char* HintForCall(std::string_view call) {
    if (!SkipToken(call, "acer") || !SkipToken(call, ".")) {
        return nullptr;
    }
    if (SkipToken(call, "query")) {
        return "Write AS m(name type, ...) after the call. acer.columns gives that list for a statement, and "
               "acer.query_json needs none.";
    }
    if (SkipToken(call, "match")) {
        return "Write AS m(name type, ...) after the call. For the statement SELECT * FROM source "
               "MATCH_RECOGNIZE (clause), acer.columns gives that list, and acer.query_json needs none.";
    }
    return nullptr;
}

void AddColumnListHint(ErrorData* error) {
    if (error->sqlerrcode == ERRCODE_SYNTAX_ERROR && error->hint == nullptr && error->message_id != nullptr &&
        error->message_id == kListIsRequired) {
        if (const char* hint = HintForCall(TextAtCursor(error))) {
            error->hint = pstrdup(hint);
        }
    }
    if (next_log_hook != nullptr) {
        next_log_hook(error);
    }
}

}  // namespace

void InstallColumnListHint() {
    next_log_hook = emit_log_hook;
    emit_log_hook = AddColumnListHint;
}

}  // namespace acer
