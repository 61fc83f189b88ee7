// Joins the files of traces/page and the data into one page.
#include <boost/algorithm/string/replace.hpp>

#include "traces/json.h"
#include "traces/totals.h"
#include "traces/views/diff.h"
#include "traces/views/views.h"
#include "traces/views/words.h"

namespace cubesim {
namespace {

// Of each kind, so that the page of two long sweeps stays small.
constexpr size_t kMostChangesInPage = 3000;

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

Json changes_json(const std::vector<Change>& changes) {
  Json listed = Json::array();
  for (size_t i = 0; i < std::min(changes.size(), kMostChangesInPage); ++i)
    listed.push_back({{"key", changes[i].key}, {"before", changes[i].before}, {"after", changes[i].after}});
  return {{"listed", listed}, {"count", changes.size()}};
}

// What the page shows of a side whether or not it changed.
Json side_json(const Difference::Side& side) {
  Json values = Json::object();
  for (const auto& [key, value] : side.values) {
    const bool is_busy_ratio = key.starts_with("pipes.") && key.ends_with(".busy_ratio");
    const bool is_of_whole = key.find('.') == std::string::npos || key == "summary.time_us";
    if ((is_busy_ratio || is_of_whole) && !value.is_null()) values[key] = value;
  }
  return {{"path", side.path}, {"values", values}};
}

}  // namespace

std::string report_html(const Report& report, const Sources& sources, const std::string& timeline) {
  return page({{"report", json_of(report)},
               {"source", sources.program},
               {"launch_sources", sources.launches},
               {"files", sources.cxx.files},
               {"timeline", Json::parse(timeline)}},
              {"elements", "plots", "findings", "places", "chain", "headline", "advice", "tiers", "pipes",
               "tracks", "timeline_words", "timeline_canvas", "timeline", "listing", "run"});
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
    if (row.time_range_us_size() == 2) entry["time_range_us"] = {row.time_range_us(0), row.time_range_us(1)};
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

std::string suite_html(const pb::Sweep& sweep, const std::string& title) {
  Json cases = Json::array();
  for (const Report& row : sweep.rows()) {
    Json report = json_of(row);
    Json entry = {{"values", values_word(row)}};
    if (!is_ok(row)) entry["failure"] = failure_of(row);
    for (const char* key : {"name", "status", "operation", "chip", "sync", "time_us", "cycles", "bound",
                            "verdict", "verification", "demands", "findings", "notes"}) {
      if (report.contains(key)) entry[key] = std::move(report[key]);
    }
    cases.push_back(std::move(entry));
  }
  return page({{"title", title}, {"cases", cases}, {"summary", json_of(sweep.summary())}},
              {"elements", "findings", "suite"});
}

std::string diff_html(const Difference& difference) {
  std::vector<Change> part_times;  // of rows and of launches
  std::vector<Change> figures = difference.times;
  for (const Change& change : difference.figures) {
    const bool of_a_part = change.key.starts_with("rows.") || change.key.starts_with("launches.");
    (of_a_part && change.key.ends_with(".time_us") ? part_times : figures).push_back(change);
  }
  return page({{"before", side_json(difference.before)},
               {"after", side_json(difference.after)},
               {"part_times", changes_json(part_times)},
               {"figures", changes_json(figures)},
               {"words", changes_json(difference.words)}},
              {"elements", "diff"});
}

}  // namespace cubesim
