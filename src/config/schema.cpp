#include "config/schema.hpp"

#include <fmt/format.h>

#include "config/describe.hpp"
#include "config/keys.hpp"
#include "config/spelling.hpp"
#include "text/text.hpp"

namespace fp8bench {
namespace {

using namespace config;

// Names and help texts hold nothing that JSON must escape.
std::string in_quotes(std::string_view text) { return fmt::format("\"{}\"", text); }

std::string enumeration(const Key& key) {
  if (key.type == Type::integer) return fmt::format(R"({{"enum": [{}]}})", joined(key.choices));
  return fmt::format(R"({{"enum": ["{}"]}})", joined(key.choices, R"(", ")"));
}

std::string reference(std::string_view name) { return fmt::format(R"({{"$ref": "#/$defs/{}"}})", name); }

// The members of "properties" for the keys of a scope.
std::string properties(Scope scope) {
  std::vector<std::string> lines;
  for (const Key& key : all_keys()) {
    if (key.scope == scope) lines.push_back(fmt::format("{}: {}", in_quotes(key.name), reference(key.name)));
  }
  return joined(lines, ",\n      ");
}

std::string closed_object(Scope scope) {
  return fmt::format(
      "{{\"type\": \"object\", \"additionalProperties\": false, \"properties\": {{\n      {}}}}}",
      properties(scope));
}

// The forms of one value.
std::string forms(const Key& key) {
  switch (key.type) {
    case Type::integer:
      return (key.choices.empty()
                  ? fmt::format(R"({{"type": "integer", "minimum": {}, "maximum": {}}})", key.least, key.most)
                  : enumeration(key)) +
             (key.role == Role::single ? "" : ", " + reference("range"));
    case Type::number: return fmt::format(R"({{"type": "number", "minimum": 0, "maximum": {}}})", key.most);
    case Type::boolean: return R"({"type": "boolean"})";
    case Type::choice: return enumeration(key);
    case Type::shape:
      return fmt::format(R"({{"type": "array", "minItems": {}, "maxItems": {}, "items": {}}})", key.least,
                         key.most, reference("size"));
    case Type::scale: return R"({"enum": ["dynamic", "static"]}, {"type": "number", "exclusiveMinimum": 0})";
    case Type::sm: return R"({"type": "integer", "minimum": 89})";
    case Type::contender:
      return enumeration(key) + R"(, {"type": "string", "pattern": "^(fp8bench|plugin):."})";
    case Type::device:
      return R"({"type": "integer", "minimum": 0}, {"enum": ["cpu", "auto"]}, {"type": "string", "pattern": "^(GPU|MIG)-"})";
    case Type::text:
    case Type::path: return R"({"type": "string"})";
    case Type::object: return closed_object(key.members);
  }
  return {};
}

std::string definition(const Key& key) {
  std::string any_of = forms(key);
  if (key.role != Role::single && key.type != Type::object) {
    any_of += fmt::format(
        ",\n        {{\"type\": \"array\", \"minItems\": 1, \"items\": {{\"anyOf\": [{}]}}}}", forms(key));
  }
  if (key.role != Role::axis && key.scope == Scope::sweep) any_of += R"(, {"type": "null"})";
  std::string default_value;
  if (key.default_value && key.implied == nullptr) {
    const std::string text = value_text(*key.default_value);
    default_value =
        fmt::format(" \"default\": {},",
                    std::holds_alternative<std::string>(*key.default_value) ? in_quotes(text) : text);
  }
  return fmt::format("    {}: {{\n      \"description\": {},{}\n      \"anyOf\": [{}]\n    }}",
                     in_quotes(key.name), in_quotes(key.help), default_value, any_of);
}

constexpr std::string_view kOutline = R"({{
  "$schema": "https://json-schema.org/draft/2020-12/schema",
  "title": "fp8bench config",
  "type": "object",
  "additionalProperties": false,
  "properties": {{
      {},
      {},
      "sweeps": {{"type": "array", "minItems": 1, "items": {{"$ref": "#/$defs/sweep"}}}}
  }},
  "$defs": {{
    "sweep": {},
    "size": {{"type": "integer", "minimum": 0, "maximum": {}}},
    "range": {{
      "type": "object", "additionalProperties": false, "required": ["from", "to"],
      "not": {{"required": ["step", "times"]}},
      "properties": {{
        "from": {{"type": "integer", "minimum": 0}}, "to": {{"type": "integer", "minimum": 0}},
        "step": {{"type": "integer", "minimum": 1}}, "times": {{"type": "integer", "minimum": 2}}
      }}
    }},
{}
  }}
}}
)";

}  // namespace

std::string config_schema() {
  std::vector<std::string> definitions;
  for (const Key& key : all_keys()) {
    if (key.scope != Scope::derived) definitions.push_back(definition(key));
  }
  return fmt::format(kOutline, properties(Scope::top), properties(Scope::sweep), closed_object(Scope::sweep),
                     INT_MAX, joined(definitions, ",\n"));
}

}  // namespace fp8bench
