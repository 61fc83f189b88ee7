#include "sim/compiled/compiled_kernel.h"

#include "base/error.h"
#include "isa/program/program.h"
#include "sim/stream/compiler_sync.h"

namespace cubesim {
namespace {

using cxx::KernelKind;

constexpr double kPatience = 5;
// Switching fibres costs two system calls, so the code runs this many instructions ahead.
constexpr size_t kBatch = 48;

class CompiledBlock : public InstructionSource, private Guest {
 public:
  CompiledBlock(Machine& machine, const CoreTask& task, int64_t block, int64_t& launch_steps)
      : Guest(machine, task, kPatience), kind_(task.kind), block_(block), launch_steps_(launch_steps) {}

  bool next(Issued& op) override {
    failed_.clear();
    if (taken_ == ready_) run_on();
    if (taken_ == ready_) return false;
    std::swap(op, batch_[taken_++]);
    return true;
  }
  void deliver(Scalar value) override { delivered_ = value; }
  int64_t statements() const override { return statements_; }
  std::optional<ScalarFault> fault() const override { return fault_; }
  std::span<const FailedCheck> failed_checks() const override { return failed_; }
  double progress() const override { return fibre().ended() ? 1 : 0; }

 private:
  void run_on() {
    taken_ = ready_ = 0;
    if (fibre().ended()) return;
    resume();
    const std::optional<Trap>& trap = fibre().trap();
    if (!trap) return;
    const CallSite& site = machine().sites.at(trap->frames);
    if (trap->kind == Trap::kEndless) fail("{}: block {} {}", text_of(site.chain[0]), block_, trap_text());
    fault_ = {site.site.place, "The kernel " + trap_text()};
  }

  std::optional<BadPointer> fill(const Form& form, Fields fields, Issued& op) {
    if (form.touches_gm()) return form.fill(fields, machine().memory, op);
    inputs_ = {static_cast<int64_t>(kind_)};
    form.add_inputs(fields, inputs_);
    machine().repeats.fill_in(
        &form, inputs_.size(), [&](size_t i) { return inputs_[i]; }, op,
        [&](Op& fresh) { form.fill(fields, machine().memory, fresh); });
    return std::nullopt;
  }

  int64_t issue(const char* instruction, Fields fields) override {
    charge_step(++steps_, ++launch_steps_, machine().limits);
    const Form& form = machine().forms.of(instruction, fields);
    if (!form.is_for(kind_)) return 0;
    form.require_runnable();
    if (ready_ == batch_.size()) batch_.emplace_back();
    Issued& op = batch_[ready_];
    if (const std::optional<BadPointer> bad = fill(form, fields, op)) {
      if (does_nothing(op)) return 0;
      report(Severity::kError, bad->kind, fmt::format("{}: {}", instruction, bad->cause));
      abandon();
    }
    op.site = &call_site().site;
    op.sequence = ++statements_;
    op.block = block_;
    delivered_ = {};
    // What follows a wait of the scalar unit may look at memory, so it must not run before its time.
    if (++ready_ == kBatch || op.pipe == Pipe::kScalar) suspend();
    return delivered_.integer();
  }

  void report(Severity severity, FindingKind kind, std::string message) override {
    const Place& place = call_site().site.place;
    const auto is_same = [&](const FailedCheck& one) {
      return one.place == place && one.kind == kind && one.severity == severity;
    };
    if (std::ranges::none_of(failed_, is_same))
      failed_.push_back({place, severity, kind, std::move(message)});
  }

  CoreKind kind_;
  int64_t block_;
  int64_t& launch_steps_;
  int64_t steps_ = 0, statements_ = 0;
  std::vector<int64_t> inputs_;
  std::vector<Issued> batch_;
  size_t ready_ = 0, taken_ = 0;
  Scalar delivered_;
  std::vector<FailedCheck> failed_;
  std::optional<ScalarFault> fault_;
};

KernelInfo kernel_info(const KernelCall& call, const KernelTraits& traits) {
  const auto has = [&](CoreKind kind) { return call.function[kind].callable != nullptr; };
  KernelInfo info{.name = call.name,
                  .blocks = call.blocks * std::ssize(call.tasks),
                  .has_cube_code = traits.kind != KernelKind::kVector && has(CoreKind::kCube),
                  .has_vector_code = traits.kind != KernelKind::kCube && has(CoreKind::kVector),
                  .per_vector_core = traits.kind == KernelKind::kVector,
                  .shares_buffers = traits.shares_buffers,
                  .one_vector_core = traits.kind == KernelKind::kMixOneVector,
                  .reads_host_bytes = true};
  if (info.blocks > kMaxBlocks)
    fail("{} has {} blocks, past the limit of {}; loop inside the kernel", call.name, info.blocks,
         kMaxBlocks);
  if (!info.has_cube_code && !info.has_vector_code)
    fail("{} is declared for one kind of core, and compiled only for the other; check its #if", call.name);
  return info;
}

}  // namespace

CompiledKernel::CompiledKernel(Machine& machine, KernelCall call, const Survey& survey)
    : machine_(machine),
      call_(std::move(call)),
      kind_(survey.traits.kind),
      info_(kernel_info(call_, survey.traits)) {
  info_.writes.resize(machine.memory.buffers().size(), !survey.is_sure());
  for (size_t i = 0; i < std::min(survey.uses.size(), info_.writes.size()); ++i) {
    if (survey.uses[i].written) info_.writes[i] = true;
  }
}

std::unique_ptr<InstructionSource> CompiledKernel::open(const BlockId& block) {
  for (const CoreTask& task : tasks_of(call_, kind_, block.block, machine_.chip)) {
    if (task.kind != block.kind || task.core.subblock != block.subblock) continue;
    std::unique_ptr<InstructionSource> source =
        std::make_unique<CompiledBlock>(machine_, task, block.block, steps_);
    return block.kind == CoreKind::kVector ? with_compiler_sync(std::move(source), machine_.chip)
                                           : std::move(source);
  }
  broken_invariant("a device opens only the blocks that a kernel has");
}

}  // namespace cubesim
