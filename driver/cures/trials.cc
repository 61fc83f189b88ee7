#include "driver/cures/trials.h"

#include <algorithm>

#include "base/error.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim::cures {
namespace {

// Work is counted, not timed, so that a report is the same on every host. A unit is a statement that is only
// interpreted, and all of them together take a few seconds.
constexpr int64_t kMostWork = 40'000'000;
constexpr int64_t kWorkToReadAByte = 1;
constexpr int64_t kWorkToBuildADevice = 50'000;
constexpr int64_t kWorkToSimulateAStatement = 8;
constexpr Bytes kGmBytesForAUnit(1024);

}  // namespace

Trials::Trials(const ProgramCall& call, ArgumentMemory& memory, const Setup& setup)
    : call_(call), memory_(memory), setup_(setup), work_left_(kMostWork) {
  Device device(setup.chip, {.groups = 1, .vector_cores = false});
  buffers_ = memory.place(device);
}

ProgramCall Trials::call_of(const Version& version) const {
  ProgramCall call = call_;
  call.program = &version.program;
  call.max_steps = kMostWork / kWorkToSimulateAStatement;
  return call;
}

std::unique_ptr<Version> Trials::read(Draft draft) {
  work_left_ -= kWorkToReadAByte * std::ssize(call_.program->source);
  if (spent()) return nullptr;
  std::unique_ptr<Version> version;
  try {
    version =
        std::make_unique<Version>(std::move(draft), notation_of(*call_.program), *call_.program, setup_.chip);
  } catch (const InputError&) {
    return nullptr;
  }
  try {
    const ProgramCall call = call_of(*version);
    const InterpretedProgram program(call, setup_.chip);
    version->tally = tally_of({.kernels = program.kernels(), .buffers = buffers_}, setup_.chip);
  } catch (const Refusal&) {
    return nullptr;
  } catch (const InputError&) {
    work_left_ = 0;  // it is past the limit on steps
    return nullptr;
  }
  work_left_ -= version->tally.statements;
  const auto has_a_statement = [&](const auto& entry) { return version->outline.at(entry.first) != nullptr; };
  return std::ranges::all_of(version->tally.lines, has_a_statement) ? std::move(version) : nullptr;
}

bool Trials::run(Version& version) {
  work_left_ -= kWorkToBuildADevice + kWorkToSimulateAStatement * version.tally.statements +
                version.tally.gm_bytes.count() / kGmBytesForAUnit.count();
  if (spent()) return false;
  try {
    const ProgramCall call = call_of(version);
    const InterpretedProgram program(call, setup_.chip);
    Launch launch{.kernels = program.kernels(), .cores = setup_.cores, .hazards_only = true};
    Device device(setup_.chip, Device::size_for(launch, setup_.chip));
    launch.buffers = memory_.place(device);
    version.findings = device.run(launch).findings;
  } catch (const InputError&) {
    return false;
  }
  // Past a dropped scalar read, the run may have gone where the tally did not.
  const auto is_tallied = [&](const Place& place) { return version.tally.lines.contains(place.line); };
  return std::ranges::all_of(version.findings, [&](const Finding& finding) {
    const bool names_accesses = finding.kind == FindingKind::kRace || finding.kind == FindingKind::kBarrier;
    return !names_accesses || std::ranges::all_of(finding.places, is_tallied);
  });
}

}  // namespace cubesim::cures
