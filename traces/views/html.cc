// Joins the files of traces/page and the data into one page.
#include <boost/algorithm/string/replace.hpp>

#include "traces/json.h"
#include "traces/totals.h"
#include "traces/views/views.h"
#include "traces/views/words.h"

namespace cubesim {
namespace {

std::string page(const Json& data, std::initializer_list<const char*> scripts) {
  std::string script;
  for (const char* name : scripts) script += page_files().at(name);
  std::string html(page_files().at("frame"));
  boost::replace_first(html, "/*STYLE*/", page_files().at("style"));
  boost::replace_first(html, "/*SCRIPT*/", script);
  // With no '<' in it, the data cannot close its element. The scripts put it on the page only as text.
  boost::replace_first(html, "/*DATA*/", boost::replace_all_copy(dump(data), "<", "\\u003c"));
  return html;
}

}  // namespace

std::string report_html(const Report& report, const Sources& sources, const std::string& timeline) {
  return page({{"report", json_of(report)},
               {"source", sources.program},
               {"launch_sources", sources.launches},
               {"files", sources.cxx.files},
               {"sites", sources.cxx.sites},
               {"timeline", Json::parse(timeline)}},
              {"elements", "plots", "tiers", "timeline", "chain", "run"});
}

std::string sweep_html(const pb::Sweep& sweep, const std::string& title) {
  Json rows = Json::array();
  for (const Report& row : sweep.rows()) {
    Json entry = {{"name", row.name()},
                  {"status", row.status()},
                  {"values", values_word(row)},
                  {"message", is_ok(row) ? row.verdict() : failure_of(row)}};
    if (row.has_cycles())
      entry.update({{"chip", row.chip()},
                    {"time_us", row.time_us()},
                    {"tflops", row.tflops()},
                    {"flops", row.flops()},
                    {"cube", busy_ratio(row, "cube")},
                    {"bound", row.bound()}});
    if (row.has_time_error())
      entry.update({{"measured_us", row.measured_us()}, {"time_error", row.time_error()}});
    if (const std::string ratios = ratios_beside_measured(row); !ratios.empty()) entry["ratios"] = ratios;
    if (row.has_count()) entry["count"] = row.count();
    if (row.has_layer()) entry["layer"] = row.layer();
    if (!row.point().empty()) {
      entry["name"] = name_without_point(row, sweep.summary());
      for (const auto& [field, value] : row.point()) entry["point"][field] = number_or_text(value);
    }
    if (!row.notes().empty())
      entry["notes"] = std::vector<std::string>(row.notes().begin(), row.notes().end());
    rows.push_back(std::move(entry));
  }
  return page({{"title", title}, {"rows", rows}, {"summary", json_of(sweep.summary())}},
              {"elements", "plots", "sweep_plots", "sweep_totals", "sweep"});
}

}  // namespace cubesim
