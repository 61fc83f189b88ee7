// A schedule worked out for one product: its tiles clipped to the problem, and their places in the buffers.
#pragma once

#include "runtime/schedule/schedule.h"

namespace cubesim {

// Equal slots, one after another.
struct Slots {
  Bytes start, size;
  int64_t count = 0;

  Bytes end() const { return start + size * count; }
  Expr address(const Expr& slot) const { return start.count() + slot * size.count(); }
};

// One operand's way from GM to the cube. `width` runs along M for A and along N for B.
struct Feed {
  int64_t width = 0, chunk = 0;  // of an L1 tile
  int64_t chunks = 0;            // in a slice of K
  bool kept = false;             // its L1 tiles outlive a pass
  int64_t depth = 1;             // how many L1 tiles may be in flight
  int64_t side_span = 0;         // the K that one L1 tile of scales or indices covers
  Slots l1, side_l1, l0, side_l0;
};

struct Misfit {
  Space space;
  Bytes needed, available;
};

// The last core tiles, each cut into `down` x `across` pieces of at most m x n.
struct Tail {
  int64_t tiles = 0, down = 1, across = 1, m = 0, n = 0;
};

struct Tiling {
  int64_t m0, n0, k0, m1, n1;
  // The part of an L1 tile whose sums fit in L0C together. Each such pass runs over K once.
  int64_t pass_m, pass_n;
  int64_t core_m, core_n, block_rows, block_cols;
  int64_t slice, slices;  // of K
  int64_t units;          // core tiles, over all batches and slices
  Tail tail;
  Feed a, b;
  Slots sums;  // each holds a pass
  Bytes sum_tile;
  Slots bias_l1, bias_table, words_l1;
  std::optional<Misfit> misfit;

  // Whole core tiles, and the pieces of the tail.
  int64_t dealt() const { return units + tail.tiles * (tail.down * tail.across - 1); }
  int64_t tiles_per_pass() const { return ceil_div(pass_m, m0) * ceil_div(pass_n, n0); }
};

Tiling make_tiling(const Product& product, const Schedule& schedule, const Resources& resources);

// A field of some instruction that these tiles would take past the chip's limit.
struct PassedLimit {
  std::string_view field;
  int64_t value, limit;
};
std::optional<PassedLimit> passed_limit(const Product& product, const Tiling& tiling, const Chip& chip);

// Whether the fixpipe leaves the sums for the vector cores to finish.
bool stores_to_workspace(const Product& product, const Tiling& tiling);

// What the chip requires the L0 tile along M or N to be a multiple of; 1 where it asks for nothing.
int64_t required_m_unit(const Product& product);
int64_t required_n_unit(const Product& product);
// The units in which we cut M and N ourselves: whole fractals, and whole lines of an NZ result.
int64_t usual_m_unit(const Product& product);
int64_t usual_n_unit(const Product& product);

// The K extent of an operand's data, or of its side tile, for a stretch of K.
Expr data_depth(const Product& product, const Factor& factor, const Expr& k);
Expr side_depth(const Factor& factor, const Expr& k);

}  // namespace cubesim
