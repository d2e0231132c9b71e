#include "library/kernel_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <span>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "ops/operation.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kWorkspaceAlignment = 256;

struct Binding {
  std::uint64_t plan = 0;
  void* workspace = nullptr;
  std::vector<void*> data;
  std::vector<Launch> launches;
};

std::atomic<std::uint64_t> plans_made;

// A tensor's bytes, with the padding after its last row or column, which kernels may read.
std::size_t padded_bytes(const Operand& operand) {
  const Strides& strides = operand.strides;
  return bytes_of(operand.type) * std::max({operand.batches * strides.batch, operand.rows * strides.row,
                                            operand.columns * strides.column, int64_t{1}});
}

}  // namespace

KernelPlan::KernelPlan(const Request& request, Promises promises, const std::function<DeviceLimits()>& device)
    : serial_(++plans_made) {
  const Pipeline pipeline = operation_named(request.spec.op).pipeline(request.spec);
  slots_ = match_slots(request, pipeline);
  std::vector<std::string> copied;
  for (const Slot& slot : slots_) {
    if (slot.copy) copied.push_back(slot.name);
  }
  // Each launch writes its copy of a weight anew, so no kernel may read that early.
  starts_early_ = promises.constant_weights && std::ranges::none_of(copied, is_weight);
  pick_kernels(pipeline, device());
  if (!copied.empty()) variant_ += ", with copies of " + joined_with(copied, "and");
  place_workspaces(promises.kept_workspace);
  place_tensors(pipeline);
}

std::size_t KernelPlan::reserve(std::size_t bytes) {
  return std::exchange(workspace_bytes_, round_up(workspace_bytes_ + bytes, kWorkspaceAlignment));
}

// Once one kernel has waited for all earlier work, the later ones may overlap it. An empty step may enqueue
// nothing, so then each waits.
void KernelPlan::pick_kernels(const Pipeline& pipeline, const DeviceLimits& device) {
  for (const auto& step : pipeline.steps) {
    const bool overlaps = starts_early_ || (!kernels_.empty() && !pipeline.is_empty());
    StepOffer offer = pipeline.picked_offer(*step, {device, overlaps});
    if (!offer.refusal.empty())
      throw CannotRun(fmt::format("the {} cannot run: {}", step->facts().kernel, offer.refusal));
    if (offer.is_deferred) continue;
    variant_ += (kernels_.empty() ? "" : " + ") + offer.variant;
    kernels_.push_back({std::move(offer)});
  }
}

void KernelPlan::place_workspaces(bool kept) {
  for (auto& [offer, offset] : kernels_) {
    offset = reserve(offer.workspace_bytes);
    const std::size_t bytes = offer.workspace_bytes - offer.scratch_bytes;
    if (kept || bytes == 0) continue;
    if (cleared_.empty() || offset >= cleared_.back().offset + cleared_.back().bytes + kWorkspaceAlignment)
      cleared_.push_back({offset});
    cleared_.back().bytes = offset + bytes - cleared_.back().offset;
  }
}

void KernelPlan::place_tensors(const Pipeline& pipeline) {
  for (const TensorSpec& tensor : pipeline.tensors) {
    const auto slot = std::ranges::find(slots_, tensor.name, &Slot::tensor);
    const bool is_given = slot != slots_.end();
    if (!is_given && tensor.use != Use::intermediate) continue;
    tensors_.bound[tensor.name] = tensor.at(nullptr);
    if (!is_given || slot->copy) offsets_[tensor.name] = reserve(padded_bytes(tensor.operand));
  }
}

std::vector<Launch> KernelPlan::bind(void* const* data, std::uint8_t* workspace) const {
  Tensors tensors = tensors_;
  for (std::size_t index = 0; index < slots_.size(); ++index)
    tensors.bound.at(slots_[index].tensor).data = data[index];
  for (const auto& [name, offset] : offsets_) tensors.bound.at(name).data = workspace + offset;
  std::vector<Launch> launches;
  const auto add_copies = [&](bool of_results) {
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      const Slot& slot = slots_[index];
      if (!slot.copy || slot.is_written != of_results) continue;
      void *ours = tensors.data(slot.tensor), *theirs = data[index];
      launches.push_back(of_results ? copy_launch(*slot.copy, ours, theirs)
                                    : copy_launch(*slot.copy, theirs, ours));
    }
  };
  add_copies(false);
  for (const auto& [offer, offset] : kernels_) launches.push_back(offer.bind(tensors, workspace + offset));
  add_copies(true);
  return launches;
}

// Binding takes as long as launching, and callers' pointers recur. So each thread keeps its latest bindings.
const std::vector<Launch>& KernelPlan::bound(void* const* data, void* workspace) const {
  constexpr std::size_t kKept = 1021;  // a prime, as addresses are multiples of powers of two
  thread_local std::vector<Binding> kept(kKept);
  if (data == nullptr) throw InputError("the list of pointers is NULL");
  const std::span pointers(data, slots_.size());
  const auto address = reinterpret_cast<std::uintptr_t>(workspace);
  std::uint64_t mix = serial_ + address;
  for (const void* pointer : pointers) mix = 31 * mix + reinterpret_cast<std::uintptr_t>(pointer);
  Binding& binding = kept[mix % kKept];
  if (binding.plan == serial_ && binding.workspace == workspace && std::ranges::equal(binding.data, pointers))
    return binding.launches;

  require_pointers(slots_, data);
  if (workspace_bytes_ > 0 && (address == 0 || address % kWorkspaceAlignment != 0)) {
    throw InputError(fmt::format("it needs a workspace of {} bytes that starts at a multiple of {}",
                                 workspace_bytes_, kWorkspaceAlignment));
  }
  binding = {serial_,
             workspace,
             {pointers.begin(), pointers.end()},
             bind(data, static_cast<std::uint8_t*>(workspace))};
  return binding.launches;
}

void KernelPlan::launch(void* const* data, void* workspace, CUstream_st* stream) const {
  const std::vector<Launch>& launches = bound(data, workspace);
  for (const auto [offset, bytes] : cleared_)
    clear_launch(static_cast<std::uint8_t*>(workspace) + offset, bytes)(stream);
  for (const Launch& each : launches) each(stream);
}

void KernelPlan::pretend(CUstream_st* stream) const {
  auto* anywhere =
      reinterpret_cast<std::uint8_t*>(kWorkspaceAlignment << 32);  // NOLINT(performance-no-int-to-ptr)
  for (const Launch& each : bind(std::vector<void*>(slots_.size(), anywhere).data(), anywhere)) each(stream);
}

}  // namespace fp8bench
