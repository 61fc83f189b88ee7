#include "sim/stream/recording.h"

#include "base/error.h"

namespace cubesim {

class RecordedKernel::Recorder : public InstructionSource {
 public:
  Recorder(std::unique_ptr<InstructionSource> original, Stream& stream, int64_t& room)
      : original_(std::move(original)), stream_(stream), room_(room) {
    stream_ = {};
  }

  bool next(Issued& op) override {
    const bool more = original_->next(op);
    if (const auto failed = failed_checks(); !failed.empty())
      stream_.failed_checks[stream_.ops.size()].assign(failed.begin(), failed.end());
    if (more) {
      if (--room_ < 0)
        fail(
            "the run must be recorded to be timed again, and is past the limit of {} instructions for that; "
            "use a smaller problem",
            kMostRecorded);
      stream_.ops.push_back(op);
      return true;
    }
    stream_.statements = original_->statements();
    stream_.fault = original_->fault();
    stream_.complete = true;
    return false;
  }
  void deliver(Scalar value) override { original_->deliver(value); }
  int64_t statements() const override { return original_->statements(); }
  std::optional<ScalarFault> fault() const override { return original_->fault(); }
  std::span<const FailedCheck> failed_checks() const override { return original_->failed_checks(); }
  double progress() const override { return original_->progress(); }

 private:
  std::unique_ptr<InstructionSource> original_;
  Stream& stream_;
  int64_t& room_;
};

class RecordedKernel::Player : public InstructionSource {
 public:
  explicit Player(const Stream& stream) : stream_(stream) {}

  bool next(Issued& op) override {
    const auto failed = stream_.failed_checks.find(played_);
    failed_checks_ = {};
    if (failed != stream_.failed_checks.end()) failed_checks_ = failed->second;
    if (played_ == stream_.ops.size()) {
      statements_ = stream_.statements;
      return false;
    }
    op = stream_.ops[played_++];
    statements_ = op.sequence;
    return true;
  }
  void deliver(Scalar /*value*/) override {}
  int64_t statements() const override { return statements_; }
  std::optional<ScalarFault> fault() const override { return stream_.fault; }
  std::span<const FailedCheck> failed_checks() const override { return failed_checks_; }
  double progress() const override {
    return static_cast<double>(played_) / static_cast<double>(stream_.ops.size() + 1);
  }

 private:
  const Stream& stream_;
  std::span<const FailedCheck> failed_checks_;
  size_t played_ = 0;
  int64_t statements_ = 0;
};

std::unique_ptr<InstructionSource> RecordedKernel::open(const BlockId& block) {
  Stream& stream = streams_[block];
  if (stream.complete) return std::make_unique<Player>(stream);
  return std::make_unique<Recorder>(original_.open(block), stream, room_);
}

}  // namespace cubesim
