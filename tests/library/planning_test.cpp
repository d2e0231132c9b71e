// What the library makes of a description, which needs no GPU.
#include <array>

#include "asking.hpp"
#include "config/call.hpp"
#include "config/describe.hpp"
#include "config/plan.hpp"
#include "library/kernel_plan.hpp"
#include "ops/operation.hpp"
#include "support/refusal.hpp"

namespace fp8bench::test {
namespace {

KernelPlan planned(const Asking& asking, Promises promises = {}, const DeviceLimits& device = {}) {
  return {asking.in_c(read_request), promises, [&] { return device; }};
}

std::string id_of(const Asking& asking) { return case_id(asking.in_c(read_request).spec); }

std::string copies_of(const Asking& asking) {
  const std::string variant = planned(asking).variant(), before = "copies of ";
  const std::size_t at = variant.find(before);
  return at == std::string::npos ? "" : variant.substr(at + before.size());
}

Asking as_a_plugin_is_asked(const Call& call) {
  Asking asking{call.op};
  for (const CallTensor& it : call.tensors)
    asking.tensors.push_back({it.name, it.type, it.shape, it.is_written, it.strides});
  for (const auto& [name, value] : call.fields) asking.keys[name] = value_text(value);
  return asking;
}

Asking block_gemm(int64_t m, int64_t n, int64_t k) {
  return asked_gemm(m, n, k)
      .with({"x_scale", "fp32", {m, k / 128}, false, {1, round_up(m, 4)}})
      .with({"w_scale", "fp32", {n / 128, k / 128}});
}

Asking asked_moe() {
  return {"moe",
          {{"x", "bf16", {4, 512}},
           {"topk_ids", "int32", {4, 2}},
           {"topk_weights", "fp32", {4, 2}},
           {"w_gate_up", "e4m3", {8, 256, 512}},
           {"w_gate_up_scale", "fp32", {8, 2, 4}},
           {"w_down", "e4m3", {8, 512, 128}},
           {"w_down_scale", "fp32", {8, 4, 1}},
           {"out", "bf16", {4, 512}, true}}};
}

// The tensors must also be enough by themselves, beside the keys that no shape can show.
TEST(Library, TakesEveryCallThatAPluginGets) {
  const std::set<std::string> shown{"dtype",    "format", "weight_format", "weight_granularity",
                                    "bias",     "add",    "out_format",    "record_amax",
                                    "residual", "scale",  "layout",        "group_size"};
  std::set<std::string> ops;
  for (const char* config : {"smoke", "edges", "training-edges", "mxfp8-edges"}) {
    for (const Case& spec : load_plan({.config = config}).cases) {
      SCOPED_TRACE(spec.id);
      const Pipeline pipeline = operation_named(spec.op).pipeline(spec);
      const auto is_refused = [&](const auto& step) {
        return !pipeline.picked_offer(*step, {}).refusal.empty();
      };
      if (std::ranges::any_of(pipeline.steps, is_refused)) continue;
      Asking asking = as_a_plugin_is_asked(call_of_case(spec, pipeline));
      std::string copies;
      EXPECT_NO_THROW(copies = copies_of(asking));
      EXPECT_TRUE(copies.empty() || spec.row_padding > 0) << copies;
      if (pipeline.is_empty()) continue;
      std::erase_if(asking.keys, [&](const auto& key) { return shown.contains(key.first); });
      EXPECT_NO_THROW(copies_of(asking));
      ops.insert(spec.op);
    }
  }
  EXPECT_EQ(ops.size(), operations().size());
}

TEST(Library, TheShapesOfScalesGiveTheScaling) {
  const Asking gemm = asked_gemm(16, 256, 512);
  EXPECT_EQ(id_of(gemm), "gemm/16x256x512/tensor/bf16");
  EXPECT_EQ(id_of(gemm.with({"x_scale", "fp32", {16}}).with({"w_scale", "fp32", {256, 1}})),
            "gemm/16x256x512/row/bf16");
  EXPECT_EQ(id_of(gemm.with({"w_scale", "fp32", {256}})),
            "gemm/16x256x512/tensor/bf16/weight_granularity=row");
  EXPECT_EQ(id_of(block_gemm(16, 256, 512)), "gemm/16x256x512/block/bf16");
  EXPECT_EQ(id_of(block_gemm(16, 256, 512).with({"w_scale", "e8m0", {2, 4}})), "gemm/16x256x512/block/bf16");
  EXPECT_EQ(id_of(block_gemm(16, 256, 512).with({"w_scale", "fp32", {256, 4}})),
            "gemm/16x256x512/group/bf16");
  EXPECT_EQ(id_of(gemm.with({"x_scale", "e8m0", {16, 16}}).with({"w_scale", "e8m0", {256, 16}})),
            "gemm/16x256x512/mx/bf16");
  const Asking linear{
      "linear",
      {{"input", "fp16", {16, 512}}, gemm.tensors[1], gemm.tensors[3], {"out", "fp16", {16, 256}, true}}};
  EXPECT_EQ(id_of(linear), "linear/16x256x512/row/fp16/weight_granularity=tensor");
  EXPECT_EQ(id_of(linear.with({"x_scale", "fp32", {1}})), "linear/16x256x512/tensor/fp16/scale=static");
}

TEST(Library, OnlyTensorsThatLieOtherwiseAreCopied) {
  alignas(16) std::array<char, 32> memory{};
  const Asking gemm = block_gemm(16, 256, 512);
  EXPECT_EQ(copies_of(gemm), "");
  EXPECT_EQ(copies_of(gemm.with({"x_scale", "fp32", {16, 4}})), "x_scale");
  EXPECT_EQ(copies_of(gemm.with({"w_scale", "bf16", {2, 4}})), "w_scale");
  EXPECT_EQ(copies_of(block_gemm(16, 256, 640)), "w_scale");
  EXPECT_EQ(copies_of(gemm.with({"x", "e4m3", {16, 512}, false, {}, &memory[4]})
                          .with({"out", "bf16", {16, 256}, true, {300, 1}})),
            "x and out");
  EXPECT_EQ(copies_of(asked_gemm(16, 256, 512).with({"w_scale", "fp32", {1}, false, {}, &memory[4]})), "");
  EXPECT_EQ(copies_of(asked_gemm(1, 16, 32)
                          .with({"x_scale", "e8m0", {1, 1}, false, {}, &memory[1]})
                          .with({"w_scale", "e8m0", {16, 1}, false, {4, 1}})),
            "x_scale");
  EXPECT_EQ(copies_of(asked_gemm(100, 128, 128)
                          .with({"x_scale", "e8m0", {512}})
                          .with({"w_scale", "e8m0", {512}})
                          .with("scale_layout", "tiled")),
            "");
  EXPECT_EQ(copies_of(asked_moe()), "");
  EXPECT_EQ(copies_of(asked_moe().with({"topk_ids", "int64", {4, 2}})), "topk_ids");
}

TEST(Library, NothingStartsEarlyWithoutThePromiseOrAfterACopyOfWeights) {
  EXPECT_FALSE(planned(block_gemm(16, 256, 512)).starts_early());
  EXPECT_TRUE(planned(block_gemm(16, 256, 512), {.constant_weights = true}).starts_early());
  EXPECT_FALSE(planned(block_gemm(16, 256, 640), {.constant_weights = true}).starts_early());
}

TEST(Library, ABadDescriptionIsInvalidAndNamesItsCause) {
  const Asking gemm = asked_gemm(16, 256, 512);
  const Asking dequantize{
      "dequantize",
      {{"quantized", "e4m3", {64, 64}}, {"scale", "fp32", {64}}, {"out", "bf16", {64, 64}, true}}};
  const std::vector<std::pair<Asking, std::string>> bad{
      {{"gem"}, "did you mean 'gemm'"},
      {{"gemm", {gemm.tensors[0]}}, "the tensor w is missing"},
      {{"gemm", {gemm.tensors[0], gemm.tensors[0]}}, "x is described twice"},
      {gemm.with({"weights", "e4m3"}), "no tensor 'weights'"},
      {gemm.with({"out_scale", "fp32"}), "no use for the tensor out_scale"},
      {gemm.with({"x", "bf16", {16, 512}}), "x must be FP8, not bf16"},
      {gemm.with({"x", "fp8", {16, 512}}), "x: no kernel takes the type 'fp8'"},
      {gemm.with({"x", "e4m3", {512}}), "x must be [M,K], not [512]"},
      {gemm.with({"x", "e4m3", {-1, 512}}), "each size must be from 0"},
      {gemm.with({"x", "e4m3", {16, 512}, false, {INT64_MAX, 1}}), "larger than any GPU's memory"},
      {gemm.with({"w", "e4m3", {512, 256}}), "w is [N,K], whose K must be 512, not 256"},
      {gemm.with({"w_scale", "fp32", {1, 256}}), "w_scale [1,256] fits no scaling of w [256,512]"},
      {gemm.with({"x_scale", "fp32", {16, 4}}), "x_scale must be fp32 [16,1], not fp32 [16,4]"},
      {gemm.with({"bias", "fp32", {256}}), "bias must be bf16 [256], not fp32 [256]"},
      {gemm.with({"out", "bf16", {256, 16}, true}), "out must be bf16 [16,256]"},
      {gemm.with({"out", "bf16", {16, 256}}), "out must be described as an output"},
      {gemm.with({"out", "bf16", {16, 256}, true, {128, 1}}), "two of its elements in one place"},
      {gemm.with("acumulate", "fast"), "did you mean 'accumulate'"},
      {gemm.with("accumulate", "quick"), "accumulate"},
      {gemm.with("activation", "gelu"), "activation is a key of"},
      {gemm.with("dtype", "fp16"), "out must be fp16"},
      {gemm.with("granularity", "block"), "both block"},
      {asked_gemm(16, 256, 2048).with({"x_scale", "fp32", {1, 16}}),
       "x_scale must be fp32 [16,1], not fp32 [1,16]"},
      {asked_gemm(256, 256, 512).with({"bias", "bf16", {256, 1}}),
       "bias must be bf16 [256], not bf16 [256,1]"},
      {asked_gemm(128, 128, 128).with({"x_scale", "e8m0", {512}}).with({"w_scale", "e8m0", {512}}),
       "x_scale is flat"},
      {{"batched_gemm",
        {{"x", "e4m3", {4, 8, 64}},
         {"w", "e4m3", {4, 8, 64}},
         {"x_scale", "fp32"},
         {"w_scale", "fp32", {4}},
         {"out", "bf16", {4, 8, 8}, true}}},
       "all batches share"},
      {dequantize, "may be by row or by column"},
      {asked_moe().with({"topk_ids", "int32", {4, 0}}), "whose T must be from 1 to 64"},
      {asked_moe().with({"w_down_bias", "bf16", {8, 512}}), "the tensor w_gate_up_bias is missing"}};
  for (const auto& [asking, cause] : bad) {
    fp8bench_plan* plan = nullptr;
    EXPECT_EQ(asking.in_c([&](const fp8bench_call& call) { return fp8bench_plan_create(&call, 0, &plan); }),
              FP8BENCH_INVALID)
        << cause;
    EXPECT_NE(std::string(fp8bench_error()).find(cause), std::string::npos) << fp8bench_error();
  }
  EXPECT_EQ(fp8bench_plan_create(nullptr, 0, nullptr), FP8BENCH_INVALID);
  EXPECT_EQ(fp8bench_launch(nullptr, nullptr, nullptr, nullptr), FP8BENCH_INVALID);
  EXPECT_THROW(planned(gemm, {}, {.sm = 80}), CannotRun);
}

TEST(Library, UnfitPointersAreRefusedBeforeAnythingIsEnqueued) {
  alignas(256) static std::array<char, 4096> memory;
  const Asking asking = asked_gemm(4, 16, 16).with({"c", "bf16", {4, 16}});
  const Request request = asking.in_c(read_request);
  const std::vector<Slot> slots = match_slots(request, operation_named("gemm").pipeline(request.spec));
  const auto with = [&](std::size_t index, void* pointer) {
    std::vector<void*> data{memory.data(), &memory[512],  &memory[1024],
                            &memory[1028], &memory[1536], &memory[2048]};
    data[index] = pointer;
    return [&slots, data] { require_pointers(slots, data.data()); };
  };
  EXPECT_NO_THROW(with(5, &memory[1536])());
  EXPECT_TRUE(refused(with(5, &memory[1552]), "the result out overlaps c"));
  EXPECT_TRUE(refused(with(4, &memory[752]), "the result out overlaps w"));
  EXPECT_TRUE(refused(with(0, &memory[8]), "x must start at a multiple of 16 bytes"));
  EXPECT_TRUE(refused(with(1, nullptr), "the pointer to w is NULL"));
  std::vector<void*> data{memory.data(), &memory[512], &memory[1024], &memory[1028], &memory[1536]};
  const KernelPlan copying = planned(asked_gemm(4, 16, 16).with({"x_scale", "bf16"}));
  EXPECT_TRUE(
      refused([&] { copying.launch(data.data(), nullptr, nullptr); }, "needs a workspace of 256 bytes"));
}

}  // namespace
}  // namespace fp8bench::test
