// Dumps of FP8 training. They are made here in plain arithmetic, and not by the reference.
#include <gtest/gtest.h>

#include <cmath>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "check/dumps.hpp"
#include "numerics/backend/operands.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

using Value = std::function<float(int64_t row, int64_t column)>;

OwnedTensor made(const std::string& dtype, int64_t rows, int64_t columns, const Value& value) {
  return edited({{"it", filled(dtype, {rows, columns})}}, "it",
                [&](int64_t row, int64_t column, float /*old*/) { return value(row, column); })["it"];
}

OwnedTensor scalar(float value) {
  return made("F32", 1, 1, [=](int64_t, int64_t) { return value; });
}

OwnedTensor normal(int64_t rows, int64_t columns, std::uint64_t seed) {
  OwnedTensor tensor = filled("F32", {rows, columns});
  generate(host_backend(), {.seed = seed}, view(tensor));
  return tensor;
}

// In groups of 128 along the rows.
TensorMap cast(OwnedTensor input, const std::string& dtype = "F8_E4M3", float top = 448) {
  const Matrix from = view(input);
  OwnedTensor scale = made("F32", from.rows, from.columns / 128, [&](int64_t row, int64_t group) {
    float amax = 0;
    for (int64_t at = 0; at < 128; ++at) amax = std::max(amax, std::abs(from.at(row, 128 * group + at)));
    return amax / top;
  });
  const OwnedTensor quantized = made(dtype, from.rows, from.columns, [&](int64_t row, int64_t column) {
    return from.at(row, column) * (1 / view(scale).at(row, column / 128));
  });
  return {{"input", input}, {"quantized", quantized}, {"scale", scale}};
}

// An e5m2 gradient of 24 rows times e4m3 activations of 40, over 256 tokens.
TensorMap operands() {
  TensorMap x = cast(normal(24, 256, 1), "F8_E5M2", 57344), w = cast(normal(40, 256, 2));
  return {{"x", x["quantized"]}, {"x_scale", x["scale"]}, {"w", w["quantized"]}, {"w_scale", w["scale"]}};
}

TensorMap multiplied(TensorMap dump, const std::string& dtype, const Edit& epilogue) {
  const ScaledMatrix x{view(dump["x"]), view(dump["x_scale"]), kPerGroup};
  const ScaledMatrix w{view(dump["w"]), view(dump["w_scale"]), kPerGroup};
  dump["out"] = made(dtype, x.values.rows, w.values.rows, [&](int64_t row, int64_t column) {
    double sum = 0;
    for (int64_t k = 0; k < x.values.columns; ++k) sum += x.exact(row, k) * w.exact(column, k);
    return epilogue(row, column, static_cast<float>(sum));
  });
  return dump;
}

Edit times(float factor) {
  return [=](int64_t, int64_t, float product) { return factor * product; };
}

// "pass", or the cause of a failure, or else its reason.
std::string finding(const TensorMap& dump, const Metadata& flags = {}) {
  const Verdict verdict = judged(dump, flags).verdict;
  if (verdict.status == Status::pass) return "pass";
  const std::string cause = verdict.status == Status::fail ? verdict.accuracy.value().cause : "";
  return cause.empty() ? verdict.reason : cause;
}

TEST(TrainingDump, AProductIsAddedToCExactlyOnce) {
  for (const std::string dtype : {"F32", "BF16"}) {
    OwnedTensor noise = normal(24, 40, 3);
    OwnedTensor c =
        made(dtype, 24, 40, [&](int64_t row, int64_t column) { return 9 * view(noise).at(row, column); });
    const auto added = [&](float products, float addends) {
      return multiplied(with(operands(), "c", c), dtype, [&](int64_t row, int64_t column, float product) {
        return products * product + addends * view(c).at(row, column);
      });
    };
    EXPECT_EQ(finding(added(1, 1)), "pass") << dtype;
    EXPECT_EQ(finding(added(1, 0)), "c_overwritten") << dtype;
    EXPECT_EQ(finding(added(2, 1)), "added_twice") << dtype;
  }
}

TEST(TrainingDump, AnFp8OutputIsScaledAndSaturates) {
  for (const float out_scale : {0.3F, 0.05F}) {
    const TensorMap dump =
        multiplied(with(operands(), "out_scale", scalar(out_scale)), "F8_E4M3", times(1 / out_scale));
    EXPECT_EQ(finding(dump), "pass") << out_scale;
    const Edit one_step_off = [](int64_t row, int64_t column, float value) {
      return row == 5 && column == 7 ? value * 0.8F : value;
    };
    EXPECT_EQ(judged(edited(dump, "out", one_step_off)).verdict.accuracy.value().mismatches, 1) << out_scale;
  }
  const TensorMap unscaled = multiplied(operands(), "F8_E5M2", times(1));
  EXPECT_EQ(finding(unscaled), "pass");
  EXPECT_EQ(finding(with(unscaled, "out_scale", scalar(0.25F))), "gain");
  EXPECT_THROW(judged(with(unscaled, "out_scale", scalar(0))), InputError);
  EXPECT_PRED2(contains, finding(with(multiplied(operands(), "BF16", times(1)), "out_scale", scalar(1))),
               "nothing used");
}

TEST(TrainingDump, AGradientThatIsReadAsE4m3IsNamed) {
  TensorMap dump = operands();
  TensorMap misread = dump;
  misread["x"].dtype = "F8_E4M3";
  dump["out"] = multiplied(misread, "BF16", times(1))["out"];
  EXPECT_EQ(finding(dump), "format_misread");
}

TEST(TrainingDump, TheTokensMayLeadInBothOperands) {
  TensorMap dump = multiplied(operands(), "F32", times(1));
  for (const char* name : {"x", "x_scale", "w", "w_scale"}) dump[name] = turned(dump[name]);
  EXPECT_EQ(finding(dump), "pass");
  EXPECT_EQ(finding(edited(dump, "out", times(1.1F))), "gain");
}

TEST(TrainingDump, ACastDownTheColumnsPassesTransposedOrNot) {
  const OwnedTensor input = normal(256, 96, 4);
  TensorMap dump = with(cast(turned(input)), "input", input);
  EXPECT_EQ(finding(dump), "pass");
  dump["scale"] = turned(dump["scale"]);
  EXPECT_EQ(finding(dump), "pass");
  EXPECT_NE(finding(with(dump, "input", normal(256, 96, 5))), "pass");
  dump["quantized"] = turned(dump["quantized"]);
  EXPECT_EQ(finding(dump), "pass");
  EXPECT_NE(finding(with(dump, "input", normal(256, 96, 5))), "pass");
}

TEST(TrainingDump, ASquareThatIsCastTransposedNeedsItsClaim) {
  const OwnedTensor input = normal(256, 256, 6);
  const TensorMap dump = with(cast(turned(input)), "input", input);
  EXPECT_EQ(finding(dump), "input_transposed");
  EXPECT_EQ(finding(dump, {{"transposed", "input"}}), "pass");
}

TEST(TrainingDump, BothCopiesAreJudged) {
  const auto with_copy_of = [](std::uint64_t seed) {
    TensorMap second = cast(turned(normal(256, 384, seed)));
    return with(with(cast(normal(256, 384, 7)), "quantized_t", second["quantized"]), "scale_t",
                second["scale"]);
  };
  EXPECT_EQ(finding(with_copy_of(7)), "pass");
  EXPECT_EQ(judged(with_copy_of(7)).verdict.accuracy.value().checked, 2 * 256 * 384);
  EXPECT_PRED2(contains, finding(with_copy_of(8)), "in the transposed copy: ");
  EXPECT_THROW(judged(without(with_copy_of(7), "scale_t")), InputError);
}

TEST(TrainingDump, ADelayedScaleMustRecordTheNextAmax) {
  OwnedTensor input =
      made("F32", 4, 64, [](int64_t row, int64_t column) { return static_cast<float>(row - column); });
  const TensorMap dump{{"input", input},
                       {"scale", scalar(0.125F)},
                       {"quantized", made("F8_E4M3", 4, 64, [&](int64_t row, int64_t column) {
                          return 8 * view(input).at(row, column);
                        })}};
  EXPECT_EQ(finding(with(dump, "amax", scalar(63)), {{"scale", "static"}}), "pass");
  for (const float wrong : {0.0F, 3.0F, 56.0F, 64.0F})
    EXPECT_EQ(finding(with(dump, "amax", scalar(wrong)), {{"scale", "static"}}), "amax_not_recorded")
        << wrong;
}

}  // namespace
}  // namespace fp8bench::test
