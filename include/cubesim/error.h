// The exceptions that cubesim throws. A wrong kernel is not one of them: it is a finding in the report.
#pragma once

#include <stdexcept>

#include "cubesim/export.h"

namespace cubesim {

// Bad usage or input. The message names the place, the cause and the cure.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An operation that the chip, or the library whose rules were asked for, does not accept.
class Refusal : public InputError {
 public:
  using InputError::InputError;
};

// The user stopped the run.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace cubesim
