// .pto's flags, barriers and buffer tokens.
#include "isa/pto/sync.h"

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"

namespace cubesim::pto {
namespace {

// The pipes, and the classes of operation that stand for them.
const std::map<std::string, Pipe, std::less<>> kPipeWords = {
    {"PIPE_S", Pipe::kScalar},         {"PIPE_MTE2", Pipe::kMte2},     {"PIPE_MTE1", Pipe::kMte1},
    {"PIPE_M", Pipe::kCube},           {"PIPE_FIX", Pipe::kFixpipe},   {"PIPE_MTE3", Pipe::kMte3},
    {"PIPE_V", Pipe::kVector},         {"PIPE_ALL", Pipe::kAll},       {"TLOAD", Pipe::kMte2},
    {"TMOV_M2L", Pipe::kMte1},         {"TMOV_M2R", Pipe::kMte1},      {"TMOV_M2B", Pipe::kMte1},
    {"TMATMUL", Pipe::kCube},          {"TSTORE_ACC", Pipe::kFixpipe}, {"TMOV_M2S", Pipe::kFixpipe},
    {"TMOV_V2M", Pipe::kFixpipe},      {"TSTORE_VEC", Pipe::kMte3},    {"TVEC", Pipe::kVector},
    {"TVECWAIT_EVENT", Pipe::kVector}, {"TMOV_M2V", Pipe::kVector}};

struct FlagFields {
  std::vector<Pipe> pipes;
  std::optional<int64_t> id;
};

void gather(std::span<const Token> tokens, FlagFields& fields) {
  constexpr std::string_view kEvent = "EVENT_ID";
  for (const Token& token : tokens) {
    if (token.is("loc")) return;
    if (const auto pipe = kPipeWords.find(token.text); pipe != kPipeWords.end())
      fields.pipes.push_back(pipe->second);
    if (token.text.starts_with(kEvent)) fields.id = to_integer(token.text.substr(kEvent.size()));
    gather(token.inner, fields);
  }
}

// However each is wrapped. In MLIR's generic form they are attributes.
FlagFields fields_of(Operation& op) {
  for (const char* key : {"pipe", "op_type", "src_pipe", "dst_pipe", "src_op", "dst_op", "event_id"})
    op.attributes.take(key);
  FlagFields fields;
  gather(op.tokens, fields);
  return fields;
}

void add_barrier(Reader& reader, Pipe pipe) {
  if (pipe == Pipe::kAll) reader.open_fills.clear();
  reader.out.add(barrier(pipe));
}

void read_barrier(Reader& reader, Operation& op) { add_barrier(reader, named_pipe(op)); }

void read_fence(Reader& reader, Operation& /*op*/) { add_barrier(reader, Pipe::kAll); }

void gather_numbers(const Reader& reader, std::span<const Token> tokens, std::vector<Expr>& numbers) {
  for (const Token& token : tokens) {
    if (token.is(":") || token.is("loc")) return;
    if (token.text.starts_with('%')) numbers.push_back(reader.scalar(std::string(token.text)));
    if (const auto number = to_integer(token.text)) numbers.emplace_back(*number);
    if (token.is_group('[')) gather_numbers(reader, token.inner, numbers);
  }
}

// Its id and then perhaps its mode follow the pipe.
OpTable::mapped_type token_op(const char* name) {
  return [=](Reader& reader, Operation& op) {
    std::vector<Expr> numbers;
    gather_numbers(reader, op.tokens, numbers);
    if (numbers.empty() || numbers.size() > 2)
      fail("{} needs a pipe and an id, as in [#pto.pipe_event_type<TLOAD>, 0]", op.name);
    const Expr mode = op.attributes.take_integer("mode").value_or(0);
    Instruction instruction{
        .def = op_named(name),
        .attrs = {{Attr::kId, numbers[0]}, {Attr::kMode, numbers.size() == 2 ? numbers[1] : mode}}};
    instruction.set_word(Attr::kPipe, named_pipe(op));
    reader.found.has_flags = true;
    reader.out.add(std::move(instruction));
  };
}

// There is no scalar cache to maintain, no control block to point at, and no console.
void read_without_effect(Reader& /*reader*/, Operation& /*op*/) {}

template <auto kFlag>
void read_flag(Reader& reader, Operation& op) {
  const FlagFields fields = fields_of(op);
  if (fields.pipes.size() != 2 || (!fields.id && op.operands.size() != 1))
    fail("{} needs two pipes and an event id, as in [<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID0>]", op.name);
  reader.found.has_flags = true;
  Instruction flag =
      kFlag(fields.pipes[0], fields.pipes[1], fields.id ? Expr(*fields.id) : reader.scalar(op.operands[0]));
  if (flag.def->sync == Sync::kSetFlag && fields.pipes[0] == Pipe::kMte2) reader.open_fills.clear();
  reader.out.add(std::move(flag));
}

}  // namespace

Pipe named_pipe(Operation& op) {
  const FlagFields fields = fields_of(op);
  if (fields.pipes.size() != 1) fail("{} needs one pipe, such as <PIPE_M>", op.name);
  return fields.pipes[0];
}

OpTable sync_ops() {
  return {{"pto.set_flag", read_flag<set_flag>},
          {"pto.set_flag_dyn", read_flag<set_flag>},
          {"pto.record_event", read_flag<set_flag>},
          {"pto.wait_flag", read_flag<wait_flag>},
          {"pto.wait_flag_dyn", read_flag<wait_flag>},
          {"pto.wait_event", read_flag<wait_flag>},
          {"pto.barrier", read_barrier},
          {"pto.barrier_sync", read_barrier},
          {"pto.fence.barrier_all", read_fence},
          {"pto.get_buf", token_op("get_buffer")},
          {"pto.get_buf_dyn", token_op("get_buffer")},
          {"pto.rls_buf", token_op("release_buffer")},
          {"pto.rls_buf_dyn", token_op("release_buffer")},
          {"pto.cmo.cacheinvalid", read_without_effect},
          {"pto.set_ffts", read_without_effect},
          {"pto.tprint", read_without_effect}};
}

}  // namespace cubesim::pto
