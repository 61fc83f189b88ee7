// Counts the bytes on every path, for every core and for every tensor.
#pragma once

#include <map>

#include "sim/events/launch.h"
#include "traces/report.h"

namespace cubesim {

class Traffic : public Listener {
 public:
  Traffic(const Chip& chip, const Launch& launch);
  void on(const Executed& event) override;

  // Needs the report's `cycles`, `cores_used` and `per_core` entries.
  void add_to(Report& report) const;
  // What the mmads did, and what the cubes could have done in a cycle with the same types.
  int64_t flops() const { return flops_; }
  double peak_flops_per_cycle() const;

 private:
  struct Placed {
    Bytes begin, end;
    int32_t argument;
  };
  // What the memory system saw of a core's transfers.
  struct Sectors {
    Bytes read, read_hit, written, written_hit, fetched, written_back;
  };
  struct CoreCounts {
    PerSpace<PerSpace<Bytes>> copied;  // [from][to]
    PerSpace<Bytes> to_cube, from_cube;
    PerSpace<Bytes> to_scalar, from_scalar;
    Bytes to_vector, from_vector;
    Sectors sectors;
    std::vector<Placed> in_l1;  // which tensor the latest loads brought where
  };
  struct TensorCounts {
    Bytes hbm_read, gm_read, l1_read, written;
    int64_t requests = 0;
    Space feeds = Space::kNone;
  };

  void count_gm_read(const Executed& event, CoreCounts& core);
  void count_gm_write(const Executed& event, CoreCounts& core);
  void count_l1_read(const Op& op, CoreCounts& core);
  void count_product(const Op& op, CoreCounts& core);
  void count_unit(const Op& op, CoreCounts& core);
  // Under the report's keys, with those that are zero.
  std::map<std::string, Bytes> by_key(const CoreCounts& core) const;
  void add_paths(Report& report) const;
  void add_tensors(Report& report) const;

  const Chip& chip_;
  const Launch& launch_;
  std::vector<CoreCounts> cores_;
  std::vector<TensorCounts> tensors_;
  PerSpace<Bytes> peaks_{};
  Bytes padding_, short_rows_;
  int64_t flops_ = 0, vector_elements_ = 0;
  double cycles_at_peak_ = 0;  // that one core would need for those flops, each in its own types
};

}  // namespace cubesim
