// The names under which an instruction holds its operands and its settings.
//
// Each is a constant, known by its address. Those here are shared by several instructions or written by the
// lowering; one that only a single instruction has is declared beside its definition.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/invariant.h"
#include "isa/numbers/activation.h"
#include "isa/op/pipe.h"

namespace cubesim {

// An operand's part in its instruction. The text form writes `out <- a, b`, and any other as `name=TILE`.
struct Role {
  constexpr explicit Role(std::string_view spelling) : name(spelling) {}
  Role(const Role&) = delete;
  Role& operator=(const Role&) = delete;
  bool operator==(const Role& other) const { return this == &other; }

  std::string_view name;

  // A side tile holds an operand's MX scales or its 2-of-4 indices.
  static const Role kOut, kA, kB, kBias, kWords, kSideA, kSideB, kScratch;
};
inline constexpr Role Role::kOut{"out"}, Role::kA{"a"}, Role::kB{"b"}, Role::kBias{"bias"},
    Role::kWords{"words"}, Role::kSideA{"side_a"}, Role::kSideB{"side_b"}, Role::kScratch{"scratch"};

inline bool is_positional(const Role& role) {
  return role == Role::kOut || role == Role::kA || role == Role::kB;
}

enum class Atomic : uint8_t { kNone, kAdd, kMax };
inline const std::vector<std::string> kAtomicNames = {"none", "add", "max"};
// Who takes part in a cross-core flag: all cores of the sender's kind; the vector cores of one block; a cube
// core and all of its vector cores; a cube core and one of them.
enum class Scope : uint8_t { kAll, kPair, kGroup, kOne };
inline const std::vector<std::string> kScopeNames = {"all", "pair", "group", "one"};
inline const std::vector<std::string> kHf32Names = {"off", "rint", "round", "trunc"};
inline constexpr int64_t kUnitFlagKeep = 2;
inline constexpr int64_t kUnitFlagFlip = 3;

// A setting: an integer, a real number, or one of some words.
struct Attr {
  // kLikeResult is an integer or a real number, as the destination's elements are.
  enum Kind : uint8_t { kInteger, kReal, kWord, kLikeResult };

  constexpr explicit Attr(std::string_view spelling, Kind number = kInteger) : name(spelling), kind(number) {}
  constexpr Attr(std::string_view spelling, const std::vector<std::string>& choices)
      : name(spelling), kind(kWord), words(&choices) {}
  Attr(const Attr&) = delete;
  Attr& operator=(const Attr&) = delete;
  bool operator==(const Attr& other) const { return this == &other; }

  std::string_view name;
  Kind kind;
  const std::vector<std::string>* words = nullptr;  // a word's value is its position here

  static const Attr kRows, kCols, kInit, kUnitFlag, kHf32, kExponent, kRelu, kQuant, kAtomic, kSaturate,
      kFunction, kConjugate, kSeed, kPosition, kPositionPitch, kPipe, kTo, kId, kScope, kEntry, kRoom, kMode,
      kDual, kP, kQ;
  static const Attr kElement;
};
inline constexpr Attr Attr::kRows{"rows"}, Attr::kCols{"cols"};
inline constexpr Attr Attr::kInit{"init"}, Attr::kUnitFlag{"unit_flag"}, Attr::kExponent{"exponent"};
inline constexpr Attr Attr::kHf32{"hf32", kHf32Names};
inline constexpr Attr Attr::kRelu{"relu"}, Attr::kQuant{"quant"}, Attr::kSaturate{"saturate"};
inline constexpr Attr Attr::kAtomic{"atomic", kAtomicNames};
inline constexpr Attr Attr::kFunction{"function", kActivationNames}, Attr::kConjugate{"conjugate"};
inline constexpr Attr Attr::kSeed{"seed"}, Attr::kPosition{"position"},
    Attr::kPositionPitch{"position_pitch"};
inline constexpr Attr Attr::kPipe{"pipe", kPipeNames}, Attr::kTo{"to", kPipeNames}, Attr::kId{"id"};
inline constexpr Attr Attr::kScope{"scope", kScopeNames};
inline constexpr Attr Attr::kEntry{"entry"}, Attr::kRoom{"room"}, Attr::kMode{"mode"}, Attr::kDual{"dual"};
inline constexpr Attr Attr::kP{"p", Attr::kReal}, Attr::kQ{"q", Attr::kReal};
inline constexpr Attr Attr::kElement{"element", Attr::kLikeResult};

// A few values, each under a Role or an Attr, in the order in which they were added.
template <class Key, class Value>
class Keyed {
 public:
  struct Entry {
    Entry(const Key& under, Value held) : key(&under), value(std::move(held)) {}
    const Key* key;
    Value value;
  };

  Keyed() = default;
  Keyed(std::initializer_list<Entry> entries) : entries_(entries) {}

  // Has the entries of `lender` without copying them, until it is changed. So do its copies, and `lender`
  // must outlive them all.
  void borrow(const Keyed& lender) {
    entries_.clear();
    borrowed_ = &lender.entries();
  }

  const Value* find(const Key& key) const {
    for (const Entry& entry : entries()) {
      if (entry.key == &key) return &entry.value;
    }
    return nullptr;
  }
  bool contains(const Key& key) const { return find(key) != nullptr; }
  const Value& at(const Key& key) const {
    const Value* value = find(key);
    invariant(value != nullptr, "an instruction has the operands and settings that its definition requires");
    return *value;
  }
  // Adds the entry if it is absent.
  Value& operator[](const Key& key) {
    for (Entry& entry : own_entries()) {
      if (entry.key == &key) return entry.value;
    }
    return entries_.emplace_back(key, Value()).value;
  }
  void erase(const Key& key) {
    std::erase_if(own_entries(), [&](const Entry& entry) { return entry.key == &key; });
  }

  size_t size() const { return entries().size(); }
  Value& nth(size_t position) { return own_entries()[position].value; }
  auto begin() { return own_entries().begin(); }
  auto end() { return own_entries().end(); }
  auto begin() const { return entries().begin(); }
  auto end() const { return entries().end(); }

 private:
  const std::vector<Entry>& entries() const { return borrowed_ != nullptr ? *borrowed_ : entries_; }
  std::vector<Entry>& own_entries() {
    if (borrowed_ != nullptr) [[unlikely]]
      entries_ = *std::exchange(borrowed_, nullptr);
    return entries_;
  }

  std::vector<Entry> entries_;
  const std::vector<Entry>* borrowed_ = nullptr;
};

}  // namespace cubesim
