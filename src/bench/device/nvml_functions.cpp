#include "bench/device/nvml_functions.hpp"

#include <dlfcn.h>

namespace fp8bench::nvml {

Functions load_functions(const char* library) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return {};
  Functions found;
#define FP8BENCH_FIND(name, ...) \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(handle, "nvml" #name));
  FP8BENCH_NVML_FUNCTIONS(FP8BENCH_FIND)
#undef FP8BENCH_FIND
  return found.Init_v2 != nullptr && found.Init_v2() == Result::success ? found : Functions{};
}

const Functions& driver_functions() {
  static const Functions functions = load_functions("libnvidia-ml.so.1");
  return functions;
}

}  // namespace fp8bench::nvml
