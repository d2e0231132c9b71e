// rmsnorm_quantize: quantize(z / sqrt(mean(z^2) + epsilon) * weight), where z = x + residual.
#include "ops/fused/fused.hpp"

namespace fp8bench {
namespace {

class RmsnormQuantize : public FusedOperation {
 public:
  RmsnormQuantize()
      : FusedOperation(
            Producer::rmsnorm, {"input", "weight", "residual", "quantized", "scale", "residual_out"},
            {"group_size", "rounding", "residual", "norm", "epsilon"},
            "input, weight, quantized, scale, and optionally residual, residual_out and scale_ub") {}

  [[nodiscard]] bool recognizes(const DumpReader& dump) const override {
    return dump.has("input") && dump.has("quantized") && !dump.has("w") && !dump.has("out") &&
           dump.rank("weight") == 1 && dump.columns("weight") == dump.columns("input");
  }

  // A plain quantization is tried too, to tell the user that the weight left no trace.
  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    std::vector<Reading> readings = FusedOperation::read(dump, claim);
    if (readings.empty() || claim.op || dump.has("residual")) return readings;
    for (Reading& plain : operation_named("quantize").read(dump, claim)) {
      plain.leaves_out = "weight";
      readings.push_back(std::move(plain));
    }
    return readings;
  }
};

}  // namespace

const Operation& rmsnorm_quantize_operation() {
  static const RmsnormQuantize kOperation;
  return kOperation;
}

}  // namespace fp8bench
