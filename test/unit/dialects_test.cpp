// Hints for other engines' constructs: given where they help, and nowhere else.
#include "pattern/text/dialects.h"

#include <gtest/gtest.h>

#include <string>

namespace acer {
namespace {

// The hint for an error at the @.
std::string HintAt(std::string text) {
    const size_t location = text.find('@');
    text.erase(location, 1);
    const char* hint = DialectHint(Tokens(text), static_cast<int>(location));
    return hint != nullptr ? hint : "";
}

TEST(Dialects, AMistakeInTheFirstMeasureIsNobodysDialect) {
    EXPECT_EQ(HintAt("MEASURES @prize AS p PATTERN (A)"), "");
    EXPECT_EQ(HintAt("MEASURES x AS following PATTERN (A) DEFINE A AS @prize > 0"), "");
}

TEST(Dialects, APatternInAWindowIsFoundFarFromTheError) {
    EXPECT_TRUE(HintAt("SELECT n @OVER w FROM t WINDOW w AS (MEASURES count(*) AS n "
                       "ROWS BETWEEN CURRENT ROW AND 5 FOLLOWING PATTERN (A+) DEFINE A AS x > 0)")
                    .starts_with("acer has row patterns in FROM only"));
}

TEST(Dialects, ATypeIsForeignOnlyInACast) {
    EXPECT_EQ(HintAt("CAST(x AS @number)"), "Write numeric.");
    EXPECT_EQ(HintAt("x::@string"), "Write text.");
    EXPECT_EQ(HintAt("SELECT @number FROM t"), "");
}

TEST(Dialects, AFunctionIsFoundFromItsFirstArgument) {
    EXPECT_TRUE(HintAt("DATEDIFF(@minute, A.ts, B.ts)").starts_with("Subtract the times"));
}

TEST(Dialects, ASpecialFunctionIsUnknownOutsideItsPlace) {
    EXPECT_NE(DialectHint(Tokens("acer.prev(x)"), 0, true), nullptr);
    EXPECT_EQ(DialectHint(Tokens("prev(x)"), 0, false), nullptr);
}

}  // namespace
}  // namespace acer
