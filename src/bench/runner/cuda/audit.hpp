// Watches what a plug-in enqueues while a graph captures it.
#pragma once

#include <stdexcept>
#include <vector>

#include "kernels/launch.hpp"

namespace fp8bench {

// The graph would not do the work of all its launches.
class LeftOutWork : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The same launches, for capture only. Each throws LeftOutWork if it adds nothing to the graph, or less than
// it did before, and says of any other failure that it came from being captured.
std::vector<Launch> audited(std::vector<Launch> launches);

}  // namespace fp8bench
