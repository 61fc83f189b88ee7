#include "base/units.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {

int64_t element_count(const Shape& shape) {
  if (shape.size() > kMaxRank)
    fail("a shape has {} axes, and the limit is {}; merge some", shape.size(), kMaxRank);
  int64_t bound = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) fail("the shape {} has a negative extent", shape_text(shape));
    if ((extent > kMaxExtent && shape.size() > 1) || extent > kMaxElements / bound) {
      fail("the shape {} is past the fixed limits of 2^31 - 1 per axis and 2^40 elements; split the problem",
           shape_text(shape));
    }
    bound *= std::max<int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bound;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * std::max<int64_t>(shape[axis - 1], 1);
  }
  return strides;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace cubesim
