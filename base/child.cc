#include "base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/invariant.h"

namespace cubesim {
namespace {

constexpr int kPollMilliseconds = 50;

enum class Answer : uint64_t { kResult, kInputError, kRefusal, kBrokenInvariant, kNoMemory };

struct Header {
  Answer answer;
  uint64_t size;
};

std::pair<Answer, std::string> answer_of(const std::function<std::string()>& work) {
  try {
    return {Answer::kResult, work()};
  } catch (const Refusal& error) {
    return {Answer::kRefusal, error.what()};
  } catch (const BrokenInvariant& bug) {
    return {Answer::kBrokenInvariant, bug.what()};
  } catch (const std::bad_alloc&) {
    return {Answer::kNoMemory, ""};
  } catch (const std::exception& error) {
    return {Answer::kInputError, error.what()};
  }
}

[[noreturn]] void serve(int pipe, const std::function<std::string()>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  // Outside the terminal's foreground group, these would stop it for ever.
  for (const int signal : {SIGTTIN, SIGTTOU}) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  const auto [answer, bytes] = answer_of(work);
  std::cout.flush();
  std::fflush(nullptr);
  const Header header{answer, bytes.size()};
  if (std::FILE* stream = fdopen(pipe, "wb")) {
    std::fwrite(&header, sizeof header, 1, stream);
    std::fwrite(bytes.data(), 1, bytes.size(), stream);
    std::fflush(stream);
  }
  _exit(0);
}

class Child {
 public:
  Child(const std::function<std::string()>& work, const std::vector<std::string>& outputs)
      : outputs_(outputs) {
    std::array<int, 2> ends{};
    std::fflush(nullptr);
    if (pipe2(ends.data(), O_CLOEXEC) != 0 || (process_ = fork()) < 0)
      fail("cannot start a process: {}; raise the host's limits", std::strerror(errno));
    close(ends[process_ == 0 ? 0 : 1]);
    if (process_ == 0) serve(ends[1], work);
    setpgid(process_, process_);
    pipe_ = ends[0];
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill(-process_, SIGKILL);
    while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
    close(pipe_);
    std::error_code ignored;
    for (const std::string& path : outputs_)
      std::filesystem::remove_all(draft_of(std::filesystem::weakly_canonical(path, ignored), process_),
                                  ignored);
  }

  void receive(void* to, size_t size) const {
    for (auto* at = static_cast<char*>(to); size > 0; poll_interrupt()) {
      // A process that it started may hold the pipe open, so the end of the pipe is not enough.
      const std::optional<std::string> ending = how_it_ended();
      pollfd waiting{pipe_, POLLIN, 0};
      const bool ready = poll(&waiting, 1, ending ? 0 : kPollMilliseconds) > 0;
      const ssize_t got = ready ? std::max<ssize_t>(read(pipe_, at, size), 0) : 0;
      if (got == 0 && ending) throw ChildLost(*ending);
      if (got == 0 && ready) usleep(1000);
      at += got;
      size -= got;
    }
  }

 private:
  std::optional<std::string> how_it_ended() const {
    siginfo_t ending{};
    if (waitid(P_PID, process_, &ending, WEXITED | WNOHANG | WNOWAIT) != 0) return "ended";
    if (ending.si_pid == 0) return std::nullopt;
    if (ending.si_code == CLD_EXITED) return fmt::format("exited with status {}", ending.si_status);
    return fmt::format("was killed by signal {} ({})", ending.si_status, strsignal(ending.si_status));
  }

  const std::vector<std::string>& outputs_;
  pid_t process_ = 0;
  int pipe_ = -1;
};

}  // namespace

std::string in_child(const std::function<std::string()>& work, const std::vector<std::string>& outputs) {
  const Child child(work, outputs);
  Header header{};
  child.receive(&header, sizeof header);
  std::string bytes(header.size, '\0');
  child.receive(bytes.data(), bytes.size());
  switch (header.answer) {
    case Answer::kResult: break;
    case Answer::kInputError: throw InputError(bytes);
    case Answer::kRefusal: throw Refusal(bytes);
    case Answer::kBrokenInvariant: throw BrokenInvariant(bytes);
    case Answer::kNoMemory: throw std::bad_alloc();
  }
  return bytes;
}

}  // namespace cubesim
