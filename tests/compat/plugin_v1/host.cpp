// A version 1 plug-in that loads without a GPU, and declines every problem.
#include "fp8bench/plugin.h"

namespace {

template <class Problem>
void decline(const Problem* /*problem*/, const fp8bench_device* /*device*/, fp8bench_offer* offer) {
  offer->refusal = "it declines everything";
}

template <class Problem, class Buffers>
const char* fail(const Problem* /*problem*/, const fp8bench_device* /*device*/, const Buffers* /*buffers*/,
                 CUstream_st* /*stream*/) {
  return "it was launched although it declined";
}

}  // namespace

const fp8bench_plugin* fp8bench_get_plugin() {
  static const fp8bench_plugin kPlugin{FP8BENCH_PLUGIN_VERSION, "v1", decline, fail, decline, fail};
  return &kPlugin;
}
