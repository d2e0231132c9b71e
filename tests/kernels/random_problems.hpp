// Seeded problems that mix every option with sizes on both sides of the kernels' tile edges.
#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <random>
#include <string>

#include "base/core/names.hpp"
#include "dense_problems.hpp"

namespace fp8bench::test {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int below(int limit) { return static_cast<int>(engine_() % limit); }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

 private:
  std::mt19937 engine_;
};

inline QuantizeProblem random_quantize_problem(Dice& dice) {
  QuantizeProblem problem;
  Operand& fp8 = problem.fp8;
  fp8.columns = dice.among({0, 1, 8, 17, 64, 128, 136, 264, 512, 1076, 1368, 4099, 7168, 33000});
  fp8.rows = fp8.columns > 1000 ? dice.among({1, 2, 3}) : dice.among({0, 1, 5, 33, 131});
  problem.wide = static_cast<WideType>(dice.below(3));
  fp8.type = element_of(static_cast<Fp8Format>(dice.below(3)));
  const auto granularity = static_cast<Granularity>(dice.below(5));
  fp8.scaling = scaling_of(granularity, dice.among({32, 64, 128}));
  problem.scale_format = dice.below(4) == 0 ? ScaleFormat::ue8m0 : ScaleFormat::fp32;
  problem.recipe = static_cast<Recipe>(dice.below(6));
  problem.static_scale = fp8.scaling.is_tensor() && dice.below(3) == 0;
  fp8.scale_type = dice.below(4) == 0 ? element_of(problem.wide) : Element::fp32;
  fp8.scale_strides = dice.among<Strides>({{fp8.grid().columns, 1}, {1, fp8.grid().rows + 3}});
  problem.wide_stride = fp8.columns + dice.among({0, 0, 0, 3, 16});
  fp8.strides.row = dice.below(4) == 0 ? round_up(fp8.columns, 16) : problem.wide_stride;
  fp8.aligned = dice.below(5) != 0;
  return problem;
}

inline std::string describe(const QuantizeProblem& problem) {
  const Operand& fp8 = problem.fp8;
  return fmt::format(
      "{}x{} {} to {} with {}x{} scales, {}, {} in {}, static {}, strides {} and {}, aligned {}", fp8.rows,
      fp8.columns, name_of(problem.wide), name_of(problem.format()), fp8.grid().rows, fp8.grid().columns,
      name_of(problem.recipe), name_of(problem.scale_format), name_of(problem.scale_type()),
      problem.static_scale, problem.wide_stride, fp8.strides.row, fp8.aligned);
}

}  // namespace fp8bench::test
