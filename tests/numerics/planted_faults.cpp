#include "numerics/planted_faults.hpp"

#include <functional>

#include "numerics/judge/expectations.hpp"

namespace fp8bench::test {

void Imitation::run() const { Expectations(host_backend(), inputs).write_model(arithmetic, out); }

const Matrix& Imitation::own(Matrix& view) {
  const OwnedMatrix copy = allocate_matrix(host_backend(), view.type, view.rows, view.columns);
  convert(host_backend(), view, copy.view);
  memory_.push_back(copy.memory);
  return view = copy.view;
}

namespace {

void fill(const Matrix& matrix, const std::function<float(int64_t, int64_t)>& value) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column) matrix.set(row, column, value(row, column));
  }
}

void any_case(Case& /*spec*/) {}

void use_block_scales(Case& spec) {
  spec.granularity = spec.weight_granularity = Granularity::block;
  spec.accumulate = Accumulate::precise;
  spec.m = std::max<int64_t>(spec.m, 2);
}

void use_other_blocks_scale(Imitation& kernel, Dice& dice) {
  Matrix& scales = dice.below(2) == 0 ? kernel.inputs.x.scales : kernel.inputs.w.scales;
  const Matrix right = scales;
  const int blocks = static_cast<int>(scales.columns);
  const int wrong = dice.below(blocks);
  const int source = (wrong + 1 + dice.below(blocks - 1)) % blocks;
  const int kind = dice.below(4);
  fill(kernel.own(scales), [&](int64_t row, int64_t block) {
    if (kind == 0) return right.at(row, 0);
    if (kind == 1) return right.at(row, std::max<int64_t>(block - 1, 0));
    return right.at(row, block == wrong ? source : block);
  });
  kernel.run();
}

void drop_tail(Imitation& kernel, Dice& dice) {
  const int64_t k = kernel.inputs.x.values.columns;
  kernel.inputs.x.values.columns = kernel.inputs.w.values.columns =
      dice.among({k - 1, (k - 1) / 32 * 32, (k - 1) / 128 * 128, k - 1 - dice.below(100)});
  kernel.run();
}

void read_past_k(Imitation& kernel, Dice& dice) {
  const int64_t length = round_up(kernel.inputs.x.values.columns, dice.among({32, 64, 128}));
  for (Matrix* values : {&kernel.inputs.x.values, &kernel.inputs.w.values}) {
    const Matrix right = *values;
    *values = {right.data, right.type, right.rows, length, 0, 0};
    fill(kernel.own(*values), [&](int64_t row, int64_t k) {
      const int64_t at = row * right.columns + k;
      return at < right.size() ? right.at(at / right.columns, at % right.columns) : 3;
    });
  }
  kernel.run();
}

void transpose_scales(Imitation& kernel, Dice& dice) {
  const bool of_w = kernel.inputs.w.scales.rows > 1 && dice.below(2) == 0;
  Matrix& scales = of_w ? kernel.inputs.w.scales : kernel.inputs.x.scales;
  kernel.own(scales);
  scales.row_stride = 1;
  scales.column_stride = scales.rows;
  kernel.run();
}

void round_scales(Imitation& kernel, Dice& dice) {
  const int kind = dice.below(3);
  for (Matrix* scales : {&kernel.inputs.x.scales, &kernel.inputs.w.scales}) {
    fill(kernel.own(*scales), [&](int64_t row, int64_t column) {
      const float scale = scales->at(row, column);
      if (kind == 0) return round_to(Element::bf16, scale);
      return std::exp2(kind == 1 ? std::floor(std::log2(scale)) : std::ceil(std::log2(scale)));
    });
    if (dice.below(2) == 0) break;
  }
  kernel.run();
}

void add_gain(Imitation& kernel, Dice& dice) {
  const float gain = dice.among({1.2F, 0.5F, 2.0F, 1.03F, -1.0F, 0.9F});
  kernel.run();
  fill(kernel.out, [&](int64_t row, int64_t column) { return kernel.out.at(row, column) * gain; });
}

void sum_in_bf16(Imitation& kernel, Dice& dice) {
  const int64_t length = dice.among({32, 64, 128});
  const Factors factors{kernel.inputs.x, kernel.inputs.w, kernel.inputs.bias.value_or(Matrix{})};
  const OwnedMatrix part =
      allocate_matrix(host_backend(), Element::fp32, kernel.out.rows, kernel.out.columns);
  const OwnedMatrix sum = allocate_matrix(host_backend(), Element::bf16, kernel.out.rows, kernel.out.columns);
  for (int64_t k = 0; k < factors.k(); k += length) {
    GemmInputs tile{{factors.x.values}, {factors.w.values}};
    for (Matrix* values : {&tile.x.values, &tile.w.values}) {
      values->data = static_cast<const char*>(values->data) + k;
      values->columns = std::min(length, factors.k() - k);
    }
    Expectations(host_backend(), tile).write_model({kernel.arithmetic.core}, part.view);
    fill(sum.view, [&](int64_t row, int64_t column) {
      return std::fma(part.view.at(row, column) * factors.x.scale_at(row, k), factors.w.scale_at(column, k),
                      sum.view.at(row, column));
    });
  }
  fill(kernel.out,
       [&](int64_t row, int64_t column) { return sum.view.at(row, column) + factors.addend(row, column); });
}

const PlantedFault kPlantedFaults[] = {
    {"k_block_scale", use_block_scales, use_other_blocks_scale},
    {"k_tail_dropped", any_case, drop_tail},
    {"k_tail_unmasked",
     [](Case& spec) {
       spec.m = std::max<int64_t>(spec.m, 2);
       if (spec.k % 32 == 0) spec.k += 16;
     },
     read_past_k},
    {"scales_transposed", use_block_scales, transpose_scales},
    {"scales_exchanged",
     [](Case& spec) {
       spec.granularity = spec.weight_granularity = Granularity::row;
       spec.m = spec.n = spec.m + 4;
     },
     [](Imitation& kernel, Dice& /*dice*/) {
       std::swap(kernel.inputs.x.scales, kernel.inputs.w.scales);
       kernel.run();
     }},
    {"scales_rounded", any_case, round_scales},
    {"bias_missing", [](Case& spec) { spec.bias = true; },
     [](Imitation& kernel, Dice& /*dice*/) {
       kernel.inputs.bias.reset();
       kernel.run();
     }},
    {"gain", any_case, add_gain},
    {"narrow_sum", any_case, sum_in_bf16},
    {"fast_accumulation",
     [](Case& spec) {
       if (spec.granularity == Granularity::block)
         spec.granularity = spec.weight_granularity = Granularity::row;
       spec.accumulate = Accumulate::precise;
       spec.m += 8;
       spec.k += 256;
     },
     [](Imitation& kernel, Dice& /*dice*/) {
       kernel.arithmetic = {.accumulate = Accumulate::fast};
       kernel.run();
     }},
};

}  // namespace

std::span<const PlantedFault> planted_faults() { return kPlantedFaults; }

}  // namespace fp8bench::test
