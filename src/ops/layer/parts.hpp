// The pieces from which `mlp` and `moe` make their pipelines.
#pragma once

#include "ops/grouped_gemm/grouped.hpp"
#include "ops/layer/layer.hpp"

namespace fp8bench {

// A step of the layer as a case of the operation `op`, with these sizes.
Case step_case(Case layer, const std::string& op, int64_t n, int64_t k);
// The SwiGLU's, on `rows` rows. A number as the layer's scale is x's alone.
Case swiglu_case(const Case& layer, int64_t rows);

// The weights `name` of such a product.
Fp8Operand layer_weights(const Case& product, const std::string& name);

inline const Link kGateUpLink{"gate and up GEMM", "gate_up", Use::intermediate};
inline const Link kSwigluLink{"SwiGLU", "h", Use::intermediate};

using Shortcuts = std::map<const Step*, StepOffer>;

// Puts the SwiGLU into the epilogue of `product` if that pays, and says whether it did.
bool fuse_swiglu(Shortcuts& shortcuts, const Step& product, const GroupedProblem& problem,
                 const BindProduct& buffers, const std::shared_ptr<const FusedStep>& swiglu,
                 const LaunchOptions& options);

}  // namespace fp8bench
