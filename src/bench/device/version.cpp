#include "bench/device/version.hpp"

#include "commit.hpp"

namespace fp8bench {

ToolInfo build_version() { return {.version = FP8BENCH_VERSION, .commit = FP8BENCH_COMMIT}; }

}  // namespace fp8bench
