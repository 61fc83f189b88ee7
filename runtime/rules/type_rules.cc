// The types and modes of a product must be ones that the chip has.
#include <algorithm>

#include "models/chip_file.h"
#include "runtime/rules/table.h"

namespace cubesim {
namespace {

const ProductKind* kind_on(const Chip& chip, const Gemm& gemm) {
  return chip.product(real_part(gemm.a.type), real_part(gemm.b.type), gemm.sum);
}

// Names the chips that have what this one lacks.
Complaint lacking(const Subject& subject, const std::function<bool(const Chip&)>& has,
                  const std::string& what) {
  return has(subject.chip)
             ? std::nullopt
             : Complaint(fmt::format("{} has no {}{}", subject.chip.name, what, chips_that(has)));
}

std::string type_names(const std::vector<DType>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const DType type : types) names.emplace_back(name_of(type));
  return join(names, " or ");
}

Complaint complex_parts(const Subject& s) {
  const Gemm& g = *s.gemm;
  const bool complex = is_complex(g.a.type);
  const auto alike = [&](const View& view) {
    return !view || is_complex(s.problem->type_of(view)) == complex;
  };
  const bool steps_suit = std::ranges::all_of(g.steps, [&](const Step& step) {
    return alike(step.view) &&
           (complex ? (step.kind == Step::kScale || step.kind == Step::kAdd) && !step.factor
                    : step.constant.imag() == 0);
  });
  const bool plain = !g.scaled() && !g.conversion.relu && !g.a.kept && !g.b.kept && g.row_sums.empty() &&
                     !g.conversion.stochastic_seed && s.problem->type_of(g.a.view) == g.a.type &&
                     s.problem->type_of(g.b.view) == g.b.type;
  return unless(is_complex(g.b.type) == complex && alike(g.a.view) && alike(g.b.view) && alike(g.out) &&
                    alike(g.bias) && steps_suit && (plain || !complex),
                "the product is {} x {} to {}; real and complex values do not mix, and a complex product "
                "takes only alpha, beta, C and a bias",
                name_of(g.a.type), name_of(g.b.type), name_of(s.problem->type_of(g.out)));
}

}  // namespace

void add_type_rules(std::vector<Rule>& table) {
  const auto add = [&](const char* name, const char* category, Complaint (*check)(const Subject&)) {
    table.push_back({name, Library::kNone, Stage::kGemm, category, check});
  };
  add("input-type", "INVALID", [](const Subject& s) -> Complaint {
    for (const DType type : {s.gemm->a.type, s.gemm->b.type}) {
      const auto has = [&](const Chip& chip) {
        return chip.product(real_part(type), real_part(type)) != nullptr;
      };
      if (Complaint complaint = lacking(s, has, fmt::format("{} product", name_of(type)))) return complaint;
    }
    return std::nullopt;
  });
  add("complex", "MISMATCH", complex_parts);
  add("input-pairing", "MISMATCH", [](const Subject& s) {
    const Gemm& g = *s.gemm;
    return unless(s.chip.product(real_part(g.a.type), real_part(g.b.type)) != nullptr,
                  "A is {} and B is {}, which {} does not multiply; give them one type, or give narrow "
                  "weights --weight-scales",
                  name_of(g.a.type), name_of(g.b.type), s.chip.name);
  });
  add("sum-type", "UNSUPPORTED", [](const Subject& s) {
    return lacking(
        s, [&](const Chip& chip) { return kind_on(chip, *s.gemm) != nullptr; },
        fmt::format("{} sums of {} products", name_of(s.gemm->sum), name_of(s.gemm->a.type)));
  });
  add("mx-inputs", "UNSUPPORTED", [](const Subject& s) {
    const bool mx = static_cast<bool>(s.gemm->a.scales);
    const auto has = [&](const Chip& chip) {
      return kind_on(chip, *s.gemm) != nullptr &&
             (mx ? kind_on(chip, *s.gemm)->mx : kind_on(chip, *s.gemm)->plain);
    };
    return lacking(s, has,
                   fmt::format("{} product {} MX scales (--mx) that sums in {}", name_of(s.gemm->a.type),
                               mx ? "with" : "without", name_of(s.gemm->sum)));
  });
  add("sparsity", "UNSUPPORTED", [](const Subject& s) -> Complaint {
    const Gemm& g = *s.gemm;
    if (!g.a.kept && !g.b.kept) return std::nullopt;
    if (g.a.scales) return "an MX product cannot be sparse; drop one or the other";
    const auto has = [&](const Chip& chip) {
      return kind_on(chip, g) != nullptr &&
             (g.a.kept ? kind_on(chip, g)->sparse_a : kind_on(chip, g)->sparse_b);
    };
    return lacking(
        s, has, fmt::format("{} product with a 2-of-4 sparse {}", name_of(g.a.type), g.a.kept ? "A" : "B"));
  });
  add("hf32", "UNSUPPORTED", [](const Subject& s) {
    const Gemm& g = *s.gemm;
    if (g.hf32 == Hf32::kTruncate && !s.chip.any_types)
      return lacking(s, &Chip::any_types, "truncating f32 mode (xf32)");
    return unless(g.hf32 == Hf32::kOff || (g.a.type == DType::kF32 && g.sum == DType::kF32),
                  "HF32 needs f32 inputs, and these are {}; drop --hf32", name_of(g.a.type));
  });
  add("bias-type", "MISMATCH", [](const Subject& s) -> Complaint {
    if (!s.gemm->bias) return std::nullopt;
    const std::vector<DType>& types = kind_on(s.chip, *s.gemm)->bias;
    const DType type = s.problem->type_of(s.gemm->bias);
    if (types.empty())
      return fmt::format("{} has no bias form of the {} product; drop the bias", s.chip.name,
                         name_of(s.gemm->a.type));
    return unless(std::ranges::count(types, type) > 0,
                  "the bias is {}, but for {} inputs {} takes {}; set --bias-dtype", name_of(type),
                  name_of(s.gemm->a.type), s.chip.name, type_names(types));
  });
  add("needs-scale", "INVALID", [](const Subject& s) {
    const DType from = s.gemm->sum;
    const DType out = real_part(s.problem->type_of(s.gemm->out));
    return unless(s.gemm->scaled() || !s.gemm->steps.empty() || s.chip.can_write(from, out, false) ||
                      !s.chip.can_write(from, out, true),
                  "{} writes {} sums as {} only through a scale; give --quant-scale or --quant-scales",
                  s.chip.name, name_of(from), name_of(out));
  });
  add("output-type", "UNSUPPORTED", [](const Subject& s) {
    const Gemm& g = *s.gemm;
    const DType out = real_part(s.problem->type_of(g.out));
    // Where the fixpipe lacks these, the vector unit applies the words in its place.
    const bool dequantises = g.words && g.sum == DType::kS32 && one_of(out, {DType::kBf16, DType::kF32});
    if (dequantises && s.library != Library::kPypto) return Complaint();
    // After an epilogue it is the vector unit that converts, to any type that the chip has for a result.
    const auto has = [&](const Chip& chip) {
      const auto lists_it = [&](const OutputKind& kind) {
        return chip.can_write(kind.sum, out, false) || chip.can_write(kind.sum, out, true);
      };
      return out != DType::kE8m0 && (chip.can_write(g.sum, out, g.scaled()) ||
                                     (!g.steps.empty() && std::ranges::any_of(chip.outputs, lists_it)));
    };
    return lacking(s, has,
                   fmt::format("{} conversion from {} sums to {}", g.scaled() ? "scaled" : "unscaled",
                               name_of(g.sum), name_of(out)));
  });
}

}  // namespace cubesim
