#include "commands/cli/sweep_flags.hpp"

#include "base/core/errors.hpp"
#include "base/os/messages.hpp"
#include "base/text/text.hpp"
#include "config/describe.hpp"
#include "config/keys.hpp"
#include "config/spelling.hpp"

namespace fp8bench {
namespace {

using namespace config;

std::string value_name(const Key& key) {
  switch (key.type) {
    case Type::integer: return "N";
    case Type::number: return "X";
    case Type::boolean: return "[BOOL]";
    case Type::shape: return key.sizes == kM ? "N,N,..." : key.sizes == (kN | kK) ? "NxK" : "MxNxK";
    case Type::scale: return "SCALE";
    case Type::sm: return "SM";
    case Type::device: return "DEVICE";
    case Type::text: return "GLOB";
    case Type::names: return "NAMES";
    case Type::path: return "PATH";
    case Type::object: return "KEY=X";
    default: return "NAME";
  }
}

std::string help_text(const Key& key) {
  std::string help(key.help);
  if (!key.choices.empty()) return help + ": " + joined(key.choices);
  if (key.default_value) help += " (default " + value_text(*key.default_value) + ")";
  return help;
}

std::string heading(const Key& key) {
  if (key.scope == Scope::timing) return "Timing";
  if (key.scope == Scope::top) return {};
  return "Sweep (lists: 1,16,64; ranges: 8:64:8, 1:4096:x2; the first choice is the default)";
}

}  // namespace

std::set<std::string> kernels_named_in(const Plan& plan) {
  std::set<std::string> names;
  for (const Case& spec : plan.cases) names.insert(spec.kernels.begin(), spec.kernels.end());
  return names;
}

Argument claim_argument(const Key& key, std::optional<std::string>& value) {
  const std::string help(key.claim->help.empty() ? key.help : key.claim->help);
  return {.names = key.flag(),
          .target = &value,
          .help = key.choices.empty() || key.name == "op" ? help : help + ": " + joined(key.choices),
          .value_name = value_name(key),
          .group = "What the producer claims"};
}

Argument key_argument(std::string_view name, PlanRequest& request) {
  const Key& key = key_named(name);
  return {.names = key.flag() + (key.name == "granularity" ? ",--scale-granularity" : ""),
          .target = &request.flags[std::string(key.name)],
          .help = help_text(key),
          .value_name = value_name(key),
          .group = heading(key),
          .value_optional = key.type == Type::boolean};
}

void add_sweep_arguments(Command& command, PlanRequest& request) {
  std::vector<Argument>& arguments = command.arguments;
  arguments.push_back(
      {"config", &request.config, "A JSON config, or the name of a shipped one, such as smoke", "CONFIG"});
  arguments.push_back({"--filter", &request.filters, "Keep the cases whose id matches; may repeat", "GLOB"});
  for (const Key& key : all_keys()) {
    if (key.is_flag_of_run()) arguments.push_back(key_argument(key.name, request));
  }
}

std::string selector_of(const DeviceChoice& device) {
  return device.kind == DeviceChoice::Kind::uuid ? device.uuid : std::to_string(device.index);
}

Target choose_target(const Plan& plan, std::optional<GpuSearch> search, bool with_ceilings) {
  if (plan.on_cpu) {
    if (search) tell_user("no usable GPU, so the device is `cpu`: errors are predicted, and no kernel runs");
    return cpu_target();
  }
  if (!search) search = search_gpu(selector_of(plan.device), with_ceilings);
  if (search->found) return *search->found;
  throw CannotRun(search->why_not + "\nWithout a GPU, `--device cpu` predicts each case's error.");
}

}  // namespace fp8bench
