// Digests of what a sweep reads besides its config, so that one report never mixes two versions of it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "bench/runner/contender.hpp"

namespace fp8bench {

// For each plug-in's files, and for the tensors that the cases take from each file or folder. Digests are
// comparable only within one build. Throws InputError for what cannot be read.
std::map<std::string, std::string> content_digests(const std::vector<Case>& cases, const Contenders& plugins);

}  // namespace fp8bench
