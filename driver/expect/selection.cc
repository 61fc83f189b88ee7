#include "driver/expect/selection.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "driver/programs/binding.h"

namespace cubesim {
namespace {

// The first element of a slice, and how many it has.
struct Run {
  int64_t first, count;
};

Run run_of(const Subscript& slice, int64_t extent) {
  const auto bound = [&](std::optional<int64_t> given, int64_t fallback) {
    if (!given) return fallback;
    const int64_t least = slice.step > 0 ? 0 : -1;
    return std::clamp(*given < 0 ? *given + extent : *given, least, extent + least);
  };
  const int64_t begin = bound(slice.begin, slice.step > 0 ? 0 : extent - 1);
  const int64_t end = bound(slice.end, slice.step > 0 ? extent : -1);
  const int64_t distance = slice.step > 0 ? end - begin : begin - end;
  return {.first = begin, .count = ceil_div(std::max<int64_t>(distance, 0), std::abs(slice.step))};
}

void apply(const std::vector<Subscript>& subscripts, Elements& elements, const ExpectationText& text) {
  const size_t rank = elements.axes.size();
  if (subscripts.size() > rank) {
    text.complain(subscripts[rank].position,
                  fmt::format("this array is {}, so it takes at most {} subscript(s); drop the others",
                              shape_text(shape_of(elements)), rank));
  }
  Axes kept;
  for (size_t i = 0; i < rank; ++i) {
    const Axis& axis = elements.axes[i];
    const Subscript subscript = i < subscripts.size() ? subscripts[i] : Subscript();
    if (subscript.is_index) {
      const int64_t index = subscript.begin.value_or(0);
      if (index < -axis.extent || index >= axis.extent)
        text.complain(subscript.position,
                      fmt::format("this axis has {} elements; give an index below that", axis.extent));
      elements.offset += (index < 0 ? index + axis.extent : index) * axis.stride;
      continue;
    }
    const Run run = run_of(subscript, axis.extent);
    if (run.count == 0 && axis.extent > 0) {
      text.complain(
          subscript.position,
          fmt::format("this slice is empty; give a range within the axis, which is 0:{}", axis.extent));
    }
    elements.offset += run.first * axis.stride;
    kept.push_back(
        {.extent = run.count, .stride = run.count > 1 ? axis.stride * subscript.step : axis.stride});
  }
  elements.axes = kept;
}

size_t buffer_named(const Expression& argument, const Program& program, const ExpectationText& text) {
  size_t index = 0;
  try {
    index = argument_index(program, argument.name);
  } catch (const InputError& error) {
    text.complain(argument.position, error.what());
  }
  if (program.arguments[index].is_scalar) {
    text.complain(argument.position, fmt::format("'{}' is a scalar; name a buffer, or write a number",
                                                 program.arguments[index].name));
  }
  return index;
}

}  // namespace

Shape shape_of(const Elements& elements) {
  Shape shape;
  for (const Axis& axis : elements.axes) shape.push_back(axis.extent);
  return shape;
}

Elements select(const Expression& argument, const BoundShapes& bound, const ExpectationText& text) {
  Elements elements{.tensor = buffer_named(argument, bound.program, text)};
  const Shape& shape = bound.shapes[elements.tensor];
  const Shape strides = row_major_strides(shape);
  for (size_t i = 0; i < shape.size(); ++i)
    elements.axes.push_back({.extent = shape[i], .stride = strides[i]});
  for (const Selector& selector : argument.selectors) {
    const size_t rank = elements.axes.size();
    if (!selector.transposes) {
      apply(selector.subscripts, elements, text);
    } else if (rank >= 2) {
      std::swap(elements.axes[rank - 2], elements.axes[rank - 1]);
    }
  }
  return elements;
}

}  // namespace cubesim
