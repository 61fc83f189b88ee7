#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "base/error.h"
#include "traces/json.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

// XML cannot hold control characters or broken UTF-8, even escaped. The JSON writer mends the latter.
std::string legal(const std::string& text) {
  std::string clean = Json::parse(dump(text));
  std::ranges::replace_if(
      clean, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, ' ');
  return clean;
}

}  // namespace

std::string junit_xml(const pb::Sweep& sweep, const std::string& suite_name) {
  boost::property_tree::ptree document;
  auto& suite = document.add_child("testsuites.testsuite", {});
  suite.put("<xmlattr>.name", legal(suite_name));
  suite.put("<xmlattr>.tests", sweep.summary().rows());
  suite.put("<xmlattr>.failures", sweep.summary().failed());
  suite.put("<xmlattr>.errors", sweep.summary().errors());
  for (const Report& row : sweep.rows()) {
    auto& test = suite.add_child("testcase", {});
    test.put("<xmlattr>.name", legal(row.name()));
    test.put("<xmlattr>.classname", legal(suite_name));
    if (!is_ok(row)) {
      auto& problem = test.add(row.has_error() ? "error" : "failure",
                               legal(row.has_error() ? row.error() : report_text(row, "")));
      problem.put("<xmlattr>.message", legal(failure_of(row)));
    }
    if (row.has_cycles())
      test.put("system-out", fmt::format("{} cycles, {:.2f} us", row.cycles(), row.time_us()));
  }
  std::ostringstream text;
  boost::property_tree::write_xml(text, document,
                                  boost::property_tree::xml_writer_make_settings<std::string>(' ', 1));
  return text.str();
}

}  // namespace cubesim
