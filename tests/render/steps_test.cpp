// The times of a layer's steps, in their chart.
#include <gtest/gtest.h>

#include "../record/samples.hpp"
#include "report/render/charts.hpp"
#include "report/render/writers.hpp"

namespace fp8bench::test {
namespace {

TEST(StepsChart, DrawsEachContendersStepsOnOneScale) {
  Report report = gemm_report({16, 32});
  EXPECT_TRUE(steps_chart(report).panels.empty());
  report.rows[0].steps = {{"norm", 1}, {"GEMM <+> SwiGLU", 4}};
  report.rows[1].steps = {{"norm", 2}, {"GEMM", 8}};
  const doc::Chart chart = steps_chart(report);
  ASSERT_EQ(chart.panels.size(), 1);
  const std::string svg = doc::to_svg(chart);
  EXPECT_TRUE(has(svg, R"(x="31.0" y="36" width="124.0")"));
  EXPECT_TRUE(has(svg, R"(x="62.0" y="70" width="248.0")"));
  EXPECT_TRUE(has(svg, "GEMM &lt;+&gt; SwiGLU: 4.0 µs"));
  EXPECT_TRUE(has(svg, ">10.0 µs<"));
}

}  // namespace
}  // namespace fp8bench::test
