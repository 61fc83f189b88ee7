// What PyPTO, TT-NN and PopXL refuse although the chip could do it.
#include <cmath>

#include "runtime/rules/table.h"

namespace cubesim {
namespace {

using enum DType;

bool is_fp4(DType type) { return one_of(type, {kE2m1, kE1m2}); }
bool is_fnuz(DType type) { return one_of(type, {kE4m3Fnuz, kE5m2Fnuz}); }
int64_t outer_axis(const ArraySpec& array) { return array.shape[array.shape.size() - 2]; }
// PyPTO takes a scale this close to 0 to mean none.
bool has_scale(const MatmulCall& call) {
  return call.quant_scales || std::fabs(call.quant_scale.value_or(0)) > 1e-6;
}

template <class Check>
Complaint each_operand(const MatmulCall& call, Check&& check) {
  const Complaint left = check(call.a, "A");
  return left ? left : check(call.b, "B");
}

void add_pypto_rules(std::vector<Rule>& table) {
  const auto add = [&](const char* name, const char* category, Complaint (*check)(const MatmulCall&)) {
    table.push_back({name, Library::kPypto, Stage::kCall, category,
                     [check](const Subject& subject) { return check(*subject.call); }});
  };
  add("pypto-equal-ranks", "MISMATCH", [](const MatmulCall& c) {
    return unless(c.a.shape.size() == c.b.shape.size(),
                  "PyPTO needs equal ranks, and A is {} but B is {}; add leading 1s", shape_text(c.a.shape),
                  shape_text(c.b.shape));
  });
  add("pypto-rank", "INVALID", [](const MatmulCall& c) {
    return unless(c.a.shape.size() >= 2 && c.a.shape.size() <= 4,
                  "PyPTO takes ranks 2 to 4, not {}; reshape the operands", c.a.shape.size());
  });
  add("pypto-positive", "INVALID", [](const MatmulCall& c) {
    return each_operand(c, [](const ArraySpec& array, const char* name) {
      return unless(element_count(array.shape) > 0,
                    "PyPTO needs positive extents, and {} is {}; skip the call", name,
                    shape_text(array.shape));
    });
  });
  add("pypto-batch-inner", "INVALID", [](const MatmulCall& c) {
    const bool options = c.bias || has_scale(c) || c.activation.function != Activation::kNone || c.a_scale ||
                         c.b.transposed || c.hf32 != Hf32::kOff;
    return unless(
        !c.batch_inner || (c.a_extents().batch == c.b_extents().batch && !options),
        "PyPTO's TransposedBatchMatmul needs equal batches (here {} and {}) and takes no options; drop them",
        shape_text(c.a_extents().batch), shape_text(c.b_extents().batch));
  });
  add("pypto-epilogue", "UNSUPPORTED", [](const MatmulCall& c) {
    return unless(c.alpha == 1.0 && !c.c && c.activation.function <= Activation::kRelu && !c.log2_scale &&
                      c.groups.empty() && !c.sparse_a && !c.sparse_b,
                  "PyPTO's matmul has only a bias, ReLU and a scale; drop alpha, C, other activations, "
                  "--log2-scale, --groups and --sparse");
  });
  add("pypto-quantised", "UNSUPPORTED", [](const MatmulCall& c) {
    return unless(!c.token_scales && !c.scales_first && !c.widens(),
                  "PyPTO's matmul has no token scales and does not widen weights; drop them, or --rules");
  });
  add("pypto-fp4-pairing", "MISMATCH", [](const MatmulCall& c) {
    return unless(!is_fp4(c.a.type) || c.a.type == c.b.type,
                  "PyPTO does not mix {} with {}; give both one type", name_of(c.a.type), name_of(c.b.type));
  });
  add("pypto-output-type", "UNSUPPORTED", [](const MatmulCall& c) {
    return unless(one_of(c.out_type, {kF32, kF16, kBf16, kS32, kS8}),
                  "PyPTO does not write {}; use f32, f16, bf16, s32 or s8", name_of(c.out_type));
  });
  add("pypto-nd-axis", "INVALID", [](const MatmulCall& c) {
    return each_operand(c, [](const ArraySpec& array, const char* name) {
      return unless(
          array.nz || (array.shape.back() <= 65535 && (!is_fp4(array.type) || array.shape.back() % 2 == 0)),
          "{}'s inner axis is {}; in ND, PyPTO takes at most 65535, and an even number for FP4; transpose, "
          "split or pad it",
          name, array.shape.back());
    });
  });
  add("pypto-nz-type", "INVALID", [](const MatmulCall& c) {
    return each_operand(c, [](const ArraySpec& array, const char* name) {
      return unless(!array.nz || !one_of(array.type, {kE5m2, kE1m2}),
                    "PyPTO takes {} only as ND, and {} is NZ; use nd", name_of(array.type), name);
    });
  });
  add("pypto-nz-shape", "ALIGNMENT", [](const MatmulCall& c) {
    return each_operand(c, [](const ArraySpec& array, const char* name) {
      const int64_t line = line_elements(Space::kGm, array.type);
      return unless(!array.nz || (array.shape.back() % line == 0 && outer_axis(array) % kFractalLines == 0),
                    "{} is NZ and {}; PyPTO needs its last two axes in multiples of 16 and {}; pad it", name,
                    shape_text(array.shape), line);
    });
  });
  add("pypto-scale", "MISMATCH", [](const MatmulCall& c) {
    const bool wants = c.out_type == kS8 || (c.a.type == kS8 && c.out_type == kF16);
    return unless(has_scale(c) == wants,
                  "PyPTO takes a scale (beyond 1e-6 of 0) exactly for s8 to f16 and for an s8 result, and "
                  "this is {} to {}; {} it",
                  name_of(c.a.type), name_of(c.out_type), wants ? "give" : "drop");
  });
  add("pypto-scale-words", "MISMATCH", [](const MatmulCall& c) {
    return unless(!c.quant_scales || one_of(c.quant_scales->type, {kU64, kS64}),
                  "PyPTO's per-column scales are 64-bit quant words, not floats; pack them");
  });
  add("pypto-extras-rank", "INVALID", [](const MatmulCall& c) {
    const size_t rank = c.a.shape.size();
    const auto suits = [&](const std::optional<ArraySpec>& array) {
      return !array || array->shape.size() == 2 || array->shape.size() == rank;
    };
    return unless(
        suits(c.bias) && suits(c.quant_scales) && (rank < 4 || !c.bias || c.bias->shape.size() == 2),
        "with operands of rank {}, PyPTO takes a bias and scales of rank 2 or that rank, and at rank 4 only "
        "a bias of rank 2; reshape them",
        rank);
  });
  add("pypto-bias-type", "MISMATCH", [](const MatmulCall& c) {
    return unless(!c.bias || bits_of(c.a.type) < 16 || c.bias->type == c.a.type || c.bias->type == c.sum,
                  "with {} inputs PyPTO takes a bias of their type or the sums', not {}; set --bias-dtype",
                  name_of(c.a.type), c.bias ? name_of(c.bias->type) : "");
  });
  add("pypto-mx-bias", "MISMATCH", [](const MatmulCall& c) {
    return unless(
        !c.a_scale || !c.bias || c.bias->shape.size() != 3 || without_last(c.bias->shape, 2) == c.batch(),
        "in an MX product PyPTO's rank-3 bias has the full batch, {}; repeat it, or make it rank 2",
        shape_text(c.batch()));
  });
  add("pypto-mx-k", "ALIGNMENT", [](const MatmulCall& c) {
    return unless(!c.a_scale || c.a_extents().cols % kMxGranule == 0,
                  "PyPTO's MX product needs K in multiples of 64, not {}; pad it", c.a_extents().cols);
  });
  add("pypto-mx-scales", "INVALID", [](const MatmulCall& c) {
    return unless(!c.a_scale || (c.a_scale->shape.size() == 3 && c.b_scale->shape.size() == 3 &&
                                 c.scale_rank(MatmulSide::kA) == 3 && c.scale_rank(MatmulSide::kB) == 3),
                  "PyPTO's MX scales have rank 3 and are shared by all batches; make them {} and {}",
                  shape_text(c.paired_scale_shape(MatmulSide::kA, false)),
                  shape_text(c.paired_scale_shape(MatmulSide::kB, false)));
  });

  const auto add_late = [&](const char* name, const char* category, Complaint (*check)(const Subject&)) {
    table.push_back({name, Library::kPypto, Stage::kSchedule, category, check});
  };
  add_late("pypto-nz-output", "ALIGNMENT", [](const Subject& s) {
    const int64_t unit = s.call->out_type == kS32 ? 16 : line_elements(Space::kGm, s.call->out_type);
    const int64_t n = s.call->b_extents().cols;
    return unless(!s.call->out_nz || (n % unit == 0 && s.schedule->n.l0 % unit == 0),
                  "for an NZ result PyPTO needs N ({}) and nL0 ({}) in multiples of {}; pad them", n,
                  s.schedule->n.l0, unit);
  });
  add_late("pypto-split-k-output", "UNSUPPORTED", [](const Subject& s) {
    return unless(s.schedule->split_k == 1 || (!s.call->out_nz && one_of(s.call->out_type, {kF32, kS32})),
                  "PyPTO's split-K writes ND f32 or s32, not {} {}; change the result or use --split-k 1",
                  s.call->out_nz ? "NZ" : "ND", name_of(s.call->out_type));
  });
  add_late("pypto-split-k-extras", "INVALID", [](const Subject& s) {
    return unless(s.schedule->split_k == 1 || (!s.call->bias && !has_scale(*s.call)),
                  "PyPTO's split-K takes no bias and no scale; drop them or use --split-k 1");
  });
}

}  // namespace

void add_library_rules(std::vector<Rule>& table) {
  add_pypto_rules(table);
  const auto add = [&](Library library, const char* name, const char* category,
                       Complaint (*check)(const MatmulCall&)) {
    table.push_back({name, library, Stage::kCall, category,
                     [check](const Subject& subject) { return check(*subject.call); }});
  };
  add(Library::kTtnn, "ttnn-rank", "INVALID", [](const MatmulCall& c) {
    return each_operand(c, [](const ArraySpec& array, const char* name) {
      return unless(array.shape.size() >= 2 && array.shape.size() <= 4,
                    "TT-NN takes ranks 2 to 4, and {} is {}; reshape it", name, shape_text(array.shape));
    });
  });
  add(Library::kTtnn, "ttnn-batch", "MISMATCH", [](const MatmulCall& c) {
    Shape a = c.a_extents().batch;
    Shape b = c.b_extents().batch;
    for (Shape* batch : {&a, &b}) batch->insert(batch->begin(), 2 - batch->size(), 1);
    return unless(a == b || b == Shape{1, 1},
                  "TT-NN needs B's batch ({}) to be all ones or to equal A's ({}); repeat an operand",
                  shape_text(b), shape_text(a));
  });
  add(Library::kPopxl, "popxl-types", "MISMATCH", [](const MatmulCall& c) {
    return unless(c.a.type == c.b.type || (is_fnuz(c.a.type) && is_fnuz(c.b.type)),
                  "PopXL does not mix {} with {}; give both one type", name_of(c.a.type), name_of(c.b.type));
  });
  add(Library::kPopxl, "popxl-sums", "UNSUPPORTED", [](const MatmulCall& c) {
    return unless(one_of(c.sum, {kF16, kF32}),
                  "PopXL's partial sums are f16 or f32, not {}; use float operands", name_of(c.sum));
  });
  add(Library::kPopxl, "popxl-fp8", "UNSUPPORTED", [](const MatmulCall& c) {
    if (!is_small_float(c.a.type))
      return unless(!c.log2_scale, "PopXL takes --log2-scale only with FP8 operands, not {}; drop it",
                    name_of(c.a.type));
    return unless(is_fnuz(c.a.type) && c.log2_scale && c.sum == kF16 && c.out_type == kF16,
                  "PopXL's FP8 product is e4m3fnuz or e5m2fnuz with --log2-scale, --acc-dtype f16 and "
                  "--out-dtype f16; this is {} summed in {} to {}",
                  name_of(c.a.type), name_of(c.sum), name_of(c.out_type));
  });
}

}  // namespace cubesim
