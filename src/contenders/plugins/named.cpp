// Version 2 of the C interface, which passes any operation's tensors and keys by name.
#include <type_traits>

#include "config/describe.hpp"
#include "contenders/plugins/c_interface.hpp"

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

StepOffer named_offer(const fp8bench_plugin& plugin, const Call& call, const OfferRequest& request) {
  const fp8bench_device device = device_in_c(request.options);
  const CallInC asked(call, request.tensors, nullptr);
  fp8bench_offer offer{};
  plugin.offer(asked.get(), &device, &offer);
  return offer_from_c(offer, [=, launch = plugin.launch](const Tensors& tensors, void* workspace) -> Launch {
    return [=, bound = std::make_shared<CallInC>(call, tensors, workspace)](CUstream_st* stream) {
      require_launched(launch(bound->get(), &device, stream));
    };
  });
}

}  // namespace fp8bench
