#include "base/tool.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {

std::string find_tool(const std::string& name, std::string_view package) {
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split(folders != nullptr ? folders : "/usr/bin", ":")) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  fail("running C++ needs {}, which is not on the PATH; install it, as with `apt install {}`", name, package);
}

Tool::Tool(const std::vector<std::string>& command, std::string_view package) {
  const std::string program = find_tool(command[0], package);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot start {}: {}; raise the host's limits", program, std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, ends[1], standard);
  const int error = posix_spawn(&process_, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    fail("cannot start {}: {}; install {} again", program, std::strerror(error), package);
  }
  stream_ = fdopen(ends[0], "rb");
}

Tool::~Tool() {
  std::fclose(stream_);
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Tool::write(std::string_view text) const {
  send(fileno(stream_), text.data(), text.size(), MSG_NOSIGNAL);
}

std::optional<std::string> Tool::read_line() {
  std::string line;
  for (int letter = 0; (letter = std::fgetc(stream_)) != '\n'; line += static_cast<char>(letter)) {
    if (letter == EOF) return line.empty() ? std::nullopt : std::optional(line);
  }
  return line;
}

bool Tool::finish(std::string& output) {
  shutdown(fileno(stream_), SHUT_WR);
  while (const auto line = read_line()) output += *line + "\n";
  int status = -1;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  process_ = 0;
  return status == 0;
}

}  // namespace cubesim
