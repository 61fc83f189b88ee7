// Notes what a kernel does that rounds, so that a tolerance allows for that and for no more.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "runtime/reference/formula.h"
#include "sim/events/events.h"

namespace cubesim {

class ArithmeticWatcher : public Listener {
 public:
  ArithmeticWatcher(int hf32_mantissa_bits, bool saturates) {
    seen_.hf32_mantissa_bits = hf32_mantissa_bits;
    seen_.saturates = saturates;
  }

  using Listener::on;
  void on(const Executed& event) override;

  // As it bears on those elements of an argument.
  Arithmetic behind(const Elements& result, DType type) const;

 private:
  // What happened to one argument. The counts are of elements.
  struct Stores {
    DType type = DType::kF32;
    bool read = false;
    double written = 0, rounded = 0;
    // By the window's address, row and column.
    std::map<std::tuple<int64_t, int64_t, int64_t>, int64_t> atomic_adds;
  };

  void note_store(const Op& op, double roundings);

  Arithmetic seen_;
  std::map<DType, double> rounded_on_chip_;
  std::map<size_t, Stores> stores_;
};

}  // namespace cubesim
