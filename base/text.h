// Reading and writing the small pieces of text that flags, cells and messages are made of.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace cubesim {

std::string lower(std::string_view text);
std::string trim(std::string_view text);
// Splits at any of `separators` and trims each part.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

std::optional<int64_t> to_integer(std::string_view text);
std::optional<double> to_real(std::string_view text);

std::string shape_text(const Shape& shape);
std::string size_text(Bytes size);

// "; did you mean 'x'?" when one of `choices` is a slip of the finger away, else nothing.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices);

// The position of `word` among `choices`, in any letter case. `what` names it in the complaint.
size_t choose(std::string_view what, std::string_view word, const std::vector<std::string>& choices);

}  // namespace cubesim
