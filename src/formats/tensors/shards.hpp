// A checkpoint's tensors by name, whichever of its files holds them.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "formats/tensors/safetensors.hpp"

namespace fp8bench {

// With an index, it opens a shard only when one of its tensors is asked for. Every function throws InputError
// on a fault.
class Shards {
 public:
  // A safetensors file, a `*.safetensors.index.json`, or a folder that holds either.
  explicit Shards(const std::filesystem::path& path);

  [[nodiscard]] const std::string& label() const { return label_; }
  // Empty where the checkpoint has no index.
  [[nodiscard]] const std::filesystem::path& index() const { return index_; }
  [[nodiscard]] const std::map<std::string, std::filesystem::path>& paths_by_name() const {
    return shard_of_;
  }
  // The faults of a folder's files that could not be read, where others could.
  [[nodiscard]] const std::vector<std::string>& skipped_files() const { return skipped_files_; }

  const SafetensorsFile& file_of(const std::string& name);
  const Tensor& at(const std::string& name) { return file_of(name).at(name); }
  // Null where the checkpoint has no such name.
  const Tensor* find(const std::string& name) { return shard_of_.contains(name) ? &at(name) : nullptr; }
  const Tensor* find_first(const std::vector<std::string>& names);

 private:
  void read_folder(const std::filesystem::path& folder);
  void read_index(const std::filesystem::path& index);
  void add_tensors(const std::filesystem::path& path);
  const SafetensorsFile& open(const std::filesystem::path& path);

  std::string label_;
  std::filesystem::path index_;
  std::map<std::string, std::filesystem::path> shard_of_;
  std::map<std::filesystem::path, SafetensorsFile> open_;
  std::map<std::filesystem::path, std::string> faults_;
  std::vector<std::string> skipped_files_;
};

}  // namespace fp8bench
