// Builds a graph of what each variable is made from, whatever the order of the statements, and follows it
// from the reads.
#include "isa/program/steering.h"

#include <algorithm>
#include <map>

namespace cubesim {
namespace {

class SectionFlow {
 public:
  SectionFlow(const Program& program, const std::vector<bool>& unknown, const Body& body)
      : program_(program), unknown_(unknown) {
    add(body, new_node());
    spread();
  }

  void add_to(Steering& steering) const {
    for (const Use& use : uses_) {
      const int read_line = nodes_[use.node].read_line;
      if (read_line == 0) continue;
      if (steering.read_line == 0)
        std::tie(steering.read_line, steering.use_line) = std::pair(read_line, use.line);
      if (use.argument) steering.moves[*use.argument] = true;
      if (use.can_stop) steering.moves.assign(steering.moves.size(), true);
    }
  }

 private:
  struct Node {
    std::vector<size_t> feeds;
    int read_line = 0;  // of an unknown value that reaches it
  };
  // A place where a value is more than data.
  struct Use {
    size_t node;
    int line;
    std::optional<size_t> argument;  // that it addresses
    bool can_stop = false;           // a wrong value ends the block
  };

  size_t new_node() {
    nodes_.emplace_back();
    return nodes_.size() - 1;
  }

  size_t node_of(const std::string& variable) {
    if (!variables_.contains(variable)) variables_[variable] = new_node();
    return variables_[variable];
  }

  // A node that is fed by the branches and loops around the statement.
  size_t use(size_t control, std::optional<size_t> argument = std::nullopt) {
    const size_t node = new_node();
    nodes_[control].feeds.push_back(node);
    uses_.push_back({node, line_, argument});
    return node;
  }

  void feed_fault(const Expr& expr) {
    if (expr.constant()) return;
    const size_t node = new_node();
    uses_.push_back({.node = node, .line = line_, .can_stop = true});
    feed(expr, node);
  }

  void feed(const Expr& expr, size_t node) {
    if (expr.is_variable()) {
      const size_t variable = node_of(expr.name());
      nodes_[variable].feeds.push_back(node);
    } else if (expr.can_fault_here() && !expr.operands()[1].constant()) {
      // One more node, not a second walk of the operand, which would double with each nesting.
      const size_t fault = new_node();
      uses_.push_back({.node = fault, .line = line_, .can_stop = true});
      nodes_[fault].feeds.push_back(node);
      feed(expr.operands()[0], node);
      feed(expr.operands()[1], fault);
    } else {
      for (const Expr& operand : expr.operands()) feed(operand, node);
    }
  }

  size_t assigned(const std::string& variable, size_t control) {
    const size_t node = node_of(variable);
    nodes_[control].feeds.push_back(node);
    return node;
  }

  void add(const Body& body, size_t control) {
    for (const Statement& statement : body) {
      line_ = std::max(statement.line, 1);
      std::visit([&](const auto& what) { add(what, control); }, statement.what);
    }
  }

  void add(const LocalArray& array, size_t control) { assigned(array.name, control); }

  void add(const Let& let, size_t control) {
    feed(let.value, assigned(let.name, control));
    if (let.index) feed_fault(*let.index);
  }

  void add(const For& loop, size_t control) {
    const size_t inside = use(control);
    feed(loop.begin, inside);
    feed(loop.end, inside);
    feed_fault(loop.step);
    assigned(loop.name, inside);
    add(loop.body, inside);
  }

  void add(const If& branch, size_t control) {
    const size_t inside = use(control);
    feed(branch.condition, inside);
    add(branch.then, inside);
    add(branch.otherwise, inside);
  }

  void add(const Check& check, size_t control) {
    const size_t node = use(control);
    feed(check.condition, node);
    for (const Expr& value : check.values) feed(value, node);
  }

  void add(const Instruction& instruction, size_t control) {
    const size_t settings = use(control);
    for (const auto& [attr, value] : instruction.attrs)
      feed(value, attr->kind == Attr::kReal || attr->kind == Attr::kLikeResult ? new_node() : settings);
    // One window may take its size from another, so all the fields count for each operand.
    for (const auto& [role, tile] : instruction.tiles) {
      for (const OperandField& field : kOperandFields) feed(tile.*field.expression, settings);
      if (tile.space == Space::kGm) use(settings, program_.find_argument(tile.argument));
    }
    if (instruction.result.empty()) return;
    const size_t result = assigned(instruction.result, settings);
    const Operand& source = instruction.tiles.at(Role::kA);
    if (source.space != Space::kGm || unknown_[*program_.find_argument(source.argument)])
      nodes_[result].read_line = line_;
  }

  void spread() {
    std::vector<size_t> reached;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].read_line != 0) reached.push_back(node);
    }
    for (size_t next = 0; next < reached.size(); ++next) {
      const Node& from = nodes_[reached[next]];
      for (const size_t node : from.feeds) {
        if (nodes_[node].read_line != 0) continue;
        nodes_[node].read_line = from.read_line;
        reached.push_back(node);
      }
    }
  }

  const Program& program_;
  const std::vector<bool>& unknown_;
  std::vector<Node> nodes_;
  std::map<std::string, size_t> variables_;
  std::vector<Use> uses_;
  int line_ = 0;
};

}  // namespace

std::string Steering::text() const {
  return fmt::format("line {} depends on the value that line {} reads", use_line, read_line);
}

std::optional<Steering> find_steering(const Program& program, const std::vector<bool>& unknown) {
  const std::vector<ArgumentUse> uses = argument_uses(program);
  std::vector<bool> hidden = unknown;
  hidden.resize(uses.size());
  for (size_t i = 0; i < uses.size(); ++i) hidden[i] = hidden[i] || uses[i].written;
  Steering steering{.moves = std::vector<bool>(uses.size())};
  for (const Kernel& kernel : program.kernels) {
    for (const Body* section : {&kernel.cube, &kernel.vector})
      SectionFlow(program, hidden, *section).add_to(steering);
  }
  return steering.read_line != 0 ? std::optional(steering) : std::nullopt;
}

}  // namespace cubesim
