// The matrices of a checkpoint: one safetensors file, or a folder of shards.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "formats/tensors/checkpoint_config.hpp"
#include "formats/tensors/shards.hpp"

namespace fp8bench {

// How an FP8 checkpoint stores a matrix.
struct StoredFp8 {
  Fp8Format format = Fp8Format::e4m3;
  Scaling scaling;  // by tensor, row, group or block
  std::string scale_name;
  std::string input_scale_name;        // the layer's static, per-tensor input scale; empty where it has none
  Element scale_type = Element::fp32;  // only whether it is E8M0 matters

  [[nodiscard]] Granularity granularity() const { return granularity_of(scaling, scale_type); }
};

// What decided whether a matrix is stored as [K,N]. Where `nothing` did, it is described as [N,K] but must
// not be used.
enum class OrderFrom : std::uint8_t { checkpoint, option, nothing };

struct MatrixInfo {
  std::string name;              // of an expert in a stack, STACK.INDEX
  int64_t rows = 0;              // N, or M of activations
  int64_t columns = 0;           // K
  std::optional<WideType> wide;  // one of these two is set
  std::optional<StoredFp8> fp8;
  std::string tensor_name;      // that holds it
  std::optional<int64_t> slab;  // of that tensor, if it is a stack
  bool is_transposed = false;   // it is stored as [K,N]
  OrderFrom order_from = OrderFrom::checkpoint;
};

// Every function throws InputError on a fault.
class Checkpoint {
 public:
  // As Shards. A config.json in the same folder is read when a tensor needs it.
  explicit Checkpoint(const std::filesystem::path& path);

  // The wide and FP8 weights whose names match, or whose stack's name does, in natural order (layer 2 before
  // layer 10). Other tensors, and those that cannot be read, are left out. Finding none is an error. `order`
  // counts for the weights whose orientation the checkpoint does not show.
  std::vector<MatrixInfo> matrices(const std::string& glob, WeightOrder order = {});
  MatrixInfo matrix(const std::string& name, WeightOrder order = {});
  // A line for each kind of tensor that was left out so far, with their count and the first of them, and for
  // what the config says that is not followed.
  [[nodiscard]] std::vector<std::string> notes() const;

  Shards& shards() { return shards_; }
  // Empty where there is none.
  [[nodiscard]] const std::filesystem::path& config_path() const { return config_path_; }

 private:
  struct LeftOut {
    std::string_view kind;
    std::string detail;
    bool is_fault = false;
  };

  std::optional<LeftOut> add_matrices(const std::string& name, const std::string& glob, WeightOrder order,
                                      std::vector<MatrixInfo>& found);
  MatrixInfo describe(const Tensor& tensor, WeightOrder order);
  void orient(MatrixInfo& info, const Tensor& tensor, const Tensor* scales, WeightOrder order);
  StoredFp8 stored_fp8(const Tensor& weight, const Tensor* scales, bool transposed);
  const CheckpointConfig& config();
  [[nodiscard]] std::string why_no_matrix(const std::string& glob,
                                          const std::optional<LeftOut>& left_out) const;

  Shards shards_;
  std::filesystem::path config_path_;
  std::optional<CheckpointConfig> config_;
  std::map<std::string, LeftOut> left_out_;  // by tensor name
  std::set<std::string> scales_in_use_;
  std::set<std::string> without_input_scale_;  // weights that should have one
};

}  // namespace fp8bench
