// Where cuBLASLt is looked for first.
#pragma once

#include <filesystem>
#include <vector>

namespace fp8bench {

// The Python package lists those of NVIDIA's packages here. The loader's own search follows them.
std::vector<std::filesystem::path>& cublaslt_folders();

}  // namespace fp8bench
