#pragma once

#include <chrono>
#include <string>

namespace cubesim {

// A line on standard error, shown only on a terminal and only once the work has lasted a second.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(double fraction, const std::string& detail = "");
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  // For worker processes, whose parent does the showing.
  static void silence();

 private:
  std::string label_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_ = 1;
  bool outermost_, shown_ = false;
};

// "cubesim: ..." on standard error.
void tell(const std::string& message);

}  // namespace cubesim
