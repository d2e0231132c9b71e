#include "numerics/judge/scale_floor.hpp"

#include "numerics/backend/jobs.hpp"

namespace fp8bench {

Quantizer with_floor_of(Backend& backend, const Matrix& scales, Quantizer quantizer) {
  const OwnedMatrix all = pick(backend, scales, Lattice::over(scales.rows), Lattice::over(scales.columns));
  float least = std::numeric_limits<float>::infinity();
  for (int64_t at = 0; at < all.view.size(); ++at) least = smaller(least, all.view.at(0, at));
  quantizer.least_scale = highest_floor(quantizer);
  quantizer.least_scale = least <= quantizer.scale(0) * (1 + kDivisionError) ? least : 0;
  return quantizer;
}

}  // namespace fp8bench
