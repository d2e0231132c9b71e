// What the library promises about the stream and the workspace. tests/plugins/forwarding.cpp has its results
// checked.
#include <gtest/gtest.h>

#include "bench/device/cuda/resources.hpp"
#include "bench/device/device.hpp"
#include "library/asking.hpp"
#include "library/cuda/late_write.hpp"

namespace fp8bench::test {
namespace {

constexpr std::uint8_t kOne = 0x38, kTwo = 0x40;  // in e4m3

class GpuLibrary : public testing::Test {
 protected:
  using Plan = std::shared_ptr<fp8bench_plan>;

  void SetUp() override {
    const GpuList list = list_gpus();
    if (list.gpus.empty() || list.gpus.front().limits.sm != 90) GTEST_SKIP() << "needs a Hopper GPU";
  }

  static Plan plan_for(const Asking& asking, unsigned promises) {
    fp8bench_plan* plan = nullptr;
    EXPECT_EQ(
        asking.in_c([&](const fp8bench_call& call) { return fp8bench_plan_create(&call, promises, &plan); }),
        FP8BENCH_OK)
        << fp8bench_error();
    return {plan, fp8bench_plan_destroy};
  }
};

// The false promise shows that this test can tell.
TEST_F(GpuLibrary, WeightsAreReadEarlyOnlyIfTheyAreSaidToBeConstant) {
  constexpr int kM = 16, kN = 256, kK = 256;
  const DeviceBuffer x(kM * kK), w(kN * kK), scale(sizeof(float)), out(kM * kN * sizeof(float));
  upload(x.data(), std::vector(kM * kK, kOne));
  upload(scale.data<float>(), {1.0F});
  const Stream stream = make_stream();
  const auto product = [&](unsigned promises) {
    const Plan plan = plan_for(asked_gemm(kM, kN, kK, "fp32"), promises);
    upload(w.data(), std::vector(kN * kK, kOne));
    cuda_check(cudaDeviceSynchronize(), "waiting");
    enqueue_late_write(w.data(), kN * kK, kTwo, stream.get());
    void* const data[] = {x.data(), w.data(), scale.data(), scale.data(), out.data()};
    EXPECT_EQ(fp8bench_launch(plan.get(), data, nullptr, stream.get()), FP8BENCH_OK) << fp8bench_error();
    cuda_check(cudaDeviceSynchronize(), "waiting");
    return download(out.data<float>(), kM * kN);
  };
  EXPECT_EQ(product(0), std::vector(kM * kN, 2.0F * kK));
  EXPECT_EQ(product(FP8BENCH_CONSTANT_WEIGHTS), std::vector(kM * kN, 1.0F * kK));
}

TEST_F(GpuLibrary, AWorkspaceMayHoldAnythingUnlessItIsKept) {
  constexpr int64_t kM = 2048, kK = 1024;
  const Asking asking{
      "quantize",
      {{"input", "fp32", {kM, kK}}, {"quantized", "e4m3", {kM, kK}, true}, {"scale", "fp32", {}, true}}};
  const DeviceBuffer input(kM * kK * sizeof(float)), quantized(kM * kK), scale(sizeof(float));
  void* const data[] = {input.data(), quantized.data(), scale.data()};
  for (const unsigned promises : {0U, unsigned{FP8BENCH_KEPT_WORKSPACE}}) {
    const Plan plan = plan_for(asking, promises);
    const DeviceBuffer workspace(fp8bench_plan_workspace_bytes(plan.get()));
    ASSERT_GT(workspace.bytes(), 0);
    for (const float expected : {4.0F, 2.0F, 1.0F}) {
      std::vector<std::uint8_t> bytes(workspace.bytes(), promises == 0 ? 0x7B : 0);
      if (promises == 0 || expected == 4) upload(workspace.data(), bytes);
      upload(input.data<float>(), std::vector(kM * kK, 448 * expected));
      ASSERT_EQ(fp8bench_launch(plan.get(), data, workspace.data(), nullptr), FP8BENCH_OK);
      EXPECT_EQ(download(scale.data<float>(), 1).front(), expected);
    }
  }
}

}  // namespace
}  // namespace fp8bench::test
