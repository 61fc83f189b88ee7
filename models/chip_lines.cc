#include "models/chip_lines.h"

#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "isa/numbers/convert.h"

namespace cubesim {
namespace {

using enum DType;
using google::protobuf::FieldDescriptor;

constexpr double kLargestFactor = 1e9;
constexpr int64_t kLargestAlignment = 1 << 16;
constexpr double kMostCycles = 1e6;

std::vector<DType> type_list(const std::string& names) {
  std::vector<DType> types;
  for (const std::string& name : split(names, " ,")) {
    if (!name.empty()) types.push_back(parse_dtype(name));
  }
  return types;
}

bool can_sum(DType input, DType sum) {
  if (is_complex(input) || input == kE8m0) return false;
  if (sum == kS32) return input == kS4 || input == kS8 || input == kS32;
  return !is_integer(input) &&
         (sum == kF64 || (sum == kF32 && fits_f32(input)) || (sum == kF16 && bits_of(input) <= 16));
}

double factor_of(const std::string& word, const pb::Chip& fields) {
  if (const auto number = to_real(word)) return *number;
  const FieldDescriptor* field = pb::Chip::descriptor()->FindFieldByName(word);
  if (field != nullptr && field->type() == FieldDescriptor::TYPE_DOUBLE)
    return pb::Chip::GetReflection()->GetDouble(fields, field);
  if (field != nullptr && field->type() == FieldDescriptor::TYPE_INT32)
    return pb::Chip::GetReflection()->GetInt32(fields, field);
  fail(
      "'{}' is neither a number nor a numeric field of the chip; write, say, \"128\" or \"0.5 * "
      "l0a_bytes_per_cycle\"",
      word);
}

// Numbers and fields, with '*' between. Naming a field lets --set and `calibrate` reach the route.
double product_of(const std::string& text, const pb::Chip& fields) {
  if (text.empty()) return 0;
  double product = 1;
  for (const std::string& word : split(text, "*")) product *= factor_of(word, fields);
  if (!(product >= 0 && product <= kLargestFactor))
    fail("'{}' is {}, outside its limits; give a value from 0 to {}", text, product, kLargestFactor);
  return product;
}

}  // namespace

// Narrower types come first, so that a pairing runs at the rate of its wider member.
std::vector<ProductKind> every_product() {
  const std::vector<DType> fp4 = {kE2m1, kE1m2};
  const std::vector<DType> small = {kE2m1, kE1m2, kE2m3, kE3m2, kE4m3, kE5m2, kE4m3Fnuz, kE5m2Fnuz, kHif8};
  const std::vector<DType> floats = {kF64, kF32, kF16, kBf16};
  std::vector<ProductKind> kinds;
  const auto add = [&](const std::vector<DType>& inputs, DType sum, int64_t k_per_cycle) {
    const bool mx = sum == kF32 && is_small_float(inputs[0]);
    kinds.push_back(
        {inputs, sum, k_per_cycle, sum == kS32 ? std::vector{kS32} : floats, true, mx, true, true});
  };
  for (const DType sum : {kF32, kF16}) {
    add(fp4, sum, 64);
    add(small, sum, 32);
    add({kF16}, sum, 16);
    add({kBf16}, sum, 16);
  }
  add({kF32}, kF32, 4);
  add({kF64}, kF64, 2);
  add({kF32}, kF64, 2);
  add({kS4}, kS32, 64);
  add({kS8}, kS32, 32);
  add({kS32}, kS32, 4);
  return kinds;
}

void add_line(const pb::Product& line, const pb::Chip& /*fields*/, CoreSpec& core) {
  const ProductKind kind{.inputs = type_list(line.inputs()),
                         .sum = parse_dtype(line.sum()),
                         .k_per_cycle = line.k_per_cycle(),
                         .bias = type_list(line.bias()),
                         .plain = line.plain(),
                         .mx = line.mx(),
                         .sparse_a = false,
                         .sparse_b = line.sparse_b()};
  if (kind.inputs.empty() || kind.k_per_cycle < 1)
    fail("a product needs `inputs` and a `k_per_cycle` of 1 or more");
  for (const DType input : kind.inputs) {
    if (!can_sum(input, kind.sum))
      fail("the cube cannot sum {} products in {}; choose another `sum`", name_of(input), name_of(kind.sum));
    if (kind.mx && (kind.sum != kF32 || !is_small_float(input)))
      fail("an MX product takes small floats and sums in f32");
  }
  core.products.push_back(kind);
}

void add_line(const pb::Output& line, const pb::Chip& /*fields*/, CoreSpec& core) {
  core.outputs.push_back({parse_dtype(line.sum()), type_list(line.plain()), type_list(line.scaled())});
}

void add_line(const pb::Route& line, const pb::Chip& fields, CoreSpec& core) {
  const auto from = Space(choose("space", line.from(), kSpaceNames));
  const auto to = Space(choose("space", line.to(), kSpaceNames));
  if (line.absent()) return;
  const bool paced_by_memory = from == Space::kGm || (to == Space::kGm && from != Space::kL0c);
  const Route route{.bytes_per_cycle = product_of(line.bytes_per_cycle(), fields),
                    .startup = whole_cycles(product_of(line.startup_cycles(), fields)),
                    .latency = whole_cycles(product_of(line.latency_cycles(), fields))};
  if (route.bytes_per_cycle == 0 && !paced_by_memory)
    fail("the route from {} to {} has no rate; give it a `bytes_per_cycle` above 0", line.from(), line.to());
  core.routes[from][to] = route;
}

void add_line(const pb::Alignment& line, const pb::Chip& /*fields*/, CoreSpec& core) {
  if (line.bytes() > kLargestAlignment || !std::has_single_bit<uint64_t>(line.bytes()))
    fail("an alignment is {} bytes; give a power of two up to {}", line.bytes(), kLargestAlignment);
  std::vector<std::string> names = kSpaceNames;
  names.insert(names.end(), kAlignedUseNames.begin(), kAlignedUseNames.end());
  const size_t index = choose("space or use", line.of(), names);
  core.use_alignment.resize(kAlignedUseNames.size());
  Bytes& alignment = index < kSpaces ? core.alignment[index] : core.use_alignment[index - kSpaces];
  alignment = Bytes(line.bytes());
}

void add_line(const pb::Types& line, const pb::Chip& /*fields*/, CoreSpec& core) {
  core.type_rules.push_back(
      {TypedUse(choose("use", line.of(), kTypedUseNames)), type_list(line.only()), type_list(line.except())});
}

void add_line(const pb::VectorCost& line, const pb::Chip& /*fields*/, CoreSpec& core) {
  const VectorRate rate{.fixed = line.fixed_cycles(),
                        .per_repeat = line.repeat_cycles(),
                        .per_narrow_repeat = line.has_narrow_repeat_cycles() ? line.narrow_repeat_cycles()
                                                                             : line.repeat_cycles()};
  for (const double cycles : {rate.fixed, rate.per_repeat, rate.per_narrow_repeat}) {
    if (std::isnan(cycles) || cycles < 0 || cycles > kMostCycles)
      fail("a vector cost is {} cycles; give a number from 0 to {}", cycles, kMostCycles);
  }
  core.costs.vector_rates.resize(kCostClassNames.size());
  core.costs.vector_rates[choose("cost class", line.of(), kCostClassNames)] = rate;
}

void add_line(const pb::VectorType& line, const pb::Chip& /*fields*/, CoreSpec& core) {
  core.vector_types.resize(kDTypes.size());
  core.vector_types[static_cast<size_t>(parse_dtype(line.of()))] = {
      line.arithmetic(), line.ordered(), type_list(line.converts_to()), type_list(line.wraps_to())};
}

}  // namespace cubesim
