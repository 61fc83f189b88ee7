#include "runtime/front/yaml.h"

#include <yaml-cpp/eventhandler.h>

#include <optional>
#include <sstream>

namespace cubesim {
namespace {

// Notes where a document starts, and whether it holds anything.
class DocumentWatcher : public YAML::EventHandler {
 public:
  YAML::Mark start;
  bool has_content = false;

  void OnDocumentStart(const YAML::Mark& mark) override { start = mark; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override { has_content = true; }
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    has_content = true;
  }
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    has_content = true;
  }
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    has_content = true;
  }
  void OnMapEnd() override {}
};

}  // namespace

// YAML::LoadAll would not do: one release of it stops at an empty document, and another never gets past a
// stray comma.
YAML::Node load_only_document(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  std::optional<int> previous_start;
  for (DocumentWatcher document; parser.HandleNextDocument(document); document.has_content = false) {
    if (previous_start == document.start.pos)
      throw YAML::ParserException(document.start, "this text belongs to no document");
    if (previous_start && document.has_content) throw SecondDocument{document.start.line + 1};
    previous_start = document.start.pos;
  }
  return YAML::Load(text);
}

}  // namespace cubesim
