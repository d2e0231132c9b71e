#include "numerics/model/core_table.hpp"

#include <fmt/format.h>

#include "base/core/names.hpp"

namespace fp8bench {

std::string TensorCore::text() const {
  return fmt::format("step{}{}-aligned{}-kept{}{}{}", products_per_step, interleaved ? "-interleaved" : "",
                     aligned_bits, sum_bits, adds_late ? "-late" : "", true_subnormals ? "-subnormals" : "");
}

const std::vector<TensorCore>& possible_tensor_cores() {
  static const std::vector<TensorCore> kCores = [] {
    constexpr TensorCore kLoosest;
    constexpr int kMostAlignedBits = 25, kMostSumBits = 24;
    std::vector<TensorCore> cores;
    for (const auto& [step, interleaved] : {std::pair{32, false}, {16, false}, {16, true}, {8, false}}) {
      for (int aligned = kLoosest.aligned_bits; aligned <= kMostAlignedBits; ++aligned) {
        for (int kept = kLoosest.sum_bits; kept <= kMostSumBits; ++kept) {
          for (int flags = 0; flags < 4; ++flags)
            cores.push_back({0, step, aligned, kept, interleaved, flags / 2 == 1, flags % 2 == 1,
                             Instruction::native, Evidence::probed});
        }
      }
    }
    return cores;
  }();
  return kCores;
}

std::optional<TensorCore> with_probed_numbers(const TensorCore& known, std::string_view text) {
  for (TensorCore core : possible_tensor_cores()) {
    if (core.text() != text) continue;
    core.sm = known.sm;
    core.instruction = known.instruction;
    return known.verified() ? known : core;
  }
  return std::nullopt;
}

TensorCore tensor_core_of(int sm, Instruction instruction, const ProbedCores& probed) {
  const TensorCore known = tensor_core_of(sm, instruction);
  const auto found = probed.find(name_of(instruction));
  return found == probed.end() ? known : with_probed_numbers(known, found->second).value_or(known);
}

}  // namespace fp8bench
