// The shapes and options of a call must make sense together, on any chip.
#include <cmath>
#include <numeric>

#include "runtime/rules/table.h"

namespace cubesim {
namespace {

// The batch that a bias or a scale may vary over.
Shape batch_of(const MatmulCall& call) { return call.groups.empty() ? call.batch() : call.b_extents().batch; }

Complaint row_vector(const MatmulCall& call, const std::optional<ArraySpec>& array, std::string_view what) {
  if (!array) return std::nullopt;
  const Shape& shape = array->shape;
  const int64_t n = call.b_extents().cols;
  const bool is_row =
      !shape.empty() && shape.back() == n && (shape.size() == 1 || shape[shape.size() - 2] == 1);
  return unless(is_row && broadcasts_to(without_last(shape, 2), batch_of(call)),
                "{} is {}, but N is {} and the batch is {}; make it [{}] or [..., 1, {}], with each batch "
                "extent the result's or 1",
                what, shape_text(shape), n, shape_text(batch_of(call)), n, n);
}

Complaint scale_shape(const MatmulCall& call, MatmulSide side) {
  const std::optional<ArraySpec>& scale = side == MatmulSide::kA ? call.a_scale : call.b_scale;
  if (!scale) return std::nullopt;
  const size_t rank = call.scale_rank(side);
  return unless(
      rank != 0 && broadcasts_to(without_last(scale->shape, rank), batch_of(call)),
      "{}'s scales are {}; for K = {} they must be {} or {}, after any batch extents, each the result's or 1",
      side == MatmulSide::kA ? "A" : "B", shape_text(scale->shape), call.a_extents().cols,
      shape_text(call.paired_scale_shape(side, scale->transposed)),
      shape_text(call.plain_scale_shape(side, scale->transposed)));
}

Complaint weight_types(const MatmulCall& c) {
  using enum DType;
  if (!c.widens()) return std::nullopt;
  if (c.a_scale || c.b_scale || c.sparse_a || c.sparse_b)
    return "weights that are widened cannot be MX or sparse; drop one or the other";
  const bool narrow = one_of(c.b.type, {kS4, kS8, kE4m3, kE5m2, kE4m3Fnuz, kE5m2Fnuz, kHif8});
  return unless(
      (narrow && one_of(c.a.type, {kF16, kBf16, kF32})) || (c.a.type == kS8 && c.b.type == kS4),
      "A is {} and B is {}; weight scales are for s4, s8 or FP8 weights with an f16, bf16 or f32 A, "
      "or s4 weights with an s8 A; set --a-dtype and --b-dtype",
      name_of(c.a.type), name_of(c.b.type));
}

Complaint weight_scales_shape(const MatmulCall& c) {
  if (!c.weight_scales) return unless(!c.weight_zeros, "--weight-zeros needs --weight-scales; give both");
  const Shape& shape = c.weight_scales->shape;
  if (c.weight_zeros && c.weight_zeros->shape != shape) {
    return fmt::format("--weight-zeros is {} and --weight-scales is {}; give them one shape",
                       shape_text(c.weight_zeros->shape), shape_text(shape));
  }
  const auto [along_k, along_n] = c.weight_groups();
  const int64_t k = c.b_extents().rows;
  if (c.group_size && ceil_div(k, *c.group_size) != along_k.count && k > 0) {
    return fmt::format(
        "--group-size {} cuts K = {} into {} groups, but --weight-scales ({}) has {}; fix either",
        *c.group_size, k, ceil_div(k, *c.group_size), shape_text(shape), along_k.count);
  }
  return unless(
      along_k.size > 0 && along_n.size > 0 && broadcasts_to(without_last(shape, 2), batch_of(c)),
      "--weight-scales is {} and B is stored as {}; each of the scales' last two extents must divide "
      "B's, or --group-size must say how long a group is, and each batch extent is the result's or 1",
      shape_text(shape), shape_text(c.b.shape));
}

}  // namespace

void add_call_rules(std::vector<Rule>& table) {
  const auto add = [&](const char* name, const char* category, Complaint (*check)(const MatmulCall&)) {
    table.push_back({name, Library::kNone, Stage::kCall, category,
                     [check](const Subject& subject) { return check(*subject.call); }});
  };
  add("rank", "INVALID", [](const MatmulCall& c) {
    return unless(!c.a.shape.empty() && !c.b.shape.empty(), "A is {} and B is {}; give each one axis or more",
                  shape_text(c.a.shape), shape_text(c.b.shape));
  });
  add("batch-inner", "INVALID", [](const MatmulCall& c) {
    return unless(
        !c.batch_inner || (c.a.shape.size() == 3 && c.b.shape.size() >= 2 && c.b.shape.size() <= 3 &&
                           !c.a.transposed && !c.a.nz && !c.out_nz),
        "--batch-inner takes an ND, untransposed A of [M,B,K], B of [B,K,N] and an ND result, not {} and {}",
        shape_text(c.a.shape), shape_text(c.b.shape));
  });
  add("k-agrees", "MISMATCH", [](const MatmulCall& c) {
    return unless(c.a_extents().cols == c.b_extents().rows,
                  "A ({}) has K = {} but B ({}) has K = {}; fix a shape, or say which is stored transposed "
                  "with --trans-a or --trans-b",
                  shape_text(c.a.shape), c.a_extents().cols, shape_text(c.b.shape), c.b_extents().rows);
  });
  add("batch-broadcasts", "MISMATCH", [](const MatmulCall& c) {
    return unless(
        broadcasts_to(c.a_extents().batch, c.batch()) && broadcasts_to(c.b_extents().batch, c.batch()),
        "A's batch is {} and B's is {}; each pair of extents must be equal, or one of them 1",
        shape_text(c.a_extents().batch), shape_text(c.b_extents().batch));
  });
  add("groups", "INVALID", [](const MatmulCall& c) {
    const int64_t rows = std::accumulate(c.groups.begin(), c.groups.end(), int64_t{0});
    return unless(
        c.groups.empty() || (c.a.shape.size() == 2 && c.b_extents().batch == Shape{std::ssize(c.groups)} &&
                             rows == c.a_extents().rows && !c.a.nz && !c.out_nz && !c.valid && !c.sparse_a),
        "{} groups of {} rows in all need a dense ND A of [{}, K], B of [{}, K, N], an ND result and no "
        "--valid; A is {} and B is {}",
        c.groups.size(), rows, rows, c.groups.size(), shape_text(c.a.shape), shape_text(c.b.shape));
  });
  add("valid-shape", "INVALID", [](const MatmulCall& c) {
    const Shape whole = {c.a_extents().rows, c.b_extents().cols, c.a_extents().cols};
    return unless(!c.valid || std::ranges::equal(*c.valid, whole, std::less_equal()),
                  "--valid reaches past the operands' M x N x K of {}; lower it", shape_text(whole));
  });
  add("nz-matrix", "INVALID", [](const MatmulCall& c) {
    const bool matrices = c.a.shape.size() > 1 && c.b.shape.size() > 1;
    return unless(!(c.a.nz && c.a.shape.size() == 1) && !(c.b.nz && c.b.shape.size() == 1) &&
                      (!c.out_nz || matrices) && !((c.a.nz || c.b.nz || c.out_nz) && is_complex(c.a.type)),
                  "NZ is for real matrices, and the operands are {} {} and {}; use nd", name_of(c.a.type),
                  shape_text(c.a.shape), shape_text(c.b.shape));
  });
  add("bias-shape", "INVALID", [](const MatmulCall& c) { return row_vector(c, c.bias, "the bias"); });
  add("quant-scales-shape", "INVALID",
      [](const MatmulCall& c) { return row_vector(c, c.quant_scales, "--quant-scales"); });
  add("token-scales-shape", "INVALID", [](const MatmulCall& c) -> Complaint {
    if (!c.token_scales || c.token_shape()) return std::nullopt;
    return fmt::format(
        "--token-scales is {} and the result is {}; give one for each row, in the result's shape without N",
        shape_text(c.token_scales->shape), shape_text(c.out_shape()));
  });
  add("token-scales-result", "UNSUPPORTED", [](const MatmulCall& c) {
    return unless(
        !c.token_scales || c.scales_first || one_of(c.out_type, {DType::kF16, DType::kBf16, DType::kF32}),
        "--token-scales gives f16, bf16 or f32, not {}; set --out-dtype", name_of(c.out_type));
  });
  add("weight-types", "UNSUPPORTED", weight_types);
  add("weight-scales-shape", "INVALID", weight_scales_shape);
  add("c-shape", "MISMATCH", [](const MatmulCall& c) {
    if (!c.c) return unless(c.beta == 0.0, "--beta multiplies C; give --c too");
    return unless(broadcasts_to(c.c->shape, c.out_shape()),
                  "C is {} and the result is {}; each extent of C must be the result's or 1",
                  shape_text(c.c->shape), shape_text(c.out_shape()));
  });
  add("quant-scale", "INVALID", [](const MatmulCall& c) {
    if (c.quant_scale && c.quant_scales && !c.scales_first)
      return unless(false, "give --quant-scale or --quant-scales, not both");
    const auto scale = static_cast<float>(c.quant_scale.value_or(1));
    return unless(std::isnormal(scale) || c.quant_scale == 0,
                  "a quant word cannot hold the scale {}; give a normal f32", c.quant_scale.value_or(1));
  });
  add("quant-offset", "INVALID", [](const MatmulCall& c) {
    return unless(c.quant_offset == 0 || (c.quant_offset >= -256 && c.quant_offset <= 255 &&
                                          one_of(c.out_type, {DType::kS8, DType::kU8}) &&
                                          (c.quant_scale || (c.quant_scales && !c.scales_first))),
                  "the offset is {} and the result {}; an offset is -256 to 255, and needs a scale and an s8 "
                  "or u8 result",
                  c.quant_offset, name_of(c.out_type));
  });
  add("mx-scale-type", "UNSUPPORTED", [](const MatmulCall& c) {
    if (!c.a_scale != !c.b_scale)
      return unless(false, "an MX product needs scales for both operands; give --a-scale and --b-scale");
    return unless(!c.a_scale || (c.a_scale->type == DType::kE8m0 && c.b_scale->type == DType::kE8m0),
                  "MX scales must be e8m0");
  });
  add("mx-scale-shape", "MISMATCH", [](const MatmulCall& c) {
    const Complaint left = scale_shape(c, MatmulSide::kA);
    return left ? left : scale_shape(c, MatmulSide::kB);
  });
  add("log2-scale", "INVALID", [](const MatmulCall& c) {
    return unless(!c.log2_scale || (*c.log2_scale >= -32 && *c.log2_scale < 32 && !is_integer(c.a.type)),
                  "--log2-scale is {} on {} inputs; it must be from -32 to 31, on floats",
                  c.log2_scale.value_or(0), name_of(c.a.type));
  });
}

}  // namespace cubesim
