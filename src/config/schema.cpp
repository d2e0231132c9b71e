#include "config/schema.hpp"

#include "base/json/fields.hpp"
#include "config/keys.hpp"

namespace fp8bench {
namespace {

using namespace config;

Json of_type(const char* type) { return {{"type", type}}; }

Json integer_from(int64_t least) { return {{"type", "integer"}, {"minimum", least}}; }

Json reference(std::string_view name) { return {{"$ref", "#/$defs/" + std::string(name)}}; }

Json matching(const char* pattern) { return {{"type", "string"}, {"pattern", pattern}}; }

Json list_of(Json items) { return {{"type", "array"}, {"minItems", 1}, {"items", std::move(items)}}; }

Json enumeration(const Key& key) {
  Json values = Json::array();
  for (const std::string& choice : key.choices)
    values.push_back(key.type == Type::integer ? Json(std::stoi(choice)) : Json(choice));
  return {{"enum", values}};
}

Json closed_object(std::initializer_list<Scope> scopes) {
  Json object{{"type", "object"}, {"additionalProperties", false}};
  for (const Scope scope : scopes) {
    for (const Key& key : all_keys()) {
      if (key.scope == scope) object["properties"][std::string(key.name)] = reference(key.name);
    }
  }
  return object;
}

// The forms of one value.
std::vector<Json> forms(const Key& key) {
  switch (key.type) {
    case Type::integer: {
      const Json bounded{{"type", "integer"}, {"minimum", key.least}, {"maximum", key.most}};
      const Json one = key.choices.empty() ? bounded : enumeration(key);
      return key.role == Role::single ? std::vector<Json>(1, one)
                                      : std::vector<Json>{one, reference("range")};
    }
    case Type::number: return {Json{{"type", "number"}, {"minimum", 0}, {"maximum", key.most}}};
    case Type::boolean: return {of_type("boolean")};
    case Type::choice: return {enumeration(key)};
    case Type::shape:
      return {Json{
          {"type", "array"}, {"minItems", key.least}, {"maxItems", key.most}, {"items", reference("size")}}};
    case Type::scale:
      return {Json{{"enum", Json::array({"dynamic", "static"})}},
              Json{{"type", "number"}, {"exclusiveMinimum", 0}}};
    case Type::sm: return {integer_from(89)};
    case Type::contender: return {enumeration(key), matching("^(fp8bench|plugin):.")};
    case Type::device:
      return {integer_from(0), Json{{"enum", Json::array({"cpu", "auto"})}}, matching("^(GPU|MIG)-")};
    case Type::object: return {closed_object({key.members})};
    default: return {of_type("string")};
  }
}

Json definition(const Key& key) {
  Json found{{"description", key.help}};
  if (key.default_value && key.implied == nullptr)
    found["default"] = std::visit([](const auto& value) { return json_of(value); }, *key.default_value);
  Json& any_of = found["anyOf"] = forms(key);
  if (key.role != Role::single && key.type != Type::object) any_of.push_back(list_of({{"anyOf", any_of}}));
  if (key.role != Role::axis && key.scope == Scope::sweep) any_of.push_back(of_type("null"));
  return found;
}

}  // namespace

std::string config_schema() {
  Json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "fp8bench config"}};
  schema.update(closed_object({Scope::top, Scope::sweep}));
  schema["properties"]["sweeps"] = list_of(reference("sweep"));
  Json& definitions = schema["$defs"];
  definitions["sweep"] = closed_object({Scope::sweep});
  definitions["size"] = {{"type", "integer"}, {"minimum", 0}, {"maximum", INT_MAX}};
  definitions["range"] = {{"type", "object"},
                          {"additionalProperties", false},
                          {"required", Json::array({"from", "to"})},
                          {"not", {{"required", Json::array({"step", "times"})}}},
                          {"properties",
                           {{"from", integer_from(0)},
                            {"to", integer_from(0)},
                            {"step", integer_from(1)},
                            {"times", integer_from(2)}}}};
  for (const Key& key : all_keys()) {
    if (key.is_in_configs()) definitions[std::string(key.name)] = definition(key);
  }
  return json_text(schema, 3);
}

}  // namespace fp8bench
