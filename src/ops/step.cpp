#include "ops/step.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "reference/slices.hpp"

namespace fp8bench {

TensorSpec& Pipeline::tensor(const std::string& name) {
  const auto found = std::find_if(tensors.begin(), tensors.end(), [&](auto& it) { return it.name == name; });
  if (found == tensors.end()) throw std::logic_error("no tensor is called " + name);
  return *found;
}

bool Pipeline::has(const std::string& name) const {
  return std::any_of(tensors.begin(), tensors.end(), [&](auto& it) { return it.name == name; });
}

bool Pipeline::is_empty() const {
  return std::any_of(tensors.begin(), tensors.end(), [](auto& it) { return it.shape.size() == 0; });
}

Work Pipeline::work_of(const Steps& some) const {
  Work work;
  std::set<std::string> used;
  for (const auto& step : some) {
    const StepFacts facts = step->facts();
    work.flop += facts.flop;
    work.bytes -= facts.idle_bytes;
    work.fp8 = work.fp8 && facts.fp8;
    used.insert(facts.reads.begin(), facts.reads.end());
    used.insert(facts.writes.begin(), facts.writes.end());
  }
  for (const TensorSpec& each : tensors) {
    if (!used.contains(each.name) || each.use == Use::intermediate) continue;
    work.bytes += static_cast<double>(each.shape.size()) * bytes_of(each.shape.type);
  }
  return work;
}

HostTensors::HostTensors(const Pipeline& pipeline) {
  std::vector<std::string> notes;
  for (const TensorSpec& tensor : pipeline.tensors) {
    Matrix& view = views[tensor.name] = tensor.shape;
    view.data = memory.emplace_back(host_backend().allocate(bytes_spanned(view))).get();
    if (tensor.fill) tensor.fill(host_backend(), *this, notes);
  }
}

StepOffer deferred(StepOffer offer) {
  offer.variant.clear();
  offer.collect =
      std::exchange(offer.bind, [](const Tensors&, void*) -> Launch { return [](CUstream_st*) {}; });
  return offer;
}

}  // namespace fp8bench
