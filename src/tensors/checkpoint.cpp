#include "tensors/checkpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/errors.hpp"
#include "os/files.hpp"
#include "tensors/header.hpp"
#include "tensors/scale_layout.hpp"
#include "text/text.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndexSuffix = ".safetensors.index.json";

std::vector<fs::path> files_ending_in(const fs::path& folder, std::string_view suffix) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(suffix) && !name.starts_with('.')) files.push_back(entry.path());
  }
  if (error) throw InputError(fmt::format("{}: cannot read it: {}", folder.string(), error.message()));
  std::sort(files.begin(), files.end());
  return files;
}

bool is_scale_name(std::string_view name) { return name.ends_with("_scale") || name.ends_with("_scale_inv"); }

// "model.layers.0.mlp.up_proj.weight" without ".weight".
std::string layer_of(const std::string& name) {
  constexpr std::string_view kSuffix = ".weight";
  return name.ends_with(kSuffix) ? name.substr(0, name.size() - kSuffix.size()) : name;
}

bool is_matrix(const Tensor& tensor) {
  return tensor.shape.size() == 2 && (tensor.wide_type() || tensor.fp8_format());
}

}  // namespace

Checkpoint::Checkpoint(const fs::path& path) : label_(path.string()) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    path.extension() == ".json" ? read_index(path) : add_file(path);
    return;
  }
  if (const std::vector<fs::path> indexes = files_ending_in(path, kIndexSuffix); !indexes.empty()) {
    const fs::path usual = path / fmt::format("model{}", kIndexSuffix);
    read_index(fs::exists(usual, error) ? usual : indexes.front());
    return;
  }
  const std::vector<fs::path> files = files_ending_in(path, ".safetensors");
  if (files.empty()) throw InputError(fmt::format("{}: this folder holds no .safetensors file", label_));
  for (const fs::path& file : files) add_file(file);
}

void Checkpoint::read_index(const fs::path& index) {
  index_ = index;
  const std::string text = read_file(index, kMaxHeaderBytes);
  try {
    for (const auto& [name, shard] : parse_shard_index(text)) {
      // A downloaded index must not send us to other files of the user's.
      const fs::path relative = fs::path(shard).lexically_normal();
      if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
        throw InputError(
            fmt::format("the shard {} lies outside the checkpoint's folder", quoted_text(shard)));
      }
      shard_of_[name] = index.parent_path() / relative;
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: not a valid checkpoint index: {}", index.string(), error.what()));
  }
}

void Checkpoint::add_file(const fs::path& path) {
  for (const Tensor& tensor : open_shards_.try_emplace(path, path).first->second.tensors()) {
    if (const auto [first, added] = shard_of_.emplace(tensor.name, path); !added) {
      throw InputError(fmt::format("{} and {} both hold {}; give the file that you mean",
                                   first->second.string(), path.string(), quoted_text(tensor.name)));
    }
  }
}

const SafetensorsFile& Checkpoint::file_of(const std::string& name) {
  const auto shard = shard_of_.find(name);
  if (shard == shard_of_.end()) {
    throw InputError(fmt::format("{}: the tensor {} is missing", label_, quoted_text(name)));
  }
  return open_shards_.try_emplace(shard->second, shard->second).first->second;
}

const Tensor* Checkpoint::find(const std::string& name) {
  return shard_of_.contains(name) ? &file_of(name).at(name) : nullptr;
}

StoredFp8 Checkpoint::stored_fp8(const Tensor& weight) {
  const auto fault = [&](const std::string& cause) {
    return InputError(fmt::format("{}: {}: {}", label_, weight.describe(), cause));
  };
  const Tensor* scales = find(weight.name + "_scale_inv");
  if (scales == nullptr) scales = find(weight.name + "_scale");
  if (scales == nullptr) {
    throw fault(fmt::format("its scales are missing: there is no {} or {}",
                            quoted_text(weight.name + "_scale"), quoted_text(weight.name + "_scale_inv")));
  }
  if (!holds_scales(*scales)) throw fault(scales->describe() + " is not fp32, fp16, bf16 or E8M0");
  std::vector<ScaleLayout> layouts = scale_layouts(*scales, weight.rows(), weight.columns());
  std::erase_if(layouts, [](const ScaleLayout& layout) {
    return layout.granularity == Granularity::column || layout.granularity == Granularity::group;
  });
  if (layouts.empty()) {
    throw fault(scales->describe() + " is not one scale, one for each row, or one for each 128x128 block");
  }
  // A matrix of one block has one scale, and its name tells the family.
  const bool blocks = scales->name.ends_with("_inv") && layouts.back().granularity == Granularity::block;
  StoredFp8 stored{*weight.fp8_format(), (blocks ? layouts.back() : layouts.front()).granularity,
                   scales->name};
  if (const Tensor* input_scale = find(layer_of(weight.name) + ".input_scale")) {
    if (!holds_scales(*input_scale) || input_scale->elements() != 1) {
      throw fault(input_scale->describe() + " is not one floating-point scale");
    }
    stored.input_scale_name = input_scale->name;
  }
  return stored;
}

MatrixInfo Checkpoint::matrix(const std::string& name) {
  const Tensor& tensor = file_of(name).at(name);
  MatrixInfo info{name, tensor.rows(), tensor.columns(), tensor.wide_type()};
  if (tensor.fp8_format()) info.fp8 = stored_fp8(tensor);
  if (!info.wide && !info.fp8) {
    throw InputError(fmt::format("{}: {} is not bf16, fp16, fp32 or FP8", label_, tensor.describe()));
  }
  return info;
}

std::vector<MatrixInfo> Checkpoint::matrices(const std::string& glob) {
  std::vector<std::string> names;
  const Tensor* passed_over = nullptr;
  for (const auto& [name, shard] : shard_of_) {
    if (name != glob && !glob_matches(glob, name)) continue;
    const Tensor* tensor = find(name);
    if (is_matrix(*tensor) && !is_scale_name(name)) {
      names.push_back(name);
    } else if (passed_over == nullptr) {
      passed_over = tensor;
    }
  }
  if (names.empty()) throw InputError(fmt::format("{}: {}", label_, why_no_matrix(glob, passed_over)));
  std::sort(names.begin(), names.end(), [](const std::string& left, const std::string& right) {
    return strverscmp(left.c_str(), right.c_str()) < 0;
  });
  std::vector<MatrixInfo> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(matrix(name));
  return found;
}

std::string Checkpoint::why_no_matrix(const std::string& glob, const Tensor* passed_over) const {
  if (shard_of_.empty()) return "it holds no tensor";
  if (passed_over != nullptr) {
    return fmt::format("{} matches no weight matrix in bf16, fp16, fp32 or FP8, only tensors such as {}",
                       quoted_text(glob), passed_over->describe());
  }
  constexpr std::size_t kMostCompared = 2000;
  std::vector<std::string> names;
  for (auto entry = shard_of_.begin(); entry != shard_of_.end() && names.size() < kMostCompared; ++entry) {
    names.push_back(entry->first);
  }
  return fmt::format("no tensor matches {}; the pattern must match a whole name, such as {}",
                     quoted_text(glob), quoted_text(nearest_choice(glob, names)));
}

MatrixInfo Checkpoint::activations_for(const MatrixInfo& weight) {
  const auto usable = [&](const Tensor& tensor) {
    return tensor.wide_type() && tensor.columns() == weight.columns && tensor.rows() > 0;
  };
  const std::string layer = layer_of(weight.name);
  for (const std::string& name : {layer + ".input", layer, weight.name}) {
    const Tensor* tensor = find(name);
    if (tensor == nullptr) continue;
    if (usable(*tensor)) return matrix(name);
    throw InputError(
        fmt::format("{}: {} cannot be the input of {}, which needs rows of {} values in bf16, fp16 or fp32",
                    label_, tensor->describe(), quoted_text(weight.name), weight.columns));
  }
  std::vector<std::string> fitting;
  for (const auto& [name, shard] : shard_of_) {
    if (usable(*find(name))) fitting.push_back(name);
  }
  if (fitting.size() == 1) return matrix(fitting.front());
  throw InputError(fmt::format(
      "{}: no activations for {}: there is no tensor {}, and {} others have rows of {} values", label_,
      quoted_text(weight.name), quoted_text(layer + ".input"), fitting.size(), weight.columns));
}

}  // namespace fp8bench
