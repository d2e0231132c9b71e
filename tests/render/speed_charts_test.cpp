// The chart of times, the lines of the others, and their axes.
#include "report/render/speed_charts.hpp"

#include "record/samples.hpp"
#include "report/render/scale.hpp"

namespace fp8bench::test {
namespace {

std::string tick_labels(const doc::Scale& scale) {
  std::string labels;
  for (const doc::Tick& tick : scale.ticks()) labels += tick.label + " ";
  return labels;
}

TEST(TimesChart, HasBarsForAFewCasesWithTheFastestFirst) {
  Report report = with_alone_times(gemm_report({10, 30}));
  report.rows.push_back(gemm_row(10, "plugin:mine", 22));
  const doc::Chart chart = times_chart(report);
  ASSERT_EQ(chart.panels.size(), 2);
  const auto& first = std::get<doc::Bars>(chart.panels[0]).bars;
  EXPECT_EQ(first.at(0).name + " " + first[0].label, "plugin:mine 22.00 µs, 1.14×");
  EXPECT_EQ(first.at(1).name + " " + first[1].label, "fp8bench 25.00 µs, 1.00×");
  EXPECT_EQ(first[1].segments.at(0).kind,
            std::get<doc::Bars>(chart.panels[1]).bars.at(0).segments.at(0).kind);
}

TEST(TimesChart, JoinsTheTimesOfOneShapeAndNoOthers) {
  Report report = gemm_report({1, 2, 4, 8});
  report.rows[6].fields[2].second = report.rows[7].fields[2].second = 512;
  const doc::Chart chart = times_chart(report);
  ASSERT_EQ(chart.panels.size(), 2);
  const doc::Series& ours = std::get<doc::Plot>(chart.panels[0]).series.at(0);
  ASSERT_EQ(ours.points.size(), 3);
  EXPECT_DOUBLE_EQ(ours.points[2].y, 14);
  EXPECT_TRUE(std::holds_alternative<doc::Bars>(chart.panels[1]));
  EXPECT_EQ(std::get<doc::Plot>(throughput_chart(report).panels.at(0)).series.at(0).mark, doc::Mark::dots);
}

TEST(TimesChart, PutsALoneContendersCasesInOnePanel) {
  Report report = gemm_report({1, 2});
  std::erase_if(report.rows, std::mem_fn(&Row::is_library));
  const doc::Chart chart = times_chart(report);
  ASSERT_EQ(chart.panels.size(), 1);
  EXPECT_EQ(std::get<doc::Bars>(chart.panels[0]).bars.at(1).name, "2x4096x4096/tensor/bf16");
}

TEST(Axes, FitTheirValues) {
  const doc::Scale sizes({1, 16, 17, 128}, {"M", true, true}, 0, 300);
  EXPECT_EQ(tick_labels(sizes), "1 16 128 ");
  EXPECT_LT(sizes.pixel(1), 20);
  EXPECT_GT(sizes.pixel(128), 280);
  EXPECT_EQ(tick_labels({{9, 60}, {"µs", true}, 200, 0}), "10 20 50 ");
  EXPECT_EQ(tick_labels({{1100, 1400}, {"TFLOPS", true}, 200, 0}), "1100 1150 1200 1250 1300 1350 1400 ");
  EXPECT_EQ(tick_labels({{0, 21}, {"µs"}, 200, 0}), "0 5 10 15 20 ");
}

TEST(Axes, HoldOneValueOrNone) {
  for (const bool logarithmic : {false, true}) {
    for (const std::vector<double>& values :
         {std::vector<double>{}, {0}, {7}, {7, 7 + 1e-12}, {1e-90, 1e90}}) {
      const doc::Scale scale(values, {"", logarithmic}, 0, 300);
      EXPECT_FALSE(scale.ticks().empty());
      for (const doc::Tick& tick : scale.ticks()) EXPECT_NEAR(tick.pixel, 150, 150.001);
    }
  }
}

}  // namespace
}  // namespace fp8bench::test
