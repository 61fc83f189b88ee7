#include <algorithm>

#include "base/text.h"
#include "driver/advice/confidence.h"
#include "driver/advice/widening.h"
#include "driver/launch/launch_program.h"
#include "driver/launch/outputs.h"
#include "driver/operations/quantisation.h"
#include "driver/progress/progress.h"
#include "driver/runs/runs.h"
#include "driver/tensors/data.h"
#include "driver/tensors/host_memory.h"
#include "driver/what_if/close_call.h"
#include "driver/what_if/what_if.h"
#include "runtime/schedule/foreign_terms.h"

namespace cubesim {
namespace {

// Each step of a K loop runs at least this many statements, and so does each load into L1.
constexpr double kLeastStatementsPerStep = 8, kLeastStatementsPerLoad = 5;

std::string describe(const Problem& problem) {
  const Gemm& gemm = problem.gemms[0];
  std::string types = fmt::format("{}{}", gemm.a.scales ? "MX " : "", name_of(gemm.a.type));
  const DType b = gemm.b.widening ? problem.type_of(gemm.b.view) : gemm.b.type;
  if (gemm.a.type != b) types += fmt::format(" x {}", name_of(b));
  std::string sizes = fmt::format("{}{}x{}x{}", gemm.batch.empty() ? "" : shape_text(gemm.batch) + " of ",
                                  gemm.m, gemm.n, gemm.k);
  if (problem.gemms.size() > 1) sizes = fmt::format("{} groups", problem.gemms.size());
  return fmt::format("{} {} -> {}", types, sizes, name_of(problem.type_of(gemm.out)));
}

void require_steps(const Problem& problem, const Lowered& lowered, const Setup& setup) {
  double steps = 0;
  for (const Scheduled& product : lowered.products) {
    const Tiling& t = product.tiling;
    const auto boxes = [&](int64_t volume) {
      return problem.gemms[product.gemm].flops() / (2 * static_cast<double>(volume));
    };
    steps += kLeastStatementsPerStep * boxes(t.m0 * t.n0 * t.k0);
    for (const Feed* feed : {&t.a, &t.b}) {
      if (!feed->kept) steps += kLeastStatementsPerLoad * boxes(t.m1 * t.n1 * feed->chunk);
    }
  }
  if (steps > static_cast<double>(setup.max_steps)) {
    fail(
        "the run needs {:.3g} steps or more, past the limit of {}; use a smaller problem or larger tiles, or "
        "raise --max-steps",
        steps, setup.max_steps);
  }
}

std::vector<Summation> summations(const Problem& problem, const Lowered& lowered, const Chip& chip) {
  std::vector<Summation> list(problem.gemms.size());
  for (const auto& [gemm, schedule, tiling] : lowered.products)
    list[gemm] = {tiling.slice, tiling.m0, tiling.n0, chip.hf32_mantissa_bits};
  return list;
}

void verify_into(Report& report, const Problem& problem, const Lowered& lowered, const OperandData& data,
                 const Setup& setup) {
  Progress progress("verifying");
  std::vector<const Tensor*> tensors;
  tensors.reserve(data.tensors.size());
  for (const TensorPtr& tensor : data.tensors) tensors.push_back(tensor.get());
  const std::vector<Summation> list = summations(problem, lowered, setup.chip);
  record(verify(problem, tensors, list,
                {setup.seed, setup.threads, [&](double fraction) { progress.show(fraction); }}),
         report);
}

void add_schedule(Report& report, const Lowered& lowered, const Target& target) {
  if (lowered.products.empty()) return;
  const Scheduled& first = lowered.products[0];
  if (const auto schedule = common_schedule(lowered)) {
    report.set_schedule(schedule->flags());
    report.set_pypto_schedule(in_pypto_terms(*schedule, first.tiling));
    report.set_catlass_schedule(in_catlass_terms(*schedule, first.tiling));
  } else {
    report.add_notes("each group has a schedule of its own; --emit shows them");
  }
  if (target.request.unit_flag.value_or(false) && !first.schedule.unit_flag)
    report.add_notes("the unit flag is off, as the fixpipe cannot use it while it writes 32-bit NZ");
  if (first.tiling.m0 > first.schedule.m.l0) {
    report.add_notes(
        fmt::format("the L0 tile has {} rows, not {}, as a move out of L1 starts on a whole fractal",
                    first.tiling.m0, first.schedule.m.l0));
  }
  if (first.tiling.slices > 1 && !target.request.split_k) {
    report.add_notes(
        fmt::format("K was split into {} slices, which is faster but sums in another order; "
                    "--split-k 1 turns that off",
                    first.tiling.slices));
  }
}

std::map<std::string, TensorPtr> outputs_of(const Problem& problem, const OperandData& data) {
  std::map<std::string, TensorPtr> outputs;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const TensorSpec& spec = problem.tensors[i];
    if (spec.use != TensorSpec::kOutput || !data.tensors[i]) continue;
    std::vector<size_t> back(spec.axis_order.size());
    for (size_t axis = 0; axis < back.size(); ++axis) back[spec.axis_order[axis]] = axis;
    outputs[spec.name] =
        back.empty() ? data.tensors[i] : std::make_shared<Tensor>(permuted(*data.tensors[i], back));
  }
  return outputs;
}

// A lowered run is changed by lowering it anew.
WhatIfScope scope_of(const Report& report, const Operation& operation, const Setup& setup,
                     const LoweringRequest& lowering) {
  WhatIfScope scope{.hand_written = false, .pinning_flags = report.schedule()};
  if (report.schedule().empty()) return {.hand_written = false, .pinning_flags = std::nullopt};
  const auto add = [&](const std::string& change, int cores, const ScheduleRequest& schedule) {
    const auto run = [&, cores, schedule](pb::WhatIf& entry) {
      Setup timing = setup.timing_only();
      timing.cores = cores;
      try {
        const Report changed = run_operation(operation, timing, {schedule, lowering.l1_share}, {}).report;
        entry.set_time_us(changed.time_us());
        entry.set_flags((cores == setup.cores ? "" : fmt::format("--cores {} ", cores)) + changed.schedule());
        return !changed.schedule().empty() && entry.flags() != report.schedule();
      } catch (const InputError&) {
        return false;  // the tiles do not fit
      }
    };
    scope.own.push_back({users_change(change), 2, run});
  };
  if (lowering.schedule.has_tiles() || lowering.schedule.buffers)
    add("use cubesim's own schedule", setup.cores, {});
  if (lowering.schedule.buffers == 1) {
    ScheduleRequest doubled = lowering.schedule;
    doubled.buffers = 2;
    add("use two buffers for each stage", setup.cores, doubled);
  } else if (setup.cores < setup.chip.cores) {
    add(fmt::format("use all {} cores", setup.chip.cores), setup.chip.cores, lowering.schedule);
  } else if (const int half = report.cores_used() / 2; half > 0) {
    add(fmt::format("use only {} cores", half), half, lowering.schedule);
  }
  return scope;
}

}  // namespace

void record(const Verdict& verdict, Report& report) {
  pb::Verification& check = *report.mutable_verification();
  check.set_passed(verdict.mismatches == 0 && verdict.inconclusive.empty());
  check.set_mismatches(verdict.mismatches);
  check.set_max_abs_error(verdict.max_abs_error);
  check.set_compared(verdict.compared);
  check.set_exact_samples(verdict.samples);
  if (verdict.mismatches > 0) check.set_first_mismatch(verdict.first_mismatch);
  if (verdict.mismatches == 0 && !verdict.inconclusive.empty()) check.set_inconclusive(verdict.inconclusive);
}

Finished run_operation(const Operation& operation, const Setup& setup, const LoweringRequest& lowering,
                       const ViewRequest& views) {
  const Problem& problem = operation.problem;
  if (views.files.out && !setup.values)
    fail("--timing-only computes no result for --out to save; drop one of them");
  if (views.files.out) require_tensor_path(*views.files.out);
  Bytes on_host;
  Bytes on_chip;
  for (const TensorSpec& spec : problem.tensors) {
    on_host += Bytes(element_count(spec.shape) * host_bytes(spec.type));
    if (spec.use != TensorSpec::kDense) on_chip += packed_size(spec.type, element_count(spec.shape));
  }
  setup.require_room(on_chip, on_host);
  const Target target = target_of(operation, setup, lowering);
  const Lowered lowered = lower(problem, target);
  require_steps(problem, lowered, setup);

  const Program& program = lowered.program;
  ProgramCall call = setup.call_of(program);
  call.saturate = false;  // the program says where
  std::vector<Shape> shapes;
  on_chip = {};
  for (const Argument& argument : program.arguments) {
    Shape& shape = shapes.emplace_back();
    for (const Expr& extent : *argument.shape) shape.push_back(*extent.constant());
    const Bytes size = call.arguments[shapes.size() - 1].size = gm_size(argument, shape);
    on_chip += size;
    if (is_repacked(argument) || std::ranges::count(problem.tensors, argument.name, &TensorSpec::name) == 0)
      on_host += size;
  }
  setup.require_room(on_chip, on_host);

  OperandData data = prepare_operands(operation, setup);
  std::vector<TensorPtr> bound;
  for (const Argument& argument : program.arguments) {
    const size_t index =
        std::ranges::find(problem.tensors, argument.name, &TensorSpec::name) - problem.tensors.begin();
    const bool workspace = index == problem.tensors.size();
    bound.push_back(!workspace     ? data.tensors[index]
                    : setup.values ? std::make_shared<Tensor>(argument.type, shapes[bound.size()])
                                   : nullptr);
  }
  HostMemory memory(call, std::move(bound));
  double flops = 0;
  for (const Gemm& gemm : problem.gemms) flops += gemm.flops();
  Setup launched = setup;
  launched.launch.grouped = problem.gemms.size() > 1;
  KeptLaunches kept(false);
  Finished finished = launch_program(call, memory, launched, views,
                                     {.flops = flops,
                                      .author = Author::kLowering,
                                      .kept = setup.what_if || setup.stands_alone ? &kept : nullptr});

  Report& report = finished.report;
  if (setup.verify) {
    verify_into(report, problem, lowered, data, setup);
    measure_losses(operation, setup, data);
  }
  // A real chip would most likely run the vendor's library, whose schedule is not ours.
  if (!target.request.has_tiles() && !finished.hung) set_time_range(report, setup.chip.timing.library_range);
  FieldTrials trials(kept, launched);
  settle_close_call(report, trials, Author::kLowering);
  explain_widening(report, problem, setup.chip);
  report.set_operation(describe(problem));
  const TensorSpec& result = problem.tensors[problem.gemms[0].out.tensor];
  for (const int64_t extent : result.logical_shape()) report.add_output_shape(extent);
  add_schedule(report, lowered, target);
  for (const std::string& note : data.notes) report.add_notes(note);
  if (data.wide_a || data.wide_b || data.quantisation.has_output_relative_rms())
    *report.mutable_quantisation() = data.quantisation;
  settle_status(report, setup.strict);
  if (setup.what_if) add_what_if(report, trials, scope_of(report, operation, setup, lowering));
  finished.outputs = outputs_of(problem, data);
  emit_program(program, views.files);
  if (views.files.out) save_tensor(*views.files.out, "out", *finished.outputs.at(result.name));
  return finished;
}

}  // namespace cubesim
