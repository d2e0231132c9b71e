// swiglu_quantize: quantize(silu(gate) * up), from M x 2K to M x K, or the same with another activation.
#include "ops/fused/fused.hpp"

namespace fp8bench {
namespace {

class SwigluQuantize : public FusedOperation {
 public:
  SwigluQuantize()
      : FusedOperation(
            Producer::swiglu, {"input", "quantized", "scale"},
            {"group_size", "gate_layout", "activation", "swiglu_limit", "rounding"},
            "input [M,2K] (for relu2, [M,K]), quantized [M,K], scale, and optionally masked_m and scale_ub") {
  }

  [[nodiscard]] bool recognizes(const DumpReader& dump) const override {
    return !dump.has("w") && dump.columns("input") > 0 &&
           dump.columns("input") == 2 * dump.columns("quantized");
  }
};

}  // namespace

const Operation& swiglu_quantize_operation() {
  static const SwigluQuantize kOperation;
  return kOperation;
}

}  // namespace fp8bench
