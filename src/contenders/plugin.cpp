#include "contenders/plugin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fp8bench/plugin.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "core/errors.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

template <class Ours, class Theirs, std::size_t kCount>
Theirs in_c(Ours value, const std::pair<Ours, Theirs> (&pairs)[kCount]) {
  return std::find_if(pairs, pairs + kCount, [&](const auto& pair) { return pair.first == value; })->second;
}

constexpr std::pair<WideType, fp8bench_wide_type> kCTypes[] = {
    {WideType::bf16, FP8BENCH_BF16}, {WideType::fp16, FP8BENCH_FP16}, {WideType::fp32, FP8BENCH_FP32}};
constexpr std::pair<Fp8Format, fp8bench_format> kCFormats[] = {{Fp8Format::e4m3, FP8BENCH_E4M3},
                                                               {Fp8Format::e5m2, FP8BENCH_E5M2},
                                                               {Fp8Format::e4m3fnuz, FP8BENCH_E4M3FNUZ}};
constexpr std::pair<Granularity, fp8bench_granularity> kCGranularities[] = {
    {Granularity::tensor, FP8BENCH_PER_TENSOR},
    {Granularity::row, FP8BENCH_PER_ROW},
    {Granularity::column, FP8BENCH_PER_COLUMN},
    {Granularity::group, FP8BENCH_PER_GROUP},
    {Granularity::block, FP8BENCH_PER_BLOCK}};
constexpr std::pair<Recipe, fp8bench_recipe> kCRecipes[] = {
    {Recipe::standard, FP8BENCH_RECIPE_DEFAULT},  {Recipe::tensorrt_llm, FP8BENCH_RECIPE_TENSORRT_LLM},
    {Recipe::sglang, FP8BENCH_RECIPE_SGLANG},     {Recipe::vllm, FP8BENCH_RECIPE_VLLM},
    {Recipe::lmdeploy, FP8BENCH_RECIPE_LMDEPLOY}, {Recipe::deepgemm, FP8BENCH_RECIPE_DEEPGEMM}};

bool is_valid_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  return !name.empty() && name.size() <= kLongest && std::all_of(name.begin(), name.end(), [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_' ||
           letter == '-';
  });
}

// Empty where the description is in order.
std::string fault_of(const fp8bench_plugin* plugin) {
  if (plugin == nullptr) return "fp8bench_get_plugin returned NULL";
  if (plugin->version != FP8BENCH_PLUGIN_VERSION) {
    return fmt::format(
        "it was built for plug-in version {}, and this fp8bench has version {}; rebuild it "
        "with this installation's fp8bench/plugin.h",
        plugin->version, FP8BENCH_PLUGIN_VERSION);
  }
  if (plugin->name == nullptr || !is_valid_name(plugin->name)) {
    return "its name must be 1 to 64 letters, digits, '.', '_' and '-'";
  }
  if ((plugin->offer_gemm == nullptr) != (plugin->launch_gemm == nullptr) ||
      (plugin->offer_quantize == nullptr) != (plugin->launch_quantize == nullptr) ||
      (plugin->offer_gemm == nullptr && plugin->offer_quantize == nullptr)) {
    return "it must set offer_gemm and launch_gemm, or offer_quantize and launch_quantize, or all four";
  }
  return "";
}

// A library is never unloaded, so loading it again only looks it up.
const fp8bench_plugin& load(const fs::path& path) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("{}: cannot use this plug-in: {}", path.string(), cause));
  };
  std::error_code error;
  if (!fs::is_regular_file(path, error)) throw refuse(error ? error.message() : "it is not a file");
  // Given a bare name, dlopen would search the system's folders.
  void* library = dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw refuse(dlerror());
  void* entry = dlsym(library, "fp8bench_get_plugin");
  if (entry == nullptr) throw refuse("it lacks the entry point fp8bench_get_plugin of fp8bench/plugin.h");
  const fp8bench_plugin* plugin = reinterpret_cast<decltype(&fp8bench_get_plugin)>(entry)();
  if (const std::string fault = fault_of(plugin); !fault.empty()) throw refuse(fault);
  return *plugin;
}

fp8bench_layout layout_of(const QuantizeProblem& operand) {
  const ScaleShape cover = scale_cover(operand.granularity, operand.group_size);
  return {.format = in_c(operand.format, kCFormats),
          .granularity = in_c(operand.granularity, kCGranularities),
          .stride = operand.fp8_stride,
          .scale_height = cover.rows == kCoversAll ? std::max<int64_t>(operand.rows, 1) : cover.rows,
          .scale_width = cover.columns == kCoversAll ? std::max<int64_t>(operand.columns, 1) : cover.columns,
          .scale_row_stride = operand.scale_strides.row,
          .scale_column_stride = operand.scale_strides.column};
}

fp8bench_gemm to_c(const GemmStep& step) {
  const GemmProblem& gemm = step.problem();
  return {.m = gemm.m,
          .n = gemm.n,
          .k = gemm.k,
          .x = layout_of(step.x().problem),
          .w = layout_of(step.w().problem),
          .out_type = in_c(gemm.out_type, kCTypes),
          .out_stride = gemm.out_stride,
          .has_bias = gemm.bias,
          .bias_type = in_c(gemm.bias_type(), kCTypes),
          .fast_accumulate = gemm.accumulate == Accumulate::fast,
          .batch_invariant = gemm.batch_invariant,
          .aligned = gemm.aligned};
}

fp8bench_quantize to_c(const QuantizeStep& step) {
  const QuantizeProblem& problem = step.x().problem;
  return {.rows = problem.rows,
          .columns = problem.columns,
          .input_type = in_c(problem.wide, kCTypes),
          .input_stride = problem.wide_stride,
          .output = layout_of(problem),
          .scale_type = in_c(problem.scale_type, kCTypes),
          .recipe = in_c(problem.recipe, kCRecipes),
          .power_of_two_scales = problem.scale_format == ScaleFormat::ue8m0,
          .static_scale = problem.static_scale,
          .aligned = problem.aligned};
}

fp8bench_gemm_buffers to_c(const GemmStep& step, const Tensors& tensors, void* workspace) {
  const GemmBuffers buffers = step.buffers(tensors);
  return {buffers.x, buffers.w, buffers.x_scales, buffers.w_scales, buffers.bias, buffers.out, workspace};
}

fp8bench_quantize_buffers to_c(const QuantizeStep& step, const Tensors& tensors, void* workspace) {
  const QuantizeBuffers buffers = step.x().buffers(tensors);
  return {buffers.wide, buffers.fp8, buffers.scales, workspace};
}

template <class SomeStep, class OfferFunction, class LaunchFunction>
StepOffer ask_plugin(const SomeStep& step, const LaunchOptions& options, OfferFunction ask,
                     LaunchFunction launch) {
  const fp8bench_device device{options.device.sm, options.device.sm_count, options.dependent_launch};
  const auto problem = to_c(step);
  fp8bench_offer offer{};
  ask(&problem, &device, &offer);
  if (offer.refusal != nullptr) return {.refusal = *offer.refusal != 0 ? offer.refusal : "it declined"};
  const auto bind = [=, &step](const Tensors& tensors, void* workspace) -> Launch {
    return [=, pointers = to_c(step, tensors, workspace)](CUstream_st* stream) {
      if (const char* error = launch(&problem, &device, &pointers, stream)) {
        throw std::runtime_error(std::string("the plug-in's launch failed: ") + error);
      }
    };
  };
  return {.variant = offer.variant != nullptr ? offer.variant : "",
          .workspace_bytes = offer.workspace_bytes,
          .bind = bind};
}

class Plugin : public Contender {
 public:
  Plugin(fs::path path, const PluginInfo& info)
      : Contender("plugin:" + info.name, Row::Role::plugin), path_(std::move(path)), info_(info) {}

  [[nodiscard]] bool takes(const Step& step) const override {
    return (info_.has_gemm && dynamic_cast<const GemmStep*>(&step) != nullptr) ||
           (info_.has_quantize && dynamic_cast<const QuantizeStep*>(&step) != nullptr);
  }

  [[nodiscard]] StepOffer offer(const OfferRequest& request) const override {
    const fp8bench_plugin& plugin = load(path_);
    if (const auto* gemm = dynamic_cast<const GemmStep*>(&request.step))
      return ask_plugin(*gemm, request.options, plugin.offer_gemm, plugin.launch_gemm);
    return ask_plugin(dynamic_cast<const QuantizeStep&>(request.step), request.options, plugin.offer_quantize,
                      plugin.launch_quantize);
  }

 private:
  fs::path path_;
  PluginInfo info_;
};

}  // namespace

PluginInfo inspect_plugin(const fs::path& path) {
  const fp8bench_plugin& plugin = load(path);
  return {plugin.name, plugin.offer_gemm != nullptr, plugin.offer_quantize != nullptr};
}

std::shared_ptr<const Contender> plugin_contender(const fs::path& path, const PluginInfo& info) {
  return std::make_shared<Plugin>(path, info);
}

}  // namespace fp8bench
