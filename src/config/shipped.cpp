#include "config/shipped.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/core/errors.hpp"
#include "base/os/process.hpp"
#include "base/text/text.hpp"
#include "config/spelling.hpp"

namespace fp8bench::config {
namespace {

namespace fs = std::filesystem;

// In the Python package, beside an installed program, above a build folder, or else where the sources were.
fs::path shipped_folder() {
  std::error_code error;
  for (const char* relative : {"configs", "../share/fp8bench/configs", "../configs"}) {
    fs::path folder = (program_path().parent_path() / relative).lexically_normal();
    if (fs::exists(folder / "schema.json", error)) return folder;
  }
  return FP8BENCH_CONFIGS_DIR;
}

void add_names(const fs::path& subfolder, std::vector<std::string>& names) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(shipped_folder() / subfolder, error)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".json" && file.stem() != "schema") names.push_back(subfolder / file.stem());
  }
  std::sort(names.begin(), names.end());
}

std::vector<std::string> model_names() {
  std::vector<std::string> names;
  add_names("models", names);
  for (std::string& name : names) name = fs::path(name).filename();
  return names;
}

std::string hint(const std::string& name, const std::vector<std::string>& names, std::string_view kind) {
  if (names.empty()) return {};
  const std::string listing = fmt::format("shipped {}: {}", kind, joined(names));
  if (name.find('/') != std::string::npos) return ". The " + listing;
  return fmt::format("{} The {}", suggestion(name, names), listing);
}

}  // namespace

fs::path find_config(const std::string& given) {
  constexpr std::string_view kFolder = "configs/";
  std::error_code error;
  const fs::file_type type = fs::status(given, error).type();
  if (type != fs::file_type::not_found && type != fs::file_type::directory) return given;
  std::vector<std::string> names;
  add_names("", names);
  add_names("conformance", names);
  // A bare "gate.json" is the user's own file: if it has gone, ours must not stand in for it.
  std::string name = fs::path(given).lexically_normal();
  if (name.starts_with(kFolder)) name = fs::path(name.substr(kFolder.size())).replace_extension();
  if (const auto index = find_name(name, names)) return shipped_folder() / (names[*index] + ".json");
  if (type == fs::file_type::directory) return given;
  if (whole_number(given))
    throw InputError(given + ": no such file; a flag takes several values with commas, as in --m 16,32");
  throw InputError(
      fmt::format("{}: no such file{}", given, hint(fs::path(given).replace_extension(), names, "configs")));
}

fs::path find_shipped_model(const std::string& name) {
  const std::vector<std::string> names = model_names();
  const auto index = find_name(name, names);
  return index ? shipped_folder() / "models" / (names[*index] + ".json") : fs::path();
}

std::string shipped_model_hint(const std::string& name) { return hint(name, model_names(), "models"); }

}  // namespace fp8bench::config
