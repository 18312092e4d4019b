#include <gtest/gtest.h>

#include <string>

#include "base/error.h"
#include "pattern/language/clause_parser.h"
#include "pattern/language/nfa.h"
#include "pattern/language/rewriter.h"
#include "pattern/text/from_item.h"

namespace acer {
namespace {

int64_t Three(const Token& /*parameter*/) {
    return 3;
}

Clause Parse(const Tokens& tokens) {
    return ParseClause(tokens, {0, tokens.size()}, Three);
}

std::string Printed(const std::string& pattern) {
    const std::string text = "PATTERN (" + pattern + ")";
    return PrintPattern(Parse(Tokens(text)).pattern);
}

// The text from the error's cursor on.
std::string Refused(const std::string& text) {
    try {
        RewriteStatement(Tokens(text), Three);
    } catch (const Error& error) {
        EXPECT_NE(error.hint(), "");
        return text.substr(error.location());
    }
    return "accepted";
}

TEST(Lexer, KeepsStringsAndCommentsWhole) {
    const Tokens tokens(R"x('it''s (' E'\')' $a$ $$ ( $a$ "x"")" /* ( /* ) */ ( */ $1 -- )
                           $)x");
    ASSERT_EQ(tokens.size(), 6);
    EXPECT_EQ(tokens[1].text, R"x(E'\')')x");
    EXPECT_EQ(tokens[2].kind, Token::Kind::kString);
    EXPECT_EQ(tokens[3].Name(), "x\")");
    EXPECT_EQ(tokens[4].kind, Token::Kind::kParameter);
    EXPECT_TRUE(tokens[5].Is('$'));
}

TEST(Lexer, ReadsBackslashesAsTheServerDoes) {
    EXPECT_EQ(Tokens(R"('a\' b '\')").size(), 3);
    EXPECT_EQ(Tokens(R"('a\' b')", {.backslash_escapes = true}).size(), 1);
}

TEST(Lexer, KeepsNumbersWhole) {
    for (const char* number : {"1_000", "0x1F", "0X_1f", "0o17", "0b101", "1_000.5", "1.000_5", "1.", "1e5",
                               "1_0.5e-1_0", "12abc"}) {
        const Tokens tokens(number);
        ASSERT_EQ(tokens.size(), 1) << number;
        EXPECT_EQ(tokens[0].kind, Token::Kind::kNumber) << number;
    }
}

TEST(Lexer, EndsANumberAtAnOperatorOrASpace) {
    EXPECT_EQ(Tokens("0x1E+5").size(), 3);
    EXPECT_EQ(Tokens("1_000\u00A0x").size(), 2);
}

TEST(Lexer, KeepsAJoinerOnlyBetweenLetters) {
    EXPECT_EQ(Tokens("\u0915\u094D\u200D\u0937").size(), 1);
    EXPECT_EQ(Tokens("a\u200C1").size(), 2);
    EXPECT_EQ(Tokens("\u200Ca\u200C\u200C")[0].text, "a");
}

TEST(Lexer, ReadsANameWithUnicodeEscapes) {
    for (const char* text : {R"(U&"a\0062""\\\+01F600")", R"(u&"ab""\005C\D83D\DE00")",
                             R"(U&"a!0062""\!+01F600" /* ' */ uescape '!')"}) {
        const Tokens tokens(text);
        ASSERT_EQ(tokens.size(), 1) << text;
        EXPECT_EQ(tokens[0].Name(), "ab\"\\\U0001F600") << text;
    }
    EXPECT_EQ(Tokens(R"(U&"a" b U &"c" U&'d')").size(), 6);
}

TEST(Lexer, RefusesABadUnicodeEscape) {
    for (const char* text : {R"(U&"\")", R"(U&"\12")", R"(U&"\0000")", R"(U&"\D83D")", R"(U&"\DE00\DE00")",
                             R"(U&"\+110000")", R"(U&"a" UESCAPE)", R"(U&"a" UESCAPE '"')"}) {
        EXPECT_THROW(Tokens{text}, Error) << text;
    }
}

TEST(Lexer, OpensNoStringInAPattern) {
    EXPECT_EQ(Tokens("PATTERN (($$) $a$)", {.is_clause = true}).size(), 9);
    EXPECT_EQ(Tokens("(PATTERN ($$))", {.is_clause = true}).size(), 7);
    EXPECT_EQ(Tokens("MATCH_RECOGNIZE (PATTERN ($$) pattern($$a$$))").size(), 12);
    EXPECT_EQ(Tokens("SELECT pattern($$a$$)").size(), 5);
}

TEST(PatternParser, TakesAnEmptyBranchForTheEmptyPattern) {
    EXPECT_EQ(Printed("(a|) (|b) {-c|-}"), "((A | ()) (() | B) {- (C | ()) -})");
    EXPECT_THROW(Printed("PERMUTE(a, b,)"), Error);
}

TEST(ClauseParser, TakesAStoredNameAsItStands) {
    EXPECT_EQ(ParsePatternOnly("PATTERN (A THEN \u2192 \u3000 B\u00A0C)").variable_count(), 5);
}

TEST(PatternParser, ReadsBoundsInEveryBase) {
    EXPECT_EQ(Printed("a{1_000} b{0o17,0x1F} c{0B_101,} d{010}"), "(A{1000} B{15,31} C{5,} D{10})");
}

TEST(PatternParser, RefusesABoundThatIsNoInteger) {
    for (const std::string bound :
         {"1_", "1__0", "0x", "0_x1", "0b2", "1_000.5", "1e3", "2a", "0x8000_0000"}) {
        EXPECT_EQ(Refused("SELECT * FROM t MATCH_RECOGNIZE (PATTERN (a{" + bound + "}))"), bound + "}))");
    }
}

TEST(PatternParser, ShowsHowItGrouped) {
    EXPECT_EQ(Printed("a b|c+?d"), "((A B) | (C+? D))");
    EXPECT_EQ(Printed("(a*)* (b){,2} c{$1} d{2,}?"), "((A*)* B{0,2} C{3} D{2,}?)");
    EXPECT_EQ(Printed("^{-a-}()b$"), "(^ {- A -} () B $)");
    EXPECT_EQ(Printed("a$b b$$"), "(A$B B $)");
    EXPECT_THROW(Printed("a not$"), Error);
    EXPECT_EQ(Printed("permute(a, \"b\" c) permute"), "(PERMUTE(A, (\"b\" C)) (PERMUTE))");
}

TEST(ClauseParser, ReadsBackWhatItPrints) {
    for (const char* text :
         {"ALL ROWS PER MATCH OMIT EMPTY MATCHES AFTER MATCH SKIP TO first PATTERN (first | (permute) (a|b))",
          "SKIP TILL ANY MATCH PATTERN (a NOT a \"x\"\"y\"+) SUBSET u = (a, \"x\"\"y\")",
          "AFTER MATCH SKIP TO NEXT ROW SKIP TILL NEXT MATCH PATTERN ((a b))", "PATTERN ()",
          "SKIP TILL ANY MATCH PREFER LONGEST PATTERN (a (NOT n b | c NOT n d)*)"}) {
        const std::string printed = PrintWithOptions(Parse(Tokens(text)).pattern);
        EXPECT_EQ(PrintWithOptions(ParsePatternOnly(printed)), printed);
    }
}

TEST(ClauseParser, TellsColumnsFromKeywords) {
    const Clause clause = Parse(Tokens(
        "PARTITION BY measures ORDER BY pattern, define DESC MEASURES 1 + subset pattern, a.within AS define "
        "PATTERN (a) WITHIN 5 DEFINE a AS within > measures AND subset IS NULL"));
    ASSERT_EQ(clause.order_by.size(), 2U);
    EXPECT_TRUE(clause.order_by[1].descending && clause.order_by[1].nulls_first);
    ASSERT_EQ(clause.measures.size(), 2U);
    EXPECT_EQ(clause.measures[0].name, "pattern");
    EXPECT_EQ(clause.measures[1].name, "define");
    ASSERT_EQ(clause.definitions.size(), 1U);
    EXPECT_EQ(clause.definitions[0].expression.end - clause.definitions[0].expression.begin, 7);
}

TEST(Rewriter, WrapsOnlyTheItemBeforeTheClause) {
    const std::string text =
        "SELECT 1 FROM a JOIN s.b x MATCH_RECOGNIZE (PATTERN (v) DEFINE v AS lag(v.n) > 0) ON true;";
    const RewrittenStatement rewritten = RewriteStatement(Tokens(text), Three);
    EXPECT_EQ(rewritten.text,
              "SELECT 1 FROM a JOIN  (SELECT \"acer clause\".* FROM  s.b x GROUP BY true::boolean HAVING "
              "ROW( acer._navigate('prev',\"v\".n) > 0) OFFSET 0) matches_1  ON true");
    EXPECT_EQ(rewritten.OriginalLocation(static_cast<int>(rewritten.text.find('>'))), text.find('>'));
}

TEST(Rewriter, PassesNumbersOnAsTheyAre) {
    // The variables are named like the numbers' tails.
    const std::string sum = "1_000.5 + 0x1F + 0o17 + 0b101 + .5_0";
    const std::string text =
        "SELECT * FROM t MATCH_RECOGNIZE (PATTERN (_000 x1f) DEFINE x1f AS n > " + sum + ")";
    EXPECT_NE(RewriteStatement(Tokens(text), Three).text.find(sum), std::string::npos);
}

TEST(Rewriter, TakesNoPartOfANumberForAMeasuresName) {
    const std::string head = "SELECT * FROM t MATCH_RECOGNIZE (MEASURES ";
    EXPECT_EQ(Refused(head + "n + 1_000 PATTERN (a))"), "n + 1_000 PATTERN (a))");
    EXPECT_EQ(Refused(head + "0x1F PATTERN (a))"), "0x1F PATTERN (a))");
}

TEST(FromItem, BeginsAfterTheKeywordThatIntroducesIt) {
    auto last_item = [](const std::string& text) {
        const Tokens tokens(text);
        return text.substr(tokens[FromItemStart(tokens, tokens.size())].location);
    };
    EXPECT_EQ(last_item("SELECT count(*) AS rows FROM t"), "t");
    EXPECT_EQ(last_item("SELECT a, rows FROM (SELECT 1, 2) s (a, rows)"), "(SELECT 1, 2) s (a, rows)");
    EXPECT_EQ(last_item("SELECT * FROM ROWS FROM (f(), g())"), "ROWS FROM (f(), g())");
    EXPECT_EQ(last_item("SELECT * FROM a JOIN s.from"), "s.from");
}

TEST(Rewriter, PointsAtTheMistake) {
    const std::string head = "SELECT * FROM t MATCH_RECOGNIZE (";
    EXPECT_EQ(Refused(head + "PATTERN (a || b))"), "| b))");
    EXPECT_EQ(Refused(head + "PATTERN (a) PATTERN (b))"), "PATTERN (b))");
    EXPECT_EQ(Refused(head + "PATTERN (a) DEFINE a AS x +, b AS y)"), ", b AS y)");
    EXPECT_EQ(Refused(head + "SKIP TILL ANY MATCH PATTERN (b (NOT n a?)+))"), "NOT n a?)+))");
    EXPECT_EQ(Refused("MATCH_RECOGNIZE (PATTERN (a))"), "MATCH_RECOGNIZE (PATTERN (a))");
}

TEST(Rewriter, BoundsNesting) {
    std::string text = "SELECT * FROM t";
    for (int level = 0; level < 2 * kMaxNesting; ++level) {
        text += " MATCH_RECOGNIZE (PATTERN (a))";
    }
    EXPECT_NE(Refused(text), "accepted");
}

TEST(Nfa, StaysSmallWhereItCan) {
    auto size = [](const char* text) { return Compile(Parse(Tokens(text)).pattern).code.size(); };
    EXPECT_EQ(size("PATTERN (a{1000000,2000000})"), 2U);
    EXPECT_LT(size("PATTERN (PERMUTE(a, b, c, d, e, f, g, h, i, j))"), 20000U);
    EXPECT_THROW(size("PATTERN ((){2000000000})"), Error);
}

}  // namespace
}  // namespace acer
