#include "config/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config/key_values.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"

namespace fp8bench::config {
namespace {

constexpr std::string_view kSweeps = "sweeps";

// The names of the keys that an object of this scope takes. The top level takes a sweep's keys too.
const std::vector<std::string>& names_in(Scope scope) {
  static const auto kNames = [] {
    std::array<std::vector<std::string>, static_cast<std::size_t>(Scope::derived) + 1> names;
    std::vector<std::string>& top = names[static_cast<std::size_t>(Scope::top)];
    for (const Key& key : all_keys()) {
      names[static_cast<std::size_t>(key.scope)].emplace_back(key.name);
      if (key.scope == Scope::sweep) top.emplace_back(key.name);
    }
    top.emplace_back(kSweeps);
    return names;
  }();
  return kNames[static_cast<std::size_t>(scope)];
}

// A key that exists elsewhere deserves better than the nearest spelling.
void refuse_misplaced_keys(const Node& object, Scope scope) {
  for (const Node& member : object.children) {
    if (member.key == "model_type") object.fail("this is a model's config.json; give it to --model");
    if (member.key == "kind" && object.children.front().key == "schema")
      object.fail("this is a report, not a config; `fp8bench report` shows it");
    if (find_name(member.key, {"plugin", "plugins"})) member.fail("a config never loads code; use --plugin");
  }
  constexpr std::array<std::pair<Scope, std::string_view>, 3> kHomes{
      {{Scope::top, "at the top level"},
       {Scope::timing, "in `timing`, at the top level"},
       {Scope::tolerance, "in `tolerance`"}}};
  for (const Node& member : object.children) {
    if (find_name(member.key, names_in(scope))) continue;
    for (const auto& [home, where] : kHomes) {
      if (const auto index = find_name(member.key, names_in(home))) {
        member.fail(fmt::format("the key '{}' belongs {}", names_in(home)[*index], where));
      }
    }
    return;  // an unknown key, which match_members() names
  }
}

std::vector<const Key*> keys_of(const Node& object, Scope scope) {
  if (object.kind != Node::Kind::object) object.fail("expected an object: { \"key\": value, ... }");
  refuse_misplaced_keys(object, scope);
  std::vector<const Key*> keys;
  for (const std::size_t index : match_members(object, names_in(scope))) {
    const std::string& name = names_in(scope)[index];
    keys.push_back(name == kSweeps ? nullptr : &key_named(name));
  }
  return keys;
}

void add_assignments(const Key& key, const Node& node, std::vector<Assignment>& values) {
  if (key.type != Type::object) {
    for (FieldValue& value : read_values(key, node)) values.push_back({&key, std::move(value)});
  } else if (key.members == Scope::tolerance && node.kind == Node::Kind::scalar) {
    add_assignments(key_named("relative"), node, values);
  } else {
    const std::vector<const Key*> members = keys_of(node, key.members);
    for (std::size_t at = 0; at < members.size(); ++at)
      add_assignments(*members[at], node.children[at], values);
  }
}

Setting read_setting(const Key& key, const Node& node, Level level) {
  Setting setting{&key, &node, level};
  if (node.kind == Node::Kind::null && key.role != Role::axis) return setting;
  add_assignments(key, node, setting.values);
  const auto is_limit = [](const Assignment& each) { return each.key->type == Type::number; };
  if (key.members == Scope::tolerance &&
      std::none_of(setting.values.begin(), setting.values.end(), is_limit)) {
    node.fail("a tolerance needs `relative`, `atol` or `rtol`");
  }
  return setting;
}

Setting* find_setting(Settings& settings, std::string_view name) {
  const auto found = std::find_if(settings.begin(), settings.end(),
                                  [&](const Setting& each) { return each.key->name == name; });
  return found == settings.end() ? nullptr : &*found;
}

std::optional<std::size_t> fp8_format_in(const Assignment& assignment) {
  static const std::vector<std::string> kFormats = all_names<Fp8Format>();
  return find_name(std::get<std::string>(assignment.value), kFormats);
}

// A `dtype` of FP8 names alone is a `format`, and so leaves an inherited wide type as it is.
void move_fp8_dtype(Settings& settings) {
  Setting* dtype = find_setting(settings, "dtype");
  if (dtype == nullptr || std::none_of(dtype->values.begin(), dtype->values.end(), fp8_format_in)) return;
  const Setting* format = find_setting(settings, "format");
  if (format == nullptr) {
    if (std::all_of(dtype->values.begin(), dtype->values.end(), fp8_format_in))
      dtype->key = &key_named("format");
    return;
  }
  const Assignment& named = dtype->values.front();
  const bool agrees =
      means_any_fp8(std::get<std::string>(named.value)) ||
      (format->values.size() == 1 && fp8_format_in(named) == fp8_format_in(format->values.front()));
  if (dtype->values.size() > 1 || !agrees)
    dtype->node->fail("an FP8 name in `dtype` sets `format`, which is given too");
  settings.erase(settings.begin() + (dtype - settings.data()));
}

}  // namespace

const Setting* find(const std::vector<const Setting*>& settings, std::string_view name) {
  for (const Setting* setting : settings) {
    if (setting->key->name == name) return setting;
  }
  return nullptr;
}

const Node* find_sweeps(const Node& top) {
  for (const Node& member : top.children) {
    if (find_name(member.key, {std::string(kSweeps)})) return &member;
  }
  return nullptr;
}

Settings read_settings(const Node& object, Level level) {
  const std::vector<const Key*> keys = keys_of(object, level == Level::top ? Scope::top : Scope::sweep);
  Settings settings;
  for (std::size_t at = 0; at < keys.size(); ++at) {
    if (keys[at] != nullptr) settings.push_back(read_setting(*keys[at], object.children[at], level));
  }
  move_fp8_dtype(settings);
  return settings;
}

Settings read_flags(const PlanRequest& request, std::deque<Source>& sources) {
  Settings settings;
  for (const auto& [name, uses] : request.flags) {
    if (uses.empty()) continue;
    const Key& key = key_named(name);
    settings.push_back(
        read_setting(key, sources.emplace_back(key.flag(), flag_node(key, uses)).root(), Level::flag));
  }
  move_fp8_dtype(settings);
  return settings;
}

}  // namespace fp8bench::config
