// What a user sees of a checkpoint's tensors.
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/program.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

class WeightsRun : public testing::Test {
 protected:
  Outcome run_on(const TensorMap& tensors, const Words& flags) {
    Words words{"run", "--device", "cpu", "--weights", scratch.write("w.safetensors", file_content(tensors))};
    words.insert(words.end(), flags.begin(), flags.end());
    return run_program(words);
  }

  static OwnedTensor with_one(float value) {
    OwnedTensor tensor = floats({8, 16}, {1, -0.3F, 0.7F});
    tensor.values<float>()[5] = value;
    return tensor;
  }

  ScratchDirectory scratch;
};

TEST_F(WeightsRun, ADestroyedTensorRanksWorstAndHasNoError) {
  for (const float value : {INFINITY, NAN, 1e5F}) {
    for (const char* op : {"quantize", "gemm"}) {
      const Outcome outcome = run_on(
          {{"fine.weight", with_one(1)}, {"ruined.weight", with_one(value)}},
          {"--op", op, "--dtype", "fp16", "--granularity", "tensor,row", "-o", scratch.path("r.json")});
      EXPECT_EQ(outcome.exit_code, 3) << outcome.err;
      const std::string ranking = outcome.out.substr(outcome.out.find("worst first"));
      EXPECT_LT(ranking.find("ruined"), ranking.find("fine")) << ranking;
      EXPECT_LT(ranking.find("ruined", ranking.find("ruined") + 1), ranking.find("fine")) << ranking;
      const nlohmann::json report = nlohmann::json::parse(scratch.read("r.json"));
      for (const nlohmann::json& row : report["results"]) {
        const bool is_fine = row["case"]["tensor"] == "fine.weight";
        EXPECT_EQ(row["accuracy"].contains("quantization_error"), is_fine);
        EXPECT_NE(contains(row["notes"].dump(), "destroyed"), is_fine);
      }
    }
  }
}

TEST_F(WeightsRun, ADestroyedTensorFailsAToleranceAndTheGate) {
  const Words row{"--op", "quantize", "--granularity", "row"};
  const auto with = [&](const std::string& flag, const std::string& value) {
    Words flags = row;
    flags.insert(flags.end(), {flag, value});
    return flags;
  };
  EXPECT_EQ(run_on({{"w", with_one(1)}}, with("--tolerance", "0.1")).exit_code, 0);
  EXPECT_EQ(run_on({{"w", with_one(INFINITY)}}, with("--tolerance", "0.1")).exit_code, 1);
  run_on({{"w", with_one(1)}}, with("-o", scratch.path("before.json")));
  run_on({{"w", with_one(INFINITY)}}, with("-o", scratch.path("after.json")));
  const Outcome gate =
      run_program({"compare", scratch.path("before.json"), scratch.path("after.json"), "--force"});
  EXPECT_EQ(gate.exit_code, 1);
  EXPECT_PRED2(contains, gate.out, "16 of 128 values of the result are NaN or infinite");
}

TEST_F(WeightsRun, SampledFiguresAreMarkedInEveryFormat) {
  const TensorMap tensors{{"w", floats({600, 16}, {1, -0.3F, 0.7F})}};
  for (const bool sample : {true, false}) {
    Words flags{"--m", "600", "--sample", sample ? "true" : "false"};
    for (const char* name : {"r.json", "r.csv", "r.md", "r.html", "r.xml", "error.svg"})
      flags.insert(flags.end(), {"-o", scratch.path(name)});
    const Outcome outcome = run_on(tensors, flags);
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(contains(outcome.out.substr(outcome.out.find("worst first")), "~"), sample);
    EXPECT_EQ(contains(outcome.out.substr(0, outcome.out.find("worst first")), " ~1."), sample);
    for (const char* name : {"r.md", "r.html", "r.xml", "error.svg"})
      EXPECT_EQ(contains(scratch.read(name), "~1."), sample) << name;
    EXPECT_EQ(contains(scratch.read("r.json"), R"("sampled": true)"), sample);
    EXPECT_TRUE(scratch.read("r.csv").ends_with(sample ? ",true,,,,\n" : ",false,,,,\n"));
  }
}

TEST_F(WeightsRun, GoesOnPastATensorThatItCannotRead) {
  const Outcome outcome = run_on({{"bare", filled("F8_E4M3", {4, 64})},
                                  {"experts.w", filled("F8_E4M3", {2, 4, 64}, 0x38)},
                                  {"experts.w_scale", filled("U8", {2, 4, 2}, 127)}},
                                 {"--op", "quantize", "-o", scratch.path("r.json")});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_PRED2(contains, outcome.out, "quantize/4x64/mx/bf16/tensor=experts.w.1");
  EXPECT_PRED2(contains, outcome.err, "left out 1 tensor: unreadable");
}

TEST_F(WeightsRun, AsksWhichWayRoundAWeightLiesWhereNothingTells) {
  const OwnedTensor matrix = floats({16, 32}, {1, -0.3F, 0.7F});
  for (const TensorMap& tensors : {TensorMap{{"h.0.mlp.c_fc.weight", matrix}},
                                   {{"W_in", matrix}},
                                   {{"experts.up", floats({2, 16, 32}, {1})}}}) {
    EXPECT_PRED2(contains, run_on(tensors, {"--m", "4"}).err, "give --weight-order nk or --weight-order kn");
    EXPECT_PRED2(contains, run_on(tensors, {"--m", "4", "--weight-order", "nk"}).out, "gemm/4x16x32/");
    const std::string turned = run_on(tensors, {"--m", "4", "--weight-order", "kn"}).out;
    EXPECT_TRUE(contains(turned, "gemm/4x32x16/") && contains(turned, "/weight_order=kn")) << turned;
  }
  EXPECT_EQ(run_on({{"W_in", matrix}}, {"--op", "quantize"}).exit_code, 0);
  const std::string inputs =
      scratch.write("x.safetensors", file_content({{"W_in.input", floats({3, 16}, {1})}}));
  EXPECT_PRED2(contains, run_on({{"W_in", matrix}}, {"--activations", inputs}).out, "gemm/3x32x16/");
}

TEST_F(WeightsRun, AMatrixStoredAsKByNHasTheErrorsOfItsTranspose) {
  OwnedTensor plain = filled("F32", {8, 16});
  OwnedTensor turned = filled("F32", {16, 8});
  for (int at = 0; at < 128; ++at)
    turned.values<float>()[at % 16 * 8 + at / 16] = plain.values<float>()[at] =
        std::sin(static_cast<float>(at * at));
  const auto accuracy_of = [&](const OwnedTensor& weight) {
    const Outcome outcome = run_on({{"c_fc.weight", weight}, {"c_fc.bias", floats({8}, {0})}},
                                   {"--granularity", "row", "--json"});
    return nlohmann::json::parse(outcome.out)["results"][0]["accuracy"];
  };
  EXPECT_EQ(accuracy_of(turned), accuracy_of(plain));
}

TEST_F(WeightsRun, AStaticScaleGivesNoErrorOnGeneratedInputs) {
  const TensorMap tensors{{"l.weight", filled("F8_E4M3", {8, 16}, 0x38)},
                          {"l.weight_scale", floats({}, {1})},
                          {"l.input_scale", floats({}, {1e-4F})}};
  const Outcome generated = run_on(tensors, {"--json"});
  EXPECT_EQ(generated.exit_code, 0);
  EXPECT_FALSE(contains(generated.out, "quantization_error"));
  EXPECT_EQ(run_on(tensors, {"--tolerance", "relative=0.1,against=input"}).exit_code, 2);
  const std::string inputs =
      scratch.write("x.safetensors", file_content({{"l.input", floats({3, 16}, {0.01F})}}));
  EXPECT_PRED2(contains, run_on(tensors, {"--json", "--activations", inputs}).out, "quantization_error");
  const Outcome advice =
      run_program({"advise", "--device", "cpu", "--json", "--weights", scratch.path("w.safetensors")});
  for (const nlohmann::json& line : nlohmann::json::parse(advice.out).value("lines", nlohmann::json()))
    EXPECT_EQ(line.contains("errors"), line["mode"] == "tensor" || line["mode"] == "row") << line;
  EXPECT_PRED2(contains, advice.out, "`static` has no errors");
}

TEST_F(WeightsRun, AdviceOnADestroyedTensorIsUndecided) {
  const std::string file = scratch.write("w.safetensors", file_content({{"l.weight", with_one(NAN)}}));
  EXPECT_EQ(run_program({"advise", "--device", "cpu", "--weights", file}).exit_code, 3);
}

}  // namespace
}  // namespace fp8bench::test
