#include "check/dump.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cstring>
#include <list>

#include "check/claims.hpp"
#include "core/errors.hpp"
#include "os/files.hpp"
#include "reference/gemm_judge.hpp"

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
std::string file_name(const DumpLabel& label) {
  constexpr std::size_t kLongestStem = 160;
  const std::string whole = label.case_id + '/' + label.kernel;
  std::string stem = whole.substr(0, kLongestStem);
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  }
  return fmt::format("{}-{:08x}.safetensors", stem, digest(whole));
}

class Dump {
 public:
  explicit Dump(const DumpLabel& label) : label_(label) {
    metadata_ = {{kCaseKey, label.case_id}, {kKernelKey, label.kernel}, {kPoisonedKey, "true"}};
    claim("match", name_of(label.required));
  }

  void claim(const std::string& key, std::string_view value) { metadata_[key] = value; }

  // Copies the bits, leaving out the padding.
  Tensor& add(const std::string& name, const std::string& dtype, const Matrix& matrix) {
    const int width = bytes_of(matrix.type);
    std::vector<std::uint8_t>& bytes = storage_.emplace_back(matrix.size() * width);
    for (int64_t at = 0; at < matrix.size(); ++at) {
      const std::uint32_t code = matrix.code(at / matrix.columns, at % matrix.columns);
      std::memcpy(&bytes[at * width], &code, width);
    }
    return tensors_.emplace_back(Tensor{name, dtype, {matrix.rows, matrix.columns}, bytes});
  }

  [[nodiscard]] fs::path write() const {
    std::error_code error;
    fs::create_directories(label_.directory, error);
    if (error)
      throw CannotRun(fmt::format("{}: cannot make it: {}", label_.directory.string(), error.message()));
    fs::path path = label_.directory / file_name(label_);
    write_file_atomically(path, serialize_safetensors(tensors_, metadata_));
    return path;
  }

 private:
  const DumpLabel& label_;
  Metadata metadata_;
  std::list<std::vector<std::uint8_t>> storage_;
  std::vector<Tensor> tensors_;
};

void add_quantizer(Dump& dump, const std::string& wide_name, const QuantizeProblem& problem,
                   const QuantizeBuffers& buffers) {
  const ScaledMatrix quantized = scaled_matrix(problem, buffers.fp8, buffers.scales);
  dump.add(wide_name, dtype_name(problem.wide), wide_matrix(problem, buffers.wide));
  dump.add("quantized", dtype_name(problem.format), quantized.values);
  dump.add("scale", dtype_name(problem.scale_type), quantized.scales);
  dump.claim("granularity", name_of(problem.granularity));
}

}  // namespace

fs::path dump_gemm(const DumpLabel& label, const GemmProblem& problem, const GemmBuffers& buffers) {
  const GemmInputs inputs = gemm_inputs(problem, buffers);
  Dump dump(label);
  dump.add("x", dtype_name(problem.x_format), inputs.x.values);
  dump.add("w", dtype_name(problem.w_format), inputs.w.values);
  dump.add("x_scale", dtype_name(WideType::fp32), inputs.x.scales);
  dump.add("w_scale", dtype_name(WideType::fp32), inputs.w.scales);
  dump.add("out", dtype_name(problem.out_type), out_matrix(problem, buffers.out));
  if (inputs.bias) dump.add("bias", dtype_name(problem.bias_type()), *inputs.bias).shape = {problem.n};
  dump.claim("granularity", name_of(problem.block_scaled() ? Granularity::block : problem.x_granularity));
  dump.claim("weight_granularity", name_of(problem.w_granularity));
  dump.claim("accumulate", name_of(problem.accumulate));
  if (label.k_splits > 0) dump.claim("k_splits", std::to_string(label.k_splits));
  if (label.sm > 0) dump.claim("target_sm", std::to_string(label.sm));
  return dump.write();
}

fs::path dump_quantize(const DumpLabel& label, const QuantizeProblem& problem,
                       const QuantizeBuffers& buffers) {
  Dump dump(label);
  add_quantizer(dump, "input", problem, buffers);
  dump.claim("recipe", name_of(problem.recipe));
  dump.claim("scale", problem.static_scale ? "static" : "dynamic");
  dump.claim("scale_format", name_of(problem.scale_format));
  return dump.write();
}

fs::path dump_dequantize(const DumpLabel& label, const QuantizeProblem& problem,
                         const QuantizeBuffers& buffers) {
  Dump dump(label);
  add_quantizer(dump, "out", problem, buffers);
  return dump.write();
}

}  // namespace fp8bench
