#include <fmt/format.h>

#include "commands/bringup/cuda/burn.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench::bringup {
namespace {

// The host repeats the products of this many rows of x with as many of w.
constexpr std::int64_t kSampledRows = 16;

DeviceBuffer make_operand(const BurnPlan& plan, std::int64_t seed, Input input) {
  const std::int64_t rows = input == Input::x ? plan.problem.m() : plan.problem.n();
  const std::int64_t k = plan.problem.k();
  const DeviceBuffer wide(rows * k * bytes_of(Element::bf16));
  const Matrix normal = dense_matrix(wide.data(), Element::bf16, rows, k);
  generate(cuda_backend(), {Data::normal, static_cast<std::uint64_t>(seed), input}, normal);
  DeviceBuffer fp8(rows * k);
  make_burn_inputs(plan.kind, normal, fp8.data());
  cuda_check(cudaDeviceSynchronize(), "making the burn's inputs");
  return fp8;
}

void run_model(Backend& backend, const Product& problem, const GemmBuffers& inputs, const BurnPlan& plan,
               const void* out) {
  model_gemm(backend, gemm_inputs(problem, inputs), problem.accumulate, plan.variant.arithmetic.k_splits,
             view_of(problem.out, out));
}

// One row from each equal stretch of `count`, at an offset that differs with the stretch and the set.
std::int64_t sampled_row(std::int64_t sample, std::int64_t count, int set) {
  const std::int64_t stretch = count / kSampledRows;
  return sample * stretch + (37 * sample + 11 * set) % stretch;
}

std::vector<std::uint8_t> download_sample(const DeviceBuffer& matrix, std::int64_t rows, std::int64_t k,
                                          int set) {
  std::vector<std::uint8_t> sample;
  for (std::int64_t index = 0; index < kSampledRows; ++index) {
    const std::vector<std::uint8_t> row = download(matrix.data() + sampled_row(index, rows, set) * k, k);
    sample.insert(sample.end(), row.begin(), row.end());
  }
  return sample;
}

}  // namespace

BurnData make_burn_data(const BurnPlan& plan, std::int64_t seed) {
  BurnData data{make_operand(plan, seed, Input::x), make_operand(plan, seed, Input::w),
                DeviceBuffer(sizeof(float)),
                DeviceBuffer(plan.problem.m() * plan.problem.n() * sizeof(float))};
  upload(data.unit_scale.data<float>(), {1.0F});
  run_model(cuda_backend(), plan.problem, data.buffers(), plan, data.expected.data());
  return data;
}

KnownAnswer verify_on_host(const BurnPlan& plan, const BurnData& data, int set) {
  const Product& whole = plan.problem;
  const std::vector<std::uint8_t> x = download_sample(data.x, whole.m(), whole.k(), set);
  const std::vector<std::uint8_t> w = download_sample(data.w, whole.n(), whole.k(), set);
  const Operand rows = operand_of(whole.x.type, kSampledRows, whole.k());
  const Product sample = product_of(rows, rows, whole.out_type());
  const float unit_scale = 1;
  std::vector<std::uint32_t> on_host(kSampledRows * kSampledRows);
  run_model(host_backend(), sample, {x.data(), w.data(), &unit_scale, &unit_scale}, plan, on_host.data());

  KnownAnswer answer{.name = fmt::format("the burn's expected output for set {} of its inputs", set),
                     .checked = kSampledRows * kSampledRows};
  for (std::int64_t i = 0; i < kSampledRows; ++i) {
    const std::int64_t row = sampled_row(i, whole.m(), set);
    const std::vector<std::uint32_t> on_gpu =
        download(data.expected.data<std::uint32_t>() + row * whole.n(), whole.n());
    for (std::int64_t j = 0; j < kSampledRows; ++j) {
      const std::int64_t column = sampled_row(j, whole.n(), set);
      if (on_gpu[column] == on_host[i * kSampledRows + j]) continue;
      answer.status = Status::fail;
      answer.reason = fmt::format("at row {}, column {} the host computes 0x{:08X} and the GPU 0x{:08X}", row,
                                  column, on_host[i * kSampledRows + j], on_gpu[column]);
      return answer;
    }
  }
  return answer;
}

}  // namespace fp8bench::bringup
