#include "sim/checks/op_check.h"

#include "base/text.h"

namespace cubesim {
namespace {

using enum FindingKind;

// Adds the place and the block to what a definition reports.
class IssuedDiagnostics : public Diagnostics {
 public:
  IssuedDiagnostics(const Issued& op, const CoreId& core, const CheckContext& context)
      : op_(op), core_(core), context_(context), chip_(context.chip) {}

  std::string describe(const Tile& tile) const override { return context_.describe(tile); }
  CoreKind core_kind() const override { return core_.kind(); }

 protected:
  void report(FindingKind kind, Severity severity, const std::string& message) override {
    context_.findings.add(kind, severity, {op_.site->place}, [&] {
      return fmt::format("{}: {} ({})", op_.def->name, message, whereabouts(core_, op_));
    });
  }

  void check_rules() {
    if (op_.def->check_rules != nullptr) op_.def->check_rules(op_, chip_, *this);
  }

  const Issued& op_;
  const CoreId& core_;
  const CheckContext& context_;
  const Chip& chip_;
};

class DataCheck : public IssuedDiagnostics {
 public:
  using IssuedDiagnostics::IssuedDiagnostics;

  Admission run() {
    for (const auto& [role, use] : op_.operands) {
      if (!is_sane(use.tile) || !has_owner(use.tile)) return Admission::kDrop;
    }
    if (!has_pipe(core_.kind(), op_.pipe)) {
      reject(kFlag, "a {} core has no {} pipe; name one that it has", name_of(core_.kind()),
             name_of(op_.pipe));
      return Admission::kDrop;
    }
    if (does_nothing(op_)) return Admission::kSkip;
    const OpDef& def = *op_.def;
    if (!has_legal_unit_flag() || (def.check_shape != nullptr && !def.check_shape(op_, *this)))
      return Admission::kDrop;
    for (const auto& [role, use] : op_.operands) {
      if (use.tile.empty()) continue;
      if (!in_box(use.tile) || !in_memory(use.touched(), use.writes()) || !aligned(use.tile))
        return Admission::kDrop;
    }
    if (def.check_limits != nullptr) def.check_limits(op_, chip_, *this);
    check_rules();
    return Admission::kRun;
  }

 private:
  bool is_sane(const Tile& tile) {
    return has_sane_fields(tile) ||
           reject(kBounds,
                  "{} has a negative or absurd field: its window is [{}, {}] at [{}, {}], with pitch {}",
                  describe(tile), tile.rows, tile.cols, tile.row, tile.col, tile.pitch);
  }

  bool has_owner(const Tile& tile) {
    return (tile.owner >= 0 && tile.owner < chip_.vectors_per_core) ||
           reject(kBounds, "there is no vector core {}; use 0 to {}", tile.owner, chip_.vectors_per_core - 1);
  }

  bool has_legal_unit_flag() {
    const int64_t mode = op_.integer(Attr::kUnitFlag);
    return mode == 0 || mode == kUnitFlagKeep || mode == kUnitFlagFlip ||
           reject(kLimit, "unit_flag is {}; use 0, 2 or 3", mode);
  }

  bool in_box(const Tile& tile) {
    const int64_t end_row = tile.row + tile.rows;
    const int64_t end_col = tile.col + tile.cols;
    if (end_row <= tile.box_rows && end_col <= tile.box_cols) return true;
    const bool padded = tile.space != Space::kGm || is_fractal(tile.layout);
    if (padded && end_row <= tile.padded_rows() && end_col <= tile.padded_cols()) return true;
    return reject(kBounds,
                  "rows {} to {} and columns {} to {} reach outside {}; clip the edge with rows= and cols=",
                  tile.row, end_row - 1, tile.col, end_col - 1, describe(tile));
  }

  bool in_memory(const Tile& tile, bool writes) {
    const Bytes end(Geometry(tile).end_byte());
    if (tile.space == Space::kGm) {
      const Bytes size = context_.buffers[tile.argument].size;
      if (end > size && !writes && end <= size + context_.buffers[tile.argument].slack) {
        report(kBounds, Severity::kWarning,
               fmt::format("{} reads {} bytes past the end of its {}. The chip allows that only while the "
                           "allocation's padding lasts; read less, or allocate more",
                           describe(tile), (end - size).count(), size.count()));
        return true;
      }
      return end <= size ||
             reject(kBounds,
                    "{} ends at byte {}, but the argument has {}; fix the offset or pass a larger array",
                    describe(tile), end.count(), size.count());
    }
    const Bytes capacity = chip_.capacity[tile.space];
    if (end <= capacity && tile.size() <= capacity) return true;
    return reject(
        kBounds,
        "{0} overflow: {1} takes {2} and ends at byte {3}, but {0} has {4} on {5}; use a smaller tile or "
        "a lower address",
        title_of(tile.space), describe(tile), size_text(tile.box_size()), end.count(), size_text(capacity),
        chip_.name);
  }

  bool aligned(const Tile& tile) {
    const auto own_rule = op_.def->alignment;
    const Bytes alignment = own_rule != nullptr ? own_rule(op_, tile, chip_) : chip_.alignment[tile.space];
    const Bytes address =
        tile.space == Space::kGm ? packed_size(tile.type, tile.address) : Bytes(tile.address);
    return (address.count() & (alignment.count() - 1)) == 0 ||
           reject(kAlignment, "{} is not on a multiple of {} bytes; round the address up", describe(tile),
                  alignment.count());
  }
};

class SyncCheck : public IssuedDiagnostics {
 public:
  using IssuedDiagnostics::IssuedDiagnostics;

  Admission run() {
    const FlagName flag = op_.flag;
    if (flag.id < 0 || flag.id >= id_count())
      return drop(fmt::format("The flag id is {}; use 0 to {}", op_.integer(Attr::kId), id_count() - 1));
    for (const Pipe pipe : {flag.from, flag.to}) {
      if (has_pipe(core_.kind(), pipe)) continue;
      // Nothing runs there, so a barrier has nothing to wait for.
      if (op_.def->sync == Sync::kBarrier) return Admission::kSkip;
      return drop(fmt::format("A {} core has no {} pipe; name one that it has", name_of(core_.kind()),
                              name_of(pipe)));
    }
    if (is_local() && !chip_.has_flag(core_.kind(), flag.from, flag.to)) {
      context_.findings.add(kLimit, Severity::kError, {op_.site->place}, [&] {
        return fmt::format("A cube core of {} has no flag {}; use `barrier all`", chip_.name, flag.text());
      });
    }
    check_rules();
    return Admission::kRun;
  }

 private:
  bool is_local() const { return op_.def->sync == Sync::kSetFlag || op_.def->sync == Sync::kWaitFlag; }

  int64_t id_count() const {
    if (is_local()) return kFlagIds;
    if (op_.def->sync == Sync::kGetToken || op_.def->sync == Sync::kReleaseToken) return chip_.buffer_tokens;
    const bool names_one_vector_core = op_.word<Scope>(Attr::kScope) == Scope::kOne ||
                                       (op_.def->sync == Sync::kCrossWait && chip_.single_vector_flags);
    return kCrossFlagIds * (names_one_vector_core && !core_.is_vector() ? chip_.vectors_per_core : 1);
  }

  [[gnu::cold]] Admission drop(const std::string& cause) const {
    context_.findings.add(kFlag, Severity::kError, {op_.site->place},
                          [&] { return fmt::format("{} ({})", cause, core_.name()); });
    return Admission::kDrop;
  }
};

}  // namespace

Admission check_op(const Issued& op, const CoreId& core, const CheckContext& context) {
  if (op.def->sync != Sync::kNone) return SyncCheck(op, core, context).run();
  return DataCheck(op, core, context).run();
}

}  // namespace cubesim
