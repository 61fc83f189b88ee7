// Reads config.json. The keys are those of the Transformers library.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/lexer.h"
#include "base/text.h"
#include "runtime/front/model/model.h"

namespace cubesim {
namespace {

// Within these, a model's weights can be counted in 64 bits.
constexpr int64_t kMostLayers = 1024, kMostHeads = 4096, kLargestHead = 4096, kLargestWidth = 1 << 20,
                  kLargestVocabulary = 1 << 24, kMostExperts = 1024, kMostExpertsPerToken = 64;
// Parsed JSON can take thirty times the room of its text.
constexpr Bytes kLargestConfig = mebibytes(16);

// This pass keeps nothing: with a callback, the library takes quadratic time over the maps that it keeps.
void check_nesting(const std::string& text, const std::string& file) {
  using Event = nlohmann::json::parse_event_t;
  std::ignore = nlohmann::json::parse(text, [&](int depth, Event event, nlohmann::json& /*value*/) {
    if (depth >= kMaxNesting && (event == Event::object_start || event == Event::array_start))
      fail("{}: it nests past the limit of {}; give the model's own config.json", file, kMaxNesting);
    return false;
  });
}

class Config {
 public:
  Config(const std::string& text, const std::string& file) : text_(text), file_(file) {
    if (std::ssize(text) > kLargestConfig.count())
      fail("{} is larger than the limit of {} for a config.json; remove the keys that hold long lists", file,
           size_text(kLargestConfig));
    try {
      check_nesting(text, file);
      keys_ = nlohmann::json::parse(text);
    } catch (const nlohmann::json::parse_error& error) {
      fail("{}:{}: this is not whole JSON ({:.200}); mend it, or fetch the model's config.json again", file,
           line_at(error.byte), error.what());
    } catch (const nlohmann::json::exception& error) {
      fail("{}:1: this JSON cannot be read ({:.200}); mend it", file, error.what());
    }
  }

  bool has(const char* key) const { return keys_.contains(key) && !keys_[key].is_null(); }

  std::string place_of(const char* key) const {
    const size_t position = text_.find(fmt::format("\"{}\"", key));
    return fmt::format("{}:{}", file_, position == std::string::npos ? 1 : line_at(position));
  }

  int64_t whole(const char* key, int64_t most, int64_t least = 1) const {
    if (!has(key)) fail("{}: '{}' is missing; add it from the model's own config.json", place_of(key), key);
    return whole_in(keys_[key], key, least, most);
  }

  std::optional<int64_t> optional_whole(const char* key, int64_t most, int64_t least = 1) const {
    return has(key) ? std::optional(whole(key, most, least)) : std::nullopt;
  }

  std::set<int64_t> layer_numbers(const char* key) const {
    std::set<int64_t> numbers;
    if (!has(key)) return numbers;
    for (const nlohmann::json& entry : keys_[key]) numbers.insert(whole_in(entry, key, 0, kMostLayers));
    return numbers;
  }

  bool is_on(const char* key, bool fallback = false) const {
    if (!has(key)) return fallback;
    if (!keys_[key].is_boolean()) fail("{}: '{}' must be true or false", place_of(key), key);
    return keys_[key].get<bool>();
  }

  // Of a list, the first.
  std::optional<std::string> word(const char* key) const {
    if (!has(key) || keys_[key].empty()) return std::nullopt;
    const nlohmann::json& value = keys_[key].is_array() ? keys_[key][0] : keys_[key];
    if (!value.is_string()) fail("{}: '{}' must be a name in quotes", place_of(key), key);
    return value.get<std::string>();
  }

 private:
  int64_t line_at(size_t position) const {
    return 1 + std::ranges::count(std::string_view(text_).substr(0, position), '\n');
  }

  int64_t whole_in(const nlohmann::json& value, const char* key, int64_t least, int64_t most) const {
    const double number = value.is_number() ? value.get<double>() : -1;
    if (number != std::trunc(number) || number < static_cast<double>(least) ||
        number > static_cast<double>(most)) {
      fail("{}: '{}' is {:.40}; give a whole number from {} to {}", place_of(key), key,
           value.is_primitive() ? value.dump() : "a list or a map", least, most);
    }
    return static_cast<int64_t>(number);
  }

  const std::string& text_;
  const std::string& file_;
  nlohmann::json keys_;
};

void read_llama(const Config& config, Model& model) {
  GroupedQueryAttention& attention = model.attention;
  if (!config.has("num_key_value_heads"))
    model.assumptions.emplace_back("there is no num_key_value_heads, so each head has keys of its own");
  attention.kv_heads = config.optional_whole("num_key_value_heads", model.heads).value_or(model.heads);
  if (!config.has("head_dim") && model.hidden % model.heads != 0)
    fail("{}: {} heads do not divide a hidden_size of {}; add head_dim",
         config.place_of("num_attention_heads"), model.heads, model.hidden);
  attention.head_size = config.optional_whole("head_dim", kLargestHead).value_or(model.hidden / model.heads);
  attention.qkv_bias = attention.output_bias = config.is_on("attention_bias");
  model.mlp_bias = config.is_on("mlp_bias");
}

void read_qwen2(const Config& config, Model& model) {
  read_llama(config, model);
  model.attention.qkv_bias = config.is_on("qkv_bias", true);
}

void read_qwen3(const Config& config, Model& model) {
  constexpr int64_t kUsualHeadSize = 128;
  read_llama(config, model);
  if (config.has("head_dim")) return;
  model.attention.head_size = kUsualHeadSize;
  model.assumptions.push_back(fmt::format("there is no head_dim, so it is Qwen3's {}", kUsualHeadSize));
}

void read_experts(const Config& config, const char* count_key, const char* width_key, Experts& experts) {
  experts.count = config.whole(count_key, kMostExperts);
  experts.per_token = config.whole("num_experts_per_tok", std::min(experts.count, kMostExpertsPerToken));
  experts.width = config.whole(width_key, kLargestWidth);
}

void read_mixtral(const Config& config, Model& model) {
  read_llama(config, model);
  read_experts(config, "num_local_experts", "intermediate_size", model.experts);
  model.experts.layers = model.layers;
}

void read_qwen_experts(const Config& config, Model& model) {
  // Later releases of Transformers save the count under Mixtral's key.
  const bool renamed = config.has("num_local_experts") && !config.has("num_experts");
  read_experts(config, renamed ? "num_local_experts" : "num_experts", "moe_intermediate_size", model.experts);
  const int64_t step = config.optional_whole("decoder_sparse_step", kMostLayers).value_or(1);
  const std::set<int64_t> dense = config.layer_numbers("mlp_only_layers");
  for (int64_t layer = 0; layer < model.layers; ++layer) {
    if ((layer + 1) % step == 0 && !dense.contains(layer)) ++model.experts.layers;
  }
}

void read_qwen2_moe(const Config& config, Model& model) {
  read_qwen2(config, model);
  read_qwen_experts(config, model);
  model.experts.shared_width = config.whole("shared_expert_intermediate_size", kLargestWidth, 0);
  model.experts.shared_gate = model.experts.shared_width > 0;
}

void read_qwen3_moe(const Config& config, Model& model) {
  read_llama(config, model);
  read_qwen_experts(config, model);
}

void read_deepseek(const Config& config, Model& model) {
  model.latent = {.query_rank = config.optional_whole("q_lora_rank", kLargestWidth),
                  .kv_rank = config.whole("kv_lora_rank", kLargestWidth),
                  .plain_size = config.whole("qk_nope_head_dim", kLargestHead),
                  .rotary_size = config.whole("qk_rope_head_dim", kLargestHead),
                  .value_size = config.whole("v_head_dim", kLargestHead)};
  model.has_prediction_layers = config.optional_whole("num_nextn_predict_layers", kMostLayers, 0) > 0;
  Experts& experts = model.experts;
  read_experts(config, "n_routed_experts", "moe_intermediate_size", experts);
  experts.shared_width =
      experts.width * config.optional_whole("n_shared_experts", kMostExpertsPerToken, 0).value_or(0);
  const int64_t first = config.whole("first_k_dense_replace", kMostLayers, 0);
  const int64_t step = config.optional_whole("moe_layer_freq", kMostLayers).value_or(1);
  for (int64_t layer = first; layer < model.layers; ++layer) {
    if (layer % step == 0) ++experts.layers;
  }
}

struct Architecture {
  const char* name;
  const char* model_type;
  void (*read)(const Config&, Model&);
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {"LlamaForCausalLM", "llama", read_llama},
    {"MistralForCausalLM", "mistral", read_llama},
    {"Qwen2ForCausalLM", "qwen2", read_qwen2},
    {"Qwen3ForCausalLM", "qwen3", read_qwen3},
    {"MixtralForCausalLM", "mixtral", read_mixtral},
    {"Qwen2MoeForCausalLM", "qwen2_moe", read_qwen2_moe},
    {"Qwen3MoeForCausalLM", "qwen3_moe", read_qwen3_moe},
    {"DeepseekV2ForCausalLM", "deepseek_v2", read_deepseek},
    {"DeepseekV3ForCausalLM", "deepseek_v3", read_deepseek},
});

const Architecture& architecture_of(const Config& config) {
  const char* key = config.word("architectures") ? "architectures" : "model_type";
  const std::optional<std::string> name = config.word(key);
  if (!name)
    fail("{}: there is no 'architectures' or 'model_type'; as JSON, a workload is a model's config.json",
         config.place_of(key));
  std::vector<std::string> known;
  for (const Architecture& architecture : kArchitectures) {
    if (*name == architecture.name || *name == architecture.model_type) return architecture;
    known.emplace_back(architecture.name);
  }
  fail("{}: the architecture '{:.100}' is unknown; list its products in a CSV file, or use one of {}",
       config.place_of(key), *name, join(known));
}

void read_type(const Config& config, Model& model) {
  const char* key = config.has("dtype") ? "dtype" : "torch_dtype";
  if (const auto name = config.word(key)) {
    model.type = located(config.place_of(key), [&] { return parse_dtype(*name); });
  } else {
    model.assumptions.emplace_back("there is no torch_dtype, so the model's own type is bf16");
  }
}

}  // namespace

Model read_model_config(const std::string& text, const std::string& file) {
  const Config config(text, file);
  const Architecture& architecture = architecture_of(config);
  Model model{.architecture = architecture.name,
              .layers = config.whole("num_hidden_layers", kMostLayers),
              .hidden = config.whole("hidden_size", kLargestWidth),
              .heads = config.whole("num_attention_heads", kMostHeads),
              .vocabulary = config.whole("vocab_size", kLargestVocabulary),
              .is_quantised = config.has("quantization_config")};
  read_type(config, model);
  architecture.read(config, model);
  if (model.dense_layers() > 0) model.dense_width = config.whole("intermediate_size", kLargestWidth);
  return model;
}

}  // namespace cubesim
