#include "commands/bringup/cuda/known_answers.hpp"

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "bench/contenders/contenders.hpp"
#include "bench/device/cuda/resources.hpp"
#include "config/describe.hpp"
#include "numerics/model/numbers.hpp"

namespace fp8bench::bringup {
namespace {

constexpr std::int64_t kCodes = 1 << 16;

// Every 16-bit code, once for each SM so that the work reaches them all.
DeviceBuffer every_code(const Gpu& gpu) {
  std::vector<std::uint16_t> codes(kCodes * gpu.limits.sm_count);
  for (std::size_t at = 0; at < codes.size(); ++at) codes[at] = static_cast<std::uint16_t>(at);
  DeviceBuffer buffer(codes.size() * sizeof(std::uint16_t));
  upload(buffer.data<std::uint16_t>(), codes);
  return buffer;
}

std::vector<std::uint8_t> convert_on_gpu(const Gpu& gpu, const DeviceBuffer& codes, WideType wide,
                                         Fp8Format format) {
  const QuantizeProblem problem{.fp8 = operand_of(element_of(format), gpu.limits.sm_count, kCodes),
                                .wide_stride = kCodes,
                                .wide = wide,
                                .static_scale = true};
  const Offer<QuantizeVariant> offer = quantize_offers(problem, gpu.limits).front();
  if (!offer.refusal.empty()) throw CannotRun("no kernel can run the conversions: " + offer.refusal);
  const DeviceBuffer fp8(problem.fp8.size());
  const DeviceBuffer scale(sizeof(float));
  const DeviceBuffer workspace(offer.variant.workspace_bytes + 1);
  upload(scale.data<float>(), {1.0F});
  // The memory may be that of the last conversion, whose bytes must not pass for this one's.
  cuda_check(cudaMemset(fp8.data(), 0x55, fp8.bytes()), "clearing an output");
  cuda_check(cudaMemset(workspace.data(), 0, workspace.bytes()), "clearing a workspace");
  const Stream stream = make_stream();
  quantize_launch(offer.variant, problem, {codes.data(), fp8.data(), scale.data(), workspace.data()},
                  {gpu.limits, /*dependent_launch=*/false})(stream.get());
  return download(fp8.data(), fp8.bytes());
}

KnownAnswer test_conversion(const Gpu& gpu, const DeviceBuffer& codes, WideType wide, Fp8Format format) {
  const std::vector<std::uint8_t> found = convert_on_gpu(gpu, codes, wide, format);
  const Element fp8 = element_of(format);
  std::vector<std::uint8_t> expected(kCodes);
  for (std::uint32_t code = 0; code < kCodes; ++code)
    expected[code] = encode(fp8, decode(element_of(wide), code));

  KnownAnswer answer{.name = fmt::format("every {} to {}", name_of(wide), name_of(format)),
                     .checked = std::ssize(found)};
  for (std::size_t at = 0; at < found.size(); ++at) {
    const std::uint8_t right = expected[at % kCodes];
    if (found[at] == right || identical(decode(fp8, found[at]), decode(fp8, right))) continue;
    answer.status = Status::fail;
    answer.reason = fmt::format("0x{:04X} became 0x{:02X}, not 0x{:02X}", at % kCodes, found[at], right);
    break;
  }
  return answer;
}

// Between them they reach each of our GEMM kernels, both formats, both accumulations and every scaling.
std::vector<Case> gemm_cases(std::int64_t seed) {
  const auto gemm = [](std::int64_t m, std::int64_t n, std::int64_t k, Granularity granularity) {
    return Case{.m = m,
                .n = n,
                .k = k,
                .granularity = granularity,
                .weight_granularity = granularity,
                .kernels = {"fp8bench"}};
  };
  std::vector<Case> cases{gemm(2304, 2048, 1024, Granularity::tensor),
                          gemm(2304, 2048, 1024, Granularity::row),
                          gemm(2304, 2048, 1024, Granularity::block), gemm(16, 8448, 2048, Granularity::row),
                          gemm(1531, 1543, 521, Granularity::tensor)};
  cases[0].dtype = WideType::fp32;
  cases[0].format = Fp8Format::e5m2;
  cases[1].dtype = WideType::fp16;
  cases[1].accumulate = Accumulate::fast;
  for (Case& spec : cases) {
    spec.id = case_id(spec);
    spec.seed = seed;
  }
  return cases;
}

}  // namespace

void test_known_answers(const Gpu& gpu, std::int64_t seed, const std::function<void(KnownAnswer)>& take) {
  const DeviceBuffer codes = every_code(gpu);
  for (const WideType wide : {WideType::bf16, WideType::fp16}) {
    for (const Fp8Format format : {Fp8Format::e4m3, Fp8Format::e5m2}) {
      take(test_conversion(gpu, codes, wide, format));
    }
  }
  const std::unique_ptr<Runner> runner =
      make_runner(gpu, {.depth = RunDepth::checked, .contenders_of = choose_contenders({gpu.limits})});
  for (const Case& spec : gemm_cases(seed)) {
    const Verdict verdict = runner->run(spec, [](const std::string&) {}, {}).at(0).verdict;
    take({spec.id, verdict.status, verdict.accuracy ? verdict.accuracy->checked : 0, verdict.reason});
  }
}

}  // namespace fp8bench::bringup
