#include "base/os/parallel.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

namespace fp8bench {
namespace {

TEST(Parallel, EveryTaskRunsOnce) {
  std::vector<int> runs(1000);
  in_parallel(std::ssize(runs), [&](int64_t index) { ++runs[index]; });
  EXPECT_EQ(runs, std::vector<int>(1000, 1));
}

TEST(Parallel, TheCallerGetsTheFirstFailure) {
  const auto fail_from_500 = [](int64_t index) {
    if (index == 500) throw std::range_error("the first");
    if (index > 500) throw std::logic_error("a later one");
  };
  EXPECT_THROW(in_parallel(1000, fail_from_500), std::range_error);
}

}  // namespace
}  // namespace fp8bench
