#include "driver/chains/chain_file.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/lexer.h"
#include "base/text.h"
#include "isa/program/program.h"
#include "runtime/front/yaml.h"

namespace cubesim {
namespace {

namespace fs = std::filesystem;

// Parsed YAML takes hundreds of times the memory of its text. This is a kibibyte for each launch.
constexpr Bytes kMaxChainText = mebibytes(1);

bool is_generated(const std::string& value) { return to_shape(value) || to_typed_shape(value); }

class ChainReader {
 public:
  ChainReader(Chain& chain, int& line) : chain_(chain), line_(line) {}

  void read(const YAML::Node& root) {
    // A later version may have other keys, so this comes before them.
    if (root.IsMap() && root["version"]) read_version(root["version"]);
    if (root.IsMap() && root["cases"]) fail("this is a suite, not a chain; give it to `cubesim check`");
    YAML::Node launches;
    for_each_entry(root, "a chain", line_, [&](const std::string& key, const YAML::Node& value) {
      const std::string known = known_key(key, {"version", "chip", "buffers", "launches"});
      if (known == "chip") {
        std::error_code ignored;
        const std::string path = beside(word_of(value));
        chain_.chip = fs::is_regular_file(path, ignored) || fs::path(word_of(value)).has_extension()
                          ? path
                          : word_of(value);
        chain_.chip_line = line_;
      } else if (known == "buffers") {
        read_buffers(value);
      } else if (known == "launches") {
        launches.reset(value);
      }
    });
    if (!launches.IsSequence() || launches.size() == 0) fail("there are no launches; add a `launches:` list");
    if (launches.size() > kMaxChainLaunches)
      fail("there are more launches than the limit of {}; split the chain, or use `each`", kMaxChainLaunches);
    for (const YAML::Node& entry : launches) read_step(entry);
  }

 private:
  // Only in the spelling given, so that no key can come twice.
  static std::string known_key(const std::string& key, const std::vector<std::string>& keys) {
    const std::string& known = keys[choose("key", key, keys)];
    if (known != key) fail("unknown key '{}'; write it as '{}'", key, known);
    return known;
  }

  static int64_t count(const YAML::Node& node, const std::string& what) {
    const int64_t value = to_integer(word_of(node)).value_or(0);
    if (value < 1 || value > kMaxBlocks)
      fail("{} is '{}'; give a whole number from 1 to the limit of {}", what, word_of(node), kMaxBlocks);
    return value;
  }

  // So that an argument's value has only one meaning.
  static void require_name(const std::string& name) {
    if (!is_identifier(name) || to_real(name) || lower(name) == "true" || lower(name) == "false")
      fail("'{}' is not a name, or could be read as a number; use letters, digits and '_'", name);
  }

  static std::optional<std::string> optional_word(const YAML::Node& node) {
    return node.IsNull() ? std::nullopt : std::optional(trim(word_of(node)));
  }

  std::string beside(const std::string& path) const {
    if (path.empty()) fail("this is empty; name a file");
    return fs::path(chain_.file).parent_path() / path;
  }

  void read_version(const YAML::Node& value) {
    line_ = line_of(value);
    if (to_real(word_of(value)) != kChainVersion)
      fail("this cubesim reads version {} of chains, not {}; upgrade cubesim", kChainVersion, word_of(value));
  }

  void read_buffers(const YAML::Node& buffers) {
    if (buffers.IsNull()) return;
    if (buffers.size() > kMaxChainBuffers)
      fail("there are more buffers than the limit of {}; split the chain", kMaxChainBuffers);
    for_each_entry(buffers, "`buffers`", line_, [&](const std::string& name, const YAML::Node& node) {
      require_name(name);
      if (node.IsSequence()) fail("'{}' has no type; write it as f16[256, 512]", name);
      std::optional<std::string> value = optional_word(node);
      if (value && !is_generated(*value)) value = beside(*value);
      chain_.buffers.push_back({name, value, line_});
    });
  }

  void read_arguments(const YAML::Node& arguments, Chain::Step& step) {
    const auto add = [&](const std::string& name, const YAML::Node& value) {
      step.arguments.push_back({name, optional_word(value), line_});
    };
    if (arguments.IsMap()) return for_each_entry(arguments, "`args`", line_, add);
    if (!arguments.IsSequence()) fail("`args` must be a list by position, or a map by name");
    for (const YAML::Node& value : arguments) {
      if (!value.IsNull()) line_ = line_of(value);
      add(std::to_string(step.arguments.size()), value);
    }
  }

  void read_each(const YAML::Node& each, Chain::Step& step) {
    for_each_entry(each, "`each`", line_, [&](const std::string& name, const YAML::Node& value) {
      require_name(name);
      if (chain_.find_buffer(name)) fail("'{}' is a buffer; give the variable another name", name);
      step.each.push_back({name, count(value, fmt::format("the count of '{}'", name))});
      step.tasks *= step.each.back().count;
      if (step.tasks > kMaxBlocks)
        fail("there are more tasks than the limit of {}; loop inside the kernel", kMaxBlocks);
    });
  }

  // One word, a list, or a map for NAME=VALUE.
  std::vector<std::string> words_of(const YAML::Node& node) {
    std::vector<std::string> words;
    if (node.IsMap()) {
      for_each_entry(node, "`define`", line_, [&](const std::string& name, const YAML::Node& value) {
        words.push_back(name + "=" + word_of(value));
      });
    } else if (node.IsSequence()) {
      for (const YAML::Node& word : node) words.push_back(word_of(word));
    } else {
      words.push_back(word_of(node));
    }
    return words;
  }

  void read_step(const YAML::Node& entry) {
    if (!entry.IsNull()) line_ = line_of(entry);
    Chain::Step step{.line = line_};
    for_each_entry(entry, "a launch", line_, [&](const std::string& key, const YAML::Node& value) {
      const std::string known =
          known_key(key, {"program", "name", "kernel", "blocks", "args", "each", "define", "include"});
      if (known == "program") step.program = beside(word_of(value));
      if (known == "name") step.name = word_of(value);
      if (known == "kernel") step.kernel = word_of(value);
      if (known == "blocks") step.blocks = count(value, "`blocks`");
      if (known == "args") read_arguments(value, step);
      if (known == "each") read_each(value, step);
      if (known == "define") step.defines = words_of(value);
      if (known == "include") step.includes = words_of(value);
    });
    for (std::string& folder : step.includes) folder = beside(folder);
    line_ = step.line;
    if (step.program.empty()) fail("this launch has no program; add `program: FILE`");
    if (is_chain(step.program)) fail("a launch cannot be another chain; list its launches here");
    for (const Chain::Variable& variable : step.each) {
      if (std::ranges::count(step.arguments, variable.name, &Chain::Argument::value) == 0)
        fail("no argument takes '{}', so its tasks would all be the same; add it to `args`", variable.name);
    }
    if (step.name.empty()) step.name = step.kernel.value_or(fs::path(step.program).stem());
    chain_.steps.push_back(std::move(step));
  }

  Chain& chain_;
  int& line_;
};

}  // namespace

std::optional<size_t> Chain::find_buffer(const std::string& name) const {
  const auto found = std::ranges::find(buffers, name, &Buffer::name);
  return found == buffers.end() ? std::nullopt : std::optional<size_t>(found - buffers.begin());
}

bool is_chain(const std::string& path) {
  return extension_of(path) == ".yaml" || extension_of(path) == ".yml";
}

Chain read_chain(const std::string& path) {
  Chain chain{.file = path, .source = read_text(path)};
  if (Bytes(std::ssize(chain.source)) > kMaxChainText)
    fail("{} is larger than the limit of {} for a chain; split it", path, size_text(kMaxChainText));
  read_yaml(
      chain.source, path, [&](const YAML::Node& root, int& line) { ChainReader(chain, line).read(root); },
      kMaxChainText);
  return chain;
}

void add_inputs(const Chain& chain, InputFiles& inputs) {
  inputs.add({.path = chain.file, .description = "the chain"});
  inputs.add_chip(chain.chip);
  for (const Chain::Step& step : chain.steps)
    inputs.add({.path = step.program, .description = "the program at " + chain.place(step.line)});
  for (const Chain::Buffer& buffer : chain.buffers) {
    if (!buffer.value || is_generated(*buffer.value)) continue;
    inputs.add({.path = operand_path(*buffer.value),
                .role = InputFile::Role::kOperand,
                .description = fmt::format("the file of '{}' at {}", buffer.name, chain.place(buffer.line))});
  }
}

}  // namespace cubesim
