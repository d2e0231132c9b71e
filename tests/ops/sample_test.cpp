#include "weights/sample.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace fp8bench {
namespace {

class Sample : public testing::Test {
 protected:
  Sample() { std::iota(values.begin(), values.end(), 0.0F); }

  OwnedMatrix of(Granularity granularity, int64_t most_elements) const {
    return sample_for_quantizing(whole, granularity, most_elements).value();
  }

  std::vector<float> values = std::vector<float>(600 * 4);
  Matrix whole = dense_matrix(values.data(), Element::fp32, 600, 4);
};

TEST_F(Sample, LeavesASmallMatrixWhole) {
  EXPECT_FALSE(sample_for_quantizing(whole, Granularity::row, whole.size()));
  whole.rows = 200;
  EXPECT_FALSE(sample_for_quantizing(whole, Granularity::block, 1));
}

TEST_F(Sample, KeepsWholeRowsColumnsAndBlocks) {
  const OwnedMatrix rows = of(Granularity::row, 12);
  ASSERT_EQ(rows.view.size(), 3 * 4);
  EXPECT_EQ(rows.view.at(2, 3), whole.at(400, 3));
  const OwnedMatrix columns = of(Granularity::column, 1200);
  ASSERT_EQ(columns.view.size(), 600 * 2);
  EXPECT_EQ(columns.view.at(599, 1), whole.at(599, 2));
  const OwnedMatrix blocks = of(Granularity::block, 1100);
  ASSERT_EQ(blocks.view.size(), 256 * 4);
  EXPECT_EQ(blocks.view.at(127, 0), whole.at(127, 0));
  EXPECT_EQ(blocks.view.at(128, 0), whole.at(256, 0));
}

TEST_F(Sample, HoldsTheElementThatSetsATensorsScale) {
  values[333 * 4 + 1] = -1e6F;
  values[555 * 4] = NAN;
  EXPECT_EQ(of(Granularity::tensor, 12).view.at(1, 1), -1e6F);
}

}  // namespace
}  // namespace fp8bench
