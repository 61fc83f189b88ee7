// All that cubesim knows about one instruction. The definitions are in isa/ops.
//
// Parsing, printing, bounds, races, written bytes, inferred order and traffic walk these, and name no
// instruction.
#pragma once

#include <fmt/core.h>

#include <functional>

#include "isa/op/finding_kind.h"
#include "isa/op/memories.h"
#include "isa/op/op.h"

namespace cubesim {

struct OperandDef {
  const Role* role;
  Access access;
  std::vector<Space> spaces;
  std::vector<DType> types = {};  // empty for any real type
  bool optional = false;
  bool complex = false;  // complex types will do too
};

struct AttrDef {
  const Attr* attr;
  bool required = false;
  // A positional setting has no name in the text form, and follows this: "->" in `set_flag mte2 -> mte1, 0`.
  std::optional<std::string_view> after = std::nullopt;
};

// What a core does with an instruction that moves no data.
enum class Sync : uint8_t {
  kNone,
  kSetFlag,
  kWaitFlag,
  kBarrier,
  kCrossSet,
  kCrossWait,
  kGetToken,
  kReleaseToken
};

// Which elements of the sources an element of the destination is made from.
enum class Flow : uint8_t {
  kNone,         // none: it is a constant, or there is no destination
  kCopy,         // the one at its place
  kElementwise,  // those at its place, where an extent of 1 repeats
  kReduce,       // all along the destination's extents of 1
  kProduct,      // its row of A and its column of B
  kTraced,       // those that the definition's `trace` names
};

// Is told what each element of a destination is made from. Rows and columns count within the windows. An
// element that is never named is a constant. An update names the elements that it keeps, under Role::kOut.
class Trace {
 public:
  struct Element {
    int64_t row, col;
  };

  virtual ~Trace() = default;
  // It stands for that element of the source, so padding stays padding.
  virtual void copies(Element out, const Role& source, Element from) = 0;
  // That element of the source has a say in it beside others, as a key has in a sort.
  virtual void mixes(Element out, const Role& source, Element from) = 0;
  // That element of the source makes only one bit of it, so padding there leaves the other bits good.
  virtual void lends_bit(Element out, const Role& source, Element from) = 0;
};

// An index that points outside what it indexes. The instruction leaves that element out.
struct StrayIndex {
  const Role* indices;
  Trace::Element at;
  int64_t value;
  const Role* indexed;
};

// The pipe is held for `occupancy`; the result can be used `latency` later.
struct Cost {
  Cycles occupancy, latency;
};

// Something that a chip must have to run an instruction.
struct Need {
  std::string what;  // follows "the chip has no"
  std::function<bool(const CoreSpec&)> met_by;
  std::string cure = {};  // on this chip, if there is one
};

// Where a definition reports what is wrong with one execution. The place and the block are added for it.
class Diagnostics {
 public:
  virtual ~Diagnostics() = default;
  // "f16[128, 64] at L1 byte 4096"
  virtual std::string describe(const Tile& tile) const = 0;
  virtual CoreKind core_kind() const = 0;

  // The instruction cannot be carried out. Always false, so that a rule can return it.
  template <class... Args>
  [[gnu::cold]] bool reject(FindingKind kind, fmt::format_string<Args...> text, Args&&... args) {
    report(kind, Severity::kError, fmt::format(text, std::forward<Args>(args)...));
    return false;
  }
  // The chip would not do what the instruction says. It is carried out as written all the same.
  template <class... Args>
  [[gnu::cold]] void warn(fmt::format_string<Args...> text, Args&&... args) {
    report(FindingKind::kChip, Severity::kWarning, fmt::format(text, std::forward<Args>(args)...));
  }
  // An error, if a field is wider than the chip's instruction has room for.
  void at_most(int64_t value, int64_t limit, const CoreSpec& core, std::string_view field,
               std::string_view cure) {
    if (value <= limit) return;
    reject(FindingKind::kLimit, "{} is {}, past the limit of {} on {}; {}", field, value, limit, core.name,
           cure);
  }

 protected:
  virtual void report(FindingKind kind, Severity severity, const std::string& message) = 0;
};

// Any function but `pipe` may be null where there is nothing to say.
struct OpDef {
  std::string name;
  std::vector<OperandDef> operands;  // the destination first
  std::vector<AttrDef> attrs;
  Sync sync = Sync::kNone;
  Flow flow = Flow::kNone;
  bool routed = false;  // it needs the chip's route from `a` to `out`

  // These see only what is constant at a site: spaces, types, layouts and words.
  Pipe (*pipe)(const Op&) = nullptr;
  Pipe (*pipe_on)(const Op&, const CoreSpec&) = nullptr;  // replaces `pipe`, where chips differ
  void (*check_form)(const Op&) = nullptr;                // fails for what no chip could run
  std::vector<Need> (*needs)(const Op&, const CoreSpec&) = nullptr;

  // Changes the windows, which start as the rest of each box, and says what is touched beyond them.
  void (*shape)(Op&) = nullptr;
  // Whether the windows and the settings agree, so that it can be carried out.
  bool (*check_shape)(const Op&, Diagnostics&) = nullptr;
  Bytes (*alignment)(const Op&, const Tile&, const CoreSpec&) = nullptr;  // if more than the space's
  void (*check_limits)(const Op&, const CoreSpec&, Diagnostics&) = nullptr;
  // Warns of forms that cubesim can carry out and the chip cannot.
  void (*check_rules)(const Op&, const CoreSpec&, Diagnostics&) = nullptr;
  // Whether this access can overtake an earlier write of its own pipe, and so needs a barrier behind it.
  bool (*can_overtake)(const Op&, const TileUse&, const CoreSpec&) = nullptr;

  bool (*ends_in_barrier)(const Op&) = nullptr;  // of its own pipe

  // For a transfer to or from GM, only the part inside the core.
  std::function<Cost(const Op&, const CoreSpec&)> cost;
  int64_t (*depth)(const Op&) = nullptr;  // the multiply-adds for each element of a product
  int64_t (*peak_multiply_adds)(const Op&, const CoreSpec&) = nullptr;  // in a cycle, with these types

  // What it does to the bytes; or, for one that sets a variable, the value that it finds in `a`'s memory.
  std::function<void(const Op&, const Memories&)> execute;
  Scalar (*read)(const Op&, const uint8_t* bytes) = nullptr;

  // Asked before `execute`, and only when a source has undefined bytes.
  void (*trace)(const Op&, const Memories&, Trace&) = nullptr;
  bool (*needs_trace)(const Op&) = nullptr;  // whether its settings make the flow kTraced

  // For an instruction that takes indices. Asked before `execute`.
  std::vector<StrayIndex> (*stray_indices)(const Op&, const Memories&) = nullptr;
  // What the indices really reach in GM. The operand's window only stands in for that in the timing.
  std::vector<Tile> (*reached)(const Op&, const Memories&) = nullptr;

  Flow flow_of(const Op& op) const {
    return needs_trace != nullptr && needs_trace(op) ? Flow::kTraced : flow;
  }
  bool touches_bytes() const { return execute != nullptr || read != nullptr; }
  const OperandDef* find(const Role& role) const {
    const auto found = std::ranges::find(operands, &role, &OperandDef::role);
    return found == operands.end() ? nullptr : &*found;
  }
  bool takes(const Attr& attr) const { return std::ranges::count(attrs, &attr, &AttrDef::attr) > 0; }
};

// A `pipe` function for an instruction that always runs on one.
template <Pipe kPipe>
Pipe always_on(const Op& /*op*/) {
  return kPipe;
}

}  // namespace cubesim
