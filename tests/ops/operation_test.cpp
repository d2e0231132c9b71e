// What holds of every operation in the registry.
#include "ops/operation.hpp"

#include <gtest/gtest.h>

#include <set>

#include "base/core/routing.hpp"
#include "config/keys.hpp"
#include "numerics/judge/gemm_judge.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/grouped_gemm/layouts.hpp"
#include "ops/host_case.hpp"

namespace fp8bench::test {
namespace {

Case small_case(const Operation& operation) {
  Draft draft{.spec = {.op = operation.name, .m = 32, .n = 32, .k = 256, .mixture = {.experts = 2}}};
  EXPECT_EQ(operation.settle(draft), "");
  return draft.spec;
}

TEST(Operations, ListOnlyKeysThatSomeOperationsLack) {
  for (const Operation* operation : operations()) {
    for (const std::string_view key : operation->keys) EXPECT_TRUE(config::key_named(key).of_some_ops) << key;
  }
}

TEST(Operations, ReadOnlyWhatIsThereAndWriteEveryResult) {
  for (const Operation* operation : operations()) {
    Pipeline pipeline = operation->pipeline(small_case(*operation));
    std::set<std::string> written;
    for (const auto& step : pipeline.steps) {
      const StepFacts facts = step->facts();
      for (const std::string& name : facts.reads)
        EXPECT_TRUE(pipeline.tensor(name).use == Use::input || written.contains(name)) << name;
      written.insert(facts.writes.begin(), facts.writes.end());
    }
    for (const TensorSpec& tensor : pipeline.tensors) {
      EXPECT_EQ(tensor.is_written(), written.contains(tensor.name)) << tensor.name;
      EXPECT_TRUE(!tensor.is_written() || !tensor.title.empty()) << tensor.name;
    }
  }
}

TEST(Operations, FailEveryStepThatWritesNothing) {
  for (const Operation* operation : operations()) {
    const Case spec = small_case(*operation);
    for (std::size_t index = 0; index < operation->pipeline(spec).steps.size(); ++index) {
      const HostCase host(spec);
      const Step& step = *host.pipeline.steps[index];
      if (host.pipeline.has("offsets") && host.pipeline.whole) {
        const std::vector<std::int32_t> offsets = encode_counts(ExpertLayout::packed, expert_counts(spec));
        std::ranges::copy(offsets, host.tensors.data<std::int32_t>("offsets"));
      }
      for (const std::string& name : step.facts().writes) {
        std::fill_n(host.tensors.data(name), host.tensors[name].size() * bytes_of(host.tensors[name].type),
                    kPoisonByte);
      }
      step.poison(host_backend(), host.tensors);
      EXPECT_EQ(host.judged(step).status, Status::fail) << spec.op << index;
    }
  }
}

TEST(Operations, PredictAnErrorButNoMatch) {
  for (const Operation* operation : operations()) {
    const Verdict verdict = predicted(small_case(*operation));
    EXPECT_EQ(verdict.status, Status::pass);
    const bool is_layer = operation->pipeline(small_case(*operation)).whole != nullptr;
    EXPECT_NEAR(verdict.accuracy.value().quantization_error.value(), is_layer ? 0.066 : 0.032, 0.01);
    EXPECT_FALSE(verdict.accuracy->match);
  }
}

TEST(Operations, CountEachInputAndOutputOnce) {
  const auto work = [](const std::string& op, bool unquantized = false) {
    Pipeline pipeline =
        operation_named(op).pipeline({.op = op, .m = 2, .n = 3, .k = 5, .bias = true, .row_padding = 9});
    if (!unquantized) return pipeline.work_of(pipeline.steps);
    const auto& gemm = *pipeline.steps.back()->product();
    return pipeline.work_of({std::make_shared<GemmStep>(gemm.unquantized(pipeline))});
  };
  EXPECT_EQ(work("gemm").bytes, 10 + 4 + 15 + 4 + 6 + 12);
  EXPECT_EQ(work("linear").bytes, 20 + 15 + 4 + 6 + 12);
  EXPECT_EQ(work("linear").flop, 60);
  EXPECT_EQ(work("linear", true).bytes, 20 + 30 + 6 + 12);
  EXPECT_FALSE(work("linear", true).fp8);
  EXPECT_EQ(work("quantize").bytes, 20 + 10 + 4);
  EXPECT_EQ(work("dequantize").bytes, 20 + 10 + 4);
}

}  // namespace
}  // namespace fp8bench::test
