#include "base/json/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.hpp"

namespace fp8bench {
namespace {

// An object copies all its members, however deep, whenever it makes room for more.
constexpr std::size_t kUsualMembers = 32;

FieldValue field_value(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  const auto is_whole = [](const Json& item) { return item.is_number_integer(); };
  if (!json.is_array() || !std::all_of(json.begin(), json.end(), is_whole)) return json.dump();
  return json.get<std::vector<std::int64_t>>();
}

}  // namespace

Json json_of(double number) {
  if (number == std::floor(number) && std::abs(number) < 0x1p53) return static_cast<std::int64_t>(number);
  return std::isfinite(number) ? Json(number) : Json();
}

Json json_of(const CaseFields& fields) {
  FieldWriter field;
  for (const auto& [name, value] : fields)
    field.add(name.c_str(), std::visit([](const auto& held) { return json_of(held); }, value));
  return std::move(field.json);
}

Json json_of(const JsonText& value) { return value.text.empty() ? Json() : parse_json(value.text); }

FieldWriter& FieldWriter::add(const char* key, Json value) {
  auto& members = json.get_ref<Json::object_t&>();
  members.reserve(kUsualMembers);
  if (!value.is_null()) members.emplace_back(key, std::move(value));
  return *this;
}

void refuse_key(std::string_view key, std::string_view cause) {
  throw InputError(fmt::format("\"{}\" {}", key, shortened(printable(cause), 200)));
}

void read_json(const Json& json, const char* key, std::string& text) {
  if (!json.is_string()) refuse_key(key, "must be text");
  text = json.get_ref<const std::string&>();
}

void read_json(const Json& json, const char* key, bool& flag) {
  if (!json.is_boolean()) refuse_key(key, "must be true or false");
  flag = json.get<bool>();
}

// Only a list can bring a null here.
void read_json(const Json& json, const char* key, double& number) {
  number = json.is_number() ? json.get<double>() : NAN;
  if (!(number >= 0) && !json.is_null()) refuse_key(key, "must be a number, 0 or more");
}

void read_json(const Json& json, const char* key, CaseFields& fields) {
  if (!json.is_object()) refuse_key(key, "must be an object");
  fields.reserve(json.size());
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (!value.is_null()) fields.emplace_back(name, field_value(value));
  }
}

void read_json(const Json& json, const char* /*key*/, JsonText& value) { value.text = json_text(json); }

FieldReader::FieldReader(const Json& object, const char* name) : object_(object), name_(name) {
  require(object.is_object(), "must be an object");
}

const Json* FieldReader::find(const char* key, bool required) const {
  const auto found = object_.find(std::string_view(key));
  if (found != object_.end() && !found->is_null()) return &*found;
  if (required) refuse_key(key, fmt::format("is missing from \"{}\"", name_));
  return nullptr;
}

}  // namespace fp8bench
