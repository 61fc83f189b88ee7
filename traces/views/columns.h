// One row of a CSV file, whose cells are already quoted as they need to be.
#pragma once

#include "base/text.h"

namespace cubesim {

using Columns = std::vector<std::pair<std::string, std::string>>;  // names and cells

// The first row brings the header.
inline void append_row(std::string& file, const Columns& columns) {
  std::vector<std::string> names;
  std::vector<std::string> cells;
  for (const auto& [name, cell] : columns) {
    names.push_back(name);
    cells.push_back(cell);
  }
  if (file.empty()) file = join(names, ",") + "\n";
  file += join(cells, ",") + "\n";
}

}  // namespace cubesim
