// A GEMM reads its weights before the previous kernel ends, so the kernel before that one may write them.
// Here it is a slow one that lets its successor start at once, and each of our kernels in turn stands in
// between.
#include <algorithm>
#include <set>

#include "../dense_problems.hpp"
#include "base/core/names.hpp"
#include "bench/cuda/gpu_test.hpp"
#include "bench/device/cuda/resources.hpp"
#include "kernels/ceilings.hpp"
#include "kernels/enqueue.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace fp8bench::test {
namespace {

constexpr int kTokens = 16;
constexpr int kChannels = 64;
constexpr int kDepth = 512;  // fits in any ring, so the reader fetches all of its weights as it starts
constexpr int kLongestK = 8192;
constexpr int kSide = 128;           // of the quantized matrix
constexpr std::uint8_t kOne = 0x38;  // in e4m3

__global__ void write_ones_late(std::uint8_t* weights) {
  constexpr long long kDelayCycles = 2'000'000;  // about a millisecond: many times what a launch takes
  ptx::let_next_kernel_start();
  for (const long long start = clock64(); clock64() - start < kDelayCycles;) __nanosleep(1000);
  for (unsigned index = threadIdx.x; index < kChannels * kDepth; index += blockDim.x) weights[index] = kOne;
}

Product chained_gemm(int64_t k) {
  Product problem = dense_product(kTokens, kChannels, k, {}, {}, WideType::fp32);
  problem.accumulate = Accumulate::fast;
  return problem;
}

DeviceBuffer filled_buffer(std::size_t bytes, std::uint8_t byte) {
  DeviceBuffer buffer(bytes);
  cuda_check(cudaMemset(buffer.data(), byte, bytes), "filling a buffer");
  return buffer;
}

class GpuChain : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (!on_hopper()) GTEST_SKIP() << "only the Hopper GEMMs read their weights early";
    ones_ = filled_buffer(kChannels * kLongestK, kOne);
    scratch_ = DeviceBuffer(std::max(kTokens * kChannels * 4, kSide * kSide));
    scale_ = DeviceBuffer(16);
    upload(scale_.data<float>(), {1.0F});
  }

  // Whether a GEMM that follows the writer and `between` multiplies by what the writer wrote.
  bool reader_sees_the_weights(const Launch& between) {
    const DeviceBuffer weights(kChannels * kDepth);
    const DeviceBuffer out(kTokens * kChannels * sizeof(float));
    const Product problem = chained_gemm(kDepth);
    const auto offers = gemm_offers(problem, gpu_.limits);
    const auto reader = std::find_if(offers.begin(), offers.end(), [](const auto& offer) {
      return offer.variant.name == "lowlatency-16x64";
    });
    const Launch read = gemm_launch(reader->variant, problem, buffers(weights, out), {gpu_.limits});
    const Stream stream = make_stream();
    // In a graph, the host's pace cannot keep the kernels apart.
    const Graph chain = capture_graph(
        [&](cudaStream_t captured) {
          enqueue(write_ones_late, {.blocks = dim3(1), .threads = 256}, captured, weights.data());
          between(captured);
          read(captured);
        },
        stream.get());
    bool seen = true;
    for (int replay = 0; replay < 3; ++replay) {
      cuda_check(cudaMemset(weights.data(), 0, weights.bytes()), "clearing the weights");
      cuda_check(cudaGraphLaunch(chain.get(), stream.get()), "launching the chain");
      seen &=
          download(out.data<float>(), kTokens * kChannels) == std::vector<float>(kTokens * kChannels, kDepth);
    }
    return seen;
  }

  [[nodiscard]] GemmBuffers buffers(const DeviceBuffer& w, const DeviceBuffer& out) const {
    return {ones_.data(), w.data(), scale_.data<float>(), scale_.data<float>(), nullptr, out.data()};
  }

  DeviceBuffer ones_;
  DeviceBuffer scratch_;
  DeviceBuffer scale_;
};

// Without this, the other tests could pass merely because no kernels overlap.
TEST_F(GpuChain, WeightsThatThePreviousKernelWritesAreReadTooEarly) {
  EXPECT_FALSE(reader_sees_the_weights([](cudaStream_t) {}));
}

TEST_F(GpuChain, EveryGemmHoldsBackTheNextKernel) {
  std::set<std::string> tried;
  // The loaders are done within the ring's first lap, and after it.
  for (const int k : {1024, kLongestK}) {
    Product mx = chained_gemm(k);
    for (Operand* operand : {&mx.x, &mx.w}) {
      operand->scaling = kPerMxGroup;
      operand->scale_type = Element::e8m0;
      *operand = with_tiled_scales(*operand);
    }
    Product packed = chained_gemm(k);
    packed.out.type = Element::bf16;
    for (const Product& problem : {packed, mx, chained_gemm(k - 1)}) {
      GemmBuffers tensors = buffers(ones_, scratch_);
      if (problem.is_mx()) tensors.x_scales = tensors.w_scales = ones_.data<float>();
      for (const auto& [variant, refusal] : gemm_offers(problem, gpu_.limits)) {
        if (!refusal.empty()) continue;
        const DeviceBuffer workspace = filled_buffer(variant.workspace_bytes + 1, 0);
        const Launch gemm = gemm_launch(variant, problem, tensors, {gpu_.limits}, workspace.data());
        EXPECT_TRUE(reader_sees_the_weights(gemm)) << variant.name << " with K = " << k;
        tried.insert(variant.name);
      }
    }
  }
  EXPECT_EQ(tried.size(), gemm_offers(chained_gemm(kLongestK), gpu_.limits).size());
}

TEST_F(GpuChain, EveryQuantizerHoldsBackTheNextKernel) {
  const DeviceBuffer wide = filled_buffer(kSide * kSide * sizeof(std::uint16_t), 0);
  const DeviceBuffer scales = filled_buffer(kSide * sizeof(float), 0);
  const std::pair<Scaling, bool> modes[] = {{kPerTensor, true},  {kPerTensor, false}, {kPerRow, false},
                                            {kPerColumn, false}, {kPerGroup, false},  {kPerBlock, false}};
  for (const auto& [scaling, static_scale] : modes) {
    QuantizeProblem problem = dense_problem(kSide, kSide, scaling);
    problem.static_scale = static_scale;
    for (const auto& [offers, launch] :
         {std::pair{&quantize_offers, &quantize_launch}, std::pair{&dequantize_offers, &dequantize_launch}}) {
      for (const auto& [variant, refusal] : offers(problem, gpu_.limits)) {
        if (!refusal.empty()) continue;
        const DeviceBuffer workspace = filled_buffer(variant.workspace_bytes + 1, 0);
        const QuantizeBuffers tensors{wide.data(), scratch_.data(), scales.data(), workspace.data()};
        EXPECT_TRUE(reader_sees_the_weights(launch(variant, problem, tensors, {gpu_.limits})))
            << variant.name << " by " << name_of(granularity_of(scaling));
      }
    }
  }
}

TEST_F(GpuChain, TheMemoryReadHoldsBackTheNextKernel) {
  EXPECT_TRUE(reader_sees_the_weights(memory_read(ones_.data(), ones_.bytes(), {gpu_.limits})));
}

}  // namespace
}  // namespace fp8bench::test
