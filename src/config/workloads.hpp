// The keys `model` and `weights`, which turn one point of a sweep into a case for each layer or tensor.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "config/models.hpp"
#include "config/settings.hpp"
#include "formats/tensors/checkpoint.hpp"

namespace fp8bench::config {

// The M of a model's or a checkpoint's cases where nothing gives one.
inline constexpr int64_t kDefaultTokens = 16;

struct ModelFile {
  std::string name;
  bool is_shipped = false;
  std::filesystem::path path;
  std::unique_ptr<Source> source;
};

// One layer of a model, or one matrix of a checkpoint.
struct Workload {
  const ModelFile* model = nullptr;
  int tp = 1;
  ModelLayer layer;
  Fusion fusion;                   // the model's, which keys may change
  std::vector<std::string> notes;  // for the user
  std::optional<TensorSource> weights;
  MatrixInfo matrix;
  bool is_ordered_by_key = false;  // `weight_order` decided how the matrix lies
  std::optional<TensorSource> activations;
  int64_t default_m = kDefaultTokens;
  std::string obstacle;  // why it gives no case

  // Sets what it knows of a case whose keys are all set. The draft must not outlive it.
  void apply(Draft& draft, bool has_m) const;

  // Throws InputError if the settled case depends on what the checkpoint does not have: an orientation, or
  // the activations that its static scale was made for.
  void require_usable(const Case& spec) const;
};

// Opens each model and checkpoint once.
class WorkloadReader {
 public:
  // Paths in the config are relative to `config_folder`.
  WorkloadReader(std::filesystem::path config_folder, std::optional<WholePass> whole_pass)
      : config_folder_(std::move(config_folder)), whole_pass_(whole_pass) {}

  // The other settings may be null.
  std::vector<Workload> layers(const Operation& op, const Setting& models, const Setting* tp);
  std::vector<Workload> matrices(const Setting& weights, const Setting* globs, const Setting* order,
                                 const Setting* activations);

  // On the tensors that were left out.
  [[nodiscard]] std::vector<std::string> checkpoint_notes() const;
  [[nodiscard]] std::size_t model_count() const { return models_.size(); }
  [[nodiscard]] const std::set<std::filesystem::path>& files() const { return files_; }

 private:
  [[nodiscard]] std::filesystem::path path_of(const Setting& setting, const Assignment& value) const;
  const ModelFile& open_model(const Setting& setting, const Assignment& value);
  [[nodiscard]] std::vector<Workload> layers_of(const Operation& op, const ModelFile& file, int tp) const;
  Checkpoint& open_checkpoint(const std::filesystem::path& path);
  void add_activations(const Setting& setting, Checkpoint& weights, std::vector<Workload>& workloads);

  std::filesystem::path config_folder_;
  std::optional<WholePass> whole_pass_;
  std::map<std::string, ModelFile> models_;  // by name
  std::map<std::filesystem::path, Checkpoint> checkpoints_;
  std::set<std::filesystem::path> files_;
};

}  // namespace fp8bench::config
