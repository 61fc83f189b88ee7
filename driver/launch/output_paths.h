// Finds, before the simulation, an output that cannot be written or that would destroy something.
#pragma once

#include "driver/launch/input_files.h"
#include "driver/options/requests.h"
#include "isa/program/program.h"

namespace cubesim {

// What a verb knows of its outputs besides their flags.
struct OutputContext {
  const Program* program = nullptr;  // whose arguments --save names
  bool out_is_a_chip = false;        // and not a result
  std::optional<std::string> baseline, journal;
};

// An output may replace an input only where it is that input's next value: an argument saved to its own file,
// a result to that of C, a fitted chip to the chip's, or a baseline.
void check_output_paths(const OutputRequest& files, const InputFiles& inputs,
                        const OutputContext& context = {});

bool writes_to_standard_output(const OutputRequest& files);

}  // namespace cubesim
