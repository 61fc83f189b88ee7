#pragma once

#include "isa/pto/reader.h"

namespace cubesim::pto {

// The element `index` places after a pointer, or after the start of a window.
Operand element_at(Reader& reader, const GmView& pointer, const Expr& index);
Expr read_element(Reader& reader, const Operand& element);
Instruction write_element(const Operand& element, const Expr& value);

}  // namespace cubesim::pto
