// How a launch uses GM: how hard L2 and HBM work, and in what rows each tensor is moved.
#pragma once

#include "sim/events/launch.h"
#include "traces/report.h"

namespace cubesim {

class GmUse : public Listener {
 public:
  explicit GmUse(const Launch& launch) : tensors_(launch.buffers.size()) {}
  void on(const Executed& event) override;
  // Needs the report's paths and tensors.
  void add_to(Report& report) const;

 private:
  struct Form {
    DType type;
    Layout layout;
    int64_t rows, cols, pitch;

    auto operator<=>(const Form&) const = default;
  };
  struct Moved {
    Runs rows;
    Bytes bytes;
  };

  double l2_busy_ = 0, hbm_busy_ = 0;
  std::vector<std::map<Form, Moved>> tensors_;
};

}  // namespace cubesim
