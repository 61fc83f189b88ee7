#include "driver/chains/chain_report.h"

#include <set>

#include "driver/launch/series.h"

namespace cubesim {
namespace {

void describe_step(const BoundChain::Step& step, Report& report) {
  report.set_name(step.stated.name);
  report.set_tasks(step.stated.tasks);
  for (const std::string& note : step.notes) report.add_notes(note);
  std::set<int32_t> buffers;
  for (const Binding& binding : step.call.arguments) {
    if (binding.buffer) buffers.insert(*binding.buffer);
  }
  google::protobuf::RepeatedPtrField<pb::TensorReport> own;
  for (const int32_t buffer : buffers) *own.Add() = report.tensors(buffer);
  report.mutable_tensors()->Swap(&own);
}

}  // namespace

void add_launches(const BoundChain& chain, std::vector<Finished> launches, Finished& totals) {
  const size_t left = chain.steps().size() - launches.size();
  for (size_t i = 0; i < launches.size(); ++i) describe_step(chain.steps()[i], launches[i].report);
  add_launches(std::move(launches), totals);
  if (left > 0)
    totals.report.add_notes(fmt::format("the {} launch(es) after the one that hung did not run", left));
}

}  // namespace cubesim
