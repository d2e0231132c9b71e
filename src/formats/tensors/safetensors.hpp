// Reading and writing safetensors files. The reader trusts nothing in a file.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tensors/tensor.hpp"

namespace fp8bench {

using Metadata = std::map<std::string, std::string, std::less<>>;

// The tensors' bytes stay valid as long as this object or a copy of it lives.
class SafetensorsFile {
 public:
  // Maps the file and reads only its header. Throws InputError, naming the file and the fault.
  explicit SafetensorsFile(const std::filesystem::path& path);
  // The same for bytes in memory, which the caller keeps alive.
  SafetensorsFile(std::string label, std::span<const std::uint8_t> content);
  // Tensors that were never saved, with distinct names. Their bytes are not looked at.
  SafetensorsFile(std::string label, std::vector<Tensor> tensors);

  [[nodiscard]] const std::string& label() const { return label_; }              // the path, for messages
  [[nodiscard]] const std::vector<Tensor>& tensors() const { return tensors_; }  // sorted by name
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }

  [[nodiscard]] const Tensor* find(std::string_view name) const;
  // Throws InputError where there is no such tensor.
  [[nodiscard]] const Tensor& at(std::string_view name) const;

  // Gives the pages read so far back to the system. The tensors stay valid.
  void release_pages() const;

 private:
  void read_header();

  std::string label_;
  std::shared_ptr<void> mapping_;
  std::span<const std::uint8_t> content_;
  std::vector<Tensor> tensors_;
  Metadata metadata_;
};

std::string serialize_safetensors(const std::vector<Tensor>& tensors, const Metadata& metadata = {});

}  // namespace fp8bench
