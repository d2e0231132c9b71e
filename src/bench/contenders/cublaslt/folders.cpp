#include "bench/contenders/cublaslt/folders.hpp"

namespace fp8bench {

std::vector<std::filesystem::path>& cublaslt_folders() {
  static std::vector<std::filesystem::path> folders;
  return folders;
}

}  // namespace fp8bench
