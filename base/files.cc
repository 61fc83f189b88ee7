#include "base/files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <iostream>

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

std::string extension_of(const std::string& path) { return lower(fs::path(path).extension().string()); }

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (path_.empty() || fs::is_directory(status)) fail("cannot write '{}': name a file, not a folder", path_);
  if (fs::is_regular_file(status)) {
    if (access(path_.c_str(), W_OK) != 0)
      fail("cannot write {}: it is read-only; choose another path", path_);
    path_ = fs::canonical(path_);  // keeps a symbolic link a link
  }
  if (!fs::is_other(status)) draft_ = fmt::format("{}.{}.part", path_, getpid());
  stream_.open(draft_.empty() ? path_ : draft_, std::ios::binary);
  check();
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void OutputFile::check() const {
  if (!stream_)
    fail("cannot write {}: {}; choose another path or free some space", path_, std::strerror(errno));
}

void OutputFile::write(std::string_view bytes) {
  stream_.write(bytes.data(), std::ssize(bytes));
  check();
}

void OutputFile::commit() {
  stream_.close();
  if (stream_ && !draft_.empty() && std::rename(draft_.c_str(), path_.c_str()) != 0)
    stream_.setstate(std::ios::failbit);
  check();
}

void write_file(const std::string& path, std::string_view bytes) {
  if (path == "-") {
    if (!(std::cout << bytes << std::flush))
      fail("cannot write to standard output: {}", std::strerror(errno));
    return;
  }
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void require_writable(const std::string& path) {
  std::error_code ignored;
  // Opening and closing a pipe would end its reader.
  if (path != "-" && !fs::is_other(path, ignored)) const OutputFile trial(path);
}

}  // namespace cubesim
