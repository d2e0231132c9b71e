#include "bench/contenders/cublaslt/scales.hpp"

#include "numerics/backend/jobs.hpp"

namespace fp8bench {

void restate_scales(Backend& backend, const ScaledMatrix& from, const Operand& as, void* to, int64_t batch) {
  Matrix scales = scaled_view_of(as, nullptr, to, batch).scales;
  scales.rows = as.scaling.grid(from.values.extent()).rows;
  const Scaling repeats{from.scaling.rows / as.scaling.rows, from.scaling.columns / as.scaling.columns};
  backend.run(
      {CopyJob{from.scales, repeats, Lattice::over(scales.rows), Lattice::over(scales.columns), scales}});
}

}  // namespace fp8bench
