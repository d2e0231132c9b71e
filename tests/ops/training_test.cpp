// Training's cases and verdicts in `run`, with the reference in place of a kernel.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/core/names.hpp"
#include "config/plans.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/model/slices.hpp"
#include "ops/dumps.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench::test {
namespace {

Case training_case(const std::string& members) { return plan_of("{" + members + "}").cases.at(0); }

struct Gradient : HostCase {
  explicit Gradient(const std::string& members)
      : HostCase(training_case(R"("m":20,"n":24,"k":300,)" + members)) {
    multiply(inputs);
  }

  void multiply(const GemmInputs& with) const {
    model_gemm(host_backend(), with, Accumulate::precise, 1, tensors["out"]);
  }
  [[nodiscard]] std::array<Verdict, 2> of_run_and_check() const {
    return {judged(step, claim), checked_row(saved_tensors(step, tensors, claim)).verdict};
  }

  Claim claim = launch_claim(90, GemmArithmetic{});
  const Step& step = *pipeline.steps[0];
  GemmInputs inputs = with_epilogue(
      host_backend(), {tensors.scaled("x", "x_scale"), tensors.scaled("w", "w_scale"), tensors.find("bias")},
      tensors);
};

TEST(TrainingGemm, IsExactWithEveryEpilogueAndALostCIsNamed) {
  for (const char* members : {R"("granularity":"group","format":"e5m2","dtype":"fp32","add":true)",
                              R"("granularity":"row","add":true,"bias":true)",
                              R"("granularity":"block","add":true,"out_format":"e4m3")"}) {
    SCOPED_TRACE(members);
    const Gradient host(members);
    for (const Verdict& verdict : host.of_run_and_check()) {
      ASSERT_EQ(verdict.status, Status::pass) << verdict.reason;
      EXPECT_EQ(verdict.accuracy->match, Match::exact);
    }
    GemmInputs without_c = host.inputs;
    without_c.c.reset();
    host.multiply(without_c);
    for (const Verdict& verdict : host.of_run_and_check())
      EXPECT_EQ(verdict.accuracy->cause, "c_overwritten") << verdict.reason;
  }
}

TEST(TrainingGemm, AnFp8OutputUsesItsRangeAndMustBeScaled) {
  const Gradient host(R"("out_format":"e4m3")");
  const std::vector<float> out = host.values("out");
  const float largest = std::max(std::ranges::max(out), -std::ranges::min(out));
  EXPECT_TRUE(largest > 448.0F / 4 && largest < 448.0F) << largest;
  GemmInputs unscaled = host.inputs;
  unscaled.out_factor = 1;
  host.multiply(unscaled);
  for (const Verdict& verdict : host.of_run_and_check()) EXPECT_EQ(verdict.status, Status::fail);
}

// So a replay cannot drift, and a kernel that writes to `c` is caught as for any input.
TEST(TrainingGemm, CIsAnInputWhoseBytesCount) {
  Gradient host(R"("dtype":"fp32","add":true)");
  EXPECT_EQ(host.pipeline.tensor("c").use, Use::input);
  EXPECT_EQ(host.pipeline.work_of(host.pipeline.steps).bytes, (20 + 24) * 300 + 2 * 4 + 2 * 20 * 24 * 4);
}

struct Cast : HostCase {
  explicit Cast(const std::string& members)
      : Cast(training_case(R"("op":"quantize","m":160,"k":256,)" + members)) {}
  explicit Cast(const Case& of) : HostCase(of), spec(of) {
    quantize(host_backend(), problem, tensors["x_wide"], tensors.scaled("x", "x_scale"));
    if (spec.transpose != Transpose::none)
      quantize(host_backend(), problem, transposed(tensors["x_wide"]), turned());
    if (spec.record_amax)
      convert(host_backend(), find_amax(host_backend(), tensors["x_wide"], kPerTensor).view, tensors["amax"]);
  }

  [[nodiscard]] ScaledMatrix turned() const {
    return tensors.scaled("x_t", tensors.has("x_t_scale") ? "x_t_scale" : "x_scale");
  }
  [[nodiscard]] std::array<Verdict, 2> of_run_and_check() const {
    const Metadata claims{{"scale", problem.static_scale ? "static" : "dynamic"},
                          {"transpose", std::string(name_of(spec.transpose))}};
    return {judged(step), checked_row(saved_tensors(step, tensors, launch_claim(90)), claims).verdict};
  }

  Case spec;
  QuantizeProblem problem = tensor_problem(spec);
  const Step& step = *pipeline.steps[0];
};

TEST(TrainingCast, TheTransposedCopyIsJudgedInEveryGranularity) {
  for (const std::string granularity : {"tensor", "row", "group", "block", "mx", "mx-block"}) {
    for (const std::string transpose : {"only", "both"}) {
      const Cast host(fmt::format(R"("granularity":"{}","transpose":"{}")", granularity, transpose));
      SCOPED_TRACE(host.spec.id);
      for (const Verdict& verdict : host.of_run_and_check()) {
        ASSERT_EQ(verdict.status, Status::pass) << verdict.reason;
        EXPECT_EQ(verdict.accuracy->match, Match::exact);
      }
      const Matrix values = host.turned().values;
      values.set(255, 159, values.at(255, 159) > 0 ? -448 : 448);
      for (const Verdict& verdict : host.of_run_and_check()) EXPECT_EQ(verdict.status, Status::fail);
    }
  }
}

TEST(TrainingCast, PoisonFailsEveryResult) {
  for (const char* members :
       {R"("granularity":"group","transpose":"only")", R"("scale":"static","transpose":"both")"}) {
    const Cast host(members);
    host.step.poison(host_backend(), host.tensors);
    EXPECT_EQ(host.judged(host.step).status, Status::fail) << members;
  }
}

TEST(TrainingCast, ARecordedAmaxMustBeTheInputs) {
  for (const std::string transpose : {"none", "only", "both"}) {
    const Cast host(R"("scale":"static","record_amax":true,"transpose":")" + transpose + '"');
    for (const Verdict& verdict : host.of_run_and_check())
      EXPECT_EQ(verdict.status, Status::pass) << verdict.reason;
    host.tensors["amax"].set(0, 0, 1);
    for (const Verdict& verdict : host.of_run_and_check())
      EXPECT_EQ(verdict.accuracy->cause, "amax_not_recorded");
  }
}

TEST(TrainingCast, BytesCountOnlyTheCopiesThatAreWritten) {
  const auto bytes = [](const std::string& transpose) {
    const Cast host(R"("granularity":"row","transpose":")" + transpose + '"');
    return host.pipeline.work_of(host.pipeline.steps).bytes;
  };
  EXPECT_EQ(bytes("only"), 160 * 256 * 3 + 256 * 4);
  EXPECT_EQ(bytes("both"), 160 * 256 * 4 + (256 + 160) * 4);
}

// A few columns of that data are far larger than the rest, which costs nothing once each has its own scale.
TEST(TrainingCast, ThePredictionGroupsDownTheColumns) {
  const auto error = [](const std::string& members) {
    return predicted(training_case(R"("op":"quantize","m":256,"k":512,"data":"outliers",)" + members))
        .accuracy->quantization_error.value();
  };
  const double turned = error(R"("granularity":"row","transpose":"only")");
  EXPECT_NEAR(turned, error(R"("granularity":"column")"), 1e-6);
  EXPECT_GT(std::abs(turned - error(R"("granularity":"row")")), 1e-3);
}

TEST(TrainingCases, NameTheirKeysAndRefuseWhatCannotExist) {
  EXPECT_EQ(ids_of(plan_of(gemm_with(R"("weight_granularity":"group","add":true,"out_format":"e5m2")"))),
            Ids{"gemm/1x2x3/group/bf16/add=true/out_format=e5m2"});
  const std::pair<std::string, std::string> refused[] = {
      {quantize_with(R"("record_amax":true)"), "needs a static"},
      {quantize_with(R"("transpose":"both","granularity":"column")"), "no granularity column"},
      {gemm_with(R"("granularity":"row","weight_granularity":"group")"), "goes with granularity group"},
      {gemm_with(R"("op":"batched_gemm","granularity":"group")"), "say block"},
      {gemm_with(R"("op":"mlp","add":true)"), "add"},
      {gemm_with(R"("out_format":"e4m3fnuz")"), "e5m2"}};
  for (const auto& [config, cause] : refused)
    EXPECT_NE(refusal_of(config).find(cause), std::string::npos) << refusal_of(config);
}

TEST(TrainingClaims, MustFitTheTensors) {
  const Gradient gemm(R"("add":false)");
  const TensorMap product = saved_tensors(gemm.step, gemm.tensors, gemm.claim);
  EXPECT_EQ(checked_row(product, {{"add", "false"}}).verdict.status, Status::pass);
  EXPECT_THROW(checked_row(product, {{"add", "true"}}), InputError);
  EXPECT_THROW(checked_row(product, {{"out_format", "e4m3"}}), InputError);
  const Cast cast(R"("transpose":"only")");
  const TensorMap copy = saved_tensors(cast.step, cast.tensors, launch_claim(90));
  EXPECT_THROW(checked_row(copy, {{"transpose", "both"}}), InputError);
  EXPECT_THROW(checked_row(copy, {{"record_amax", "true"}}), InputError);
}

}  // namespace
}  // namespace fp8bench::test
