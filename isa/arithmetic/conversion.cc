#include "isa/arithmetic/conversion.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "isa/arithmetic/values.h"
#include "isa/numbers/convert.h"
#include "isa/numbers/quant_word.h"

namespace cubesim {
namespace {

constexpr int64_t kRowsAtOnce = 16;

double quantise(double sum, QuantWord word, DType from, DType out, bool relu) {
  if (word.shift() != 0 && from == DType::kS32)
    sum = std::clamp(std::floor(std::ldexp(sum, -word.shift())), -32768.0, 32767.0);
  const auto x = static_cast<float>(sum);
  const float y = relu && x < 0 ? 0 : x * word.scale();
  if (out == DType::kF16) return std::clamp(y, -65504.0F, 65504.0F);
  if (out != DType::kS8 && out != DType::kU8) return y;
  const int whole =
      (std::isnan(y) ? 0 : static_cast<int>(std::nearbyint(std::clamp(y, -256.0F, 255.0F)))) + word.offset();
  // The word, not the tile's type, says which range applies.
  const int code = word.is_signed() ? std::clamp(whole, -128, 127) : std::clamp(whole, 0, 255);
  return decode(out, code & 0xFF);
}

class Conversion {
 public:
  Conversion(const Op& op, const Memories& memories) : op_(op), memories_(memories) {
    if (const Tile& words = op.tile(Role::kWords)) {
      words_.resize(words.cols);
      gather_tile(reinterpret_cast<uint8_t*>(words_.data()), memories.of(words), words);
    } else if (op.has(Attr::kQuant)) {
      words_.assign(op.out().cols, op.integer(Attr::kQuant));
    }
    if (memories.core->quant_shift) return;
    for (uint64_t& word : words_) word = QuantWord(word).without_shift().bits();
  }

  void run() {
    const bool spreads = op_.a().rows != op_.out().rows || op_.a().cols != op_.out().cols;
    const bool simple = words_.empty() && !op_.has(Attr::kSeed) && !op_.on(Attr::kAtomic) && !spreads &&
                        fits_f32(op_.a().type);
    // A cast in UB may be in place, so it reads everything first.
    const int64_t batch = op_.a().space == op_.out().space ? op_.out().rows : kRowsAtOnce;
    for (int64_t first = 0; first < op_.out().rows; first += batch) {
      Tile from = op_.a();
      Tile to = op_.out();
      from.row += first;
      to.row += first;
      to.rows = std::min(batch, to.rows - first);
      if (!spreads) from.rows = to.rows;
      codes_.resize(to.rows * to.cols * std::max(host_bytes(from.type), host_bytes(to.type)));
      if (simple) {
        convert_as_floats(from, to);
      } else {
        convert(from, to);
      }
      scatter_tile(memories_.of(to), to, codes_.data());
    }
  }

 private:
  Overflow overflow() const { return op_.on(Attr::kSaturate) ? Overflow::kSaturate : Overflow::kPropagate; }

  void convert_as_floats(const Tile& from, const Tile& to) {
    floats_.resize(to.rows * to.cols);
    gather_tile(codes_.data(), memories_.of(from), from);
    decode_run(from.type, codes_.data(), std::ssize(floats_), floats_.data());
    if (op_.on(Attr::kRelu)) {
      for (float& value : floats_) value = value < 0 ? 0 : value;
    }
    encode_run(to.type, floats_.data(), std::ssize(floats_), codes_.data(), overflow());
  }

  void convert(const Tile& from, const Tile& to) {
    read_values(memories_, from, to.rows, to.cols, values_);
    const bool relu = op_.on(Attr::kRelu);
    const bool stochastic = op_.has(Attr::kSeed);
    for (int64_t row = 0; row < to.rows && (relu || !words_.empty() || stochastic); ++row) {
      for (int64_t col = 0; col < to.cols; ++col) {
        double& value = values_[row * to.cols + col];
        if (!words_.empty()) {
          value = quantise(value, QuantWord(words_[col]), from.type, to.type, relu);
        } else if (relu && value < 0) {
          value = 0;
        }
        if (!stochastic) continue;
        const uint64_t position = static_cast<uint64_t>(op_.integer(Attr::kPosition)) +
                                  static_cast<uint64_t>(op_.integer(Attr::kPositionPitch)) * row + col;
        value = round_stochastically(to.type, value, random_bits(op_.integer(Attr::kSeed), position));
      }
    }
    if (op_.on(Attr::kAtomic)) combine_with(to);
    encode_run(to.type, values_.data(), std::ssize(values_), codes_.data(), overflow());
  }

  void combine_with(const Tile& to) {
    read_values(memories_, to, to.rows, to.cols, before_);
    const bool add = op_.word<Atomic>(Attr::kAtomic) == Atomic::kAdd;
    const bool exact = to.type == op_.a().type && words_.empty();
    const Overflow mode = overflow();
    for (size_t i = 0; i < values_.size(); ++i) {
      const double value = exact ? values_[i] : round_to(to.type, values_[i], mode);
      values_[i] = add ? before_[i] + value : std::fmax(before_[i], value);
    }
  }

  const Op& op_;
  const Memories& memories_;
  std::vector<uint64_t> words_;
  std::vector<uint8_t> codes_;
  std::vector<float> floats_;
  std::vector<double> values_, before_;
};

}  // namespace

void convert_tile(const Op& op, const Memories& memories) { Conversion(op, memories).run(); }

bool changes_values(const Op& op) {
  return op.tile(Role::kWords) || op.has(Attr::kQuant) || op.on(Attr::kRelu) || op.on(Attr::kAtomic) ||
         op.a().type != op.out().type;
}

}  // namespace cubesim
