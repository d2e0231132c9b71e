// The grouped GEMM's tensors, verdicts and dumps, with the model in place of a kernel.
#include "ops/grouped_gemm/grouped.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/core/names.hpp"
#include "numerics/model/slices.hpp"
#include "ops/dumps.hpp"
#include "ops/grouped_gemm/layouts.hpp"

namespace fp8bench::test {
namespace {

const Claim kHopperKernel = launch_claim(90, GemmArithmetic{});

Case experts_case(ExpertLayout layout, Granularity granularity = Granularity::block) {
  Case spec{.op = "grouped_gemm",
            .n = 130,
            .k = 300,
            .granularity = granularity,
            .weight_granularity = granularity,
            .row_padding = 3,
            .mixture = {.group_sizes = {3, 0, 5, 2}, .layout = layout}};
  EXPECT_EQ(settle_mixture(spec), "");
  return spec;
}

struct Multiplied : HostCase {
  explicit Multiplied(const Case& spec) : HostCase(spec) {
    for (std::size_t run = 0; run < inputs.runs.size(); ++run) multiply(run, inputs.of_run(run));
  }

  void multiply(std::size_t run, const GemmInputs& operands) const {
    model_gemm(host_backend(), operands, Accumulate::precise, 1, out_of(run));
  }
  [[nodiscard]] Matrix out_of(std::size_t run) const {
    return rows_of(tensors["out"], inputs.runs[run].first, inputs.runs[run].rows);
  }
  [[nodiscard]] Verdict verdict() const { return judged(step, kHopperKernel); }
  [[nodiscard]] TensorMap saved() const { return saved_tensors(step, tensors, kHopperKernel); }

  const GroupedStep& step = dynamic_cast<const GroupedStep&>(*pipeline.steps[0]);
  GroupedInputs inputs = step.inputs(step.kind().runs, tensors);
};

TEST(Grouped, EveryRealRowIsJudgedInEveryLayoutAndMode) {
  for (const auto& layout : names_of(ExpertLayout{})) {
    for (const Granularity granularity : {Granularity::tensor, Granularity::row, Granularity::block}) {
      SCOPED_TRACE(std::string(layout.name) + " " + std::string(name_of(granularity)));
      const Multiplied host(experts_case(layout.value, granularity));
      for (const Verdict& verdict : {host.verdict(), checked_row(host.saved()).verdict}) {
        ASSERT_EQ(verdict.status, Status::pass) << verdict.reason;
        EXPECT_EQ(verdict.accuracy->match, Match::exact);
        EXPECT_EQ(verdict.accuracy->checked, 10 * 130);
      }
      EXPECT_NEAR(host.verdict().accuracy->quantization_error.value(), 0.037, 0.005);
      host.out_of(2).set(1, 129, 1000);
      for (const Verdict& verdict : {host.verdict(), checked_row(host.saved()).verdict}) {
        EXPECT_EQ(verdict.status, Status::fail);
        EXPECT_TRUE(verdict.reason.starts_with("expert 3, ")) << verdict.reason;
        EXPECT_EQ(verdict.accuracy->mismatches, 1);
      }
    }
  }
}

TEST(Grouped, PaddingIsNan) {
  for (const Granularity granularity : {Granularity::tensor, Granularity::block}) {
    const Multiplied host(experts_case(ExpertLayout::aligned, granularity));
    EXPECT_FALSE(std::isnan(host.tensors["x"].at(2, 0)));
    EXPECT_TRUE(std::isnan(host.tensors["x"].at(3, 0)) && std::isnan(host.tensors["x"].at(383, 299)));
    EXPECT_TRUE(granularity == Granularity::tensor || std::isnan(host.tensors["x_scale"].at(3, 2)));
  }
}

TEST(Grouped, AnotherExpertsWeightsOrScalesAreNamed) {
  const Multiplied host(experts_case(ExpertLayout::packed));
  GemmInputs operands = host.inputs.of_run(1);
  operands.w.scales = host.inputs.w[1].quantized.scales;
  host.multiply(1, operands);
  EXPECT_EQ(host.verdict().reason,
            "expert 2, whose row 0 is row 3 of out: its rows were multiplied by expert 1's w_scale");
  operands.w = host.inputs.w[0].quantized;
  host.multiply(1, operands);
  host.out_of(0).set(0, 0, 1000);
  const Verdict verdict = host.verdict();
  EXPECT_TRUE(verdict.reason.ends_with("by expert 0's w and w_scale; also wrong: expert 0"))
      << verdict.reason;
  EXPECT_EQ(verdict.accuracy->cause, "wrong_expert");
}

TEST(Grouped, WorkCountsOnlyRealRowsAndActiveExperts) {
  for (const auto& layout : names_of(ExpertLayout{})) {
    const Pipeline pipeline = operation_named("grouped_gemm").pipeline(experts_case(layout.value));
    const int counts = layout.value == ExpertLayout::aligned ? 384 : 4;
    EXPECT_EQ(pipeline.work_of(pipeline.steps).flop, 2 * 10 * 130 * 300);
    EXPECT_EQ(pipeline.work_of(pipeline.steps).bytes,
              10 * (300 + 3 * 4 + 130 * 2) + 3 * (130 * 300 + 6 * 4) + counts * 4);
  }
}

TEST(Grouped, TensorsKeepTheirPlacesWhenTheRoutingChanges) {
  for (const auto& layout : names_of(ExpertLayout{})) {
    Case spec = experts_case(layout.value);
    const Multiplied first(spec);
    ++spec.seed;
    const Multiplied second(spec);
    EXPECT_NE(first.inputs.runs, second.inputs.runs);
    EXPECT_TRUE(plan_layout(first.pipeline.tensors, 1).regions ==
                plan_layout(second.pipeline.tensors, 1).regions);
  }
}

TEST(GroupedCheck, BadCountsAreBadInput) {
  const auto refusal = [](ExpertLayout layout, int index, std::int32_t value) {
    TensorMap tensors = Multiplied(experts_case(layout)).saved();
    tensors.at(counts_name(layout)).values<std::int32_t>()[index] = value;
    return check_refusal(tensors).substr(std::string("test.safetensors: ").size());
  };
  using enum ExpertLayout;
  EXPECT_EQ(refusal(packed, 0, -1), "offsets[0] is -1, which is negative");
  EXPECT_TRUE(refusal(packed, 1, 2).starts_with("offsets[1] is 2, less than the 3 before it"));
  EXPECT_EQ(refusal(packed, 3, 11), "offsets[3] is 11, past the 10 rows of x");
  EXPECT_EQ(refusal(masked, 1, -3), "masked_m[1] is -3, which is negative");
  EXPECT_EQ(refusal(masked, 1, 129), "masked_m[1] is 129, over the 128 rows that an expert has in x");
  EXPECT_EQ(refusal(aligned, 9, 4), "m_indices[9] is 4, but must be an expert below 4, or -1 for padding");
  EXPECT_TRUE(refusal(aligned, 9, -2).starts_with("m_indices[9] is -2"));
}

TEST(GroupedCheck, UnfitTensorsAreBadInput) {
  const TensorMap right = Multiplied(experts_case(ExpertLayout::packed)).saved();
  const auto expect_refusal = [&](const std::string& name, const OwnedTensor& tensor,
                                  const std::string& part) {
    TensorMap tensors = right;
    tensors[name] = tensor;
    if (tensor.dtype.empty()) tensors.erase(name);
    EXPECT_NE(check_refusal(tensors).find(part), std::string::npos) << check_refusal(tensors);
  };
  expect_refusal("offsets", {}, "but this has none");
  expect_refusal("masked_m", filled("I32", {4}), "but this has several");
  expect_refusal("offsets", filled("F32", {4}), "must be I32");
  expect_refusal("offsets", filled("I32", {6}), "must have 4 values");
  expect_refusal("offsets", filled("I32", {5}, 1), "or one more if it starts with 0");
  expect_refusal("w_scale", filled("F32", {3, 2, 3}), "must have the 4 experts as its first dimension");
  expect_refusal("w_scale", filled("F32", {4, 5, 3}), "in each expert: 'w_scale'");
  expect_refusal("w", filled("F8_E4M3", {4, 130, 299}), "must be [E, N, 300]");
  expect_refusal("w", filled("F8_E4M3", {0, 130, 300}), "from 1 to 1024 experts");
  expect_refusal("out", filled("BF16", {9, 130}), "must be [10, 130]");
}

TEST(GroupedCheck, AlignedExpertsMayStartAnywhere) {
  TensorMap tensors = Multiplied(experts_case(ExpertLayout::packed)).saved();
  tensors.erase("offsets");
  const std::vector<std::int32_t> indices{0, -1, 0, 2, 2, 2, 2, 2, 3, 3};
  std::copy(indices.begin(), indices.end(),
            (tensors["m_indices"] = filled("I32", {10})).values<std::int32_t>());
  const Row row = checked_row(tensors);
  EXPECT_EQ(row.verdict.status, Status::pass) << row.verdict.reason;
  EXPECT_EQ(row.id, "grouped_gemm/9x130x300/block/bf16/group_sizes=2x0x5x2/layout=aligned");
  EXPECT_EQ(row.verdict.notes.back(), "1 of the 10 rows are padding, and were not judged");
}

}  // namespace
}  // namespace fp8bench::test
