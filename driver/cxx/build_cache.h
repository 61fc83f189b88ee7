// Compiled code is kept by a digest of the preprocessed text. An index finds it again without even
// preprocessing, for as long as every file that went into it is unchanged.
#pragma once

#include <optional>

#include "driver/cxx/definitions.h"
#include "sim/compiled/loaded_pass.h"

namespace cubesim {

struct Build {
  PerCoreKind<std::string> objects;
  PerCoreKind<std::vector<Definition>> definitions;
  std::set<std::string> files;  // sources and headers, but not the system's
};

// $CUBESIM_CACHE, or cubesim in the user's cache folder.
std::string cache_folder();
// Creates that folder, and drops the entries that were used longest ago if it has too many.
void prepare_cache();
// Marks an entry as used. False if it is not there.
bool touch_entry(const std::string& path);

// `folders` are those in which a new header could take the place of one of the files.
std::optional<Build> find_build(const std::string& key, const std::vector<std::string>& folders);
void store_build(const std::string& key, const std::vector<std::string>& folders, const Build& build);

}  // namespace cubesim
