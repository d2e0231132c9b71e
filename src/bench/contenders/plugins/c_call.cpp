#include "bench/contenders/plugins/c_call.hpp"

#include <stdexcept>
#include <type_traits>

#include "config/describe.hpp"

namespace fp8bench {
namespace {

double number_of(const FieldValue& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(held);
        return 0.0;
      },
      value);
}

// Owns all that its fp8bench_call points to.
class CallInC {
 public:
  CallInC(Call call, const Tensors& tensors, void* workspace) : call_(std::move(call)) {
    for (const CallTensor& it : call_.tensors) {
      tensors_.push_back({it.name.c_str(), it.type.c_str(), it.is_written,
                          static_cast<int32_t>(it.shape.size()), it.shape.data(), it.strides.data(),
                          tensors.data(it.tensor)});
    }
    texts_.reserve(call_.fields.size());  // so that none moves
    for (const auto& [name, value] : call_.fields)
      attributes_.push_back({name.c_str(), texts_.emplace_back(value_text(value)).c_str(), number_of(value)});
    in_c_ = {call_.op.c_str(),   tensors_.data(),    tensors_.size(),
             attributes_.data(), attributes_.size(), workspace};
  }
  CallInC(const CallInC&) = delete;
  CallInC& operator=(const CallInC&) = delete;

  [[nodiscard]] const fp8bench_call* get() const { return &in_c_; }

 private:
  Call call_;
  std::vector<std::string> texts_;
  std::vector<fp8bench_tensor> tensors_;
  std::vector<fp8bench_attribute> attributes_;
  fp8bench_call in_c_{};
};

}  // namespace

StepOffer offer_from_c(const fp8bench_plugin& plugin, const Call& call, const OfferRequest& request) {
  const LaunchOptions& options = request.options;
  const fp8bench_device device{options.device.sm, options.device.sm_count, options.dependent_launch};
  const CallInC asked(call, request.tensors, nullptr);
  fp8bench_offer offer{};
  plugin.offer(asked.get(), &device, &offer);
  if (offer.refusal != nullptr) return {.refusal = *offer.refusal != 0 ? offer.refusal : "it declined"};
  const auto bind = [=, launch = plugin.launch](const Tensors& tensors, void* workspace) -> Launch {
    return [=, bound = std::make_shared<CallInC>(call, tensors, workspace)](CUstream_st* stream) {
      if (const char* error = launch(bound->get(), &device, stream))
        throw std::runtime_error(std::string("the plug-in's launch failed: ") + error);
    };
  };
  return {.variant = offer.variant != nullptr ? offer.variant : "",
          .workspace_bytes = offer.workspace_bytes,
          .bind = bind};
}

}  // namespace fp8bench
