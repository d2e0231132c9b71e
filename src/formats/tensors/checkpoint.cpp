#include "formats/tensors/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/core/errors.hpp"
#include "base/text/escape.hpp"
#include "base/text/text.hpp"
#include "formats/tensors/orientation.hpp"
#include "formats/tensors/stored_scales.hpp"
#include "formats/tensors/tensor_names.hpp"

namespace fp8bench {
namespace {

// Kernels of 1-D convolutions and tables of positions have three dimensions too.
bool is_stack(const Tensor& tensor) {
  constexpr int64_t kMostExperts = 1 << 16;
  constexpr int64_t kLeastSide = 16;
  const std::vector<int64_t>& shape = tensor.shape;
  if (shape.size() != 3 || tensor.elements() == 0 || shape[0] > kMostExperts) return false;
  if (glob_matches("*conv*", lower_case(tensor.name))) return false;
  return mentions_experts(tensor.name) || projection_of(tensor.name) ||
         (shape[0] > 1 && std::min(shape[1], shape[2]) >= kLeastSide);
}

// Empty for a weight.
std::string_view other_kind(const Tensor& tensor) {
  if (is_bias_name(tensor.name)) return "biases";
  if (is_scale_name(tensor.name)) return "scales and zero points that no FP8 matrix uses";
  if (!tensor.wide_type() && !tensor.fp8_format()) return "types other than bf16, fp16, fp32 and FP8";
  return tensor.shape.size() == 2 || is_stack(tensor) ? "" : "neither matrices nor stacks of experts";
}

MatrixInfo slab_info(MatrixInfo stack, int64_t index) {
  stack.name = Slab{stack.tensor_name, index}.name();
  stack.slab = index;
  return stack;
}

}  // namespace

Checkpoint::Checkpoint(const std::filesystem::path& path) : shards_(path) {
  std::error_code error;
  const auto beside =
      (std::filesystem::is_directory(path, error) ? path : path.parent_path()) / "config.json";
  if (std::filesystem::is_regular_file(beside, error)) config_path_ = beside;
}

const CheckpointConfig& Checkpoint::config() {
  if (!config_) config_ = config_path_.empty() ? CheckpointConfig{} : read_checkpoint_config(config_path_);
  return *config_;
}

void Checkpoint::orient(MatrixInfo& info, const Tensor& tensor, const Tensor* scales, WeightOrder order) {
  // The config says nothing against a usual name, so a damaged one need not stop those.
  const bool needs_config = order != WeightOrder::automatic || !usual_orientation(tensor);
  std::optional<WeightOrder> found =
      shown_orientation(tensor, scales, shards_, needs_config ? config() : CheckpointConfig{});
  if (!found && order != WeightOrder::automatic) {
    found = order;
    info.order_from = OrderFrom::option;
  }
  if (!found) found = usual_orientation(tensor);
  if (!found) info.order_from = OrderFrom::nothing;
  info.is_transposed = found == WeightOrder::kn;
  if (info.is_transposed) std::swap(info.rows, info.columns);
}

StoredFp8 Checkpoint::stored_fp8(const Tensor& weight, const Tensor* scales, bool transposed) {
  if (scales == nullptr) {
    throw InputError(fmt::format("its scales are missing: there is no {}, {} or the like",
                                 quoted_text(weight.name + "_scale"),
                                 quoted_text(weight.name + "_scale_inv")));
  }
  if (!holds_scales(*scales) && scales->dtype != "U8")
    throw InputError(scales->describe() + " is not fp32, fp16, bf16 or E8M0");
  const Scaling scaling = StoredScales(weight, *scales, config().scalings).scaling(transposed);
  StoredFp8 stored{*weight.fp8_format(), scaling, scales->name};
  if (!scales->wide_type()) stored.scale_type = Element::e8m0;
  if (config().scales_inputs_dynamically) return stored;
  if (const Tensor* input_scale = shards_.find_first(input_scale_names(weight.name))) {
    const bool for_each_expert = weight.shape.size() == 3 && input_scale->elements() == weight.shape[0];
    if (!holds_scales(*input_scale) || (input_scale->elements() != 1 && !for_each_expert))
      throw InputError(input_scale->describe() + " is not one floating-point scale");
    stored.input_scale_name = input_scale->name;
  } else if (config().scales_inputs_statically) {
    without_input_scale_.insert(weight.name);
  }
  return stored;
}

// Of a stack, what its experts have in common.
MatrixInfo Checkpoint::describe(const Tensor& tensor, WeightOrder order) {
  return naming(fmt::format("{}: {}", shards_.label(), tensor.describe()), [&] {
    if (!other_kind(tensor).empty()) throw InputError("it is no weight matrix in bf16, fp16, fp32 or FP8");
    MatrixInfo info{tensor.name, tensor.shape.end()[-2], tensor.columns(), tensor.wide_type(), {},
                    tensor.name};
    if (std::max(info.rows, info.columns) > INT_MAX)
      throw InputError(fmt::format("it has a size over the limit of {}", INT_MAX));
    const Tensor* scales = info.wide ? nullptr : shards_.find_first(scale_names(tensor.name));
    orient(info, tensor, scales, order);
    if (!info.wide) info.fp8 = stored_fp8(tensor, scales, info.is_transposed);
    return info;
  });
}

MatrixInfo Checkpoint::matrix(const std::string& name, WeightOrder order) {
  const std::optional<Slab> slab = shards_.find(name) == nullptr ? as_slab(name) : std::nullopt;
  const Tensor& tensor = shards_.at(slab ? slab->stack : name);
  if (slab ? !is_stack(tensor) || slab->index >= tensor.shape[0] : is_stack(tensor)) {
    throw InputError(
        fmt::format("{}: {} has no matrix called {}", shards_.label(), tensor.describe(), quoted_text(name)));
  }
  return slab ? slab_info(describe(tensor, order), slab->index) : describe(tensor, order);
}

std::optional<Checkpoint::LeftOut> Checkpoint::add_matrices(const std::string& name, const std::string& glob,
                                                            WeightOrder order,
                                                            std::vector<MatrixInfo>& found) {
  const auto matches = [&](const std::string& text) { return text == glob || glob_matches(glob, text); };
  const bool whole = matches(name);
  // Only its shard can tell whether it is a stack, and most patterns need few shards.
  const bool by_expert = matches(Slab{name, 0}.name()) || glob.starts_with(name + ".");
  if (!whole && !by_expert && (!mentions_experts(name) || is_of_one_expert(name))) return std::nullopt;
  std::vector<int64_t> experts;
  try {
    const Tensor& tensor = shards_.at(name);
    for (int64_t index = 0, count = is_stack(tensor) ? tensor.shape[0] : 0; index < count; ++index) {
      if (whole || matches(Slab{name, index}.name())) experts.push_back(index);
    }
    if (!whole && experts.empty()) return std::nullopt;
    if (const std::string_view kind = other_kind(tensor); !kind.empty())
      return LeftOut{kind, tensor.describe()};
    const MatrixInfo info = describe(tensor, order);
    if (info.fp8) scales_in_use_.insert({info.fp8->scale_name, info.fp8->input_scale_name});
    if (experts.empty()) found.push_back(info);
    for (const int64_t index : experts) found.push_back(slab_info(info, index));
  } catch (const InputError& error) {
    if (whole || by_expert || !experts.empty()) return LeftOut{"unreadable", error.what(), true};
  }
  return std::nullopt;
}

std::vector<MatrixInfo> Checkpoint::matrices(const std::string& glob, WeightOrder order) {
  std::vector<MatrixInfo> found;
  std::optional<LeftOut> telling;  // the first fault, or else the first of any kind
  for (const auto& [name, shard] : shards_.paths_by_name()) {
    const std::optional<LeftOut> left_out = add_matrices(name, glob, order, found);
    if (!left_out) continue;
    left_out_[name] = *left_out;
    if (!telling || (left_out->is_fault && !telling->is_fault)) telling = left_out;
  }
  if (found.empty()) throw InputError(why_no_matrix(glob, telling));
  std::sort(found.begin(), found.end(), [](const MatrixInfo& left, const MatrixInfo& right) {
    return strverscmp(left.name.c_str(), right.name.c_str()) < 0;
  });
  return found;
}

std::string Checkpoint::why_no_matrix(const std::string& glob, const std::optional<LeftOut>& left_out) const {
  if (left_out && left_out->is_fault) return left_out->detail;
  if (!shards_.skipped_files().empty()) return shards_.skipped_files().front();
  if (shards_.paths_by_name().empty()) return shards_.label() + ": it holds no tensor";
  if (left_out) {
    return fmt::format("{}: {} matches no weight matrix in bf16, fp16, fp32 or FP8, only tensors such as {}",
                       shards_.label(), quoted_text(glob), left_out->detail);
  }
  constexpr std::size_t kMostCompared = 2000;
  std::vector<std::string> names;
  for (const auto& [name, shard] : shards_.paths_by_name()) {
    if (names.size() < kMostCompared) names.push_back(name);
  }
  return fmt::format("{}: no tensor matches {}; the pattern must match a whole name, such as {}",
                     shards_.label(), quoted_text(glob), quoted_text(nearest_choice(glob, names)));
}

std::vector<std::string> Checkpoint::notes() const {
  std::map<std::string_view, std::vector<const std::string*>> details;
  for (const auto& [name, left_out] : left_out_) {
    if (!scales_in_use_.contains(name)) details[left_out.kind].push_back(&left_out.detail);
  }
  std::vector<std::string> notes;
  notes.reserve(details.size() + 1);
  const auto add = [&](const std::string& count, std::string_view kind, const std::string& first) {
    notes.push_back(fmt::format("left out {}: {} (the first: {})", count, kind, first));
  };
  for (const auto& [kind, some] : details) add(counted(some.size(), "tensor"), kind, *some.front());
  if (const auto& files = shards_.skipped_files(); !files.empty())
    add(counted(files.size(), "file"), "unreadable", files.front());
  if (!without_input_scale_.empty()) {
    notes.push_back(fmt::format(
        "config.json says that x has static scales, but there is no input_scale for {}, so x is scaled "
        "dynamically there (the first: {})",
        counted(without_input_scale_.size(), "weight"), quoted_text(*without_input_scale_.begin())));
  }
  if (config_ && !config_->unapplied.empty() && !scales_in_use_.empty()) {
    notes.push_back(
        "these settings of the quantization_config are not applied, so an engine's errors may differ: " +
        shortened(printable(joined(config_->unapplied)), 600));
  }
  return notes;
}

}  // namespace fp8bench
