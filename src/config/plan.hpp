// From a config and flags to the list of cases. Every function here throws InputError for bad input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/case.hpp"

namespace fp8bench {

inline constexpr std::size_t kMaxCases = 100'000;

struct DeviceChoice {
  enum class Kind : std::uint8_t { index, uuid, cpu, automatic };

  Kind kind = Kind::index;
  int index = 0;
  std::string uuid;  // "GPU-" or "MIG-" and lower-case digits; it may be only the start of a UUID
};

// The cases of `linear`, `mlp` and `moe` make up one forward pass of a model, with no layer twice and none
// that engines leave unquantized. As in engines, the GPUs of `ep` are among those of `tp`.
struct WholePass {
  int64_t ep = 1;
};

// What the command line asks for.
struct PlanRequest {
  std::optional<std::string> config;       // a path, or the name of a shipped config
  std::optional<std::string> config_text;  // in place of that
  // By key, such as "weight_format": the text of each use of its flag.
  std::map<std::string, std::vector<std::string>, std::less<>> flags;
  std::vector<std::string>
      filters;  // globs on ids, of which a case must match one; no match at all is an error
  std::optional<WholePass> whole_pass;
  bool has_plugins = false;
};

// Opens the one note of a plan that qualifies none of its figures.
inline constexpr std::string_view kShippedNote = "using the shipped config ";

struct Plan {
  std::string name;  // the config's `name`, or else its file's stem; empty without a config
  DeviceChoice device;
  // The device is `cpu`, or `auto` without a GPU. Each case then has one target_sm at most, which is in its
  // id.
  bool on_cpu = false;
  TimingMethod timing;
  std::set<std::string, std::less<>>
      given;  // the keys that the config or a flag sets, such as "steady", of those above
  // Not empty, and with distinct ids. A quantizer's `kernels` name cuBLASLt only where they name nothing
  // else.
  std::vector<Case> cases;
  std::vector<std::string> notes;             // for the user: what was left out or assumed, and why
  bool has_fp8_weights = false;               // some case takes a checkpoint's weights that are FP8 already
  std::string digest;                         // of every case, before the filters
  std::vector<std::filesystem::path> inputs;  // the files that were read, or that the cases will read
};

// `has_gpu` is asked at most once, and only where the device is `auto`. Without it, a GPU is assumed.
Plan load_plan(const PlanRequest& request, const std::function<bool()>& has_gpu = {});

// The same for a config that is already in memory. `request.config` only names it and anchors its paths.
Plan parse_plan(std::string_view text, const PlanRequest& request = {},
                const std::function<bool()>& has_gpu = {});

}  // namespace fp8bench
