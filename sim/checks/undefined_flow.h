// Follows undefined bytes through a block's instructions, as MemorySanitizer does. Moving them and computing
// on them is silent; they are a finding only where they leave the core.
//
// Padding is what lies in a tile's box beyond the window that was written. A row or a column that is all
// padding means nothing and stays padding. Padding inside a sum spoils the sum.
#pragma once

#include "sim/checks/origins.h"
#include "sim/checks/tile_writes.h"
#include "sim/values/effect_logs.h"

namespace cubesim {

// What lasts for a launch. GM starts defined, and only padding that is stored there is followed further.
struct UndefinedValues {
  Origins origins;
  std::map<int32_t, Definedness> gm;  // only for the buffers that have been given padding
};

// Lasts for one block on one core.
class UndefinedFlow {
 public:
  UndefinedFlow(const CheckContext& context, UndefinedValues& shared, EffectLogs& effects)
      : context_(context), origins_(shared.origins), gm_(shared.gm), effects_(effects) {}

  // `destination` is the flow of the core that owns the result: this one, or another of its block.
  void follow(const Started& started, UndefinedFlow& destination);
  // An instruction whose window is empty does not run, but says that all of its box is padding.
  void note_empty(const Issued& op);

 private:
  // An operand of a product as [lines, depth], and its undefined patches likewise.
  struct Factor {
    Tile tile;
    Patches patches;
  };

  Patches read(const Started& started, const Tile& tile);
  Patches copied(const Started& started);
  Patches elementwise(const Started& started);
  Patches reduced(const Started& started);
  Patches multiplied(const Started& started);
  Patches traced(const Started& started);
  void drop_what_meets_zeros(const Started& started, Factor& factor, const Factor& other);
  void add_summed_lines(const Issued& op, const Factor& factor, int64_t length, Patches& lines);

  void write_locally(const Started& started, Patches patches);
  Patches check_indices(const Started& started);
  void spoil_scratch(const Started& started);
  void store(const Started& started, const Patches& patches);
  void poison(const Started& started);
  void check_discarded(const Started& started);

  const CheckContext& context_;
  Origins& origins_;
  std::map<int32_t, Definedness>& gm_;
  EffectLogs& effects_;
  PerSpace<Definedness> memories_;
  PerSpace<TileWrites> writes_, empty_writes_;
};

}  // namespace cubesim
