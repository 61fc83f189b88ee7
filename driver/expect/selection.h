// The part of an argument that slices and `.T` pick out, by NumPy's rules.
#pragma once

#include "driver/expect/expression.h"
#include "isa/program/program.h"
#include "runtime/reference/formula.h"

namespace cubesim {

// A program's arguments with the shapes that they were bound to.
struct BoundShapes {
  const Program& program;
  const std::vector<Shape>& shapes;
};

// Its axes are the selected array's, and its tensor is the argument's position. `.T` swaps the last two axes.
Elements select(const Expression& argument, const BoundShapes& bound, const ExpectationText& text);

Shape shape_of(const Elements& elements);

}  // namespace cubesim
