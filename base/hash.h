#pragma once

#include <bit>
#include <cstdint>

namespace cubesim {

// Random bits as a function of a seed and a position, so that no result depends on the order of the work.
// The constants are SplitMix64's (Steele, Lea and Flood, 2014).
constexpr uint64_t random_bits(uint64_t seed, uint64_t position) {
  uint64_t bits = seed + (position + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

// For the keys of tables.
constexpr uint64_t mixed_in(uint64_t hash, uint64_t bits) {
  return (std::rotl(hash, 23) ^ bits) * 0x9E3779B97F4A7C15;
}

}  // namespace cubesim
