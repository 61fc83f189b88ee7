// What the user asked for, as typed values. The option table says which option fills which field, with its
// range and its default. Each function here reads only its own options, and complains in terms of their
// flags.
#pragma once

#include <complex>

#include "driver/options/options.h"
#include "runtime/rules/rules.h"

namespace cubesim {

// A value that is wrong only if it is needed, so that a table's cell may hold anything where it does not
// apply.
template <class Value>
struct IfNeeded {
  Value value{};
  std::optional<std::string> complaint;

  const Value& get() const {
    if (complaint) fail("{}", *complaint);
    return value;
  }
};

// A whole number whose upper limit is not known at the door, such as a number of the chip's cores.
struct Count {
  std::string flag, spelling;  // for the complaint
  std::optional<int64_t> value;
  int64_t least = 0;

  int64_t at_most(int64_t most) const;
};

// NAME=VALUE.
struct Assignment {
  std::string name, value;
};

struct OperandAssignment {
  std::string name;
  OperandName value;
};

struct ChipRequest {
  std::optional<std::string> name;  // or a path
  std::vector<Assignment> changes;
};
ChipRequest chip_request(const Options& options);

struct HostRequest {
  std::optional<int64_t> threads;

  // All of the host's, unless the user says.
  int thread_count() const;
};
HostRequest host_request(const Options& options);

enum class L2Start : uint8_t { kCold, kWarm };
enum class LaunchCost : uint8_t { kBare, kLibrary };
enum class SyncTiming : uint8_t { kAssembler, kIdeal };
struct Replays;

// What every simulating command takes.
struct SimulationRequest {
  ChipRequest chip;
  HostRequest host;
  std::optional<Count> cores;
  L2Start l2{};
  LaunchCost launch{};
  SyncTiming sync{};
  bool timing_only = false;
  IfNeeded<bool> no_verify;
  bool what_if = false;
  bool strict = false;
  bool saturate = false;
  int64_t seed = 0;
  int64_t max_steps = 0;
  std::optional<Bytes> max_memory;
  bool stands_alone = false;   // no option: unlike a row of a table, it may take time for advice
  Replays* replays = nullptr;  // no option: `calibrate` asks for these in place of the run
};
SimulationRequest simulation_request(const Options& options);

// The files to write. "-" is standard output.
struct OutputRequest {
  std::optional<std::string> json, html, trace, csv, junit, emit, out, update;
  std::optional<std::string> msprof;  // a folder
  std::vector<Assignment> save;       // an argument, and its file
};
OutputRequest output_request(const Options& options);

struct CoreRange {
  std::string spelling;  // for the complaint, which needs the chip
  bool well_formed = false;
  int64_t first = 0, last = 0;
};

struct CycleRange {
  Cycles begin;
  Cycles end{INT64_MAX};
};

// What one run leaves behind.
struct ViewRequest {
  OutputRequest files;
  std::vector<CoreRange> trace_cores;
  CycleRange trace_window;
  int64_t trace_limit = 0;
  bool returns_outputs = true;  // those of C++ must be copied out of its process for that
};
ViewRequest view_request(const Options& options);

// What only a C++ file takes.
struct CxxRequest {
  std::vector<std::string> sources;  // besides the program
  std::vector<std::string> includes, defines, main_arguments;
  double max_seconds = 0;
};
inline constexpr double kDefaultMaxSeconds = 120;

struct RunRequest {
  std::optional<std::string> program;  // of a row; the verb takes it as an operand
  std::optional<std::string> kernel;
  std::optional<int64_t> blocks;
  std::vector<OperandAssignment> arguments;  // only the program says which of them are scalars
  std::vector<OperandAssignment> expected;
  IfNeeded<std::optional<double>> rtol, atol;
  CxxRequest cxx;
};
RunRequest run_request(const Options& options);

// The data that an operation from any front end may be given.
struct OperandRequest {
  std::optional<OperandName> a, b, c, bias, a_scale, b_scale;
};
// For an operation that states its own shapes, types and epilogue. It refuses the options that would.
OperandRequest operand_request(const Options& options);

enum class GmFormat : uint8_t { kNd, kNz };

struct MatmulRequest {
  OperandRequest operands;
  bool bias_of_n = false;  // the bias was given as a switch, which is on
  std::optional<int64_t> m, n, k;
  std::optional<Shape> batch, valid;
  Shape groups;
  IfNeeded<std::optional<DType>> type, bias_type;
  std::optional<DType> a_type, b_type, out_type, sum_type;
  bool transpose_a = false, transpose_b = false, batch_inner = false;
  GmFormat a_format{}, b_format{}, out_format{};
  std::optional<MatmulSide> sparse;
  bool relu = false;
  struct NamedActivation {
    std::string spelling;
    Step step;
  };
  std::optional<NamedActivation> activation;
  std::complex<double> alpha;
  std::optional<std::complex<double>> beta;
  std::optional<double> quant_scale;
  std::optional<OperandName> quant_scales;
  int quant_offset = 0;
  std::optional<OperandName> token_scales, weight_scales, weight_zeros;
  bool quantise = false;
  std::optional<int64_t> group_size;
  bool transpose_a_scale = false, transpose_b_scale = false, mx = false;
  Hf32 hf32{};
  std::optional<int64_t> log2_scale;
  Library library{};
};
MatmulRequest matmul_request(const Options& options);

struct LoweringRequest {
  ScheduleRequest schedule;
  double l1_share = 0;
};
LoweringRequest lowering_request(const Options& options);

struct Shard {
  int64_t index = 0, count = 1;
};

enum class Fp8Meaning : uint8_t { kOcp, kFnuz };

// How to read a list of rows, and which of them to run.
struct WorkloadRequest {
  int64_t max_rows = 0;
  Fp8Meaning tensile_fp8{};
  std::vector<Assignment> vary;  // a field, and its values with commas between
  std::optional<std::string> filter;
  std::optional<int64_t> limit;
  Shard shard;
  bool list = false;
  bool update_baseline = false;
  // Of a model.
  std::optional<Shape> tokens;
  std::optional<int64_t> devices;
  Options shared;  // what applies to every row: a model's rows and a profile's depend on it
};
WorkloadRequest workload_request(const Options& options);
inline constexpr int64_t kDefaultMaxRows = 100'000;

// In seconds. One flag sets both, and they differ only in their defaults.
struct SearchBudget {
  double to_tune = 0, to_calibrate = 0;
};

struct SearchRequest {
  SearchBudget budget;
  int64_t top = 0;
  std::optional<std::vector<std::string>> fit;
  std::optional<Count> folds;
  bool from_priors = false;
};
SearchRequest search_request(const Options& options);

bool is_for_cxx(const OptionInfo& option);

}  // namespace cubesim
