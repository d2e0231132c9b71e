#include <gtest/gtest.h>

#include <filesystem>
#include <sstream>

#include "support/program.hpp"
#include "support/tensor_files.hpp"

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

TEST(CheckCommand, GivesOneReportForSeveralFilesOrAFolder) {
  const ScratchDirectory scratch;
  const ScratchDirectory other;
  EXPECT_TRUE(contains(run_program({"check", scratch.path("")}).err, "no .safetensors file"));
  std::filesystem::create_directory(scratch.path("below"));
  for (const char* name : {"a.safetensors", "below/b.safetensors"})
    std::filesystem::copy_file(dump("gemm_row_bf16"), scratch.path(name));
  const std::string folder = scratch.path("");
  const Outcome right =
      run_program({"check", folder, scratch.path("a.safetensors"), "-o", other.path("all.json")});
  EXPECT_EQ(right.exit_code, 0) << right.err;
  EXPECT_TRUE(contains(right.out, "2 cases, 2 results: 2 passed")) << right.out;
  EXPECT_TRUE(contains(right.out, "below/b.safetensors")) << right.out;
  EXPECT_EQ(run_program({"report", other.path("all.json")}).out, right.out);
  EXPECT_EQ(run_program({"check", folder, "--match", "close"}).out, "");

  const Outcome unfit = run_program({"check", other.write("short.safetensors", "abc"), folder});
  EXPECT_EQ(unfit.exit_code, 2);
  EXPECT_TRUE(contains(unfit.out, "2 passed") && contains(unfit.err, "truncated")) << unfit.out;
  const std::string wrong = damaged(other, dump("quantize_row_bf16"), 9, 1);
  EXPECT_EQ(run_program({"check", wrong, other.path("short.safetensors"), folder}).exit_code, 1);
}

TEST(CheckCommand, LeavesRoomForALongReasonBesideALongId) {
  const std::string file = dump("gemm_tensor_fp32_fast_uniform");
  const Outcome outcome = run_program({"check", file, dump("gemm_row_bf16"), "--accumulate", "precise"});
  EXPECT_TRUE(contains(outcome.out, "the sums never left the tensor core, as with")) << outcome.out;
  std::istringstream failures(outcome.out.substr(outcome.out.find("Failures")));
  for (std::string line; std::getline(failures, line);) {
    if (!contains(line, "file=") || contains(line, " fail ")) {
      EXPECT_LE(line.size(), 120U) << line;
    }
  }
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

TEST(CheckCommand, AFileThatExhaustsMemoryCostsOnlyItsRow) {
  const ScratchDirectory scratch;
  // The file has 16 MB, and its 2^20 rows of 2 x 8192 intermediate values would take 64 GB.
  constexpr int64_t kTokens = 1 << 20;
  const TensorMap layer{
      {"x", filled("BF16", {kTokens, 4})},      {"out", filled("BF16", {kTokens, 4})},
      {"weight", filled("BF16", {4})},          {"w_gate_up", filled("F8_E4M3", {16384, 4})},
      {"w_down", filled("F8_E4M3", {4, 8192})}, {"w_gate_up_scale", floats({1}, {1})},
      {"w_down_scale", floats({1}, {1})}};
  const Outcome outcome =
      run_program({"check", "--device", "cpu", scratch.write("huge.safetensors", file_content(layer)),
                   dump("gemm_row_bf16")},
                  {"prlimit", "--as=" + std::to_string(int64_t{16} << 30)});
  EXPECT_EQ(outcome.exit_code, 3) << outcome.err;
  EXPECT_PRED2(contains, outcome.out, "not enough memory");
  EXPECT_PRED2(contains, outcome.out, "1 passed");
}

}  // namespace
}  // namespace fp8bench::test
