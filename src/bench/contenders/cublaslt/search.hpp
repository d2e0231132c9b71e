// Which of cuBLASLt's thousands of configurations are worth timing. Nothing here needs a GPU.
#pragma once

#include <vector>

#include "bench/contenders/cublaslt/config.hpp"

namespace fp8bench {

// What the search needs of a GPU.
class Trials {
 public:
  virtual ~Trials() = default;

  // Rough times, comparable between calls. One that cannot be launched takes for ever.
  virtual std::vector<double> time(const std::vector<CublasLtConfig>& configs) = 0;
  virtual bool is_right(const CublasLtConfig& config) = 0;
  // The share of the search's allowance that has been used.
  [[nodiscard]] virtual double spent() const = 0;
};

// Times every tile once, then varies one setting at a time for the best few. Returns the fastest that were
// right, for a closer race; none if none was.
std::vector<CublasLtConfig> search_configs(const CublasLtChoices& choices, Trials& trials);

}  // namespace fp8bench
