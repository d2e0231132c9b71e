// Which of a layer's steps our kernels do at once.
#include <gtest/gtest.h>

#include "config/plan.hpp"
#include "ops/operation.hpp"

namespace fp8bench::test {
namespace {

// The variants of the launches, with the K splits that each product declares.
std::string launches_of(const std::string& keys, const DeviceLimits& device = {}) {
  const Case spec = parse_plan(R"({"op": "moe", "granularity": "block", "sweeps": [{)" + keys + "}]}",
                               {.config = "moe.json"})
                        .cases.front();
  const Pipeline pipeline = operation_named(spec.op).pipeline(spec);
  const auto shortcuts = pipeline.shortcuts({device});
  std::string text;
  for (const auto& step : pipeline.steps) {
    const StepOffer offer =
        shortcuts.contains(step.get()) ? shortcuts.at(step.get()) : step->own_offers({device}).front();
    if (!offer.refusal.empty()) return offer.refusal;
    EXPECT_EQ(offer.arithmetic.has_value(), step->product() != nullptr) << step->facts().kernel;
    if (!offer.is_deferred) text += offer.variant + " ";
  }
  return text;
}

const std::string kNarrowExperts = R"(, "experts": 256, "top_k": 8, "n": 256, "k": 7168)";

TEST(MoeShortcuts, FewTokensTakeOneLaunch) {
  for (const int tokens : {1, 3, 128})
    EXPECT_EQ(launches_of(R"("bias": true, "m": )" + std::to_string(tokens) + kNarrowExperts), "one-launch ");
  EXPECT_TRUE(launches_of(R"("granularity": "row", "m": 4)" + kNarrowExperts).ends_with(" one-launch "));
}

TEST(MoeShortcuts, NarrowExpertsGatherManyTokensAndWideOnesGetACopy) {
  EXPECT_TRUE(launches_of(R"("m": 3000)" + kNarrowExperts).starts_with("quantize-sort grouped-128x256"));
  EXPECT_TRUE(launches_of(R"("m": 3000, "experts": 8, "top_k": 2, "n": 7168, "k": 4096)")
                  .starts_with("quantize-dispatch grouped-128x256-swiglu"));
}

TEST(MoeShortcuts, OtherGpusGetALaunchForEachStep) {
  const std::string launches = launches_of(R"("m": 1)" + kNarrowExperts, {.sm = 120});
  EXPECT_TRUE(launches.starts_with("quantize-dispatch portable ") && launches.ends_with(" portable combine "))
      << launches;
}

TEST(MoeShortcuts, DoNotHideARefusal) {
  EXPECT_EQ(launches_of(R"("m": 1, "bias": true, "router_weight": "input")" + kNarrowExperts),
            "with the router's weight on the input, only a plug-in's whole `moe` can add biases");
}

}  // namespace
}  // namespace fp8bench::test
