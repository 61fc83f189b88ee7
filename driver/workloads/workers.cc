#include "driver/workloads/workers.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <deque>
#include <list>
#include <optional>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/invariant.h"
#include "driver/progress/progress.h"

namespace cubesim {
namespace {

constexpr int kPollMilliseconds = 100;

// What a worker sends back for a job, before the size and the bytes of a report or of a message.
enum class Answer : uint64_t { kReport, kBrokenInvariant };

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool send_number(int socket, uint64_t number) {
  return send_all(socket, {reinterpret_cast<const char*>(&number), sizeof number});
}

bool receive(int socket, void* to, size_t size) {
  for (auto* at = static_cast<char*>(to); size > 0;) {
    const ssize_t got = recv(socket, at, size, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    at += std::max<ssize_t>(got, 0);
    size -= std::max<ssize_t>(got, 0);
  }
  return true;
}

[[noreturn]] void serve(int socket, const std::function<Report(size_t)>& run) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGINT, SIG_IGN);  // the parent ends its workers
  Progress::silence();
  for (uint64_t job = 0; receive(socket, &job, sizeof job);) {
    Answer answer = Answer::kReport;
    std::string bytes;
    try {
      bytes = run(job).SerializeAsString();
    } catch (const BrokenInvariant& bug) {
      answer = Answer::kBrokenInvariant;
      bytes = bug.what();
    } catch (const std::exception& error) {
      bytes = error_report(error.what()).SerializeAsString();
    }
    if (!send_number(socket, static_cast<uint64_t>(answer)) || !send_number(socket, bytes.size()) ||
        !send_all(socket, bytes))
      break;
  }
  _exit(0);
}

class Worker {
 public:
  explicit Worker(const std::function<Report(size_t)>& run) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0 || (process_ = fork()) < 0)
      fail("cannot start a worker: {}; lower --threads", std::strerror(errno));
    close(ends[process_ == 0 ? 0 : 1]);
    if (process_ == 0) serve(ends[1], run);
    socket_ = ends[0];
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    kill(process_, SIGKILL);
    while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
    close(socket_);
  }

  int socket() const { return socket_; }
  std::deque<size_t> jobs;  // given and not yet answered

  void give(size_t job) {
    jobs.push_back(job);
    send_number(socket_, job);
  }

  // Nothing if it has died.
  std::optional<Report> collect() const {
    Answer answer{};
    uint64_t size = 0;
    if (!receive(socket_, &answer, sizeof answer) || !receive(socket_, &size, sizeof size))
      return std::nullopt;
    std::string bytes(size, '\0');
    if (!receive(socket_, bytes.data(), size)) return std::nullopt;
    if (answer == Answer::kBrokenInvariant) throw BrokenInvariant(bytes);
    Report report;
    if (!report.ParseFromString(bytes)) return std::nullopt;
    return report;
  }

 private:
  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace

void run_on_workers(size_t count, int processes, const std::function<Report(size_t)>& run,
                    const std::function<void(size_t, Report)>& done) {
  if (processes <= 1 || count <= 1) {
    for (size_t job = 0; job < count; ++job) done(job, run(job));
    return;
  }
  std::deque<size_t> waiting(count);
  for (size_t job = 0; job < count; ++job) waiting[job] = job;
  std::list<Worker> workers;
  for (size_t finished = 0; finished < count; poll_interrupt()) {
    while (std::ssize(workers) < processes && workers.size() < waiting.size()) workers.emplace_back(run);
    std::vector<pollfd> sockets;
    for (Worker& worker : workers) {
      // While much is left, a second job in hand keeps a worker busy as its answer is read.
      while (!waiting.empty()) {
        const size_t in_hand = waiting.size() > 32 * workers.size() ? 2 : 1;
        if (worker.jobs.size() >= in_hand) break;
        worker.give(waiting.front());
        waiting.pop_front();
      }
      sockets.push_back({worker.socket(), POLLIN, 0});
    }
    if (poll(sockets.data(), sockets.size(), kPollMilliseconds) <= 0) continue;
    auto worker = workers.begin();
    for (const pollfd& socket : sockets) {
      const auto one = worker++;
      if (socket.revents == 0) continue;
      std::optional<Report> report = one->collect();
      const bool died = !report;
      if (!one->jobs.empty()) {
        done(one->jobs.front(), died ? error_report("the worker that ran this was killed, perhaps for lack "
                                                    "of memory; use --timing-only or fewer --threads")
                                     : *std::move(report));
        one->jobs.pop_front();
        ++finished;
      }
      if (!died) continue;
      waiting.insert(waiting.begin(), one->jobs.begin(), one->jobs.end());
      workers.erase(one);
    }
  }
}

}  // namespace cubesim
