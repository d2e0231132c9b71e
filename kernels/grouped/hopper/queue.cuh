// The queue through which a cluster's dealer tells all other warps their tiles.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/grouped/hopper/shared_layout.hpp"

namespace fp8bench::hopper::grouped {

class Queue {
 public:
  __device__ explicit Queue(uint32_t slots) : slots_(slots) {}

  // Comes before wait_for_set_up().
  __device__ void set_up(int thread) const {
    if (thread < 0 || thread > kQueueSlots) return;
    ptx::barrier_init(thread == kQueueSlots ? wanted() : slots_ + thread * kQueueSlotBytes + kBarrier, 1);
    ptx::publish_barriers();
  }

  // One thread calls this for each `rank` of the cluster.
  __device__ void push(int4 words, int rank) const {
    if (rank == 0) {
      ptx::store_int4(slot(), words);
      ptx::barrier_arrive_if(true, slot() + kBarrier);
    } else {
      ptx::send_int4(ptx::in_block(slot(), rank), words, ptx::in_block(slot() + kBarrier, rank));
    }
  }

  template <class Entry>
  __device__ Entry pop() {
    ptx::barrier_wait(slot() + kBarrier, count_ / kQueueSlots % 2);
    const int4 words = ptx::load_int4(slot());
    ++count_;
    return {words.x, words.y, words.z, words.w};
  }

  // The dealer's counterpart to pop(), after it has pushed to every rank.
  __device__ void move_on() { ++count_; }

  // One thread asks for more work, and the dealer waits for that. It has done so `asked` times before.
  __device__ void ask() const { ptx::barrier_arrive_if(true, wanted()); }
  __device__ void wait_until_asked(uint32_t asked) const { ptx::barrier_wait(wanted(), asked % 2); }

 private:
  static constexpr int kBarrier = sizeof(int4);  // within a slot

  [[nodiscard]] __device__ uint32_t slot() const { return slots_ + count_ % kQueueSlots * kQueueSlotBytes; }
  [[nodiscard]] __device__ uint32_t wanted() const { return slots_ + kBarrier + 8; }

  uint32_t slots_;
  uint32_t count_ = 0;
};

}  // namespace fp8bench::hopper::grouped
