#include "commands/bringup/attribution.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <set>

#include "commands/bringup/burn_plan.hpp"

namespace fp8bench::bringup {
namespace {

constexpr int kSms = 132;
constexpr int kTiles = 264;
constexpr int kSlots = kSms + 1;

// Deals the tiles out as the burn does, and counts those for which `is_wrong(pass, tile, sm)`.
Tally simulate(const std::function<bool(int, int, int)>& is_wrong, int passes = kBurnSeeds * kSms) {
  Tally tally{kSms, kSlots, std::vector<std::uint32_t>(kTiles * kSlots),
              std::vector<std::uint32_t>(kTiles * kSlots)};
  for (int tile = 0; tile < kTiles; ++tile) {
    tally.first_of_tile.push_back({.row = tile});
    for (int pass = 0; pass < passes; ++pass) {
      const int sm = (tile + rotation_of_pass(pass, kSms)) % kSms;
      ++tally.computed[tile * kSlots + sm];
      if (is_wrong(pass, tile, sm)) ++tally.wrong[tile * kSlots + sm];
    }
  }
  return tally;
}

std::set<int> blamed_sms(const Corruption& found) {
  std::set<int> sms;
  for (const FaultySm& faulty : found.faulty_sms) sms.insert(faulty.sm);
  return sms;
}

void expect_culprits(const Tally& tally, const std::set<int>& sms, int places, int untraced) {
  const Corruption found = trace_errors(tally);
  EXPECT_EQ(blamed_sms(found), sms);
  EXPECT_EQ(found.faulty_place_count, places);
  EXPECT_EQ(found.untraced_tiles, untraced);
}

TEST(Attribution, MemoryIsNotBlamedForTilesOfUnknownSms) {
  Tally tally = simulate([](int, int, int) { return false; });
  tally.computed[7 * kSlots + kSms] = tally.wrong[7 * kSlots + kSms] = 50;
  ++tally.wrong[7 * kSlots + 3];
  expect_culprits(tally, {}, 0, 51);
}

TEST(Attribution, AHealthyGpuIsCoveredAndBlameless) {
  const Corruption found = trace_errors(simulate([](int, int, int) { return false; }));
  EXPECT_EQ(found.sms_covered, kSms);
  EXPECT_EQ(found.least_sms_per_tile, kSms);
  EXPECT_TRUE(found.idle_sms.empty() && found.faulty_sms.empty() && found.faulty_places.empty());
  EXPECT_FALSE(found.example);
}

TEST(Attribution, AnIdleSmIsNamed) {
  Tally tally = simulate([](int, int, int) { return false; });
  for (int tile = 0; tile < kTiles; ++tile)
    std::swap(tally.computed[tile * kSlots + 88], tally.computed[tile * kSlots + kSms]);
  const Corruption found = trace_errors(tally);
  EXPECT_EQ(found.sms_covered, kSms - 1);
  EXPECT_EQ(found.idle_sms, std::vector{88});
}

TEST(Attribution, ErrorsThatFollowAnSmNameIt) {
  for (const int bad : {0, 17, 131}) {
    expect_culprits(simulate([&](int, int, int sm) { return sm == bad; }), {bad}, 0, 0);
  }
  expect_culprits(simulate([](int, int, int sm) { return sm == 17; }, 4), {17}, 0, 0);
  // A whole GPC; a fault that shows only twice; one that needs a particular tile's data.
  expect_culprits(simulate([](int, int, int sm) { return sm < 16; }),
                  {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, 0, 0);
  expect_culprits(
      simulate([](int pass, int tile, int sm) { return sm == 9 && tile < kSms && pass % 200 == 7; }), {9}, 0,
      0);
  expect_culprits(simulate([](int, int tile, int sm) { return sm == 9 && tile == 40; }), {9}, 0, 0);
}

TEST(Attribution, ErrorsThatStayInPlaceNameMemory) {
  const Corruption found = trace_errors(simulate([](int, int tile, int) { return tile == 77; }));
  ASSERT_EQ(found.faulty_places.size(), 1U);
  EXPECT_EQ(found.faulty_places[0].first.row, 77);
  EXPECT_EQ(found.faulty_places[0].sms, kSms);
  EXPECT_TRUE(found.faulty_sms.empty());
  // A bad byte in one seed's w spoils a column of tiles, and so reaches every SM.
  expect_culprits(simulate([](int pass, int tile, int) { return pass % kBurnSeeds == 1 && tile % 4 == 2; }),
                  {}, kTiles / 4, 0);
}

TEST(Attribution, AnSmAndMemoryAreToldApartAtOnce) {
  expect_culprits(simulate([](int, int tile, int sm) { return tile == 77 || sm == 5; }), {5}, 1, 0);
}

TEST(Attribution, ErrorsWithoutAPatternBlameNothing) {
  expect_culprits(simulate([](int pass, int tile, int) { return pass == 3 && tile == 8; }), {}, 0, 1);
  expect_culprits(simulate([](int, int, int) { return true; }, 6), {}, 0, 6 * kTiles);
  std::mt19937 random(1);
  for (const unsigned one_in : {3U, 100U, 1000U, 10000U}) {
    const Corruption found = trace_errors(simulate([&](int, int, int) { return random() % one_in == 0; }));
    EXPECT_TRUE(found.faulty_sms.empty() && found.faulty_places.empty()) << one_in;
    EXPECT_GT(found.untraced_tiles, 0);
  }
}

TEST(BurnPlan, EverySeedMeetsEveryRotationAndEachPassMovesTheTiles) {
  for (const int sms : {16, 78, 114, 132, 148}) {
    std::set<std::pair<int, int>> met;
    for (int pass = 0; pass < kBurnSeeds * sms; ++pass) {
      met.emplace(pass % kBurnSeeds, rotation_of_pass(pass, sms));
      EXPECT_NE(rotation_of_pass(pass, sms), rotation_of_pass(pass + 1, sms));
    }
    EXPECT_EQ(std::ssize(met), kBurnSeeds * sms);
  }
}

TEST(BurnPlan, EveryGpuGetsAKernelThatCanReachAllItsSms) {
  const DeviceLimits ada{
      .sm = 89, .sm_count = 142, .shared_bytes_per_sm = 102400, .shared_bytes_per_block = 101376};
  for (const BurnPlan& plan :
       {plan_burn(BurnKind::hopper, {}), plan_burn(BurnKind::hopper, {.sm_count = 114}),
        plan_burn(BurnKind::hopper, {.sm_count = 16}), plan_burn(BurnKind::portable, ada)}) {
    EXPECT_EQ(plan.variant.arithmetic.instruction == Instruction::native, plan.kind == BurnKind::hopper);
    EXPECT_EQ(plan.variant.cluster_m, 1);
    EXPECT_EQ(plan.variant.tile_n % 4, 0) << "the comparison loads four elements at a time";
    EXPECT_GE(plan.tiles(), plan.device.sm_count);
  }
  EXPECT_EQ(
      describe_method(plan_burn(BurnKind::hopper, {}), 60),
      "8448x1024x32768 by persistent-128x256 on full-range data for 60 s");  // as released baselines have it
}

TEST(BurnPlan, InputsAreSignedAndSpanTheFormat) {
  std::set<std::uint32_t> codes;
  for (int step = -8000; step <= 1600; ++step) {
    for (const float sign : {-1.0F, 1.0F})
      codes.insert(burn_input(BurnKind::hopper, sign * std::exp2(static_cast<float>(step) / 400), 0));
  }
  EXPECT_EQ(codes.size(), 254U) << "all but the two NaNs";
}

TEST(BurnPlan, ExactInputsAreSmallIntegersTimesTheRowsPowerOfTwo) {
  for (int row = 0; row < 26; ++row) {
    const float unit = decode(Element::e4m3, burn_input(BurnKind::portable, 0.5F, row));
    std::set<float> multiples;
    for (int step = -600; step <= 600; ++step) {
      multiples.insert(
          decode(Element::e4m3, burn_input(BurnKind::portable, static_cast<float>(step) / 100, row)) / unit);
    }
    EXPECT_EQ(multiples, (std::set<float>{-4, -3, -2, -1, 0, 1, 2, 3, 4})) << row;
    EXPECT_EQ(unit, binade_of(unit));
  }
}

}  // namespace
}  // namespace fp8bench::bringup
