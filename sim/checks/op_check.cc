#include "sim/checks/op_check.h"

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr int64_t kMaxExponent = 64;

class OpChecker {
 public:
  OpChecker(const Issued& op, const CoreId& core, const Chip& chip, const Launch& launch, Findings& findings)
      : op_(op), core_(core), chip_(chip), launch_(launch), findings_(findings) {}

  bool check() {
    for (const Tile& tile : op_.tiles) {
      if (!tile || has_sane_fields(tile)) continue;
      return report("bounds",
                    "{} has a negative or absurd field: its window is [{}, {}] at [{}, {}], with pitch {}",
                    text(tile), tile.rows, tile.cols, tile.row, tile.col, tile.pitch);
    }
    if (op_.does_nothing()) return true;
    bool runnable = shapes_agree();
    for (size_t role = 0; role < kRoles && runnable; ++role) {
      const Tile& tile = op_.tiles[role];
      if (tile && !tile.empty())
        runnable = in_box(tile) && in_memory(op_.touched(Role(role))) && aligned(tile);
    }
    if (runnable) check_field_limits();
    return runnable;
  }

 private:
  template <class... Args>
  [[gnu::cold]] bool report(std::string_view kind, fmt::format_string<Args...> format, Args&&... args) {
    findings_.add(kind, Severity::kError, {op_.line}, [&] {
      return fmt::format("{}: {} ({})", info(op_.opcode).name,
                         fmt::format(format, std::forward<Args>(args)...), op_.whereabouts(core_));
    });
    return false;
  }

  std::string text(const Tile& tile) const { return describe(tile, *launch_.program); }

  bool in_box(const Tile& tile) {
    const bool global = tile.space == Space::kGm && !is_fractal(tile.layout);
    if (tile.row + tile.rows <= tile.box_rows && tile.col + tile.cols <= tile.box_cols) return true;
    if (!global && tile.row + tile.rows <= tile.padded_rows() && tile.col + tile.cols <= tile.padded_cols())
      return true;
    return report("bounds",
                  "rows {} to {} and columns {} to {} reach outside {}; clip the edge with rows= and cols=",
                  tile.row, tile.row + tile.rows - 1, tile.col, tile.col + tile.cols - 1, text(tile));
  }

  bool in_memory(const Tile& tile) {
    const bool global = tile.space == Space::kGm;
    const Bytes capacity = global ? launch_.arguments[tile.argument].size : chip_.capacity[tile.space];
    const Bytes end(Geometry(tile).end_byte());
    if (end <= capacity && (global || tile.size() <= capacity)) return true;
    if (global) {
      return report("bounds",
                    "{} ends at byte {}, but the argument has {}; fix the offset or pass a larger array",
                    text(tile), end.count(), capacity.count());
    }
    return report("bounds",
                  "{} overflow: {} takes {} and ends at byte {}, but {} has {} on {}; use a smaller tile or "
                  "a lower address",
                  title_of(tile.space), text(tile), size_text(tile.box_size()), end.count(),
                  title_of(tile.space), size_text(capacity), chip_.name);
  }

  int64_t alignment_of(const Tile& tile) const {
    switch (tile.space) {
      case Space::kGm: return is_fractal(tile.layout) && op_.opcode == Opcode::kFixpipe ? 32 : 1;
      case Space::kL0a:
      case Space::kL0b: return op_.is_mx() && bits_of(tile.type) == 8 ? 1024 : 512;
      case Space::kL0c: return op_.opcode == Opcode::kMmad ? 256 * host_bytes(tile.type) : 64;
      case Space::kBt: return 64;
      case Space::kFb: return 128;
      default: return 32;
    }
  }

  bool aligned(const Tile& tile) {
    const int64_t alignment = alignment_of(tile);
    const int64_t address =
        tile.space == Space::kGm ? packed_size(tile.type, tile.address).count() : tile.address;
    if ((address & (alignment - 1)) != 0) {
      return report("alignment", "{} is not on a multiple of {} bytes; round the address up", text(tile),
                    alignment);
    }
    const bool moves_lines =
        tile.space != Space::kGm && is_fractal(tile.layout) && op_.opcode != Opcode::kFill;
    const int64_t origin = by_column(tile.layout) ? tile.row : tile.col;
    // A transposing move picks its lines on the other axis, so only a plain one needs whole lines.
    const bool crossed =
        op_.opcode == Opcode::kMove && by_column(op_.a().layout) != by_column(op_.out().layout);
    if (moves_lines && !crossed && (origin & (line_elements(tile.space, tile.type) - 1)) != 0) {
      report("alignment", "the window of {} starts {} elements into a line; start it on a multiple of {}",
             text(tile), origin, line_elements(tile.space, tile.type));
    }
    return true;
  }

  bool covers(Role role, int64_t rows, int64_t cols) {
    const Tile& tile = op_.tiles[role];
    if (!tile || (tile.rows >= rows && tile.cols >= cols)) return true;
    return report("shape", "{} is too small; it must hold [{}, {}]", text(tile), rows, cols);
  }

  bool mmad_shapes_agree() {
    const int64_t m = op_.out().rows;
    const int64_t n = op_.out().cols;
    const int64_t k = op_.depth();
    const int64_t kept = 2 * ceil_div(k, 4);
    if (op_.a().rows != m || op_.b().cols != n || op_.a().cols != (op_.is_sparse(Role::kSideA) ? kept : k) ||
        op_.b().rows != (op_.is_sparse(Role::kSideB) ? kept : k)) {
      return report("shape", "[{}, {}] x [{}, {}] does not give [{}, {}]; make the extents agree",
                    op_.a().rows, op_.a().cols, op_.b().rows, op_.b().cols, m, n);
    }
    for (const Tile* tile : {&op_.out(), &op_.a(), &op_.b()}) {
      if ((tile->row | tile->col | tile->pitch) != 0)
        return report("shape", "the cube takes whole, packed tiles; remove `at` and `pitch`");
    }
    if (op_.a().layout == Layout::kNd && m != 1)
      return report("shape", "an nd A must be one row (GEMV); remove the layout");
    if (op_.attrs[Attr::kExponent] < -kMaxExponent || op_.attrs[Attr::kExponent] > kMaxExponent) {
      return report("limit", "the exponent is {}; keep it within +-{}", op_.attrs[Attr::kExponent],
                    kMaxExponent);
    }
    const int64_t groups = op_.side_depth();
    return covers(Role::kSideA, m, groups) && covers(Role::kSideB, groups, n) &&
           covers(Role::kBias, op_.tiles[Role::kBias].space == Space::kL0c ? m : 1, n);
  }

  bool shapes_agree() {
    const int64_t unit_flag = op_.attrs[Attr::kUnitFlag];
    if (unit_flag != 0 && unit_flag != kUnitFlagKeep && unit_flag != kUnitFlagFlip)
      return report("limit", "unit_flag is {}; use 0, 2 or 3", unit_flag);
    if (op_.opcode == Opcode::kMmad) return mmad_shapes_agree();
    if (!is_vector(op_.opcode)) return true;
    const Tile& out = op_.out();
    const bool reduces = op_.opcode == Opcode::kVsum || op_.opcode == Opcode::kVamax;
    const auto fits = [&](int64_t from, int64_t to) {
      return from == to || (from > 0 && (reduces ? to : from) == 1);
    };
    for (const Tile* source : {&op_.a(), &op_.b()}) {
      if (!*source || (fits(source->rows, out.rows) && fits(source->cols, out.cols))) continue;
      return report("shape", "{} does not fit {}; each extent must be equal, or 1", text(*source), text(out));
    }
    return op_.opcode != Opcode::kVcmul || out.cols % 2 == 0 ||
           report("shape", "complex numbers take an even number of columns");
  }

  void at_most(int64_t value, int64_t limit, std::string_view field, std::string_view cure) {
    if (value > limit)
      report("limit", "{} is {}, past the limit of {} on {}; {}", field, value, limit, chip_.name, cure);
  }

  void check_field_limits() {
    const Tile& out = op_.out();
    if (op_.opcode == Opcode::kMmad) {
      at_most(std::max({out.rows, out.cols, op_.depth()}), kMaxMmadExtent, "the largest of m, n and k",
              "use smaller tiles");
    } else if (op_.opcode == Opcode::kFixpipe) {
      at_most(out.cols, kMaxMmadExtent, "n", "store fewer columns at a time");
      at_most(out.rows, is_fractal(out.layout) ? 65535 : chip_.max_store_rows, "m",
              "store fewer rows at a time");
    } else if (op_.opcode == Opcode::kLoad && is_fractal(out.layout) && !is_fractal(op_.a().layout)) {
      const Geometry source(op_.a());
      at_most(source.outers(), kMaxLoadRows, "the number of rows", "load fewer at a time");
      at_most(source.inners(), chip_.max_load_pitch, "the length of a row", "load fewer columns at a time");
      if (source.outers() > 1)
        at_most(source.line_stride(), chip_.max_load_pitch, "the GM row stride, in elements,",
                "load the rows one by one");
    }
  }

  const Issued& op_;
  const CoreId& core_;
  const Chip& chip_;
  const Launch& launch_;
  Findings& findings_;
};

}  // namespace

bool has_sane_fields(const Tile& tile) {
  const int64_t extents = tile.box_rows | tile.box_cols | tile.row | tile.col | tile.rows | tile.cols;
  const int64_t strides = tile.pitch | tile.step;
  if ((extents | strides | tile.address) < 0 || (extents | strides | tile.address) > kMaxElements)
    return false;
  if ((extents | strides) < (1 << 22)) return true;
  const auto real = [](int64_t value) { return static_cast<double>(value) + 64; };
  const double rows = real(std::max(tile.box_rows, tile.row + tile.rows));
  const double cols = real(std::max(tile.box_cols, tile.col + tile.cols));
  const bool swapped = by_column(tile.layout);
  const double pitch = real(tile.pitch) * (is_fractal(tile.layout) ? rows + cols : (swapped ? cols : rows));
  return rows * cols + pitch + real(tile.step) * (swapped ? rows : cols) < 0x1p54;
}

std::string describe(const Tile& tile, const Program& program) {
  const std::string box = fmt::format("{}[{}, {}]", name_of(tile.type), tile.box_rows, tile.box_cols);
  if (tile.space == Space::kGm)
    return fmt::format("{} at element {} of '{}'", box, tile.address, program.arguments[tile.argument].name);
  return fmt::format("{} at {} byte {}", box, title_of(tile.space), tile.address);
}

bool check_op(const Issued& op, const CoreId& core, const Chip& chip, const Launch& launch,
              Findings& findings) {
  return OpChecker(op, core, chip, launch, findings).check();
}

}  // namespace cubesim
