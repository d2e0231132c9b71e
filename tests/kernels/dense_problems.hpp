// Problems of e4m3 matrices without padding.
#pragma once

#include "kernels/problems.hpp"

namespace fp8bench::test {

inline Product dense_product(int64_t m, int64_t n, int64_t k, Scaling of_x = {}, Scaling of_w = {},
                             WideType out_type = WideType::bf16) {
  return product_of(as_factor(operand_of(Element::e4m3, m, k, of_x)),
                    as_factor(operand_of(Element::e4m3, n, k, of_w)), out_type);
}

inline QuantizeProblem dense_problem(int64_t rows, int64_t columns, Scaling scaling,
                                     WideType wide = WideType::bf16) {
  return {operand_of(Element::e4m3, rows, columns, scaling), columns, wide};
}

}  // namespace fp8bench::test
