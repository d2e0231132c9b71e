#include "bench/sweep/contents.hpp"

#include <fmt/format.h>

#include <set>
#include <string_view>

#include "base/text/text.hpp"
#include "formats/tensors/activations.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {
namespace {

// Reading only these tensors keeps a few cases on a large checkpoint quick to start.
std::string digest_of_tensors(const std::string& path, const std::map<std::string, WeightOrder>& weights,
                              const std::set<std::string>& activations) {
  Checkpoint checkpoint(path);
  std::set<std::string> names;
  for (const auto& [name, order] : weights) {
    const MatrixInfo matrix = checkpoint.matrix(name, order);
    names.insert(matrix.tensor_name);
    if (matrix.fp8) names.insert({matrix.fp8->scale_name, matrix.fp8->input_scale_name});
  }
  for (const std::string& name : activations)
    names.insert(input_named(checkpoint.shards(), name).tensor_name);
  names.erase("");
  std::string parts;
  for (const std::string& name : names) {
    const SafetensorsFile& file = checkpoint.shards().file_of(name);
    const Tensor& tensor = file.at(name);
    parts += tensor.describe() +
             digest_of({reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()});
    file.release_pages();
  }
  return digest_of(parts);
}

}  // namespace

std::map<std::string, std::string> content_digests(const std::vector<Case>& cases,
                                                   const Contenders& plugins) {
  struct Names {
    std::map<std::string, WeightOrder> weights;
    std::set<std::string> activations;
  };
  std::map<std::string, Names> sources;
  for (const Case& spec : cases) {
    if (spec.weights) sources[spec.weights->path].weights.emplace(spec.weights->name, spec.weights->order);
    if (spec.activations) sources[spec.activations->path].activations.insert(spec.activations->name);
  }
  std::map<std::string, std::string> digests;
  for (const auto& [path, names] : sources)
    digests[path] = digest_of_tensors(path, names.weights, names.activations);
  for (const auto& plugin : plugins)
    digests[std::string(without_plugin_variant(plugin->kernel))] = plugin->content_digest();
  return digests;
}

}  // namespace fp8bench
