// The report, and what every view needs to know about it.
#pragma once

#include "traces/report.pb.h"

namespace cubesim {

using Report = pb::Report;
inline constexpr int kReportVersion = 1;

// A report's `status` and a finding's `severity` are words in the JSON. Only these functions know the words.
enum class Status : uint8_t {
  kOk,
  kFailed,  // the kernel is wrong
  kError,   // it could not be run
};
Status status_of(const Report& report);
void set_status(Report& report, Status status);
inline bool is_ok(const Report& report) { return status_of(report) == Status::kOk; }
bool is_error(const pb::Finding& finding);
void mark_as_error(pb::Finding& finding);
void mark_as_warning(pb::Finding& finding);

Report error_report(const std::string& message);
// Sets `status` from the findings and the verification.
void settle_status(Report& report, bool strict);
int exit_code(const Report& report);
int exit_code(const pb::Sweep& sweep);
// "gemm.tile:12"
std::string place_of(const pb::Finding& finding, const Report& report);
// "after line 18, add", "remove line 7"
std::string instruction_for(const pb::Edit& edit);
// Why a report is not "ok", in one line.
std::string failure_of(const Report& report);

// What became of the values, for a table: "match", "wrong", "inconclusive" or "not compared".
std::string values_word(const Report& report);

double busy_ratio(const Report& report, const std::string& pipe);
double profiler_ratio(const Report& report, const std::string& pipe);
// "mte2", or "the cube core's fixpipe".
std::string awaited(const pb::PipeReport::Wait& wait);
int64_t count_in(const google::protobuf::Map<std::string, int64_t>& counts, const std::string& key);

pb::Sweep summarise(std::vector<Report> rows);

}  // namespace cubesim
