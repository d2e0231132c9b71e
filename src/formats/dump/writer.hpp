// Saves a kernel's operands and result in the form that `fp8bench check` reads.
#pragma once

#include <filesystem>
#include <list>
#include <string>

#include "formats/tensors/safetensors.hpp"
#include "numerics/backend/backend.hpp"

namespace fp8bench {

// The keys of a dump's metadata that no flag sets.
inline constexpr const char* kCaseKey = "case";
inline constexpr const char* kKernelKey = "kernel";
inline constexpr const char* kProducerKey = "producer";
inline constexpr const char* kPoisonedKey = "poisoned";
inline constexpr const char* kRunFailureKey = "run_failure";  // why the run that saved the dump failed it

class DumpWriter {
 public:
  // The tensors lie in the backend's memory, and the results were poisoned before the launch.
  DumpWriter(Backend& backend, const std::string& case_id, const std::string& kernel);

  // Copies the bits of each batch in turn, leaving out the padding.
  void add(const std::string& name, const Operand& operand, const void* data, std::vector<int64_t> shape);
  void claim(const std::string& key, std::string_view value) { metadata_[key] = value; }
  [[nodiscard]] bool is_empty() const { return tensors_.empty(); }

  // Makes the directory if it is missing. Returns the path of the file, whose name is safe in a shell, and
  // throws CannotRun where it cannot be written.
  [[nodiscard]] std::filesystem::path write(const std::filesystem::path& directory) const;

 private:
  void append(const Matrix& matrix, std::vector<std::uint8_t>& bytes);

  Backend& backend_;
  std::string file_name_;
  Metadata metadata_;
  std::list<std::vector<std::uint8_t>> storage_;
  std::vector<Tensor> tensors_;
};

}  // namespace fp8bench
