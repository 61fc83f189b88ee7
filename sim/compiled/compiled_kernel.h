// A launch of compiled code as a source of instructions. Each core's block is a fibre.
#pragma once

#include "sim/compiled/survey.h"

namespace cubesim {

class CompiledKernel : public KernelSource {
 public:
  // The survey's uses are by position in the machine's memory.
  CompiledKernel(Machine& machine, KernelCall call, const Survey& survey);

  const KernelInfo& info() const override { return info_; }
  std::unique_ptr<InstructionSource> open(const BlockId& block) override;

 private:
  Machine& machine_;
  KernelCall call_;
  cxx::KernelKind kind_;
  KernelInfo info_;
  int64_t steps_ = 0;
};

}  // namespace cubesim
