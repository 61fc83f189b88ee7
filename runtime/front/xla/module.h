// What the HLO and StableHLO readers find in a module: its dots, and how often the code around each runs.
#pragma once

#include <map>

#include "runtime/front/xla/dot.h"

namespace cubesim {

class XlaModule {
 public:
  // A function, a computation or a region. One that nothing calls runs once.
  using Body = size_t;

  explicit XlaModule(std::string file) : file_(std::move(file)) {}

  Body body_named(const std::string& name);
  Body new_body();

  // The dot is read now, but its complaints wait until its row is run.
  void add_dot(Body body, const std::string& name, int line, const std::function<Dot()>& read);
  void add_other_operation() { ++other_operations_; }

  void add_call(Body caller, Body callee, int line);
  void add_loop(Body caller, Body condition, Body body, std::optional<int64_t> trips, int line);
  void add_branch(Body caller, Body branch, int line);
  // For the function that a reduce, a map or a sort applies as often as it needs.
  void add_applied(Body caller, Body callee, std::string_view operation, int line);

  // A row for each dot, with its count, and a note wherever that could not be found.
  FrontFile finish();

 private:
  struct Call {
    Body callee;
    int64_t times = 1;
    int line = 0;
    std::string doubt;  // why `times` may be wrong
  };

  std::vector<Body> callers_first() const;
  std::vector<bool> bodies_that_reach_a_dot() const;
  void note(int line, std::string_view text);

  std::string file_;
  std::map<std::string, Body> named_bodies_;
  std::vector<std::vector<Call>> calls_;  // by caller
  FrontFile found_;
  std::vector<Body> body_of_row_;
  std::map<std::string, int> uses_of_name_;
  size_t other_operations_ = 0;
};

}  // namespace cubesim
