#include <gtest/gtest.h>

#include <filesystem>

#include "support/program.hpp"

namespace fp8bench::test {
namespace {

std::string dump(const std::string& name) { return source_path("tests/data/dumps/" + name + ".safetensors"); }

// A copy of a dump with `count` bytes inverted, `from_end` bytes before its end.
std::string damaged(const ScratchDirectory& scratch, const std::string& path, std::size_t from_end,
                    std::size_t count) {
  std::filesystem::copy_file(path, scratch.path("copy"), std::filesystem::copy_options::skip_existing);
  std::string content = scratch.read("copy");
  for (std::size_t at = 0; at < count; ++at) content[content.size() - from_end + at] ^= '\xA0';
  return scratch.write("damaged.safetensors", content);
}

TEST(CheckCommand, PassesARightResultAndSavesItsReport) {
  const ScratchDirectory scratch;
  const Outcome outcome =
      run_program({"check", dump("gemm_row_bf16_fast"), "-o", scratch.path("report.json")});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "sm90-fast")) << outcome.out;
  EXPECT_EQ(run_program({"report", scratch.path("report.json")}).out, outcome.out);
}

TEST(CheckCommand, FailsAWrongResultAndAFalseClaim) {
  const ScratchDirectory scratch;
  const Outcome outcome = run_program({"check", "--json", damaged(scratch, dump("quantize_row_bf16"), 9, 1)});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(contains(outcome.out, "\"none\"")) << outcome.out;
  EXPECT_EQ(
      run_program({"check", dump("gemm_tensor_fp32_fast_uniform"), "--accumulate", "precise"}).exit_code, 1);
}

TEST(CheckCommand, RefusesBadInput) {
  const ScratchDirectory scratch;
  const Outcome outcome = run_program({"check", scratch.write("short.safetensors", "abc")});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_TRUE(contains(outcome.err, "truncated"));
  EXPECT_EQ(run_program({"check", dump("gemm_row_bf16"), "--granularity", "block"}).exit_code, 2);
}

TEST(CheckCommand, NeverReplacesAGpuThatWasAskedFor) {
  EXPECT_EQ(
      run_program({"check", dump("gemm_row_bf16"), "--device", "0"}, {"CUDA_VISIBLE_DEVICES="}).exit_code, 3);
}

TEST(GpuCheckCommand, GivesTheVerdictsOfTheCpu) {
  const Outcome probe = run_program({"check", dump("gemm_row_bf16"), "--device", "0"});
  if (contains(probe.err, "no usable GPU")) GTEST_SKIP() << probe.err;
  EXPECT_EQ(probe.exit_code, 0) << probe.err;
  for (const char* name : {"gemm_block_lmdeploy", "gemm_tensor_bf16_bias", "quantize_group_lmdeploy"}) {
    const ScratchDirectory scratch;
    EXPECT_EQ(run_program({"check", dump(name), "--device", "0"}).exit_code, 0) << name;
    EXPECT_EQ(run_program({"check", damaged(scratch, dump(name), 64, 64), "--device", "0"}).exit_code, 1)
        << name;
  }
}

}  // namespace
}  // namespace fp8bench::test
