#include "kernels/gemm/hopper/persistent.cuh"

namespace fp8bench::hopper {

Kernel persistent_kernel_for(int shape_index, const Product& problem) {
  return find_kernel<persistent::Family, false>(shape_index, problem);
}

}  // namespace fp8bench::hopper
