#include "commands/bringup/cuda/burn.hpp"

#include <gtest/gtest.h>

#include "bench/device/device.hpp"

namespace fp8bench::bringup {
namespace {

// The burn of both kinds, with a short K.
class GpuBurn : public testing::TestWithParam<BurnKind> {
 protected:
  void SetUp() override {
    const GpuList list = list_gpus();
    if (list.gpus.empty() || !list.gpus[0].has_fp8()) GTEST_SKIP() << "needs a GPU with FP8";
    gpu_ = list.gpus[0];
    if (GetParam() == BurnKind::hopper && gpu_.info.sm != 90) GTEST_SKIP() << "needs sm_90";
    use_gpu(gpu_);
    plan_ = plan_burn(GetParam(), gpu_.limits, 256);
    for (int seed = 0; seed < kBurnSeeds; ++seed) data_.push_back(make_burn_data(plan_, seed));
  }

  Corruption burn(std::optional<int> injected_sm = std::nullopt) {
    Burn burn(plan_, data_, injected_sm);
    do {
      EXPECT_GT(burn.run(0.01, Burn::Checking::on, [] {}), 0);
    } while (burn.corruption().passes < 24);
    return burn.corruption();
  }

  static void flip_bit(const DeviceBuffer& buffer, std::size_t byte, int bit) {
    const auto flipped = static_cast<std::uint8_t>(download(buffer.data() + byte, 1)[0] ^ 1 << bit);
    upload(buffer.data() + byte, {flipped});
  }

  Gpu gpu_;
  BurnPlan plan_;
  std::vector<BurnData> data_;
};

TEST_P(GpuBurn, AHealthyGpuMatchesTheModelOnEverySm) {
  for (int seed = 0; seed < kBurnSeeds; ++seed) {
    EXPECT_EQ(verify_on_host(plan_, data_[seed], seed).status, Status::pass);
  }
  const Corruption found = burn();
  EXPECT_EQ(found.mismatches, 0);
  EXPECT_EQ(found.sms_covered, gpu_.info.sm_count);
  EXPECT_GE(found.least_sms_per_tile, 2);
}

TEST_P(GpuBurn, LargeInjectionNamesItsSm) {
  for (const int sm : {0, gpu_.info.sm_count / 8 + 1, gpu_.info.sm_count - 1}) {
    const Corruption found = burn(sm);
    ASSERT_EQ(found.faulty_sms.size(), 1U) << sm;
    EXPECT_EQ(found.faulty_sms[0].sm, sm);
    EXPECT_EQ(found.faulty_sms[0].wrong_tiles, found.faulty_sms[0].computed_tiles);
    EXPECT_EQ(found.mismatches, found.faulty_sms[0].wrong_tiles);
    EXPECT_EQ(found.faulty_place_count + found.untraced_tiles, 0);
  }
}

TEST_P(GpuBurn, LargeFlippedBitInMemoryIsNoSmsFault) {
  flip_bit(data_[1].expected, data_[1].expected.bytes() - sizeof(float), 0);
  const Corruption found = burn();
  EXPECT_TRUE(found.faulty_sms.empty());
  ASSERT_EQ(found.faulty_places.size(), 1U);
  const Mismatch& first = found.faulty_places[0].first;
  EXPECT_EQ(std::tuple(first.seed, first.row, first.column),
            std::tuple(1, plan_.problem.m() - 1, plan_.problem.n() - 1));
  EXPECT_EQ(first.expected_bits ^ first.found_bits, 1);
}

TEST_P(GpuBurn, LargeWrongExpectationIsCaughtByTheHost) {
  flip_bit(data_[0].expected, 0, 0);
  EXPECT_EQ(verify_on_host(plan_, data_[0], 0).status, Status::fail);
}

INSTANTIATE_TEST_SUITE_P(Gpu, GpuBurn, testing::Values(BurnKind::hopper, BurnKind::portable),
                         [](const auto& test) {
                           return test.param == BurnKind::hopper ? "hopper" : "portable";
                         });

}  // namespace
}  // namespace fp8bench::bringup
