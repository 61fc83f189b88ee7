#include "driver/runs/yardstick.h"

#include <cmath>

#include "driver/runs/runs.h"

namespace cubesim {
namespace {

struct GemmTensors {
  const pb::TensorReport *a = nullptr, *b = nullptr, *c = nullptr;
};

std::optional<GemmTensors> gemm_tensors(const Report& report) {
  GemmTensors found;
  for (const pb::TensorReport& tensor : report.tensors()) {
    const pb::TensorReport** role = tensor.written() > 0 ? &found.c : nullptr;
    if (tensor.feeds() == "l0a") role = &found.a;
    if (tensor.feeds() == "l0b") role = &found.b;
    if (role == nullptr) continue;
    if (*role != nullptr || !tensor.has_dtype()) return std::nullopt;
    *role = &tensor;
  }
  return found.a != nullptr && found.b != nullptr && found.c != nullptr ? std::optional(found) : std::nullopt;
}

int64_t elements_in(int64_t bytes, const pb::TensorReport& tensor) {
  return bytes * 8 / bits_of(parse_dtype(tensor.dtype()));
}

// The three sizes give M, N and K. The work must agree with them, but for the padding to whole fractals.
std::optional<Options> same_product(const Report& report, const GemmTensors& tensors) {
  const int64_t a = elements_in(tensors.a->size(), *tensors.a);
  const int64_t b = elements_in(tensors.b->size(), *tensors.b);
  const int64_t c = elements_in(tensors.c->size(), *tensors.c);
  const int64_t m =
      std::llround(std::sqrt(static_cast<double>(a) * static_cast<double>(c) / static_cast<double>(b)));
  if (m == 0 || a % m != 0 || c % m != 0 || (a / m) * (c / m) != b) return std::nullopt;
  const int64_t n = c / m;
  const int64_t k = a / m;
  const double work = 2 * static_cast<double>(c) * static_cast<double>(k);
  const double padded = 2 * static_cast<double>(round_up(m, kFractalLines) * round_up(n, kFractalLines)) *
                        static_cast<double>(round_up(k, kMxGranule));
  if (static_cast<double>(report.flops()) < work || static_cast<double>(report.flops()) > padded)
    return std::nullopt;

  Options product;
  for (const auto& [name, extent] : {std::pair("m", m), {"n", n}, {"k", k}})
    product.set(name, std::to_string(extent));
  product.set("a-dtype", tensors.a->dtype());
  product.set("b-dtype", tensors.b->dtype());
  product.set("out-dtype", tensors.c->dtype());
  if (m != k && elements_in(tensors.a->pitch_bytes(), *tensors.a) == m) product.set("trans-a", "1");
  if (n != k && elements_in(tensors.b->pitch_bytes(), *tensors.b) == k) product.set("trans-b", "1");
  return product;
}

}  // namespace

void add_yardstick(Report& report, const Setup& of_the_run) {
  if (!is_ok(report) || report.launches_size() > 1 || report.vector_elements() > 0) return;
  const std::optional<GemmTensors> tensors = gemm_tensors(report);
  const std::optional<Options> product = tensors ? same_product(report, *tensors) : std::nullopt;
  if (!product) return;
  const Setup setup = of_the_run.timing_only();
  const MatmulRequest request = matmul_request(*product);
  try {
    const Report own =
        run_operation(matmul_operation(request, setup), setup, lowering_request({}), {}).report;
    report.set_yardstick_us(own.time_us());
    report.set_verdict(fmt::format("{}. cubesim's own schedule for {} takes {:.2f} us", report.verdict(),
                                   own.operation(), own.time_us()));
  } catch (const InputError&) {
    return;  // such as a result that needs a scale, which the report does not show
  }
}

}  // namespace cubesim
