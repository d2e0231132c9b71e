// Reads and judges another program's fused quantizer.
#include "core/errors.hpp"
#include "core/names.hpp"
#include "ops/fused/fused.hpp"

namespace fp8bench {

std::vector<Fusion> claimed_fusions(Producer producer, bool residual, const Claims& claims) {
  std::vector<Fusion> fusions{{.swiglu_limit = claims.swiglu_limit.value_or(kNoLimit), .residual = residual}};
  const auto branch = [&]<class T>(T Fusion::*option, const std::vector<T>& values) {
    for (Fusion fusion : std::exchange(fusions, {})) {
      for (const T value : values) {
        fusion.*option = value;
        fusions.push_back(fusion);
      }
    }
  };
  const auto claimed_or_all = []<class T>(std::optional<T> claimed) {
    std::vector<T> values;
    for (const auto& each : names_of(T{})) {
      if (claimed.value_or(each.value) == each.value) values.push_back(each.value);
    }
    return values;
  };
  if (producer == Producer::swiglu) {
    branch(&Fusion::activation, claimed_or_all(claims.activation));
    branch(&Fusion::gate_layout, claimed_or_all(claims.gate_layout));
  } else {
    branch(&Fusion::epsilon, claims.epsilon ? std::vector{*claims.epsilon} : std::vector{1e-6F, 1e-5F});
  }
  branch(&Fusion::rounding, claimed_or_all(claims.rounding));
  return fusions;
}

namespace {

struct StoredFusion {
  FusedInputs inputs;
  std::optional<Matrix> residual_out;
  std::vector<Fusion> others;
};

StoredFusion stored_fusion(DumpReader& dump, Producer producer, const Claims& claims) {
  const Tensor& quantized = dump.fp8("quantized");
  const auto rows_of_width = [&](const std::string& name, int64_t columns) {
    return dump.wide(name, quantized.rows(), columns, quantized.describe());
  };
  const bool is_norm = producer == Producer::rmsnorm;
  const bool residual = is_norm && (dump.has("residual") || dump.has("residual_out"));
  StoredFusion stored{.others = claimed_fusions(producer, residual, claims)};
  stored.inputs = {producer, stored.others.front(),
                   rows_of_width("input", quantized.columns() * (is_norm ? 1 : 2))};
  stored.others.erase(stored.others.begin());
  if (is_norm) stored.inputs.weight = dump.wide("weight", 1, quantized.columns(), quantized.describe());
  if (residual) stored.inputs.residual = rows_of_width("residual", quantized.columns());
  if (residual && dump.has("residual_out"))
    stored.residual_out = rows_of_width("residual_out", quantized.columns());
  return stored;
}

}  // namespace

std::vector<Reading> FusedOperation::read(DumpReader& dump, const Claims& claims) const {
  if (claims.op ? claims.op != name() : !recognizes(dump)) return {};
  if (!claims.fusion_error.empty()) throw InputError(claims.fusion_error);
  if (claims.granularity == Granularity::column) throw InputError(name() + " has no column scales");
  const StoredFusion stored = stored_fusion(dump, producer_, claims);
  Claims of_scales = claims;
  if (claims.granularity == Granularity::block) of_scales.granularity = Granularity::group;
  using enum Granularity;
  std::vector<Reading> readings =
      read_quantized(dump, of_scales, {name(), stored.inputs.input.type, {tensor, row, group}},
                     [=](const ScaledMatrix& quantized, Staging& staged) {
                       FusedInputs inputs = stored.inputs;
                       for (Matrix* matrix : {&inputs.input, &inputs.weight, &inputs.residual})
                         *matrix = staged(*matrix);
                       return judge_fused(staged.backend(), inputs, {quantized, staged(stored.residual_out)},
                                          saved_claim(quantized, claims), stored.others);
                     });
  for (Reading& reading : readings) {
    reading.spec.fusion = stored.inputs.fusion;
    for (const std::string_view key : keys()) reading.more_claims.emplace(key);
    reading.claimed_keys.insert({"residual", "swiglu_limit"});
    for (const auto& [key, claimed] : {std::pair{"rounding", claims.rounding.has_value()},
                                       {"gate_layout", claims.gate_layout.has_value()},
                                       {"activation", claims.activation.has_value()},
                                       {"epsilon", claims.epsilon.has_value()}}) {
      if (claimed) reading.claimed_keys.insert(key);
    }
  }
  return readings;
}

}  // namespace fp8bench
