#include "commands/advise/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/core/errors.hpp"
#include "base/json/text.hpp"
#include "base/text/text.hpp"
#include "config/keys.hpp"
#include "config/settings.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench::advise {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultTokenCounts = "1,32,4096";
constexpr int64_t kGeneratedTokens = 128;

std::set<Mode> parse_modes(const std::vector<std::string>& lists) {
  std::set<Mode> modes;
  for (const std::string& list : lists) {
    for (const std::string_view name : config::split(list, ","))
      modes.insert(parse_choice<Mode>(name, "--mode"));
  }
  if (lists.empty()) return {Mode::calibrated, Mode::tensor, Mode::row, Mode::block, Mode::mx};
  modes.erase(Mode::bf16);
  if (modes.empty()) throw InputError("--mode needs an FP8 mode to compare with bf16");
  return modes;
}

// The members of a sweep.
std::string keys_of(Mode mode) {
  if (mode == Mode::calibrated) return R"("granularity": "tensor", "scale": "static")";
  return fmt::format(R"("granularity": "{}", "scale": "dynamic")", name_of(mode));
}

class FlagValues {
 public:
  explicit FlagValues(const Flags& flags) : settings_(config::read_flags({.flags = flags}, sources_)) {}

  template <class T>
  [[nodiscard]] std::set<T> all(std::string_view key) const {
    std::set<T> values;
    for (const config::Setting& setting : settings_) {
      if (setting.key->name != key) continue;
      for (const config::Assignment& each : setting.values) values.insert(std::get<T>(each.value));
    }
    return values;
  }

  template <class T>
  [[nodiscard]] std::optional<T> one(std::string_view key) const {
    const std::set<T> values = all<T>(key);
    if (values.size() > 1)
      throw InputError(fmt::format("--{}: advise takes one value; run it once for each", key));
    return values.empty() ? std::nullopt : std::optional(*values.begin());
  }

 private:
  std::deque<config::Source> sources_;
  config::Settings settings_;
};

// Embeddings, the output head, routers, gates, and the towers for images and sound.
bool engines_keep_wide(const std::string& tensor) {
  static const std::set<std::string_view> kParts{"lm_head",      "wte",         "wpe",
                                                 "router",       "gate",        "shared_expert_gate",
                                                 "in_proj_ba",   "in_proj_a",   "in_proj_b",
                                                 "weights_proj", "visual",      "vision_tower",
                                                 "vision_model", "audio_tower", "multi_modal_projector"};
  const std::vector<std::string_view> parts = config::split(tensor, ".");
  return std::any_of(parts.begin(), parts.end(), [](std::string_view part) {
    return kParts.contains(part) || part.find("embed") != std::string_view::npos;
  });
}

class AdvicePlanner {
 public:
  AdvicePlanner(Flags flags, std::set<Mode> modes)
      : flags_(std::move(flags)), values_(flags_), modes_(std::move(modes)) {}

  AdvicePlan plan(const std::function<bool()>& has_gpu) && {
    Advice& advice = plan_.advice;
    advice.tp = values_.one<int64_t>("tp").value_or(1);
    advice.ep = values_.one<int64_t>("ep").value_or(1);
    static_cast<void>(values_.one<std::string>("routing"));
    static_cast<void>(values_.one<bool>("sample"));
    const std::optional<std::string> weights = values_.one<std::string>("weights");
    if (values_.one<std::string>("model")) {
      plan_pass(has_gpu);
    } else if (weights) {
      plan_pass_of_checkpoint(*weights, has_gpu);
    } else {
      throw InputError("advise needs a model: give --model, --weights, or both");
    }
    if (weights) {
      judge_weights();
    } else {
      judge_shapes();
    }
    for (const int64_t tokens : values_.all<int64_t>("m")) {
      if (tokens == 0) throw InputError("--m: a forward pass has at least one token");
      advice.lines.push_back({tokens, Mode::bf16});
      for (const Mode mode : modes_) advice.lines.push_back({tokens, mode});
    }
    return std::move(plan_);
  }

 private:
  void note(const std::string& text) {
    std::vector<std::string>& notes = plan_.advice.notes;
    if (std::count(notes.begin(), notes.end(), text) == 0) notes.push_back(text);
  }

  void take_notes_and_inputs(const Plan& part) {
    for (const std::string& text : part.notes) note(text);
    plan_.inputs.insert(plan_.inputs.end(), part.inputs.begin(), part.inputs.end());
  }

  [[nodiscard]] Plan pass_in(const std::set<Mode>& modes, const std::function<bool()>& has_gpu) const {
    std::vector<std::string> sweeps;
    for (const Mode mode : modes) {
      const char* bf16 = sweeps.empty() ? R"(, "kernels": ["fp8bench", "cublaslt", "cublaslt-bf16"])" : "";
      sweeps.push_back(fmt::format("{{{}{}}}", keys_of(mode), bf16));
    }
    Flags flags = flags_;
    for (const char* key : {"weights", "tensors", "weight_order", "activations", "sample"}) flags.erase(key);
    return parse_plan(fmt::format(R"({{"op": ["linear", "mlp", "moe"], "device": "auto", "sweeps": [{}]}})",
                                  joined(sweeps)),
                      {.flags = flags, .whole_pass = WholePass{plan_.advice.ep}}, has_gpu);
  }

  void plan_pass(const std::function<bool()>& has_gpu) {
    const auto routes = [](const Case& spec) { return spec.mixture.experts > 0; };
    std::set<Mode> timed = modes_;
    if (timed.contains(Mode::mx) &&
        std::ranges::any_of(pass_in({Mode::row}, [] { return false; }).cases, routes)) {
      timed.erase(Mode::mx);
      const std::string why = "`mx` has no times, since a layer of routed experts cannot be run in MXFP8";
      if (timed.empty()) throw InputError(why);
      note(why);
    }
    Plan pass = pass_in(timed, has_gpu);
    if (plan_.advice.ep > 1 && std::none_of(pass.cases.begin(), pass.cases.end(), routes))
      throw InputError("--ep: the model has no routed experts");
    plan_.advice.model = pass.cases.front().layer.value_or(Layer{}).model;
    take_notes_and_inputs(pass);
    plan_.pass = std::move(pass);
  }

  // A checkpoint's errors need no model, unless the flags ask for what only times use.
  void plan_pass_of_checkpoint(const fs::path& weights, const std::function<bool()>& has_gpu) {
    std::error_code error;
    const fs::path folder = fs::is_directory(weights, error) ? weights : weights.parent_path();
    flags_["model"] = {json_text(Json::array({(folder / "config.json").string()}))};  // it may hold a comma
    try {
      if (!fs::exists(folder / "config.json", error))
        throw InputError("the weights have no config.json beside them; give --model");
      plan_pass(has_gpu);
    } catch (const InputError& refusal) {
      const std::vector<std::string>& device = flags_["device"];
      const bool wants_gpu =
          !device.empty() && parse_device(device.back(), "--device").kind != DeviceChoice::Kind::cpu;
      if (wants_gpu || !flags_["tp"].empty() || !flags_["ep"].empty()) throw;
      note(fmt::format("nothing is timed: {}", refusal.what()));
    }
  }

  [[nodiscard]] Plan plan_linear(Mode mode, std::initializer_list<const char*> keys) const {
    PlanRequest request{.config = "advise"};
    for (const char* key : keys) {
      if (const auto given = flags_.find(key); given != flags_.end()) request.flags.insert(*given);
    }
    const bool has_activations = !request.flags["activations"].empty();
    return parse_plan(fmt::format(R"({{"op": "linear", {}{}}})", keys_of(mode),
                                  has_activations ? "" : fmt::format(R"(, "m": {})", kGeneratedTokens)),
                      request);
  }

  void judge_shapes() {
    for (const char* key : {"activations", "tensors", "weight_order"}) {
      if (!flags_[key].empty()) throw InputError(config::key_named(key).flag() + " needs --weights");
    }
    for (const Mode mode : modes_) {
      for (Case& spec : plan_linear(mode, {"model", "sample"}).cases) {
        spec.m = kGeneratedTokens;  // an expert too
        plan_.judged.push_back(std::move(spec));
      }
    }
    const auto name_of_layer = [](const Case& spec) { return spec.layer.value_or(Layer{}).name; };
    std::stable_sort(plan_.judged.begin(), plan_.judged.end(), [&](const Case& left, const Case& right) {
      return name_of_layer(left) < name_of_layer(right);
    });
  }

  void judge_weights() {
    std::vector<std::string> order;
    std::map<std::string, std::map<Mode, Case>> cases;  // an FP8 checkpoint turns several modes into its own
    std::set<std::string> wide;
    for (const Mode mode : modes_) {
      Plan part = plan_linear(mode, {"weights", "tensors", "weight_order", "activations", "sample"});
      take_notes_and_inputs(part);
      plan_.advice.fp8_weights |= part.has_fp8_weights;
      for (Case& spec : part.cases) {
        const std::string name = spec.weights.value_or(TensorSource{}).name;
        if (flags_["tensors"].empty() && engines_keep_wide(name)) {
          wide.insert(name);
          continue;
        }
        if (!cases.contains(name)) order.push_back(name);
        cases[name].try_emplace(mode_of(spec), std::move(spec));
      }
    }
    if (order.empty())
      throw InputError("--weights has only matrices that engines do not quantize; --tensors can pick them");
    if (!wide.empty()) {
      note(fmt::format("left out {} that engines do not quantize, such as {}", counted(wide.size(), "tensor"),
                       quoted_text(*wide.begin())));
    }
    for (const std::string& name : order) {
      for (auto& [mode, spec] : cases[name]) plan_.judged.push_back(std::move(spec));
    }
    describe_weights();
  }

  void describe_weights() {
    Advice& advice = plan_.advice;
    advice.values = flags_["activations"].empty() ? Values::real_weights : Values::real;
    bool fits_model = !plan_.pass;
    for (const Case& spec : plan_.judged) {
      modes_.insert(mode_of(spec));
      if (spec.activations) advice.captured_tokens = std::max(advice.captured_tokens, spec.m);
      // A model's first layer reads its hidden state.
      fits_model =
          fits_model || spec.k == plan_.pass->cases.front().k || spec.n == plan_.pass->cases.front().k;
    }
    if (!fits_model)
      note(fmt::format("no weight has the hidden size of {}; are they another model's?",
                       quoted_text(advice.model)));
  }

  Flags flags_;
  FlagValues values_;
  std::set<Mode> modes_;
  AdvicePlan plan_;
};

}  // namespace

AdvicePlan plan_advice(Flags flags, const std::vector<std::string>& modes,
                       const std::function<bool()>& has_gpu) {
  if (flags["m"].empty()) flags["m"] = {kDefaultTokenCounts};
  return AdvicePlanner(std::move(flags), parse_modes(modes)).plan(has_gpu);
}

}  // namespace fp8bench::advise
