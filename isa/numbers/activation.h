// The names of the activations. The vector unit and the reference each compute them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cubesim {

enum class Activation : uint8_t {
  kNone,
  kRelu,
  kAbs,
  kExp,
  kSigmoid,
  kLeakyRelu,
  kClippedRelu,
  kClamp,
  kTanh,
  kGelu,
  kGeluScaling,
  kSilu,
  kSwish,
  kDgelu,
  kDrelu,
};

inline const std::vector<std::string> kActivationNames = {
    "none", "relu", "abs",         "exp",  "sigmoid", "leakyrelu", "clippedrelu", "clamp",
    "tanh", "gelu", "geluscaling", "silu", "swish",   "dgelu",     "drelu"};

}  // namespace cubesim
