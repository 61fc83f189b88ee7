// Which bytes of a core's buffers hold data. Moves carry that along; computing or storing demands it.
#pragma once

#include <unordered_map>

#include "sim/checks/context.h"

namespace cubesim {

// A bit for each byte of a buffer.
class ByteSet {
 public:
  void assign(const Tile& tile, bool value);
  bool all(const Tile& tile, bool value) const;

 private:
  Tile last_set_;                // a K loop asks about its accumulator at every step
  std::vector<uint64_t> words_;  // grows to the highest byte assigned
};

class WrittenBytes {
 public:
  explicit WrittenBytes(const CheckContext& context) : context_(context) {}
  void check(const Started& started);

 private:
  struct LastWrite {
    int64_t pitch;
    const Site* site;
  };

  void carry(const Op& op);
  void demand(const Started& started, const Tile& tile);
  void check_pitch(const Started& started, const Tile& tile);

  const CheckContext& context_;
  PerSpace<ByteSet> written_;
  PerSpace<std::unordered_map<int64_t, LastWrite>> last_writes_;  // in L0, by address
};

}  // namespace cubesim
