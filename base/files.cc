#include "base/files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace fs = std::filesystem;

std::ifstream open_input(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("{} is a folder; name a file", path);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail("cannot read {}: {}; check the path", path, std::strerror(errno));
  return stream;
}

std::string read_file(const std::string& path) {
  std::ifstream stream = open_input(path);
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    bytes.append(chunk.data(), stream.gcount());
    if (std::ssize(bytes) > kMaxTextFile.count()) {
      fail("{} is larger than the limit of {}; split it", path, size_text(kMaxTextFile));
    }
  }
  return bytes;
}

std::string read_text(const std::string& path) {
  std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) fail("{}:1: this is not UTF-8 text; save it as UTF-8", path);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string nth_line(std::string_view text, int line) {
  for (int passed = 1; passed < line && !text.empty(); ++passed)
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return line < 1 ? "" : trim(text.substr(0, text.find('\n')));
}

std::string extension_of(const std::string& path) { return lower(fs::path(path).extension().string()); }

std::optional<int> descriptor_named(const std::string& path) {
  if (path == "-") return STDOUT_FILENO;
  constexpr int kMostLinks = 8;
  std::error_code ignored;
  fs::path step = path;
  for (int links = 0; links < kMostLinks && fs::is_symlink(step, ignored); ++links) {
    if (fs::equivalent(step.parent_path(), "/proc/self/fd", ignored)) return std::stoi(step.filename());
    step = step.parent_path() / fs::read_symlink(step, ignored);
  }
  return std::nullopt;
}

std::string draft_of(const std::string& path, int process) {
  return fmt::format("{}.{}.part", path, process);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  // Opening it anew would empty the file behind it, and lose the place that the shell gave it.
  if (const auto descriptor = descriptor_named(path_)) {
    stream_.reset(fdopen(dup(*descriptor), "wb"));
    check(stream_ != nullptr);
    return;
  }
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (path_.empty() || fs::is_directory(status)) fail("cannot write '{}': name a file, not a folder", path_);
  if (fs::is_regular_file(status)) {
    if (access(path_.c_str(), W_OK) != 0)
      fail("cannot write {}: it is read-only; choose another path", path_);
    path_ = fs::canonical(path_);  // keeps a symbolic link a link
  }
  if (!fs::is_other(status)) draft_ = draft_of(path_, getpid());
  stream_.reset(std::fopen((draft_.empty() ? path_ : draft_).c_str(), "wb"));
  check(stream_ != nullptr);
  if (fs::is_regular_file(status)) fs::permissions(draft_, status.permissions(), ignored);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void OutputFile::check(bool succeeded) const {
  if (succeeded) return;
  if (path_ == "-") fail("cannot write to standard output: {}", std::strerror(errno));
  fail("cannot write {}: {}; choose another path or free some space", path_, std::strerror(errno));
}

void OutputFile::write(std::string_view bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) == bytes.size());
}

void OutputFile::commit() {
  check(std::fclose(stream_.release()) == 0);
  check(draft_.empty() || std::rename(draft_.c_str(), path_.c_str()) == 0);
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void require_writable(const std::string& path) {
  std::error_code ignored;
  // Opening and closing a pipe would end its reader.
  if (!fs::is_other(path, ignored)) const OutputFile trial(path);
}

}  // namespace cubesim
