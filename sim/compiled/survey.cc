#include "sim/compiled/survey.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/child.h"
#include "base/error.h"

namespace cubesim {
namespace {

using cxx::KernelKind;

constexpr double kSurveyPatience = 1;
// A core that polls for another's result would wait for ever here.
constexpr int64_t kMostPolls = 10'000;
constexpr int64_t kBlocksInStepLimit = 100;

bool crosses_cores(const Op& op, CoreKind kind) {
  return op.out().space == (kind == CoreKind::kCube ? Space::kUb : Space::kL1);
}

// Whether a kernel that issues this needs that kind of core. Both kinds run the code that has no guard.
bool needs_its_core(const Op& op) {
  if (op.def->sync == Sync::kNone) return op.pipe != Pipe::kScalar;
  const auto scope = op.word<Scope>(Attr::kScope);
  return op.def->sync == Sync::kCrossSet && (scope == Scope::kGroup || scope == Scope::kOne);
}

class Surveyor : public Guest {
 public:
  Surveyor(Machine& machine, const CoreTask& task, Survey& survey)
      : Guest(machine, task, kSurveyPatience),
        kind_(task.kind),
        deducing_(task.core.kernel == KernelKind::kUnmarked),
        survey_(survey) {}

  // False if it was cut short.
  bool run() {
    try {
      resume();
    } catch (const InputError&) {
      return false;  // the real run will say where
    }
    return !fibre().trap() && !cut_short_;
  }
  bool has_work() const { return has_work_; }

 private:
  int64_t issue(const char* instruction, Fields fields) override {
    charge_step(++steps_, 0, machine().limits);
    const Form& form = machine().forms.of(instruction, fields);
    if (!form.is_for(kind_)) return 0;
    const Op& constant = form.constant_part();
    has_work_ |= needs_its_core(constant);
    if (has_work_ && deducing_) abandon();
    form.require_runnable();
    survey_.traits.shares_buffers |= crosses_cores(constant, kind_);
    if (constant.def->read != nullptr) return read(form, fields);
    if (form.touches_gm() && fill(form, fields)) note_uses();
    return 0;
  }

  bool fill(const Form& form, Fields fields) {
    return !form.fill(fields, machine().memory, op_) && !does_nothing(op_) &&
           std::ranges::all_of(op_.operands,
                               [](const auto& entry) { return has_sane_fields(entry.value.tile); });
  }

  int64_t read(const Form& form, Fields fields) {
    const int64_t address = fields[0].operand->address;
    polls_ = address == std::exchange(last_read_, address) ? polls_ + 1 : 0;
    if (polls_ > kMostPolls) {
      cut_short_ = true;
      abandon();
    }
    survey_.traits.reads_results |= !form.touches_gm();
    if (!form.touches_gm() || !fill(form, fields)) return 0;
    note_uses();
    const Buffer& buffer = machine().memory.buffers()[op_.a().argument];
    return Bytes(Geometry(op_.a()).end_byte()) <= buffer.size ? op_.def->read(op_, buffer.bytes).integer()
                                                              : 0;
  }

  void note_uses() {
    if (deducing_) return;  // the blocks' indices may not be those of the real run
    op_.for_each_access([&](const TileUse& access) {
      if (access.tile.space != Space::kGm) return;
      BufferUse& use = survey_.uses[access.tile.argument];
      (access.writes() ? use.written : op_.pipe == Pipe::kScalar ? use.read_as_scalar : use.read) = true;
      use.end = std::max(use.end, Bytes(Geometry(access.touched()).end_byte()));
      if (!use.type && op_.pipe != Pipe::kScalar) use.type = access.tile.type;
    });
  }

  void declare(KernelKind kind) override {
    if (!deducing_) return;
    survey_.traits.kind = kind;
    abandon();
  }
  void report(Severity severity, FindingKind /*kind*/, std::string /*message*/) override {
    if (severity == Severity::kError && !deducing_) survey_.traits.complete = false;
  }
  std::string place() override { return ""; }  // the tool that finds lines is the parent's

  CoreKind kind_;
  bool deducing_;
  Survey& survey_;
  Op op_;
  int64_t steps_ = 0, polls_ = 0, last_read_ = -1;
  bool has_work_ = false, cut_short_ = false;
};

// A pass that is cut short counts as working, so that the real run meets what is wrong with it.
KernelKind deduce_kind(Machine& machine, const KernelCall& call) {
  Survey survey;
  PerCoreKind<bool> works{};
  for (int64_t block = 0; block < call.blocks * std::ssize(call.tasks); ++block) {
    for (const CoreTask& task : tasks_of(call, KernelKind::kUnmarked, block, machine.chip)) {
      if (works[task.kind]) continue;
      Surveyor surveyor(machine, task, survey);
      works[task.kind] = !surveyor.run() || surveyor.has_work();
      if (survey.traits.kind != KernelKind::kUnmarked) return survey.traits.kind;
    }
  }
  if (works[CoreKind::kCube]) return works[CoreKind::kVector] ? KernelKind::kMix : KernelKind::kCube;
  return call.function[CoreKind::kVector].callable != nullptr ? KernelKind::kVector : KernelKind::kCube;
}

}  // namespace

void charge_step(int64_t of_block, int64_t of_launch, const MachineLimits& limits) {
  if (of_launch > limits.steps)
    fail("the launch is past the limit of {} steps; check the loop bounds, or raise --max-steps",
         limits.steps);
  if (of_block > limits.steps / kBlocksInStepLimit) {
    fail(
        "one core's block is past the limit of {} instructions; look for an endless loop, or raise "
        "--max-steps, "
        "which is {} times that",
        limits.steps / kBlocksInStepLimit, kBlocksInStepLimit);
  }
}

std::vector<CoreTask> tasks_of(const KernelCall& call, KernelKind kind, int64_t block, const Chip& chip) {
  std::vector<CoreTask> tasks;
  const auto add = [&](CoreKind core, int64_t subblock, int64_t subblocks) {
    if (call.function[core].callable == nullptr) return;
    tasks.push_back({core,
                     {kind, block % call.blocks, call.blocks, subblock, subblocks},
                     call.function[core],
                     call.tasks[block / call.blocks]});
  };
  if (kind != KernelKind::kVector) add(CoreKind::kCube, 0, 1);
  const int vectors = kind == KernelKind::kMix || kind == KernelKind::kUnmarked ? chip.vectors_per_core : 1;
  for (int subblock = 0; kind != KernelKind::kCube && subblock < vectors; ++subblock)
    add(CoreKind::kVector, subblock, vectors);
  return tasks;
}

void Survey::merge(const Survey& other) {
  traits.reads_results |= other.traits.reads_results;
  traits.complete &= other.traits.complete;
  uses.resize(std::max(uses.size(), other.uses.size()));
  for (size_t i = 0; i < other.uses.size(); ++i) {
    const BufferUse& more = other.uses[i];
    uses[i] = {uses[i].read || more.read, uses[i].written || more.written,
               uses[i].read_as_scalar || more.read_as_scalar, std::max(uses[i].end, more.end),
               uses[i].type ? uses[i].type : more.type};
    traits.reads_results |= uses[i].written && uses[i].read_as_scalar;
  }
}

Survey survey_here(Machine& machine, const KernelCall& call) {
  Survey survey{.traits = {.kind = deduce_kind(machine, call)},
                .uses = std::vector<BufferUse>(machine.memory.buffers().size())};
  bool cut_short = false;
  for (int64_t block = 0; block < call.blocks * std::ssize(call.tasks) && !cut_short; ++block) {
    for (const CoreTask& task : tasks_of(call, survey.traits.kind, block, machine.chip))
      cut_short |= !Surveyor(machine, task, survey).run();
  }
  survey.traits.complete &= !cut_short;
  for (const BufferUse& use : survey.uses) survey.traits.reads_results |= use.written && use.read_as_scalar;
  return survey;
}

Survey in_scratch_process(Machine& machine, const std::function<Survey()>& work) {
  const auto as_bytes = [&] {
    Fibre::after_fork();
    const int nowhere = open("/dev/null", O_RDWR);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, standard);
    const Survey survey = work();
    return std::string(reinterpret_cast<const char*>(&survey.traits), sizeof survey.traits)
        .append(reinterpret_cast<const char*>(survey.uses.data()), survey.uses.size() * sizeof(BufferUse));
  };
  Survey survey{.traits = {.kind = KernelKind::kMix, .complete = false},
                .uses = std::vector<BufferUse>(machine.memory.buffers().size())};
  try {
    const std::string bytes = in_child(as_bytes);
    std::memcpy(&survey.traits, bytes.data(), sizeof survey.traits);
    std::memcpy(static_cast<void*>(survey.uses.data()), bytes.data() + sizeof survey.traits,
                std::min(bytes.size() - sizeof survey.traits, survey.uses.size() * sizeof(BufferUse)));
  } catch (const ChildLost&) {
    return survey;  // the real run will end the same way, and say so
  }
  return survey;
}

}  // namespace cubesim
