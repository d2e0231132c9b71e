// The cases over which every variant in the catalog is run.
#pragma once

#include <string>
#include <vector>

#include "base/core/case.hpp"

namespace fp8bench::test {

Case gemm_case(int64_t m, int64_t n, int64_t k, Granularity granularity = Granularity::tensor);
Case quantizer_case(const std::string& op, int64_t m, int64_t k, Granularity granularity);

// Awkward shapes in every mode, each asking for all variants.
std::vector<Case> edge_cases();
// The few and small of the same kind, for compute-sanitizer's racecheck.
std::vector<Case> small_cases();
// With more tiles than a GPU has SMs, so that a persistent block takes several.
std::vector<Case> large_cases();

// The variants, as "op fp8bench:NAME", that are not among `covered`.
std::vector<std::string> variants_missing_from(const std::vector<std::string>& covered);
std::string variant_key(const std::string& op, const std::string& kernel);

}  // namespace fp8bench::test
