#include "driver/cxx/launch_cxx.h"

#include "driver/advice/confidence.h"
#include "driver/cxx/guarded_memory.h"
#include "driver/cxx/source_lines.h"
#include "driver/launch/series.h"
#include "driver/progress/progress.h"
#include "sim/compiled/compiled_kernel.h"

namespace cubesim {
namespace {

constexpr size_t kMaxLaunches = 10'000;

// Stands for whatever the host's code may launch, where listeners need to know the cores beforehand.
class AnyKernel : public KernelSource {
 public:
  const KernelInfo& info() const override { return info_; }
  std::unique_ptr<InstructionSource> open(const BlockId& /*block*/) override {
    broken_invariant("the launch that stands for a series never runs");
  }

 private:
  KernelInfo info_{.blocks = kMaxBlocks, .has_cube_code = true, .has_vector_code = true};
};

struct OneLaunch {
  Machine& machine;
  const Program& signature;
  CompiledKernel& kernel;
  const Survey& survey;
};

Finished simulate(const OneLaunch& what, Device& device, const Setup& setup, const ViewRequest& views,
                  const LaunchOptions& options) {
  Progress progress("simulating");
  Launch launch{.kernels = {&what.kernel},
                .buffers = what.machine.memory.buffers(),
                .cores = setup.cores,
                .values = false};
  if (setup.warm_l2) {
    if (const auto dependence = dependence_on_values(what.survey))
      fail("the timing depends on values, as {}; drop --l2 warm", *dependence);
    device.warm_up(launch);
  }
  launch.values = setup.values;
  launch.threads = setup.threads;
  launch.listeners = options.listeners;
  if (options.kept != nullptr) options.kept->record(launch);
  if (options.kept != nullptr && dependence_on_values(what.survey)) options.kept->note_steering();
  launch.progress = [&](double fraction) { progress.show(fraction); };
  Profiler profiler(setup, views, what.signature, launch);
  Finished finished = profiler.finish(device.run(launch), std::nullopt, Author::kUser);
  name_source_lines(finished.report, what.machine);
  return finished;
}

// Main, or a launcher, with each of its launches in turn on one device.
class HostRun {
 public:
  HostRun(const CxxProgram& code, const Program& signature, const Setup& setup, const ViewRequest& views,
          const LaunchOptions& options)
      : code_(code),
        machine_(code.machine()),
        signature_(signature),
        setup_(setup),
        kept_(options.kept),
        whole_{.kernels = {&any_kernel_},
               .buffers = std::vector<Buffer>(kMaxAllocations),
               .cores = setup.cores,
               .listeners = options.listeners},
        device_(setup.chip, Device::size_for(whole_, setup.chip)),
        totals_(setup_, views, signature, whole_) {
    if (kept_ != nullptr) kept_->warm_each_alone();
  }

  Device& device() { return device_; }

  Finished run(HostCode& host) {
    while (launches_.empty() || !launches_.back().hung) {
      const HostCode::Request* launch = host.next_launch();
      if (launch == nullptr) break;
      const CallSite& site = machine_.sites.at(launch->frames);
      if (launches_.size() == kMaxLaunches)
        fail("{}: there are more launches than the limit of {}; make fewer", text_of(site.chain[0]),
             kMaxLaunches);
      run_launch(located(text_of(site.chain[0]), [&] { return code_.call_of(*launch); }), *launch->kernel);
    }
    return totals();
  }

 private:
  // An allocation goes by the name of the parameter that it was last passed as.
  void name_buffers(const KernelCall& call, const cxx::Callable& kernel) {
    const std::vector<std::string> names = code_.parameter_names_of(call.name);
    for (size_t i = 0; i < std::min(names.size(), kernel.count); ++i) {
      const cxx::Parameter::Kind kind = kernel.parameters[i].kind;
      if ((kind != cxx::Parameter::kPointer && kind != cxx::Parameter::kUntypedPointer) || names[i].empty())
        continue;
      const auto position = machine_.memory.find(*static_cast<const uintptr_t*>(call.tasks[0][i]));
      if (position && *position >= signature_buffers() && !machine_.memory.is_constant(*position))
        machine_.memory.buffers()[*position].name = names[i];
    }
  }

  size_t signature_buffers() const {
    return std::ranges::count(signature_.arguments, false, &Argument::is_scalar);
  }

  void require_values_for(const Survey& survey) {
    const auto dependence = dependence_on_values(survey);
    if (setup_.values || !dependence) return;
    if (!launches_.empty())
      fail("{}: the timing of launch {} depends on values, as {}; drop --timing-only", signature_.file,
           launches_.size() + 1, *dependence);
    setup_.values = true;
    notes_.push_back("values were computed and checked for hazards in spite of --timing-only, because " +
                     *dependence);
  }

  void run_launch(const KernelCall& call, const cxx::Callable& callable) {
    name_buffers(call, callable);
    place_buffers(machine_.memory, device_);
    const Survey survey = in_scratch_process(machine_, [&] { return survey_here(machine_, call); });
    require_values_for(survey);
    // The report adds the first launch's cost, and the later ones are gaps.
    CompiledKernel kernel(machine_, call, survey);
    const Cycles start =
        end_ + setup_.chip.cycles_in(launches_.empty() ? 0 : setup_.launch_us({.kernels = {&kernel}}));
    InSeriesTime in_series_time(whole_.listeners, start);
    totals_.begin_part(launch_title(launches_.size(), call.name), "", start);
    Finished& launched =
        launches_.emplace_back(simulate({machine_, signature_, kernel, survey}, device_, setup_, {},
                                        {.listeners = {&in_series_time}, .kept = kept_}));
    launched.source.clear();
    launched.report.set_name(call.name);
    launched.report.set_tasks(1);
    launched.report.set_start_cycle(start.count());
    settle_status(launched.report, setup_.strict);
    end_ = start + Cycles(launched.report.cycles());
    totals_.end_part(end_);
  }

  Finished totals() {
    const bool hung = !launches_.empty() && launches_.back().hung;
    Finished finished = totals_.finish({.cycles = end_, .finished = !hung}, std::nullopt, Author::kUser);
    Report& report = finished.report;
    for (const std::string& note : notes_) report.add_notes(note);
    if (launches_.empty()) {
      report.mutable_findings(0)->set_message(
          fmt::format("{} launched no kernel, so this run shows nothing about one.", code_.name()));
      return finished;
    }
    set_launch_cost(launches_[0].report.launch_us(), report);
    add_launches(std::move(launches_), finished);
    drop_repeated_findings(report);
    if (report.launches_size() > 1) return finished;
    const Report& only = report.launches(0);
    report.set_verdict(only.verdict());
    *report.mutable_pipes() = only.pipes();
    *report.mutable_lines() = only.lines();
    *report.mutable_tensors() = only.tensors();
    *report.mutable_critical_path() = only.critical_path();
    return finished;
  }

  // It depends on the kind of the first kernel, which the totals could not know.
  void set_launch_cost(double launch_us, Report& report) const {
    report.set_launch_us(launch_us);
    report.set_time_us(setup_.chip.microseconds(end_) + launch_us);
    report.set_tflops(report.time_us() > 0 ? static_cast<double>(report.flops()) / report.time_us() / 1e6
                                           : 0);
    if (!launches_.back().hung) set_time_range(report, setup_.chip.timing.kernel_range);
  }

  // A loop of launches has the same mistake in each.
  static void drop_repeated_findings(Report& report) {
    google::protobuf::RepeatedPtrField<pb::Finding> kept;
    std::map<std::string, pb::Finding*> firsts;
    for (const pb::Finding& finding : report.findings()) {
      std::string key = finding.kind() + finding.severity();
      for (const pb::Place& place : finding.places()) key += place.SerializeAsString();
      pb::Finding*& first = firsts[key];
      if (first == nullptr) {
        first = &(*kept.Add() = finding);
      } else {
        first->set_count(first->count() + finding.count());
      }
    }
    report.mutable_findings()->Swap(&kept);
  }

  const CxxProgram& code_;
  Machine& machine_;
  const Program& signature_;
  Setup setup_;
  KeptLaunches* kept_;
  AnyKernel any_kernel_;
  Launch whole_;  // those who listen to all the launches; it never runs
  Device device_;
  Profiler totals_;
  std::vector<Finished> launches_;
  Notes notes_;
  Cycles end_;
};

void add_host_failure(Report& report, const std::string& message, const CallSite* site) {
  // An error in a kernel is its likely cause, and stays ahead of it.
  auto& findings = *report.mutable_findings();
  pb::Finding& finding = *findings.Add();
  finding.set_kind("host");
  mark_as_error(finding);
  finding.set_message(message);
  finding.set_count(1);
  if (site != nullptr) set_place(*site, finding);
  std::stable_partition(findings.begin(), findings.end(), is_error);
}

// `status` is what the host's code returned, if it did.
void judge_ending(const CxxProgram& code, const HostCode& host, int status, Finished& finished) {
  Report& report = finished.report;
  const std::optional<Trap>& trap = host.fibre().trap();
  const CallSite* site = trap ? &code.machine().sites.at(trap->frames) : nullptr;
  if (trap && trap->kind == Trap::kEndless)
    fail("{}: {} {}", text_of(site->chain[0]), code.name(), host.trap_text());
  const bool exited = trap && trap->kind == Trap::kExit && code.entry() == CxxProgram::Entry::kMain;
  if (finished.hung) {
    report.add_notes(fmt::format("{} was stopped at the launch that hung", code.name()));
  } else if (trap && !exited) {
    add_host_failure(report, fmt::format("{} {}.", code.name(), host.trap_text()), site);
  } else if (exited ? trap->number != 0 : status != 0) {
    const std::string ending = "main " + (exited ? host.trap_text() : fmt::format("returned {}", status));
    if (report.sync() == "unchecked" && !report.launches().empty()) {
      report.add_notes(ending + ", which is excused, as --timing-only gives it no results");
    } else {
      add_host_failure(report, ending + ".", site);
    }
  }
}

}  // namespace

std::optional<std::string> dependence_on_values(const Survey& survey) {
  if (!survey.traits.reads_results) return std::nullopt;
  return "the kernel's C++ reads values that it has computed";
}

Finished launch_function(const CxxProgram& code, const BoundCxx& bound, ArgumentMemory& memory,
                         const Setup& setup, const ViewRequest& views, const LaunchOptions& options) {
  Machine& machine = code.machine();
  const ProgramCall& call = bound.bound.call;
  GuardedMemory guarded(machine, memory);
  Finished finished;
  if (code.entry() == CxxProgram::Entry::kKernel) {
    const int64_t blocks = call.blocks_of(call.program->kernels[0]);
    Device device(setup.chip, {static_cast<int>(std::min<int64_t>(blocks, setup.cores)),
                               bound.survey.traits.kind != cxx::KernelKind::kCube});
    guarded.place(device);
    const CallArguments arguments(code, call);
    CompiledKernel kernel(machine, arguments.kernel_call(), bound.survey);
    finished = simulate({machine, *call.program, kernel, bound.survey}, device, setup, views, options);
  } else {
    HostRun run(code, *call.program, setup, views, options);
    guarded.place(run.device());
    const CallArguments arguments(code, call);
    HostCode launcher(machine, [&] { arguments.call_launcher(); });
    finished = run.run(launcher);
    judge_ending(code, launcher, 0, finished);
  }
  guarded.write_back();
  add_sources(finished, machine);
  return finished;
}

Finished launch_main(const CxxProgram& code, const Program& signature, const CxxRequest& request,
                     const Setup& setup, const ViewRequest& views, KeptLaunches* kept) {
  Machine& machine = code.machine();
  machine.add_constants();
  HostRun run(code, signature, setup, views, {.kept = kept});
  int status = 0;
  HostCode main(machine, [&] {
    status = code.call_main(request.main_arguments);
    code.finish_main();
  });
  Finished finished = run.run(main);
  if (main.fibre().trap() && main.fibre().trap()->kind == Trap::kExit)
    Guest(machine, [&] { code.finish_main(); }).resume();
  judge_ending(code, main, status, finished);
  add_sources(finished, machine);
  return finished;
}

}  // namespace cubesim
