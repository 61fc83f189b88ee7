// A file's main, or its launcher. It is suspended at each launch, so that the simulator runs on its own
// stack.
#pragma once

#include "sim/compiled/guest.h"

namespace cubesim {

class HostCode : public Guest {
 public:
  struct Request {
    const cxx::Callable* kernel;  // in the pass that the host's code runs from
    std::string name;
    int64_t blocks;
    void* const* arguments;
    Frames frames;
  };

  using Guest::Guest;

  // Runs on to the next launch. Null once the code has ended.
  const Request* next_launch() {
    request_.reset();
    if (!fibre().ended()) resume();
    return request_ ? &*request_ : nullptr;
  }

 private:
  void launch(const cxx::Callable& kernel, const char* name, int64_t blocks,
              void* const* arguments) override {
    request_ = {&kernel, name, blocks, arguments, frames()};
    suspend();
  }

  std::optional<Request> request_;
};

}  // namespace cubesim
