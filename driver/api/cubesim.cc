#include <mutex>

#include "base/text.h"
#include "driver/api/result.h"
#include "driver/verbs/verbs.h"

namespace cubesim {
namespace {

// `tune` forks, which is safe only while no other call holds a lock.
std::mutex one_call;

Options options_of(Verb verb, const Request& request) {
  Options options = options_for(verb, request.options);
  for (const auto& [key, array] : request.arrays) {
    const DType type = parse_dtype(array.dtype);
    const int64_t size = element_count(array.shape) * host_bytes(type);
    if (std::ssize(array.bytes) != size)
      fail("the array '{}' has {} bytes, but {} {} takes {}; fix its shape or its type", key,
           array.bytes.size(), shape_text(array.shape), array.dtype, size);
    const auto tensor = std::make_shared<Tensor>(type, array.shape);
    std::ranges::copy(array.bytes, tensor->data());
    options.arrays[key] = tensor;
  }
  return options;
}

}  // namespace

Result matmul(const Request& request) {
  const std::lock_guard lock(one_call);
  return result_of(matmul_verb(options_of(kMatmul, request)));
}

Result run(const std::string& program_path, const Request& request) {
  const std::lock_guard lock(one_call);
  return result_of(run_verb(program_path, options_of(kRun, request)));
}

Result tune(const Request& request) {
  const std::lock_guard lock(one_call);
  const Tuned tuned = tune_verb(options_of(kTune, request));
  const Report& best = tuned.best[0].report;
  return {.ok = true,
          .cycles = best.cycles(),
          .time_us = best.time_us(),
          .json = tune_json(tuned),
          .text = tune_text(tuned)};
}

}  // namespace cubesim
