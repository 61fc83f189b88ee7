#include "driver/progress/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

namespace cubesim {
namespace {

constexpr double kSecondsBetweenUpdates = 0.2;
constexpr const char* kClearLine = "\r\x1b[K";
std::atomic<int> active{0};

}  // namespace

Progress::Progress(std::string label)
    : label_(std::move(label)), outermost_(active++ == 0 && isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  --active;
  if (shown_) std::fputs(kClearLine, stderr);
}

void Progress::show(double fraction, const std::string& detail) {
  if (!outermost_ || seconds() < next_) return;
  next_ = seconds() + kSecondsBetweenUpdates;
  shown_ = true;
  std::fputs(fmt::format("{}{} {:.0f}% {}", kClearLine, label_, 100 * fraction, detail).c_str(), stderr);
}

void Progress::silence() { ++active; }

void tell(const std::string& message) {
  std::fputs(fmt::format("{}cubesim: {}\n", isatty(STDERR_FILENO) != 0 ? kClearLine : "", message).c_str(),
             stderr);
}

}  // namespace cubesim
