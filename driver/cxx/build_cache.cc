#include "driver/cxx/build_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/digest.h"
#include "base/error.h"
#include "base/files.h"
#include "traces/json.h"

namespace cubesim {

template <class AnyJson>
void to_json(AnyJson& json, const Definition& one) {
  json = AnyJson::array({one.name, one.parameters, one.is_kernel, one.is_template, one.is_extern_c});
}
template <class AnyJson>
void from_json(const AnyJson& json, Definition& one) {
  one = {json.at(0), json.at(1), json.at(2), json.at(3), json.at(4)};
}

namespace {

namespace fs = std::filesystem;

constexpr size_t kMostEntries = 3000;

std::string index_path(const std::string& key) { return fmt::format("{}/{}.index", cache_folder(), key); }

bool is_entry(const fs::path& path) {
  return path.stem().string().size() == 16 && (path.extension() == ".so" || path.extension() == ".index");
}

// Of the files' contents, and of the names of the headers and folders around them.
std::string state_of(const std::set<std::string>& files, const std::vector<std::string>& folders) {
  std::set<fs::path> searched(folders.begin(), folders.end());
  std::string state;
  for (const std::string& file : files) {
    state += fs::is_regular_file(file) ? digest_of(read_file(file)) : "none";
    searched.insert(fs::path(file).parent_path());
  }
  std::set<std::string> names;
  std::error_code ignored;
  for (const fs::path& folder : searched) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
      const std::string extension = extension_of(entry.path());
      if (extension.starts_with(".h") ? extension != ".html"
                                      : extension == ".inc" || entry.is_directory(ignored))
        names.insert(entry.path());
    }
  }
  for (const std::string& name : names) state += name + "\n";
  return digest_of(state);
}

}  // namespace

std::string cache_folder() {
  for (const auto& [variable, below] :
       {std::pair("CUBESIM_CACHE", ""), {"XDG_CACHE_HOME", "/cubesim"}, {"HOME", "/.cache/cubesim"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != 0) return fs::absolute(value).string() + below;
  }
  fail("there is no home folder to keep compiled C++ in; set CUBESIM_CACHE to a folder");
}

void prepare_cache() {
  const std::string folder = cache_folder();
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error || access(folder.c_str(), W_OK) != 0)
    fail("cannot keep compiled C++ in {}; set CUBESIM_CACHE to a folder that you can write", folder);
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (is_entry(entry.path())) entries.emplace_back(entry.last_write_time(error), entry.path());
  }
  std::ranges::sort(entries);
  for (size_t i = 0; i + kMostEntries < entries.size(); ++i) fs::remove(entries[i].second, error);
}

bool touch_entry(const std::string& path) {
  return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0 || access(path.c_str(), R_OK) == 0;
}

std::optional<Build> find_build(const std::string& key, const std::vector<std::string>& folders) {
  if (!touch_entry(index_path(key))) return std::nullopt;
  try {
    const Json index = Json::from_cbor(read_file(index_path(key)));
    Build build{.files = index.at("files")};
    for (size_t pass = 0; pass < build.objects.size(); ++pass) {
      build.objects[pass] =
          fmt::format("{}/{}", cache_folder(), index.at("objects").at(pass).get<std::string>());
      index.at("definitions").at(pass).get_to(build.definitions[pass]);
    }
    if (std::ranges::all_of(build.objects, touch_entry) &&
        index.at("state") == state_of(build.files, folders))
      return build;
  } catch (const Json::exception&) {
    return std::nullopt;  // a damaged index is made again
  }
  return std::nullopt;
}

void store_build(const std::string& key, const std::vector<std::string>& folders, const Build& build) {
  Json index = {{"files", build.files}, {"state", state_of(build.files, folders)}};
  for (size_t pass = 0; pass < build.objects.size(); ++pass) {
    index["objects"].push_back(fs::path(build.objects[pass]).filename().string());
    index["definitions"].push_back(Json(build.definitions[pass]));
  }
  std::string bytes;
  Json::to_cbor(index, bytes);
  write_file(index_path(key), bytes);
}

}  // namespace cubesim
