// Turns the calls in progress into lines of the user's files, and numbers each distinct chain of them.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "base/tool.h"
#include "sim/compiled/fibre.h"
#include "sim/compiled/loaded_pass.h"
#include "sim/stream/source.h"

namespace cubesim {

enum class Dialect : uint8_t { kIntrinsics, kAscendC, kPto };

// Checks and listeners know an instruction by one number, which they call its line. For C++ that is the
// chain's number, so that two uses of one helper are told apart. The driver puts the lines into the finished
// report.
struct CallSite {
  Site site;
  std::vector<Place> chain;  // the user's line, then its callers; never empty
  Dialect dialect;           // of the header that the user's line called
};

class CallSites {
 public:
  // Frames in `own_headers`, or in the system's, are left out.
  explicit CallSites(std::string own_headers) : own_headers_(std::move(own_headers)) {}

  // `file` stands in where no line can be found.
  void add_pass(const LoadedPass& pass, const std::string& file);
  const CallSite& at(const Frames& frames);
  const std::deque<CallSite>& all() const { return sites_; }  // number N is at N - 1

  // Empty if the file cannot be read.
  const std::string& text_of(const std::string& file);
  std::string line_of(const Place& place);

 private:
  struct Pass {
    const LoadedPass& loaded;
    std::string file;
    std::unique_ptr<Tool> resolver;
  };

  // Innermost first, where functions were inlined.
  const std::vector<Place>& resolve(uintptr_t address);
  const CallSite& number(const Frames& frames);

  std::string own_headers_;
  std::deque<Pass> passes_;
  std::deque<CallSite> sites_;
  std::unordered_map<uint64_t, const CallSite*> by_frames_;
  std::map<std::vector<Place>, const CallSite*> by_chain_;
  std::map<uintptr_t, std::vector<Place>> places_;
  std::map<std::string, std::string> texts_;
};

// "gemm.cpp:12"
std::string text_of(const Place& place);

}  // namespace cubesim
