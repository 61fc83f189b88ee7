#include "base/text.h"
#include "tests/support.h"

namespace cubesim {
namespace {

TEST(Chips, HaveThePublishedSizes) {
  for (const auto& [name, cores, mhz, l2, l0c] : {std::tuple("910b1", 24, 1850, 192, 128),
                                                  {"910b2", 24, 1800, 192, 128},
                                                  {"910b3", 20, 1800, 192, 128},
                                                  {"910b4", 20, 1650, 96, 128},  // as profiles show it
                                                  {"910c", 24, 1800, 192, 128},
                                                  {"950pr", 32, 1650, 128, 256},
                                                  {"950dt", 32, 1650, 128, 256}}) {
    const Chip chip = ChipFile::load(name).chip();
    EXPECT_EQ(std::tuple(chip.cores, chip.clock_mhz, chip.l2, chip.capacity[Space::kL0c]),
              std::tuple(cores, mhz, mebibytes(l2), kibibytes(l0c)))
        << name;
  }
}

TEST(Chips, EveryNumberHasASourceAndPrintedFilesLoadAgain) {
  for (const auto& [name, text] : built_in_chip_files()) {
    for (const std::string& line : split(text, "\n")) {
      const size_t colon = line.find(": ");
      const bool numeric = colon != std::string::npos && std::isdigit(line[colon + 2]) != 0;
      EXPECT_TRUE(!numeric || line.find('#') != std::string::npos) << name << ": " << line;
    }
  }
  for (const std::string& name : chip_names()) {
    const std::string text = ChipFile::load(name).text();
    EXPECT_EQ(ChipFile::parse(text, "copy.textproto").text(), text);
  }
}

TEST(Chips, ACommentStartsAtTheFirstHashOutsideQuotes) {
  const std::string text =
      ChipFile::parse("base: \"910b2\"\nabout: \"rev #2\"\ncores: 8  # board #3\n", "c.textproto").text();
  EXPECT_THAT(text, HasSubstr("\nabout: \"rev #2\"\n"));
  EXPECT_THAT(text, HasSubstr("\ncores: 8  # board #3\n"));
}

TEST(Chips, BadFilesNameTheLine) {
  const auto problem = [](const std::string& text) {
    return complaint([&] { ChipFile::parse(text, "c.textproto"); });
  };
  EXPECT_THAT(problem("base: \"910b2\"\nhbm_gbps: 0"),
              HasSubstr("c.textproto:2: hbm_gbps is 0, outside its limits"));
  EXPECT_THAT(problem("base: \"910b2\"\n\ncors: 3"), HasSubstr("c.textproto:3:"));
  for (const char* line :
       {R"(route { from: "l1" to: "ub" })", R"(route { from: "l1" to: "l0a" bytes_per_cycle: "fast" })",
        R"(route { from: "l2" to: "l1" })", R"(alignment { of: "l1" bytes: 48 })",
        R"(vector_cost { of: "cheap" repeat_cycles: 1 })", R"(vector_cost { of: "copy" fixed_cycles: nan })",
        R"(vector_type { of: "f32" converts_to: "f17" })", "l2_sector_bytes: 96"}) {
    EXPECT_THAT(problem(std::string("base: \"910b2\"\n\n") + line), HasSubstr("c.textproto:3:")) << line;
  }
  EXPECT_THAT(problem("cores: 3"), HasSubstr("is missing"));
  EXPECT_THAT(complaint([] { ChipFile::load("910b2").set("l1_kb", "3"); }),
              HasSubstr("did you mean 'l1_kib'"));
}

}  // namespace
}  // namespace cubesim
