#include "cluster/encoding/key.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

namespace acer {
namespace {

using Limits = std::numeric_limits<double>;

TEST(Key, IntegersKeepTheirOrder) {
    EXPECT_EQ(IntegerKey(INT64_MIN), 0U);
    EXPECT_EQ(IntegerKey(-1) + 1, IntegerKey(0));
    EXPECT_EQ(IntegerKey(INT64_MAX), kMaxKey);
    EXPECT_EQ(IntegerOf(IntegerKey(-7)), -7);
}

TEST(Key, FloatsKeepTheirOrderAndTheirBits) {
    const std::vector<double> ascending = {-Limits::infinity(),
                                           -Limits::max(),
                                           -1,
                                           -Limits::denorm_min(),
                                           -0.0,
                                           0.0,
                                           Limits::denorm_min(),
                                           1,
                                           Limits::max(),
                                           Limits::infinity(),
                                           Limits::quiet_NaN(),
                                           -Limits::quiet_NaN()};
    for (size_t i = 0; i < ascending.size(); ++i) {
        const Key key = FloatKey(ascending[i]);
        EXPECT_EQ(std::bit_cast<uint64_t>(FloatOf(key)), std::bit_cast<uint64_t>(ascending[i]));
        EXPECT_TRUE(i == 0 || FloatKey(ascending[i - 1]) < key) << i;
    }
    EXPECT_EQ(FloatKey(-Limits::infinity()), 0U);
    EXPECT_TRUE(std::isnan(FloatOf(kMaxKey)));
}

TEST(Key, ADecimalKeepsItsScaleApartFromItsKey) {
    EXPECT_EQ(ParseDecimal("1.50").key, FloatKey(1.5));
    EXPECT_EQ(ParseDecimal("1.50").scale, 2U);
    EXPECT_EQ(ParseDecimal("1.500000000000000000000000000000").key, FloatKey(1.5));
    EXPECT_TRUE(ParseDecimal("1.500000000000000000000000000000").is_short);
    EXPECT_EQ(ScaleDecimal(FloatKey(-0.07), 3), -70);
    EXPECT_EQ(ScaleDecimal(FloatKey(1.5), 15), std::nullopt);
}

TEST(Key, AShortDecimalSharesItsKeyWithNoOtherNumber) {
    const std::string zeros(400, '0');
    const std::vector<std::string> ascending = {"-Infinity",
                                                "-1" + zeros,
                                                "-1.00000000000001",
                                                "-1.0000000000000000000001",
                                                "-1",
                                                "-0." + zeros + "1",
                                                "0.00",
                                                "0." + zeros + "1",
                                                "0.99999999999999999999999",
                                                "1",
                                                "1.0000000000000000000001",
                                                "1.0000000000000099999999",
                                                "1.00000000000001",
                                                "999999999999999",
                                                "999999999999999.5",
                                                "1000000000000000",
                                                "1000000000000001",
                                                "1" + zeros,
                                                "2" + zeros,
                                                "Infinity",
                                                "NaN"};
    for (size_t i = 1; i < ascending.size(); ++i) {
        const Decimal lower = ParseDecimal(ascending[i - 1]);
        const Decimal upper = ParseDecimal(ascending[i]);
        EXPECT_LE(lower.key, upper.key) << ascending[i];
        EXPECT_TRUE(lower.key != upper.key || (!lower.is_short && !upper.is_short)) << ascending[i];
        EXPECT_EQ(IsShortDecimal(upper.key), upper.is_short) << ascending[i];
    }
}

// Directories hold these hashes, so a change would lose every indexed string.
TEST(Key, TheHashOfAStringIsFixed) {
    EXPECT_EQ(HashString("ROBBERY"), 15565985715929277050U);
    EXPECT_EQ(HashString("MOTOR VEHICLE THEFT"), 16555092946536907766U);
    EXPECT_NE(HashString(std::string(1, '\0')), HashString(""));
}

}  // namespace
}  // namespace acer
