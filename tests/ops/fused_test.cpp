// The fused quantizers' verdicts: on faults that other kernels have shipped, and on the reference's own
// results.
#include "ops/fused/fused.hpp"

#include <gtest/gtest.h>

#include "base/core/errors.hpp"
#include "bench/runner/failure_dump.hpp"
#include "commands/check/check.hpp"
#include "config/plan.hpp"
#include "ops/host_case.hpp"
#include "support/paths.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

OwnedTensor bf16_row(const std::vector<float>& values) {
  OwnedTensor tensor = filled("BF16", {1, std::ssize(values)});
  for (std::size_t at = 0; at < values.size(); ++at)
    tensor.values<std::uint16_t>()[at] = encode(Element::bf16, values[at]);
  return tensor;
}

TensorMap one_row(const std::vector<float>& input, const std::vector<std::uint8_t>& bytes, float scale) {
  return {{"input", bf16_row(input)},
          {"quantized", {"F8_E4M3", {1, std::ssize(bytes)}, bytes}},
          {"scale", floats({1}, {scale})}};
}

TensorMap norm_row(const std::vector<float>& input, const std::vector<float>& weight,
                   const std::vector<std::uint8_t>& bytes) {
  TensorMap tensors = one_row(input, bytes, 1);
  tensors["weight"] = floats({std::ssize(weight)}, weight);
  return tensors;
}

Verdict fused_verdict(const TensorMap& tensors, const Metadata& flags = {}, const Metadata& metadata = {}) {
  const std::string content = file_content(tensors, metadata);
  const SafetensorsFile file = in_memory(content);
  return FileCheck(file, flags).judge(host_backend()).verdict;
}

TEST(Fused, ADroppedClampIsNamed) {
  const Metadata limit{{"swiglu_limit", "10"}};
  EXPECT_EQ(fused_verdict(one_row({20, 8, 20, 2}, {0x7E, 0x69}, 99.99546F / 448), limit).status,
            Status::pass);
  const Verdict dropped = fused_verdict(one_row({20, 8, 20, 2}, {0x7E, 0x59}, 400.0F / 448), limit);
  EXPECT_EQ(dropped.status, Status::fail);
  EXPECT_EQ(dropped.accuracy->cause, "clamp_dropped") << dropped.reason;
}

TEST(Fused, TheGateLayoutIsNamedOrHeldToItsClaim) {
  const TensorMap tensors = one_row({32, 1, 14, 32}, {0x7E, 0x5C}, 1);
  EXPECT_EQ(fused_verdict(tensors).accuracy->arithmetic, "silu, gate_layout gate_first, rounding none");
  EXPECT_EQ(fused_verdict(one_row({14, 32, 32, 1}, {0x7E, 0x5C}, 1)).accuracy->arithmetic,
            "silu, gate_layout up_first, rounding none");
  EXPECT_EQ(fused_verdict(one_row({32, 14, 1, 32}, {0x7E, 0x5C}, 1)).accuracy->arithmetic,
            "silu, gate_layout interleaved, rounding none");
  const TensorMap up_first = one_row({14, 32, 32, 1}, {0x7E, 0x5C}, 1);
  EXPECT_EQ(fused_verdict(tensors).status, Status::pass);
  EXPECT_EQ(fused_verdict(up_first).status, Status::error);
  EXPECT_TRUE(fused_verdict(up_first).reason.ends_with("claim --gate-layout up_first"));
  EXPECT_EQ(fused_verdict(up_first, {{"gate_layout", "up_first"}}).status, Status::pass);
  const Verdict exchanged = fused_verdict(tensors, {{"gate_layout", "up_first"}});
  EXPECT_EQ(exchanged.status, Status::fail);
  EXPECT_EQ(exchanged.accuracy->cause, "other_gate_layout");
}

TEST(Fused, GptOssHasItsOwnSlopeAndShift) {
  // 1 * sigmoid(1.702) * (3 + 1) = 3.383, where silu gives 2.193.
  const Metadata flags{{"activation", "gpt-oss"}, {"gate_layout", "gate_first"}};
  EXPECT_EQ(fused_verdict(one_row({1, 3}, {0x7E}, 3.3831831F / 448), flags).status, Status::pass);
  EXPECT_EQ(fused_verdict(one_row({1, 3}, {0x7E}, 2.1931757F / 448), flags).accuracy->cause,
            "other_activation");
  EXPECT_TRUE(fused_verdict(one_row({1, 3}, {0x7E}, 3.3831831F / 448))
                  .reason.ends_with("claim --activation gpt-oss"));
}

TEST(Fused, ASkippedRoundingShowsAtATie) {
  const auto status = [](std::uint8_t first, const std::string& rounding) {
    return fused_verdict(norm_row({8, 7}, {1, 1}, {first, 0x37}),
                         {{"epsilon", "0"}, {"scale", "1"}, {"rounding", rounding}})
        .status;
  };
  EXPECT_EQ(status(0x38, "result"), Status::pass);
  EXPECT_EQ(status(0x39, "result"), Status::fail);
  EXPECT_EQ(status(0x39, "none"), Status::pass);
  EXPECT_EQ(status(0x38, "none"), Status::fail);
}

TEST(Fused, TheWeightMayBeFp32BesideBf16) {
  const auto status = [](const std::vector<std::uint8_t>& bytes) {
    return fused_verdict(norm_row({2, 2, -2, 2}, {1, 2, 0.5, 4}, bytes), {{"epsilon", "0"}, {"scale", "1"}})
        .status;
  };
  EXPECT_EQ(status({0x38, 0x40, 0xB0, 0x48}), Status::pass);
  EXPECT_EQ(status({0x38, 0x40, 0xB0, 0x47}), Status::fail);
}

TEST(Fused, OtherDumpsMayUseItsNamesAsTheyLike) {
  const TensorMap plain = norm_row({1, 448}, {1, 1}, {0x38, 0x7E});
  EXPECT_EQ(fused_verdict(plain).status, Status::error) << "the norm may have been left out";
  EXPECT_EQ(fused_verdict(plain, {{"ignore", "weight"}}).status, Status::pass);
  EXPECT_EQ(fused_verdict(plain, {{"op", "rmsnorm_quantize"}}).status, Status::fail);
  const Metadata foreign{{"op", "my_op"}, {"activation", "relu"}};
  EXPECT_EQ(fused_verdict(one_row({1, 448}, {0x38, 0x7E}, 1), {}, foreign).status, Status::pass);
  EXPECT_THROW(fused_verdict(one_row({1, 3}, {0x7E}, 1), {}, foreign), InputError);
  EXPECT_THROW(fused_verdict(one_row({1, 448}, {0x38, 0x7E}, 1), {{"op", "gemm"}}), InputError);
  EXPECT_THROW(fused_verdict(one_row({1, 448, 1}, {0x38, 0x7E}, 1), {{"op", "swiglu_quantize"}}), InputError);
}

TEST(Fused, OneWrongByteScaleOrSumFailsInARunAndInItsDump) {
  const Plan plan =
      parse_plan(R"({"m": 3, "k": 200, "row_padding": 3, "granularity": ["tensor", "row", "block"],
      "rounding": ["none", "each"], "sweeps": [
        {"op": "swiglu_quantize", "scale": ["dynamic", "static"], "gate_layout": "interleaved", "swiglu_limit": 1.5},
        {"op": "rmsnorm_quantize", "residual": true, "epsilon": 0.01, "scale_format": ["fp32", "ue8m0"]}]})",
                 {.config = "fused.json"});
  const ScratchDirectory scratch;
  for (const Case& spec : plan.cases) {
    const HostCase host(spec);
    const auto& step = dynamic_cast<const FusedStep&>(*host.pipeline.steps[0]);
    const auto expect = [&](Status status, const std::string& why) {
      DumpWriter dump(host_backend(), "", "");
      save_step(dump, step, host.tensors, step.claim(launch_claim(90)));
      const SafetensorsFile file(dump.write(scratch.path("dumps")));
      for (const Verdict& verdict : {host.judged(step), FileCheck(file, {}).judge(host_backend()).verdict})
        EXPECT_EQ(verdict.status, status) << spec.id << ", " << why << ": " << verdict.reason;
    };
    step.write_result(host_backend(), host.tensors, true);
    expect(Status::pass, "right");
    for (const std::string& name : step.facts().writes) {
      const Matrix& tensor = host.tensors[name];
      const std::uint32_t right = tensor.code(tensor.rows - 1, tensor.columns - 1);
      tensor.set_code(tensor.rows - 1, tensor.columns - 1, right ^ (tensor.type == Element::fp32 ? 1024 : 1));
      expect(Status::fail, name);
      tensor.set_code(tensor.rows - 1, tensor.columns - 1, right);
    }
  }
}

TEST(Fused, APluginMayRoundItsOwnWayUnlessTheCaseSetsOne) {
  const auto status = [](const std::string& computed, const std::string& asked) {
    const auto host_of = [](const std::string& rounding) {
      const std::string config =
          R"({"op": "swiglu_quantize", "m": 8, "k": 512, "granularity": "row", "rounding": ")" + rounding +
          "\"}";
      return std::make_unique<HostCase>(parse_plan(config, {.config = "fused.json"}).cases.at(0));
    };
    const auto kernel = host_of(computed), run = host_of(asked);
    dynamic_cast<const FusedStep&>(*kernel->pipeline.steps[0])
        .write_result(host_backend(), run->tensors, true);
    return run->judged(*run->pipeline.steps[0], of_plugin()).status;
  };
  EXPECT_EQ(status("each", "none"), Status::pass);
  EXPECT_EQ(status("none", "each"), Status::fail);
}

TEST(Fused, NoBitsCanBeRequired) {
  const Verdict verdict = fused_verdict(one_row({32, 1, 14, 32}, {0x7E, 0x5C}, 1), {{"match", "exact"}});
  EXPECT_EQ(verdict.status, Status::fail);
  EXPECT_EQ(verdict.accuracy->match, Match::bounded);
}

}  // namespace
}  // namespace fp8bench::test
