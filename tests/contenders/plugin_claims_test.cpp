#include <gtest/gtest.h>

#include "base/core/errors.hpp"
#include "bench/contenders/plugins/claims.hpp"

namespace fp8bench::test {
namespace {

StepClaims claims_in(const Case& spec, const std::map<std::string, std::string>& claims) {
  require_plugin_claims(claims);
  return claims_on_step(claims, spec, *operation_named(spec.op).pipeline(spec).steps.back());
}

const Case kSwiglu{.op = "swiglu_quantize", .m = 2, .k = 128};
const Case kProduct{.m = 2, .n = 8, .k = 128};

TEST(PluginClaims, SettleWhatTheCaseLeavesOpen) {
  const StepClaims found =
      claims_in(kSwiglu, {{"rounding", "each"}, {"match", "exact"}, {"activation", "silu"}});
  EXPECT_EQ(found.added, (Metadata{{"rounding", "each"}}));
  EXPECT_EQ(found.match, Match::exact);
  EXPECT_EQ(found.conflict, "");
  EXPECT_EQ(claims_in(kSwiglu, {}).match, Match::none);
}

TEST(PluginClaims, NameTheirInstructionButNotHowItAdds) {
  EXPECT_EQ(claims_in(kProduct, {{"instruction", "mma"}}).added, (Metadata{{"instruction", "mma"}}));
  EXPECT_EQ(claims_in(kProduct, {{"instruction", "native"}}).conflict, "");
  EXPECT_THROW(claims_in(kProduct, {{"tensor_core", "step32-aligned13-kept14"}}), InputError);
}

TEST(PluginClaims, DeclineACaseThatAsksForSomethingElse) {
  Case rounded = kSwiglu;
  rounded.fusion.rounding = Rounding::each;
  EXPECT_EQ(claims_in(rounded, {{"rounding", "none"}}).conflict,
            "it claims rounding none, and the case has each");
  EXPECT_EQ(claims_in(kSwiglu, {{"activation", "gelu"}}).conflict,
            "it claims activation gelu, and the case has silu");
  EXPECT_EQ(claims_in(kSwiglu, {{"swiglu_limit", "7"}}).conflict,
            "it claims swiglu_limit 7, and the case has none");
  EXPECT_EQ(claims_in(kProduct, {{"accumulate", "fast"}}).conflict,
            "it claims accumulate fast, and the case has precise");
}

TEST(PluginClaims, PreciseSumsAreHeldToThatInAFastCase) {
  Case fast = kProduct;
  fast.accumulate = Accumulate::fast;
  EXPECT_EQ(claims_in(fast, {{"accumulate", "precise"}}).added, (Metadata{{"accumulate", "precise"}}));
}

TEST(PluginClaims, OfAnotherOperationArePassedOver) {
  const StepClaims found = claims_in(kProduct, {{"activation", "gelu"}, {"rounding", "each"}});
  EXPECT_EQ(found.added, Metadata());
  EXPECT_EQ(found.conflict, "");
}

}  // namespace
}  // namespace fp8bench::test
