#include "gpu/plugin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fp8bench/plugin.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "core/errors.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

// The enums are converted by value.
template <class Ours>
constexpr bool numbered(std::initializer_list<Ours> ours, std::initializer_list<int> theirs) {
  return std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                    [](Ours left, int right) { return static_cast<int>(left) == right; });
}
static_assert(numbered({WideType::bf16, WideType::fp16, WideType::fp32},
                       {FP8BENCH_BF16, FP8BENCH_FP16, FP8BENCH_FP32}));
static_assert(numbered({Fp8Format::e4m3, Fp8Format::e5m2, Fp8Format::e4m3fnuz},
                       {FP8BENCH_E4M3, FP8BENCH_E5M2, FP8BENCH_E4M3FNUZ}));
static_assert(numbered(
    {Granularity::tensor, Granularity::row, Granularity::column, Granularity::group, Granularity::block},
    {FP8BENCH_PER_TENSOR, FP8BENCH_PER_ROW, FP8BENCH_PER_COLUMN, FP8BENCH_PER_GROUP, FP8BENCH_PER_BLOCK}));
static_assert(numbered({Recipe::standard, Recipe::tensorrt_llm, Recipe::sglang, Recipe::vllm,
                        Recipe::lmdeploy, Recipe::deepgemm},
                       {FP8BENCH_RECIPE_DEFAULT, FP8BENCH_RECIPE_TENSORRT_LLM, FP8BENCH_RECIPE_SGLANG,
                        FP8BENCH_RECIPE_VLLM, FP8BENCH_RECIPE_LMDEPLOY, FP8BENCH_RECIPE_DEEPGEMM}));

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

// The rows and columns that one scale covers.
ScaleShape scale_cover(Granularity granularity, int64_t rows, int64_t columns, int group_size) {
  rows = std::max<int64_t>(rows, 1);
  columns = std::max<int64_t>(columns, 1);
  switch (granularity) {
    case Granularity::tensor: return {rows, columns};
    case Granularity::row: return {1, columns};
    case Granularity::column: return {rows, 1};
    case Granularity::group: return {1, group_size};
    case Granularity::block: return {kBlockSize, kBlockSize};
  }
  return {};
}

fp8bench_layout layout(Fp8Format format, Granularity granularity, int64_t stride, ScaleShape cover,
                       ScaleStrides scales) {
  return {.format = static_cast<fp8bench_format>(format),
          .granularity = static_cast<fp8bench_granularity>(granularity),
          .stride = stride,
          .scale_height = cover.rows,
          .scale_width = cover.columns,
          .scale_row_stride = scales.row,
          .scale_column_stride = scales.column};
}

fp8bench_gemm to_c(const GemmProblem& gemm) {
  return {.m = gemm.m,
          .n = gemm.n,
          .k = gemm.k,
          .x = layout(gemm.x_format, gemm.x_granularity, gemm.x_stride,
                      scale_cover(gemm.x_granularity, gemm.m, gemm.k, kBlockSize), gemm.x_scale_strides()),
          .w = layout(gemm.w_format, gemm.w_granularity, gemm.w_stride,
                      scale_cover(gemm.w_granularity, gemm.n, gemm.k, kBlockSize), gemm.w_scale_strides()),
          .out_type = static_cast<fp8bench_wide_type>(gemm.out_type),
          .out_stride = gemm.out_stride,
          .has_bias = gemm.bias,
          .bias_type = static_cast<fp8bench_wide_type>(gemm.bias_type()),
          .fast_accumulate = gemm.accumulate == Accumulate::fast,
          .batch_invariant = gemm.batch_invariant,
          .aligned = gemm.aligned};
}

fp8bench_quantize to_c(const QuantizeProblem& problem) {
  const ScaleShape cover =
      scale_cover(problem.granularity, problem.rows, problem.columns, problem.group_size);
  return {
      .rows = problem.rows,
      .columns = problem.columns,
      .input_type = static_cast<fp8bench_wide_type>(problem.wide),
      .input_stride = problem.wide_stride,
      .output = layout(problem.format, problem.granularity, problem.fp8_stride, cover, problem.scale_strides),
      .scale_type = static_cast<fp8bench_wide_type>(problem.scale_type),
      .recipe = static_cast<fp8bench_recipe>(problem.recipe),
      .power_of_two_scales = problem.scale_format == ScaleFormat::ue8m0,
      .static_scale = problem.static_scale,
      .aligned = problem.aligned};
}

fp8bench_gemm_buffers to_c(const GemmBuffers& buffers, void* workspace) {
  return {buffers.x, buffers.w, buffers.x_scales, buffers.w_scales, buffers.bias, buffers.out, workspace};
}

fp8bench_quantize_buffers to_c(const QuantizeBuffers& buffers, void* workspace) {
  return {buffers.wide, buffers.fp8, buffers.scales, workspace};
}

template <class Buffers, class Problem, class OfferFunction, class LaunchFunction>
Entry<Buffers> make_entry(const Problem& problem, const LaunchOptions& options, OfferFunction ask,
                          LaunchFunction launch) {
  const fp8bench_device device{options.device.sm, options.device.sm_count, options.dependent_launch};
  fp8bench_offer offer{};
  ask(&problem, &device, &offer);
  if (offer.refusal != nullptr) return {.refusal = *offer.refusal != 0 ? offer.refusal : "it declined"};
  const auto bind = [=](const Buffers& buffers, void* workspace) -> Launch {
    return [=, pointers = to_c(buffers, workspace)](CUstream_st* stream) {
      if (const char* error = launch(&problem, &device, &pointers, stream)) {
        throw std::runtime_error(std::string("the plug-in's launch failed: ") + error);
      }
    };
  };
  return {.variant = offer.variant != nullptr ? offer.variant : "",
          .workspace_bytes = offer.workspace_bytes,
          .bind = bind};
}

}  // namespace

PluginInfo inspect_plugin(const fs::path& path) {
  const fp8bench_plugin& plugin = load(path);
  return {plugin.name, plugin.offer_gemm != nullptr, plugin.offer_quantize != nullptr};
}

Contender plugin_contender(const fs::path& path, const PluginInfo& info) {
  Contender contender{.kernel = "plugin:" + info.name};
  if (info.has_gemm) {
    contender.gemm = [path](const GemmProblem& problem, const LaunchOptions& options) {
      const fp8bench_plugin& plugin = load(path);
      return make_entry<GemmBuffers>(to_c(problem), options, plugin.offer_gemm, plugin.launch_gemm);
    };
  }
  if (info.has_quantize) {
    contender.quantize = [path](const QuantizeProblem& problem, const LaunchOptions& options) {
      const fp8bench_plugin& plugin = load(path);
      return make_entry<QuantizeBuffers>(to_c(problem), options, plugin.offer_quantize,
                                         plugin.launch_quantize);
    };
  }
  return contender;
}

}  // namespace fp8bench
