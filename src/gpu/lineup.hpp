// Which contenders a case's `kernels` stand for. Nothing here needs a GPU.
#pragma once

#include <string>
#include <vector>

#include "core/case.hpp"
#include "gpu/contender.hpp"

namespace fp8bench {

// Throws InputError, with the nearest valid choice, if one of `kernels` is no contender and matches no
// variant in the catalog.
void require_known_kernels(const std::vector<std::string>& kernels);

// The kernel names of the case's rows, in order.
std::vector<std::string> row_kernels(const Case& spec, const DeviceLimits& device,
                                     const std::vector<Contender>& plugins);

}  // namespace fp8bench
