// Faults that other grouped GEMMs have shipped, on every variant. Operands are ones, so an output is K times
// its scales.
#include <algorithm>
#include <cmath>
#include <random>

#include "../dense_problems.hpp"
#include "bench/cuda/gpu_test.hpp"
#include "bench/device/cuda/resources.hpp"
#include "kernels/enqueue.cuh"
#include "kernels/grouped/catalog.hpp"
#include "kernels/ptx/dependent_launch.cuh"
#include "numerics/model/matrix.hpp"

namespace fp8bench::test {
namespace {

using Floats = std::vector<float>;
using Counts = std::vector<std::int32_t>;

constexpr std::uint8_t kOneByte = 0x38;
constexpr std::uint8_t kNanByte = 0x7F;
constexpr float kUnwritten = -1;

template <class T>
DeviceBuffer on_gpu(std::vector<T> values) {
  values.resize(values.size() + 16);
  DeviceBuffer buffer(values.size() * sizeof(T));
  upload(buffer.template data<T>(), values);
  return buffer;
}

Floats repeated(std::initializer_list<std::pair<int, float>> stretches) {
  Floats values;
  for (const auto& [count, value] : stretches) values.insert(values.end(), count, value);
  return values;
}

// Row scales on x, and one scale for each expert's w.
GroupedProblem experts_of(int experts, ExpertLayout layout, int64_t rows, int64_t n, int64_t k) {
  const int x_batches = layout == ExpertLayout::masked ? experts : 1;
  const Product one = dense_product(rows / x_batches, n, k, kPerRow);
  return {product_of(batched(one.x, x_batches), batched(one.w, experts), WideType::bf16), layout};
}

struct Ones {
  // A row whose first scale is NaN is all NaN.
  Ones(const GroupedProblem& grouped, const Counts& of_experts, const Floats& of_x, const Floats& of_w)
      : problem(grouped), counts(on_gpu(of_experts)), x_scales(on_gpu(of_x)), w_scales(on_gpu(of_w)) {
    const Product& gemm = problem.gemm;
    std::vector<std::uint8_t> bytes;
    for (int64_t row = 0; row < problem.rows(); ++row)
      bytes.insert(bytes.end(), gemm.k(), std::isnan(of_x[row]) ? kNanByte : kOneByte);
    x = on_gpu(bytes);
    w = on_gpu(std::vector(problem.experts() * gemm.n() * gemm.k(), kOneByte));
    out = DeviceBuffer((problem.rows() + 1) * gemm.n() * sizeof(std::uint16_t));
  }

  [[nodiscard]] Launch launch(const GroupedVariant& variant, const DeviceLimits& device) const {
    const GemmBuffers gemm{x.data(), w.data(),  x_scales.data<float>(), w_scales.data<float>(),
                           nullptr,  out.data()};
    return grouped_launch(variant, problem, {gemm, counts.data<std::int32_t>(), workspace.data()}, {device});
  }

  void wipe() const {
    upload(out.data<std::uint16_t>(),
           std::vector<std::uint16_t>(out.bytes() / 2, encode(Element::bf16, kUnwritten)));
  }

  // The value of each row, or NaN where its columns differ. The row after the last must be unwritten.
  [[nodiscard]] Floats rows() const {
    const int64_t n = problem.gemm.n();
    const auto codes = download(out.data<std::uint16_t>(), out.bytes() / 2);
    Floats values;
    for (auto row = codes.begin(); row != codes.end(); row += n)
      values.push_back(std::count(row, row + n, *row) == n ? decode(Element::bf16, *row) : NAN);
    EXPECT_EQ(values.back(), kUnwritten);
    values.pop_back();
    return values;
  }

  GroupedProblem problem;
  DeviceBuffer counts, x_scales, w_scales, x, w, out;
  DeviceBuffer workspace = on_gpu(Counts{0});
};

// It lets its successor start long before it writes.
__global__ void write_counts_late(std::int32_t* to, const std::int32_t* from, int count) {
  constexpr long long kDelayCycles = 100'000;
  ptx::wait_for_previous_kernel();
  ptx::let_next_kernel_start();
  for (const long long start = clock64(); clock64() - start < kDelayCycles;) __nanosleep(1000);
  for (unsigned index = threadIdx.x; index < count; index += blockDim.x) to[index] = from[index];
}

class GpuGrouped : public GpuTest {
 protected:
  [[nodiscard]] std::vector<GroupedVariant> variants(const GroupedProblem& problem) const {
    std::vector<GroupedVariant> found;
    for (const auto& offer : grouped_offers(problem, gpu_.limits)) {
      if (offer.refusal.empty()) found.push_back(offer.variant);
    }
    EXPECT_EQ(found.size(), on_hopper() && problem.gemm.n() % 8 == 0 ? 7 : 1);
    return found;
  }

  void expect_rows(const Ones& ones, const Floats& expected) const {
    for (const GroupedVariant& variant : variants(ones.problem)) {
      ones.wipe();
      ones.launch(variant, gpu_.limits)(nullptr);
      EXPECT_EQ(ones.rows(), expected) << variant.name;
    }
  }
};

TEST_F(GpuGrouped, ABlockOfPaddingBetweenExpertsIsSkipped) {
  Counts indices(128, 0);
  indices.resize(256, -1);
  indices.resize(384, 1);
  expect_rows({experts_of(2, ExpertLayout::aligned, 384, 128, 128), indices, Floats(384, 1), {1, 2}},
              repeated({{128, 128}, {128, kUnwritten}, {128, 256}}));
}

TEST_F(GpuGrouped, ASmallCapacityAndAnEmptyExpert) {
  expect_rows({experts_of(3, ExpertLayout::masked, 24, 128, 128), {3, 0, 8}, Floats(24, 1), {1, 2, 4}},
              repeated({{3, 128}, {13, kUnwritten}, {8, 512}}));
}

TEST_F(GpuGrouped, DirtyPaddingReachesNoResult) {
  const Floats x_scales = repeated({{1, 1}, {127, NAN}, {1, 1}, {127, NAN}});
  const Floats expected = repeated({{1, 128}, {127, kUnwritten}, {1, 256}, {127, kUnwritten}});
  Counts indices(256, -1);
  indices[0] = 0;
  indices[128] = 1;
  expect_rows({experts_of(2, ExpertLayout::aligned, 256, 64, 128), indices, x_scales, {1, 2}}, expected);
  expect_rows({experts_of(2, ExpertLayout::masked, 256, 64, 128), {1, 1}, x_scales, {1, 2}}, expected);
}

TEST_F(GpuGrouped, NoStoreGoesPastNOrIntoTheNextExpert) {
  for (const int n : {33, 40}) {
    expect_rows({experts_of(2, ExpertLayout::packed, 4, n, 64), {2, 4}, {1, 2, 4, 8}, {1, 1}},
                {64, 128, 256, 512});
  }
}

TEST_F(GpuGrouped, BlockScalesFollowTheirStrides) {
  GroupedProblem problem{dense_product(2, 64, 256, kPerGroup, kPerBlock)};
  problem.gemm.w = batched(operand_of(Element::e4m3, 64, 256, kPerBlock), 2);
  expect_rows({problem, {1, 2}, {1, 4, 0, 0, 2, 8, 0, 0}, {1, 1, 1, 1}}, {384, 1536});
}

TEST_F(GpuGrouped, NeighboursWithOddNumbersOfTiles) {
  expect_rows(
      {experts_of(3, ExpertLayout::packed, 1100, 384, 128), {1, 501, 1100}, Floats(1100, 1), {1, 2, 4}},
      repeated({{1, 128}, {500, 256}, {599, 512}}));
}

TEST_F(GpuGrouped, WildCountsStayWithinTheBuffers) {
  expect_rows({experts_of(3, ExpertLayout::packed, 8, 64, 128), {-5, 1 << 30, 2}, Floats(8, 1), {1, 2, 4}},
              Floats(8, 256));
  expect_rows({experts_of(2, ExpertLayout::masked, 8, 64, 128), {-5, 1 << 30}, Floats(8, 1), {1, 2}},
              repeated({{4, kUnwritten}, {4, 256}}));
  expect_rows({experts_of(2, ExpertLayout::aligned, 8, 64, 128), Counts(8, 7), Floats(8, 1), {1, 2}},
              Floats(8, kUnwritten));
}

TEST_F(GpuGrouped, OneGraphServesAnyRoutingThatIsWrittenJustBeforeIt) {
  constexpr int kExperts = 6;
  constexpr int kCapacity = 512;
  constexpr int kRows = kExperts * kCapacity;
  std::mt19937 random(1);
  const Stream stream = make_stream();
  for (const ExpertLayout layout : {ExpertLayout::packed, ExpertLayout::aligned, ExpertLayout::masked}) {
    const int length = layout == ExpertLayout::aligned ? kRows : kExperts;
    const Ones ones(experts_of(kExperts, layout, kRows, 256, 128), Counts(length), Floats(kRows, 1),
                    {1, 2, 3, 4, 5, 6});
    const DeviceBuffer next = on_gpu(Counts(length));
    for (const GroupedVariant& variant : variants(ones.problem)) {
      const Launch multiply = ones.launch(variant, gpu_.limits);
      const auto both = [&](cudaStream_t captured) {
        enqueue(write_counts_late, {.blocks = dim3(1), .threads = 256}, captured,
                ones.counts.data<std::int32_t>(), static_cast<const std::int32_t*>(next.data<std::int32_t>()),
                length);
        multiply(captured);
      };
      const Graph graph = capture_graph(both, stream.get());
      for (int replay = 0; replay < 12; ++replay) {
        Counts counts;
        Floats expected;
        for (int expert = 0; expert < kExperts; ++expert) {
          const int rows = static_cast<int>(random() % (kCapacity + 1) >> random() % 10);
          expected.insert(expected.end(), rows, 128.0F * (expert + 1));
          if (layout == ExpertLayout::packed) {
            counts.push_back(static_cast<int>(expected.size()));
            continue;
          }
          const bool masked = layout == ExpertLayout::masked;
          masked ? counts.push_back(rows) : counts.resize(expected.size(), expert);
          expected.resize(masked ? (expert + 1) * kCapacity : round_up(expected.size(), kExpertAlignment),
                          kUnwritten);
          if (!masked) counts.resize(expected.size(), -1);
        }
        counts.resize(length, -1);
        expected.resize(kRows, kUnwritten);
        upload(next.data<std::int32_t>(), counts);
        ones.wipe();
        cuda_check(cudaDeviceSynchronize(), "preparing a replay");
        cuda_check(cudaGraphLaunch(graph.get(), stream.get()), "replaying");
        cuda_check(cudaDeviceSynchronize(), "replaying");
        ASSERT_EQ(ones.rows(), expected) << variant.name << ", replay " << replay;
      }
    }
  }
}

}  // namespace
}  // namespace fp8bench::test
