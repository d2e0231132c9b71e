#include "bringup/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <filesystem>
#include <thread>

#include "bringup/json.hpp"
#include "core/errors.hpp"

namespace fp8bench::bringup {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMostThreads = 16;

struct Input {
  std::optional<ReportDigest> digest;
  std::exception_ptr error;
};

void add_folder(const std::string& folder, std::vector<std::string>& files) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && entry.path().extension() == ".json") files.push_back(entry.path());
  }
  if (error) throw InputError(fmt::format("{}: cannot read it: {}", folder, error.message()));
}

void load(const std::string& file, Input& input) {
  try {
    const SavedReport saved = read_saved_report(file);
    if (saved.kind != kFleetKind && saved.kind != kBaselineKind) input.digest = digest_of(saved);
  } catch (...) {
    input.error = std::current_exception();
  }
}

}  // namespace

ReportDigest digest_of(const SavedReport& saved) {
  if (saved.kind != kNodeKind) {
    throw InputError(fmt::format("{}: its kind is \"{:.40}\", but a report of `bringup` is needed",
                                 saved.path, saved.kind));
  }
  return digest_of(node_from_json(saved.text, saved.path), saved.path);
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

std::vector<ReportDigest> load_digests(const std::vector<std::string>& files) {
  std::vector<Input> inputs(files.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::thread> threads(std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads));
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (std::size_t at = next++; at < inputs.size(); at = next++) load(files[at], inputs[at]);
    });
  }
  for (std::thread& thread : threads) thread.join();

  std::vector<ReportDigest> digests;
  for (Input& input : inputs) {
    if (input.error) std::rethrow_exception(input.error);
    if (input.digest) digests.push_back(std::move(*input.digest));
  }
  return digests;
}

}  // namespace fp8bench::bringup
