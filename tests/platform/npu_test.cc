// Npu in a small platform. SystemC elaborates once, so all the tests run in one thread of one simulation.
#include "cubesim/npu.h"

#include <gmock/gmock.h>
#include <tlm_utils/simple_target_socket.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>

namespace {

using sc_core::SC_NS;
using sc_core::sc_time;
using testing::Each;
using testing::HasSubstr;

const std::string kTiny = CUBESIM_ROOT "/examples/tiny.tile";
const std::string kStoreThenLoad = CUBESIM_ROOT "/tests/platform/store_then_load.tile";
constexpr uint64_t kA = 0;
constexpr uint64_t kB = 1024;
constexpr uint64_t kC = 4096;
const std::map<std::string, uint64_t> kApart = {{"a", kA}, {"b", kB}, {"c", kC}};
constexpr uint16_t kOne = 0x3C00;
constexpr uint16_t kTwo = 0x4000;

struct Memory : sc_core::sc_module {
  tlm_utils::simple_target_socket<Memory> socket{"socket"};
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> abandoned;  // where the bytes were before they moved
  bool grants_dmi = true;
  sc_time latency;
  bool waits = false;         // for the latency, rather than adding it to the delay
  int64_t bytes_written = 0;  // by b_transport

  explicit Memory(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_b_transport(this, &Memory::transport);
    socket.register_get_direct_mem_ptr(this, &Memory::grant);
  }

  void transport(tlm::tlm_generic_payload& payload, sc_time& delay) {
    if (waits) {
      wait(latency);
    } else {
      delay += latency;
    }
    if (payload.get_address() + payload.get_data_length() > bytes.size()) {
      payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
      return;
    }
    uint8_t* here = &bytes[payload.get_address()];
    if (payload.is_read()) {
      std::memcpy(payload.get_data_ptr(), here, payload.get_data_length());
    } else {
      std::memcpy(here, payload.get_data_ptr(), payload.get_data_length());
      bytes_written += payload.get_data_length();
    }
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  bool grant(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
    dmi.set_dmi_ptr(bytes.data());
    dmi.set_start_address(0);
    dmi.set_end_address(bytes.size() - 1);
    dmi.allow_read_write();
    return grants_dmi;
  }

  // Whoever keeps an old pointer reads NaNs, and writes where nobody looks.
  void move() {
    socket->invalidate_direct_mem_ptr(0, UINT64_MAX);
    abandoned = bytes;
    std::swap(abandoned, bytes);
    std::ranges::fill(abandoned, 0xFF);
  }

  void fill_matrix(uint64_t address, uint16_t code) {
    for (size_t i = 0; i < 256; ++i) std::memcpy(&bytes[address + 2 * i], &code, sizeof code);
  }

  std::vector<float> result_at(uint64_t address) const {
    std::vector<float> values(256);
    std::memcpy(values.data(), &bytes[address], values.size() * sizeof(float));
    return values;
  }
};

struct Platform : sc_core::sc_module {
  SC_HAS_PROCESS(Platform);
  Memory memory{"memory"};
  // The delay is then 1,000 ns, and a cycle is 1 ns.
  cubesim::Npu npu{
      "npu",
      {{"set", "launch_us=1"}, {"set", "core_launch_us=0"}, {"set", "clock_mhz=1000"}, {"cores", "1"}}};
  Memory timed_memory{"timed_memory"};
  cubesim::Npu timed_npu{"timed_npu",
                         {{"set", "clock_mhz=1000"}, {"cores", "1"}, {"memory-timing", "platform"}}};
  int status = 1;

  explicit Platform(const sc_core::sc_module_name& name) : sc_module(name) {
    npu.gm.bind(memory.socket);
    timed_npu.gm.bind(timed_memory.socket);
    SC_THREAD(run_tests);
    set_stack_size(1 << 22);
    SC_THREAD(interfere);
    set_stack_size(1 << 22);
  }

  // Has another process do something, a while from now.
  void after(int64_t nanoseconds, std::function<void()> action) {
    action_ = std::move(action);
    due_.notify(static_cast<double>(nanoseconds), SC_NS);
  }

 private:
  void run_tests() { status = RUN_ALL_TESTS(); }
  void interfere() {
    while (true) {
      wait(due_);
      action_();
    }
  }

  sc_core::sc_event due_;
  std::function<void()> action_;
};

Platform* platform = nullptr;

class Npu : public testing::Test {
 protected:
  Npu() { start_afresh(); }

  void start_afresh() {
    memory.bytes.assign(1 << 14, 0);
    memory.fill_matrix(kA, kOne);
    memory.fill_matrix(kB, kTwo);
    memory.grants_dmi = true;
    memory.bytes_written = 0;
  }

  Memory& memory = platform->memory;
  cubesim::Npu& npu = platform->npu;
};

TEST_F(Npu, KeepsDmiThatAnInvalidationDoesNotOverlap) {
  // These end just before c, or lie on an input.
  for (const auto& range : {std::pair(kB + 512, kC - 1), {kC + 1024, UINT64_MAX}, {kA, kA}}) {
    start_afresh();
    platform->after(1010, [&] { memory.socket->invalidate_direct_mem_ptr(range.first, range.second); });
    EXPECT_TRUE(npu.run(kTiny, kApart).ok);
    EXPECT_THAT(memory.result_at(kC), Each(32));
    EXPECT_EQ(memory.bytes_written, 0);
  }
}

TEST_F(Npu, DropsDmiThatAnInvalidationOverlapsByOneByte) {
  for (const uint64_t byte : {kC, kC + 1023}) {
    start_afresh();
    platform->after(1010, [&] { memory.socket->invalidate_direct_mem_ptr(byte, byte); });
    EXPECT_TRUE(npu.run(kTiny, kApart).ok);
    EXPECT_THAT(memory.result_at(kC), Each(32));
    EXPECT_EQ(memory.bytes_written, 1024);
  }
}

TEST_F(Npu, SurvivesMemoryThatMovesAtAnyTimeOfTheDelayOrTheRun) {
  const int64_t end = 1000 + npu.run(kTiny, kApart).cycles;
  for (int64_t time = 0; time < end; time += 25) {
    start_afresh();
    platform->after(time, [&] { memory.move(); });
    EXPECT_TRUE(npu.run(kTiny, kApart).ok);
    EXPECT_THAT(memory.result_at(kC), Each(32)) << "moved at " << time;
    EXPECT_THAT(memory.abandoned, Each(0xFF));
  }
}

TEST_F(Npu, SeesWhatIsWrittenDuringTheDelay) {
  for (const bool dmi : {true, false}) {
    start_afresh();
    memory.grants_dmi = dmi;
    platform->after(500, [&] { memory.fill_matrix(kA, kTwo); });
    npu.run(kTiny, kApart);
    EXPECT_THAT(memory.result_at(kC), Each(64));
  }
}

TEST_F(Npu, RefusesASecondLaunchDuringTheDelay) {
  std::string complaint;
  platform->after(500, [&] {
    try {
      npu.run(kTiny, kApart);
    } catch (const cubesim::InputError& error) {
      complaint = error.what();
    }
  });
  EXPECT_TRUE(npu.run(kTiny, kApart).ok);
  EXPECT_THAT(complaint, HasSubstr("still running"));
}

TEST_F(Npu, RunsAgainAfterALaunchThatWasRefused) {
  EXPECT_THROW(npu.run(kTiny, {{"a", kA}, {"b", kB}, {"c", 1 << 20}}), cubesim::InputError);
  EXPECT_THROW(npu.run(kTiny, {{"a", kA}, {"b", kB}, {"c", UINT64_MAX - 8}}), cubesim::InputError);
  EXPECT_TRUE(npu.run(kTiny, kApart).ok);
}

TEST_F(Npu, WritesNoReportOverItsProgram) {
  const std::string program = testing::TempDir() + "npu_test_program.tile";
  std::filesystem::copy_file(kTiny, program, std::filesystem::copy_options::overwrite_existing);
  EXPECT_THROW(npu.run(program, kApart, {{"json", program}}), cubesim::InputError);
  EXPECT_TRUE(npu.run(program, kApart).ok);
  std::filesystem::remove(program);
}

TEST_F(Npu, ArgumentsThatAliasShareTheirBytes) {
  for (const bool dmi : {true, false}) {
    start_afresh();
    memory.grants_dmi = dmi;
    // The second half of `middle` is the first of `again`, whose second half stays zero.
    const cubesim::Result result =
        npu.run(kStoreThenLoad, {{"a", kA}, {"middle", 2048}, {"again", 2304}, {"c", kC}});
    EXPECT_TRUE(result.ok) << result.text;
    // Eight of each sum's sixteen terms are 1 x 16.
    EXPECT_THAT(memory.result_at(kC), Each(128));
  }
}

TEST_F(Npu, ArgumentsThatAliasCanRace) {
  const std::multimap<std::string, std::string> unordered = {{"arg", "ordered=0"}};
  EXPECT_TRUE(
      npu.run(kStoreThenLoad, {{"a", kA}, {"middle", 2048}, {"again", 2560}, {"c", kC}}, unordered).ok);
  const cubesim::Result result =
      npu.run(kStoreThenLoad, {{"a", kA}, {"middle", 2048}, {"again", 2304}, {"c", kC}}, unordered);
  EXPECT_FALSE(result.ok);
  EXPECT_THAT(result.text, HasSubstr("race"));
}

TEST_F(Npu, ThePlatformsMemoryGivesTheTimeOnlyIfAsked) {
  Memory& timed = platform->timed_memory;
  timed.bytes = memory.bytes;
  const auto cycles_at = [&](int64_t nanoseconds, bool waits) {
    timed.latency = sc_time(static_cast<double>(nanoseconds), SC_NS);
    timed.waits = waits;
    std::fill_n(&timed.bytes[kC], 1024, 0);
    const cubesim::Result result = platform->timed_npu.run(kTiny, kApart);
    EXPECT_THAT(timed.result_at(kC), Each(32));
    return result.cycles;
  };
  // Each of the three transfers is one contiguous run, and they go one after another.
  EXPECT_EQ(cycles_at(600, false) - cycles_at(100, false), 3 * 500);
  EXPECT_EQ(cycles_at(600, true), cycles_at(600, false));

  memory.grants_dmi = false;
  const int64_t usual = npu.run(kTiny, kApart).cycles;
  memory.latency = sc_time(600, SC_NS);
  EXPECT_EQ(npu.run(kTiny, kApart).cycles, usual);
  memory.latency = sc_core::SC_ZERO_TIME;
}

}  // namespace

int sc_main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  Platform top("platform");
  platform = &top;
  sc_core::sc_start();
  return top.status;
}

int main(int argc, char** argv) { return sc_core::sc_elab_and_sim(argc, argv); }
