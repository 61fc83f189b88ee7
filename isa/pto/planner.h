// Places the tiles that have no address, as the assembler does: by when in the text each is alive.
#pragma once

#include <map>

#include "isa/op/core_spec.h"
#include "isa/pto/values.h"

namespace cubesim::pto {

// Each planned tile's address, by its ordinal.
using Addresses = std::map<size_t, int64_t>;

class Planner {
 public:
  void declare(const TileHandle& tile);
  // Sets bytes aside for the whole kernel, and returns their address. Planned tiles lie above them.
  int64_t reserve(Space space, int64_t size, std::optional<int64_t> base);
  void next_operation() { ++now_; }
  void use(const TileHandle& tile);
  void enter_loop() { open_.push_back({.start = now_, .is_loop = true}); }
  void enter_branch() { open_.push_back({.start = now_}); }
  void leave();
  size_t depth() const { return open_.size(); }

  Addresses plan(const CoreSpec& chip) const;

 private:
  struct Life {
    size_t ordinal;
    Space space;
    int64_t size, alignment;  // in bytes
    bool used = false;
    int64_t first = 0, last = 0;
  };
  struct Construct {
    int64_t start;
    bool is_loop = false;
    std::set<size_t> kept;  // the tiles that live until it ends
  };

  int64_t place(const std::vector<const Life*>& lives, std::optional<int64_t> shared_below,
                Addresses& addresses) const;

  std::map<size_t, Life> lives_;
  PerSpace<std::vector<const Life*>> by_first_use_{};
  PerSpace<int64_t> reserved_{};
  std::vector<Construct> open_;
  int64_t now_ = 0;
};

}  // namespace cubesim::pto
