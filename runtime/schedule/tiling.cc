#include "runtime/schedule/tiling.h"

#include <algorithm>

namespace cubesim {
namespace {

// A row of scales is short, so one load fetches those of several chunks.
constexpr int64_t kMostChunksPerSideLoad = 8;

// `depth_inner` says whether the lines run along K.
Bytes fractal_size(DType type, int64_t width, int64_t depth, bool depth_inner) {
  const int64_t line = line_elements(Space::kL1, type);
  return packed_size(type, round_up(width, depth_inner ? kFractalLines : line) *
                               round_up(depth, depth_inner ? line : kFractalLines));
}

Bytes row_size(DType type, int64_t count, int64_t alignment) {
  return Bytes(round_up(packed_size(type, count).count(), alignment));
}
int64_t kept_depth(const Factor& factor, int64_t k) { return factor.sparse() ? k / 2 : k; }

Bytes side_size(const Factor& factor, int64_t width, int64_t k) {
  return factor.side ? fractal_size(factor.side.type, width, k / (factor.sparse() ? 4 : kMxBlock), true)
                     : Bytes();
}

class Tiler {
 public:
  Tiler(const Product& product, const Schedule& schedule, const Resources& resources)
      : product_(product), schedule_(schedule), resources_(resources), capacity_(resources.chip.capacity) {}

  Tiling make() {
    clip();
    if (schedule_.split_tail) cut_tail();
    place_sums();
    shape_feed(tiling_.a, product_.a, true);
    shape_feed(tiling_.b, product_.b, false);
    place_l1();
    return tiling_;
  }

 private:
  // As many slots as are allowed and fit, and at least one.
  Slots slots_in(Space space, Bytes size) {
    if (size > capacity_[space] && !tiling_.misfit) tiling_.misfit = {space, size, capacity_[space]};
    return {{}, size, size * schedule_.buffers <= capacity_[space] ? schedule_.buffers : 1};
  }

  void clip() {
    Tiling& t = tiling_;
    const int64_t unit = product_.k_unit();
    const int64_t wanted = schedule_.split_k == kSplitPerTile ? std::min(schedule_.k.a_l1, schedule_.k.b_l1)
                                                              : ceil_div(product_.k, schedule_.split_k);
    t.slice = round_up(std::min(wanted, product_.k), unit);
    t.slices = ceil_div(product_.k, t.slice);
    t.core_m = std::min(schedule_.core.m, product_.m);
    t.core_n = std::min(schedule_.core.n, product_.n);
    t.m1 = std::min(schedule_.m.l1, t.core_m);
    t.n1 = std::min(schedule_.n.l1, t.core_n);
    // A move starts on a fractal, so the L0 tiles within one L1 tile are whole ones.
    t.m0 = std::min(round_up(schedule_.m.l0, kFractalLines), t.m1);
    t.n0 = std::min(schedule_.n.l0, t.n1);
    t.k0 = std::min(schedule_.k.l0, t.slice);
    t.block_rows = ceil_div(product_.m, t.core_m);
    t.block_cols = ceil_div(product_.n, t.core_n);
    t.units = product_.batches() * t.slices * t.block_rows * t.block_cols;
  }

  // As CATLASS's ASWT scheduler does.
  void cut_tail() {
    Tiling& t = tiling_;
    const int64_t tiles = t.units % resources_.cores;
    const int64_t cores_each = tiles == 0 ? 1 : resources_.cores / tiles;
    int64_t down = std::min(cores_each, ceil_div(t.core_m, usual_m_unit(product_)));
    int64_t across = std::min(cores_each, ceil_div(t.core_n, usual_n_unit(product_)));
    while (down * across > cores_each) --(down >= across ? down : across);
    const int64_t m = round_up(ceil_div(t.core_m, down), usual_m_unit(product_));
    const int64_t n = round_up(ceil_div(t.core_n, across), usual_n_unit(product_));
    if (m < t.core_m || n < t.core_n) t.tail = {tiles, ceil_div(t.core_m, m), ceil_div(t.core_n, n), m, n};
  }

  void place_sums() {
    Tiling& t = tiling_;
    t.sum_tile = packed_size(product_.sum, round_up(t.m0, kFractalLines) * round_up(t.n0, kFractalLines));
    const int64_t room = std::max<int64_t>(capacity_[Space::kL0c].count() / t.sum_tile.count(), 1);
    const int64_t across = std::min(ceil_div(t.n1, t.n0), room);
    t.pass_n = std::min(across * t.n0, t.n1);
    t.pass_m = std::min(room / across * t.m0, t.m1);
    t.sums = slots_in(Space::kL0c, t.sum_tile * t.tiles_per_pass());
    if (product_.bias) t.bias_table = slots_in(Space::kBt, row_size(product_.sum, t.n0, 64));
    if (uses_fb()) slots_in(Space::kFb, row_size(DType::kU64, t.n0, 128));
  }

  bool uses_fb() const { return product_.words && !product_.needs_vector() && tiling_.slices == 1; }

  void shape_feed(Feed& feed, const Factor& factor, bool left) {
    const Tiling& t = tiling_;
    feed.chunk = std::min(left ? schedule_.k.a_l1 : schedule_.k.b_l1, t.slice);
    feed.chunks = ceil_div(t.slice, feed.chunk);
    const bool several_passes = t.pass_m < t.m1 || t.pass_n < t.n1;
    feed.kept =
        schedule_.resident == (left ? Resident::kA : Resident::kB) || (feed.chunks == 1 && several_passes);
    feed.width = feed.kept ? (left ? t.m1 : t.n1) : (left ? t.pass_m : t.pass_n);
    feed.l1.size = l1_size(factor, left, feed.width, feed.chunk);
    const int64_t width = left ? t.m0 : t.n0;
    feed.l0 = slots_in(left ? Space::kL0a : Space::kL0b,
                       fractal_size(factor.data.type, width, kept_depth(factor, t.k0), true));
    if (!factor.side) return;
    const Space store = factor.sparse() ? Space::kIndex : left ? Space::kScaleA : Space::kScaleB;
    feed.side_l0 = slots_in(store, factor.sparse() ? side_size(factor, width, t.k0)
                                                   : Bytes(feed.l0.size.count() / kMxScaleAddressRatio));
    feed.l0.count = std::min(feed.l0.count, feed.side_l0.count);
  }

  static Bytes l1_size(const Factor& factor, bool left, int64_t width, int64_t chunk) {
    return fractal_size(factor.data.type, width, kept_depth(factor, chunk),
                        by_column(factor.data.layout) != left);
  }

  Bytes lay_out_l1(int64_t a_depth, int64_t b_depth, int64_t side_chunks) {
    Tiling& t = tiling_;
    Bytes next;
    const auto place = [&](Slots& slots, Bytes size, int64_t count) {
      slots = {next, size, count};
      next = slots.end();
    };
    for (const auto& [feed, factor, depth] :
         {std::tie(t.a, product_.a, a_depth), std::tie(t.b, product_.b, b_depth)}) {
      feed.depth = depth;
      feed.side_span = feed.chunk * (feed.kept ? feed.chunks : std::min(side_chunks, feed.chunks));
      place(feed.l1, feed.l1.size, feed.kept && feed.chunks > 1 ? feed.chunks : depth);
      place(feed.side_l1, side_size(factor, feed.width, feed.side_span), depth);
    }
    if (product_.bias) place(t.bias_l1, row_size(product_.bias.type, t.pass_n, 32), b_depth);
    if (uses_fb()) place(t.words_l1, row_size(DType::kU64, t.pass_n, 32), b_depth);
    return next;
  }

  void place_l1() {
    const Tiling& t = tiling_;
    const int64_t most = schedule_.buffers;
    const bool a_first = t.a.l1.size > t.b.l1.size;
    const Bytes whole =
        l1_size(product_.a, true, t.m1, t.a.chunk) + l1_size(product_.b, false, t.n1, t.b.chunk);
    Bytes needed;
    for (const auto& [a_depth, b_depth] : {std::pair(most, most),
                                           {a_first ? most : 1, a_first ? 1 : most},
                                           {a_first ? 1 : most, a_first ? most : 1},
                                           {1, 1}}) {
      for (int64_t side_chunks = product_.a.side || product_.b.side ? kMostChunksPerSideLoad : 1;
           side_chunks >= 1; side_chunks /= 2) {
        needed = std::max(lay_out_l1(a_depth, b_depth, side_chunks), whole);
        if (needed <= resources_.l1) return;
      }
    }
    if (!t.misfit) tiling_.misfit = {Space::kL1, needed, resources_.l1};
  }

  const Product& product_;
  const Schedule& schedule_;
  const Resources& resources_;
  const PerSpace<Bytes>& capacity_;
  Tiling tiling_{};
};

}  // namespace

Tiling make_tiling(const Product& product, const Schedule& schedule, const Resources& resources) {
  return Tiler(product, schedule, resources).make();
}

std::optional<PassedLimit> passed_limit(const Product& product, const Tiling& t, const Chip& chip) {
  const auto loaded_row = [&](const Factor& factor, const Feed& feed, bool left) {
    const auto length = [&](const Matrix& matrix, int64_t depth) {
      if (!matrix || is_fractal(matrix.layout) || product.zero_depth) return int64_t{0};
      return by_column(matrix.layout) == left ? feed.width
                                              : std::min(depth, left ? matrix.cols : matrix.rows);
    };
    return std::max(length(factor.data, kept_depth(factor, feed.chunk)),
                    length(factor.side, feed.side_span / (factor.sparse() ? 4 : kMxBlock)));
  };
  const bool stores_fractals = is_fractal(product.out.layout) && !stores_to_workspace(product, t);
  for (const PassedLimit& one : std::initializer_list<PassedLimit>{
           {"an mmad's longest extent",
            std::max({round_up(t.m0, kFractalLines), t.n0, std::min(t.k0, product.k)}), chip.max_mmad_extent},
           {"an L1 tile's longest extent", std::max({t.a.width, t.b.width, t.a.chunk, t.b.chunk}),
            chip.max_load_rows},
           {"the length of a load's rows",
            std::max(loaded_row(product.a, t.a, true), loaded_row(product.b, t.b, false)),
            chip.max_load_pitch},
           {"the number of a store's rows", t.m0,
            stores_fractals ? chip.max_nz_store_rows : chip.max_store_rows}}) {
    if (one.value > one.limit) return one;
  }
  return std::nullopt;
}

bool stores_to_workspace(const Product& product, const Tiling& tiling) {
  return product.needs_vector() || (tiling.slices > 1 && !product.adds_atomically());
}

Expr data_depth(const Product& product, const Factor& factor, const Expr& k) {
  if (factor.sparse()) return divide_up(k, 4) * 2;
  return product.mx() && product.k % kMxGranule != 0 ? divide_up(k, kMxGranule) * kMxGranule : k;
}

Expr side_depth(const Factor& factor, const Expr& k) {
  return factor.sparse() ? divide_up(k, 4) : divide_up(k, kMxGranule) * 2;
}

int64_t required_m_unit(const Product& product) {
  const Matrix& a = product.a.data;
  if (by_column(a.layout)) return line_elements(Space::kL1, a.type);
  return is_fractal(a.layout) ? kFractalLines : 1;
}

int64_t usual_m_unit(const Product& product) { return std::max(required_m_unit(product), kFractalLines); }

int64_t usual_n_unit(const Product& product) {
  return std::max(required_n_unit(product),
                  is_fractal(product.out.layout) ? line_elements(Space::kGm, product.out.type) : 1);
}

int64_t required_n_unit(const Product& product) {
  return std::max(kFractalLines, line_elements(Space::kL1, product.b.data.type));
}

}  // namespace cubesim
