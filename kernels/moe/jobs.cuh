// The jobs of the one-launch layer.
//
// One counter deals the jobs out, all of the first product before any of the second. A job waits only for
// earlier ones, and those belong to blocks that are already running. So the kernel ends with any number of
// blocks on the GPU at a time.
#pragma once

#include "kernels/moe/routes.cuh"

namespace fp8bench::moe {

struct Job {
  int product;  // negative after the last job
  int group;
  int unit;
  int split;
};

// `number` counts from the product's first job.
template <int kProduct>
__device__ Job job_of(const Plan& plan, int number) {
  const Cut& cut = plan.cuts[kProduct];
  const int units = cut.by_splits.divide(number), group = cut.by_units.divide(units);
  return {kProduct, group, units - group * cut.units, number - units * cut.splits};
}

// A job's K blocks, as k_split_begin() gives them.
struct Run {
  int begin;
  int end;
};

template <int kProduct>
__device__ Run run_of(const Arguments& arguments, const Job& job) {
  const Divisor& by_splits = arguments.plan.cuts[kProduct].by_splits;
  const int k_blocks = arguments.gemms[kProduct].k_blocks;
  return {by_splits.divide(k_blocks * job.split), by_splits.divide(k_blocks * (job.split + 1))};
}

template <int kProduct>
__device__ Tile first_tile(const Arguments& arguments, const Routes& routes, const Job& job) {
  const Group group = routes.groups[job.group];
  return {static_cast<int>(group.expert), static_cast<int>(group.first), static_cast<int>(group.rows),
          job.unit * arguments.plan.cuts[kProduct].unit_step};
}

template <int kProduct, class Visit>
__device__ void for_each_tile(const Arguments& arguments, Tile tile, Visit visit) {
  const Cut& cut = arguments.plan.cuts[kProduct];
  const int end = min(tile.n + cut.tiles * cut.tile_step, arguments.gemms[kProduct].n);
#pragma unroll 1
  for (; tile.n < end; tile.n += cut.tile_step) visit(tile);
}

}  // namespace fp8bench::moe
