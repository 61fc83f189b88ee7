// A chain as its file states it: launches that run in order on one device, and the buffers that they share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/launch/input_files.h"

namespace cubesim {

inline constexpr int kChainVersion = 1;
inline constexpr size_t kMaxChainLaunches = 1000;
inline constexpr size_t kMaxChainBuffers = 1000;

struct Chain {
  struct Buffer {
    std::string name;
    std::optional<std::string> value;  // a path or a shape; without one, --arg must give it
    int line = 0;
  };
  struct Argument {
    std::string name;                  // or its position
    std::optional<std::string> value;  // a buffer, a variable of `each` or a number
    int line = 0;
  };
  // It takes the values from 0 to count - 1.
  struct Variable {
    std::string name;
    int64_t count = 0;
  };
  struct Step {
    std::string name, program;
    std::optional<std::string> kernel;
    std::optional<int64_t> blocks;
    std::vector<std::string> defines, includes;  // for C++
    std::vector<Argument> arguments;
    std::vector<Variable> each;  // the last changes fastest
    int64_t tasks = 1;
    int line = 0;
  };

  std::string file, source;
  std::string chip;  // may be empty
  int chip_line = 0;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;

  std::string place(int line) const { return file + ":" + std::to_string(line); }
  std::optional<size_t> find_buffer(const std::string& name) const;
};

// By the extension.
bool is_chain(const std::string& path);
// Its paths come back relative to the current folder. No other file is opened.
Chain read_chain(const std::string& path);
// The chain's own file, and those that it names.
void add_inputs(const Chain& chain, InputFiles& inputs);

}  // namespace cubesim
