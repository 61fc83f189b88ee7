#include "sim/device/device.h"

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/storage.h"
#include "isa/text/tile_text.h"
#include "models/chip_file.h"
#include "sim/interpreter/interpreted_program.h"
#include "sim/stream/recording.h"

namespace cubesim {
namespace {

// A program of tests/programs/device, whose arguments are all GM.
class Loaded {
 public:
  Loaded(const std::string& name, const Chip& chip)
      : program_(parse_tile(read_text(CUBESIM_ROOT "/tests/programs/device/" + name), name)),
        interpreted_({.program = &program_, .arguments = std::vector<Binding>(program_.arguments.size())},
                     chip) {}

  KernelSource& kernel() const { return *interpreted_.kernels()[0]; }

 private:
  Program program_;
  InterpretedProgram interpreted_;
};

class DeviceTest : public testing::Test {
 protected:
  static constexpr Bytes kSize = kibibytes(64);

  Buffer new_buffer(const std::string& name) {
    uint8_t* bytes = storage.emplace_back(kSize).data();
    return {name, device.allocate(kSize), kSize, bytes};
  }

  const Chip chip = ChipFile::load("910b2").chip();
  const Loaded copy{"copy.tile", chip};
  Device device{chip, {.groups = 2, .vector_cores = true}};
  std::vector<Storage> storage;
};

TEST_F(DeviceTest, ValuesAndAWarmL2OutliveALaunch) {
  const Buffer first = new_buffer("first");
  const Buffer second = new_buffer("second");
  first.bytes[40'000] = 42;
  const Outcome cold = device.run({.kernels = {&copy.kernel()}, .buffers = {first, second}});
  const Buffer third = new_buffer("third");
  const Outcome warm = device.run({.kernels = {&copy.kernel()}, .buffers = {second, third}});
  EXPECT_EQ(third.bytes[40'000], 42);
  EXPECT_LE(warm.cycles + chip.timing.miss_latency, cold.cycles);

  device.reset();
  EXPECT_EQ(device.run({.kernels = {&copy.kernel()}, .buffers = {new_buffer("a"), new_buffer("b")}}).cycles,
            cold.cycles);
}

TEST_F(DeviceTest, BuffersThatShareAddressesRace) {
  const Buffer whole = new_buffer("whole");
  EXPECT_THAT(device.run({.kernels = {&copy.kernel()}, .buffers = {whole, whole}}).findings,
              testing::IsEmpty())
      << "each block copies its own bytes in place";

  Storage shared(kSize * 2);
  const Bytes address = device.allocate(kSize * 2);
  const Bytes shift = kibibytes(16);
  const Outcome shifted =
      device.run({.kernels = {&copy.kernel()},
                  .buffers = {{"from", address, kSize, shared.data()},
                              {"to", address + shift, kSize, shared.data() + shift.count()}}});
  ASSERT_EQ(shifted.findings.size(), 1);
  EXPECT_EQ(shifted.findings[0].kind, FindingKind::kRace);
  EXPECT_EQ(shifted.findings[0].places[0].file, "copy.tile");
}

// Counts the blocks that it is asked for.
class Counted : public KernelSource {
 public:
  explicit Counted(KernelSource& kernel) : kernel_(kernel) {}
  const KernelInfo& info() const override { return kernel_.info(); }
  std::unique_ptr<InstructionSource> open(const BlockId& block) override {
    ++opened;
    return kernel_.open(block);
  }

  int opened = 0;

 private:
  KernelSource& kernel_;
};

TEST_F(DeviceTest, ARecordingReplaysUnderOtherTiming) {
  const auto cycles_on = [](const Chip& target, KernelSource& kernel) {
    Device fresh(target, {.groups = 2, .vector_cores = true});
    const std::vector<Buffer> buffers = {{"from", fresh.allocate(kSize), kSize},
                                         {"to", fresh.allocate(kSize), kSize}};
    return fresh.run({.kernels = {&kernel}, .buffers = buffers, .values = false}).cycles;
  };
  ChipFile file = ChipFile::load("910b2");
  file.set("scalar_cycles", "500");
  const Chip slow = file.chip();

  Counted original(copy.kernel());
  int64_t room = kMostRecorded;
  RecordedKernel recorded(original, room);
  EXPECT_EQ(cycles_on(chip, recorded), cycles_on(chip, copy.kernel()));
  EXPECT_EQ(cycles_on(slow, recorded), cycles_on(slow, copy.kernel()));
  EXPECT_GT(cycles_on(slow, recorded), cycles_on(chip, recorded));
  EXPECT_EQ(original.opened, 4) << "two blocks of two vector cores, each worked out once";

  const Buffer from = new_buffer("from");
  const Buffer to = new_buffer("to");
  from.bytes[65'535] = 9;
  device.run({.kernels = {&recorded}, .buffers = {from, to}});
  EXPECT_EQ(to.bytes[65'535], 9);
}

}  // namespace
}  // namespace cubesim
