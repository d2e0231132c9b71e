// The matrices of a checkpoint: one safetensors file, or a folder of shards.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tensors/safetensors.hpp"

namespace fp8bench {

// How an FP8 checkpoint stores a matrix.
struct StoredFp8 {
  Fp8Format format = Fp8Format::e4m3;
  Granularity granularity = Granularity::tensor;  // tensor, row or block
  std::string scale_name;
  std::string input_scale_name;  // the layer's static, per-tensor input scale; empty where it has none
};

struct MatrixInfo {
  std::string name;
  int64_t rows = 0;              // N, or M of activations
  int64_t columns = 0;           // K
  std::optional<WideType> wide;  // one of these two is set
  std::optional<StoredFp8> fp8;
};

// Opens a shard only when one of its tensors is asked for. Every function throws InputError on a fault.
class Checkpoint {
 public:
  // A safetensors file, a `*.safetensors.index.json`, or a folder that holds either.
  explicit Checkpoint(const std::filesystem::path& path);

  // The wide and FP8 matrices whose names match, in natural order (layer 2 before layer 10). Scales and
  // tensors of another rank or type are passed over. Finding none is an error.
  std::vector<MatrixInfo> matrices(const std::string& glob);
  MatrixInfo matrix(const std::string& name);

  // In a file of activations, the input of `weight`: the tensor named after its layer, or else the only one
  // of its width. Leading dimensions count as rows.
  MatrixInfo activations_for(const MatrixInfo& weight);

  // The file that holds the tensor.
  const SafetensorsFile& file_of(const std::string& name);

  // Empty where the checkpoint has no index.
  [[nodiscard]] const std::filesystem::path& index() const { return index_; }

 private:
  void read_index(const std::filesystem::path& index);
  void add_file(const std::filesystem::path& path);
  const Tensor* find(const std::string& name);
  StoredFp8 stored_fp8(const Tensor& weight);
  [[nodiscard]] std::string why_no_matrix(const std::string& glob, const Tensor* passed_over) const;

  std::string label_;
  std::filesystem::path index_;
  std::map<std::string, std::filesystem::path> shard_of_;  // by tensor name
  std::map<std::filesystem::path, SafetensorsFile> open_shards_;
};

}  // namespace fp8bench
