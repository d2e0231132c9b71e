#include "config/key_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench::config {
namespace {

using Values = std::vector<FieldValue>;

// Every case reads these again, so their number and length are limited too.
constexpr std::size_t kMaxListed = 256;
constexpr std::size_t kMaxWordBytes = 128;

// Runs a parser of plain text on a scalar, and gives its error the scalar's place.
template <class Parser>
auto parse_at(const Node& node, const Parser& parser) {
  if (node.kind != Node::Kind::scalar) {
    using enum Node::Kind;
    node.fail(fmt::format("expected a single value, not {}", node.kind == null   ? "null"
                                                             : node.kind == list ? "a list"
                                                                                 : "an object"));
  }
  try {
    return parser(node.text);
  } catch (const InputError& error) {
    node.fail(error.what());
  }
}

int64_t integer_at(const Node& node, int64_t least, int64_t most) {
  return parse_at(node, [&](std::string_view text) { return parse_integer(text, least, most, ""); });
}

int64_t parse_key_integer(const Key& key, std::string_view text) {
  const int64_t value = parse_integer(text, key.least, key.most, "");
  if (!key.choices.empty()) parse_name(std::to_string(value), key.choices, "");
  return value;
}

std::string parse_contender(const Key& key, std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    try {
      return key.choices[parse_name(text, key.choices, "")];
    } catch (const InputError& error) {
      throw InputError(std::string(error.what()) + ", fp8bench:VARIANT, plugin:NAME");
    }
  }
  const std::vector<std::string> families{"fp8bench", "plugin"};
  const std::string& family = families[parse_name(text.substr(0, colon), families, "")];
  const std::string_view name = trimmed(text.substr(colon + 1));
  if (name.empty()) throw InputError(quoted_text(text) + " needs a name after its colon");
  return fmt::format("{}:{}", family, name);
}

FieldValue parse_scalar(const Key& key, std::string_view text) {
  if (key.type != Type::text && key.type != Type::path && text.size() > kMaxWordBytes) {
    throw InputError(fmt::format("{} is over the limit of {} characters", quoted_text(text), kMaxWordBytes));
  }
  switch (key.type) {
    case Type::integer: return parse_key_integer(key, text);
    case Type::number:
      if (const double value = parse_number(text, ""); value <= static_cast<double>(key.most)) return value;
      throw InputError(fmt::format("{} is over the limit of {}", quoted_text(text), key.most));
    case Type::boolean: return parse_bool(text, "");
    case Type::sm: return int64_t{parse_sm(text, "")};
    case Type::contender: return parse_contender(key, text);
    // These stay text, which is checked here and read again by the key's `set`.
    case Type::choice: parse_name(text, key.choices, ""); break;
    case Type::scale: parse_scale(text, ""); break;
    case Type::device: parse_device(text, ""); break;
    case Type::path:
      if (text.empty() || text.find('\0') != std::string_view::npos)
        throw InputError(quoted_text(text) + " is not a path");
      break;
    default: break;
  }
  return std::string(text);
}

struct Range {
  int64_t from = 0;
  int64_t to = 0;
  int64_t step = 1;
  bool multiplies = false;
};

Range read_range(const Key& key, const Node& node) {
  static const std::vector<std::string> kNames{"from", "to", "step", "times"};
  const std::vector<std::size_t> indices = match_members(node, kNames);
  std::array<const Node*, 4> members{};
  for (std::size_t at = 0; at < indices.size(); ++at) members[indices[at]] = &node.children[at];
  const auto [from, to, step, times] = members;
  if (from == nullptr || to == nullptr) node.fail("a range needs `from` and `to`");
  if (step != nullptr && times != nullptr) node.fail("a range takes `step` or `times`, not both");
  Range range{integer_at(*from, key.least, key.most), integer_at(*to, key.least, key.most)};
  if (step != nullptr) range.step = integer_at(*step, 1, INT64_MAX);
  if (times != nullptr) range.step = integer_at(*times, 2, INT64_MAX);
  range.multiplies = times != nullptr;
  return range;
}

Range parse_range(const Key& key, std::string_view text) {
  std::vector<std::string_view> parts = split(text, ":");
  if (parts.size() > 3)
    throw InputError(quoted_text(text) + " is not a range: write FROM:TO, FROM:TO:STEP or FROM:TO:xFACTOR");
  Range range{parse_integer(parts[0], key.least, key.most, ""),
              parse_integer(parts[1], key.least, key.most, "")};
  if (parts.size() == 3) {
    range.multiplies = parts[2].find_first_of("xX*") == 0;
    range.step =
        parse_integer(parts[2].substr(range.multiplies ? 1 : 0), range.multiplies ? 2 : 1, INT64_MAX, "");
  }
  return range;
}

void add_range(const Key& key, const Node& node, Values& values) {
  const Range range = node.kind == Node::Kind::object
                          ? read_range(key, node)
                          : parse_at(node, [&](std::string_view text) { return parse_range(key, text); });
  if (range.from > range.to) node.fail(fmt::format("the range from {} to {} is empty", range.from, range.to));
  if (range.multiplies && range.from == 0) node.fail("a range that multiplies cannot start from 0");
  if (!range.multiplies && (range.to - range.from) / range.step >= static_cast<int64_t>(kMaxCases))
    refuse_too_many_cases(node);
  const int64_t last_to_advance = range.multiplies ? range.to / range.step : range.to - range.step;
  for (int64_t value = range.from;; value = range.multiplies ? value * range.step : value + range.step) {
    if (!key.choices.empty() && !find_name(std::to_string(value), key.choices)) {
      node.fail(fmt::format("the range includes {}; the choices: {}", value, joined(key.choices)));
    }
    values.emplace_back(value);
    if (value > last_to_advance) break;
  }
}

std::vector<int64_t> read_shape(const Key& key, const Node& node) {
  std::vector<int64_t> sizes;
  if (node.kind == Node::Kind::list) {
    for (const Node& size : node.children) sizes.push_back(integer_at(size, 0, INT_MAX));
  } else if (node.kind == Node::Kind::scalar) {
    parse_at(node, [&](std::string_view text) {
      for (const std::string_view size : split(text, "xX"))
        sizes.push_back(parse_integer(size, 0, INT_MAX, ""));
    });
  }
  const auto rank = static_cast<int64_t>(sizes.size());
  if (rank < key.least || rank > key.most) {
    node.fail(
        key.least == key.most
            ? "expected a pair of N and K, such as [4096, 7168] or 4096x7168"
            : fmt::format("expected 1 to {} sizes, such as [16, 4096, 7168] or 16x4096x7168", key.most));
  }
  return sizes;
}

void add_values(const Key& key, const Node& node, Values& values) {
  const bool is_range = node.kind == Node::Kind::object || node.text.find(':') != std::string::npos;
  if (key.type == Type::shape) {
    values.emplace_back(read_shape(key, node));
  } else if (key.type == Type::integer && key.role != Role::single && is_range) {
    add_range(key, node, values);
  } else {
    values.push_back(parse_at(node, [&](std::string_view text) { return parse_scalar(key, text); }));
  }
}

// [4096, 7168] is one shape rather than a list of them.
bool is_one_shape(const Node& list) {
  return std::all_of(list.children.begin(), list.children.end(), [](const Node& child) {
    return child.kind == Node::Kind::scalar && child.text.find_first_of("xX") == std::string::npos;
  });
}

Node scalar_node(std::string_view text) { return {.kind = Node::Kind::scalar, .text = std::string(text)}; }

// "atol=0.5" is a member of an object.
Node member_node(std::string_view text) {
  const std::size_t equals = text.find('=');
  Node member = scalar_node(text.substr(equals + 1));
  member.key = equals == std::string_view::npos ? "relative" : text.substr(0, equals);
  return member;
}

}  // namespace

std::vector<FieldValue> read_values(const Key& key, const Node& node) {
  Values values;
  const bool is_list = node.kind == Node::Kind::list && key.role != Role::single;
  if (is_list && node.children.empty()) node.fail("the list is empty, which would give no case");
  if (!is_list || (key.type == Type::shape && is_one_shape(node))) {
    add_values(key, node, values);
  } else {
    for (const Node& child : node.children) {
      add_values(key, child, values);
      if (values.size() > kMaxCases) refuse_too_many_cases(node);
    }
  }
  if (key.role == Role::list && values.size() > kMaxListed)
    node.fail(fmt::format("over the limit of {} values", kMaxListed));
  return values;
}

std::vector<std::size_t> match_members(const Node& object, const std::vector<std::string>& names) {
  std::vector<std::size_t> indices;
  for (const Node& member : object.children) {
    const std::optional<std::size_t> index = find_name(member.key, names);
    if (!index)
      member.fail(fmt::format("unknown key {}{} `fp8bench plan --help` lists the keys as flags",
                              quoted_text(member.key), suggestion(member.key, names)));
    if (std::find(indices.begin(), indices.end(), *index) != indices.end()) {
      member.fail(fmt::format("repeated key: '{}' is given twice", names[*index]));
    }
    indices.push_back(*index);
  }
  return indices;
}

Node flag_node(const Key& key, const std::vector<std::string>& uses) {
  if (key.role == Role::single) {
    if (uses.size() > 1) throw InputError(key.flag() + ": given twice, but takes one value");
    return scalar_node(uses.front());
  }
  Node all{.kind = key.type == Type::object ? Node::Kind::object : Node::Kind::list};
  for (const std::string& use : uses) {
    // A glob may open with a bracket too.
    if (key.type != Type::text && trimmed(use).find_first_of("[{") == 0) {
      Node json = Source(key.flag(), use).root();
      if (uses.size() == 1) return json;
      all.children.push_back(std::move(json));
      continue;
    }
    for (const std::string_view part : split(use, ",")) {
      all.children.push_back(key.type == Type::object ? member_node(part) : scalar_node(part));
    }
  }
  return all;
}

void refuse_too_many_cases(const Node& where) {
  where.fail(
      fmt::format("too many cases: over the limit of {}; narrow the sweep or split the config", kMaxCases));
}

}  // namespace fp8bench::config
