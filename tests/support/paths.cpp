#include "support/paths.hpp"

#include <cstdlib>
#include <limits>
#include <stdexcept>

#include "base/os/files.hpp"

namespace fp8bench::test {
namespace {

namespace fs = std::filesystem;

// Test programs that were copied to another machine are told the new place through the environment.
fs::path directory(const char* variable, const char* at_build_time) {
  const char* moved = std::getenv(variable);
  return fs::absolute(moved != nullptr ? moved : at_build_time);
}

}  // namespace

fs::path source_path(std::string_view relative) {
  return directory("FP8BENCH_SOURCE_DIR", FP8BENCH_SOURCE_DIR) / relative;
}

fs::path build_path(std::string_view relative) {
  return directory("FP8BENCH_BUILD_DIR", FP8BENCH_BUILD_DIR) / relative;
}

ScratchDirectory::ScratchDirectory() {
  std::string pattern = fs::temp_directory_path() / "fp8bench-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  root_ = pattern;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string ScratchDirectory::write(std::string_view name, std::string_view content) const {
  fs::create_directories((root_ / name).parent_path());
  write_file_atomically(root_ / name, content);
  return path(name);
}

std::string ScratchDirectory::read(std::string_view name) const {
  return read_file(root_ / name, std::numeric_limits<std::size_t>::max());
}

}  // namespace fp8bench::test
