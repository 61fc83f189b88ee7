// What the unit tests share.
#pragma once

#include <gmock/gmock.h>

#include "driver/verbs/verbs.h"

namespace cubesim {

using testing::HasSubstr;

// From flags as on the command line: "--m 16 --trans-b".
Options flags(const std::string& text);
Report matmul(const std::string& text);
Finished run_text(const std::string& program, const std::string& text = "");
// The message of the InputError that `work` throws; empty if it throws none.
std::string complaint(const std::function<void()>& work);
std::vector<std::string> finding_kinds(const Report& report);
bool same_bytes(const Tensor& a, const Tensor& b);

std::string example(const std::string& name);
// The cells of a CSV file among the outside cases, without its header; none if those are absent.
std::vector<std::vector<std::string>> outside_table(const std::string& path);

// Runs `work` once for each of Highway's targets that this host has.
void for_each_vector_target(const std::function<void()>& work);

}  // namespace cubesim
