// The C++ API. Options have the names and the values of the command line's flags.
// Calls from several threads are safe, and take turns. Bad input throws an InputError.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cubesim/error.h"

namespace cubesim {

// A plain row-major array. An element of fewer than 8 bits has a byte of its own.
struct Array {
  std::string dtype;  // "f16", "bf16", "s8" and so on
  std::vector<int64_t> shape;
  std::vector<uint8_t> bytes;
};

struct Request {
  // A switch takes "1". `arg`, `expect`, `save` and `set` may each appear several times.
  std::multimap<std::string, std::string> options;
  // Wherever an option takes an operand, it may give one of these keys instead of a file.
  std::map<std::string, Array> arrays;
};

struct Result {
  bool ok = false;  // no mismatch and no error among the findings
  int64_t cycles = 0;
  double time_us = 0;
  std::string json, text;                // the report
  std::map<std::string, Array> outputs;  // by argument; a matmul's result is "out"
};

CUBESIM_API Result matmul(const Request& request);
CUBESIM_API Result run(const std::string& program_path, const Request& request = {});
// The result is that of the fastest schedule, and has no outputs.
CUBESIM_API Result tune(const Request& request);

}  // namespace cubesim
