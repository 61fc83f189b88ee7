#include "driver/cxx/compile.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <filesystem>

#include "base/digest.h"
#include "base/files.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/tool.h"
#include "driver/cxx/compiler_errors.h"
#include "driver/cxx/rewrite.h"
#include "isa/program/program.h"

namespace cubesim {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// Raise it when the rewriter or the index changes.
constexpr int kBuildVersion = 1;

const Words kClang = {"clang++",
                      "-std=c++17",
                      "-fPIC",
                      "-fno-caret-diagnostics",
                      "-fno-show-column",
                      "-fno-color-diagnostics",
                      "-ferror-limit=4",
                      "-ftemplate-backtrace-limit=0"};
// Unoptimised code keeps its frames, its endless loops and its divisions by zero as they were written.
const Words kCodeFlags = {"-O0",
                          "-gline-tables-only",
                          "-gdwarf-4",
                          "-fdebug-compilation-dir=.",
                          "-fno-omit-frame-pointer",
                          "-fno-strict-aliasing",
                          "-ffp-contract=off",
                          "-fdata-sections",
                          "-w",
                          "-Wno-c++11-narrowing",
                          "-shared",
                          "-Wl,-Bsymbolic,--wrap=exit",
                          "-Wl,-z,lazy,-z,defs,--warn-unresolved-symbols"};

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// To clang, a leading - or @ or = would make it something other than a path.
std::string as_path(const std::string& path) { return path.find_first_of("-@=") == 0 ? "./" + path : path; }

// The chips whose L0A is NZ are the A5 generation.
Words macros_of(CoreKind kind, const CoreSpec& core) {
  const std::string part = kind == CoreKind::kCube ? "CUBE__" : "VEC__";
  const Words both = {"-D__CCE__", "-D__DAV_" + part};
  if (!core.l0a_nz)
    return both + Words{"-D__CCE_AICORE__=220", "-D__NPU_ARCH__=2201", "-D__DAV_C220_" + part};
  return both +
         Words{"-D__CCE_AICORE__=310", "-D__NPU_ARCH__=3510", "-D__DAV_C310__", "-D__DAV_C310_" + part};
}

Words users_flags(const CxxRequest& request) {
  Words flags;
  for (const std::string& folder : request.includes) {
    std::error_code ignored;
    if (!fs::is_directory(folder, ignored)) fail("-I {}: there is no such folder; check the path", folder);
    flags.push_back("-I" + as_path(folder));
  }
  std::map<std::string, std::string> defines;  // the last of each name
  for (const std::string& define : request.defines) {
    const std::string name = define.substr(0, define.find_first_of("=("));
    if (!is_identifier(name) || define.find_first_of("\r\n") != std::string::npos)
      fail("-D '{}' does not define a macro; write NAME or NAME=VALUE, on one line", define);
    defines[name] = define;
  }
  for (const auto& [name, define] : defines) flags.push_back("-D" + define);
  return flags;
}

// It becomes part of the compiled text.
void require_function_name(const std::string& name) {
  const auto is_allowed = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_:<>, +-*.").find(letter) != std::string_view::npos;
  };
  if (!std::ranges::all_of(name, is_allowed) ||
      (name.find('<') != std::string::npos && !trim(name).ends_with('>')))
    fail("--kernel '{}' does not name a function; write it as add, or as add<half, 128>", name);
}

std::string identity_of_clang() {
  const fs::path clang = fs::canonical(find_tool(kClang[0], "clang"));
  return fmt::format("{} {} {}", clang.string(), fs::file_size(clang),
                     fs::last_write_time(clang).time_since_epoch().count());
}

class Compiler {
 public:
  Compiler(const std::string& path, const RunRequest& request, const CoreSpec& core)
      : path_(path), request_(request), core_(core), flags_(users_flags(request.cxx)) {
    for (const std::string& source : Words{path} + request.cxx.sources) {
      read_text(source);
      sources_.push_back(as_path(source));
    }
    if (request.kernel) require_function_name(*request.kernel);
    recipe_ = join(kClang + kCodeFlags +
                   Words{std::to_string(kBuildVersion), identity_of_clang(), read_file(script())});
  }
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler() {
    std::error_code ignored;
    fs::remove_all(scratch_, ignored);
  }

  Build run() {
    const std::string key = digest_of(join(Words{recipe_, own_headers(), request_.kernel.value_or("")} +
                                               macros_of(CoreKind::kCube, core_) + flags_ + sources_,
                                           "\n"));
    if (std::optional<Build> known = find_build(key, request_.cxx.includes)) return *std::move(known);
    prepare_cache();
    fs::create_directory(scratch_);
    const auto started = fs::last_write_time(scratch_);
    PerCoreKind<Pass> passes;
    parallel_for(2, 2, [&](int64_t pass) { passes[pass] = build_pass(kCoreKinds[pass]); });
    Build build;
    for (const CoreKind kind : kCoreKinds) {
      if (passes[kind].failure) fail_to_compile(*passes[kind].failure, path_, own_headers());
    }
    for (const std::string& name : passes[CoreKind::kCube].undefined) {
      if (passes[CoreKind::kVector].undefined.contains(name))
        fail("{}: nothing defines {}; list the file that does after this one", path_, name);
    }
    for (const CoreKind kind : kCoreKinds) {
      if (!passes[kind].draft.empty()) fs::rename(passes[kind].draft, passes[kind].object);
      build.objects[kind] = passes[kind].object;
      build.definitions[kind] = std::move(passes[kind].definitions);
      build.files.merge(passes[kind].files);
    }
    std::erase_if(build.files, [](const std::string& file) { return file.starts_with('<'); });
    // The index would take a file that was saved meanwhile for the one that was compiled.
    const auto was_saved_meanwhile = [&](const std::string& file) {
      std::error_code ignored;
      const auto saved = fs::last_write_time(file, ignored);
      return saved > started && saved <= fs::file_time_type::clock::now();
    };
    if (std::ranges::none_of(build.files, was_saved_meanwhile))
      store_build(key, request_.cxx.includes, build);
    return build;
  }

  Build outline() const {
    prepare_cache();
    fs::create_directory(scratch_);
    Build build;
    for (const CoreKind kind : kCoreKinds) {
      Pass pass = preprocess(kind);
      if (pass.failure) fail_to_compile(*pass.failure, path_, own_headers());
      build.definitions[kind] = std::move(pass.definitions);
      build.files.merge(pass.files);
    }
    return build;
  }

 private:
  struct Pass {
    Words units;  // the rewritten files
    std::string object, draft;
    std::vector<Definition> definitions;
    std::set<std::string> files, undefined;
    std::optional<std::string> failure;  // what clang printed
  };

  static std::string script() { return own_headers() + "/cubesim/statics.ld"; }

  Pass preprocess(CoreKind kind) const {
    Pass pass;
    std::string digests = recipe_;
    for (const std::string& source : sources_) {
      const std::string unit = fmt::format("{}/{}{}.ii", scratch_, name_of(kind), pass.units.size());
      const Words own = {"-E", "-xc++", "-I" + own_headers(), "-include",
                         own_headers() + "/cubesim/language.h"};
      std::string output;
      if (!Tool(kClang + own + macros_of(kind, core_) + flags_ + Words{source, "-o", unit}, "clang")
               .finish(output))
        return {.failure = output};
      refuse_overridden_defines(output);
      if (Bytes(static_cast<int64_t>(fs::file_size(unit))) > kMaxTextFile)
        fail("{}, with its headers and its macros written out, is larger than the limit of {}; split it",
             source, size_text(kMaxTextFile));
      Rewritten rewritten = rewrite_cxx(read_file(unit), request_.kernel);
      write_file(unit, rewritten.text);
      pass.units.push_back(unit);
      digests += digest_of(rewritten.text);
      pass.files.merge(rewritten.files);
      std::ranges::move(rewritten.definitions, std::back_inserter(pass.definitions));
    }
    pass.object = fmt::format("{}/{}.so", cache_folder(), digest_of(digests + name_of(kind)));
    return pass;
  }

  Pass build_pass(CoreKind kind) const {
    Pass pass = preprocess(kind);
    if (pass.failure || touch_entry(pass.object)) return pass;
    pass.draft = fmt::format("{}/{}.so", scratch_, name_of(kind));
    std::string output;
    if (!Tool(kClang + kCodeFlags + pass.units + Words{"-T", script(), "-o", pass.draft}, "clang")
             .finish(output))
      return {.failure = output};
    pass.undefined = undefined_symbols(output);
    return pass;
  }

  const std::string& path_;
  const RunRequest& request_;
  const CoreSpec& core_;
  Words flags_, sources_;
  std::string recipe_;  // all that decides the object besides the preprocessed text
  std::string scratch_ = draft_of(compile_scratch(), getpid());
};

// The command, the library or the Python module.
fs::path own_binary() {
  Dl_info ignored{};
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_binary), &ignored, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  return fs::canonical(map != nullptr && map->l_name[0] != 0 ? map->l_name : "/proc/self/exe");
}

}  // namespace

bool is_cxx(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".cpp" || extension == ".cc" || extension == ".cce" || extension == ".asc";
}

void refuse_cxx_options(const std::string& path, const CxxRequest& request) {
  if (!request.sources.empty()) fail("{} is not C++, so it runs alone; drop {}", path, request.sources[0]);
  if (!request.includes.empty()) fail("-I is for C++, and {} is not; drop it", path);
  if (!request.defines.empty()) fail("-D is for C++, and {} is not; set a const with --arg", path);
  if (!request.main_arguments.empty())
    fail("{} has no main to take '{}'; drop it", path, request.main_arguments[0]);
}

const std::string& own_headers() {
  static const std::string kFolder = [] {
    constexpr int kLevels = 3;
    const fs::path binary = own_binary();
    fs::path folder = binary.parent_path();
    for (int level = 0; level < kLevels; ++level, folder = folder.parent_path()) {
      for (const char* below : {"kernel_headers", "share/cubesim/kernel_headers"}) {
        if (fs::exists(folder / below / "cubesim/language.h")) return fs::canonical(folder / below).string();
      }
    }
    fail("the headers for C++ kernels are not beside {}; install cubesim again", binary.string());
  }();
  return kFolder;
}

std::string compile_scratch() { return cache_folder() + "/compile"; }

Build compile_cxx(const std::string& path, const RunRequest& request, const CoreSpec& core) {
  return Compiler(path, request, core).run();
}

Build outline_cxx(const std::string& path, const RunRequest& request, const CoreSpec& core) {
  return Compiler(path, request, core).outline();
}

}  // namespace cubesim
