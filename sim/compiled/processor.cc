#include "sim/compiled/processor.h"

namespace cubesim {

#if defined(__x86_64__)

uintptr_t instruction_address(const ucontext_t& state) { return state.uc_mcontext.gregs[REG_RIP]; }

// DIV and IDIV are prefixes, F6 or F7, a ModRM byte, and whatever address that byte calls for.
bool step_over_division(ucontext_t& state) {
  greg_t* registers = state.uc_mcontext.gregs;
  const auto* code =
      reinterpret_cast<const uint8_t*>(registers[REG_RIP]);  // NOLINT(performance-no-int-to-ptr)
  while (*code == 0x66 || *code == 0x64 || (*code & 0xF0) == 0x40) ++code;
  const int opcode = *code++;
  if (opcode != 0xF6 && opcode != 0xF7) return false;
  const int mode = *code >> 6;
  int base = *code++ & 7;
  if (mode != 3 && base == 4) base = *code++ & 7;
  if (mode == 1) code += 1;
  if (mode == 2 || (mode == 0 && base == 5)) code += 4;
  registers[REG_RIP] = reinterpret_cast<greg_t>(code);
  const bool of_bytes = opcode == 0xF6;  // its remainder goes to AH
  if (!of_bytes) registers[REG_RDX] = registers[REG_RAX];
  registers[REG_RAX] = of_bytes ? (registers[REG_RAX] & 0xFF) << 8 : 0;
  return true;
}

#elif defined(__aarch64__)

uintptr_t instruction_address(const ucontext_t& state) { return state.uc_mcontext.pc; }
bool step_over_division(ucontext_t& /*state*/) { return false; }

#else

uintptr_t instruction_address(const ucontext_t& /*state*/) { return 0; }
bool step_over_division(ucontext_t& /*state*/) { return false; }

#endif

}  // namespace cubesim
