#include "formats/dump/writer.hpp"

#include <fmt/format.h>

#include <cctype>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

// FNV-1a, which is the same on every machine.
std::uint32_t digest(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return hash;
}

// Ids hold slashes and the names of users' tensors. The digest keeps apart those that end up alike.
std::string file_name(const std::string& case_id, const std::string& kernel) {
  constexpr std::size_t kLongestStem = 160;
  const std::string whole = case_id + '/' + kernel;
  std::string stem = whole.substr(0, kLongestStem);
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  }
  return fmt::format("{}-{:08x}.safetensors", stem, digest(whole));
}

}  // namespace

DumpWriter::DumpWriter(Backend& backend, const std::string& case_id, const std::string& kernel)
    : backend_(backend),
      file_name_(file_name(case_id, kernel)),
      metadata_{{kCaseKey, case_id}, {kKernelKey, kernel}, {kPoisonedKey, "true"}} {}

void DumpWriter::add(const std::string& name, const Operand& operand, const void* data,
                     std::vector<int64_t> shape) {
  std::vector<std::uint8_t>& bytes = storage_.emplace_back();
  for (int64_t batch = 0; batch < operand.batches; ++batch) append(view_of(operand, data, batch), bytes);
  const std::string dtype = operand.type == Element::int32  ? "I32"
                            : operand.type == Element::e8m0 ? std::string(kE8m0Dtype)
                            : is_wide(operand.type)         ? dtype_name(wide_type_of(operand.type))
                                                            : dtype_name(fp8_format_of(operand.type));
  tensors_.push_back({name, dtype, std::move(shape), bytes});
}

void DumpWriter::append(const Matrix& matrix, std::vector<std::uint8_t>& bytes) {
  if (matrix.size() == 0) return;
  const int width = bytes_of(matrix.type);
  std::vector<std::uint8_t> padded(bytes_spanned(matrix));
  backend_.copy(padded.data(), matrix.data, padded.size());
  Matrix on_host = matrix;
  on_host.data = padded.data();
  const std::size_t start = bytes.size();
  bytes.resize(start + matrix.size() * width);
  convert(host_backend(), on_host, dense_matrix(&bytes[start], matrix.type, matrix.rows, matrix.columns));
}

fs::path DumpWriter::write(const fs::path& directory) const {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) throw CannotRun(fmt::format("{}: cannot make it: {}", directory.string(), error.message()));
  fs::path path = directory / file_name_;
  write_file_atomically(path, serialize_safetensors(tensors_, metadata_));
  return path;
}

}  // namespace fp8bench
