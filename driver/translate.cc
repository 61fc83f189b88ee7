#include "driver/translate.h"

#include "base/text.h"
#include "traces/views/views.h"

namespace cubesim {

Options options_for(Verb verb, const std::multimap<std::string, std::string>& given) {
  Options options;
  for (const auto& [name, value] : given) {
    const OptionInfo* option = find_option(name);
    if (option == nullptr || (option->verbs & verb) == 0)
      fail("there is no option '{}' here{}", name, did_you_mean(name, option_names(verb)));
    options.set(name, value);
  }
  return options;
}

Result result_of(const Finished& finished) {
  const Report& report = finished.report;
  Result result{report.status() == "ok", report.cycles(), report.time_us(), to_json(report),
                report_text(report, finished.source)};
  for (const auto& [name, tensor] : finished.outputs) {
    result.outputs[name] = {std::string(name_of(tensor->type())),
                            tensor->shape(),
                            {tensor->bytes().begin(), tensor->bytes().end()}};
  }
  return result;
}

}  // namespace cubesim
