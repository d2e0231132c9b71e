// A caller that never asked the catalog is refused too, before any call into CUDA.
#include "kernels/launch.hpp"

#include <gtest/gtest.h>

#include "../random_problems.hpp"

namespace fp8bench::test {
namespace {

TEST(KernelLaunch, RefusesAGemmThatIsNotOffered) {
  const Product problem = dense_product(16, 128, 256, kPerBlock, kPerGroup);
  for (const auto& offer : gemm_offers(problem, {})) {
    EXPECT_THROW(gemm_launch(offer.variant, problem, {}, {}), std::invalid_argument) << offer.variant.name;
  }
}

TEST(KernelLaunch, RefusesAQuantizerThatIsNotOffered) {
  const QuantizeProblem problem = dense_problem(4, 96, kPerRow);
  const LaunchOptions without_fp8{{.sm = 86}};
  EXPECT_THROW(quantize_launch({"one-pass"}, problem, {}, without_fp8), std::invalid_argument);
  EXPECT_THROW(dequantize_launch({"dequantize"}, problem, {}, without_fp8), std::invalid_argument);
}

}  // namespace
}  // namespace fp8bench::test
