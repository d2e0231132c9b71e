#include "bench/runner/cuda/sequence.hpp"

namespace fp8bench {

void LaunchSequence::add(std::shared_ptr<const Step> step, StepOffer offer, bool is_foreign,
                         std::shared_ptr<DeviceBuffer> workspace) {
  if (offer.workspace_bytes == 0) {
    workspace = std::make_shared<DeviceBuffer>();
  } else {
    if (!workspace || workspace->bytes() < offer.workspace_bytes)
      workspace = std::make_shared<DeviceBuffer>(offer.workspace_bytes);
    cuda_check(cudaMemset(workspace->data(), 0, offer.workspace_bytes), "clearing a workspace");
  }
  workspaces.push_back(std::move(workspace));
  steps.push_back(std::move(step));
  offers.push_back(std::move(offer));
  foreign.push_back(is_foreign);
}

std::string LaunchSequence::variant() const {
  std::string text;
  for (const StepOffer& offer : offers)
    text += (text.empty() || offer.variant.empty() ? "" : "+") + offer.variant;
  return text;
}

std::vector<Launch> LaunchSequence::rotation(const CaseMemory& memory, int copies,
                                             std::size_t most_steps) const {
  std::vector<Launch> launches;
  for (int copy = 0; copy < copies; ++copy) {
    std::vector<Launch> parts(std::min(offers.size(), most_steps));
    for (std::size_t index = 0; index < parts.size(); ++index)
      parts[index] = offers[index].bind(memory.tensors(copy), workspaces[index]->data());
    launches.emplace_back([parts = std::move(parts), in_use = workspaces](cudaStream_t stream) {
      for (const Launch& part : parts) part(stream);
    });
  }
  return launches;
}

void LaunchSequence::follow_latest_graph() {
  for (StepOffer& offer : offers) {
    if (offer.collect_of_latest) offer.collect = offer.collect_of_latest();
  }
}

void LaunchSequence::collect(const CaseMemory& memory, int copy, cudaStream_t stream) const {
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (offers[index].collect) offers[index].collect(memory.tensors(copy), workspaces[index]->data())(stream);
  }
}

}  // namespace fp8bench
