// out = x * w^T + bias: the step of every product, and what the operations that end in one share.
#pragma once

#include "ops/operand.hpp"
#include "ops/operation.hpp"

namespace fp8bench {

// What sets one kind of product apart from another.
struct ProductKind {
  std::string op = "gemm";
  std::string kernel = "GEMM";
  // Set to "expert" or "batch" where w has a matrix for each. `runs` are the rows of x that go with each.
  std::string part;
  std::vector<ExpertRun> runs;
  // The tensor by which kernels learn the runs, if any. Only a baseline that runs on the host may use the
  // planned ones.
  std::string counts;
};

class GemmStep : public Step {
 public:
  // Adds w, "bias", "c", "out_scale" and the result. The pipeline has `x` already.
  GemmStep(Pipeline& pipeline, const Case& spec, Fp8Operand x, Fp8Operand w, Link link = {},
           ProductKind kind = {});

  // The same product of 16-bit operands, which it adds to the pipeline unless they are there.
  [[nodiscard]] GemmStep unquantized(Pipeline& pipeline) const;

  [[nodiscard]] const Case& spec() const { return spec_; }
  [[nodiscard]] const Product& problem() const { return problem_; }
  [[nodiscard]] const ProductKind& kind() const { return kind_; }
  [[nodiscard]] const Fp8Operand& x() const { return x_; }
  [[nodiscard]] const Fp8Operand& w() const { return w_; }
  // Empty where a layer's product has none, even if a later step adds a bias for these weights.
  [[nodiscard]] std::string bias_name() const {
    return !link_.in_layer() ? "bias" : spec_.bias ? w_.name + "_bias" : "";
  }
  [[nodiscard]] const Link& link() const { return link_; }
  [[nodiscard]] GemmBuffers buffers(const Tensors& tensors) const;
  [[nodiscard]] GroupedInputs inputs(const std::vector<ExpertRun>& runs, const Tensors& tensors) const;

  [[nodiscard]] StepFacts facts() const override;
  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override;
  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override;
  [[nodiscard]] Claim claim(Claim known) const override;
  [[nodiscard]] Sample sample(const TensorCore& core) const override;
  [[nodiscard]] const GemmStep* product() const override { return this; }

 protected:
  // As the tensors have them.
  [[nodiscard]] virtual std::vector<ExpertRun> runs(Backend& /*backend*/, const Tensors& /*tensors*/) const {
    return kind_.runs;
  }

 private:
  [[nodiscard]] std::string values_of(const Fp8Operand& operand) const;
  [[nodiscard]] ExpertOperand batch_of(const Fp8Operand& operand, const Tensors& tensors,
                                       int64_t batch) const;
  [[nodiscard]] GemmInputs dense_inputs(const Tensors& tensors) const;
  void add_epilogue(Pipeline& pipeline) const;
  void fill_c(Backend& backend, const Matrix& c) const;
  [[nodiscard]] int64_t real_row_count() const;
  [[nodiscard]] double idle_bytes() const;

  Case spec_;
  Fp8Operand x_;
  Fp8Operand w_;
  Product problem_;
  Link link_;
  ProductKind kind_;
};

// Adds "c" and "out_scale", where the tensors have those.
GemmInputs with_epilogue(Backend& backend, GemmInputs inputs, const Tensors& tensors);

// Points `buffers` at the form of w that a kernel with this arithmetic reads.
void take_prepared_weights(GemmBuffers& buffers, const GemmArithmetic& arithmetic, const Fp8Operand& w,
                           const Tensors& tensors);

const std::vector<std::string_view>& product_keys();
inline const std::vector<std::string_view> kProductClaims{"k_splits", "target_sm", "instruction",
                                                          "tensor_core"};

// As Operation::settle. With `scale_serves_w`, a numeric scale is w's as well as x's.
std::string settle_product(Draft& draft, bool scale_serves_w);

// As Operation::fit. `x` is "x", or the "input" that is quantized first. The axes name the dimensions of that
// and of w.
void fit_product(const Descriptions& given, Draft& draft, const std::string& x = "x",
                 std::string_view x_axes = "MK", std::string_view w_axes = "NK");

// For an operation that takes no real weights: why the case cannot exist, or nothing where it can.
std::string weights_conflict(const Case& spec);

std::vector<Reading> read_product(DumpReader& dump, const Claim& claim);

}  // namespace fp8bench
