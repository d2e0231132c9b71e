// Random layers, right and with planted faults. The tests print the counts that docs/layers.md quotes.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "ops/computed_layer.hpp"

namespace fp8bench::test {
namespace {

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : random_(seed) {}

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[random_() % values.size()];
  }

  // Gets the chance to make the layer one that can have a fault.
  Case layer(const std::function<void(Draft&)>& adjust) {
    Draft draft{.granularity = one_of({Granularity::block, Granularity::block, Granularity::row})};
    Case& spec = draft.spec;
    spec.op = one_of({"mlp", "moe"});
    spec.m = one_of({4, 9, 16});
    spec.n = one_of({128, 256});
    spec.k = 256;
    spec.seed = random_() % 1000000;
    spec.data = one_of({Data::normal, Data::normal, Data::outliers});
    spec.bias = one_of({false, false, true});
    spec.fusion = {.activation = one_of({Activation::silu, Activation::gelu, Activation::relu2}),
                   .norm = one_of({Norm::rms, Norm::gemma}),
                   .residual = one_of({false, true}),
                   .router_weight = one_of({RouterWeight::output, RouterWeight::input}),
                   .epsilon = one_of({1e-6F, 1e-5F})};
    adjust(draft);
    if (spec.op == "moe") spec.mixture = {.experts = 3, .top_k = one_of({1, 2})};
    EXPECT_EQ(operation_named(spec.op).settle(draft), "");
    return spec;
  }

  Engine engine() { return {.group = one_of({0, 128, 1 << 20}), .rounds = one_of({false, true})}; }

 private:
  std::mt19937_64 random_;
};

// The root of the mean, over the tokens, of the squared relative distance.
double change(const Computed& right, const Computed& faulty) {
  double sum = 0;
  for (int64_t token = 0; token < right.spec.m; ++token) {
    double error = 0, size = 0;
    for (int64_t column = 0; column < right.spec.k; ++column) {
      const double value = right.tensors["out"].at(token, column);
      error += std::pow(faulty.tensors["out"].at(token, column) - value, 2);
      size += value * value;
    }
    sum += size > 0 ? error / size : 0;
  }
  return std::sqrt(sum / static_cast<double>(right.spec.m));
}

TEST(PlantedLayers, NoRightLayerFails) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Draw draw(seed);
    const Case spec = draw.layer([&](Draft& draft) {
      if (seed % 5 == 0) draft.spec.data = Data::uniform;
    });
    const Verdict verdict = Computed(spec, draw.engine()).verdict();
    EXPECT_NE(verdict.status, Status::fail) << "seed " << seed << ": " << verdict.reason;
  }
}

void make_room_for(std::string_view fault, Draft& draft) {
  Case& spec = draft.spec;
  if (fault.starts_with("k_")) {
    draft.granularity = Granularity::block;
    spec.n = 256;
  }
  if (fault == "wrong_expert" || fault == "router_weight") spec.op = "moe";
  if (fault == "other_norm" || fault == "residual_missing") spec.op = "mlp";
  spec.fusion.residual |= fault == "residual_missing";
  spec.bias |= fault == "bias_missing";
  if (fault == "clamp_dropped") spec.fusion.swiglu_limit = 2;
  if (fault == "clamp_dropped" || fault == "other_activation" || fault == "other_gate_layout")
    spec.fusion.activation = Activation::silu;
}

TEST(PlantedLayers, FaultsThatMoveTheOutputByOnePercentAreNamed) {
  int planted = 0, named = 0;
  std::uint64_t seed = 1000;
  std::string misses;
  for (const std::string fault :
       {"k_block_scale", "row_scale", "wrong_expert", "k_tail_dropped", "bias_missing", "clamp_dropped",
        "other_activation", "other_gate_layout", "other_norm", "residual_missing", "router_weight", "gain"}) {
    for (int turn = 0; turn < 10; ++turn) {
      Draw draw(++seed);
      const Case spec = draw.layer([&](Draft& draft) { make_room_for(fault, draft); });
      Engine engine = draw.engine();
      engine.fault = fault;
      engine.in_down = turn % 2 == 0;
      engine.gain = fault == "gain" ? draw.one_of({0.9, 0.95, 1.05}) : 1;
      Engine noiseless = engine;
      noiseless.group = 0;
      const double moved =
          change(Computed(spec, {.group = 0, .rounds = engine.rounds}), Computed(spec, noiseless));
      if (moved < 0.01) continue;
      const Verdict verdict = Computed(spec, engine).verdict();
      ++planted;
      if (verdict.status == Status::fail && verdict.accuracy->cause == fault) {
        ++named;
      } else {
        misses += fmt::format("seed {}: {} of {:.1f}% gave '{}'\n", seed, fault, 100 * moved, verdict.reason);
      }
    }
  }
  fmt::print("{} of {} faults were named\n{}", named, planted, misses);
  EXPECT_GE(planted, 90);
  EXPECT_GE(named, 0.95 * planted);
}

}  // namespace
}  // namespace fp8bench::test
