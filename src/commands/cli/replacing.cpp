#include "commands/cli/replacing.hpp"

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/core/errors.hpp"
#include "commands/bringup/json.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench {
namespace {

// A report's keys, up to its long lists, lie within this.
constexpr std::size_t kHeadBytes = 1 << 20;

// Empty for anything but a regular file.
std::string head_of(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return "";
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(path.string() + ": cannot read it, to see whether it may be replaced");
  std::string head(kHeadBytes, '\0');
  head.resize(file.read(head.data(), kHeadBytes).gcount());
  return head;
}

// The members of the outermost object, as far as the text is sound, and those of its `shard` as "shard.KEY".
// Lists and objects are null.
std::map<std::string, nlohmann::json> members_in(std::string_view text) {
  using Event = nlohmann::json::parse_event_t;
  std::map<std::string, nlohmann::json> members;
  std::string outer, key;
  const auto note = [&](int depth, Event event, const nlohmann::json& part) {
    const bool is_wanted = depth == 1 || (depth == 2 && outer == "shard");
    if (event == Event::key && depth == 1) members[key = outer = part.get<std::string>()];
    if (event == Event::key && depth == 2 && is_wanted) key = "shard." + part.get<std::string>();
    if (event == Event::value && is_wanted) members[key] = part;
    return depth == 0 || is_wanted;
  };
  static_cast<void>(
      nlohmann::json::parse(text.substr(0, kHeadBytes), note, /*allow_exceptions=*/false).is_discarded());
  return members;
}

// What `plan` and `plan --schema` write has no "kind", so their keys tell.
std::string kind_in(std::string_view text) {
  const auto members = members_in(text);
  if (members.contains("kind") && members.at("kind").is_string()) return members.at("kind");
  if (members.contains("config_digest") && members.contains("cases")) return "plan";
  return members.contains("$schema") && members.contains("properties") ? "schema" : "";
}

}  // namespace

void require_replaceable(const std::filesystem::path& path, std::string_view kind) {
  const std::string head = head_of(path);
  // Without an object's member it is no config or report, even a damaged one.
  if (head.find(':', head.find('{')) == std::string::npos) return;
  const std::string found = kind_in(head);
  if (found == kind) return;
  throw InputError(fmt::format(
      "{}: will not replace it: it is {}, and this command writes the kind '{}'. Choose another name, or "
      "delete it first",
      path.string(), found.empty() ? "a config or other JSON" : "a report of the kind " + quoted_text(found),
      kind));
}

std::string part_held_in(std::string_view text) {
  auto members = members_in(text);
  if (members["kind"] == bringup::kNodeKind) return "the report of node " + members["node"].dump();
  if (!members["shard.count"].is_number() || members["shard.count"] == 1) return "";
  return fmt::format("shard {}/{}", members["shard.index"].dump(), members["shard.count"].dump());
}

std::string part_held_by(const std::filesystem::path& path) { return part_held_in(head_of(path)); }

}  // namespace fp8bench
