// How each GPU's tensor cores add, as data. specification.hpp says what the numbers mean.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/arithmetic.hpp"

namespace fp8bench {

// What a model rests on.
enum class Evidence : std::uint8_t {
  none,       // Hopper's numbers stand in, as the loosest that are known
  published,  // others' models agree, but no output was compared
  probed,     // this very GPU gave its bits
  recorded,   // it gives the bits that such GPUs gave
};

struct TensorCore {
  int sm = 90;
  int products_per_step = 32;
  int aligned_bits = 13;         // that a term keeps below the step's largest exponent
  int sum_bits = 14;             // significant bits that a step's sum keeps
  bool interleaved = false;      // of each 32, the first step takes those with k % 4 < 2
  bool adds_late = false;        // each 32 are summed from zero, and then added to the accumulator in fp32
  bool true_subnormals = false;  // an e4m3 subnormal has its own exponent, as it does once it is fp16
  Instruction instruction = Instruction::native;
  Evidence evidence = Evidence::recorded;

  // Only then can bits be required.
  [[nodiscard]] constexpr bool verified() const { return evidence >= Evidence::probed; }
  // Its sums are `precise` without ever leaving it.
  [[nodiscard]] constexpr bool keeps_fp32() const { return sum_bits >= 24; }
  // The numbers alone, such as "step16-interleaved-aligned25-kept24-late-subnormals".
  [[nodiscard]] std::string text() const;
  friend constexpr bool operator==(const TensorCore&, const TensorCore&) = default;
};

constexpr TensorCore tensor_core_of(int sm, Instruction instruction = Instruction::native) {
  using enum Instruction;
  const auto core = [&](Evidence evidence, TensorCore numbers) {
    numbers.sm = sm;
    numbers.instruction = instruction;
    numbers.evidence = evidence;
    return numbers;
  };
  constexpr TensorCore kAda{.products_per_step = 16};
  constexpr TensorCore kBlackwell{.aligned_bits = 25, .sum_bits = 24};
  constexpr TensorCore kHalves{
      .products_per_step = 16, .aligned_bits = 25, .sum_bits = 24, .true_subnormals = true};
  const bool takes_fp8 = instruction == native || instruction == warp_fp8;
  if (sm == 89 && takes_fp8) return core(Evidence::recorded, kAda);
  if (sm / 10 == 12 && takes_fp8) return core(Evidence::recorded, kBlackwell);
  if (sm != 90 && sm / 10 != 10) return core(Evidence::none, {});
  if (instruction == native)
    return sm == 90 ? core(Evidence::recorded, {}) : core(Evidence::published, kBlackwell);
  TensorCore halves = kHalves;
  halves.interleaved = instruction != bf16;
  halves.adds_late = instruction == warp_fp8;
  return core(sm == 90 || (sm == 100 && instruction != bf16) ? Evidence::recorded : Evidence::published,
              halves);
}

// Every set of numbers that the probe can find. None is looser than Hopper's, so no GPU can widen its own
// bounds.
const std::vector<TensorCore>& possible_tensor_cores();

// A model that is verified stays as it is, so that a faulty card cannot approve itself. Any other takes the
// numbers of `text`. Returns nothing where those are no possible ones.
std::optional<TensorCore> with_probed_numbers(const TensorCore& known, std::string_view text);

// TensorCore::text() by the name of an instruction.
using ProbedCores = std::map<std::string, std::string, std::less<>>;

TensorCore tensor_core_of(int sm, Instruction instruction, const ProbedCores& probed);

}  // namespace fp8bench
