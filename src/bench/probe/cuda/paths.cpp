#include "base/core/errors.hpp"
#include "bench/contenders/cublaslt/library.hpp"
#include "bench/device/cuda/resources.hpp"
#include "bench/probe/cuda/warp_product.hpp"
#include "bench/probe/probe.hpp"
#include "numerics/backend/backend.hpp"

namespace fp8bench {
namespace {

CoreProduct on_gpu(const std::function<void(const Product&, const GemmBuffers&)>& enqueue) {
  return [=](const Matrix& x, const Matrix& w) {
    Backend& gpu = cuda_backend();
    const auto copy_of = [&](const Matrix& matrix) {
      return put(gpu, fetch<std::uint8_t>(host_backend(), matrix.data, matrix.size()));
    };
    const auto x_values = copy_of(x), w_values = copy_of(w);
    const auto one = put(gpu, std::vector{1.0F});
    const OwnedMatrix out = allocate_matrix(gpu, Element::fp32, x.rows, w.rows);
    Product problem = product_of(operand_of(x), operand_of(w), WideType::fp32);
    problem.accumulate = Accumulate::fast;
    problem.batch_invariant = true;  // so that K is not split
    enqueue(problem, {x_values.get(), w_values.get(), one.get(), one.get(), nullptr, out.memory.get()});
    return fetch<float>(gpu, out.view.data, out.view.size());
  };
}

}  // namespace

std::vector<TensorCorePath> tensor_core_paths(const Gpu& gpu) {
  use_gpu(gpu);
  const auto by_library = [library = std::make_shared<CublasLt>()](const Product& problem,
                                                                   const GemmBuffers& buffers) {
    const CublasLtOffer offer = library->offer({{problem, buffers}});
    if (!offer.gemm) throw CannotRun(offer.refusal);
    offer.gemm->bind(offer.gemm->suggested().front(), {buffers})(nullptr);
  };
  const auto by_warps = [](Instruction instruction) -> TensorCorePath {
    return {instruction, on_gpu(std::bind_front(multiply_by_warps, instruction))};
  };
  std::vector<TensorCorePath> paths{{Instruction::native, on_gpu(by_library)},
                                    by_warps(Instruction::warp_fp8)};
  if (gpu.limits.portable_instruction() == Instruction::warp_fp16)
    paths.push_back(by_warps(Instruction::warp_fp16));
  return paths;
}

}  // namespace fp8bench
