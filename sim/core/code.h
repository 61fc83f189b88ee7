// A section compiled for the interpreter: flat steps over numbered registers. Its size is that of the source.
#pragma once

#include "sim/launch.h"

namespace cubesim {

struct Code {
  // registers[to] = op(registers[a], registers[b], registers[c]). Constants have registers too.
  struct Calculation {
    Operator op;
    int32_t to, a, b, c;
  };
  // Puts a register into the field of an Op that lies `offset` bytes in.
  struct Patch {
    int32_t offset, from;
  };
  struct LoopVariable {
    std::string name;
    int32_t slot;
  };

  struct Step {
    enum Kind : uint8_t { kLet, kLoop, kRepeat, kBranch, kJump, kInstruction };
    Kind kind = kInstruction;
    Opcode opcode = Opcode::kBarrier;
    bool conditional = false;  // a loop that is inside a branch of the loop around it
    int32_t line = 0;
    int32_t first_calculation = 0, end_calculation = 0;  // done first
    int32_t slot = 0;                                    // the variable that is set
    int32_t value = 0, end = 0, stride = 0;              // registers; `value` is also a flag's id
    int32_t target = 0;                                  // the step to jump to, or the entry in `sites`
  };

  // An instruction with its constant fields filled in.
  struct Site {
    Op op;
    std::vector<Patch> patches;
    std::vector<LoopVariable> loops;  // the innermost of those around it, outermost first
  };

  std::string file;
  std::vector<Step> steps;
  std::vector<Calculation> calculations;
  std::vector<Site> sites;
  std::vector<int64_t> registers;  // their first values; the built-in variables come first
};

inline constexpr size_t kNamedLoops = 4;

Code compile(const Body& body, const Chip& chip, const Launch& launch);

}  // namespace cubesim
