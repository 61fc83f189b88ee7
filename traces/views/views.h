// The views of a finished report. Users' text stays text in each of them.
#pragma once

#include <map>
#include <optional>

#include "base/files.h"
#include "traces/report.h"

namespace cubesim {

std::string to_json(const google::protobuf::Message& message, int indent = 1);
// As to_json, but a row at a time: a long sweep's whole tree would fill the host's memory.
void write_json(const pb::Sweep& sweep, OutputFile& file);
// The number under a dotted key of the JSON report, such as "traffic.gm_to_l1".
std::optional<double> number_at(const Report& report, const std::string& key);

struct CxxSources {
  std::map<std::string, std::string> files;  // by name
};

// The texts whose lines the findings quote.
struct Sources {
  std::string program;
  std::vector<std::string> launches;  // of a chain
  CxxSources cxx;
};
std::string report_text(const Report& report, const Sources& sources);
std::string sweep_text(const pb::Sweep& sweep);

std::string sweep_csv(const pb::Sweep& sweep);
// The vendor profiler's files, by name.
std::map<std::string, std::string> msprof_files(const Report& report);
std::vector<std::string> msprof_names();
std::string junit_xml(const pb::Sweep& sweep, const std::string& suite);

// `timeline` is JSON from a Timeline.
std::string report_html(const Report& report, const Sources& sources, const std::string& timeline);
std::string sweep_html(const pb::Sweep& sweep, const std::string& title);
std::string suite_html(const pb::Sweep& sweep, const std::string& title);
// The files of traces/page, by stem. The build generates this.
const std::map<std::string, std::string_view>& page_files();

}  // namespace cubesim
