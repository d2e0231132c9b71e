// The thread that claims a block's jobs and loads their w.
#pragma once

#include "kernels/grouped/hopper/queue.cuh"
#include "kernels/moe/jobs.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::moe {

using hopper::grouped::Queue;

template <bool kScaled>
class Dealer {
 public:
  __device__ Dealer(const Arguments& arguments, const Routes& routes, const Ring& ring, const Queue& queue)
      : arguments_(arguments),
        routes_(routes),
        queue_(queue),
        ring_(ring),
        oldest_(ring),
        room_(arguments.plan.stages_in_flight) {}

  // `job` is what `claim` is if it is one of the first product's.
  __device__ void deal(Claim claim, Job job) {
    const Plan& plan = arguments_.plan;
    unsigned* counter = arguments_.workspace + kJobsClaimed;
    const int groups = routes_.group_count;
    for (; job.group < groups; job = job_of<0>(plan, claim.number())) {
      start<0>(job);
      claim = Claim::from(counter);
    }
    const int of_first = groups * plan.cuts[0].units * plan.cuts[0].splits;
    for (int asked = 0; (job = job_of<1>(plan, claim.number() - of_first)).group < groups; ++asked) {
      start<1>(job);
      // Jobs that cannot begin yet are left to other blocks, or the first to be free would take them all.
      queue_.wait_until_asked(asked);
      claim = Claim::from(counter);
    }
    queue_.push({-1}, 0);
    claim.end(counter, of_first + groups * plan.cuts[1].units * plan.cuts[1].splits);
  }

 private:
  template <int kProduct>
  __device__ void start(const Job& job) {
    queue_.push({job.product, job.group, job.unit, job.split}, 0);
    queue_.move_on();
    const Run run = run_of<kProduct>(arguments_, job);
    for_each_tile<kProduct>(arguments_, first_tile<kProduct>(arguments_, routes_, job),
                            [&](const Tile& tile) { load(arguments_.gemms[kProduct], tile, run); });
  }

  __device__ void load(const Gemm& gemm, const Tile& tile, Run run) {
    using namespace hopper::grouped;
    const WBox box(gemm, tile);
    const int skew = skew_of(first_w_scale<kScaled>(gemm, tile));
    const ScaleRun scales = w_scale_run<kScaled>(gemm, tile);
#pragma unroll 1
    for (int k_block = run.begin; k_block < run.end; ++k_block) {
      const uint32_t full = ring_.full(ring_.stage());
      const bool with_scales = kScaled || k_block == run.end - 1;
      wait_for_room();
      ptx::barrier_expect_bytes(full, box.rows * kTileK + (with_scales ? scales.bytes : 0));
      ptx::load_box(box.map, k_block * kTileK, box.first_row, ring_.operands(), full,
                    ptx::evict_first_policy());
      if (with_scales) {
        ptx::load_bytes(scales.from + (kScaled ? (skew + k_block) & -Stage::kWScaleColumns : 0), scales.bytes,
                        ring_.scales() + Stages::kWScaleOffset, full);
      }
      ring_.advance();
    }
  }

  // A few stages in flight keep memory busy. More would only queue up in front of L2, and the results that
  // blocks pass on would wait behind them.
  __device__ void wait_for_room() {
    ring_.wait_until_empty();
    if (room_ > 0) {
      --room_;
    } else {
      oldest_.wait_until_full();
      oldest_.advance();
    }
  }

  const Arguments& arguments_;
  const Routes& routes_;
  Queue queue_;
  Ring ring_;
  Ring oldest_;  // at the first stage that may still be in flight
  int room_;
};

}  // namespace fp8bench::moe
