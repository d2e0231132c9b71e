#include "config/workloads.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "config/key_values.hpp"
#include "config/shipped.hpp"
#include "config/values.hpp"
#include "formats/tensors/activations.hpp"
#include "formats/tensors/tensor.hpp"
#include "formats/weights/real_verdict.hpp"

namespace fp8bench::config {
namespace {

namespace fs = std::filesystem;

// The file's stem, or for a config.json its folder, which the Hugging Face cache calls
// models--OWNER--NAME/snapshots/HASH.
std::string model_name(const fs::path& file) {
  if (file.filename() != "config.json") return file.stem();
  const fs::path folder = file.parent_path();
  if (folder.parent_path().filename() != "snapshots") return folder.filename();
  const std::string cached = folder.parent_path().parent_path().filename();
  const std::size_t dashes = cached.rfind("--");
  return dashes == std::string::npos ? cached : cached.substr(dashes + 2);
}

// Runs `open`, and gives its error the place of the key that named the file.
template <class Opener>
auto open_for(const Setting& setting, const Opener& open) {
  try {
    return open();
  } catch (const InputError& error) {
    setting.node->fail(error.what());
  }
}

std::vector<FieldValue> values_or(const Setting* setting, std::string_view name) {
  if (setting == nullptr) return {key_named(name).default_value.value_or(FieldValue())};
  std::vector<FieldValue> values;
  for (const Assignment& each : setting->values) values.push_back(each.value);
  return values;
}

}  // namespace

void Workload::apply(Draft& draft, bool has_m) const {
  Case& spec = draft.spec;
  if (!has_m) spec.m = default_m;
  if (model != nullptr) {
    const bool routes = operation_named(spec.op).takes("experts");
    if (routes) {
      spec.mixture.experts = static_cast<int>(layer.experts);
      spec.mixture.top_k = static_cast<int>(layer.experts_per_token);
    }
    const LayerLoad load = routes ? LayerLoad{spec.m, layer.blocks} : layer_load(layer, spec.m);
    spec.layer = Layer{model->name, layer.name, tp, spec.m, load.count, layer.experts > 0 && !routes};
    spec.m = load.m;
    spec.n = layer.n;
    spec.k = layer.k;
    return;
  }
  spec.weights = weights;
  spec.activations = activations;
  if (is_ordered_by_key) spec.weight_order = weights->order;
  const bool has_n = operation_named(spec.op).takes("n");
  (has_n ? spec.n : spec.m) = matrix.rows;
  spec.k = matrix.columns;
  draft.stored_weights = matrix.fp8 ? &*matrix.fp8 : nullptr;
  if (!has_n) spec.shape.clear();
  // Nothing is left to generate.
  if (!has_n || (activations && !spec.bias)) {
    spec.data = Data::normal;
    spec.seed = 0;
  }
}

void Workload::require_usable(const Case& spec) const {
  if (misscales_generated_x(spec) && spec.tolerance && spec.tolerance->against == Against::input) {
    throw InputError(
        fmt::format("{}: the input_scale of {} was made for real activations, so a tolerance against `input` "
                    "needs --activations",
                    weights->path, quoted_text(matrix.name)));
  }
  if (!weights || matrix.order_from != OrderFrom::nothing) return;
  // These scales cover the same values either way.
  const bool is_symmetric = spec.granularity == Granularity::tensor ||
                            spec.granularity == Granularity::block ||
                            spec.granularity == Granularity::mx_block;
  if (is_symmetric && !matrix.slab && !operation_named(spec.op).takes("n")) return;
  const char* experts = matrix.slab ? "E," : "";
  throw InputError(
      fmt::format("{0}: nothing tells whether {1} is stored as [{2}N,K] or as [{2}K,N]; give --weight-order "
                  "nk or --weight-order kn",
                  weights->path, quoted_text(matrix.tensor_name), experts));
}

fs::path WorkloadReader::path_of(const Setting& setting, const Assignment& value) const {
  const fs::path path = std::get<std::string>(value.value);
  return setting.level == Level::flag ? path : config_folder_ / path;
}

const ModelFile& WorkloadReader::open_model(const Setting& setting, const Assignment& value) {
  const auto& given = std::get<std::string>(value.value);
  std::error_code error;
  fs::path path = path_of(setting, value);
  const bool is_shipped = !fs::exists(path, error);
  if (is_shipped) path = find_shipped_model(given);
  if (path.empty()) {
    throw InputError(fmt::format("no file, folder or shipped model is called {}{}", quoted_text(given),
                                 shipped_model_hint(given)));
  }
  if (fs::is_directory(path, error)) path /= "config.json";
  const std::string name = model_name(fs::absolute(path, error).lexically_normal());
  ModelFile& model = models_[name];
  if (!model.source) {
    model = {name, is_shipped, path,
             std::make_unique<Source>(path, read_file(path, kMaxFileBytes), Source::Dialect::python)};
    files_.insert(path);
  } else if (path != model.path && !fs::equivalent(path, model.path, error)) {
    throw InputError(fmt::format("{} and {} are both called {}; rename one", model.path.string(),
                                 path.string(), quoted_text(name)));
  }
  return model;
}

std::vector<Workload> WorkloadReader::layers_of(const Operation& op, const ModelFile& file, int tp) const {
  const int64_t ep = whole_pass_.value_or(WholePass{}).ep;
  if (tp % ep != 0 && ep % tp != 0)
    throw InputError(fmt::format("tp {} and ep {} share their GPUs, so one must divide the other", tp, ep));
  const Model model = read_model(file.source->root(), tp, std::max<int64_t>(tp / ep, 1));
  const bool is_whole = op.takes("activation");
  const bool routes = op.takes("experts");
  Workload workload{.model = &file, .tp = tp};
  for (const std::string& note : model.notes) workload.notes.push_back(quoted_text(file.name) + " " + note);
  if (is_whole) workload.fusion = model.fusion;
  if (is_whole && !model.other_activation.empty()) {
    workload.notes.push_back(fmt::format("{} has the activation {}, for which {} stands in",
                                         quoted_text(file.name), quoted_text(model.other_activation),
                                         name_of(model.fusion.activation)));
  }
  std::vector<Workload> workloads;
  for (const ModelLayer& layer : is_whole ? model.mlps : model.gemms) {
    const bool is_wanted = is_whole || routes ? routes == (layer.experts > 0)
                                              : !whole_pass_ || layer.part == ModelLayer::Part::projection;
    workload.layer = layer;
    if (is_wanted) workloads.push_back(workload);
  }
  if (!workloads.empty()) return workloads;
  return {{.model = &file,
           .obstacle = fmt::format("{} has no {} for {}", quoted_text(file.name),
                                   routes ? "experts" : "dense MLPs or shared experts", op.name)}};
}

std::vector<Workload> WorkloadReader::layers(const Operation& op, const Setting& models, const Setting* tp) {
  std::vector<Workload> workloads;
  for (const Assignment& value : models.values) {
    const ModelFile* model = open_for(models, [&] { return &open_model(models, value); });
    for (const FieldValue& each : values_or(tp, "tp")) {
      for (Workload& workload : layers_of(op, *model, static_cast<int>(std::get<int64_t>(each))))
        workloads.push_back(std::move(workload));
      if (workloads.size() > kMaxCases) refuse_too_many_cases(*models.node);
    }
  }
  return workloads;
}

Checkpoint& WorkloadReader::open_checkpoint(const fs::path& path) {
  files_.insert(path);
  Checkpoint& checkpoint = checkpoints_.try_emplace(path, path).first->second;
  for (const fs::path& file : {checkpoint.shards().index(), checkpoint.config_path()}) {
    if (!file.empty()) files_.insert(file);
  }
  return checkpoint;
}

std::vector<std::string> WorkloadReader::checkpoint_notes() const {
  std::vector<std::string> notes;
  for (const auto& [path, checkpoint] : checkpoints_) {
    for (std::string& note : checkpoint.notes()) notes.push_back(std::move(note));
  }
  return notes;
}

std::vector<Workload> WorkloadReader::matrices(const Setting& weights, const Setting* globs,
                                               const Setting* order, const Setting* activations) {
  const auto asked =
      parse_choice<WeightOrder>(std::get<std::string>(values_or(order, "weight_order").front()), "");
  const fs::path path = path_of(weights, weights.values.front());
  Checkpoint* checkpoint = open_for(weights, [&] { return &open_checkpoint(path); });
  std::vector<Workload> workloads;
  std::set<std::string> names;
  for (const FieldValue& glob : values_or(globs, "tensors")) {
    const auto find = [&] { return checkpoint->matrices(std::get<std::string>(glob), asked); };
    for (const MatrixInfo& matrix : open_for(globs != nullptr ? *globs : weights, find)) {
      if (!names.insert(matrix.name).second) continue;
      files_.insert(checkpoint->shards().file_of(matrix.tensor_name).label());
      const bool has_input_scale = matrix.fp8 && !matrix.fp8->input_scale_name.empty();
      workloads.push_back({.weights = TensorSource{path, matrix.name, asked, has_input_scale},
                           .matrix = matrix,
                           .is_ordered_by_key = matrix.order_from == OrderFrom::option});
    }
  }
  if (activations != nullptr) add_activations(*activations, *checkpoint, workloads);
  return workloads;
}

void WorkloadReader::add_activations(const Setting& setting, Checkpoint& weights,
                                     std::vector<Workload>& workloads) {
  const fs::path path = path_of(setting, setting.values.front());
  InputFinder inputs(open_for(setting, [&] { return &open_checkpoint(path); })->shards(), weights.shards());
  std::string obstacle;  // the first, so that they make one note
  for (Workload& workload : workloads) {
    try {
      if (workload.matrix.order_from == OrderFrom::nothing) {
        workload.weights->order = inputs.order_of(workload.matrix);
        workload.matrix = weights.matrix(workload.matrix.name, workload.weights->order);
      }
      const MatrixInfo input = inputs.input_of(workload.matrix);
      workload.activations = TensorSource{path, input.name};
      workload.default_m = std::min<int64_t>(input.rows, INT_MAX);
    } catch (const InputError& error) {
      if (obstacle.empty())
        obstacle = fmt::format("weights without activations (the first: {})", error.what());
      workload.obstacle = obstacle;
    }
  }
}

}  // namespace fp8bench::config
