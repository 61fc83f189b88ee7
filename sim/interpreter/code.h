// A section compiled for the interpreter: flat steps over numbered registers. Its size is that of the source.
#pragma once

#include "sim/interpreter/program_call.h"
#include "sim/stream/source.h"

namespace cubesim {

using Register = int32_t;

struct Code {
  // registers[to] = op(registers[a], registers[b], registers[c]). Constants have registers too.
  struct Calculation {
    // For an element, `a` is a position in `arrays`.
    enum Kind : uint8_t { kOnIntegers, kOnReals, kElement };

    Kind kind;
    Operator op;
    Register to, a, b, c;
  };

  // What one of a pattern's inputs sets. `position` is in the Op's own list of operands, or of settings.
  struct Patch {
    size_t position;
    int64_t Tile::*field;  // null for a setting
    Register from;
  };

  struct Step {
    enum Kind : uint8_t {
      kLet,
      kLoop,
      kRepeat,
      kBranch,
      kJump,
      kInstruction,
      kCheck,
      kNewArray,
      kSetElement
    };

    Kind kind = kInstruction;
    int32_t line = 0;
    int32_t depth = 0;                                   // the loops and branches around it
    int32_t first_calculation = 0, end_calculation = 0;  // done first
    Register variable = 0;                               // the one that is set
    Register value = 0, end = 0, stride = 0, index = 0;
    int32_t target = 0;  // the step to jump to, or the entry in `patterns`, `checks` or `arrays`
  };

  // An instruction with its constant fields filled in, and how to fill in the rest.
  struct Pattern {
    Site site;
    Op op;
    std::vector<Patch> patches;
    bool touches_gm = false;
    std::array<Register, kNamedLoops> loop_variables{};  // first those that the site names
  };

  struct CheckPattern {
    const Check* check;
    std::vector<Register> values;
  };

  std::string file;
  std::vector<Step> steps;
  std::vector<Calculation> calculations;
  std::vector<Pattern> patterns;
  std::vector<CheckPattern> checks;
  std::vector<const LocalArray*> arrays;
  std::vector<int64_t> registers;  // their first values; the built-in variables come first, then the task
};

// Keeps the sizing of windows from overflowing. The bounds check rejects values this large.
constexpr int64_t clamped_field(int64_t value) {
  return std::clamp(value, -2 * kMaxElements, 2 * kMaxElements);
}

Code compile(const Body& body, const Chip& chip, const ProgramCall& call);

}  // namespace cubesim
