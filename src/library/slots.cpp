#include "library/slots.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "config/call.hpp"
#include "config/describe.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kVectorAlignment = 16;

struct Axis {
  int64_t size;
  int64_t stride;

  friend bool operator==(const Axis&, const Axis&) = default;
};
using Axes = std::vector<Axis>;

// A tensor's axes, without those of one element.
Axes axes_of(const std::vector<int64_t>& shape, const std::vector<int64_t>& strides) {
  Axes axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) axes.push_back({shape[axis], strides[axis]});
  }
  return axes;
}

bool is_empty(const Axes& axes) { return std::ranges::count(axes, 0, &Axis::size) > 0; }
bool repeats(const Axis& axis) { return axis.stride == 0; }
bool have_same_sizes(const Axes& one, const Axes& other) {
  return std::ranges::equal(one, other, {}, &Axis::size, &Axis::size);
}

int64_t elements_spanned(const Axes& axes) {
  int64_t last = 0;
  for (const auto [size, stride] : axes) last += (size - 1) * stride;
  return is_empty(axes) ? 0 : last + 1;
}

// Whether each axis steps over all of the finer ones.
bool elements_lie_apart(Axes axes) {
  std::ranges::sort(axes, {}, &Axis::stride);
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if (axis->stride < elements_spanned({axes.begin(), axis})) return false;
  }
  return true;
}

// A caller may leave out dimensions of one element, or put such in front. In any other place they would turn
// a row into a column.
bool has_axes_in_place(const Described& given, std::vector<int64_t> planned) {
  if (given.shape.size() < planned.size() || given.is_one_value()) return true;
  planned.insert(planned.begin(), given.shape.size() - planned.size(), 1);
  return given.shape == planned;
}

// Makes the two lists alike, where the caller's tensor is the planned one in another form.
bool pair_axes(Axes& given, Axes& planned, bool is_tiled) {
  if (is_empty(planned)) return have_same_sizes(given, planned);
  if (is_tiled && given.size() == 1) planned = {{elements_spanned(planned), 1}};
  if (have_same_sizes(given, planned) && std::ranges::none_of(planned, repeats)) return true;
  for (Axes* axes : {&given, &planned}) std::erase_if(*axes, repeats);
  return have_same_sizes(given, planned);
}

std::optional<Conversion> conversion_between(const std::string& from, const std::string& to, bool may_widen) {
  if (from == to) return Conversion::none;
  if (!may_widen) return std::nullopt;
  if (from == "int64" && to == "int32") return Conversion::int64_to_int32;
  if (to != "fp32") return std::nullopt;
  if (from == "bf16") return Conversion::bf16_to_fp32;
  if (from == "fp16") return Conversion::fp16_to_fp32;
  return from == "e8m0" ? std::optional(Conversion::e8m0_to_fp32) : std::nullopt;
}

// Neighbouring threads write neighbouring elements.
CopyProblem copy_between(Axes from, Axes to, int bytes, Conversion conversion) {
  if (to.size() > 1 && to.back().stride > to.end()[-2].stride) {
    for (Axes* axes : {&from, &to}) std::swap(axes->back(), axes->end()[-2]);
  }
  CopyProblem copy{.element_bytes = bytes, .conversion = conversion};
  for (std::size_t axis = 0, at = copy.shape.size() - to.size(); axis < to.size(); ++axis, ++at) {
    copy.shape.at(at) = to[axis].size;
    copy.from_strides.at(at) = from[axis].stride;
    copy.to_strides.at(at) = to[axis].stride;
  }
  return copy;
}

Slot slot_for(const Described& given, const CallTensor& planned, const Operand& operand) {
  const std::string& name = planned.name;
  const bool is_scale = name.find("scale") != std::string::npos;
  if (operand.type == Element::e8m0 && !operand.has_tiled_scales() && given.shape.size() == 1 &&
      operand.size() > 1)
    throw InputError(name + " is flat, as tiled scales are; for those, give the key scale_layout as tiled");
  if (given.is_output != planned.is_written)
    throw InputError(
        fmt::format("{} must be described as an {}", name, planned.is_written ? "output" : "input"));
  Axes theirs = axes_of(given.shape, given.strides), ours = axes_of(planned.shape, planned.strides);
  if (planned.is_written && !is_empty(theirs) && !elements_lie_apart(theirs))
    throw InputError(fmt::format("the strides of {} put two of its elements in one place", name));
  const std::optional<Conversion> conversion =
      conversion_between(given.type, planned.type, !planned.is_written);
  const bool is_shared = !is_empty(ours) && std::ranges::any_of(ours, repeats);
  if (is_shared && !given.is_one_value())
    throw InputError(fmt::format("{} must be one value, since all batches share a tensor scale", name));
  const bool is_tiled = is_scale && operand.has_tiled_scales();
  if (!has_axes_in_place(given, planned.shape) || !pair_axes(theirs, ours, is_tiled) || !conversion) {
    throw InputError(fmt::format("{} must be {} [{}], not {} [{}]", name, planned.type,
                                 fmt::join(planned.shape, ","), given.type, fmt::join(given.shape, ",")));
  }
  const int bytes = element_bytes(given.type);
  Slot slot{name, planned.tensor, planned.is_written,
            static_cast<std::size_t>(elements_spanned(theirs) * bytes)};
  if (is_empty(ours)) return slot;
  // Kernels read a tensor's scale by itself, and all else in vectors.
  slot.alignment = ours.empty() && is_scale && operand.scaling.is_tensor() ? bytes : kVectorAlignment;
  if (theirs == ours && conversion == Conversion::none && given.address % slot.alignment == 0) return slot;
  slot.alignment = bytes;
  slot.copy = planned.is_written ? copy_between(ours, theirs, bytes, *conversion)
                                 : copy_between(theirs, ours, bytes, *conversion);
  return slot;
}

}  // namespace

std::vector<Slot> match_slots(const Request& request, const Pipeline& pipeline) {
  const std::vector<CallTensor> planned = call_of_case(request.spec, pipeline).tensors;
  return naming(case_id(request.spec), [&] {
    for (const CallTensor& tensor : planned) {
      if ((tensor.is_result || !tensor.is_written) && !request.given.has(tensor.name))
        throw InputError(fmt::format("the tensor {} is missing", tensor.name));
    }
    std::vector<Slot> slots;
    for (const std::string& name : request.order) {
      const auto found = std::ranges::find(planned, name, &CallTensor::name);
      if (found == planned.end()) throw InputError(fmt::format("it has no use for the tensor {}", name));
      const Operand& operand = std::ranges::find(pipeline.tensors, found->tensor, &TensorSpec::name)->operand;
      slots.push_back(slot_for(request.given[name], *found, operand));
    }
    return slots;
  });
}

void require_pointers(const std::vector<Slot>& slots, void* const* data) {
  const auto start = [&](const Slot& slot) {
    return reinterpret_cast<std::uintptr_t>(data[&slot - slots.data()]);
  };
  const auto is_used_in_place = [](const Slot& slot) { return slot.bytes > 0 && !slot.copy; };
  for (const Slot& slot : slots) {
    if (slot.bytes > 0 && start(slot) == 0)
      throw InputError(fmt::format("the pointer to {} is NULL", slot.name));
    if (start(slot) % slot.alignment != 0) {
      throw InputError(fmt::format("{} must start at a multiple of {} bytes{}", slot.name, slot.alignment,
                                   slot.alignment == kVectorAlignment
                                       ? ", unless the plan was made for a pointer that does not"
                                       : ""));
    }
    if (!slot.is_written || !is_used_in_place(slot)) continue;
    for (const Slot& other : slots) {
      if (&other == &slot || !is_used_in_place(other)) continue;
      const bool adds_in_place =
          other.name == "c" && start(other) == start(slot) && other.bytes == slot.bytes;
      if (!adds_in_place && start(slot) < start(other) + other.bytes &&
          start(other) < start(slot) + slot.bytes)
        throw InputError(fmt::format("the result {} overlaps {}", slot.name, other.name));
    }
  }
}

}  // namespace fp8bench
