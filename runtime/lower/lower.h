// From a Problem to a tile program: the one lowering.
#pragma once

#include "runtime/rules/rules.h"

namespace cubesim {

struct Target {
  const Chip& chip;
  int cores;
  double l1_share = 1;
  ScheduleRequest request;
  Library library = Library::kNone;
  const MatmulCall* call = nullptr;
  // Times a program that reads no data. With it, trials decide the default schedule of a single product.
  std::function<Cycles(const Program&, const Chip&)> time;

  Resources resources() const {
    return {chip, cores, Bytes(static_cast<int64_t>(chip.capacity[Space::kL1].real() * l1_share))};
  }
};

struct Scheduled {
  size_t gemm;
  Schedule schedule;
  Tiling tiling;
};

struct Lowered {
  Program program;
  std::vector<Scheduled> products;
};

// Throws a Refusal if a rule is broken.
Lowered lower(const Problem& problem, const Target& target);

// The stages of `lower`, for a search over schedules.
Plan checked_plan(const Problem& problem, const Target& target);
Tiling checked_tiling(const Product& product, const Schedule& schedule, const Target& target);

}  // namespace cubesim
