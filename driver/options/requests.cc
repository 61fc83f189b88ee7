#include "driver/options/requests.h"

#include "base/parallel.h"
#include "driver/options/values.h"

namespace cubesim {
namespace {

// Null if the option belongs to another request.
template <class Request>
const Fill<Request>* fill_of(const OptionInfo& option) {
  return std::any_cast<Fill<Request>>(&option.fill);
}

template <class Request>
Request read(const Options& options) {
  Request request;
  for (const OptionInfo& option : option_table()) {
    if (const Fill<Request>* fill = fill_of<Request>(option)) (*fill)(request, Given{option, options});
  }
  return request;
}

}  // namespace

int64_t Count::at_most(int64_t most) const {
  if (!value) fail("--{} is '{}'; give a whole number from {} to {}", flag, spelling, least, most);
  if (*value < least || *value > most)
    fail("--{} is {}, outside its limits; give a whole number from {} to {}", flag, *value, least, most);
  return *value;
}

int HostRequest::thread_count() const { return static_cast<int>(threads.value_or(host_threads())); }

bool is_for_cxx(const OptionInfo& option) { return fill_of<CxxRequest>(option) != nullptr; }

ChipRequest chip_request(const Options& options) { return read<ChipRequest>(options); }
HostRequest host_request(const Options& options) { return read<HostRequest>(options); }
OutputRequest output_request(const Options& options) { return read<OutputRequest>(options); }
SearchRequest search_request(const Options& options) { return read<SearchRequest>(options); }

SimulationRequest simulation_request(const Options& options) {
  auto request = read<SimulationRequest>(options);
  request.chip = chip_request(options);
  request.host = host_request(options);
  return request;
}

RunRequest run_request(const Options& options) {
  auto request = read<RunRequest>(options);
  request.cxx = read<CxxRequest>(options);
  return request;
}

WorkloadRequest workload_request(const Options& options) {
  auto request = read<WorkloadRequest>(options);
  request.shared = options.per_row();
  return request;
}

ViewRequest view_request(const Options& options) {
  auto request = read<ViewRequest>(options);
  request.files = output_request(options);
  return request;
}

OperandRequest operand_request(const Options& options) {
  for (const OptionInfo& option : option_table()) {
    if (fill_of<MatmulRequest>(option) != nullptr && options.has(option.name))
      fail("this operation states its own shapes, types and epilogue; drop --{}", option.name);
  }
  return read<OperandRequest>(options);
}

MatmulRequest matmul_request(const Options& options) {
  auto request = read<MatmulRequest>(options);
  request.operands = read<OperandRequest>(options);
  // Lists of GEMMs say only whether there is a bias. As a shape, 0 or 1 would suit no other N.
  std::optional<OperandName>& bias = request.operands.bias;
  if (const auto wanted = bias && !bias->array ? to_switch(bias->text) : std::nullopt) {
    request.bias_of_n = *wanted;
    bias.reset();
  }
  return request;
}

LoweringRequest lowering_request(const Options& options) {
  auto request = read<LoweringRequest>(options);
  request.schedule = read<ScheduleRequest>(options);
  return request;
}

}  // namespace cubesim
