#include "sweep/contents.hpp"

#include <fmt/format.h>

#include <limits>
#include <set>
#include <string_view>

#include "os/files.hpp"
#include "tensors/activations.hpp"

namespace fp8bench {
namespace {

std::string digest_of(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

// Reading only these tensors keeps a few cases on a large checkpoint quick to start.
std::string digest_of_tensors(const std::string& path, const std::set<std::string>& weights,
                              const std::set<std::string>& activations) {
  Checkpoint checkpoint(path);
  std::set<std::string> names;
  for (const std::string& name : weights) {
    const MatrixInfo matrix = checkpoint.matrix(name);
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

std::map<std::string, std::string> content_digests(const std::vector<Case>& cases, const Contenders& plugins,
                                                   const std::vector<std::string>& plugin_paths) {
  struct Names {
    std::set<std::string> weights;
    std::set<std::string> activations;
  };
  std::map<std::string, Names> sources;
  for (const Case& spec : cases) {
    if (spec.weights) sources[spec.weights->path].weights.insert(spec.weights->name);
    if (spec.activations) sources[spec.activations->path].activations.insert(spec.activations->name);
  }
  std::map<std::string, std::string> digests;
  for (const auto& [path, names] : sources)
    digests[path] = digest_of_tensors(path, names.weights, names.activations);
  for (std::size_t index = 0; index < plugins.size(); ++index)
    digests[plugins[index]->kernel] =
        digest_of(read_file(plugin_paths[index], std::numeric_limits<std::ptrdiff_t>::max()));
  return digests;
}

}  // namespace fp8bench
