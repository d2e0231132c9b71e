#include "commands/check/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> dumps_in(const fs::path& folder) try {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (lower_case(entry.path().extension()) == ".safetensors" && !entry.is_directory())
      found.push_back(entry.path());
  }
  if (found.empty()) throw InputError(folder.string() + ": this folder has no .safetensors file");
  std::sort(found.begin(), found.end());
  return found;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("{}: cannot read all of it: {}", folder.string(), error.code().message()));
}

}  // namespace

std::vector<fs::path> files_to_check(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const fs::path path : paths) {
    std::error_code ignored;  // reading the file names the fault
    for (const fs::path& file : fs::is_directory(path, ignored) ? dumps_in(path) : std::vector{path}) {
      if (seen.insert(fs::absolute(file, ignored).lexically_normal()).second) files.push_back(file);
    }
  }
  return files;
}

}  // namespace fp8bench
