// cuBLASLt as a contender, in the form that its role says.
#pragma once

#include "bench/contenders/cublaslt/library.hpp"
#include "bench/runner/contender.hpp"

namespace fp8bench {

class CublasLtContender : public Contender {
 public:
  CublasLtContender(const std::string& name, Row::Role part, std::shared_ptr<CublasLt> library)
      : Contender(name, part), library_(std::move(library)) {}

  [[nodiscard]] Steps join(Pipeline& pipeline) const override;
  [[nodiscard]] bool takes(const Step& step) const override;
  [[nodiscard]] std::string stand_in_note(const StepFacts& step) const override;
  [[nodiscard]] StepOffer offer(const OfferRequest& request) const override;

 private:
  std::shared_ptr<CublasLt> library_;
};

}  // namespace fp8bench
