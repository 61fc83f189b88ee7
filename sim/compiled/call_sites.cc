#include "sim/compiled/call_sites.h"

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"

namespace cubesim {
namespace {

// Recursion could otherwise make a new chain for every instruction.
constexpr size_t kLongestChain = 12;

// "dir/gemm.cpp:12 (discriminator 3)"
std::optional<Place> parse_place(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos) return std::nullopt;
  const int64_t line = to_integer(split(text.substr(colon + 1), " ")[0]).value_or(0);
  if (line <= 0) return std::nullopt;
  return Place{std::filesystem::path(text.substr(0, colon)).lexically_normal(), static_cast<int>(line)};
}

Dialect dialect_of(std::string_view header) {
  if (header.starts_with("pto/")) return Dialect::kPto;
  return header.starts_with("cubesim/") ? Dialect::kIntrinsics : Dialect::kAscendC;
}

}  // namespace

std::string text_of(const Place& place) {
  return place.line == 0 ? place.file : fmt::format("{}:{}", place.file, place.line);
}

void CallSites::add_pass(const LoadedPass& pass, const std::string& file) { passes_.push_back({pass, file}); }

const std::vector<Place>& CallSites::resolve(uintptr_t address) {
  const auto [entry, is_new] = places_.try_emplace(address);
  for (Pass& pass : passes_) {
    const std::optional<uintptr_t> offset = pass.loaded.offset_of(address);
    if (!is_new || !offset) continue;
    if (!pass.resolver) {
      pass.resolver = std::make_unique<Tool>(
          std::vector<std::string>{"addr2line", "--addresses", "--inlines", "--exe", pass.loaded.path()},
          "binutils");
    }
    // It answers with the address and then some lines. Asking for 0 too marks the end of those.
    pass.resolver->write(fmt::format("{:#x}\n0\n", *offset));
    pass.resolver->read_line();
    while (const std::optional<std::string> line = pass.resolver->read_line()) {
      if (line->starts_with("0x") && line->find(':') == std::string::npos) break;
      if (const std::optional<Place> place = parse_place(*line)) entry->second.push_back(*place);
    }
    pass.resolver->read_line();
  }
  return entry->second;
}

const CallSite& CallSites::number(const Frames& frames) {
  std::vector<Place> chain;
  Dialect dialect = Dialect::kIntrinsics;
  for (const uintptr_t address : frames.all()) {
    for (const Place& place : resolve(address)) {
      if (place.file.starts_with(own_headers_ + "/")) {
        if (chain.empty()) dialect = dialect_of(place.file.substr(own_headers_.size() + 1));
      } else if (place.file.find("/include/c++/") == std::string::npos && chain.size() < kLongestChain &&
                 std::ranges::count(chain, place) == 0) {
        chain.push_back(place);
      }
    }
  }
  if (chain.empty()) chain.push_back({passes_.empty() ? "" : passes_.back().file, 0});
  const CallSite*& known = by_chain_[chain];
  if (known != nullptr) return *known;
  Site site{.place = {chain[0].file, static_cast<int>(sites_.size() + 1)},
            .origin = Quote{chain[0], line_of(chain[0])}};
  known = &sites_.emplace_back(CallSite{std::move(site), std::move(chain), dialect});
  return *known;
}

const CallSite& CallSites::at(const Frames& frames) {
  uint64_t key = 0;
  for (const uintptr_t address : frames.all()) key = mixed_in(key, address);
  const CallSite*& known = by_frames_[key];
  if (known == nullptr) known = &number(frames);
  return *known;
}

const std::string& CallSites::text_of(const std::string& file) {
  const auto [entry, is_new] = texts_.try_emplace(file);
  std::error_code ignored;
  // A #line directive may name a file that is long gone.
  if (is_new && std::filesystem::is_regular_file(file, ignored)) entry->second = read_text(file);
  return entry->second;
}

std::string CallSites::line_of(const Place& place) { return nth_line(text_of(place.file), place.line); }

}  // namespace cubesim
