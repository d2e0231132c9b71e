#include "bench/probe/probe.hpp"

#include "base/core/errors.hpp"

namespace fp8bench {

std::string ProbedPath::outcome() const {
  if (!why_not.empty()) return "not probed: " + why_not;
  if (known.verified()) {
    return agrees() ? "it is the verified model"
                    : "it is not the verified model, " + known.text() +
                          ", which still judges results; suspect the GPU";
  }
  if (!found.core) return "no model fits, so results are held to bounds";
  return known.evidence == Evidence::published && agrees()
             ? "it is the published model, and now judges results bit for bit"
             : "it now judges results bit for bit";
}

std::vector<ProbedPath> probe_paths(int sm, const std::vector<TensorCorePath>& paths) {
  std::vector<ProbedPath> probed;
  for (const TensorCorePath& path : paths) {
    ProbedPath& result = probed.emplace_back(ProbedPath{tensor_core_of(sm, path.instruction)});
    try {
      result.found = identify_tensor_core(path.multiply);
    } catch (const CannotRun& error) {
      result.why_not = error.what();
    }
  }
  return probed;
}

bool needs_probing(const DeviceLimits& device) {
  return !tensor_core_of(device.sm).verified() ||
         !tensor_core_of(device.sm, device.portable_instruction()).verified();
}

ProbedCores learned_cores(const std::vector<ProbedPath>& paths) {
  ProbedCores cores;
  for (const ProbedPath& path : paths) {
    if (path.found.core && !path.known.verified())
      cores.emplace(name_of(path.known.instruction), path.found.core->text());
  }
  return cores;
}

}  // namespace fp8bench
