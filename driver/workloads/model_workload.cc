// A model's forward pass as rows: each projection, at each number of tokens.
#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "driver/workloads/workload.h"
#include "runtime/front/model/model.h"

namespace cubesim {
namespace {

constexpr int64_t kMostTokens = 1 << 20;

// No one value of these suits all the rows.
void refuse_shapes(const Options& shared) {
  for (const char* flag : {"a", "b", "c", "m", "n", "k", "batch", "groups", "valid"}) {
    if (shared.has(flag)) fail("a model's shapes come from its config, --tokens and --tp; drop --{}", flag);
  }
  for (const char* flag :
       {"token-scales", "quant-scales", "weight-scales", "weight-zeros", "a-scale", "b-scale"}) {
    if (shared.has(flag))
      fail(
          "a model's layers differ in shape, so no --{} suits them all; use --quantise or --mx, which make "
          "each layer's scales",
          flag);
  }
}

// In the order given, and each once.
Shape checked_tokens(const Shape& given) {
  Shape distinct;
  std::set<int64_t> seen;
  for (const int64_t tokens : given) {
    if (tokens > kMostTokens) fail("--tokens {} is past the limit of {}; give fewer", tokens, kMostTokens);
    if (seen.insert(tokens).second) distinct.push_back(tokens);
  }
  return distinct;
}

bool is_wide_float(DType type) { return bits_of(type) > 8 && !is_integer(type); }

class RowMaker {
 public:
  RowMaker(const Model& model, const Options& shared, const std::string& file)
      : shared_(shared), flags_(matmul_request(shared)), file_(file) {
    const std::optional<DType> given = flags_.a_type ? flags_.a_type : flags_.type.get();
    a_type_ = given.value_or(flags_.mx ? DType::kE4m3 : model.type);
    wide_type_ = is_wide_float(a_type_) ? a_type_ : model.type;
  }

  Row row_of(const Projection& projection, int64_t tokens, const Shape& routing) const {
    Row row{
        .name = projection.name, .place = file_, .count = projection.count, .layer = projection.layer_kind};
    row.add_to_point("tokens", std::to_string(tokens));
    if (projection.routed) {
      row.options.set("groups", fmt::format("{}", fmt::join(routing, "x")));
    } else {
      row.options.set("m", std::to_string(tokens));
    }
    row.options.set("n", std::to_string(projection.n));
    row.options.set("k", std::to_string(projection.k));
    if (!shared_.has("trans-b")) row.options.set("trans-b", "1");
    if (projection.bias && !shared_.has("bias")) row.options.set("bias", "true");
    if (projection.stays_wide) {
      keep_wide(row);
    } else {
      add_types(row);
    }
    return row;
  }

  DType wide_type() const { return wide_type_; }

 private:
  void keep_wide(Row& row) const {
    row.options.set("dtype", std::string(name_of(wide_type_)));
    row.ignored_flags = {"out-dtype", "acc-dtype",   "bias-dtype",   "quantise", "group-size",
                         "mx",        "quant-scale", "quant-offset", "sparse",   "log2-scale"};
  }

  void add_types(Row& row) const {
    row.options.set("a-dtype", std::string(name_of(a_type_)));
    // Narrow weights mean nothing to wide activations without scales.
    const DType b_type = flags_.b_type.value_or(flags_.type.get().value_or(a_type_));
    if (is_wide_float(a_type_) && bits_of(b_type) <= 8 && !flags_.mx && !shared_.has("quantise"))
      row.options.set("quantise", "1");
    // The next layer takes the model's own type. Unscaled integer sums cannot become that.
    const bool gives_floats = flags_.quantise || !is_integer(a_type_);
    if (gives_floats && !flags_.out_type) row.options.set("out-dtype", std::string(name_of(wide_type_)));
  }

  const Options& shared_;
  MatmulRequest flags_;
  const std::string& file_;
  DType a_type_, wide_type_;
};

int64_t count_weights(const Model& model, const std::vector<Projection>& projections) {
  int64_t weights = 0;
  for (const Projection& projection : projections)
    weights += projection.count * (projection.routed ? model.experts.count : 1) * projection.n * projection.k;
  return weights;
}

void describe(const Model& model, int64_t devices, DType wide_type, int64_t seed, pb::Summary& summary) {
  const bool has_experts = model.experts.layers > 0;
  const std::string where = devices == 1 ? "one device" : fmt::format("one of {} devices", devices);
  summary.add_notes(fmt::format("{}, {} layers, on {}: the rows hold {:.4g} billion weights.",
                                model.architecture, model.layers, where,
                                static_cast<double>(summary.weights()) / 1e9));
  summary.add_notes(fmt::format("The output head takes every token, in {}.{}", name_of(wide_type),
                                has_experts ? " The router has that type too." : ""));
  if (has_experts)
    summary.add_notes(
        fmt::format("Routing: each token draws {} of the {} experts, uniformly, with --seed {}. Every layer "
                    "routes alike.",
                    model.experts.per_token, model.experts.count, seed));
  summary.add_notes(fmt::format(
      "Left out: attention itself (scores, softmax and the KV cache), norms, activations, the embedding "
      "lookup, {}{}and collectives.",
      has_experts ? "moving tokens to their experts, " : "",
      model.has_prediction_layers ? "the multi-token prediction layers, " : ""));
}

}  // namespace

Workload read_model_workload(const std::string& text, const std::string& file,
                             const WorkloadRequest& request) {
  const Model model = read_model_config(text, file);
  const int64_t devices = request.devices.value_or(1);
  const std::vector<Projection> projections = located(file, [&] { return projections_of(model, devices); });
  refuse_shapes(request.shared);
  const RowMaker maker(model, request.shared, file);
  const int64_t seed = simulation_request(request.shared).seed;
  const Shape token_counts = checked_tokens(request.tokens.value_or(Shape{1}));
  if (std::ssize(token_counts) * std::ssize(projections) > request.max_rows)
    fail("{} gives more rows than the limit of {}; raise --max-rows", file, request.max_rows);

  Workload workload;
  for (const int64_t tokens : token_counts) {
    const Shape routing = route_tokens(model.experts, tokens, seed);
    for (const Projection& projection : projections)
      workload.rows.push_back(maker.row_of(projection, tokens, routing));
  }
  workload.summary.add_varied("tokens");
  workload.summary.set_over_alternatives(token_counts.size() > 1);
  workload.summary.set_weights(count_weights(model, projections));
  describe(model, devices, maker.wide_type(), seed, workload.summary);
  for (const std::string& assumption : model.assumptions) workload.warn(file, assumption);
  if (model.is_quantised && !request.shared.has("dtype") && !request.shared.has("b-dtype") &&
      !request.shared.has("mx"))
    workload.warn(file,
                  "its quantization_config is not applied; give the weights' type, as in --dtype s8 "
                  "--quantise or --b-dtype s4 --group-size 128");
  return workload;
}

}  // namespace cubesim
