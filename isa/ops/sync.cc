// Flags and barriers. They move no data, so the core itself carries them out, by their kind.
#include "isa/ops/table.h"

namespace cubesim {
namespace {

Pipe named_pipe(const Op& op) { return op.word<Pipe>(Attr::kPipe); }
Pipe waiting_pipe(const Op& op) { return op.word<Pipe>(Attr::kTo); }
Pipe barrier_pipe(const Op& op) { return named_pipe(op) == Pipe::kAll ? Pipe::kScalar : named_pipe(op); }

std::vector<Need> cross_set_needs(const Op& op, const CoreSpec& /*core*/) {
  if (op.word<Scope>(Attr::kScope) != Scope::kOne) return {};
  return {{"flag between a cube core and one vector core", &CoreSpec::single_vector_flags}};
}

std::vector<Need> cross_wait_needs(const Op& op, const CoreSpec& core) {
  if (named_pipe(op) == Pipe::kScalar) return cross_set_needs(op, core);
  return {{"cross-core wait that holds only one pipe", &CoreSpec::single_vector_flags}};
}

std::vector<Need> token_needs(const Op& /*op*/, const CoreSpec& /*core*/) {
  return {{"buffer tokens", [](const CoreSpec& core) { return core.buffer_tokens > 0; }}};
}

// For a kernel without flags, whose order comes from the bytes that instructions touch: it stands for an
// access by another core, at the place where the two cores hand the tile over.
OpDef claim() {
  return {.name = "claim",
          .operands = {{&Role::kOut, Access::kUpdate, {Space::kL1, Space::kUb}}},
          .attrs = {{.attr = &Attr::kPipe, .required = true}},
          .pipe = named_pipe,
          .cost = [](const Op& /*op*/, const CoreSpec& /*core*/) { return Cost(); }};
}

void check_flag_rules(const Op& op, const CoreSpec& /*core*/, Diagnostics& diagnostics) {
  if (op.flag.from != op.flag.to) return;
  diagnostics.warn("no flag joins {0} to itself; use `barrier {0}` in place of the set and its wait",
                   name_of(op.flag.from));
}

void check_cross_set_rules(const Op& op, const CoreSpec& /*core*/, Diagnostics& diagnostics) {
  const auto scope = op.word<Scope>(Attr::kScope);
  if (scope == Scope::kPair && diagnostics.core_kind() == CoreKind::kCube) {
    diagnostics.warn(
        "scope=pair joins a block's vector cores, so a cube core has none; use scope=group for its vector "
        "cores, or scope=all for the other cube cores");
  } else if (scope != Scope::kOne && op.flag.from == Pipe::kScalar) {
    diagnostics.warn(
        "only scope=one can be set from the scalar unit; name the pipe whose work the flag announces");
  }
}

AttrDef positional(std::string_view after, const Attr& attr) {
  return {.attr = &attr, .required = true, .after = after};
}

}  // namespace

std::vector<OpDef> sync_ops() {
  const AttrDef pipe = positional("", Attr::kPipe);
  const AttrDef to = positional("->", Attr::kTo);
  const AttrDef id = positional(",", Attr::kId);
  return {
      {.name = "set_flag",
       .attrs = {pipe, to, id},
       .sync = Sync::kSetFlag,
       .pipe = named_pipe,
       .check_rules = check_flag_rules},
      {.name = "wait_flag", .attrs = {pipe, to, id}, .sync = Sync::kWaitFlag, .pipe = waiting_pipe},
      {.name = "barrier", .attrs = {pipe}, .sync = Sync::kBarrier, .pipe = barrier_pipe},
      {.name = "cross_set",
       .attrs = {pipe, id, {.attr = &Attr::kScope, .required = true}, {&Attr::kMode}},
       .sync = Sync::kCrossSet,
       .pipe = named_pipe,
       .needs = cross_set_needs,
       .check_rules = check_cross_set_rules},
      {.name = "cross_wait",
       .attrs = {positional("", Attr::kId), {&Attr::kPipe}, {&Attr::kScope}, {&Attr::kEntry}, {&Attr::kRoom}},
       .sync = Sync::kCrossWait,
       .pipe = named_pipe,
       .needs = cross_wait_needs},
      {.name = "get_buffer",
       .attrs = {pipe, id, {&Attr::kMode}},
       .sync = Sync::kGetToken,
       .pipe = named_pipe,
       .needs = token_needs},
      {.name = "release_buffer",
       .attrs = {pipe, id, {&Attr::kMode}},
       .sync = Sync::kReleaseToken,
       .pipe = named_pipe,
       .needs = token_needs},
      claim(),
  };
}

}  // namespace cubesim
