// Reads one dot of StableHLO text, in its usual form or MLIR's generic one.
#include "runtime/front/xla/stablehlo_dot.h"

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

// The inside of tensor<2x3xcomplex<f32>>.
XlaArray array_of(const Token& group) {
  XlaArray array;
  std::string_view rest = group.text.substr(1, group.text.size() - 2);
  while (!rest.empty() &&
         (std::isdigit(static_cast<unsigned char>(rest[0])) != 0 || rest[0] == '?' || rest[0] == '*')) {
    const size_t end = rest.find('x');
    const auto extent = to_integer(rest.substr(0, end));
    if (!extent || end == std::string_view::npos)
      fail("tensor{} has no fixed shape; export the module with static shapes", group.text);
    array.shape.push_back(*extent);
    rest.remove_prefix(end + 1);
  }
  element_count(array.shape);
  array.type = split(rest, ",")[0];
  return array;
}

void gather_arrays(std::span<const Token> tokens, std::vector<XlaArray>& arrays) {
  for (size_t i = 0; i < tokens.size() && !tokens[i].is("loc"); ++i) {
    if (i > 0 && tokens[i - 1].is("tensor") && tokens[i].is_group('<')) arrays.push_back(array_of(tokens[i]));
    if (tokens[i].is_group('(')) gather_arrays(tokens[i].inner, arrays);
  }
}

Shape dimensions_in(const Token* list) {
  Shape dimensions;
  for (const Tokens& entry : comma_separated(list == nullptr ? Tokens() : list->inner))
    dimensions.push_back(to_integer(entry[0].text).value_or(-1));
  return dimensions;
}

// `contracting_dims = [1] x [0]`, or `lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]`.
std::pair<Shape, Shape> dimension_pair(const MlirOperation& op, const std::string& kind) {
  for (size_t i = 0; i + 4 < op.tokens.size(); ++i) {
    if (op.tokens[i].is(kind + "_dims"))
      return {dimensions_in(&op.tokens[i + 2]), dimensions_in(&op.tokens[i + 4])};
  }
  return {dimensions_in(find_value(op.tokens, "lhs_" + kind + "_dimensions")),
          dimensions_in(find_value(op.tokens, "rhs_" + kind + "_dimensions"))};
}

std::string algorithm_of(const MlirOperation& op) {
  std::vector<std::string> parts;
  for (const char* key : {"lhs_precision_type", "rhs_precision_type", "accumulation_type"}) {
    if (const Token* type = find_value(op.tokens, key)) parts.push_back(lower(type->text));
  }
  const Token* passes = find_value(op.tokens, "num_primitive_operations");
  if (passes != nullptr && !passes->is("1")) parts.push_back("x" + std::string(passes->text));
  return join(parts, "_");
}

}  // namespace

bool is_dot(const MlirOperation& op) {
  return op.name.ends_with("hlo.dot_general") || op.name.ends_with("hlo.dot");
}

Dot read_dot(const MlirOperation& op) {
  std::vector<XlaArray> arrays;
  gather_arrays(op.tokens, arrays);
  if (arrays.size() != 3)
    fail("{} needs the types (tensor<..>, tensor<..>) -> tensor<..>; add them", op.name);
  Dot dot{arrays[0], arrays[1], arrays[2]};
  std::tie(dot.lhs_batch, dot.rhs_batch) = dimension_pair(op, "batching");
  std::tie(dot.lhs_contracting, dot.rhs_contracting) = dimension_pair(op, "contracting");
  if (op.name.ends_with(".dot"))
    std::tie(dot.lhs_contracting, dot.rhs_contracting) =
        std::pair(Shape{std::ssize(dot.lhs.shape) - 1}, Shape{0});
  dot.algorithm = algorithm_of(op);
  return dot;
}

}  // namespace cubesim
