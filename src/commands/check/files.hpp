// Which files `fp8bench check` is asked to judge.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace fp8bench {

// Each file once, in the order given. A folder stands for every .safetensors file in it and below it, by
// name. Throws InputError for a folder that has none or cannot be read.
std::vector<std::filesystem::path> files_to_check(const std::vector<std::string>& paths);

}  // namespace fp8bench
