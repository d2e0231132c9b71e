// Who won a run, and by how much.
#pragma once

#include <string>
#include <vector>

#include "report/record/record.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {

// The leader against one rival, over the cases in which both have a sound time.
struct Lead {
  std::string rival;
  MedianEstimate speedup;
  std::size_t cases = 0;
  std::size_t ahead = 0;  // the cases in which it is clearly so
  std::size_t behind = 0;
};

struct Standings {
  std::string leader;
  std::vector<Lead> leads;  // the nearest rival first; none if no two contenders shared a case

  // Whether the leader is clearly ahead of every rival.
  [[nodiscard]] bool is_decided() const;
};

// Contenders may have run different cases, so they meet in pairs, on those that they share.
Standings standings_of(const Report& report);

}  // namespace fp8bench
