#include <cmath>
#include <numeric>

#include "base/hash.h"
#include "base/text.h"
#include "isa/numbers/quant_word.h"
#include "tests/support.h"

namespace cubesim {
namespace {

using enum DType;

TEST(Numbers, EveryCodeDecodesAsThePublishedTablesSay) {
  for (const std::string name :
       {"float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu",
        "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn", "hif8"}) {
    const auto rows = outside_table("numerics/" + name + ".csv");
    if (rows.empty()) GTEST_SKIP() << "the outside cases are absent";
    for (const auto& row : rows) {
      const double got = decode(parse_dtype(name), *to_integer(row[0]));
      const double wanted = to_real(row[1]).value();
      EXPECT_TRUE(std::isnan(wanted) ? std::isnan(got)
                                     : got == wanted && std::signbit(got) == std::signbit(wanted))
          << name << " " << row[0];
    }
  }
}

TEST(Numbers, CastsMatchPopxl) {
  const auto rows = outside_table("numerics/popxl_casts.csv");
  if (rows.empty()) GTEST_SKIP() << "the outside cases are absent";
  for (const auto& row : rows) {
    const double value =
        std::ldexp(round_to(parse_dtype(row[1]), *to_real(row[0])), static_cast<int>(*to_integer(row[3])));
    // PopXL's host cast gives NaN for an infinity even when it saturates.
    const Overflow overflow = row[4] == "1" || std::isinf(value) ? Overflow::kPropagate : Overflow::kSaturate;
    EXPECT_EQ(encode(parse_dtype(row[2]), value, overflow), *to_integer(row[5])) << join(row);
  }
}

TEST(Numbers, KnownValues) {
  for (const auto& [type, code, value] : {std::tuple(kE4m3, 0x7E, 448.0),
                                          {kE4m3, 1, 0x1p-9},
                                          {kE5m2, 0x7B, 57344},
                                          {kE4m3Fnuz, 0x7F, 240},
                                          {kE5m2Fnuz, 1, 0x1p-17},
                                          {kE2m1, 7, 6},
                                          {kE1m2, 1, 0.25},
                                          {kE1m2, 15, -1.75},
                                          {kE2m3, 31, 7.5},
                                          {kE3m2, 31, 28},
                                          {kHif8, 0x6E, 32768},
                                          {kHif8, 1, 0x1p-22},
                                          {kHif8, 0x09, 1.125},
                                          {kE8m0, 130, 8},
                                          {kS4, 8, -8},
                                          {kBf16, 0x3FC0, 1.5},
                                          {kF16, 0x7BFF, 65504}}) {
    EXPECT_EQ(decode(type, code), value) << name_of(type);
    EXPECT_EQ(encode(type, value), code) << name_of(type);
  }
}

TEST(Numbers, MidpointsGoToEvenButAwayFromZeroInHif8) {
  for (const DType type :
       {kF16, kBf16, kE4m3, kE5m2, kE4m3Fnuz, kE5m2Fnuz, kE2m3, kE3m2, kE2m1, kE1m2, kHif8}) {
    std::map<double, uint64_t> ladder;
    for (uint64_t code = 0; code < uint64_t{1} << bits_of(type); ++code) {
      if (const double value = decode(type, code); value >= 0 && std::isfinite(value))
        ladder.emplace(value, code);
    }
    for (auto low = ladder.begin(), high = std::next(low); high != ladder.end(); ++low, ++high) {
      if (type == kHif8 && low->first == 0) continue;
      const double middle = (low->first + high->first) / 2;
      ASSERT_EQ(encode(type, std::nextafter(middle, 0)), low->second) << name_of(type) << " " << middle;
      ASSERT_EQ(encode(type, std::nextafter(middle, INFINITY)), high->second)
          << name_of(type) << " " << middle;
      ASSERT_EQ(encode(type, middle), type == kHif8 || high->second % 2 == 0 ? high->second : low->second)
          << name_of(type) << " " << middle;
    }
  }
}

TEST(Numbers, Overflow) {
  EXPECT_EQ(round_to(kF16, 65519), 65504);
  EXPECT_EQ(round_to(kF16, 65520), INFINITY);
  EXPECT_EQ(round_to(kF16, -INFINITY, Overflow::kSaturate), -65504);
  EXPECT_EQ(round_to(kF16, NAN, Overflow::kSaturate), 0);
  EXPECT_EQ(round_to(kE4m3, 464), 448);
  EXPECT_TRUE(std::isnan(round_to(kE4m3, 465)));
  EXPECT_EQ(round_to(kE2m1, 100), 6);
  EXPECT_EQ(round_to(kHif8, 40959), 32768);
  EXPECT_EQ(round_to(kHif8, 40960), INFINITY);
  EXPECT_EQ(round_to(kHif8, 0x1.7p-23), 0);
  EXPECT_EQ(round_to(kHif8, 0x1.8p-23), 0x1p-22);
  EXPECT_EQ(round_to(kS8, -200), -128);
  EXPECT_EQ(round_to(kS8, 2.5), 2);
}

TEST(Numbers, VectorConversionsMatchTheScalarOnesOnEveryTarget) {
  std::vector<uint16_t> codes(1 << 16);
  std::iota(codes.begin(), codes.end(), 0);
  // Every pattern of the top 20 bits, with the low ones at and beside a tie.
  std::vector<float> values;
  for (uint32_t high = 0; high < 1 << 20; ++high)
    values.push_back(
        std::bit_cast<float>(high << 12 | std::array{0U, 0U, 1U, 0xFFFU}[random_bits(1, high) % 4]));
  for (const DType type : {kF16, kBf16}) {
    for (const Overflow overflow : {Overflow::kPropagate, Overflow::kSaturate}) {
      std::vector<uint16_t> wanted(values.size());
      std::ranges::transform(values, wanted.begin(),
                             [&](float value) { return encode(type, value, overflow); });
      for_each_vector_target([&] {
        std::vector<uint16_t> narrow(values.size());
        encode_run(type, values.data(), std::ssize(values), reinterpret_cast<uint8_t*>(narrow.data()),
                   overflow);
        EXPECT_TRUE(narrow == wanted) << name_of(type);
        std::vector<float> wide(codes.size());
        decode_run(type, reinterpret_cast<const uint8_t*>(codes.data()), std::ssize(codes), wide.data());
        for (const uint16_t code : codes)
          ASSERT_TRUE(wide[code] == decode(type, code) ||
                      (std::isnan(wide[code]) && std::isnan(decode(type, code))))
              << code;
      });
    }
  }
}

TEST(Numbers, EveryFp8CodeWidensAlikeOnEveryTarget) {
  for_each_vector_target([] {
    for (const DType type : {kE4m3, kE5m2, kE4m3Fnuz, kE5m2Fnuz}) {
      for (int code = 0; code < 256; ++code) {
        const std::vector<uint8_t> codes(32, code);
        std::array<float, 32> values{};
        decode_run(type, codes.data(), 32, values.data());
        ASSERT_EQ(std::bit_cast<uint32_t>(values[0]),
                  std::bit_cast<uint32_t>(static_cast<float>(decode(type, code))))
            << name_of(type) << " " << code;
      }
    }
  });
}

TEST(Numbers, QuantWordFields) {
  const QuantWord word(0x1.ffffp-10F, -5, true);
  EXPECT_EQ(word.scale(), 0x1.ffcp-10F);
  EXPECT_EQ(word.offset(), -5);
  EXPECT_EQ(word.bits(), 0x3AFFE000 | uint64_t{512 - 5} << 37 | uint64_t{1} << 46);
  EXPECT_EQ(QuantWord(uint64_t{0x13} << 32).shift(), 4);
}

}  // namespace
}  // namespace cubesim
