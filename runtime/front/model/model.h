// A decoder-only language model, as a Hugging Face config.json describes it, and the products of its forward
// pass on one of several devices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "isa/numbers/dtype.h"

namespace cubesim {

struct GroupedQueryAttention {
  int64_t kv_heads = 0, head_size = 0;
  bool qkv_bias = false, output_bias = false;
};

// DeepSeek's: queries, keys and values come from narrow latent vectors.
struct LatentAttention {
  std::optional<int64_t> query_rank;
  int64_t kv_rank = 0;
  // Of each head: the part of a key with no position, the rotary part, and the value.
  int64_t plain_size = 0, rotary_size = 0, value_size = 0;
};

struct Experts {
  int64_t layers = 0, count = 0, per_token = 0, width = 0;
  int64_t shared_width = 0;  // of all the shared experts together
  bool shared_gate = false;
};

struct Model {
  std::string architecture;
  DType type = DType::kBf16;
  int64_t layers = 0, hidden = 0, heads = 0, vocabulary = 0;
  int64_t dense_width = 0;  // of the MLP in the layers that have no experts
  bool mlp_bias = false;
  GroupedQueryAttention attention;
  std::optional<LatentAttention> latent;  // in its place
  Experts experts;
  bool has_prediction_layers = false;  // for speculative decoding
  bool is_quantised = false;
  std::vector<std::string> assumptions;  // for keys that the file lacks

  int64_t dense_layers() const { return layers - experts.layers; }
};

Model read_model_config(const std::string& text, const std::string& file);

// Activations of [tokens, k] against weights of [n, k].
struct Projection {
  std::string name, layer_kind;
  int64_t n = 0, k = 0;
  int64_t count = 1;  // in a forward pass
  bool bias = false;
  bool routed = false;      // there are such weights for each expert
  bool stays_wide = false;  // quantised models leave it in the activations' type
};

// One device's share under vLLM's tensor parallelism. Refuses a number of devices that does not divide.
std::vector<Projection> projections_of(const Model& model, int64_t devices);

// How many rows each expert gets when every token draws its experts uniformly, none twice.
Shape route_tokens(const Experts& experts, int64_t tokens, uint64_t seed);

}  // namespace cubesim
