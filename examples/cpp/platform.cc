// The NPU in a platform of your own, with its GM in your memory. Usage: platform examples/tiny.tile
#include <cubesim/npu.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <iostream>

struct Memory : sc_core::sc_module {
  tlm_utils::simple_target_socket<Memory> socket{"socket"};
  std::vector<uint8_t> bytes = std::vector<uint8_t>(1 << 16);

  explicit Memory(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_b_transport(this, &Memory::transport);
  }

  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) {
    uint8_t* here = &bytes.at(payload.get_address());
    payload.is_read() ? std::memcpy(payload.get_data_ptr(), here, payload.get_data_length())
                      : std::memcpy(here, payload.get_data_ptr(), payload.get_data_length());
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }
};

struct Host : sc_core::sc_module {
  SC_HAS_PROCESS(Host);
  Memory memory{"memory"};
  cubesim::Npu npu{"npu", {{"chip", "910b2"}}};
  bool right = false;

  explicit Host(const sc_core::sc_module_name& name) : sc_module(name) {
    npu.gm.bind(memory.socket);
    SC_THREAD(drive);
  }

  void drive() {
    // The f16 0x3E3E is 1.560546875, in every element of a and b.
    std::memset(memory.bytes.data(), 0x3E, 1024);
    const cubesim::Result result = npu.run(sc_core::sc_argv()[1], {{"a", 0}, {"b", 512}, {"c", 4096}});
    std::vector<float> c(256);
    std::memcpy(c.data(), &memory.bytes[4096], 1024);
    right = result.ok && c == std::vector<float>(256, 16 * 1.560546875F * 1.560546875F);
    std::cout << (right ? "right" : "WRONG") << ": c[0] = " << c[0] << " after " << result.cycles
              << " cycles, at " << sc_core::sc_time_stamp() << "\n";
  }
};

int sc_main(int argc, char** /*argv*/) {
  if (argc != 2) return 2;
  Host host("host");
  sc_core::sc_start();
  return host.right ? 0 : 1;
}

int main(int argc, char** argv) { return sc_core::sc_elab_and_sim(argc, argv); }
