#include "formats/tensors/shards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "formats/tensors/header.hpp"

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

}  // namespace

Shards::Shards(const fs::path& path) : label_(path.string()) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    path.extension() == ".json" ? read_index(path) : add_tensors(path);
  } else if (const std::vector<fs::path> indexes = files_ending_in(path, kIndexSuffix); !indexes.empty()) {
    const fs::path usual = path / fmt::format("model{}", kIndexSuffix);
    read_index(fs::exists(usual, error) ? usual : indexes.front());
  } else {
    read_folder(path);
  }
}

void Shards::read_folder(const fs::path& folder) {
  for (const fs::path& file : files_ending_in(folder, ".safetensors")) {
    try {
      open(file);
    } catch (const InputError& error) {
      skipped_files_.emplace_back(error.what());
      continue;
    }
    add_tensors(file);
  }
  if (!open_.empty()) return;
  throw InputError(skipped_files_.empty() ? label_ + ": this folder holds no .safetensors file"
                                          : skipped_files_.front());
}

void Shards::read_index(const fs::path& index) {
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

void Shards::add_tensors(const fs::path& path) {
  for (const Tensor& tensor : open(path).tensors()) {
    if (const auto [first, added] = shard_of_.emplace(tensor.name, path); !added) {
      throw InputError(fmt::format("{} and {} both hold {}; give the file that you mean",
                                   first->second.string(), path.string(), quoted_text(tensor.name)));
    }
  }
}

// A broken shard is parsed once, not once for each of its tensors.
const SafetensorsFile& Shards::open(const fs::path& path) {
  if (const auto fault = faults_.find(path); fault != faults_.end()) throw InputError(fault->second);
  try {
    return open_.try_emplace(path, path).first->second;
  } catch (const InputError& error) {
    faults_[path] = error.what();
    throw;
  }
}

const SafetensorsFile& Shards::file_of(const std::string& name) {
  const auto shard = shard_of_.find(name);
  if (shard == shard_of_.end()) {
    throw InputError(fmt::format("{}: the tensor {} is missing", label_, quoted_text(name)));
  }
  return open(shard->second);
}

const Tensor* Shards::find_first(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const Tensor* tensor = find(name)) return tensor;
  }
  return nullptr;
}

}  // namespace fp8bench
