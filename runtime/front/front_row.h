#pragma once

#include <functional>

#include "models/chip.h"
#include "runtime/problem/problem.h"

namespace cubesim {

// One operation of another library's file. It is translated only when it is run, so that a refusal is its
// alone.
struct FrontRow {
  std::string name;
  int line = 0;
  int64_t count = 1;  // how many times the file runs it
  std::function<Problem(const Chip&)> translate;
};

struct FrontFile {
  std::vector<FrontRow> rows;
  std::vector<std::string> notes;
};

}  // namespace cubesim
