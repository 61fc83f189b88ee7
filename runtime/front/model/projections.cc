// The names and the splits are vLLM's. A layer's first product is split along N and its last along K, so that
// one all-reduce joins the devices' results.
#include <algorithm>
#include <numeric>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "runtime/front/model/model.h"

namespace cubesim {
namespace {

constexpr int64_t kVocabularyPadding = 64;
constexpr int64_t kMostDevicesToSuggest = 128;

int64_t padded_vocabulary(const Model& model) {
  return ceil_div(model.vocabulary, kVocabularyPadding) * kVocabularyPadding;
}

// What cannot be split among so many devices, if anything.
std::optional<std::string> indivisible_part(const Model& model, int64_t devices) {
  if (model.heads % devices != 0) return fmt::format("the {} attention heads", model.heads);
  // With more devices than key-value heads, several devices hold the same one.
  const int64_t kv_heads = model.attention.kv_heads;
  if (!model.latent && kv_heads % devices != 0 && devices % kv_heads != 0)
    return fmt::format("the {} key-value heads, and is not a multiple of them", kv_heads);
  if (model.dense_width % devices != 0) return fmt::format("the MLP's width of {}", model.dense_width);
  if (model.experts.layers > 0 && model.experts.width % devices != 0)
    return fmt::format("an expert's width of {}", model.experts.width);
  if (model.experts.layers > 0 && model.experts.shared_width % devices != 0)
    return fmt::format("the shared experts' width of {}", model.experts.shared_width);
  if (padded_vocabulary(model) % devices != 0)
    return fmt::format("the vocabulary, padded to {}", padded_vocabulary(model));
  return std::nullopt;
}

void require_divisible(const Model& model, int64_t devices) {
  const auto part = indivisible_part(model, devices);
  if (!part) return;
  std::vector<std::string> choices;
  for (int64_t choice = 1; choice <= kMostDevicesToSuggest; ++choice) {
    if (!indivisible_part(model, choice)) choices.push_back(std::to_string(choice));
  }
  fail("--tp {} does not divide {}; use one of {}", devices, *part, join(choices));
}

class Splitter {
 public:
  Splitter(const Model& model, int64_t devices) : model_(model), devices_(devices) {}

  std::vector<Projection> projections() {
    start("attention", model_.layers);
    if (model_.latent) {
      add_latent_attention(*model_.latent);
    } else {
      add_attention(model_.attention);
    }
    if (model_.dense_layers() > 0) {
      start("mlp", model_.dense_layers());
      add_mlp("", model_.dense_width, {.bias = model_.mlp_bias});
    }
    if (model_.experts.layers > 0) add_experts(model_.experts);
    start("head", 1);
    add({.name = "lm_head",
         .n = padded_vocabulary(model_) / devices_,
         .k = model_.hidden,
         .stays_wide = true});
    return std::move(projections_);
  }

 private:
  void start(const char* layer_kind, int64_t count) {
    layer_kind_ = layer_kind;
    count_ = count;
  }

  void add(Projection projection) {
    projection.layer_kind = layer_kind_;
    projection.count = count_;
    projections_.push_back(std::move(projection));
  }

  void add_attention(const GroupedQueryAttention& attention) {
    const int64_t queries = model_.heads / devices_ * attention.head_size;
    const int64_t keys = std::max<int64_t>(attention.kv_heads / devices_, 1) * attention.head_size;
    add({.name = "qkv_proj", .n = queries + 2 * keys, .k = model_.hidden, .bias = attention.qkv_bias});
    add({.name = "o_proj", .n = model_.hidden, .k = queries, .bias = attention.output_bias});
  }

  // Every device makes the whole of the latent vectors.
  void add_latent_attention(const LatentAttention& latent) {
    const int64_t heads = model_.heads / devices_;
    const int64_t queries = heads * (latent.plain_size + latent.rotary_size);
    const int64_t cached = latent.kv_rank + latent.rotary_size;
    if (latent.query_rank) {
      add({.name = "fused_qkv_a_proj", .n = *latent.query_rank + cached, .k = model_.hidden});
      add({.name = "q_b_proj", .n = queries, .k = *latent.query_rank});
    } else {
      add({.name = "q_proj", .n = queries, .k = model_.hidden});
      add({.name = "kv_a_proj_with_mqa", .n = cached, .k = model_.hidden});
    }
    add({.name = "kv_b_proj", .n = heads * (latent.plain_size + latent.value_size), .k = latent.kv_rank});
    add({.name = "o_proj", .n = model_.hidden, .k = heads * latent.value_size});
  }

  struct MlpForm {
    bool bias = false, routed = false;
  };

  void add_mlp(const std::string& prefix, int64_t whole_width, MlpForm form) {
    const int64_t width = whole_width / devices_;
    const auto [bias, routed] = form;
    add({.name = prefix + "gate_up_proj",
         .n = 2 * width,
         .k = model_.hidden,
         .bias = bias,
         .routed = routed});
    add({.name = prefix + "down_proj", .n = model_.hidden, .k = width, .bias = bias, .routed = routed});
  }

  // Every device has the whole router, and a slice of each expert.
  void add_experts(const Experts& experts) {
    start("router", experts.layers);
    add({.name = "router", .n = experts.count, .k = model_.hidden, .stays_wide = true});
    start("experts", experts.layers);
    add_mlp("experts.", experts.width, {.routed = true});
    start("shared_experts", experts.layers);
    if (experts.shared_width > 0) add_mlp("shared_experts.", experts.shared_width, {});
    if (experts.shared_gate)
      add({.name = "shared_expert_gate", .n = 1, .k = model_.hidden, .stays_wide = true});
  }

  const Model& model_;
  int64_t devices_;
  std::string layer_kind_;
  int64_t count_ = 1;
  std::vector<Projection> projections_;
};

}  // namespace

std::vector<Projection> projections_of(const Model& model, int64_t devices) {
  require_divisible(model, devices);
  return Splitter(model, devices).projections();
}

Shape route_tokens(const Experts& experts, int64_t tokens, uint64_t seed) {
  Shape rows(experts.count);
  std::vector<size_t> order(experts.count);
  std::iota(order.begin(), order.end(), 0);
  // The standard fixes this engine's numbers, but not those of its distributions or of std::sample.
  std::mt19937_64 random(seed);
  for (int64_t token = 0; token < tokens; ++token) {
    for (int64_t drawn = 0; drawn < experts.per_token; ++drawn) {
      std::swap(order[drawn], order[drawn + random() % (experts.count - drawn)]);
      ++rows[order[drawn]];
    }
  }
  return rows;
}

}  // namespace cubesim
