// Files in and out. An output appears whole or not at all.
#pragma once

#include <cstdio>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace cubesim {

inline constexpr Bytes kMaxTextFile = mebibytes(64);

std::ifstream open_input(const std::string& path);
std::string read_file(const std::string& path);
// As read_file, for UTF-8 text; drops a byte-order mark.
std::string read_text(const std::string& path);
// Trimmed, and counted from 1. Empty if the text has no such line.
std::string nth_line(std::string_view text, int line);
// In lower case, with the dot.
std::string extension_of(const std::string& path);

// The descriptor of this process that a path such as "-", /dev/stdout or /dev/fd/3 stands for.
std::optional<int> descriptor_named(const std::string& path);

// Where a process writes the file until it is whole.
std::string draft_of(const std::string& path, int process);

// Writes beside `path` and renames on commit, so that a failure leaves the earlier file as it was. The new
// file has the earlier one's permissions. "-" is standard output.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  void check(bool succeeded) const;

  std::string path_;
  std::string draft_;  // empty for a descriptor, a device or a pipe, which cannot be replaced
  std::unique_ptr<std::FILE, Close> stream_;
};

void write_file(const std::string& path, std::string_view bytes);
void require_writable(const std::string& path);

}  // namespace cubesim
