#include "dump/writer.hpp"

#include <gtest/gtest.h>

#include "check/check.hpp"
#include "core/errors.hpp"
#include "reference/gemm_judge.hpp"
#include "reference/operands.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

// A generated and quantized operand, with room for any padding.
struct HostOperand {
  HostOperand(const Case& spec, Operand operand, const QuantizeProblem& problem)
      : wide(problem.rows * problem.wide_stride), fp8(problem.rows * problem.fp8_stride), scales(fp8.size()) {
    generate(host_backend(), data_source(spec, operand), wide_matrix(problem, wide.data()));
    quantize_operand(host_backend(), spec, problem, buffers());
  }

  QuantizeBuffers buffers() { return {wide.data(), fp8.data(), scales.data()}; }

  std::vector<float> wide;
  std::vector<std::uint8_t> fp8;
  std::vector<float> scales;
};

class DumpTest : public testing::Test {
 protected:
  Status status_of(const std::filesystem::path& path) const {
    const SafetensorsFile file(path);
    const Row row = FileCheck(file, {}).judge(host_backend());
    EXPECT_EQ(row.id, label.case_id);
    EXPECT_EQ(row.kernel, label.kernel);
    return row.verdict.status;
  }

  ScratchDirectory scratch;
  DumpLabel label{scratch.path("new/folder"), "gemm/tensor=../$(x) y", "fp8bench:a*", Match::exact, 2, 90};
};

TEST_F(DumpTest, AGemmComesBackWithItsClaims) {
  for (const Granularity granularity : {Granularity::tensor, Granularity::row, Granularity::block}) {
    const Case spec{.m = 3,
                    .n = 130,
                    .k = 300,
                    .dtype = WideType::fp32,
                    .granularity = granularity,
                    .weight_granularity = granularity,
                    .bias = true,
                    .row_padding = 5};
    const GemmProblem problem = gemm_problem(spec);
    const HostOperand x(spec, Operand::x, x_problem(spec));
    const HostOperand w(spec, Operand::w, w_problem(spec));
    const std::vector<std::uint16_t> bias(spec.n, 0x3F80);
    std::vector<float> out(spec.m * problem.out_stride);
    const GemmBuffers buffers{x.fp8.data(),    w.fp8.data(), x.scales.data(),
                              w.scales.data(), bias.data(),  out.data()};
    model_gemm(host_backend(), gemm_inputs(problem, buffers), spec.accumulate, label.k_splits,
               out_matrix(problem, out.data()));
    EXPECT_EQ(status_of(dump_gemm(label, problem, buffers)), Status::pass);
    out[1] = std::nextafter(out[1], 0.0F);
    EXPECT_EQ(status_of(dump_gemm(label, problem, buffers)), Status::fail);
  }
}

TEST_F(DumpTest, QuantizersComeBackWithTheirClaims) {
  const std::vector<Case> cases{
      {.granularity = Granularity::tensor, .scale_source = ScaleSource::given, .scale = 0.37F},
      {.format = Fp8Format::e4m3fnuz, .granularity = Granularity::column, .recipe = Recipe::tensorrt_llm},
      {.granularity = Granularity::group, .group_size = 32, .scale_format = ScaleFormat::ue8m0},
      {.op = "linear", .granularity = Granularity::block, .weight_granularity = Granularity::block}};
  for (Case spec : cases) {
    if (spec.op != "linear") spec.op = "quantize";
    spec.m = 5;
    spec.k = 200;
    spec.row_padding = 3;
    const QuantizeProblem problem = x_problem(spec);
    HostOperand x(spec, Operand::x, problem);
    EXPECT_EQ(status_of(dump_quantize(label, problem, x.buffers())), Status::pass);
    x.fp8[7] ^= 1;
    EXPECT_EQ(status_of(dump_quantize(label, problem, x.buffers())), Status::fail);
    EXPECT_EQ(status_of(dump_dequantize(label, problem, x.buffers())), Status::fail);
    dequantize(host_backend(), problem, x.buffers());
    EXPECT_EQ(status_of(dump_dequantize(label, problem, x.buffers())), Status::pass);
  }
}

TEST_F(DumpTest, FileNamesAreSafeAndDistinct) {
  float scale = 1;
  const auto dump = [&](const std::string& case_id) {
    label.case_id = case_id;
    return dump_quantize(label, {}, {.scales = &scale});
  };
  const std::filesystem::path path = dump("-a/../b c;");
  EXPECT_EQ(path.parent_path(), label.directory);
  EXPECT_TRUE(path.filename().string().starts_with("_a____b_c__fp8bench_a_-"));
  EXPECT_NE(dump("-a/../b;c "), path);
  EXPECT_NE(dump(std::string(500, 'a') + '1'), dump(std::string(500, 'a') + '2'));
  label.directory = scratch.write("file", "");
  EXPECT_THROW(dump("a"), CannotRun);
}

}  // namespace
}  // namespace fp8bench::test
