#include "driver/cxx/dialect.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "isa/op/core_spec.h"

namespace cubesim {
namespace {

// In the order of Pipe.
constexpr std::array kVendorPipes = {"S", "MTE2", "MTE1", "M", "FIX", "MTE3", "V", "ALL"};

struct Phrase {
  const char *tile, *ascend_c, *pto;
};

constexpr std::array kPhrases = {
    Phrase{"by giving `init` only to the first step", "by setting `cmatrixInitVal` only in the first step",
           "with `TMATMUL_ACC`"},
    Phrase{"an mmad with unit_flag=3", "an `Mmad` with `unitFlag` 3", "a `TMATMUL<AccPhase::Final>`"},
    Phrase{"a fixpipe with unit_flag=3", "a `Fixpipe` with `unitFlag` 3", "a `TSTORE<STPhase::Final>`"},
    Phrase{"with unit_flag=3", "with `unitFlag` 3", "with `STPhase::Final`"},
    Phrase{"clip the edge with rows= and cols=", "give a smaller count",
           "give the tile a smaller valid extent"},
    Phrase{"a barrier on all pipes", "`PipeBarrier<PIPE_ALL>()`", "`pipe_barrier(PIPE_ALL)`"},
    Phrase{"the padding with `fill`", "the padding with `Duplicate` or `Fill`",
           "the padding with `TFILLPAD`"},
    Phrase{"but the argument has", "but it has only", "but it has only"},
};

std::string call_on_flag(bool ascend_c, bool sets, size_t from, size_t to) {
  if (ascend_c)
    return fmt::format("`{}Flag<HardEvent::{}_{}>(id)`", sets ? "Set" : "Wait", kVendorPipes[from],
                       kVendorPipes[to]);
  return fmt::format("`{}_flag(PIPE_{}, PIPE_{}, id)`", sets ? "set" : "wait", kVendorPipes[from],
                     kVendorPipes[to]);
}

void translate_flags(std::string& message, bool ascend_c, size_t from, size_t to) {
  const std::string set = call_on_flag(ascend_c, true, from, to);
  const std::string wait = call_on_flag(ascend_c, false, from, to);
  const std::string need = fmt::format("They need a flag from {} to {}", kPipeNames[from], kPipeNames[to]);
  boost::replace_all(
      message, need + ".",
      fmt::format("{}: {} after the first and {} before the second{}.", need, set, wait,
                  ascend_c ? ", or a queue's EnQue and DeQue, or its FreeTensor and AllocTensor" : ""));
  const size_t flag = message.find(fmt::format("flag {} -> {}, ", kPipeNames[from], kPipeNames[to]));
  if (flag == std::string::npos) return;
  const std::string line = message.substr(flag, message.find('\n', flag) - flag);
  std::string cured =
      boost::replace_first_copy(line, "It needs a wait.", fmt::format("It needs a wait: {}.", wait));
  boost::replace_first(cured, "no set can still come.",
                       fmt::format("no set can still come. It needs a {}.", set));
  message.replace(flag, line.size(), cured);
}

}  // namespace

std::string in_dialect(std::string message, Dialect dialect) {
  const bool ascend_c = dialect == Dialect::kAscendC;
  for (const Phrase& phrase : kPhrases)
    boost::replace_all(message, phrase.tile, ascend_c ? phrase.ascend_c : phrase.pto);
  for (size_t from = 0; from < kPipeNames.size(); ++from) {
    boost::replace_all(message, fmt::format("`barrier {}`", kPipeNames[from]),
                       ascend_c ? fmt::format("`PipeBarrier<PIPE_{}>()`", kVendorPipes[from])
                                : fmt::format("`pipe_barrier(PIPE_{})`", kVendorPipes[from]));
    for (size_t to = 0; to < kPipes; ++to) translate_flags(message, ascend_c, from, to);
  }
  for (int id = 0; id < 2 * kCrossFlagIds; ++id) {
    boost::replace_all(message, fmt::format("`cross_wait {}`", id),
                       fmt::format("`{}({})`", ascend_c ? "CrossCoreWaitFlag" : "wait_flag_dev", id));
  }
  return message;
}

}  // namespace cubesim
