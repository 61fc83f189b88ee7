// The thin layer under the Python package: text options and raw bytes in, JSON and raw bytes out.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <csignal>
#include <mutex>

#include "base/interrupt.h"
#include "base/invariant.h"
#include "cli/commands.h"
#include "driver/launch/outputs.h"
#include "driver/runs/runs.h"
#include "driver/tensors/data.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/sweep_rows.h"
#include "runtime/front/xla/dot.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

namespace py = pybind11;
using Pairs = std::vector<std::pair<std::string, std::string>>;
using Arrays = std::map<std::string, std::tuple<std::string, Shape, py::buffer>>;

// Buffers, not NumPy's own interface, so that one build serves every NumPy.
Tensor tensor_of(const std::string& type, const Shape& shape, const py::buffer& bytes) {
  Tensor tensor(parse_dtype(type), shape);
  const py::buffer_info buffer = bytes.request();
  if (tensor.size().count() != buffer.size * buffer.itemsize)
    fail("these are not the bytes of a {} array of that shape", type);
  std::copy_n(static_cast<const uint8_t*>(buffer.ptr), tensor.size().count(), tensor.data());
  return tensor;
}

py::bytearray bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), tensor.size().count()};
}

Options options_of(Verb verb, const Pairs& pairs, const Arrays& arrays = {}) {
  Options options = options_for(verb, {pairs.begin(), pairs.end()});
  for (const auto& [key, array] : arrays)
    options.arrays[key] = std::make_shared<Tensor>(std::apply(tensor_of, array));
  return options;
}

// While the main thread is in C++, Python's own handler cannot run, so Ctrl-C is passed on to the simulator.
class CatchCtrlC {
 public:
  explicit CatchCtrlC(bool on_main_thread) {
    sigaction(SIGINT, nullptr, &before_);
    active_ = on_main_thread && before_.sa_handler != SIG_IGN;
    struct sigaction stop {};
    stop.sa_handler = [](int /*signal*/) { request_interrupt(); };
    if (active_) sigaction(SIGINT, &stop, nullptr);
  }
  CatchCtrlC(const CatchCtrlC&) = delete;
  CatchCtrlC& operator=(const CatchCtrlC&) = delete;
  ~CatchCtrlC() {
    if (!active_) return;
    sigaction(SIGINT, &before_, nullptr);
    request_interrupt(false);
  }

 private:
  struct sigaction before_ {};
  bool active_;
};

// SystemC has one kernel, and `tune` forks.
std::mutex one_call;

// A child that was forked in the middle of another thread's call would wait for that call for ever.
void fork_only_between_calls() {
  const py::cpp_function lock([] { one_call.lock(); }, py::call_guard<py::gil_scoped_release>());
  const py::cpp_function unlock([] { one_call.unlock(); });
  py::module_::import("os").attr("register_at_fork")(
      py::arg("before") = lock, py::arg("after_in_parent") = unlock, py::arg("after_in_child") = unlock);
}

// Without the GIL, and one at a time.
template <class Work>
auto exclusively(Work&& work) {
  const py::module_ threading = py::module_::import("threading");
  const bool on_main_thread = threading.attr("current_thread")().is(threading.attr("main_thread")());
  const py::gil_scoped_release unlocked;
  const std::lock_guard lock(one_call);
  const CatchCtrlC ctrl_c(on_main_thread);
  return work();
}

py::tuple answer(const Finished& finished) {
  py::dict outputs;
  for (const auto& [name, tensor] : finished.outputs) {
    outputs[name.c_str()] = py::make_tuple(name_of(tensor->type()), tensor->shape(), bytes_of(*tensor));
  }
  return py::make_tuple(to_json(finished.report), py::bytes(report_text(finished.report, finished.sources())),
                        outputs);
}

XlaArray dot_operand(const std::optional<OperandName>& operand, std::optional<DType> own_type,
                     const MatmulRequest& types) {
  const Source source(operand.value_or(OperandName()));
  const DType type = own_type.value_or(types.type.get().value_or(source.type().value_or(DType::kF16)));
  return {.type = std::string(name_of(type)), .shape = source.shape()};
}

// `dimensions` are the contracting ones of the left and of the right, and then the batch ones.
py::tuple dot_general(const Pairs& pairs, const Arrays& arrays, const std::array<Shape, 4>& dimensions) {
  const Options options = options_of(kMatmul, pairs, arrays);
  return answer(exclusively([&] {
    const ViewRequest views = view_request(options);
    check_output_paths(views.files, InputFiles(options));
    // Of what describes a matmul, a dot takes only the types.
    Options without_types = options;
    for (const char* flag : {"dtype", "a-dtype", "b-dtype", "out-dtype"}) without_types.erase(flag);
    const OperandRequest operands = operand_request(without_types);
    const MatmulRequest types = matmul_request(options);
    Dot dot{.lhs = dot_operand(operands.a, types.a_type, types),
            .rhs = dot_operand(operands.b, types.b_type, types),
            .lhs_batch = dimensions[2],
            .rhs_batch = dimensions[3],
            .lhs_contracting = dimensions[0],
            .rhs_contracting = dimensions[1]};
    const DType result_type = types.out_type.value_or(usual_result_type(parse_dtype(dot.lhs.type)));
    dot.result = {.type = std::string(name_of(result_type)), .shape = dot_shape(dot)};
    const Setup setup(simulation_request(options));
    const Operation operation = bind_operands(dot_problem(dot, setup.chip), operands, setup);
    Finished finished = run_operation(operation, setup, lowering_request(options), views);
    write_views(finished, views.files);
    return finished;
  }));
}

// A worker is sent many rows of one file, so it keeps the last that it read.
const Workload& selected_rows(const std::string& path, const Pairs& pairs, const Options& options) {
  static std::tuple<std::string, std::string, Pairs> last_key;
  static Workload last_workload;
  auto key = std::tuple(path, read_text(path), pairs);
  if (key != last_key) {
    const WorkloadRequest request = workload_request(options);
    Workload workload = read_sweep(path, request);
    select_rows(workload.rows, request);
    last_workload = std::move(workload);
    last_key = std::move(key);
  }
  return last_workload;
}

// The positions of a file's rows that need a run, and the reader's warnings.
std::pair<std::vector<size_t>, std::vector<std::string>> plan_sweep(const std::string& path,
                                                                    const Pairs& pairs,
                                                                    const Arrays& arrays) {
  const Options options = options_of(kSweep, pairs, arrays);
  return exclusively([&] {
    const WorkloadRequest request = workload_request(options);
    Workload workload = read_sweep(path, request);
    select_rows(workload.rows, request);
    return std::pair(rows_to_simulate(workload.rows), workload.notes);
  });
}

// The encoded report of one row of a file, or of the options alone.
py::bytes run_one(const std::string& path, size_t index, const Pairs& pairs, const Arrays& arrays) {
  const Options options = options_of(kSweep, pairs, arrays);
  return exclusively([&] {
    if (!path.empty())
      return run_row(selected_rows(path, pairs, options).rows.at(index), options).SerializeAsString();
    check_output_paths(output_request(options), InputFiles(options));
    return run_row({.place = "case"}, options).SerializeAsString();
  });
}

py::bytes encoded_error(const std::string& message) { return error_report(message).SerializeAsString(); }

Report decoded(const std::string& bytes) {
  Report report;
  invariant(report.ParseFromString(bytes), "a worker's report can be decoded");
  return report;
}

// The JSON of each row, that of the summary, and the text.
using SweepAnswer = std::tuple<std::vector<std::string>, std::string, py::bytes>;

SweepAnswer sweep_answer(const pb::Sweep& sweep) {
  std::vector<std::string> rows;
  for (const Report& row : sweep.rows()) rows.push_back(to_json(row, -1));
  return {rows, to_json(sweep.summary()), sweep_text(sweep)};
}

SweepAnswer finish_file(const std::string& path, const std::map<size_t, std::string>& encoded,
                        const Pairs& pairs, const Arrays& arrays) {
  const Options options = options_of(kSweep, pairs, arrays);
  std::map<size_t, Report> reports;
  for (const auto& [index, bytes] : encoded) reports[index] = decoded(bytes);
  return sweep_answer(exclusively(
      [&] { return finish_sweep(selected_rows(path, pairs, options), std::move(reports), options, 1); }));
}

// Each case is a name, a count and an encoded report.
SweepAnswer finish_cases(const std::vector<std::tuple<std::string, int64_t, std::string>>& cases) {
  std::vector<Report> reports;
  for (const auto& [name, count, bytes] : cases) {
    Report& report = reports.emplace_back(decoded(bytes));
    report.set_name(name);
    report.set_count(count);
  }
  return sweep_answer(summarise(std::move(reports)));
}

py::bytearray widen(const std::string& type, const Shape& shape, const py::buffer& codes) {
  return bytes_of(converted(tensor_of(type, shape, codes), numpy_type(parse_dtype(type))));
}

void translate_errors(
    std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's signature
  const auto raise = [](const char* name, const std::exception& error) {
    PyErr_SetObject(py::module_::import("cubesim.errors").attr(name).ptr(),
                    py::bytes(error.what()).attr("decode")("utf-8", "replace").ptr());
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Refusal& error) {
    raise("Refusal", error);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const BrokenInvariant& bug) {
    raise("Error", bug);
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  }
}

void define(py::module_& module) {
  py::register_local_exception_translator(translate_errors);
  fork_only_between_calls();
  module.attr("VERSION") = CUBESIM_VERSION;
  module.def("matmul", [](const Pairs& pairs, const Arrays& arrays) {
    const Options options = options_of(kMatmul, pairs, arrays);
    return answer(exclusively([&] { return matmul_verb(options); }));
  });
  module.def("run", [](const std::string& path, const Pairs& pairs, const Arrays& arrays) {
    const Options options = options_of(kRun, pairs, arrays);
    return answer(exclusively([&] { return run_verb(path, options); }));
  });
  module.def("tune", [](const Pairs& pairs, const Arrays& arrays) {
    const Options options = options_of(kTune, pairs, arrays);
    const Tuned tuned = exclusively([&] { return tune_verb(options); });
    return py::make_tuple(tune_json(tuned), py::bytes(tune_text(tuned)), py::dict());
  });
  module.def("tune_program", [](const std::string& path, const Pairs& pairs, const Arrays& arrays) {
    const Options options = options_of(kTune, pairs, arrays);
    const TunedProgram tuned = exclusively([&] { return tune_program_verb(path, options); });
    return py::make_tuple(tune_json(tuned), py::bytes(tune_text(tuned)), py::dict());
  });
  module.def("dot_general", dot_general);
  module.def("run_one", run_one);
  module.def("plan_sweep", plan_sweep);
  module.def("encoded_error", encoded_error);
  module.def("finish_file", finish_file);
  module.def("finish_cases", finish_cases);
  module.def("widen", widen);
  module.def("chip_names", chip_names);
  module.def("chip_text",
             [](const Pairs& pairs) { return chip_file(chip_request(options_of(kMatmul, pairs))).text(); });
  module.def("main", run_command_line, py::call_guard<py::gil_scoped_release>());
}

}  // namespace
}  // namespace cubesim

PYBIND11_MODULE(_core, module) { cubesim::define(module); }
