#include "commands/bringup/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/core/errors.hpp"
#include "base/os/parallel.hpp"
#include "commands/bringup/json.hpp"
#include "commands/bringup/rules.hpp"

namespace fp8bench::bringup {
namespace {

namespace fs = std::filesystem;

void add_folder(const std::string& folder, std::vector<std::string>& files) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && entry.path().extension() == ".json") files.push_back(entry.path());
  }
  if (error) throw InputError(fmt::format("{}: cannot read it: {}", folder, error.message()));
}

}  // namespace

ReportDigest digest_of(const SavedReport& saved, bool mixed) {
  if (saved.kind != kNodeKind) {
    throw InputError(fmt::format("{}: its kind is \"{:.40}\", but a report of `bringup` is needed",
                                 saved.path, saved.kind));
  }
  NodeReport report = node_from_json(saved.text, saved.path);
  report.mixed = report.mixed || mixed;
  judge_again(report);
  return digest_of(report, saved.path);
}

std::vector<std::string> list_report_files(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      add_folder(path, files);
    } else {
      files.push_back(path);
    }
  }
  std::sort(files.begin(), files.end());
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

std::vector<ReportDigest> load_digests(const std::vector<std::string>& files, bool mixed) {
  std::vector<std::optional<ReportDigest>> loaded(files.size());
  in_parallel(std::ssize(files), [&](int64_t index) {
    const SavedReport saved = read_saved_report(files[index]);
    if (saved.kind != kFleetKind && saved.kind != kBaselineKind) loaded[index] = digest_of(saved, mixed);
  });
  std::vector<ReportDigest> digests;
  for (std::optional<ReportDigest>& digest : loaded) {
    if (digest) digests.push_back(std::move(*digest));
  }
  return digests;
}

}  // namespace fp8bench::bringup
