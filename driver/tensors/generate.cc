#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/parallel.h"
#include "driver/tensors/data.h"

namespace cubesim {
namespace {

constexpr int64_t kChunk = 4096;
constexpr int64_t kChunksPerJob = 64;

// For a type of a byte or less: what a random byte stands for.
std::array<uint8_t, 256> byte_codes(const TensorSpec& spec) {
  std::array<uint8_t, 256> codes{};
  for (int byte = 0; byte < 256; ++byte) {
    if (spec.type == DType::kE8m0) {
      codes[byte] = 125 + byte % 4;
    } else if (is_integer(spec.type) || bits_of(spec.type) == 4) {
      codes[byte] = byte & ((1 << bits_of(spec.type)) - 1);
    } else {
      codes[byte] = encode(spec.type, (byte - 127.5) / 64 * spec.magnitude, Overflow::kSaturate);
    }
  }
  return codes;
}

void fill_chunk(Tensor& tensor, const TensorSpec& spec, const std::array<uint8_t, 256>& codes, uint64_t seed,
                int64_t first) {
  const DType type = real_part(spec.type);
  const int64_t count = std::min(kChunk, tensor.real_count() - first);
  const int64_t width = host_bytes(type);
  uint8_t* to = tensor.data() + first * width;
  std::array<uint64_t, kChunk> words;
  const int64_t per_word = 8 / std::min<int64_t>(width, 4);
  for (int64_t i = 0; i < ceil_div(count, per_word); ++i) words[i] = random_bits(seed, first / per_word + i);
  const auto* random = reinterpret_cast<const uint8_t*>(words.data());
  if (width == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = codes[random[i]];
    return;
  }
  std::array<float, kChunk> values;  // from -1 to 1, times the magnitude
  const auto magnitude =
      static_cast<float>(spec.magnitude * (is_integer(type) && type != DType::kU64 ? 100 : 1));
  if (width == 2) {
    for (int64_t i = 0; i < count; ++i)
      values[i] =
          static_cast<float>(static_cast<int16_t>(load_code(DType::kS16, random, i))) * 0x1p-15F * magnitude;
  } else {
    for (int64_t i = 0; i < count; ++i)
      values[i] =
          static_cast<float>(static_cast<int32_t>(load_code(DType::kS32, random, i))) * 0x1p-31F * magnitude;
  }
  if (type != DType::kU64) return encode_run(type, values.data(), count, to, Overflow::kSaturate);
  for (int64_t i = 0; i < count; ++i)
    store_code(type, to, i, QuantWord(magnitude + values[i] / 2, 0, true).bits());
}

}  // namespace

Tensor generate(const TensorSpec& spec, uint64_t seed, int threads) {
  Tensor tensor(spec.type, spec.shape);
  if (!spec.values.empty()) {
    const int64_t parts = is_complex(spec.type) ? 2 : 1;
    for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(parts * i, spec.values[i % spec.values.size()]);
    return tensor;
  }
  for (const char letter : spec.name) seed = random_bits(seed, letter);
  const auto codes = host_bytes(spec.type) == 1 ? byte_codes(spec) : std::array<uint8_t, 256>();
  parallel_for(ceil_div(tensor.real_count(), kChunk * kChunksPerJob), threads, [&](int64_t job) {
    const int64_t end = std::min((job + 1) * kChunk * kChunksPerJob, tensor.real_count());
    for (int64_t first = job * kChunk * kChunksPerJob; first < end; first += kChunk)
      fill_chunk(tensor, spec, codes, seed, first);
  });
  return tensor;
}

}  // namespace cubesim
