// Hopper's copy engine needs rows that start at multiples of 16 bytes. Other operands are first copied to a
// workspace, which costs far less than multiplying them without it.
#pragma once

#include "kernels/launch.hpp"

namespace fp8bench {

constexpr bool has_aligned_rows(const Operand& operand) {
  return operand.aligned && operand.strides.row * bytes_of(operand.type) % 16 == 0;
}

// The batches keep their scales.
constexpr Operand realigned(Operand operand) {
  operand.aligned = true;
  operand.strides.row = round_up(operand.columns, 128);
  if (operand.strides.batch != 0) operand.strides.batch = operand.rows * operand.strides.row;
  return operand;
}

constexpr Product realigned(Product problem) {
  problem.x = realigned(problem.x);
  problem.w = realigned(problem.w);
  return problem;
}

inline GemmVariant after_realigning(GemmVariant variant) {
  variant.realigns = false;
  return variant;
}

constexpr std::size_t realigned_bytes(const Operand& operand) {
  return round_up(operand.batches * operand.rows * realigned(operand).strides.row, 256);
}

Launch realign_launch(const Operand& operand, const std::uint8_t* values, void* to,
                      const LaunchOptions& options);

}  // namespace fp8bench
