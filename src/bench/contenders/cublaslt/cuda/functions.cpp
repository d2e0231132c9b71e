#include "bench/contenders/cublaslt/cuda/functions.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "bench/contenders/cublaslt/folders.hpp"

namespace fp8bench {
namespace {

CublasLtLibrary load() {
  const std::string soname = fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR);
  std::vector<std::filesystem::path> folders = cublaslt_folders();
  folders.insert(folders.end(), {"", FP8BENCH_TOOLKIT_LIBRARY_DIR});
  void* handle = dlopen(soname.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  for (auto folder = folders.begin(); handle == nullptr && folder != folders.end(); ++folder)
    handle = dlopen((*folder / soname).c_str(), RTLD_LAZY);
  if (handle == nullptr) {
    return {.failure = fmt::format("cannot load {}; add its directory to LD_LIBRARY_PATH", soname)};
  }

  CublasLtLibrary library;
  library.GroupedMatrixLayoutCreate = reinterpret_cast<decltype(library.GroupedMatrixLayoutCreate)>(
      dlsym(handle, "cublasLtGroupedMatrixLayoutCreate"));
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (function == nullptr) library.failure = fmt::format("{} lacks {}", soname, name);
  };
#define FP8BENCH_FIND(name) find(library.name, "cublasLt" #name);
  FP8BENCH_CUBLASLT_FUNCTIONS(FP8BENCH_FIND)
#undef FP8BENCH_FIND
  return library;
}

}  // namespace

const CublasLtLibrary& cublaslt_library() {
  static const CublasLtLibrary library = load();
  return library;
}

}  // namespace fp8bench
