#include "inference/export/network.h"

#include <gtest/gtest.h>

#include <string>

#include "circuits.h"

namespace acer {
namespace {

using Role = NodeName::Role;
using Writer = decltype(WriteDot);

std::string Text(Writer write, const Circuit& circuit, const std::vector<NodeName>& names) {
    Vector<char> text;
    write(circuit, names, text);
    return {text.begin(), text.end()};
}

size_t Count(const std::string& text, std::string_view piece) {
    size_t count = 0;
    for (size_t at = text.find(piece); at != std::string::npos; at = text.find(piece, at + 1)) {
        ++count;
    }
    return count;
}

// Anthrax is suspected where there are many visits and no flu.
std::string Outbreak(Writer write, bool visits_first) {
    Circuit circuit;
    Literal visits = visits_first ? circuit.AddChance(kAlways, 0.7, 1) : kNever;
    const ChoiceId sales = circuit.AddChoice(2, 1e-9);
    const Literal few = circuit.AddAlternative(sales, 0.25, 3);
    const Literal many = circuit.AddAlternative(sales, 0.5, 4);
    const Literal flu = circuit.AddChance(many, 0.875, 5);
    visits = visits_first ? visits : circuit.AddChance(kAlways, 0.7, 1);
    const Literal anthrax = circuit.Rekey(circuit.And(visits, Not(flu)), 6);
    const Literal unrelated = circuit.AddChance(kAlways, 0.5, 7);
    return Text(write, circuit,
                {{few, Role::kExplicit, "sales", "(600)"},
                 {many, Role::kExplicit, "sales", "(950)"},
                 {visits, Role::kExplicit, "visits", "(120)"},
                 {unrelated, Role::kExplicit, "visits", "(3)"},
                 {flu, Role::kFiring, "from_sales", "()"},
                 {flu, Role::kDerived, "flu", "()"},
                 {anthrax, Role::kAsked, "anthrax", "(1999-12-04)"}});
}

TEST(Network, DotShowsTheAncestorsOfWhatWasAsked) {
    const std::string dot = Outbreak(WriteDot, true);
    EXPECT_EQ(Count(dot, R"(label="sales\n(600): 0.25\n(950): 0.5")"), 1U);
    EXPECT_EQ(Count(dot, R"(label="from_sales\n()\n0.875")"), 1U);
    EXPECT_EQ(Count(dot, "label=\"and\""), 1U);
    EXPECT_EQ(Count(dot, "label=\"not\""), 1U);
    EXPECT_EQ(Count(dot, "gold"), 1U);
    EXPECT_EQ(Count(dot, "->"), 5U);
    EXPECT_EQ(Count(dot, "(3)"), 0U);
}

TEST(Network, BifHasATableForEachVariable) {
    const std::string bif = Outbreak(WriteBif, true);
    EXPECT_EQ(Count(bif, "variable "), 6U);
    EXPECT_EQ(Count(bif, "probability ( "), 6U);
    EXPECT_EQ(Count(bif, "variable anthrax_1999_12_04 {\n    type discrete [ 2 ] { true, false };"), 1U);
    EXPECT_EQ(Count(bif, "{ is_600, is_950, none }"), 1U);
    EXPECT_EQ(Count(bif, "table 0.25, 0.5, 0.25;"), 1U);
    EXPECT_EQ(Count(bif, "(is_600) 0.0, 1.0;\n    (is_950) 0.875, 0.125;\n    (none) 0.0, 1.0;"), 1U);
}

TEST(Network, DoesNotDependOnTheOrderOfCreation) {
    EXPECT_EQ(Outbreak(WriteDot, true), Outbreak(WriteDot, false));
    EXPECT_EQ(Outbreak(WriteBif, true), Outbreak(WriteBif, false));
}

TEST(Network, ShowsEveryAskedEvent) {
    TestCircuit circuit;
    const Literal event = circuit.Event(0.5);
    const std::vector<NodeName> names = {{event, Role::kAsked, "alert", "(1)"},
                                         {event, Role::kAsked, "alert", "(-1)"},
                                         {kAlways, Role::kAsked, "ALERT", "(1)"}};
    EXPECT_EQ(Count(Text(WriteDot, circuit, names), "gold"), 3U);
    const std::string bif = Text(WriteBif, circuit, names);
    EXPECT_EQ(Count(bif, "probability ( alert_1 | chance )"), 1U);
    EXPECT_EQ(Count(bif, "probability ( alert_1__2 | chance )"), 1U);
    EXPECT_EQ(Count(bif, "probability ( ALERT_1__3 ) {\n    table 1.0, 0.0;"), 1U);
}

TEST(Network, TheUsersTextStaysText) {
    const Circuit circuit;
    const std::vector<NodeName> names = {{kAlways, Role::kAsked, "variable", "(\"a\\N\";\n}&lt;)"}};
    EXPECT_EQ(Count(Text(WriteDot, circuit, names), R"(\n(\"a\\N\";\n}&amp;lt;)\n)"), 1U);
    const std::string bif = Text(WriteBif, circuit, names);
    EXPECT_EQ(Count(bif, "variable"), 1U);
    EXPECT_EQ(Count(bif, "variable Variable_a_N_lt {"), 1U);
    EXPECT_EQ(Count(bif, "property event = %76ariable(%22a%5CN%22%3B%0A%7D%26lt%3B) ;"), 1U);
}

TEST(Network, BifChainsAWideGate) {
    TestCircuit circuit;
    const Literal any = circuit.Any(circuit.Events(100, 0.5));
    const std::string bif = Text(WriteBif, circuit, {{any, Role::kAsked, "alert", "()"}});
    EXPECT_EQ(Count(bif, "variable or"), 33U);
    EXPECT_EQ(Count(bif, "\n    ("), 33U * 16 + 2);
}

}  // namespace
}  // namespace acer
