// Lets the host's inner loops use the widest vector instructions that the machine has.
#pragma once

// A function with this is compiled once for each set of instructions, with all that it calls inlined, and the
// loader picks one. None fuses a multiplication with an addition, so all give the same bits.
#if defined(__x86_64__) && __GNUC__ >= 12
#define FP8BENCH_VECTORIZED \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define FP8BENCH_VECTORIZED [[gnu::flatten]]
#endif
