#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <set>
#include <sstream>

#include "base/error.h"
#include "traces/json.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

// XML cannot hold control characters, U+FFFE, U+FFFF or broken UTF-8, even escaped.
std::string legal(const std::string& text) {
  std::string clean = as_utf8(text);
  for (const char* noncharacter : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"})
    boost::replace_all(clean, noncharacter, "\uFFFD");
  std::ranges::replace_if(
      clean, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, ' ');
  return clean;
}

// Some viewers show only the first of two tests with one name, so a repeat gets a number that no row has.
std::vector<std::string> distinct_names(const pb::Sweep& sweep) {
  std::vector<std::string> names;
  // A parser reads a line end in an attribute as a space.
  for (const Report& row : sweep.rows())
    names.push_back(boost::replace_all_copy(legal(row.name()), "\n", " "));
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, int> last_number;
  for (std::string& name : names) {
    int& number = last_number[name];
    if (++number == 1) continue;
    while (!taken.insert(fmt::format("{} #{}", name, number)).second) ++number;
    name += fmt::format(" #{}", number);
  }
  return names;
}

std::string output_of(const Report& row) {
  std::string text =
      fmt::format("{} cycles, {:.2f} us; values: {}", row.cycles(), row.time_us(), values_word(row));
  for (const std::string& note : row.notes()) text += "\n" + note;
  return legal(text);
}

}  // namespace

std::string junit_xml(const pb::Sweep& sweep, const std::string& suite_name) {
  boost::property_tree::ptree document;
  auto& suite = document.add_child("testsuites.testsuite", {});
  suite.put("<xmlattr>.name", legal(suite_name));
  suite.put("<xmlattr>.tests", sweep.summary().rows());
  suite.put("<xmlattr>.failures", sweep.summary().failed());
  suite.put("<xmlattr>.errors", sweep.summary().errors());
  const std::vector<std::string> names = distinct_names(sweep);
  for (int index = 0; index < sweep.rows_size(); ++index) {
    const Report& row = sweep.rows(index);
    auto& test = suite.add_child("testcase", {});
    test.put("<xmlattr>.name", names[index]);
    test.put("<xmlattr>.classname", legal(suite_name));
    if (!is_ok(row)) {
      auto& problem = test.add(row.has_error() ? "error" : "failure",
                               legal(row.has_error() ? row.error() : report_text(row, {})));
      problem.put("<xmlattr>.message", legal(failure_of(row)));
    }
    if (row.has_cycles()) test.put("system-out", output_of(row));
  }
  std::ostringstream text;
  boost::property_tree::write_xml(text, document,
                                  boost::property_tree::xml_writer_make_settings<std::string>(' ', 1));
  return text.str();
}

}  // namespace cubesim
