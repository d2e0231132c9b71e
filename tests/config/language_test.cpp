#include <gtest/gtest.h>

#include <random>

#include "config/describe.hpp"
#include "config/plans.hpp"
#include "config/values.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

struct Example {
  std::string config;
  const char* expected;  // ids apart by spaces, or a part of the message
  Flags flags;
};

void expect_ids(const std::vector<Example>& examples) {
  for (const auto& [config, expected, flags] : examples) {
    ASSERT_EQ(refusal_of(config, flags), "accepted") << config;
    std::string ids;
    for (const std::string& id : ids_of(plan_of(config, flags))) ids += (ids.empty() ? "" : " ") + id;
    EXPECT_EQ(ids, expected) << config;
  }
}

void expect_refusals(const std::vector<Example>& examples) {
  for (const auto& [config, expected, flags] : examples) {
    EXPECT_PRED2(contains, refusal_of(config, flags), expected) << config.substr(0, 200);
  }
}

TEST(Sweeps, AreTheProductOfTheirAxesLessDuplicates) {
  expect_ids({
      {R"({"m":[1,2,1],"n":5,"k":6,"granularity":["row","block"]})",
       "gemm/1x5x6/row/bf16 gemm/1x5x6/block/bf16 gemm/2x5x6/row/bf16 gemm/2x5x6/block/bf16"},
      {R"({"m":{"from":2,"to":9,"times":2},"nk":[5,6]})",
       "gemm/2x5x6/tensor/bf16 gemm/4x5x6/tensor/bf16 gemm/8x5x6/tensor/bf16"},
      {R"({"m":[0,{"from":3,"to":7,"step":4}],"nk":[[5,6]]})",
       "gemm/0x5x6/tensor/bf16 gemm/3x5x6/tensor/bf16 gemm/7x5x6/tensor/bf16"},
      {R"({"m":{"from":2147483647,"to":2147483647,"times":9223372036854775807},"nk":"5x6"})",
       "gemm/2147483647x5x6/tensor/bf16"},
      {R"({"op":"quantize","shapes":[[4,8,64],[7]]})", "quantize/4x8x64/tensor/bf16 quantize/7/tensor/bf16"},
      {R"({"op":["gemm","dequantize"],"m":1,"n":[2,4],"k":3})",
       "gemm/1x2x3/tensor/bf16 gemm/1x4x3/tensor/bf16 dequantize/1x3/tensor/bf16"},
      {quantize_with(R"("granularity":["row","group"],"group_size":[32,128])"),
       "quantize/1x3/row/bf16 quantize/1x3/group/bf16/group_size=32 quantize/1x3/group/bf16"},
  });
}

TEST(Sweeps, InheritFromTheTopLevel) {
  expect_ids({
      {gemm_with(R"("bias":true,"dtype":"fp16","sweeps":[{"k":4},{"op":"quantize"},{"k":4}])"),
       "gemm/1x2x4/tensor/fp16/bias=true quantize/1x3/tensor/fp16"},
      {gemm_with(R"("sweeps":[{"shapes":[[7,8,9]]},{"nk":[[5,6]]}])"),
       "gemm/7x8x9/tensor/bf16 gemm/1x5x6/tensor/bf16"},
      {gemm_with(R"("dtype":"fp16","sweeps":[{"dtype":"e5m2"}])"), "gemm/1x2x3/tensor/fp16/format=e5m2"},
  });
}

TEST(Ids, NameEachKeyOffItsDefaultInAlphabeticalOrder) {
  expect_ids({
      {gemm_with(
           R"("weight_format":"e5m2","seed":9223372036854775807,"scale":0.370,"data":"ones","batch_invariant":true,
                    "accumulate":"fast","recipe":"vllm","row_padding":8,"base_offset":1)"),
       "gemm/1x2x3/tensor/bf16/accumulate=fast/base_offset=1/batch_invariant=true/data=ones/recipe=vllm/"
       "row_padding=8/"
       "scale=0.37/seed=9223372036854775807/weight_format=e5m2"},
      {gemm_with(R"("granularity":"row","weight_granularity":["row","tensor"])"),
       "gemm/1x2x3/row/bf16 gemm/1x2x3/row/bf16/weight_granularity=tensor"},
      {gemm_with(R"("weight_granularity":"block")"), "gemm/1x2x3/block/bf16"},
      {gemm_with(
           R"("scale":[1.0,"static"],"target_sm":[89,90],"kernels":"fp8bench","tolerance":0.1,"seed":0)"),
       "gemm/1x2x3/tensor/bf16/scale=1 gemm/1x2x3/tensor/bf16/scale=static"},
  });
}

TEST(Spellings, MeanWhatTheySay) {
  expect_ids({
      {R"({"M":"4096","N":4096.0,"K":" 4.096e3 " /* sizes */} // done)", "gemm/4096x4096x4096/tensor/bf16"},
      {gemm_with(R"("dtype":["float16","half","FP16","torch.float16"])"), "gemm/1x2x3/tensor/fp16"},
      {gemm_with(
           R"("dtype":["bfloat16","torch.bfloat16","fp8","fp8_e4m3","float8_e4m3fn","torch.float8_e4m3fn"])"),
       "gemm/1x2x3/tensor/bf16"},
      {gemm_with(R"("dtype":"fp8","format":"FP8-E5M2")"), "gemm/1x2x3/tensor/bf16/format=e5m2"},
      {gemm_with(R"("Scale-Granularity":["per_token","rowwise","per_channel","Per-Row"])"),
       "gemm/1x2x3/row/bf16"},
      {gemm_with(R"("granularity":["per_tensor","tensorwise","blockwise"])"),
       "gemm/1x2x3/tensor/bf16 gemm/1x2x3/block/bf16"},
      {gemm_with(R"("recipe":"TensorRT_LLM","Batch-Invariant":"True")"),
       "gemm/1x2x3/tensor/bf16/batch_invariant=true/recipe=tensorrt-llm"},
      {quantize_with(R"("dtype":"torch.float8_e4m3fnuz")"), "quantize/1x3/tensor/bf16/format=e4m3fnuz"},
  });
  for (const char* text : {"90", "9.0", "sm_90", "sm90a", "SM-90", "90.0", "compute_90"})
    EXPECT_EQ(parse_sm(text, ""), 90) << text;
  EXPECT_EQ(parse_sm("8.9", ""), 89);
  EXPECT_EQ(parse_sm("12.0", ""), 120);
  EXPECT_EQ(parse_device("cuda:3", "").index, 3);
  EXPECT_EQ(parse_device("gpu-0A1B2C3D-0000-1111-2222-333344445555", "").uuid,
            "GPU-0a1b2c3d-0000-1111-2222-333344445555");
}

TEST(Encodings, Utf8MayHaveAMarkAndOthersAreRefused) {
  const std::string ascii = "{\"name\": \"a\",\r\n\"m\": 1, \"n\": 2, \"k\": 3}\r\n";
  const auto widened = [&](std::size_t before, std::size_t after) {
    std::string text;
    for (const char letter : ascii) text.append(before, '\0').append(1, letter).append(after, '\0');
    return text;
  };
  EXPECT_EQ(plan_of("\xEF\xBB\xBF" + ascii).digest, plan_of(ascii).digest);
  EXPECT_EQ(plan_of(gemm_with("\"name\":\"caf\xC3\xA9\"")).name, "caf\xC3\xA9");
  for (const std::string& text :
       {"\xFF\xFE" + widened(0, 1), "\xFE\xFF" + widened(1, 0), widened(0, 1), widened(1, 0), widened(0, 3),
        widened(3, 0), gemm_with("\"name\":\"caf\xE9\"")}) {
    EXPECT_PRED2(contains, refusal_of(text), "it is not UTF-8");
  }
}

TEST(Flags, OverrideTheConfig) {
  expect_ids({
      {"{}",
       "gemm/1x5x6/row/bf16 gemm/4x5x6/row/bf16 gemm/9x5x6/row/bf16",
       {{"m", {"1:4:x4", "9"}}, {"nk", {"5x6"}}, {"granularity", {"row"}}}},
      {"{}", "gemm/1x2x3/tensor/bf16 gemm/4x5x6/tensor/bf16", {{"shapes", {"[[1,2,3],[4,5,6]]"}}}},
      {R"({"m":1,"nk":[[2,3],[4,5]]})", "gemm/1x9x3/tensor/bf16 gemm/1x9x5/tensor/bf16", {{"n", {"9"}}}},
      {R"({"sweeps":[{"shapes":[1,2,3]},{"op":"quantize","shapes":[4,5,6]}]})",
       "gemm/7x2x3/tensor/bf16/bias=true quantize/7x6/tensor/bf16",
       {{"m", {"7"}}, {"bias", {"true"}}}},
      {gemm_with(R"("bias":true)"), "quantize/1x3/tensor/bf16", {{"op", {"quantize"}}}},
  });
  const Plan plan =
      plan_of(gemm_with(R"("timing":{"cache":"warm","min_samples":5},"tolerance":{"relative":1},"device":2)"),
              {{"min_samples", {"7"}}, {"tolerance", {"atol=0.5, against=input"}}, {"device", {"CPU"}}});
  EXPECT_EQ(plan.timing, (TimingMethod{.cache = CacheState::warm, .min_samples = 7}));
  EXPECT_EQ(plan.cases[0].tolerance, (Tolerance{.atol = 0.5, .against = Against::input}));
  EXPECT_TRUE(plan.on_cpu);
}

TEST(Errors, NameThePlaceTheCauseAndTheNearestChoice) {
  expect_refusals({
      {"{\"sweeps\": [{},\n {\"granularity\": [\"row\", \"blok\"]}], \"shapes\": [1,2,3]}",
       "c.json:2:26: sweeps[1].granularity[1]: 'blok' is not a choice; did you mean 'block'?"},
      {"{\n  \"granulrity\": 1}",
       "c.json:2:3: granulrity: unknown key 'granulrity'; did you mean 'granularity'?"},
      {gemm_with(R"("granularity":"per_tokn")"), "did you mean 'row'?"},
      {gemm_with(R"("M":2)"), "c.json:1:20: M: repeated key"},
      {gemm_with(R"("timing":{"cach":"warm"})"), "timing.cach: unknown key 'cach'; did you mean 'cache'?"},
      {gemm_with(R"("plugin":"mine.so")"), "use --plugin"},
      {gemm_with(R"("kernels":"portable")"), "cublaslt-control, fp8bench:VARIANT"},
      {gemm_with(R"("cache":"warm")"), "belongs in `timing`"},
      {gemm_with(R"("sweeps":[{"device":0}])"), "belongs at the top level"},
      {R"({"hidden_size":1,"model_type":"llama"})", "give it to --model"},
      {"{\"m\": 1,\n}", "c.json:2:1: broken JSON: remove the comma"},
      {"{'m': 1}", "double quotes"},
      {R"({"m": NaN})", "JSON has no NaN"},
      {"{\"m\": 1", "unexpected end of input"},
      {"{\"m\": 1e999}", "too large"},
      {" ", "empty"},
      {gemm_with("\"seed\":0") + std::string(1, '\0') + "x", "not UTF-8 text"},
      {"[]", "expected an object"},
      {R"({"m":1})", "gemm is missing `n` and `k`"},
      {R"({"m":1.5})", "'1.5' is not a whole number"},
      {R"({"m":-1})", "too small"},
      {R"({"m":true})", "not a whole number"},
      {R"({"m":null})", "not null"},
      {R"({"m":[]})", "empty"},
      {R"({"m":[[1]]})", "not a list"},
      {R"({"m":{"from":0,"to":8,"times":2}})", "cannot start from 0"},
      {R"({"m":{"from":1,"to":8,"times":1}})", "the least is 2"},
      {R"({"m":{"from":1,"to":8,"step":0}})", "the least is 1"},
      {R"({"m":{"from":9,"to":8}})", "is empty"},
      {R"({"nk":[[1,2,3]]})", "a pair of N and K"},
      {R"({"sweeps":[]})", "one or more sweeps"},
      {gemm_with(R"("nk":[1,2])"), "`n` and `nk` both give `n`"},
      {gemm_with(R"("scale":0)"), "not a scale"},
      {gemm_with(R"("scale":1e39)"), "not a scale"},
      {gemm_with(R"("target_sm":80)"), "no FP8 tensor cores"},
      {gemm_with(R"("device":-1)"), "too small"},
      {gemm_with(R"("device":"tpu")"), "not a device"},
      {gemm_with(R"("kernels":"cublas")"), "did you mean 'cublaslt'?"},
      {gemm_with(R"("tolerance":{"against":"input"})"), "needs `relative`"},
      {gemm_with(R"("dtype":"e4m3","format":"e5m2")"), "given too"},
      {gemm_with(R"("tp":2)"), "`tp` needs `model`"},
      {gemm_with(R"("group_size":64)"), "only by quantize, dequantize, swiglu"},
      {quantize_with(R"("group_size":100)"), "128, 64, 32"},
      {quantize_with(R"("n":2)"), "`n` is not used by this op"},
      {quantize_with(R"("seed":1)"), "--bias: `bias` is not used", {{"bias", {"true"}}}},
      {gemm_with(R"("seed":1)"), "--n: '096' starts with a zero", {{"n", {"4,096"}}}},
      {gemm_with(R"("sweeps":[{},{"tolerance":0.1}])"), "another tolerance"},
  });
}

TEST(Limits, AreEnforcedBeforeExpansion) {
  const std::string wide = R"({"from":1,"to":99999})";
  expect_refusals({
      {R"({"m":2147483648})", "over the limit of 2147483647"},
      {R"({"m":1e30})", "over the limit of 2147483647"},
      {R"({"op":"quantize","shapes":[2147483647,2147483647,2147483647,1]})", "over the limit"},
      {R"({"seed":{"from":0,"to":9223372036854775807}})", "limit of 100000"},
      {"{\"m\":" + wide + ",\"n\":" + wide + ",\"k\":" + wide + ",\"seed\":" + wide + "}", "limit of 100000"},
      {gemm_with("\"seed\":" + wide + R"(,"sweeps":[{},{"m":2}])"), "sweeps[1]: too many cases"},
      {std::string(100'000, '['), "limit of 32"},
      {std::string((16 << 20) + 1, ' '), "16 MiB"},
  });
}

TEST(Combinations, ThatCannotExistAreErrorsAlone) {
  expect_refusals({
      {gemm_with(R"("granularity":"column")"), "quantize and dequantize only"},
      {gemm_with(R"("format":"e4m3fnuz")"), "quantize and dequantize only"},
      {gemm_with(R"("granularity":"row","weight_granularity":"block")"), "both block"},
      {gemm_with(R"("granularity":"row","scale":"static")"), "needs granularity tensor"},
      {gemm_with(R"("weight_granularity":"row","scale":2)"), "both operands"},
      {gemm_with(R"("scale":3,"scale_format":"ue8m0")"), "power of two"},
      {gemm_with(R"("recipe":"sglang","weight_granularity":"row")"), "recipe sglang has no granularity row"},
      {R"({"shapes":[[1,2]]})", "[M,N,K]"},
      {quantize_with(R"("recipe":"lmdeploy","granularity":"block")"),
       "recipe lmdeploy has no granularity block"},
      {quantize_with(R"("granularity":"per_channel")"), "ambiguous"},
      {quantize_with(R"("tolerance":{"atol":1,"against":"cublaslt"})"), "cannot be against cublaslt"},
  });
}

TEST(Combinations, ThatCannotExistAreLeftOutOfAProductWithANote) {
  const Plan plan =
      plan_of(gemm_with(R"("granularity":["row","block"],"accumulate":["precise","fast"],"seed":[1,2])"));
  EXPECT_EQ(plan.cases.size(), 6);
  ASSERT_EQ(plan.notes.size(), 1);
  EXPECT_PRED2(contains, plan.notes[0], "left out 2 cases: with granularity block, only plug-ins");
}

TEST(TargetSm, IsAnAxisOnlyOnTheCpu) {
  const std::string config = gemm_with(R"("device":"auto","target_sm":["sm_89",9.0])");
  const Plan gpu = parse_plan(config, {}, [] { return true; });
  EXPECT_EQ(ids_of(gpu), Ids{"gemm/1x2x3/tensor/bf16"});
  EXPECT_EQ(gpu.cases[0].target_sm, (std::vector{89, 90}));
  const Plan cpu = parse_plan(config, {}, [] { return false; });
  EXPECT_EQ(ids_of(cpu), (Ids{"gemm/1x2x3/tensor/bf16/target_sm=89", "gemm/1x2x3/tensor/bf16/target_sm=90"}));
  EXPECT_FALSE(parse_plan(gemm_with(R"("device":0)"), {}, [] { return false; }).on_cpu);
}

TEST(Cases, WithOneIdPoolTheirContenders) {
  const Plan plan =
      plan_of(gemm_with(R"("tolerance":{"atol":1},"sweeps":[{"kernels":"FP8bench:Wide*","target_sm":89},
      {"kernels":["cuBLASLt_bf16"],"target_sm":90},{"op":"quantize"},{"m":2,"tolerance":null}])"));
  ASSERT_EQ(plan.cases.size(), 3);
  EXPECT_EQ(plan.cases[0].kernels, (Ids{"fp8bench:Wide*", "cublaslt-bf16"}));
  EXPECT_EQ(plan.cases[0].target_sm, (std::vector{89, 90}));
  EXPECT_EQ(plan.cases[0].tolerance, (Tolerance{.atol = 1, .against = Against::dequantized}));
  EXPECT_EQ(plan.cases[1].kernels, Ids{"fp8bench"});
  EXPECT_EQ(plan.cases[1].tolerance, (Tolerance{.atol = 1, .against = Against::input}));
  EXPECT_FALSE(plan.cases[2].tolerance);
}

TEST(Digest, FollowsTheWorkAndNotTheFilters) {
  const std::string config = gemm_with(R"("seed":[1,2])");
  const Plan filtered = parse_plan(config, {.filters = {"*seed=2"}});
  EXPECT_EQ(ids_of(filtered), Ids{"gemm/1x2x3/tensor/bf16/seed=2"});
  EXPECT_EQ(filtered.digest, plan_of(config).digest);
  EXPECT_NE(filtered.digest, plan_of(config, {{"kernels", {"fp8bench"}}}).digest);
  EXPECT_NE(filtered.digest, plan_of(config, {{"tolerance", {"0.1"}}}).digest);
  EXPECT_THROW(parse_plan(config, {.filters = {"seed"}}), InputError);
}

TEST(Describe, GivesTheKeysThatTheOpUses) {
  const CaseFields gemm = describe(plan_of(gemm_with(R"("scale":0.37)")).cases[0]);
  EXPECT_EQ(field_or<int64_t>(gemm, "n", 0), 2);
  EXPECT_EQ(field_or<std::string>(gemm, "accumulate", ""), "precise");
  EXPECT_EQ(field_or(gemm, "scale", 0.0), 0.37);
  const CaseFields quantize = describe(plan_of(R"({"op":"quantize","shapes":[4,8,64]})").cases[0]);
  EXPECT_EQ(field_or<int64_t>(quantize, "m", 0), 32);
  EXPECT_EQ(field_or(quantize, "shape", std::vector<int64_t>()), (std::vector<int64_t>{4, 8, 64}));
  EXPECT_EQ(field_or<std::string>(quantize, "accumulate", "absent"), "absent");
}

// refusal_of() lets any other exception through.
TEST(DamagedConfigs, AreAcceptedOrRefusedWithTheFileNamed) {
  const std::string whole =
      R"({"name":"a\"b", "m":{"from":1,"to":4,"times":2}, "timing":{"cache":"warm"}, /* c */
      "sweeps":[{"nk":[[2,3],"4x5"],"tolerance":{"atol":1e-3},"bias":[true,false],"target_sm":null}]})";
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    std::string text = whole;
    const std::string piece = whole.substr(random() % whole.size(), random() % 6);
    text.replace(random() % text.size(), random() % 6, piece);
    const std::string outcome = refusal_of(text);
    ASSERT_TRUE(outcome == "accepted" || outcome.starts_with("c.json")) << text << outcome;
  }
}

}  // namespace
}  // namespace fp8bench::test
