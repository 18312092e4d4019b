#include "query/frontend/lexer_options.h"

#include <array>

#include "pg/runtime/guard.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "mb/pg_wchar.h"
#include "parser/parser.h"
}

namespace acer {
namespace {

Character DecodeByConversion(std::string_view text) {
    // One character can become two of Unicode's.
    std::array<char, 4 * MAX_CONVERSION_GROWTH + 1> utf8{};
    const size_t bytes = pg::Call([&] {
        const int encoding = GetDatabaseEncoding();
        const size_t length = std::min<size_t>(pg_encoding_mblen(encoding, text.data()), text.size());
        // Not the default for the search path, which a user could replace. MULE_INTERNAL has none.
        const Oid conversion = FindDefaultConversion(PG_CATALOG_NAMESPACE, encoding, PG_UTF8);
        if (OidIsValid(conversion)) {
            pg_do_encoding_conversion_buf(conversion, encoding, PG_UTF8,
                                          reinterpret_cast<unsigned char*>(const_cast<char*>(text.data())),
                                          static_cast<int>(length),
                                          reinterpret_cast<unsigned char*>(utf8.data()), utf8.size(), true);
        }
        return length;
    });
    return {utf8[0] != '\0' ? DecodeUtf8(utf8.data()).code_point : Character::kNoCodePoint, bytes};
}

bool SomeOperatorHas(const char* characters) {
    return pg::Call([&] {
        Relation operators = table_open(OperatorRelationId, AccessShareLock);
        SysScanDesc scan = systable_beginscan(operators, InvalidOid, false, nullptr, 0, nullptr);
        bool found = false;
        for (HeapTuple tuple = nullptr; !found && (tuple = systable_getnext(scan)) != nullptr;) {
            const auto* form = reinterpret_cast<Form_pg_operator>(GETSTRUCT(tuple));
            found = strstr(NameStr(form->oprname), characters) != nullptr;
        }
        systable_endscan(scan);
        table_close(operators, AccessShareLock);
        return found;
    });
}

}  // namespace

LexerOptions SessionLexerOptions() {
    // SQL_ASCII keeps whatever bytes a client sends. Those that are not UTF-8 stay unknown.
    const bool utf8 = GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
    return {.decode = utf8 ? DecodeUtf8 : DecodeByConversion,
            .some_operator_has = SomeOperatorHas,
            .backslash_escapes = !standard_conforming_strings};
}

}  // namespace acer
