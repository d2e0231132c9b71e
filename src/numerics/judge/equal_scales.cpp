#include "numerics/judge/equal_scales.hpp"

#include <fmt/format.h>

#include "numerics/backend/jobs.hpp"

namespace fp8bench {
namespace {

bool are_alike(Backend& backend, const Matrix& scales, int64_t side) {
  const OwnedMatrix picked =
      pick(backend, scales, Lattice::over(scales.rows, side), Lattice::over(scales.columns, side));
  float least = picked.view.at(0, 0);
  float most = least;
  for (int64_t at = 1; at < picked.view.size(); ++at) {
    least = smaller(least, picked.view.at(0, at));
    most = larger(most, picked.view.at(0, at));
  }
  return most - least <= 0x1p-8F * fabsf(most);
}

}  // namespace

std::string equal_scales_note(Backend& backend, const std::vector<std::pair<std::string, Matrix>>& scales) {
  constexpr int64_t kFirstLook = 8;
  std::vector<std::string> owners;
  for (const auto& [owner, grid] : scales) {
    if (grid.size() > 1 && are_alike(backend, grid, kFirstLook) && are_alike(backend, grid, kNowhere))
      owners.push_back(owner);
  }
  if (owners.empty()) return "";
  return fmt::format("this data cannot show a wrong scale index: {} scales are all equal, to within 0.4%",
                     fmt::join(owners, " and "));
}

void note_equal_scales(Verdict& verdict, Backend& backend, const ScaledMatrix& quantized) {
  if (verdict.status != Status::pass) return;
  if (std::string note = equal_scales_note(backend, {{"the", quantized.scales}}); !note.empty())
    verdict.notes.push_back(std::move(note));
}

}  // namespace fp8bench
