#include "config/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/core/errors.hpp"
#include "base/text/encoding.hpp"
#include "base/text/python_json.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench::config {
namespace {

constexpr std::size_t kMaxDepth = 32;
// Keeps the tree's memory in bounds, with room for 100,000 sweeps of 20 keys.
constexpr std::size_t kMaxValues = 2'200'000;
constexpr std::string_view kJsonSpace = " \t\r\n";

std::string position(std::string_view label, std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return fmt::format("{}:{}:{}", label, std::count(before.begin(), before.end(), '\n') + 1,
                     std::count_if(line.begin(), line.end(), starts_character) + 1);
}

// The parser's complaint, without its error number, its own position and its echo of the text.
std::string syntax_cause(std::string_view complaint, std::string_view text, std::size_t offset) {
  const std::string_view rest = text.substr(offset);
  const std::size_t previous = text.substr(0, offset).find_last_not_of(kJsonSpace);
  if (text.find_first_not_of(kJsonSpace) == std::string_view::npos) return "the file is empty";
  if (rest.starts_with('\'') || rest.starts_with('\xE2')) return "keys and strings need plain double quotes";
  if (rest.starts_with('#')) return "comments start with // or /*";
  if ((rest.starts_with('}') || rest.starts_with(']')) && previous != std::string_view::npos &&
      text[previous] == ',') {
    return "remove the comma before this bracket";
  }
  if (complaint.find("invalid literal") != std::string_view::npos) {
    return "unexpected text; names and keys need double quotes, and JSON has no NaN or Infinity";
  }
  const std::size_t dash = complaint.find(" - ");
  if (dash == std::string_view::npos) return "the number is too large";
  return std::string(complaint.substr(dash + 3, complaint.find("; last read") - dash - 3));
}

// Receives the parser's events. The parser tells no positions, so they come from how much it has read.
class TreeBuilder {
 public:
  // The parser reads `parsed`, but a number keeps the spelling that `text` has in the same place.
  TreeBuilder(std::string_view label, const std::string& text, const std::string& parsed)
      : label_(label), text_(text), stream_(parsed) {}

  Node build() && {
    nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return std::move(root_);
  }

  bool null() { return add_word(Node::Kind::null); }
  bool boolean(bool /*value*/) { return add_word(Node::Kind::scalar); }
  bool number_integer(std::int64_t /*value*/) { return add_word(Node::Kind::scalar); }
  bool number_unsigned(std::uint64_t /*value*/) { return add_word(Node::Kind::scalar); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return add_word(Node::Kind::scalar); }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool string(std::string& value) {
    add(Node::Kind::scalar, string_start()).text = std::move(value);
    return true;
  }
  bool key(std::string& name) {
    key_ = std::move(name);
    key_offset_ = string_start();
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Node::Kind::object); }
  bool start_array(std::size_t /*size*/) { return open(Node::Kind::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(std::size_t count, const std::string& /*token*/, const std::exception& error) {
    const std::size_t offset = std::min(count - 1, text_.size());
    fail(offset, "broken JSON: " + syntax_cause(error.what(), text_, offset));
  }

 private:
  [[noreturn]] void fail(std::size_t offset, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", position(label_, text_, offset), cause));
  }

  std::size_t consumed() { return text_.size() - std::max<std::streamsize>(stream_.rdbuf()->in_avail(), 0); }

  std::size_t string_start() {
    std::size_t start = consumed() - 2;
    while (text_[start] != '"' || (start > 0 && text_[start - 1] == '\\')) --start;
    return start;
  }

  Node& add(Node::Kind kind, std::size_t offset) {
    if (++values_ > kMaxValues) fail(offset, "more values than the limit of 100000 cases can need");
    const bool is_member = !open_.empty() && open_.back()->kind == Node::Kind::object;
    Node& node = open_.empty() ? root_ : open_.back()->children.emplace_back();
    node.kind = kind;
    node.offset = static_cast<std::uint32_t>(is_member ? key_offset_ : offset);
    if (is_member) node.key.swap(key_);
    return node;
  }

  bool add_word(Node::Kind kind) {
    const auto in_word = [&](std::size_t at) {
      const char letter = text_[at];
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '+' ||
             letter == '-';
    };
    std::size_t end = consumed();
    if (!in_word(end - 1)) --end;  // the parser looks one character past a number
    std::size_t start = end;
    while (start > 0 && in_word(start - 1)) --start;
    add(kind, start).text = text_.substr(start, end - start);
    return true;
  }

  bool open(Node::Kind kind) {
    if (open_.size() == kMaxDepth) fail(consumed() - 1, "nested deeper than the limit of 32 levels");
    open_.push_back(&add(kind, consumed() - 1));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view label_;
  std::string_view text_;
  std::istringstream stream_;
  Node root_;
  std::vector<Node*> open_;
  std::string key_;
  std::size_t key_offset_ = 0;
  std::size_t values_ = 0;
};

void adopt(Node& node, const Source* source) {
  node.source = source;
  for (Node& child : node.children) adopt(child, source);
}

std::string path_to(const Node& target, const Node& root) {
  std::string path;
  for (const Node* node = &root; node != &target;) {
    const auto child = std::partition_point(node->children.begin(), node->children.end(),
                                            [&](const Node& each) { return each.offset <= target.offset; }) -
                       1;
    if (node->kind == Node::Kind::list) {
      path += fmt::format("[{}]", child - node->children.begin());
    } else {
      const std::string quoted = quoted_text(child->key);
      path += (path.empty() ? "" : ".") + quoted.substr(1, quoted.size() - 2);
    }
    node = &*child;
  }
  return path;
}

}  // namespace

const Node* Node::member(std::string_view name) const {
  const Node* found = nullptr;
  for (const Node& child : children) {
    if (child.key != name) continue;
    if (found != nullptr) child.fail("repeated key: it is given twice");
    found = &child;
  }
  return found != nullptr && found->kind != Kind::null ? found : nullptr;
}

bool Node::has_null(std::string_view name) const {
  return std::any_of(children.begin(), children.end(),
                     [&](const Node& child) { return child.key == name && child.kind == Kind::null; });
}

void Node::fail(std::string_view cause) const {
  const std::string place = source->place_of(*this);
  throw InputError(fmt::format("{}{}{}", place, place.empty() ? "" : ": ", cause));
}

Source::Source(std::string label, std::string_view bytes, Dialect dialect) : label_(std::move(label)) {
  if (bytes.size() > kMaxFileBytes) throw InputError(label_ + ": larger than the limit of 16 MiB");
  text_ = utf8_text(bytes, label_);
  root_ = TreeBuilder(label_, text_, dialect == Dialect::python ? with_finite_numbers(text_) : text_).build();
  adopt(root_, this);
}

Source::Source(std::string label, Node root) : label_(std::move(label)), root_(std::move(root)) {
  adopt(root_, this);
}

std::string Source::place_of(const Node& node) const {
  if (text_.empty() || &node == &root_) return label_;
  return fmt::format("{}: {}", position(label_, text_, node.offset), path_to(node, root_));
}

}  // namespace fp8bench::config
