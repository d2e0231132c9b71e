// The reference against results that were recorded on an H100.
#include <gtest/gtest.h>

#include "formats/tensors/safetensors.hpp"
#include "numerics/workload.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

SafetensorsFile dump(const std::string& name) {
  return SafetensorsFile(source_path("tests/data/dumps/" + name + ".safetensors"));
}

TEST(Recordings, TheModelGivesEveryBit) {
  int64_t compared = 0;
  for (const auto& [name, accumulate, inputs, recorded] : recorded_products()) {
    const OwnedMatrix out = allocate_matrix(host_backend(), Element::fp32, recorded.rows, recorded.columns);
    model_gemm(host_backend(), inputs, accumulate, 1, out.view);
    EXPECT_EQ(codes_of(out.view), codes_of(recorded)) << name;
    compared += out.view.size();
  }
  EXPECT_EQ(compared, 5824);
}

TEST(Recordings, GemmsOfOtherProgramsAreRecognized) {
  struct Row {
    const char* name;
    Granularity granularity;
    Match match;
    const char* arithmetic;
  };
  for (const Row& row : {
           Row{"gemm_block_bf16", Granularity::block, Match::exact, "sm90-precise"},
           Row{"gemm_block_deepgemm", Granularity::block, Match::exact, "sm90-precise"},
           Row{"gemm_block_ue8m0_deepgemm", Granularity::block, Match::exact, "sm90-precise"},
           Row{"gemm_block_lmdeploy", Granularity::block, Match::bounded, "sm90-precise bound"},
           Row{"gemm_row_bf16", Granularity::row, Match::exact, "sm90-precise"},
           Row{"gemm_row_bf16_fast", Granularity::row, Match::exact, "sm90-fast"},
           Row{"gemm_tensor_bf16_bias", Granularity::tensor, Match::exact, "sm90-precise"},
           Row{"gemm_tensor_fp16_linear", Granularity::tensor, Match::exact, "sm90-precise"},
           Row{"gemm_tensor_fp32_e5m2", Granularity::tensor, Match::exact, "sm90-precise"},
           Row{"gemm_tensor_fp32_fast_uniform", Granularity::tensor, Match::exact, "sm90-fast"},
       }) {
    SCOPED_TRACE(row.name);
    const SafetensorsFile file = dump(row.name);
    GemmInputs inputs{{matrix_in(file.at("x")), matrix_in(file.at("x_scale")),
                       row.granularity == Granularity::block ? kPerGroup : scaling_of(row.granularity)},
                      {matrix_in(file.at("w")), matrix_in(file.at("w_scale")), scaling_of(row.granularity)}};
    if (const Tensor* bias = file.find("bias")) inputs.bias = matrix_in(*bias);
    const Verdict verdict = GemmJudge(host_backend(), inputs).judge(matrix_in(file.at("out")), {});
    const bool needs_claim = std::string_view(row.name).ends_with("fast_uniform");
    EXPECT_EQ(verdict.status, needs_claim ? Status::error : Status::pass) << verdict.reason;
    EXPECT_EQ(verdict.accuracy->match, row.match);
    EXPECT_EQ(verdict.accuracy->arithmetic, row.arithmetic);
    EXPECT_FALSE(is_weak(verdict));
    EXPECT_FALSE(verdict.accuracy->quantization_error);
  }
}

TEST(Recordings, QuantizationsOfOtherProgramsAreRecognized) {
  struct Row {
    const char* name;
    Granularity granularity;
    Match match;
    const char* recipe;
  };
  for (const Row& row : {
           Row{"quantize_block_bf16", Granularity::block, Match::exact, "default"},
           Row{"quantize_column_fp32_e5m2", Granularity::column, Match::exact, "default"},
           Row{"quantize_group_lmdeploy", Granularity::group, Match::bounded, "lmdeploy"},
           Row{"quantize_group_ue8m0_lmdeploy", Granularity::group, Match::exact, "default"},
           Row{"quantize_row_bf16", Granularity::row, Match::exact, "default"},
           Row{"quantize_row_bf16_scale", Granularity::row, Match::exact, "tensorrt-llm"},
           Row{"quantize_tensor_fp16", Granularity::tensor, Match::exact, "default"},
       }) {
    SCOPED_TRACE(row.name);
    const SafetensorsFile file = dump(row.name);
    const Verdict verdict = judge_quantize(
        host_backend(), matrix_in(file.at("input")),
        {matrix_in(file.at("quantized")), matrix_in(file.at("scale")), scaling_of(row.granularity)}, {});
    EXPECT_EQ(verdict.status, Status::pass) << verdict.reason;
    EXPECT_EQ(verdict.accuracy->match, row.match);
    EXPECT_EQ(verdict.accuracy->arithmetic, row.recipe);
  }
}

}  // namespace
}  // namespace fp8bench::test
