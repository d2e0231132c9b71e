// The host's backend for a sample whose rows stand for different numbers of others.
#pragma once

#include "numerics/backend/backend.hpp"
#include "numerics/sample/row_sample.hpp"

namespace fp8bench {

// The errors and shares that its surveys give are estimates for the whole. `of_x` weights a GEMM's rows, and
// `of_w` its columns and the rows of a round trip.
class WeightedBackend final : public Backend {
 public:
  WeightedBackend(RowSample of_x, RowSample of_w) : of_x_(std::move(of_x)), of_w_(std::move(of_w)) {}

  Memory allocate(std::size_t bytes) override { return host_backend().allocate(bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override { host_backend().copy(to, from, bytes); }
  std::size_t cache_bytes() override { return host_backend().cache_bytes(); }
  Facts run(const Job& job) override;

 private:
  RowSample of_x_;
  RowSample of_w_;
};

}  // namespace fp8bench
