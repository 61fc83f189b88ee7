// The files that a command reads, so that it writes over none of them and can tell when one has changed.
#pragma once

#include <set>

#include "driver/options/options.h"
#include "driver/options/requests.h"

namespace cubesim {

struct InputFile {
  enum class Role : uint8_t {
    kDefinition,  // a program, a workload, a suite or an expected result
    kBaseline,
    kChip,
    kBaseOfChip,
    kOperand,
    kAddend,    // C of a matmul
    kArgument,  // of a program
  };
  std::string path;
  Role role = Role::kDefinition;
  std::string description;  // "the program", or "the file of --expect c"
  std::string argument;     // its name or its position
};

class InputFiles {
 public:
  InputFiles() = default;
  explicit InputFiles(const Options& options) { add_named_by(options); }

  void add(InputFile file);
  // Nothing is refused here: a file that cannot be read is the business of the run that needs it.
  void add_named_by(const Options& options, const std::string& place = "");
  // A chip's name or path. Its bases are added too.
  void add_chip(const std::string& chip);
  // With the chip that it names.
  void add_program(const std::string& path, const std::string& chip);
  // For a verb that compiles only after its check: any report's path that is named like C or C++ source.
  void add_possible_includes(const OutputRequest& files);

  const std::vector<InputFile>& all() const { return files_; }

 private:
  void add_operand(const std::string& text, const Options& options, InputFile file);

  std::vector<InputFile> files_;
  std::set<std::string> chips_;  // a workload may name one many times
};

}  // namespace cubesim
