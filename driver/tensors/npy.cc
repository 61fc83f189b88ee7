#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/lexer.h"
#include "base/text.h"
#include "driver/tensors/tensor_file.h"

namespace cubesim {
namespace {

using enum DType;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Bytes kMaxHeader = kibibytes(64);
const std::vector<std::pair<std::string, DType>> kDescriptions = {
    {"f8", kF64}, {"f4", kF32}, {"f2", kF16}, {"i8", kS64}, {"i4", kS32}, {"i2", kS16},   {"i1", kS8},
    {"u8", kU64}, {"u4", kU32}, {"u2", kU16}, {"u1", kU8},  {"c8", kC64}, {"c16", kC128}, {"b1", kU8}};

void read_type(const Token& description, TensorFile& file) {
  // PopXL's arrays have one field, named for the format.
  if (description.is_group('[') && description.inner.size() == 1 && !description.inner[0].inner.empty()) {
    const auto type = find_dtype(description.inner[0].inner[0].text);
    if (type && bits_of(*type) == 8 && description.inner[0].inner.back().text.ends_with("1")) {
      file.type = *type;
      return;
    }
  }
  const std::string_view code = description.text.substr(description.text.find_first_of("<>|=") == 0 ? 1 : 0);
  file.big_endian = description.text.starts_with('>');
  file.untyped = code == "V1" || code == "V2" || code == "f1" || code == "u2";
  file.truth_values = code == "b1";
  const auto known = std::ranges::find(kDescriptions, code, &std::pair<std::string, DType>::first);
  if (known == kDescriptions.end() && !file.untyped)
    fail("its type, {}, is not one that cubesim reads; save it as float32, or another plain number type",
         description.text);
  file.type = file.untyped ? (code.ends_with('2') ? kS16 : kU8) : known->second;
}

void read_npy_header(std::string header, TensorFile& file) {
  std::ranges::replace(header, '\'', '"');
  const Tokens tokens = tokenise(header, {.openers = "([{"}, "header");
  const Token* description = find_value(tokens, "descr");
  const Token* order = find_value(tokens, "fortran_order");
  const Token* shape = find_value(tokens, "shape");
  if (description == nullptr || order == nullptr || shape == nullptr || !shape->is_group('('))
    fail("its header lacks descr, fortran_order or shape; save it again with numpy.save");
  read_type(*description, file);
  file.fortran_order = order->is("True");
  for (const Tokens& part : comma_separated(shape->inner)) {
    const auto extent = part.size() == 1 ? to_integer(part[0].text) : std::nullopt;
    if (!extent) fail("its shape, {}, is not a list of sizes; save it again with numpy.save", shape->text);
    file.shape.push_back(*extent);
  }
  element_count(file.shape);
}

}  // namespace

TensorFile open_npy(const std::string& path) {
  std::ifstream stream = open_input(path);
  TensorFile file{.path = path};
  located(path, [&] {
    std::string start(8, '\0');
    stream.read(start.data(), std::ssize(start));
    if (!start.starts_with(kMagic))
      fail("this is not a .npy file, or it is truncated; save it with numpy.save");
    if (start[6] < 1 || start[6] > 3)
      fail("it is .npy version {}, and cubesim reads 1 to 3; save it with numpy.save",
           static_cast<int>(start[6]));
    uint32_t length = 0;
    stream.read(reinterpret_cast<char*>(&length), start[6] == 1 ? 2 : 4);
    if (Bytes(length) > kMaxHeader)
      fail("its header is past the limit of {}; save it again with numpy.save", size_text(kMaxHeader));
    std::string header(length, '\0');
    if (!stream.read(header.data(), length)) fail("it is truncated inside its header; save or copy it again");
    file.start = Bytes(stream.tellg());
    read_npy_header(header, file);
  });
  require_data(file, Bytes(element_count(file.shape) * host_bytes(file.type)));
  return file;
}

DType numpy_type(DType type) {
  if (std::ranges::count(kDescriptions, type, &std::pair<std::string, DType>::second) > 0) return type;
  return is_integer(type) ? kS8 : kF32;
}

std::string npy_header(DType type, const Shape& shape) {
  std::string extents;
  for (const int64_t extent : shape) extents += fmt::format("{},", extent);
  std::string text = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}", host_bytes(type) == 1 ? '|' : '<',
      std::ranges::find(kDescriptions, type, &std::pair<std::string, DType>::second)->first, extents);
  constexpr int64_t kPrefix = 10;
  text.resize(round_up(std::ssize(text) + kPrefix + 1, 64) - kPrefix - 1, ' ');
  text += '\n';
  return std::string(kMagic) +
         std::string{1, 0, static_cast<char>(text.size() & 0xFF), static_cast<char>(text.size() >> 8)} + text;
}

}  // namespace cubesim
