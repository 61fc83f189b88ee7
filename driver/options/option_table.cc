// Every option, defined once: its name, its verbs, the field that it fills, its form, its default and its
// help. Flags, CSV columns, suite keys and Python keywords are all these names. --help lists them in this
// order.
#include <type_traits>

#include "driver/options/values.h"
#include "sim/interpreter/program_call.h"

namespace cubesim::forms {
namespace {

constexpr uint16_t kSimulating = kMatmul | kRun | kSweep | kCheck | kTune | kCalibrate;
constexpr uint16_t kReporting = kMatmul | kRun | kSweep | kCheck | kTune;
constexpr uint16_t kOperation = kMatmul | kSweep | kTune | kCalibrate;
constexpr size_t kMaxGroups = 1024;

struct Destination {
  OptionInfo::Kind kind;
  std::any fill;
};

// With no default stated, a field is empty, zero or off unless its option is given.
template <class Request, class Field, class Value>
Destination into(Field Request::*field, const ValueForm<Value>& form,
                 const std::type_identity_t<Field>& fallback = {}) {
  const Fill<Request> fill = [=](Request& request, const Given& given) {
    request.*field = given.present() ? static_cast<Field>(form.read(given)) : fallback;
  };
  return {form.kind, fill};
}

template <class Request, class Field, class Value>
Destination into(IfNeeded<Field> Request::*field, const ValueForm<Value>& form) {
  const Fill<Request> fill = [=](Request& request, const Given& given) {
    try {
      if (given.present()) (request.*field).value = form.read(given);
    } catch (const InputError& error) {
      (request.*field).complaint = error.what();
    }
  };
  return {form.kind, fill};
}

// An option of a whole command.
OptionInfo command_option(const char* name, const char* value, uint16_t verbs, const Destination& destination,
                          const char* help) {
  return {.name = name,
          .kind = destination.kind,
          .value = value,
          .verbs = verbs,
          .per_row = false,
          .help = help,
          .fill = destination.fill};
}

// One that a row of a workload or a case of a suite may also set.
OptionInfo row_option(const char* name, const char* value, uint16_t verbs, const Destination& destination,
                      const char* help) {
  OptionInfo option = command_option(name, value, verbs, destination, help);
  option.per_row = true;
  return option;
}

std::vector<OptionInfo> matmul_options() {
  const auto formats = one_of<GmFormat>({{"nd", GmFormat::kNd}, {"nz", GmFormat::kNz}});
  const auto sides = one_of<std::optional<MatmulSide>>(
      {{"none", std::nullopt}, {"a", MatmulSide::kA}, {"b", MatmulSide::kB}});
  const auto hf32_modes = one_of<Hf32>({{"off", Hf32::kOff},
                                        {"rint", Hf32::kNearestEven},
                                        {"round", Hf32::kNearestAway},
                                        {"trunc", Hf32::kTruncate}});
  const auto libraries = one_of<Library>({{"none", Library::kNone},
                                          {"pypto", Library::kPypto},
                                          {"ttnn", Library::kTtnn},
                                          {"popxl", Library::kPopxl}});
  return {
      row_option("a", "OPERAND", kOperation, into(&OperandRequest::a, operand()),
                 "x.npy, model.safetensors:NAME, or a shape such as 4x128x256"),
      row_option("b", "OPERAND", kOperation, into(&OperandRequest::b, operand()),
                 "likewise; NumPy's matmul rules apply"),
      row_option("m", "M", kOperation, into(&MatmulRequest::m, whole(0, kMaxExtent)),
                 "with --n and --k, instead of --a and --b"),
      row_option("n", "N", kOperation, into(&MatmulRequest::n, whole(0, kMaxExtent)), "the result's columns"),
      row_option("k", "K", kOperation, into(&MatmulRequest::k, whole(0, kMaxExtent)),
                 "the length of each sum"),
      row_option("batch", "B", kOperation, into(&MatmulRequest::batch, extents({.longest = kMaxRank - 2})),
                 "batches both generated operands, as in 8 or 2x4"),
      row_option("groups", "M1,M2,...", kOperation,
                 into(&MatmulRequest::groups, extents({.longest = kMaxGroups})),
                 "grouped GEMM: the rows of A that each matrix of B takes"),
      row_option("valid", "MxNxK", kOperation,
                 into(&MatmulRequest::valid, extents({.shortest = 3, .longest = 3})),
                 "only this corner counts; the rest of the result is zero"),
      row_option("dtype", "TYPE", kOperation, into(&MatmulRequest::type, dtype()),
                 "of A and B (default: the file's, else f16)"),
      row_option("a-dtype", "TYPE", kOperation, into(&MatmulRequest::a_type, dtype()), "of A alone"),
      row_option("b-dtype", "TYPE", kOperation, into(&MatmulRequest::b_type, dtype()), "of B alone"),
      row_option("bias-dtype", "TYPE", kOperation, into(&MatmulRequest::bias_type, dtype()),
                 "default: the file's, else that of the sums"),
      row_option("out-dtype", "TYPE", kOperation, into(&MatmulRequest::out_type, dtype()),
                 "default: the inputs', but s32 for integers and f32 for small floats"),
      row_option("acc-dtype", "TYPE", kOperation, into(&MatmulRequest::sum_type, dtype()),
                 "of the partial sums (default: the chip's widest)"),
      row_option("trans-a", "", kOperation, into(&MatmulRequest::transpose_a, switch_on()),
                 "A's last two axes are stored swapped"),
      row_option("trans-b", "", kOperation, into(&MatmulRequest::transpose_b, switch_on()), "B's are"),
      row_option("batch-inner", "", kOperation, into(&MatmulRequest::batch_inner, switch_on()),
                 "A is [M,B,K] and the result [M,B,N]"),
      row_option("a-format", "nd|nz", kOperation, into(&MatmulRequest::a_format, formats, GmFormat::kNd),
                 "how A lies in GM"),
      row_option("b-format", "nd|nz", kOperation, into(&MatmulRequest::b_format, formats, GmFormat::kNd),
                 "how B does"),
      row_option("out-format", "nd|nz", kOperation, into(&MatmulRequest::out_format, formats, GmFormat::kNd),
                 "how the result does"),
      row_option("sparse", "a|b", kOperation, into(&MatmulRequest::sparse, sides),
                 "that operand keeps 2 of each 4 values along K"),
      row_option("bias", "OPERAND", kOperation, into(&OperandRequest::bias, operand()),
                 "a row, added through the bias table; `true` generates one of N"),
      row_option("relu", "", kOperation, into(&MatmulRequest::relu, switch_on()), "in the fixpipe"),
      row_option("activation", "NAME[:P,Q]", kOperation, into(&MatmulRequest::activation, activation()),
                 "relu, gelu, silu, tanh, clamp:-1,1 and others"),
      row_option("alpha", "X", kOperation, into(&MatmulRequest::alpha, complex(), 1.0),
                 "multiplies A B; may be complex, as in 1+2j"),
      row_option("beta", "X", kOperation, into(&MatmulRequest::beta, complex()), "multiplies C (default: 1)"),
      row_option("c", "OPERAND", kOperation, into(&OperandRequest::c, operand()), "added to the product"),
      row_option("quant-scale", "X", kOperation, into(&MatmulRequest::quant_scale, real()),
                 "the fixpipe's scale for the whole tensor"),
      row_option("quant-scales", "OPERAND", kOperation, into(&MatmulRequest::quant_scales, operand()),
                 "one for each column: f32 values or 64-bit quant words"),
      row_option("quant-offset", "N", kOperation,
                 into(&MatmulRequest::quant_offset, whole(INT32_MIN, INT32_MAX), 0),
                 "added to an 8-bit integer result"),
      row_option("token-scales", "OPERAND", kOperation, into(&MatmulRequest::token_scales, operand()),
                 "one f32 for each row; --quant-scales are then f32 too"),
      row_option("weight-scales", "OPERAND", kOperation, into(&MatmulRequest::weight_scales, operand()),
                 "of a narrow B: [1,N], [K/128,N] or [K/128,N/128]"),
      row_option("weight-zeros", "OPERAND", kOperation, into(&MatmulRequest::weight_zeros, operand()),
                 "taken from B before its scales, and of their shape"),
      row_option("quantise", "", kOperation, into(&MatmulRequest::quantise, switch_on()),
                 "scale wide operands into --a-dtype and --b-dtype, and report the error"),
      row_option("group-size", "N", kOperation, into(&MatmulRequest::group_size, whole(1, kMaxExtent)),
                 "how many weights along K share a scale"),
      row_option("a-scale", "OPERAND", kOperation, into(&OperandRequest::a_scale, operand()),
                 "MX block scales, [M,G,2] or [M,K/32]"),
      row_option("b-scale", "OPERAND", kOperation, into(&OperandRequest::b_scale, operand()),
                 "[G,N,2] or [K/32,N]"),
      row_option("trans-a-scale", "", kOperation, into(&MatmulRequest::transpose_a_scale, switch_on()),
                 "A's scales are [G,M,2]"),
      row_option("trans-b-scale", "", kOperation, into(&MatmulRequest::transpose_b_scale, switch_on()),
                 "B's are [N,G,2]"),
      row_option("mx", "", kOperation, into(&MatmulRequest::mx, switch_on()),
                 "generate the scales, or quantise wider operand files"),
      row_option("hf32", "rint|round", kOperation, into(&MatmulRequest::hf32, hf32_modes, Hf32::kOff),
                 "reduced-precision f32"),
      row_option("log2-scale", "N", kOperation, into(&MatmulRequest::log2_scale, whole(INT32_MIN, INT32_MAX)),
                 "PopXL's power-of-two scale"),
      row_option("rules", "pypto|ttnn|popxl", kOperation,
                 into(&MatmulRequest::library, libraries, Library::kNone),
                 "also refuse what that library refuses"),
  };
}

std::vector<OptionInfo> lowering_options() {
  const auto residents =
      one_of<Resident>({{"none", Resident::kNone}, {"a", Resident::kA}, {"b", Resident::kB}});
  return {
      row_option("tile-m", "L0[,L1]", kOperation, into(&ScheduleRequest::m, tile_levels()), "tiles along M"),
      row_option("tile-n", "L0[,L1]", kOperation, into(&ScheduleRequest::n, tile_levels()), "along N"),
      row_option("tile-k", "L0[,AL1[,BL1]]", kOperation, into(&ScheduleRequest::k, k_tile_levels()),
                 "along K"),
      row_option("core-tile", "MxN", kOperation, into(&ScheduleRequest::core, core_tile()),
                 "the block of the result that is dealt to a core at a time"),
      row_option("buffers", "1|2", kOperation, into(&ScheduleRequest::buffers, whole(1, 2)),
                 "the most buffers for each stage"),
      row_option("unit-flag", "on|off", kOperation, into(&ScheduleRequest::unit_flag, on_or_off()),
                 "overlap the cube and the fixpipe"),
      row_option("swizzle", "N", kOperation, into(&ScheduleRequest::swizzle, whole(1, kMaxExtent)),
                 "walk bands of N block rows column by column; 1 is row order"),
      row_option("turn-back", "on|off", kOperation, into(&ScheduleRequest::turn_back, on_or_off()),
                 "walk every other band backwards"),
      row_option("split-tail", "on|off", kOperation, into(&ScheduleRequest::split_tail, on_or_off()),
                 "cut the last wave's tiles up among the idle cores"),
      row_option("split-k", "N|tile", kOperation, into(&ScheduleRequest::split_k, k_slices()),
                 "N slices of K, or one for each L1 tile"),
      row_option("resident", "none|a|b", kOperation, into(&ScheduleRequest::resident, residents),
                 "keep that operand's tiles in L1 over all of K"),
      row_option("memory-proportion", "X", kOperation, into(&LoweringRequest::l1_share, share(), 1.0),
                 "the share of L1 that the schedule may take"),
      command_option("out", "FILE", kMatmul | kSweep | kTune | kCalibrate, into(&OutputRequest::out, text()),
                     "save the result, as .npy or .safetensors; for calibrate, the chip"),
      command_option("emit", "FILE", kMatmul | kRun | kTune | kSweep, into(&OutputRequest::emit, text()),
                     "save the program, as .tile or .pb"),
  };
}

std::vector<OptionInfo> program_options() {
  return {
      row_option("program", "FILE", 0, into(&RunRequest::program, input_file()),
                 "in a workload or a suite: run this instead of a matmul"),
      row_option("arg", "NAME=VALUE", kRun | kTune, into(&RunRequest::arguments, operand_assignments()),
                 "bind an argument (by name or position) or a const to a number, an OPERAND or TYPE[SHAPE]"),
      row_option("blocks", "N", kRun | kTune, into(&RunRequest::blocks, whole(1, kMaxBlocks)),
                 "how many blocks to launch"),
      row_option("kernel", "NAME", kRun | kTune, into(&RunRequest::kernel, text()),
                 "run only this kernel or function"),
      command_option("save", "NAME=FILE", kRun, into(&OutputRequest::save, assignments()),
                     "save an argument after the run"),
      row_option("expect", "NAME=FILE", kRun | kTune, into(&RunRequest::expected, operand_assignments()),
                 "compare an argument with a file, or with an expression such as relu(matmul(a,b.T)+bias)"),
      row_option("rtol", "X", kRun | kTune, into(&RunRequest::rtol, real()),
                 "relative tolerance (default: exact for a file; the rounding bound for an expression)"),
      row_option("atol", "X", kRun | kTune, into(&RunRequest::atol, real()), "absolute tolerance"),
      row_option("include", "DIR", kRun | kTune, into(&CxxRequest::includes, paths()),
                 "C++: look for headers there; also -I"),
      row_option("define", "NAME[=VALUE]", kRun | kTune, into(&CxxRequest::defines, words()),
                 "C++: define a macro; also -D"),
      row_option("source", "FILE", kRun | kTune, into(&CxxRequest::sources, paths()),
                 "C++: build this file too; or list it after the first"),
      row_option("main-arg", "WORD", kRun | kTune, into(&CxxRequest::main_arguments, words()),
                 "C++: an argument for main; or put them all after --"),
      row_option("max-seconds", "X", kRun | kTune,
                 into(&CxxRequest::max_seconds, positive(), kDefaultMaxSeconds),
                 "C++: the limit on CPU time that main takes between launches (default: 120)"),
  };
}

std::vector<OptionInfo> workload_options() {
  const auto fp8_meanings = one_of<Fp8Meaning>({{"ocp", Fp8Meaning::kOcp}, {"fnuz", Fp8Meaning::kFnuz}});
  return {
      command_option("list", "", kSweep | kCheck, into(&WorkloadRequest::list, switch_on()),
                     "only name the rows"),
      command_option("filter", "REGEX", kSweep | kCheck | kCalibrate, into(&WorkloadRequest::filter, text()),
                     "only rows whose names match"),
      command_option("limit", "N", kSweep | kCalibrate, into(&WorkloadRequest::limit, whole(1, INT64_MAX)),
                     "only the first N of those"),
      command_option("shard", "I/N", kSweep | kCheck, into(&WorkloadRequest::shard, shard()),
                     "only every Nth row, starting at I (from 0)"),
      command_option("vary", "NAME=V1,V2", kSweep | kTune, into(&WorkloadRequest::vary, assignments()),
                     "sweep: try these values of a chip field, or of `chip`; tune: of a const, macro, scalar "
                     "or `blocks`"),
      command_option("tokens", "N1,N2,...", kSweep,
                     into(&WorkloadRequest::tokens, extents({.longest = 256, .least = 1})),
                     "for a model's config.json: the tokens in a forward pass (default: 1)"),
      command_option("tp", "N", kSweep, into(&WorkloadRequest::devices, whole(1, 4096)),
                     "split that model over N devices, and run one of them (default: 1)"),
      command_option("csv", "FILE", kSweep | kCheck, into(&OutputRequest::csv, text()),
                     "write a table of the rows"),
      command_option("tensile-fp8", "ocp|fnuz", kSweep,
                     into(&WorkloadRequest::tensile_fp8, fp8_meanings, Fp8Meaning::kOcp),
                     "what F8 and B8 mean in a TensileLite file"),
      command_option("max-rows", "N", kSweep,
                     into(&WorkloadRequest::max_rows, whole(1, 100 * kDefaultMaxRows), kDefaultMaxRows),
                     "the limit on a workload's rows (default: 100000)"),
      command_option("junit", "FILE", kCheck | kSweep, into(&OutputRequest::junit, text()),
                     "write JUnit XML"),
      command_option("update-baseline", "", kCheck, into(&WorkloadRequest::update_baseline, switch_on()),
                     "store this run as the suite's baseline"),
      command_option("budget", "SECONDS", kTune | kCalibrate,
                     into(&SearchRequest::budget, seconds(), {.to_tune = 20, .to_calibrate = 600}),
                     "stop searching after about this long (default: 20 to tune, 600 to calibrate)"),
      command_option("top", "N", kTune, into(&SearchRequest::top, whole(1, 1000), 5),
                     "how many schedules to print (default: 5)"),
      command_option("fit", "FIELD,...", kCalibrate, into(&SearchRequest::fit, names()),
                     "fit only these parameters"),
      command_option("folds", "N", kCalibrate, into(&SearchRequest::folds, count_from(2)),
                     "also cross-validate, with N more fits"),
      command_option("from-priors", "", kCalibrate, into(&SearchRequest::from_priors, switch_on()),
                     "start from values that no rows have shaped, as the folds do, and not from the chip's"),
      command_option("update", "FILE", kCalibrate, into(&OutputRequest::update, text()),
                     "rewrite the fitted lines of this chip file, instead of writing a new one"),
  };
}

std::vector<OptionInfo> simulation_options() {
  const auto l2_starts = one_of<L2Start>({{"cold", L2Start::kCold}, {"warm", L2Start::kWarm}});
  const auto launch_costs =
      one_of<LaunchCost>({{"bare", LaunchCost::kBare}, {"library", LaunchCost::kLibrary}});
  const auto sync_timings =
      one_of<SyncTiming>({{"assembler", SyncTiming::kAssembler}, {"ideal", SyncTiming::kIdeal}});
  return {
      row_option("chip", "NAME|FILE", kSimulating, into(&ChipRequest::name, input_file()),
                 "see `cubesim chips` (default: the program's, else 910b2)"),
      row_option("set", "FIELD=VALUE", kSimulating | kChips, into(&ChipRequest::changes, assignments()),
                 "change one field of the chip"),
      row_option("cores", "N", kSimulating, into(&SimulationRequest::cores, count_from(1)),
                 "use only this many cores"),
      row_option("l2", "cold|warm", kSimulating, into(&SimulationRequest::l2, l2_starts, L2Start::kCold),
                 "L2 starts empty, or holds what an identical launch left in it"),
      row_option("launch", "bare|library", kSimulating,
                 into(&SimulationRequest::launch, launch_costs, LaunchCost::kBare),
                 "the launch cost of a hand-written kernel, or of the vendor's library"),
      row_option(
          "sync", "assembler|ideal", kSimulating,
          into(&SimulationRequest::sync, sync_timings, SyncTiming::kAssembler),
          "time a kernel without flags as the assembler would synchronise it, or by exact dependencies"),
      row_option("timing-only", "", kSimulating, into(&SimulationRequest::timing_only, switch_on()),
                 "skip values, hazards and the reference"),
      row_option("what-if", "", kMatmul | kRun | kSweep | kCheck,
                 into(&SimulationRequest::what_if, switch_on()),
                 "time the run again with one change at a time, and rank the gains"),
      row_option("no-verify", "", kSimulating, into(&SimulationRequest::no_verify, switch_on()),
                 "skip only the reference"),
      row_option("strict", "", kSimulating, into(&SimulationRequest::strict, switch_on()),
                 "warnings fail the run"),
      row_option("saturate", "", kSimulating, into(&SimulationRequest::saturate, switch_on()),
                 "floats saturate instead of overflowing"),
      row_option("seed", "N", kSimulating, into(&SimulationRequest::seed, whole(INT64_MIN, INT64_MAX), 0),
                 "for generated data (default: 0)"),
      command_option("threads", "N", kSimulating, into(&HostRequest::threads, whole(1, 1024)),
                     "host threads or processes (default: all)"),
      row_option("max-steps", "N", kSimulating,
                 into(&SimulationRequest::max_steps, whole(1, INT64_MAX), kDefaultMaxSteps),
                 "the limit on statements executed (default: 2000000000)"),
      row_option("max-memory", "GIB", kSimulating, into(&SimulationRequest::max_memory, gibibytes_up_to(1e6)),
                 "the limit on tensors held (default: 80% of the host's memory)"),
      command_option("json", "FILE", kReporting | kCalibrate, into(&OutputRequest::json, text()),
                     "write the report; - puts it alone on standard output"),
      command_option("html", "FILE", kReporting | kCalibrate | kDiff, into(&OutputRequest::html, text()),
                     "write a self-contained page"),
      command_option("trace", "FILE", kReporting, into(&OutputRequest::trace, text()),
                     "write a timeline for Perfetto"),
      command_option("trace-cores", "0,2-5", kReporting, into(&ViewRequest::trace_cores, core_ranges()),
                     "the cores in the timeline (default: all; in the page, as many as fit)"),
      command_option("trace-window", "FROM:TO", kReporting, into(&ViewRequest::trace_window, cycle_range()),
                     "the cycles in the timeline"),
      command_option("trace-limit", "N", kReporting,
                     into(&ViewRequest::trace_limit, whole(1, INT64_MAX), 1'000'000),
                     "the most events in the trace (default: 1000000)"),
      command_option("msprof", "DIR", kReporting, into(&OutputRequest::msprof, text()),
                     "write the vendor profiler's CSV files"),
  };
}

std::vector<OptionInfo> all_options() {
  std::vector<OptionInfo> table;
  for (const auto& part :
       {matmul_options(), lowering_options(), program_options(), workload_options(), simulation_options()})
    table.insert(table.end(), part.begin(), part.end());
  return table;
}

}  // namespace
}  // namespace cubesim::forms

namespace cubesim {

const std::vector<OptionInfo>& option_table() {
  static const std::vector<OptionInfo> kTable = forms::all_options();
  return kTable;
}

}  // namespace cubesim
