// Which results are tried again on other values, and on what. Nothing here needs a GPU.
#pragma once

#include "bench/runner/runner.hpp"

namespace fp8bench {

// Whether a row that has passed on its case's data is still in doubt. A weak check always leaves one. So does
// any plug-in, and a kernel of ours whose work is steered by integers that a captured graph must read anew.
bool is_in_doubt(const Row& row, const Pipeline& pipeline, RunDepth depth);

// The same problem on generated `data`, with a seed that is `seed_step` further. Where a tolerance alone
// judges plug-ins, it `keeps_a_tolerance` that holds for any data.
Case with_other_values(Case spec, Data data, int seed_step, bool keeps_a_tolerance = false);

// Whether a launch on the inputs that it has just seen is so much quicker that it may have left out work.
bool looks_remembered(double first_us, double repeated_us);
// Likewise for a turn through the copies within the timed graph, beside a graph that has only that turn.
bool looks_thinned(double lone_turn_us, double timed_turn_us);

}  // namespace fp8bench
