// Which experts a case's tokens pick.
#pragma once

#include <cstdint>
#include <vector>

#include "base/core/case.hpp"

namespace fp8bench {

// Routing draws each pick on the host, so their number is limited.
inline constexpr int64_t kMaxPicks = int64_t{1} << 26;

// `top_k` different experts for each token in turn. Those from local_experts() on are other GPUs'.
std::vector<std::int32_t> token_picks(const Case& spec);

// The rows of each of this GPU's experts.
std::vector<int64_t> expert_counts(const Case& spec);

struct ExpertLoad {
  int64_t rows = 0;
  int64_t active_experts = 0;
  int64_t most_rows = 0;
};

ExpertLoad load_of(const std::vector<int64_t>& counts);

}  // namespace fp8bench
