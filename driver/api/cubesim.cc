#include <mutex>

#include "base/text.h"
#include "driver/translate.h"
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
    std::ranges::copy(array.bytes,
                      (options.arrays[key] = std::make_shared<Tensor>(type, array.shape))->data());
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
  return {true, tuned.best[0].cycles(), tuned.best[0].time_us(), tune_json(tuned), tune_text(tuned)};
}

}  // namespace cubesim
