// TensileLite's benchmark files: problem types crossed with sizes and arguments.
#pragma once

#include <map>

#include "runtime/front/front_row.h"

namespace cubesim {

FrontFile read_tensile(const std::string& text, const std::string& file, bool fp8_is_fnuz, int64_t max_rows);

namespace tensile {

// A map's entries as lists of words: a scalar is one, and nested lists are flattened.
class Settings {
 public:
  std::map<std::string, std::vector<std::string>> entries;  // keys in lower case

  std::vector<std::string> list(const std::string& key) const;
  std::string word(const std::string& key, const std::string& fallback = "") const;
  // Booleans count as 0 and 1.
  int64_t number(const std::string& key, int64_t fallback = 0) const;
};

// A ProblemType with its defaults and corrections.
struct ProblemType {
  ProblemType(Settings type, Settings global, bool fnuz, std::vector<std::string>& notes);
  // A pair of types gives A's, then B's.
  DType type_named(const std::string& code, bool second = false) const;
  std::string prefix() const;

  Settings keys, globals;
  bool fp8_is_fnuz;
  std::string data, dest, compute;
  bool batched, transpose_a, transpose_b, has_activation, gradient, use_e;
  int64_t use_bias, alpha_vector;
  std::string bias_source;
};

struct Size {
  int64_t m = 0, n = 0, batch = 1, k = 0;
  std::map<char, Shape> strides;  // of A, B, C and D, by index from the fastest; too small means packed
  Shape min_strides;
};

struct Case {
  Size size;
  std::string bias_type;
  Activation activation = Activation::kNone;
  int64_t factor_dim = 0;
};

Problem translate(const ProblemType& type, const std::vector<Case>& cases, const Chip& chip);

}  // namespace tensile
}  // namespace cubesim
