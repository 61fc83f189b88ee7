#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/lexer.h"
#include "base/text.h"
#include "driver/tensors/tensor_file.h"

namespace cubesim {
namespace {

using enum DType;
using Json = nlohmann::json;

const std::map<DType, std::string> kNames = {{kF64, "F64"},
                                             {kF32, "F32"},
                                             {kF16, "F16"},
                                             {kBf16, "BF16"},
                                             {kE4m3, "F8_E4M3"},
                                             {kE5m2, "F8_E5M2"},
                                             {kE4m3Fnuz, "F8_E4M3FNUZ"},
                                             {kE5m2Fnuz, "F8_E5M2FNUZ"},
                                             {kE8m0, "F8_E8M0"},
                                             {kS64, "I64"},
                                             {kS32, "I32"},
                                             {kS16, "I16"},
                                             {kS8, "I8"},
                                             {kU64, "U64"},
                                             {kU32, "U32"},
                                             {kU16, "U16"},
                                             {kU8, "U8"},
                                             {kC64, "C64"}};

Json read_header(std::ifstream& stream) {
  uint64_t length = 0;
  stream.read(reinterpret_cast<char*>(&length), sizeof length);
  if (length > static_cast<uint64_t>(kMaxTextFile.count()))
    fail("this is not a safetensors file, or its header is past the limit of {}", size_text(kMaxTextFile));
  std::string header(length, '\0');
  if (!stream.read(header.data(), std::ssize(header)))
    fail("it is truncated inside its header; save or copy it again");
  return Json::parse(header, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMaxNesting) fail("its header nests past the limit of {}; save it again", kMaxNesting);
    return true;
  });
}

// Calls `read` on the header's tensors, by name. The stream is then at the start of their data.
template <class Read>
void with_entries(std::ifstream& stream, const std::string& path, Read&& read) {
  located(path, [&] {
    try {
      Json header = read_header(stream);
      header.erase("__metadata__");
      read(header);
    } catch (const Json::exception& error) {
      fail("its header is not that of a safetensors file ({}); save it again", error.what());
    }
  });
}

const Json& find_entry(const Json& header, const std::string& name) {
  if (name.empty() && header.size() == 1) return header.front();
  if (header.contains(name)) return header[name];
  std::vector<std::string> names;
  for (const auto& entry : header.items()) names.push_back(entry.key());
  const std::string hint = did_you_mean(name, names);
  if (names.size() > 8) names.resize(8), names.emplace_back("...");
  fail("it has no tensor '{}'; name one after a colon: {}{}", name, join(names), hint);
}

}  // namespace

TensorFile open_safetensors(const std::string& path, const std::string& name) {
  std::ifstream stream = open_input(path);
  TensorFile file{.path = path};
  Bytes size;
  with_entries(stream, path, [&](const Json& header) {
    const Json& entry = find_entry(header, name);
    file.type = parse_dtype(entry.at("dtype").get<std::string>());
    file.shape = entry.at("shape").get<Shape>();
    if (file.type == kE2m3 || file.type == kE3m2 || bits_of(file.type) == 4)
      file.packed_bits = bits_of(file.type) == 4 ? 4 : 6;
    size = Bytes(ceil_div(
        element_count(file.shape) * (file.packed_bits != 0 ? file.packed_bits : bits_of(file.type)), 8));
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<int64_t, int64_t>>();
    if (begin < 0 || begin > 16 * kMaxElements || end != begin + size.count()) {
      fail("its offsets do not hold the {} bytes of a {} {} tensor; save it again", size.count(),
           shape_text(file.shape), name_of(file.type));
    }
    file.start = Bytes(static_cast<int64_t>(stream.tellg()) + begin);
  });
  require_data(file, size);
  return file;
}

size_t count_safetensors(const std::string& path) {
  std::ifstream stream = open_input(path);
  size_t count = 0;
  with_entries(stream, path, [&](const Json& header) { count = header.size(); });
  return count;
}

bool safetensors_has(DType type) { return kNames.contains(type); }

std::string safetensors_header(const std::string& name, const Tensor& tensor) {
  const Json entry = {{"dtype", kNames.at(tensor.type())},
                      {"shape", tensor.shape()},
                      {"data_offsets", {0, tensor.size().count()}}};
  std::string text = Json{{name, entry}}.dump(-1, ' ', false, Json::error_handler_t::replace);
  text.resize(round_up(std::ssize(text), 8), ' ');
  const uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

}  // namespace cubesim
