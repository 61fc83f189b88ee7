#include "driver/runs/isolated.h"

#include <unistd.h>

#include "base/child.h"
#include "driver/cxx/compile.h"
#include "driver/launch/output_paths.h"
#include "sim/compiled/fibre.h"
#include "traces/json.h"

namespace cubesim {
namespace {

// The size of a header, the header, and then the bytes of each output.
std::string packed(Finished finished) {
  Json header = {{"report", finished.report.SerializeAsString()},
                 {"source", finished.source},
                 {"timeline", finished.timeline},
                 {"hung", finished.hung},
                 {"named_chip", finished.named_chip},
                 {"launch_sources", finished.launch_sources},
                 {"files", finished.cxx.files},
                 {"outputs", Json::object()}};
  for (const auto& [name, tensor] : finished.outputs)
    header["outputs"][name] = {{"type", tensor->type()}, {"shape", tensor->shape()}};
  std::string described;
  Json::to_cbor(header, described);
  std::string bytes = fmt::format("{:020}", described.size()) + described;
  for (const auto& [name, tensor] : finished.outputs)
    bytes.append(reinterpret_cast<const char*>(tensor->data()), tensor->bytes().size());
  return bytes;
}

Finished unpacked(std::string_view bytes) {
  const auto take = [&](size_t size) {
    const std::string_view part = bytes.substr(0, size);
    bytes.remove_prefix(part.size());
    return part;
  };
  const Json header = Json::from_cbor(take(std::stoul(std::string(take(20)))));
  Finished finished{.source = header["source"],
                    .timeline = header["timeline"],
                    .hung = header["hung"],
                    .named_chip = header["named_chip"],
                    .launch_sources = header["launch_sources"],
                    .cxx = {.files = header["files"]}};
  finished.report.ParseFromString(header["report"]);
  for (const auto& [name, output] : header["outputs"].items()) {
    const TensorPtr tensor =
        std::make_shared<Tensor>(output["type"].get<DType>(), output["shape"].get<Shape>());
    take(tensor->bytes().size()).copy(reinterpret_cast<char*>(tensor->data()), std::string_view::npos);
    finished.outputs[name] = tensor;
  }
  return finished;
}

}  // namespace

Finished run_isolated(const std::string& path, const ViewRequest& views, CxxOutput output,
                      const std::function<Finished()>& run) {
  std::vector<std::string> written = {compile_scratch()};
  if (views.files.trace) written.push_back(*views.files.trace);
  for (const Assignment& save : views.files.save) written.push_back(save.value);
  for (const std::string& file : written) {
    if (descriptor_named(file) == STDOUT_FILENO)
      fail("C++ has its own use for standard output; give --trace and --save a file, not {}", file);
  }
  const auto in_the_child = [&] {
    Fibre::after_fork();  // this process may itself be running C++
    if (output == CxxOutput::kToStandardError || writes_to_standard_output(views.files))
      dup2(STDERR_FILENO, STDOUT_FILENO);
    Finished finished = run();
    if (!views.returns_outputs) finished.outputs.clear();
    return packed(std::move(finished));
  };
  try {
    return unpacked(in_child(in_the_child, written));
  } catch (const ChildLost& lost) {
    fail(
        "{}: the process that ran its code {} before the run was over. Look for a call of _exit, a crash in "
        "another "
        "thread or a write through a stray pointer; or the host may be out of memory",
        path, lost.what());
  }
}

}  // namespace cubesim
