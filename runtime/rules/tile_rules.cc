// A schedule's tiles must nest, be aligned and fit.
#include <algorithm>

#include "runtime/rules/table.h"

namespace cubesim {
namespace {

Complaint multiple(std::string_view tile, int64_t size, int64_t unit, DType type, std::string_view reason) {
  return unless(size % unit == 0, "{} is {}, but for {} it must be a multiple of {} ({}); try {}", tile, size,
                name_of(type), unit, reason, round_up(size, unit));
}

Complaint fit(const Subject& s) {
  if (!s.tiling->misfit) return std::nullopt;
  const Tiling& t = *s.tiling;
  const Misfit& misfit = *t.misfit;
  std::string tiles = fmt::format("the {} columns of a tile", t.n0);
  std::string flags = "--tile-n";
  const auto name = [&](int64_t rows, int64_t cols, DType type, const char* cure) {
    tiles = fmt::format("a {}x{} {} tile", rows, cols, name_of(type));
    flags = cure;
  };
  switch (misfit.space) {
    case Space::kL0a:
    case Space::kScaleA: name(t.m0, t.k0, s.product->a.data.type, "--tile-m or --tile-k"); break;
    case Space::kL0b:
    case Space::kScaleB:
    case Space::kIndex: name(t.k0, t.n0, s.product->b.data.type, "--tile-k or --tile-n"); break;
    case Space::kL0c: name(t.m0, t.n0, s.product->sum, "--tile-m or --tile-n"); break;
    case Space::kL1:
      tiles = fmt::format("A's {}x{} tile and B's {}x{}{}", t.m1, t.a.chunk, t.b.chunk, t.n1,
                          s.schedule->resident != Resident::kNone ? ", one kept over all of K," : "");
      flags = "the L1 values of --tile-m, --tile-n or --tile-k";
      break;
    default: break;
  }
  return fmt::format("{} overflow: {} would take {} and does not fit in the {} there; lower {}",
                     title_of(misfit.space), tiles, size_text(misfit.needed), size_text(misfit.available),
                     flags);
}

}  // namespace

void add_tile_rules(std::vector<Rule>& table) {
  const auto add = [&](const char* name, const char* category, Complaint (*check)(const Subject&)) {
    table.push_back({name, Library::kNone, Stage::kSchedule, category, check});
  };
  add("tiles-nest", "TILE", [](const Subject& s) -> Complaint {
    const Schedule& c = *s.schedule;
    for (const auto& [flag, l0, l1] : {std::tuple("m", c.m.l0, c.m.l1),
                                       {"n", c.n.l0, c.n.l1},
                                       {"k", c.k.l0, c.k.a_l1},
                                       {"k", c.k.l0, c.k.b_l1}}) {
      if (l1 % l0 != 0)
        return fmt::format(
            "--tile-{} has an L1 tile of {}, which is not a multiple of its L0 tile, {}; try {}", flag, l1,
            l0, round_up(l1, l0));
    }
    return std::nullopt;
  });
  add("k-tiles-nest", "TILE", [](const Subject& s) {
    const auto [small, large] = std::minmax(s.schedule->k.a_l1, s.schedule->k.b_l1);
    return unless(
        large >= s.product->k || large % small == 0,
        "the L1 tiles along K are {} and {}; the larger must cover K ({}) or be a multiple of the smaller",
        small, large, s.product->k);
  });
  add("k-alignment", "ALIGNMENT", [](const Subject& s) {
    const Product& p = *s.product;
    return multiple("kL0", s.schedule->k.l0, p.k_unit(), p.a.data.type,
                    p.mx()       ? "an MX product's unit of K"
                    : p.sparse() ? "whole lines of kept values and indices"
                                 : "16 elements and 32 bytes");
  });
  add("n-alignment", "ALIGNMENT", [](const Subject& s) {
    return multiple("nL0", s.schedule->n.l0, required_n_unit(*s.product), s.product->b.data.type,
                    "16 elements and 32 bytes");
  });
  add("m-alignment", "ALIGNMENT", [](const Subject& s) {
    const Matrix& a = s.product->a.data;
    return multiple("mL0", s.schedule->m.l0, required_m_unit(*s.product), a.type,
                    by_column(a.layout) ? "32 bytes, as A is transposed" : "whole fractals, as A is NZ");
  });
  add("core-tile", "ALIGNMENT", [](const Subject& s) -> Complaint {
    // Two cores must not share a byte, nor a line of an NZ result.
    const Matrix& out = s.product->out;
    if (s.tiling->block_cols == 1 ||
        (bits_of(out.type) >= 8 && !is_fractal(out.layout) && !s.product->complex))
      return std::nullopt;
    return multiple("the core tile's N", s.schedule->core.n, kFractalLines, out.type,
                    "so that cores share no line of the result");
  });
  add("resident", "UNSUPPORTED", [](const Subject& s) {
    return unless(
        s.schedule->resident == Resident::kNone || s.tiling->slices == 1,
        "a resident operand is kept over all of K, so K cannot be split; drop --resident or --split-k");
  });
  add("tiles-fit", "TILE", fit);
  add("tile-limit", "TILE", [](const Subject& s) -> Complaint {
    const std::optional<PassedLimit> passed = passed_limit(*s.product, *s.tiling, s.chip);
    if (!passed) return std::nullopt;
    return fmt::format("{} is {}, past the limit of {} on {}; lower the tiles", passed->field, passed->value,
                       passed->limit, s.chip.name);
  });
}

}  // namespace cubesim
