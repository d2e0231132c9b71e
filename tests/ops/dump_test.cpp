// What a step saves, `fp8bench check` judges as the step itself does.
#include <gtest/gtest.h>

#include <cmath>

#include "base/core/errors.hpp"
#include "bench/runner/failure_dump.hpp"
#include "commands/check/check.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/judge/gemm_judge.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/host_case.hpp"
#include "support/paths.hpp"

namespace fp8bench::test {
namespace {

const Claim kOurs = launch_claim(90, GemmArithmetic{Instruction::native, 2});

class DumpTest : public testing::Test {
 protected:
  Status status_of(const HostCase& host, const Step& step, const Claim& known = kOurs) const {
    DumpWriter dump(host_backend(), "gemm/tensor=../$(x) y", "fp8bench:a*");
    save_step(dump, step, host.tensors, step.claim(known));
    const SafetensorsFile file(dump.write(scratch.path("new/folder")));
    const Row row = FileCheck(file, {}).judge(host_backend());
    EXPECT_EQ(row.id, "gemm/tensor=../$(x) y");
    EXPECT_EQ(row.kernel, "fp8bench:a*");
    EXPECT_EQ(row.verdict.status, host.judged(step, known).status);
    return row.verdict.status;
  }

  ScratchDirectory scratch;
};

TEST_F(DumpTest, AGemmComesBackWithItsClaims) {
  for (const Granularity granularity : {Granularity::tensor, Granularity::row, Granularity::block}) {
    const HostCase host({.m = 3,
                         .n = 130,
                         .k = 300,
                         .dtype = WideType::fp32,
                         .granularity = granularity,
                         .weight_granularity = granularity,
                         .bias = true,
                         .row_padding = 5});
    const auto& gemm = *host.pipeline.steps[0]->product();
    const Matrix& out = host.tensors["out"];
    model_gemm(host_backend(), gemm_inputs(gemm.problem(), gemm.buffers(host.tensors)), Accumulate::precise,
               2, out);
    EXPECT_EQ(status_of(host, gemm), Status::pass);
    out.set(0, 1, std::nextafter(out.at(0, 1), 0.0F));
    EXPECT_EQ(status_of(host, gemm), Status::fail);
  }
}

TEST_F(DumpTest, QuantizersComeBackWithTheirClaims) {
  const std::vector<Case> cases{
      {.granularity = Granularity::tensor, .scale_source = ScaleSource::given, .scale = 0.37F},
      {.format = Fp8Format::e4m3fnuz, .granularity = Granularity::column, .recipe = Recipe::tensorrt_llm},
      {.granularity = Granularity::group, .group_size = 32, .scale_format = ScaleFormat::ue8m0},
      {.op = "linear", .granularity = Granularity::block, .weight_granularity = Granularity::block}};
  for (Case spec : cases) {
    const bool linear = spec.op == "linear";
    if (!linear) spec.op = "quantize";
    spec.m = 5;
    spec.k = 200;
    spec.row_padding = 3;
    const Fp8Operand x{"x", linear ? x_problem(spec) : tensor_problem(spec)};
    const HostCase there(spec);
    quantize(host_backend(), x.problem, x.buffers(there.tensors));
    EXPECT_EQ(status_of(there, *there.pipeline.steps[0]), Status::pass);
    there.tensors.data("x")[7] ^= 1;
    EXPECT_EQ(status_of(there, *there.pipeline.steps[0]), Status::fail);

    spec.op = "dequantize";
    const HostCase back(spec);
    EXPECT_EQ(status_of(back, *back.pipeline.steps[0]), Status::fail);
    dequantize(host_backend(), x.scaled(back.tensors), back.tensors["out"]);
    EXPECT_EQ(status_of(back, *back.pipeline.steps[0]), Status::pass);
  }
}

TEST_F(DumpTest, OnlyAnothersQuantizerMayBeBoundedUnlessMoreIsRequired) {
  const Case spec{.op = "quantize", .m = 5, .k = 200, .granularity = Granularity::row};
  const HostCase host(spec);
  const Fp8Operand x{"x", tensor_problem(spec)};
  quantize(host_backend(), x.problem, x.buffers(host.tensors));
  const Matrix& scales = host.tensors["x_scale"];
  scales.set_code(2, 0, scales.code(2, 0) + 2);
  const Step& step = *host.pipeline.steps[0];
  EXPECT_EQ(status_of(host, step, launch_claim(90)), Status::fail);
  EXPECT_EQ(status_of(host, step, of_plugin()), Status::pass);
  EXPECT_EQ(status_of(host, step, of_plugin(Match::exact)), Status::fail);
}

TEST_F(DumpTest, ARequiredMatchTightensAGemm) {
  const HostCase host({.m = 3, .n = 40, .k = 300, .dtype = WideType::fp32});
  const auto& gemm = *host.pipeline.steps[0]->product();
  const Matrix& out = host.tensors["out"];
  model_gemm(host_backend(), gemm_inputs(gemm.problem(), gemm.buffers(host.tensors)), Accumulate::precise, 1,
             out);
  out.set_code(0, 1, out.code(0, 1) + 8);
  EXPECT_EQ(status_of(host, gemm, of_plugin()), Status::pass);
  EXPECT_EQ(status_of(host, gemm, of_plugin(Match::exact)), Status::fail);
  EXPECT_EQ(status_of(host, gemm, of_plugin(Match::exact, 130)), Status::error);
}

TEST_F(DumpTest, FileNamesAreSafeAndDistinct) {
  std::filesystem::path directory = scratch.path("folder");
  const auto dump = [&](const std::string& case_id) {
    return DumpWriter(host_backend(), case_id, "fp8bench:a*").write(directory);
  };
  const std::filesystem::path path = dump("-a/../b c;");
  EXPECT_EQ(path.parent_path(), directory);
  EXPECT_TRUE(path.filename().string().starts_with("_a____b_c__fp8bench_a_-"));
  EXPECT_NE(dump("-a/../b;c "), path);
  EXPECT_NE(dump(std::string(500, 'a') + '1'), dump(std::string(500, 'a') + '2'));
  directory = scratch.write("file", "");
  EXPECT_THROW(dump("a"), CannotRun);
}

}  // namespace
}  // namespace fp8bench::test
