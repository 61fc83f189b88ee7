#include "sim/stream/excerpt.h"

namespace cubesim {
namespace {

// Fewer would say little about a block, however many blocks there are.
constexpr int64_t kLeastForABlock = 200;

class FirstInstructions : public InstructionSource {
 public:
  FirstInstructions(std::unique_ptr<InstructionSource> original, int64_t count)
      : original_(std::move(original)), left_(count) {}

  bool next(Issued& op) override { return left_-- > 0 && original_->next(op); }
  void deliver(Scalar value) override { original_->deliver(value); }
  int64_t statements() const override { return original_->statements(); }
  std::optional<ScalarFault> fault() const override { return original_->fault(); }
  double progress() const override { return original_->progress(); }

 private:
  std::unique_ptr<InstructionSource> original_;
  int64_t left_;
};

}  // namespace

std::unique_ptr<InstructionSource> Excerpt::open(const BlockId& block) {
  return std::make_unique<FirstInstructions>(original_.open(block),
                                             std::max(instructions_ / info().blocks, kLeastForABlock));
}

}  // namespace cubesim
