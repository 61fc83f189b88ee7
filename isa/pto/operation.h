// One operation of a .pto function: its operands, and attributes that know whether they have been read.
#pragma once

#include <optional>

#include "isa/pto/mlir.h"

namespace cubesim::pto {

class Attributes {
 public:
  // The entries of a dictionary, or of a tile's type.
  void add(std::span<const Token> entries);
  // The last word of the value, as in `stPhase = #pto<st_phase final>`, in lower case.
  std::optional<std::string> take(std::string_view key);
  std::optional<int64_t> take_integer(std::string_view key);
  // False if it is absent.
  bool take_flag(std::string_view key);
  // All of the entry; none if it is absent.
  Tokens take_tokens(std::string_view key);
  std::vector<std::string> unread() const;

 private:
  struct Entry {
    std::string key, word;
    Tokens tokens;
    bool read = false;
  };
  std::vector<Entry> entries_;
};

struct Operation : MlirOperation {
  explicit Operation(MlirOperation parsed);

  // The values inside `keyword(...)`.
  std::vector<std::string> clause(std::string_view keyword) const;
  // What follows the last ':' or '->' outside brackets.
  std::span<const Token> result_type() const;

  // The regions that are code, and not dictionaries.
  std::vector<const Token*> bodies;
  // The values named outside those.
  std::vector<std::string> operands;
  Attributes attributes;
};

// The operands of `ins(...) outs(...)`, or of MLIR's generic form, which lists the destination last.
struct DataOperands {
  std::vector<std::string> ins;
  std::string out;
};
DataOperands data_operands(const Operation& op, size_t least_ins, size_t most_ins);

}  // namespace cubesim::pto
