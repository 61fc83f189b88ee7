#include "sim/stream/rewritten.h"

#include <deque>

namespace cubesim {
namespace {

void pad_rows(Tile& tile, const Rewrite::Padding& padding) {
  const int64_t pitch = padding.pitch.count() * 8 / bits_of(tile.type);
  const int64_t padded = padding.padded.count() * 8 / bits_of(tile.type);
  if (is_fractal(tile.layout) || pitch == 0) return;
  const int64_t own_pitch = Geometry(tile).line_stride();
  tile.address = tile.address / pitch * padded + tile.address % pitch;
  if (own_pitch % pitch == 0) tile.pitch = own_pitch / pitch * padded;
}

class RewrittenSource : public InstructionSource {
 public:
  RewrittenSource(std::unique_ptr<InstructionSource> original, const Rewrite& rewrite)
      : original_(std::move(original)), rewrite_(rewrite), edit_(rewrite.edit) {}

  bool next(Issued& op) override {
    if (!ahead_.empty()) {
      op = std::move(ahead_.front());
      ahead_.pop_front();
      return true;
    }
    if (!next_kept(op)) return false;
    if (edit_.moves_up && op.site == edit_.beside) bring_set_forward(op);
    if (!edit_.moves_up && op.site == edit_.moved) hold_wait_back(op);
    return true;
  }
  void deliver(Scalar value) override { original_->deliver(value); }
  int64_t statements() const override { return original_->statements() - removed_; }
  std::optional<ScalarFault> fault() const override { return original_->fault(); }
  double progress() const override { return original_->progress(); }

 private:
  bool is_removed(const Issued& op) const {
    const Sync sync = op.def->sync;
    if (sync != Sync::kSetFlag && sync != Sync::kWaitFlag && sync != Sync::kBarrier) return false;
    return rewrite_.exact_order || edit_.removed.contains(op.site);
  }

  bool next_kept(Issued& op) {
    for (;; ++removed_) {
      if (!original_->next(op)) return false;
      if (!is_removed(op)) break;
    }
    op.sequence -= removed_;
    if (rewrite_.padding.empty()) return true;
    for (auto& [role, use] : op.operands) {
      const auto padding = rewrite_.padding.find(use.tile.argument);
      if (use.tile.space == Space::kGm && padding != rewrite_.padding.end())
        pad_rows(use.tile, padding->second);
    }
    return true;
  }

  void read_ahead_to(const Site* site) {
    Issued op;
    while ((ahead_.empty() || ahead_.back().site != site) && next_kept(op)) ahead_.push_back(op);
    invariant(!ahead_.empty() && ahead_.back().site == site, "a flag and its new neighbour take turns");
  }

  void bring_set_forward(const Issued& neighbour) {
    read_ahead_to(edit_.moved);
    ahead_.back().sequence = neighbour.sequence;
    std::rotate(ahead_.begin(), ahead_.end() - 1, ahead_.end());
  }

  void hold_wait_back(Issued& wait) {
    read_ahead_to(edit_.beside);
    wait.sequence = ahead_.back().sequence;
    ahead_.insert(ahead_.end() - 1, wait);
    wait = std::move(ahead_.front());
    ahead_.pop_front();
  }

  std::unique_ptr<InstructionSource> original_;
  const Rewrite& rewrite_;
  const SyncEdit& edit_;
  std::deque<Issued> ahead_;
  int64_t removed_ = 0;  // statements, which cost the scalar unit nothing now
};

}  // namespace

RewrittenKernel::RewrittenKernel(KernelSource& original, Rewrite rewrite)
    : original_(original), rewrite_(std::move(rewrite)), info_(original.info()) {
  info_.infers_cube_order |= rewrite_.exact_order;
  info_.infers_vector_order |= rewrite_.exact_order;
}

std::unique_ptr<InstructionSource> RewrittenKernel::open(const BlockId& block) {
  return std::make_unique<RewrittenSource>(original_.open(block), rewrite_);
}

}  // namespace cubesim
