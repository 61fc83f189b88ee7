// `--expect NAME=FILE`.
#pragma once

#include "driver/expect/selection.h"
#include "driver/tensors/source.h"

namespace cubesim {

// Whether the right side of an expectation is a file or an array, not an expression.
bool names_data(const OperandName& value);

class ExpectedFile {
 public:
  ExpectedFile(const ExpectationText& text, const OperandName& value, const BoundShapes& bound);

  size_t argument() const { return target_.tensor; }
  Verdict compare(const Tensor& got, const StatedTolerance& tolerance, Notes& notes) const;

 private:
  Elements target_;
  std::string name_;
  Source file_;
};

}  // namespace cubesim
