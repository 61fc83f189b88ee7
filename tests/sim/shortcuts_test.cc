// A timing-only run may go ahead of simulated time, and may use a device again. Neither may move a cycle.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/storage.h"
#include "isa/text/tile_text.h"
#include "models/chip_file.h"
#include "sim/device/spare_device.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {
namespace {

constexpr Bytes kArgumentSize = kibibytes(64);
constexpr auto kDrawnArguments = "a: f16[512, 64], c: f16[512, 64]";

// A chip, and two kernels for it that cannot hang. They race, which timing does not mind.
class DrawnRun {
 public:
  explicit DrawnRun(uint32_t seed) : random_(seed) {
    ChipFile file = ChipFile::load(seed / 3 % 2 == 0 ? "910b2" : "950pr");
    file.set("queue_depth", seed / 6 % 2 == 0 ? "2" : "32");
    file.set("flag_cycles", one_of({"0", "30"}));
    file.set("hbm_gbps", one_of({"100", "1600"}));
    chip = file.chip();
    cores = 1 + below(4);
    text = kernel("first", kDrawnArguments);
    text += kernel("second", "a, c");
  }

  Chip chip;
  int cores;
  std::string text;

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  std::string one_of(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  std::string work(bool on_cube) {
    const std::string product = "mmad l0c[0]:f32[{0}, 64] <- l0a[0]:f16[{0}, 64], l0b[0]:f16[64, 64] init";
    const std::string to_gm = "fixpipe c[{1} + block * 16, 0] <- l0c[0]:f32[{0}, 64]";
    const std::string to_l1 = "fixpipe l1[65536]:f16[{0}, 64] <- l0c[0]:f32[{0}, 64]";
    const std::string form =
        on_cube
            ? one_of({"load l1[0]:f16[{0}, 64] <- a[{1} + block * 16, 0]",
                      "move l0a[i % 2 * 8192]:f16[{0}, 64] <- l1[0]:f16[{0}, 64]", product, to_gm,
                      product + " unit_flag=3\n" + to_gm + " unit_flag=3",
                      product + " unit_flag=3\n" + to_l1 + " unit_flag=3"})
            : one_of({"load ub[0]:f16[{0}, 64] <- a[{1} + block * 16, 0]",
                      "store c[{1} + block * 16, 0] <- ub[i % 2 * 8192]:f16[{0}, 64]",
                      "fill ub[0]:f16[{0}, 64] p=1", "read x <- a[0, 0]", "write ub[0]:f16[1, 1] <- 1.0"});
    const int rows = 16 * (1 + below(4));
    return fmt::format(fmt::runtime(form), rows, 16 * below(8));
  }

  std::string statement(bool on_cube) {
    const int kind = below(10);
    if (kind < 6) return work(on_cube);
    if (kind < 8) {
      return fmt::format("set_flag {0}, 0\nwait_flag {0}, 0",
                         on_cube ? one_of({"mte2 -> mte1", "mte1 -> cube", "cube -> fixpipe", "cube -> mte2"})
                                 : one_of({"mte2 -> vector", "vector -> mte3", "vector -> scalar"}));
    }
    const std::string pipe = on_cube ? one_of({"mte2", "mte1", "cube"}) : one_of({"mte2", "vector", "mte3"});
    if (kind == 8 && chip.buffer_tokens > 0)
      return fmt::format("get_buffer {0}, 1\nrelease_buffer {0}, 1", pipe);
    return "barrier " + one_of({pipe, "all"});
  }

  std::string kernel(const std::string& name, const std::string& arguments) {
    std::string lines = fmt::format("kernel {}({}) blocks {} {{\n", name, arguments, 1 + below(6));
    for (const bool on_cube : {true, false}) {
      lines += fmt::format("{} {{\nfor i in 0 to {} {{\n", on_cube ? "cube" : "vector", 1 + below(4));
      for (int left = 3 + below(16); left > 0; --left) lines += statement(on_cube) + "\n";
      lines += "}\n}\n";
    }
    return lines + "}\n";
  }

  std::mt19937 random_;
};

// All that a run shows of its timing.
struct Heard : Listener {
  using Listener::on;
  void on(const Executed& event) override {
    spans.push_back({event.core.index, static_cast<int64_t>(event.op.pipe), event.serial,
                     event.start.time.count(), event.end.count(), event.done.count()});
  }

  std::vector<std::array<int64_t, 6>> spans;
  Outcome outcome;
};

// `launch` says how it is to run. The device is a new one, or the spare one.
Heard hear(const DrawnRun& drawn, Launch launch, bool on_spare = false) {
  const Program program = parse_tile(drawn.text, "drawn.tile");
  const InterpretedProgram interpreted({.program = &program, .arguments = std::vector<Binding>(2)},
                                       drawn.chip);
  Heard heard;
  launch.kernels = interpreted.kernels();
  launch.cores = drawn.cores;
  launch.listeners.push_back(&heard);
  launch.finds_critical_path = true;
  const auto run_on = [&](Device& device) {
    Storage a(kArgumentSize);
    Storage c(kArgumentSize);
    launch.buffers = {{"a", device.allocate(kArgumentSize), kArgumentSize, a.data()},
                      {"c", device.allocate(kArgumentSize), kArgumentSize, c.data()}};
    heard.outcome = device.run(launch);
  };
  const Device::Size size = Device::size_for(launch, drawn.chip);
  if (on_spare) {
    run_on(SpareDevice(drawn.chip, size).device());
  } else {
    Device device(drawn.chip, size);
    run_on(device);
  }
  return heard;
}

void expect_same_timing(Heard got, Heard wanted) {
  ASSERT_TRUE(wanted.outcome.finished);
  EXPECT_EQ(got.outcome.cycles, wanted.outcome.cycles);
  EXPECT_TRUE(got.outcome.critical_path == wanted.outcome.critical_path);
  std::ranges::sort(got.spans);
  std::ranges::sort(wanted.spans);
  EXPECT_EQ(got.spans, wanted.spans);
}

TEST(Shortcuts, RunningAheadGivesEachInstructionTheTimesOfARunWithValues) {
  int ran_ahead = 0;
  for (uint32_t seed = 0; seed < 24; ++seed) {
    const DrawnRun drawn(seed);
    SCOPED_TRACE(drawn.text);
    const Heard ahead = hear(drawn, {.values = false});
    const Heard in_order = hear(drawn, {.values = false, .in_time_order = true});
    ran_ahead += ahead.spans != in_order.spans ? 1 : 0;
    expect_same_timing(ahead, in_order);
    expect_same_timing(ahead, hear(drawn, {.values = true}));
  }
  EXPECT_GT(ran_ahead, 12);
}

// Three seeds in a row have chips that can share a device.
TEST(Shortcuts, ASpareDeviceIsAsGoodAsNew) {
  for (uint32_t seed = 0; seed < 24; ++seed) {
    const DrawnRun drawn(seed);
    SCOPED_TRACE(drawn.text);
    expect_same_timing(hear(drawn, {.values = false}, true), hear(drawn, {.values = false}));
  }
}

struct Interrupter : Listener {
  using Listener::on;
  void on(const Executed& event) override {
    if (event.transfer.requests > 0) throw std::runtime_error("interrupted");
  }
};

TEST(Shortcuts, ASpareDeviceKeepsNothingOfARunThatHungOrThrew) {
  const DrawnRun drawn(0);
  const Heard wanted = hear(drawn, {.values = false});
  DrawnRun hanging(0);
  hanging.text = fmt::format(R"(kernel k({}) blocks 4 {{
    load l1[0]:f16[64, 64] <- a[0, 0]
    wait_flag mte1 -> mte2, 0
    load l1[0]:f16[64, 64] <- a[64, 0]
    vector {{
      barrier all
    }}
  }})",
                             kDrawnArguments);
  EXPECT_FALSE(hear(hanging, {.values = false}, true).outcome.finished);
  expect_same_timing(hear(drawn, {.values = false}, true), wanted);

  Interrupter interrupter;
  EXPECT_THROW(hear(hanging, {.values = false, .listeners = {&interrupter}}, true), std::runtime_error);
  expect_same_timing(hear(drawn, {.values = false}, true), wanted);
}

}  // namespace
}  // namespace cubesim
