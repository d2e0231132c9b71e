// The fixture of tests that need a GPU.
#pragma once

#include <gtest/gtest.h>

#include "../edge_cases.hpp"
#include "base/core/errors.hpp"
#include "bench/contenders/contenders.hpp"

namespace fp8bench::test {

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu_ = find_gpu(list_gpus(), "auto");
    } catch (const CannotRun& error) {
      GTEST_SKIP() << error.what();
    }
    use_gpu(gpu_);
  }

  [[nodiscard]] std::unique_ptr<Runner> runner_with(RunOptions options,
                                                    const Contenders& plugins = {}) const {
    options.contenders_of = choose_contenders({gpu_.limits, options.timing.dependent_launch}, plugins);
    return make_runner(gpu_, options);
  }

  static std::vector<Row> run(Runner& runner, const Case& spec) {
    return runner.run(spec, [](const std::string&) {}, {});
  }

  // cuBLASLt has row and block scales, and the model is exact, on Hopper alone.
  [[nodiscard]] bool on_hopper() const { return gpu_.info.sm == 90; }

  Gpu gpu_;
};

}  // namespace fp8bench::test
