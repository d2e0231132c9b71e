// Which work on one tensor a config can ask for.
#include <algorithm>
#include <climits>

#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

// cuBLASLt does not quantize, so what a config says of it for all its sweeps is passed over.
void leave_out_cublaslt(Draft& draft) {
  Case& spec = draft.spec;
  const auto is_cublaslt = [](const std::string& name) { return name.starts_with("cublaslt"); };
  if (!std::all_of(spec.kernels.begin(), spec.kernels.end(), is_cublaslt))
    std::erase_if(spec.kernels, is_cublaslt);
  if (draft.against == Against::cublaslt && draft.inherits_tolerance) spec.tolerance.reset();
}

void flatten(Case& spec) {
  if (spec.shape.empty()) spec.shape = {spec.m, spec.k};
  double rows = 1;
  // Capped as it goes, so that a later zero still gives zero.
  std::for_each(spec.shape.begin(), spec.shape.end() - 1,
                [&](int64_t size) { rows = std::min(rows * static_cast<double>(size), 0x1p32); });
  spec.m = static_cast<int64_t>(rows);
  spec.n = 0;
}

}  // namespace

void fit_tensor(const Descriptions& given, Draft& draft, const std::string& wide, const std::string& sized) {
  Case& spec = draft.spec;
  spec.dtype = given.wide_type(wide);
  spec.m = given.size(sized, "MK", 'M');
  spec.k = given.size(sized, "MK", 'K');
  given.size("quantized", "MK", 'M');
  fit_quantized(given, draft);
  if (given["quantized"].is_output && given.is_input("scale")) spec.scale_source = ScaleSource::calibrated;
}

std::string TensorOperation::settle(Draft& draft) const {
  Case& spec = draft.spec;
  if (const StoredFp8* stored = draft.stored_weights) {
    spec.format = stored->format;
    draft.granularity = stored->granularity();
    if (stored->scaling.is_group()) spec.group_size = static_cast<int>(stored->scaling.columns);
    draft.per_channel = false;
  }
  take_choices(draft, Against::input);
  leave_out_cublaslt(draft);
  flatten(spec);
  if (spec.m > INT_MAX) return "a tensor's leading dimensions multiply to over the limit of 2147483647 rows";
  if (draft.per_channel)
    return "per_channel is ambiguous outside a GEMM: say row (a scale for each row) or column";
  if (spec.tolerance && spec.tolerance->against == Against::cublaslt)
    return "cuBLASLt does not quantize, so a quantizer's tolerance cannot be against cublaslt";
  const std::string conflict = scale_conflict(spec);
  return conflict.empty() ? recipe_conflict(spec.recipe, spec.granularity, spec.granularity) : conflict;
}

std::vector<int64_t> TensorOperation::sizes(const Case& spec) const {
  return spec.shape.empty() ? std::vector{spec.m, spec.k} : spec.shape;
}

std::vector<KernelFamily> TensorOperation::kernels() const {
  KernelFamily family{name, name};
  for (const StepOffer& offer : pipeline({.m = 1, .k = 1}).steps.front()->own_offers({}))
    family.variants.push_back(offer.variant);
  return {family};
}

}  // namespace fp8bench
